"""Carries out one step, and keeps its log."""

from __future__ import annotations

import glob
import re
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Container, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path

from winchain.agent import Unfit
from winchain.agent.actions import gpu_tests, listed_headers, source_copy
from winchain.agent.finishing import builder_paths, leaks, symbols
from winchain.agent.finishing.bundling import Bundle
from winchain.agent.finishing.wheels import Repair
from winchain.agent.reuse import cached_headers, cmake_trace, ninja
from winchain.agent.reuse.inputs import Inputs
from winchain.agent.reuse.tree import Tree
from winchain.agent.runner import processes
from winchain.agent.runner.environment import Shell, is_under_wine
from winchain.agent.runner.masking import Masked, Secrets
from winchain.agent.services import wine
from winchain.files.disk import last_line, remove
from winchain.files.ledger import Ledger
from winchain.plan import BUILDER_PATH, SOURCE_COPY, Plan, Status, Step, StepResult

_show = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
_GPUS = {"cuda": "NVIDIA", "xpu": "Intel"}


@dataclass(frozen=True)
class _Ending:
    status: Status
    code: int | None = 0
    reason: str = ""


@dataclass
class Worker:
    plan: Plan
    shell: Shell
    results: Ledger
    inputs: Inputs
    write: Callable[[bytes], object]
    cancelled: Callable[[], bool]
    secrets: Secrets
    _trees: dict[str, Tree] = field(default_factory=dict)

    @property
    def out(self) -> Path:
        return self.results.folder

    def tree(self, step: Step) -> Tree:
        """The CMake build folder that a step configures or builds."""
        if step.cmake_tree not in self._trees:
            earlier = self.plan.steps[: self.plan.steps.index(step)]
            of_others = re.findall(re.escape(step.cmake_tree) + r"/([\w.-]+)", repr(earlier))
            self._trees[step.cmake_tree] = Tree(Path(self.shell.expand(step.cmake_tree)), self.inputs, of_others)
        return self._trees[step.cmake_tree]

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
        if step.sanitized and is_under_wine():
            return "AddressSanitizer cannot hook Wine's system libraries. Test on Windows, with --on HOST."
        if step.gpu and not self.shell.has_gpu(step.gpu):
            return f"There is no {_GPUS[step.gpu]} GPU here."
        return None

    def run(self, step: Step, same_settings: bool = False) -> StepResult:
        """`same_settings` says that only files have changed since the step last passed."""
        skip = self.why_skipped(step)
        if skip:
            self.write(f"==> {step.name}: skipped: {skip}\n".encode())
            return StepResult(step.name, step.phase, "skipped", reason=skip)
        started, fold, leaked = time.monotonic(), self.plan.fold, list[Path]()
        anywhere = self.plan.writes_anywhere
        patterns = [*step.results, *(self.plan.artifacts.values() if anywhere else ())]
        log = self.out / step.log
        self.write(f"{'::group::' if fold else '==> '}{step.name}\n".encode())
        with self.results.writing(patterns, anywhere, lambda paths: leaked.extend(self._scrub(step, paths))):
            bundled = Bundle(self.shell, step.bundle).copies() if step.bundle and not step.wheel_tag else []
            for place in (*step.remove, *([f"@{{out}}/{step.symbols_folder}"] if step.symbols else [])):
                self.remove(place, but=set(bundled))
            log.parent.mkdir(parents=True, exist_ok=True)
            with log.open("wb", buffering=0) as kept:
                masked = Masked(self.secrets, self.write, kept.write)
                try:
                    ending = self._carry_out(step, masked, same_settings)
                except Unfit as unfit:
                    ending = _Ending("failed", 0, str(unfit))
                finally:
                    masked.close()
                    self.write(b"::endgroup::\n" if fold else b"")
        if leaked:
            fix = "Keep it out of the build. If it is no secret, move its name from pass-env to public-env"
            ending = _Ending("failed", ending.code, f"put a secret into {leaked[0]}, which was deleted.\n{fix}")
        elif ending.code and ending.code == step.skip_code:
            ending = _Ending("skipped", ending.code, last_line(log))
        junit = step.junit if step.junit and (self.out / step.junit).is_file() else None
        seconds = time.monotonic() - started
        return StepResult(step.name, step.phase, ending.status, seconds, ending.code, ending.reason, step.log, junit)

    def _scrub(self, step: Step, written: list[Path]) -> list[Path]:
        """Returns the artifacts that had to be deleted. None is ever rewritten."""
        if not self.secrets:
            return []
        for record in map(Path, self.shell.glob("@{build}/*/meson-logs/*.*")):  # they list the environment
            self.secrets.mask_file(record)
        if step.junit:
            if (self.out / step.junit).is_file():
                self.secrets.mask_test_results(self.out / step.junit)
            for record in map(Path, self.shell.glob("@{build}/Testing/**/*.[lx][om][gl]*")):
                self.secrets.mask_file(record)
        leaked = leaks.holding(written, self.secrets)
        for path in leaked:
            remove(path)
        return leaked

    def _carry_out(self, step: Step, log: Masked, same_settings: bool) -> _Ending:
        shell = self.shell
        if step.junit:
            (self.out / step.junit).parent.mkdir(parents=True, exist_ok=True)
        if step.spares_gpu_tests and not shell.has_gpu("cuda"):
            return self._test_without_gpu(step, log)
        if step.cmake_tree and step.phase == "configure":
            ending = self._configure(step, log, same_settings)
        elif step.cmake_tree:
            ending = self._build(step, log)
        elif step.in_copy:
            ending = self._build_in_copy(step, log)
        else:
            ending = self._start(step, shell.argv(step.argv), log) if step.argv else _Ending("passed")
        if step.ninja_tree:
            headers = ninja.headers(Path(shell.expand(step.ninja_tree))).values()
            self.inputs.learn(step.name, [path for read in headers for path in read])
        if step.junit and step.junit_from and shell.glob(step.junit_from):
            shutil.move(shell.expand(step.junit_from), self.out / step.junit)
        if ending.status != "passed":
            return ending
        self._check_what_was_read()
        for pattern, folder in step.copy.items():
            _copy(shell.glob(pattern), Path(shell.expand(folder)))
        if step.bundle:
            self._bundle(step, log)
        if step.symbols:
            symbols.collect(
                Path(shell.expand(step.symbols)), Path(shell.places["build"]), self.out / step.symbols_folder
            )
        for pattern in step.makes:
            if not shell.glob(pattern):
                raise Unfit(f"did not make {shell.expand(pattern)}")
        return ending

    def _configure(self, step: Step, log: Masked, same_settings: bool) -> _Ending:
        tree = self.tree(step)
        tree.before_configuring(same_settings)
        try:
            ending = self._start(step, self.shell.argv(step.argv), log, cmake_trace.prepare(tree.trace))
            if ending.status != "passed":
                return ending
            tree.after_configuring()
        finally:
            remove(tree.trace)  # it holds the value of every variable
        ignored = set(step.must_read) & set(cmake_trace.unused(self.out / step.log))
        if ignored:
            fix = "The recipe does not fit this release. To go on anyway, set those in the project's `defines`"
            raise Unfit(f"ignored {', '.join(sorted(ignored))}.\n{fix}")
        return ending

    def _build(self, step: Step, log: Masked) -> _Ending:
        tree, passed = self.tree(step), False
        ninja = ["ninja", "-C", str(tree.folder), "-j", self.shell.places["jobs"]]
        tree.before_building(lambda words: self._start(step, [*ninja, *words], log))  # the build repeats a failure
        try:
            ending = self._start(step, self.shell.argv(step.argv), log)
            passed = ending.status == "passed"
        finally:
            tree.after_building(passed)
        return ending

    def _build_in_copy(self, step: Step, log: Masked) -> _Ending:
        folders, copy = self.inputs.folders, Path(self.shell.expand(SOURCE_COPY))
        if step.in_copy == "new":
            source_copy.make(folders.source, self.inputs.names, copy, folders.work, self.shell.env)
        with listed_headers.listed(Path(self.shell.places["build"]), self.shell, self.inputs, step.name) as variables:
            return self._start(step, self.shell.argv(step.argv), log, variables=variables)

    def _check_what_was_read(self) -> None:
        found = [] if self.plan.uses_machine else self.inputs.of_the_machine()
        if found:
            raise Unfit(
                f"read {found[0]}, which belongs to this machine and to no pin.\n"
                "Pin its package in the toolchain's `libraries`. To use this machine's, name its path in `defines` or `env`"
            )

    def _bundle(self, step: Step, log: Masked) -> None:
        available = self.plan.environment.runtimes
        if step.wheel_tag:
            for built in self.shell.glob(f"{step.bundle}/*.whl"):
                Repair(self.shell, self.plan, step, log.write).finish(Path(built), self.out / "wheels")
            return
        bundle = Bundle(self.shell, step.bundle)
        names = bundle.fill(available, step.bundles)
        if names:
            log.write(f"Beside the binaries: {', '.join(names)}\n".encode())
        if step.without_paths and BUILDER_PATH not in self.plan.waived:
            builder_paths.check(bundle.own_files(), self.out, self.shell, step.without_paths == "all")

    def _start(
        self,
        step: Step,
        argv: list[str],
        log: Masked,
        tracing: list[str] | None = None,
        variables: Mapping[str, str] = {},
    ) -> _Ending:
        cwd = Path(self.shell.expand(step.cwd))
        cwd.mkdir(parents=True, exist_ok=True)
        log.write(f"$ {_show(argv)}\n".encode(errors="replace"))
        write = cmake_trace.without_notices(log.write) if tracing else log.write
        try:
            with self._environment(step) as env, self.inputs.watching_git() as watching:
                env = {**env, **watching, **variables}
                code = processes.run([*argv, *(tracing or ())], env, cwd, write, step.timeout, self.cancelled)
        except FileNotFoundError as error:
            log.write(f"error: {error}\n".encode(errors="replace"))
            return _Ending("failed", None, f"could not start: {str(error).rstrip('.')}")
        if step.phase == "build":
            self.correct_cached_headers()
        if code is None:
            return _Ending("failed", None, f"ran past {step.timeout} s")
        return _Ending("failed", code, f"ended with exit code {code}") if code else _Ending("passed")

    def correct_cached_headers(self) -> None:
        if self.plan.environment.compiler_cache:
            for folder in ("@{build}", *self.plan.folders):
                cached_headers.correct(Path(self.shell.expand(folder)), self.inputs)

    def _environment(self, step: Step) -> AbstractContextManager[dict[str, str]]:
        env = (self.shell.bare(self.plan.variables) if step.bare else self.shell).with_variables(step.env)
        if step.phase == "configure" and "wine" in self.shell.places:
            env = wine.silenced(env)
        return wine.running(self.shell, env) if step.wine else nullcontext(env)

    def _test_without_gpu(self, step: Step, log: Masked) -> _Ending:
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
