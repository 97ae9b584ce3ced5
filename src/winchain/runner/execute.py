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

from . import (
    Refusal,
    activation,
    cmake_tree,
    environment,
    logs,
    machine,
    ninja,
    preflight,
    presets,
    processes,
    runtimes,
    sccache,
    wine,
)
from .environment import Shell
from .files import read_state, remove, update, write_json
from .ledger import Ledger, Private
from .locks import exclusive
from .plan import BUILD_MARK, Plan, Result, Status, Step, StepResult
from .steps import Worker

_CHOOSE_COMPILERS = ("PATH", "CC", "CXX", "CUDACXX")
_AFRESH = {
    "owner": "The compiler, generator or source folder changed.",
    "variables": "A variable that the build reads has changed.",
    "epoch": "A source file was replaced by one with an old date, which build tools overlook.",
}


@dataclass(frozen=True)
class Folders:
    source: Path
    work: Path
    out: Path
    tools: Path


def open_shell(plan: Plan, folders: Folders) -> Shell:
    """The plan's environment, activated, without anything of the caller's."""
    paths = vars(folders) | {"build": folders.work / "build", "files": folders.work / "files"}
    places = {name: path.as_posix() for name, path in paths.items()}
    places["jobs"] = str(plan.jobs or machine.jobs(plan.job_memory))
    places |= {"null": os.devnull, "at": "@"}
    places |= {f"{name}-url": (folders.tools / folder).as_uri() for name, folder in plan.environment.tools.items()}
    shell = Shell.at(folders.tools, plan.environment, places)
    activation.activate(shell, plan.environment, folders.work, plan.allow_drift)
    for name, text in plan.files.items():
        update(paths["files"] / name, shell.expand(text))
    return shell


def execute(
    plan: Plan,
    folders: Folders,
    write: Callable[[bytes], object],
    cancelled: Callable[[], bool] = bool,
    results: Ledger | None = None,
) -> Result:
    """Without `results`, the folder for them is winchain's alone."""
    run = _Run(plan, folders, write, cancelled, results or Private(folders.out))
    try:
        busy = f"Another run is using {folders.work}.\nWait for it to end, or cancel it."
        with exclusive(folders.work / "run.lock", busy), processes.speaking_utf8():
            run.all_steps()
    except Refusal as refusal:
        run.end("refused", str(refusal))
    except (KeyboardInterrupt, BrokenPipeError):
        run.end("cancelled", "The run was cancelled.")
    except OSError as error:
        run.end("failed", f"{error}\nCheck the free disk, the permissions, and programs that hold files.")
    return run.result


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()


@dataclass(eq=False, repr=False)
class _Run:
    plan: Plan
    folders: Folders
    write: Callable[[bytes], object]
    cancelled: Callable[[], bool]
    results: Ledger

    def __post_init__(self) -> None:
        self.result = Result()
        wanted = [*environment.NETWORK, *environment.CERTIFICATES, *self.plan.environment.pass_env]
        self.passed = environment.for_any_powershell(environment.matching(os.environ, wanted))
        self.secrets = logs.secrets_in(self.passed)

    def end(self, status: Status, reason: str) -> None:
        masked = logs.mask(reason.encode(errors="replace"), self.secrets)
        self.result.status, self.result.reason = status, masked.decode(errors="replace")

    def all_steps(self) -> None:
        plan, result = self.plan, self.result
        self.shell = shell = open_shell(plan, self.folders)
        result.found, result.drift, result.supplied = shell.found, shell.drift, shell.supplied
        warnings = preflight.verify(plan.checks, shell)
        self.write("".join(f"warning: {text}\n" for text in warnings.values()).encode(errors="replace"))
        declared = {name: value for name, value in shell.env.items() if not name.startswith(("TMP", "TEMP"))}
        declared |= {name: value for name, value in plan.environment.env.items() if value == "@{jobs}"}
        declared |= environment.passed_inputs(plan.variables)
        chain = repr((sorted(declared.items()), plan.files))
        for name, value in environment.matching(self.passed, _CHOOSE_COMPILERS).items():
            if environment.matching({name: value}, plan.variables) and shell.env.get(name) != value:
                shell.drift.append(f"{name} comes from the caller, through pass-env, and not from the toolchain.")
        shell.env |= self.passed
        self.worker = Worker(plan, shell, self.results, self.write, self.cancelled, self.secrets)
        self._claim_build_folder(environment.matching(declared, plan.afresh_for))
        proofs = [step for chain in plan.proofs.values() for step in chain]
        if "wine" in shell.places and any(step.wine for step in (*plan.steps, *proofs)):
            result.emulator = wine.version(shell.places["wine"], shell.env)
        if plan.proofs and not self._proved():
            return
        with ExitStack() as services:
            if plan.environment.compiler_cache:
                services.enter_context(sccache.server(shell, result.cache))
            for step in plan.steps:
                if step.preset:
                    chain += presets.apply(shell, *step.preset)
                    result.build_type = shell.places["build-type"]
                if step.rerun != "always":
                    edits = plan.source_state if step.rerun == "on-edit" else ""
                    chain = _digest(shell.expand(f"{chain}{step!r}{edits}".replace("@{jobs}", "")))
                outcome = self._keep(self._step(step, chain))
                if outcome.status == "failed" and (step.phase != "test" or step.essential):
                    break
        if result.status == "failed":
            result.reason += "".join(f"\n{text}" for check, text in warnings.items() if check.kind == "msvc-cxx")
        result.supplied |= {
            name: it.runtime.name for name, it in runtimes.offered(shell, plan.environment.runtimes).items()
        }
        outputs = ninja.seconds_by_output(Path(shell.expand(folder)) for folder in ("@{build}", *plan.folders))
        result.slowest = sorted(outputs.items(), key=lambda item: -item[1])[:10]
        result.made = sorted({Path(name).name for name in outputs if name.endswith((".dll", ".exe", ".pyd"))})

    def _claim_build_folder(self, variables: Mapping[str, str]) -> None:
        """Empty the build folder after a change that the build tool itself cannot see."""
        self.state_file = self.folders.work / "state.json"
        self.state = read_state(self.state_file)
        owner = repr((self.plan.compiler, sorted(self.shell.found.items()), self.folders))
        facts = {"owner": owner, "variables": _digest(repr(sorted(variables.items()))), "epoch": self.plan.source_epoch}
        changed = [why for key, why in _AFRESH.items() if self.state.get(key, facts[key]) != facts[key]]
        build = self.folders.work / "build"
        marks = [Path(self.shell.expand(folder), BUILD_MARK) for folder in self.plan.folders]
        for mark in marks:
            if not mark.exists() and any(mark.parent.glob("*")):
                raise Refusal(f"{mark.parent} holds a build that winchain did not make.\nMove or delete it.")
        owners = {self.state.get("owner"), *(read_state(mark).get("owner") for mark in marks)}
        if self.plan.clean or changed or owners != {owner} or not build.is_dir():
            if changed:
                self.write(f"{changed[0]} Starting afresh.\n".encode())
            remove(self.state_file)  # so that a kill from here on leads to another fresh start
            for stale in ("@{build}", "@{out}", *self.plan.folders):
                self.worker.remove(stale)
            for mark in marks:
                write_json(mark, {"owner": owner})
            self.state = {}
        build.mkdir(parents=True, exist_ok=True)
        if (claimed := {"stamps": {}, **self.state, **facts}) != self.state:
            write_json(self.state_file, claimed)
            self.state = claimed
        self.worker.remove("@{out}/tests")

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
            self.end("failed", f"{result.reason}\nThe toolchain does not work here. `invoke prove` shows each part.")
            return False
        write_json(mark, self.shell.found)
        return True

    def _keep(self, outcome: StepResult) -> StepResult:
        self.result.steps.append(outcome)
        if outcome.status == "failed" and self.result.status != "failed":
            self.end("failed", f"Step {outcome.name} {outcome.reason}.")
        return outcome

    def _step(self, step: Step, chain: str) -> StepResult:
        stamps = self.state["stamps"]
        if step.rerun == "always" or self.worker.why_skipped(step):
            return self.worker.run(step)
        if stamps.get(step.name) == self._stamp(step, chain) and all(map(self.shell.glob, step.makes)):
            return StepResult(step.name, step.phase, "current")
        # What was built on this step's old result is no longer current either, even beyond this run's phase.
        earlier = {it.name for it in self.plan.steps[: self.plan.steps.index(step)]}
        stamps = self.state["stamps"] = {name: stamp for name, stamp in stamps.items() if name in earlier}
        write_json(self.state_file, self.state)
        if (outcome := self.worker.run(step)).status == "passed":
            stamps[step.name] = self._stamp(step, chain)
            write_json(self.state_file, self.state)
        return outcome

    def _stamp(self, step: Step, chain: str) -> str:
        """The step's inputs, and the results that it made: another target's run may have replaced those."""
        if step.cmake_tree:  # a project may glob its sources
            chain += self.plan.source_names + cmake_tree.inputs(Path(self.shell.expand(step.cmake_tree)))
        made = self.results.present(text.removeprefix("@{out}/") for text in step.makes if text.startswith("@{out}/"))
        return _digest(chain + "".join(map(self.results.content, made)))
