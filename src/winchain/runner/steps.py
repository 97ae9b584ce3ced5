"""Carries out one step, and keeps its log."""

from __future__ import annotations

import glob
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Container
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from . import cmake_tree, gpu_tests, leaks, logs, processes, wine
from .bundling import Bundle
from .environment import Shell
from .files import remove
from .ledger import Ledger
from .plan import Plan, Status, Step, StepResult
from .wheels import Repair, Unfit

_show = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
_GPUS = {"cuda": "NVIDIA", "xpu": "Intel"}


@dataclass(frozen=True, eq=False, repr=False)
class _Ending:
    status: Status
    code: int | None = 0
    reason: str = ""


@dataclass(frozen=True, eq=False, repr=False)
class Worker:
    plan: Plan
    shell: Shell
    results: Ledger
    write: Callable[[bytes], object]
    cancelled: Callable[[], bool]
    secrets: list[bytes]

    @property
    def out(self) -> Path:
        return self.results.folder

    def remove(self, place: str, but: Container[Path] = ()) -> None:
        """Below @{out}, only winchain's own files go."""
        path = Path(self.shell.expand(place))
        if not path.is_relative_to(self.out):
            remove(path)
        else:
            self.results.remove([glob.escape("/".join(path.relative_to(self.out).parts))], but)

    def why_skipped(self, step: Step) -> str | None:
        if step.skip:
            return step.skip
        if step.wine and "wine" not in self.shell.places:
            return self.shell.without_wine
        if step.x86 and not Path(self.shell.get("SYSTEMROOT"), "SysWOW64/ntdll.dll").is_file():
            return "x86 programs cannot run on this machine. Test them on Windows, with --on HOST."
        if step.gpu and not self.shell.has_gpu(step.gpu):
            return f"There is no {_GPUS[step.gpu]} GPU here."
        return None

    def run(self, step: Step) -> StepResult:
        if skip := self.why_skipped(step):
            self.write(f"==> {step.name}: skipped: {skip}\n".encode())
            return StepResult(step.name, step.phase, "skipped", reason=skip)
        started, fold, leaked = time.monotonic(), self.plan.fold, list[Path]()
        anywhere = self.plan.writes_anywhere
        patterns = [*step.results, *(self.plan.artifacts.values() if anywhere else ())]
        self.write(f"{'::group::' if fold else '==> '}{step.name}\n".encode())
        with self.results.writing(patterns, anywhere, lambda paths: leaked.extend(self._scrub(step, paths))):
            bundled = Bundle(self.shell, step.bundle).copies() if step.bundle and not step.wheel_tag else []
            for place in step.remove:
                self.remove(place, but=set(bundled))
            (log := self.out / step.log).parent.mkdir(parents=True, exist_ok=True)
            with log.open("wb", buffering=0) as kept:
                masked = logs.Masked(self.secrets, self.write, kept.write)
                try:
                    ending = self._carry_out(step, masked)
                finally:
                    masked.close()
                    self.write(b"::endgroup::\n" if fold else b"")
        if leaked:
            fix = "Keep the secret out of the build. A value that is no secret belongs in the project's `env`"
            ending = _Ending("failed", ending.code, f"put a secret into {leaked[0]}, which was deleted.\n{fix}")
        elif ending.code and ending.code == step.skip_code:
            ending = _Ending("skipped", ending.code, logs.last_line(log))
        junit = step.junit if step.junit and (self.out / step.junit).is_file() else None
        seconds = time.monotonic() - started
        return StepResult(step.name, step.phase, ending.status, seconds, ending.code, ending.reason, step.log, junit)

    def _scrub(self, step: Step, written: list[Path]) -> list[Path]:
        """Returns the files that had to be deleted."""
        if not self.secrets:
            return []
        if step.junit:
            for record in (self.out / step.junit, *map(Path, self.shell.glob("@{build}/Testing/**/*"))):
                leaks.mask_file(record, self.secrets)
        masked, deleted = leaks.scrub(written, self.secrets)
        for path in masked:
            self.write(f"warning: {path} held a secret, which is now masked.\n".encode(errors="replace"))
        return deleted

    def _carry_out(self, step: Step, log: logs.Masked) -> _Ending:
        shell = self.shell
        if step.cmake_tree:
            cmake_tree.before_configuring(Path(shell.expand(step.cmake_tree)))
        if step.junit:
            (self.out / step.junit).parent.mkdir(parents=True, exist_ok=True)
        if step.spares_gpu_tests and not shell.has_gpu("cuda"):
            return self._test_without_gpu(step, log)
        if step.argv and (ending := self._start(step, shell.argv(step.argv), log)).status != "passed":
            return ending
        if step.must_read and (ignored := set(step.must_read) & set(cmake_tree.unused(self.out / step.log))):
            fix = "The recipe does not fit this release. To go on anyway, set those in the project's `defines`"
            return _Ending("failed", 0, f"ignored {', '.join(sorted(ignored))}.\n{fix}")
        if step.cmake_tree:
            cmake_tree.after_configuring(Path(shell.expand(step.cmake_tree)), shell.env)
        for pattern, folder in step.copy.items():
            _copy(shell.glob(pattern), Path(shell.expand(folder)))
        if step.bundle and (unfit := self._bundle(step, log)):
            return _Ending("failed", 0, unfit)
        if missing := [shell.expand(pattern) for pattern in step.makes if not shell.glob(pattern)]:
            return _Ending("failed", 0, f"did not make {missing[0]}")
        return _Ending("passed")

    def _bundle(self, step: Step, log: logs.Masked) -> str | None:
        """Returns why it cannot be done."""
        available = self.plan.environment.runtimes
        if not step.wheel_tag:
            names = Bundle(self.shell, step.bundle).fill(available, step.bundles)
            log.write(f"Beside the binaries: {', '.join(names)}\n".encode() if names else b"")
            return None
        try:
            for built in self.shell.glob(f"{step.bundle}/*.whl"):
                Repair(self.shell, available, step.bundles, log.write).finish(
                    Path(built), self.out / "wheels", step.wheel_tag
                )
        except Unfit as unfit:
            return str(unfit)
        return None

    def _start(self, step: Step, argv: list[str], log: logs.Masked) -> _Ending:
        cwd = Path(self.shell.expand(step.cwd))
        cwd.mkdir(parents=True, exist_ok=True)
        log.write(f"$ {_show(argv)}\n".encode(errors="replace"))
        try:
            with self._environment(step) as env:
                code = processes.run(argv, env, cwd, log.write, step.timeout, self.cancelled)
        except FileNotFoundError as error:
            log.write(f"error: {error}\n".encode(errors="replace"))
            return _Ending("failed", None, f"could not start: {str(error).rstrip('.')}")
        if code is None:
            return _Ending("failed", None, f"ran past {step.timeout} s")
        return _Ending("failed", code, f"ended with exit code {code}") if code else _Ending("passed")

    def _environment(self, step: Step) -> AbstractContextManager[dict[str, str]]:
        env = (self.shell.bare(self.plan.variables) if step.bare else self.shell).with_variables(step.env)
        return wine.running(self.shell, env) if step.wine else nullcontext(env)

    def _test_without_gpu(self, step: Step, log: logs.Masked) -> _Ending:
        argv, build = self.shell.argv(step.argv), Path(self.shell.expand(step.cwd))
        found = gpu_tests.split(argv, self.shell.env, build)
        if not (found.skipped and step.junit):
            return self._start(step, argv, log)
        ending = _Ending("skipped")
        if found.kept:
            ending = self._start(step, [*argv, *gpu_tests.only_kept(found, build / "winchain-tests.txt")], log)
        gpu_tests.record(found, self.out / step.junit)
        log.write(f"{gpu_tests.REASON} Skipped: {', '.join(found.skipped)}\n".encode())
        return ending if ending.status == "failed" else _Ending(ending.status, 0, gpu_tests.REASON)


def _copy(sources: list[str], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for source in map(Path, sources):
        if source.is_dir():
            shutil.copytree(source, folder / source.name, copy_function=_copy_over, dirs_exist_ok=True)
        else:
            _copy_over(str(source), str(folder / source.name))


def _copy_over(source: str, target: str) -> None:
    """The copy from the last run may be read-only, like its source."""
    if Path(target).is_file() and not Path(target).samefile(source):
        remove(Path(target))
    shutil.copy2(source, target)
