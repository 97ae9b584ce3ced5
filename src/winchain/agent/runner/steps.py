"""Carries out one step, keeps its log, and checks what it left."""

from __future__ import annotations

import glob
import shutil
import time
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

from winchain.agent import BadResult
from winchain.agent.actions.handler import Handler
from winchain.agent.crashes.inquiry import Inquiry
from winchain.agent.finishing import finishes, leaks
from winchain.agent.runner import machine_runtime
from winchain.agent.runner.context import Ending, RunContext
from winchain.agent.runner.environment import is_under_wine
from winchain.agent.runner.masking import Masked
from winchain.files import traversal
from winchain.files.disk import last_line, remove
from winchain.plan import Crash, Step, StepResult

_GPUS = {"cuda": "NVIDIA", "xpu": "Intel"}


def why_skipped(context: RunContext, step: Step) -> str | None:
    shell = context.shell
    if step.skip:
        return step.skip
    if "wine" in step.requires and "wine" not in shell.places:
        return shell.without_wine
    if "x86" in step.requires and not Path(shell.get("SYSTEMROOT"), "SysWOW64/ntdll.dll").is_file():
        return "x86 programs cannot run on this machine. Test them on Windows, with --on HOST."
    if "asan" in step.requires and is_under_wine():
        return "AddressSanitizer cannot hook Wine's system libraries. Test on Windows, with --on HOST."
    if step.gpu and not shell.has_gpu(step.gpu):
        return f"There is no {_GPUS[step.gpu]} GPU here."
    return None


def skipped(context: RunContext, step: Step, why: str) -> StepResult:
    context.say(f"==> {step.name}: skipped: {why}")
    return StepResult(step.name, step.phase, "skipped", reason=why)


class StepRun:
    """One run of one step. `same_settings` says that only files have changed since the step last passed."""

    def __init__(self, handler: Handler[Any], same_settings: bool = False) -> None:
        self._handler, self._same_settings = handler, same_settings
        self._context, self._step = handler.context, handler.step
        self._leaked: list[Path] = []
        self._crashes: list[Crash] = []

    def run(self) -> StepResult:
        context, step, started = self._context, self._step, time.monotonic()
        anywhere, fold = context.plan.is_opaque, context.plan.fold
        patterns = [*step.results, *(context.plan.artifacts.values() if anywhere else ())]
        context.say(f"{'::group::' if fold else '==> '}{step.name}")
        with context.results.writing(patterns, anywhere, self._keep_secrets_out):
            kept = self._remove_old_results()
            (context.out / step.log).parent.mkdir(parents=True, exist_ok=True)
            with (context.out / step.log).open("wb", buffering=0) as file:
                log = Masked(context.secrets, file.write, context.write)  # a kill loses nothing that was shown
                try:
                    ending = self._carry_out(log, kept)
                except BadResult as unfit:
                    ending = Ending("failed", 0, str(unfit))
                finally:
                    log.close()
                    context.write(b"\n" if context.plan.marks_own_lines else b"")  # its output may end inside a line
                    context.write(b"::endgroup::\n" if fold else b"")
        junit = step.junit if step.junit and (context.out / step.junit).is_file() else None
        ending = self._with_verdict(ending, junit)
        if ending.passed:
            self._handler.commit()
        seconds, reason = time.monotonic() - started, context.secrets.mask(ending.reason)
        outcome = StepResult(step.name, step.phase, ending.status, seconds, ending.code, reason, step.log, junit)
        return replace(outcome, is_test=step.runs_tests and not step.junit, crashes=self._crashes)

    def _with_verdict(self, ending: Ending, junit: str | None) -> Ending:
        step = self._step
        if self._leaked:
            fix = "Keep it out of the build. If it is no secret, move its name from pass-env to public-env"
            return Ending("failed", ending.code, f"put a secret into {self._leaked[0]}, which was deleted.\n{fix}")
        if ending.code and ending.code == step.skip_code:
            return Ending("skipped", ending.code, last_line(self._context.out / step.log))
        if ending.passed and step.junit and not junit:
            return Ending("skipped", 0, f"Step {step.name} found no test, or did not write {step.junit}.")
        return ending

    def _remove_old_results(self) -> Collection[Path]:
        """Return the results that stay, and that have been checked already."""
        context, step = self._context, self._step
        kept = set(self._handler.reusable_results(self._same_settings))
        spared = kept.union(finishes.bundled_by(context, step))
        for place in (*step.remove, *([f"@{{out}}/{step.symbols_folder}"] if step.after else [])):
            context.remove(place, but=spared)
        if step.junit:
            context.remove(f"@{{out}}/{step.junit}")
            (context.out / step.junit).parent.mkdir(parents=True, exist_ok=True)
        return kept

    def _carry_out(self, log: Masked, kept: Collection[Path]) -> Ending:
        context, step = self._context, self._step
        context.inputs.running_step = step.name
        with machine_runtime.hidden(context, step):
            ending = self._test(log) if step.runs_tests else self._handler.carry_out(log, self._same_settings)
        if not ending.passed:
            return ending
        self._check_what_was_read()
        copied: dict[Path, Path] = {}
        for pattern, folder in step.copy.items():
            for source in map(Path, context.shell.glob(pattern)):
                _copy(source, context.path(folder) / source.name, copied)
        finishes.carry_out(context, step, log, kept)
        for pattern in step.makes:
            if not context.shell.glob(pattern):
                raise BadResult(f"did not make {context.shell.expand(pattern)}")
        return ending

    def _test(self, log: Masked) -> Ending:
        """Carry out a step that runs tests, and find out where those stopped that crashed or hung."""
        context, inquiry, started = self._context, Inquiry(self._context, self._step), time.monotonic()
        before, context.at_time_out = context.at_time_out, inquiry.at_time_out
        try:
            ending = self._handler.carry_out(log, self._same_settings)
        finally:
            context.at_time_out = before
        if ending.status == "failed" and (ending.code is None or ending.code != self._step.skip_code):
            self._crashes = inquiry.crashes(ending, time.monotonic() - started, log)
        return ending

    def _check_what_was_read(self) -> None:
        found = [] if self._context.plan.uses_machine else self._context.inputs.system_files_read()
        if found:
            raise BadResult(
                f"read {found[0]}, which belongs to this machine and to no pin.\n"
                "Pin its package in the toolchain's `libraries`. To use this machine's, give the project uses-machine = true"
            )

    def _keep_secrets_out(self, written: list[Path]) -> None:
        """Mask them in logs and test results, and delete the artifacts that hold one. None of those is ever rewritten."""
        context, secrets = self._context, self._context.secrets
        if not secrets:
            return
        for pattern in self._handler.own_logs():
            for record in map(Path, context.shell.glob(pattern)):
                secrets.mask_file(record)
        if self._step.junit and (context.out / self._step.junit).is_file():
            secrets.mask_test_results(context.out / self._step.junit)
        tops = (
            top
            for pattern in self._step.results
            for top in traversal.matching(f"{glob.escape(str(context.out))}/{pattern}")
        )
        folders = [Path(entry.path) for top in tops for entry in traversal.walk(top) if entry.is_folder]
        self._leaked = leaks.holding(written, context.out, secrets, context.shell)
        for path in self._leaked:
            remove(path)
        for folder in reversed(leaks.holding(folders, context.out, secrets, context.shell)):
            self._leaked.append(folder)
            if not traversal.children(folder):
                folder.rmdir()


def _copy(source: Path, target: Path, copied: dict[Path, Path]) -> None:
    """Copy a file or a folder, and refuse two different files for one target.

    `copied` has the origin of each copy so far.
    """
    target.parent.mkdir(parents=True, exist_ok=True)
    if source.is_dir():
        shutil.copytree(
            source, target, copy_function=lambda old, new: _copy(Path(old), Path(new), copied), dirs_exist_ok=True
        )
        return
    other = copied.setdefault(target, source)
    if other != source and other.read_bytes() != source.read_bytes():
        raise BadResult(
            f"would copy both {other} and {source} to {target}.\nGive each a folder of its own, or narrow the pattern"
        )
    if target.is_file() and not target.samefile(source):
        remove(target)  # the copy from the last run may be read-only, like its source
    shutil.copy2(source, target)
