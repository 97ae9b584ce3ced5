"""The run of a plan, from the checks to the last step."""

from __future__ import annotations

import hashlib
import json
import os
import platform
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from winchain.agent.actions import cmake_presets, source_copy
from winchain.agent.finishing import runtimes
from winchain.agent.reuse import ninja
from winchain.agent.reuse.build_folder import BuildFolder
from winchain.agent.reuse.inputs import HISTORY, Inputs
from winchain.agent.reuse.tree import RECORDS
from winchain.agent.runner import activation, environment, lookups, machine, preflight, processes
from winchain.agent.runner.environment import Shell
from winchain.agent.runner.steps import Worker
from winchain.agent.services import sccache, wine
from winchain.errors import Refusal
from winchain.files import walking
from winchain.files.disk import read_state, remove, update, write_json, write_text
from winchain.files.ledger import Ledger, Private
from winchain.files.locks import exclusive
from winchain.files.walking import BUILD_MARK
from winchain.plan import RUN_LOCK, SOURCE_COPY, Folders, Plan, Result, SourceFacts, Status, Step, StepResult

_CHOOSE_COMPILERS = ("PATH", "CC", "CXX", "CUDACXX")
_AFRESH = {
    "owner": "The compiler, generator or source folder changed.",
    "variables": "A variable that the build reads has changed.",
}
_OLD_DATE = "A source file was replaced by one with an old date, which build tools overlook."


def open_shell(plan: Plan, folders: Folders) -> Shell:
    """The plan's environment, activated, without anything of the caller's."""
    paths = folders.named | {"build": folders.work / "build", "files": folders.work / "files"}
    places = {name: path.as_posix() for name, path in paths.items()}
    places["jobs"] = str(plan.jobs or machine.jobs(plan.job_memory))
    places |= {"null": os.devnull, "at": "@"}
    places |= {f"{name}-url": (folders.tools / folder).as_uri() for name, folder in plan.environment.tools.items()}
    shell = Shell.at(folders.tools, plan.environment, places)
    shell.places |= {name: folder.as_posix() for name, folder in folders.attached.items()}
    activation.activate(shell, plan.environment, folders.work, plan.allow_drift)
    for name, text in plan.files.items():
        lines = filter(shell.applies, text.splitlines(keepends=True))
        update(paths["files"] / name, shell.expand("".join(lines)))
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
    """Without `results`, the folder for them is winchain's alone."""
    run = _Run(plan, folders, write, cancelled, results or Private(folders.out), source or SourceFacts())
    try:
        busy = f"Another run is using {folders.work}.\nWait for it to end, or cancel it."
        with exclusive(folders.work / RUN_LOCK, busy), processes.speaking_utf8(), ExitStack() as stack:
            run.all_steps(stack)
    except Refusal as refusal:
        run.end("refused", str(refusal))
    except (KeyboardInterrupt, BrokenPipeError):
        run.end("cancelled", "The run was cancelled.")
    except OSError as error:
        run.end("failed", f"{error}\nCheck the free disk, the permissions, and programs that hold files.")
    return run.result


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()


@dataclass
class _Run:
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

    def _warn(self, text: str) -> None:
        self.write(f"warning: {text}\n".encode(errors="replace"))

    def all_steps(self, stack: ExitStack) -> None:
        plan, result = self.plan, self.result
        self.shell = shell = open_shell(plan, self.folders)
        result.found, result.drift, result.supplied = shell.found, shell.drift, shell.supplied
        warnings = preflight.verify(plan.checks, shell)
        for text in warnings.values():
            self._warn(text)
        declared = self._declared_variables()
        self._pass_variables()
        toolchain = [shell.places[name] for name in plan.environment.places if name in shell.places]
        self.inputs = Inputs(self.source, self.folders, toolchain)
        self.worker = Worker(plan, shell, self.results, self.inputs, self.write, self.cancelled, self.secrets)
        self._claim_build_folders(stack, environment.matching(declared, plan.afresh_for))
        proofs = [step for chain in plan.proofs.values() for step in chain]
        if "wine" in shell.places and any(step.wine for step in (*plan.steps, *proofs)):
            result.emulator = wine.version(shell.places["wine"], shell.env)
        if plan.proofs and not self._proved():
            return
        with ExitStack() as services:
            if plan.environment.compiler_cache:
                services.enter_context(sccache.server(shell, result.cache))
                self.worker.correct_cached_headers()  # a killed run had no time to
            self._steps(repr((sorted(declared.items()), plan.files, plan.waived, plan.uses_machine)))
        if result.status == "failed":
            result.reason += "".join(f"\n{text}" for check, text in warnings.items() if check.kind == "msvc-cxx")
        self._describe()

    def _declared_variables(self) -> dict[str, str]:
        """Those that are inputs."""
        declared = {name: value for name, value in self.shell.env.items() if not name.startswith(("TMP", "TEMP"))}
        declared |= {name: value for name, value in self.plan.environment.env.items() if value == "@{jobs}"}
        return declared | environment.passed_inputs(self.plan.variables)

    def _pass_variables(self) -> None:
        shell = self.shell
        for name, value in environment.matching(self.passed, _CHOOSE_COMPILERS).items():
            if environment.matching({name: value}, self.plan.variables) and shell.env.get(name) != value:
                shell.drift.append(f"{name} comes from the caller, through pass-env, and not from the toolchain.")
        shell.env |= self.passed

    def _steps(self, chain: str) -> None:
        """`chain` stands for the settings of a step, and of those before it."""
        shell, folders = self.shell, self.folders
        for step in self.plan.steps:
            if step.preset:
                chain += cmake_presets.apply(shell, *step.preset)
                self.result.build_type = shell.places["build-type"]
            if step.in_copy == "new":
                copy = source_copy.place(
                    folders.source, self.inputs.names, Path(shell.expand(SOURCE_COPY)), folders.work
                )
                shell.places["source-copy"] = copy.as_posix()
            if step.layout:
                names = self.inputs.names
                chain += repr([(name, names[name] if Path(name).name in step.layout else "") for name in sorted(names)])
            if step.rerun != "always":
                chain = _digest(shell.expand(f"{chain}{step!r}".replace("@{jobs}", "")))
            if step.phase == "test" and not self.plan.writes_anywhere:
                self.build_folders[0].tests_begin()
            outcome = self._keep(self._step(step, chain))
            if step.rerun == "on-edit":
                chain += self.inputs.state()
            if outcome.status == "failed" and step.phase == "build":
                tools = [*self.plan.environment.tools, *folders.attached]
                self.result.lookups = lookups.look_up(folders.out / step.log, shell, tools, self.inputs.names)
            if outcome.status == "failed" and (step.phase != "test" or step.essential):
                return

    def _describe(self) -> None:
        result = self.result
        libraries = runtimes.offered(self.shell, self.plan.environment.runtimes)
        result.supplied |= {name: library.runtime.name for name, library in libraries.items()}
        outputs = ninja.seconds_by_output(ledger.folder for ledger in self.build_folders)
        result.slowest = sorted(outputs.items(), key=lambda item: -item[1])[:10]
        result.made = sorted({Path(name).name for name in outputs if name.endswith((".dll", ".exe", ".pyd"))})
        result.reads = [*self.inputs.roots(), *([HISTORY] if self.inputs.reads_history else [])]

    def _claim_build_folders(self, stack: ExitStack, variables: Mapping[str, str]) -> None:
        """Empties them after a change that the build tool itself cannot see."""
        work = self.folders.work
        self.state_file = work / "state.json"
        self.state = read_state(self.state_file)
        owner = repr((self.plan.compiler, sorted(self.shell.found.items()), self.folders.named))
        facts = {"owner": owner, "variables": _digest(repr(sorted(variables.items())))}
        changed = [why for key, why in _AFRESH.items() if self.state.get(key, facts[key]) != facts[key]]
        changed += [_OLD_DATE] if self._has_hidden_edit() else []
        marks = [Path(self.shell.expand(folder), BUILD_MARK) for folder in self.plan.folders]
        for mark in marks:
            if not mark.exists() and any(mark.parent.glob("*")):
                raise Refusal(f"{mark.parent} holds a build that winchain did not make.\nMove or delete it.")
        owners = {self.state.get("owner"), *(read_state(mark).get("owner") for mark in marks)}
        is_afresh = self.plan.clean or changed or owners != {owner} or not (work / "build").is_dir()
        self.build_folders = [
            BuildFolder(folder, work) for folder in (work / "build", *(mark.parent for mark in marks))
        ]
        for ledger in self.build_folders:
            ledger.warn = self._warn
            if not ledger.claim() or not all(mark.exists() for mark in marks):
                self.state["stamps"] = {}
                write_json(self.state_file, self.state)
            stack.enter_context(ledger.in_use())
        if is_afresh:
            if changed:
                self.write(f"{changed[0]} Starting afresh.\n".encode())
            remove(self.state_file)  # so that a kill from here on leads to another fresh start
            for stale in ("@{build}", "@{out}", *self.plan.folders):
                self.worker.remove(stale)
            self.inputs.forget()
            self.state = {}
        for mark in marks:
            if not mark.exists():
                write_json(mark, {"owner": owner})
        (work / "build").mkdir(parents=True, exist_ok=True)
        claimed = {"stamps": {}, **self.state, **facts}
        if claimed != self.state:
            write_json(self.state_file, claimed)
            self.state = claimed
        self._remember_source()
        self.worker.remove("@{out}/tests")

    def _goes_by_dates(self) -> bool:
        """Whether the build tool is left to find out what changed."""
        return self.source.files is not None and not any(step.cmake_tree or step.in_copy for step in self.plan.steps)

    def _has_hidden_edit(self) -> bool:
        if not self._goes_by_dates():
            return False
        last = read_state(self.folders.work / "source-seen.json")
        old, new = last.get("files", {}), self.inputs.names
        edited = [str(self.folders.source / name) for name in old if old[name] != new.get(name, old[name])]
        return walking.any_older(edited, last.get("time", 0))

    def _remember_source(self) -> None:
        if self._goes_by_dates():
            seen = {"files": self.inputs.names, "time": self.inputs.started}
            write_text(self.folders.work / "source-seen.json", json.dumps(seen))

    def _proved(self) -> bool:
        """The mark lies beside the tools, so it serves every project that uses them on this machine."""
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
                if self._keep(self.worker.run(step)).status != "passed":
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

    def _step(self, step: Step, chain: str) -> StepResult:
        if step.rerun == "always" or self.worker.why_skipped(step):
            return self.worker.run(step)
        stamps = self.state["stamps"]
        same = step.name in stamps and stamps[step.name] == self._stamp(step, chain)
        same = same and all(map(self.shell.glob, step.makes))
        if same and (not step.cmake_tree or self.worker.tree(step).is_configured()):
            return StepResult(step.name, step.phase, "current")
        # What was built on this step's old result is no longer current either, even beyond this run's phase.
        earlier = {other.name for other in self.plan.steps[: self.plan.steps.index(step)]}
        stamps = self.state["stamps"] = {name: stamp for name, stamp in stamps.items() if name in earlier}
        write_json(self.state_file, self.state)
        outcome = self.worker.run(step, same_settings=same)
        if outcome.status == "passed":
            stamps[step.name] = self._stamp(step, chain)
            write_json(self.state_file, self.state)
        return outcome

    def _stamp(self, step: Step, chain: str) -> str:
        """The step's inputs, and the results that it made: another target's run may have replaced those."""
        if step.rerun == "on-edit":
            chain += self.inputs.state()
        if step.installs:
            built = self.build_folders[0].contents()
            chain += repr([item for item in built.items() if not item[0].startswith(RECORDS)])
        patterns = [*step.makes, *step.remove]
        made = self.results.contents(text.removeprefix("@{out}/") for text in patterns if text.startswith("@{out}/"))
        return _digest(chain + repr(made))
