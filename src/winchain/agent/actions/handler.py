"""The base class of the handlers, of which there is one for each kind of step."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Generic, TypeVar

from winchain.agent.runner.context import Ending, Extras, RunContext
from winchain.agent.runner.masking import Masked
from winchain.plan import Step

Action = TypeVar("Action")


class Handler(Generic[Action]):
    """Carries out one step. This base class starts the step's program, which is all that the action `Run` needs."""

    def __init__(self, context: RunContext, step: Step, action: Action) -> None:
        self.context, self.step, self.action = context, step, action
        self.shell = context.shell

    def prepare(self) -> None:
        """Set the placeholders and variables that hold from this step on, whether or not it runs."""

    def settings(self) -> Mapping[str, object]:
        """Return the step's settings that its command does not show. Each has a name that "changed" can follow."""
        return {}

    def key(self) -> Mapping[str, object]:
        """Return the same for the files that it depends on, besides the source."""
        return {}

    def why_again(self) -> str | None:
        """Return why the step has to run although its key is the same, if it does."""
        return None

    def reusable_results(self, same_settings: bool) -> Collection[Path]:
        """Return the files that stay in a folder which the step removes."""
        return ()

    def carry_out(self, log: Masked, same_settings: bool) -> Ending:
        """Run the step. `same_settings` says that only files have changed since the step last passed."""
        return self.start(log)

    def commit(self) -> None:
        """Record that the step has passed, with all that follows it."""

    def own_logs(self) -> list[str]:
        """Return patterns for the logs that the step's tools write, in which secrets have to be masked."""
        return []

    def start(self, log: Masked, extras: Extras | None = None) -> Ending:
        if not self.step.argv:
            return Ending()
        return self.context.start(self.step, self.shell.argv(self.step.argv), log, extras)
