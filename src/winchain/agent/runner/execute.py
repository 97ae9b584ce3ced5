"""Runs a plan, from its first checks to its last step."""

from __future__ import annotations

import hashlib
import json
import os
import platform
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from winchain.agent.actions import configure, source_copy
from winchain.agent.actions.kinds import handler_of
from winchain.agent.finishing import finishes, runtimes
from winchain.agent.reuse import claiming, ninja
from winchain.agent.reuse.inputs import HISTORY, Inputs
from winchain.agent.reuse.opaque import OpaqueFolder
from winchain.agent.reuse.record import Record
from winchain.agent.runner import activation, environment, lookups, machine, preflight, processes, steps
from winchain.agent.runner.context import RunContext
from winchain.agent.runner.environment import Shell
from winchain.agent.runner.reruns import Reruns
from winchain.agent.runner.steps import StepRun
from winchain.agent.services import wine
from winchain.agent.services.cache import server as sccache
from winchain.errors import Refusal
from winchain.files.disk import update, write_json
from winchain.files.ledger import Ledger, PrivateLedger
from winchain.files.locks import exclusive
from winchain.plan import RUN_LOCK, SOURCE_COPY, Folders, Plan, Result, SourceFacts, Status, StepResult
from winchain.plan.actions import Compile

_CHOOSE_COMPILERS = ("PATH", "CC", "CXX", "CUDACXX")


def _relative(path: Path, start: Path) -> str:
    return Path(os.path.relpath(path, start) if path.anchor == start.anchor else path).as_posix()


def open_shell(plan: Plan, folders: Folders, inputs: Iterable[str] = ()) -> Shell:
    """Return the plan's environment, activated, without anything of the caller's. `inputs` name the source's files."""
    paths = folders.named | {"build": folders.work / "build", "files": folders.work / "files"}
    places = {name: path.as_posix() for name, path in paths.items()}
    places["jobs"] = str(plan.jobs or machine.jobs(plan.job_memory))
    places |= {"null": os.devnull, "at": "@", "source-from-build": _relative(folders.source, paths["build"])}
    copy = Path(Shell(places).expand(SOURCE_COPY))
    places["source-copy"] = source_copy.place(folders.source, inputs, copy, folders.work).as_posix()
    places["tools-resolved"] = folders.tools.resolve().as_posix()
    is_at_the_top = folders.source.parent == Path(folders.source.anchor)  # which is the start of every other path too
    places["source-parent"] = (folders.source if is_at_the_top else folders.source.parent).as_posix()
    places |= {f"{name}-url": (folders.tools / folder).as_uri() for name, folder in plan.environment.tools.items()}
    shell = Shell.at(folders.tools, plan.environment, places)
    shell.places |= {name: folder.as_posix() for name, folder in folders.attached.items()}
    activation.activate(shell, plan.environment, folders.work, plan.allow_drift)
    for name, text in plan.files.items():
        lines = filter(shell.applies, text.splitlines(keepends=True))
        update(paths["files"] / name, "".join(map(shell.expand_natively, lines)))
        if text.startswith("#!"):
            (paths["files"] / name).chmod(0o755)
    return shell


def execute(
    plan: Plan,
    folders: Folders,
    write: Callable[[bytes], object],
    cancelled: Callable[[], bool] = bool,
    results: Ledger | None = None,
    source: SourceFacts | None = None,
) -> Result:
    """Run a plan, and return how it ended. Without `results`, nothing in the results folder is taken for the user's."""
    run = _Execution(plan, folders, write, cancelled, results or PrivateLedger(folders.out), source or SourceFacts())
    try:
        busy = f"Another run is using {folders.work}.\nWait for it to end, or cancel it."
        with exclusive(folders.work / RUN_LOCK, busy), processes.unattended(), ExitStack() as stack:
            run.all_steps(stack)
    except Refusal as refusal:
        run.end("refused", str(refusal))
    except (KeyboardInterrupt, BrokenPipeError):
        run.end("cancelled", "The run was cancelled.")
    except OSError as error:
        run.end("failed", f"{error}\nCheck the free disk, the permissions, and programs that hold files.")
    return run.result


@dataclass
class _Execution:
    plan: Plan
    folders: Folders
    write: Callable[[bytes], object]
    cancelled: Callable[[], bool]
    results: Ledger
    source: SourceFacts

    def __post_init__(self) -> None:
        self.result = Result()
        self.passed = environment.passed(self.plan.environment)
        self.secrets = environment.secrets(self.plan.environment)

    def end(self, status: Status, reason: str) -> None:
        self.result.status, self.result.reason = status, self.secrets.mask(reason)

    def all_steps(self, stack: ExitStack) -> None:
        plan, result = self.plan, self.result
        self.shell = shell = open_shell(plan, self.folders, self.source.files or ())
        result.found, result.drift, result.supplied = shell.found, shell.drift, shell.supplied
        toolchain = [shell.places[name] for name in plan.environment.places if name in shell.places]
        self.inputs = Inputs(self.source, self.folders, toolchain, plan.scripts_read)
        self.context = context = RunContext(
            plan, shell, self.results, self.inputs, self.write, self.cancelled, self.secrets
        )
        warnings = preflight.verify(plan.checks, shell)
        for text in warnings.values():
            context.warn(text)
        declared = self._declared_variables()
        self._pass_variables()
        self.record = Record(self.folders.work)
        self.build_folders = claiming.claim(
            context, self.record, stack, environment.matching(declared, plan.afresh_for)
        )
        context.remove("@{out}/tests")
        proofs = [step for chain in plan.proofs.values() for step in chain]
        if "wine" in shell.places and any("wine" in step.requires for step in (*plan.steps, *proofs)):
            result.emulator = wine.version(shell.places["wine"], shell.env)
        if plan.proofs and not self._proved():
            return
        with ExitStack() as services:
            if plan.environment.compiler_cache:
                services.enter_context(
                    sccache.running(context, environment.matching(declared, plan.afresh_for), result.cache)
                )
                context.correct_cached_headers()  # a killed run had no time to
            self._steps(Reruns(context, self.record, declared), services)
        if result.status == "failed":
            result.reason += "".join(f"\n{text}" for check, text in warnings.items() if check.explains_failure)
        self._describe()

    def _declared_variables(self) -> dict[str, str]:
        """Return the variables that count as inputs of every step."""
        declared = {name: value for name, value in self.shell.env.items() if not name.startswith(("TMP", "TEMP"))}
        declared |= {name: value for name, value in self.plan.environment.env.items() if value == "@{jobs}"}
        return declared | environment.passed_inputs(self.plan.variables)

    def _pass_variables(self) -> None:
        shell = self.shell
        for name, value in environment.matching(self.passed, _CHOOSE_COMPILERS).items():
            if environment.matching({name: value}, self.plan.variables) and shell.env.get(name) != value:
                shell.drift.append(f"{name} comes from the caller, through pass-env, and not from the toolchain.")
        shell.env |= self.passed

    def _steps(self, reruns: Reruns, stack: ExitStack) -> None:
        context, opaque = self.context, None
        if self.plan.is_opaque:
            opaque = OpaqueFolder(context, self.record, self.build_folders[0])
            opaque.prepare(self.record.digest([self.plan.build_settings, reruns.settings]))
            stack.callback(opaque.settle)
        for step in self.plan.steps:
            handler = handler_of(context, step, opaque)
            handler.prepare()
            if step.phase == "test" and not isinstance(step.action, Compile):
                self.build_folders[0].tests_begin()
            obstacle = steps.why_skipped(context, step)
            outcome = self._keep(steps.skipped(context, step, obstacle) if obstacle else reruns.run(handler))
            if outcome.status == "failed" and step.phase == "build":
                tools = [*self.plan.environment.tools, *self.folders.attached]
                self.result.lookups = lookups.look_up(self.folders.out / step.log, self.shell, tools, self.inputs.names)
            if outcome.status == "failed" and (step.phase != "test" or step.essential):
                return

    def _describe(self) -> None:
        result, mask = self.result, self.secrets.mask
        libraries = runtimes.offered(self.shell, self.plan.environment.runtimes)
        result.supplied |= {name: library.runtime.name for name, library in libraries.items()}
        outputs = ninja.seconds_by_output(self.context.tree_folders())
        result.slowest = [
            (mask(name), seconds) for name, seconds in sorted(outputs.items(), key=lambda item: -item[1])[:10]
        ]
        result.made = sorted({mask(Path(name).name) for name in outputs if name.endswith((".dll", ".exe", ".pyd"))})
        result.reads = [*self.inputs.roots(), *([HISTORY] if self.inputs.reads_history else [])]
        result.project_version = configure.project_version(self.context)
        result.build_type = self.shell.places.get("build-type", "")
        result.bundled = finishes.beside_single_files(self.context)

    def _proved(self) -> bool:
        """Run the toolchain's proofs unless they have passed before, and return whether they pass.

        The mark lies beside the tools, so it serves every project on this machine.
        """
        plan, result = self.plan, self.result
        sources = {name: text for name, text in plan.files.items() if name.startswith("proofs/")}
        facts = (platform.node(), plan.pins, plan.environment.msvc, self.shell.found, plan.proofs, sources)
        mark = self.folders.tools / "proved" / hashlib.sha256(json.dumps(facts, default=vars).encode()).hexdigest()[:16]
        if mark.exists() and not plan.prove_again:
            result.steps.append(StepResult("prove", "configure", "current"))
            return True
        mark.unlink(missing_ok=True)
        for chain in plan.proofs.values():
            for step in chain:
                obstacle = steps.why_skipped(self.context, step)
                outcome = (
                    steps.skipped(self.context, step, obstacle)
                    if obstacle
                    else StepRun(handler_of(self.context, step)).run()
                )
                if self._keep(outcome).status != "passed":
                    break
        if result.status == "failed":
            self.end("failed", f"{result.reason}\nThe toolchain does not work here. `winchain prove` shows each part.")
            return False
        write_json(mark, self.shell.found)
        return True

    def _keep(self, outcome: StepResult) -> StepResult:
        self.result.steps.append(outcome)
        if outcome.status == "failed" and self.result.status != "failed":
            self.end("failed", f"Step {outcome.name} {outcome.reason}.")
        return outcome
