"""Decides whether a step is current, and says why it is not."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from winchain.agent.actions.handler import Handler
from winchain.agent.reuse.record import Record, first_difference
from winchain.agent.runner.context import RunContext
from winchain.agent.runner.steps import StepRun
from winchain.plan import StepResult
from winchain.plan.actions import Configure

_INPUTS = "the source"


class Reruns:
    """Compares steps with the record of their last pass. Every step depends on `variables`."""

    def __init__(self, context: RunContext, record: Record, variables: Mapping[str, str]) -> None:
        self._context, self._record, plan = context, record, context.plan
        self.settings = {
            **{f"the variable {name}": record.digest(value) for name, value in sorted(variables.items())},
            **{f"the recipe's {name}": record.digest(text) for name, text in plan.files.items()},
            "the project's `waive`, `uses-machine` or `scripts-read`": record.digest(
                [plan.waived, plan.uses_machine, plan.scripts_read]
            ),
        }

    def _settings_of(self, handler: Handler[Any]) -> dict[str, str]:
        """Return digests of a step's settings.

        The time-out and the number of jobs are left out, as they change no result.
        """
        text = repr(replace(handler.step, timeout=None)).replace("@{jobs}", "")
        own = {"its command": self._context.shell.expand(text), **handler.settings()}
        return {**self.settings, **{name: self._record.digest(value) for name, value in own.items()}}

    def _state_of(self, handler: Handler[Any]) -> dict[str, str]:
        """Return digests of a step's inputs, and of its results, which another target's run may have replaced."""
        step, context = handler.step, self._context
        named = [text.removeprefix("@{out}/") for text in (*step.makes, *step.remove) if text.startswith("@{out}/")]
        return {
            **({_INPUTS: context.inputs.state()} if step.rerun == "on-edit" else {}),
            **{name: self._record.digest(value) for name, value in handler.key().items()},
            "what it had made": self._record.digest(context.results.contents(named)),
        }

    def _why_again(self, handler: Handler[Any], key: dict[str, str]) -> str | None:
        step, inputs = handler.step, self._context.inputs
        old = dict(self._record.keys[step.name])
        if old.get(_INPUTS) != key.get(_INPUTS):
            changed = inputs.changes_since(self._record.contents_seen(step.name)).paths
            if changed:
                return inputs.describe(changed)
            old[_INPUTS] = key.get(_INPUTS, "")
        part = first_difference(old, key)
        if part:
            return f"{part} changed"
        lost = next((pattern for pattern in step.makes if not self._context.shell.glob(pattern)), None)
        return f"{self._context.shell.expand(lost)} is gone" if lost else handler.why_again()

    def run(self, handler: Handler[Any]) -> StepResult:
        """Run the step unless it is current."""
        step, record, context = handler.step, self._record, self._context
        if step.rerun == "always":
            return StepRun(handler).run()
        settings, old = self._settings_of(handler), record.keys.get(step.name)
        key = settings | self._state_of(handler)
        why = record.withdrawn.get(step.name) if old is None else self._why_again(handler, key)
        if old is not None and not why:
            return StepResult(step.name, step.phase, "current")
        if why:
            doing = "Configuring" if isinstance(step.action, Configure) else f"Running {step.name}"
            context.say(f"{doing} again: {why}.")
        # What was built on this step's old result is no longer current either, even beyond this run's phase.
        later = {name for name in record.keys if not name.startswith("/")}
        later -= {other.name for other in context.plan.steps[: context.plan.steps.index(step)]}
        record.withdraw(f"{step.name} ran again", but=record.keys.keys() - later)
        record.withdrawn[step.name] = "it did not pass the last time"
        record.save()
        same_settings = old is not None and settings.items() <= old.items()
        outcome = StepRun(handler, same_settings).run()
        if outcome.status == "passed":
            if step.rerun == "on-edit":
                record.remember_contents(step.name, context.inputs.contents())
            record.commit(step.name, settings | self._state_of(handler))
        return outcome
