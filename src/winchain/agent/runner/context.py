"""Holds what the steps of a run share, and starts their programs."""

from __future__ import annotations

import glob
import os
import shlex
import subprocess
import sys
from collections.abc import Callable, Container, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from winchain.agent.reuse import cached_headers
from winchain.agent.reuse.inputs import Inputs
from winchain.agent.reuse.tree import BuildTree
from winchain.agent.reuse.venvs import Venvs
from winchain.agent.runner import exit_codes, processes
from winchain.agent.runner.environment import Shell
from winchain.agent.runner.masking import Masked, Secrets
from winchain.agent.services import wine
from winchain.files.disk import remove
from winchain.files.ledger import Ledger
from winchain.plan import OWN_LINE, VENVS, Plan, Status, Step
from winchain.plan.actions import Run

_show = subprocess.list2cmdline if sys.platform == "win32" else shlex.join


@dataclass(frozen=True)
class Ending:
    status: Status = "passed"
    code: int | None = 0
    reason: str = ""

    @property
    def passed(self) -> bool:
        return self.status == "passed"


@dataclass(frozen=True)
class Extras:
    """What an action adds to a command for its own ends. The log does not show them."""

    arguments: Sequence[str] = ()
    variables: Mapping[str, str] = field(default_factory=dict)
    output_filter: Callable[[bytes], bytes] = bytes


@dataclass
class RunContext:
    plan: Plan
    shell: Shell
    results: Ledger
    inputs: Inputs
    write: Callable[[bytes], object]
    cancelled: Callable[[], bool]
    secrets: Secrets
    # Is called before a time-out ends a step, with the number of its first process and its environment.
    at_time_out: Callable[[int, Mapping[str, str]], object] = lambda leader, env: None
    _trees: dict[Path, BuildTree] = field(default_factory=dict)

    @property
    def out(self) -> Path:
        return self.results.folder

    @cached_property
    def venvs(self) -> Venvs:
        """Return the virtual environments of earlier runs. They are checked once in a run, before any is used."""
        kept = Venvs(self.path(VENVS))
        changed = kept.discard_if_changed()
        if changed:
            self.say(f"Making the environments again: a file in {self.path(VENVS) / changed} was changed.")
        return kept

    def say(self, text: str) -> None:
        mark = OWN_LINE if self.plan.marks_own_lines else ""
        self.write("".join(f"{mark}{line}\n" for line in self.secrets.mask(text).split("\n")).encode(errors="replace"))

    def warn(self, text: str) -> None:
        self.say(f"warning: {text}")

    def path(self, place: str) -> Path:
        return Path(self.shell.expand(place))

    def tree_at(self, folder: Path) -> BuildTree:
        if folder not in self._trees:
            self._trees[folder] = BuildTree(folder, self.inputs, self.plan.spared)
        return self._trees[folder]

    def tree_folders(self) -> set[Path]:
        return {*map(self.path, ("@{build}", *self.plan.folders)), *self._trees}

    def remove(self, place: str, but: Container[Path] = ()) -> None:
        """Delete a file or a folder. Below @{out}, only winchain's own files go."""
        path = self.path(place)
        if not path.is_relative_to(self.out):
            remove(path)
        else:
            self.results.remove([glob.escape("/".join(path.relative_to(self.out).parts))], but)

    def start(self, step: Step, argv: Sequence[str], log: Masked, extras: Extras | None = None) -> Ending:
        """Run a command to its end, with the step's folder, variables and time-out."""
        cwd, extras = self.path(step.cwd), extras or Extras()
        cwd.mkdir(parents=True, exist_ok=True)
        log.write(f"$ {_show(argv)}\n".encode(errors="replace"))
        self.inputs.note_commands(argv)
        try:
            with self.environment(step) as env, self.inputs.watching_git() as watching:
                code = processes.run(
                    [*argv, *extras.arguments],
                    {**env, **watching, **extras.variables},
                    cwd,
                    lambda block: log.write(extras.output_filter(block)),
                    step.timeout,
                    self.cancelled,
                    processes.Hooks(lambda leader: self.at_time_out(leader, env)),
                )
        except FileNotFoundError as error:
            log.write(f"error: {error}\n".encode(errors="replace"))
            return Ending("failed", None, f"could not start: {str(error).rstrip('.')}")
        if step.phase == "build":
            self.correct_cached_headers()
        if code is None:
            return Ending("failed", None, f"ran past {step.timeout} s")
        return Ending("failed", code, f"ended with {exit_codes.in_words(code)}") if code else Ending()

    def ninja_in(self, tree: BuildTree, step: Step, log: Masked) -> Callable[[list[str]], bool]:
        """Return a function that runs Ninja in the folder as a part of the step, and says whether it passed."""
        ninja = ["ninja", "-C", str(tree.folder), "-j", self.shell.places["jobs"]]
        return lambda words: self.start(step, [*ninja, *words], log).passed

    def correct_cached_headers(self) -> None:
        if self.plan.environment.compiler_cache:
            for folder in self.tree_folders():
                cached_headers.correct(folder, self.inputs)

    def environment(self, step: Step) -> AbstractContextManager[dict[str, str]]:
        return step_environment(self.plan, self.shell, step)


def _activating(venv: Path, env: Mapping[str, str], through_wine: bool) -> dict[str, str]:
    """Return the variables with which `python` and `pip` mean those of a virtual environment."""
    if through_wine:
        search = f"{wine.on_drive(venv / 'Scripts')};{env.get('WINEPATH', '')}"
        return {"VIRTUAL_ENV": wine.on_drive(venv), "WINEPATH": search}
    scripts = venv / ("Scripts" if sys.platform == "win32" else "bin")
    return {"VIRTUAL_ENV": str(venv), "PATH": f"{scripts}{os.pathsep}{env['PATH']}"}


def step_environment(plan: Plan, shell: Shell, step: Step) -> AbstractContextManager[dict[str, str]]:
    """Give the variables that the step's program gets, with Wine up if the step needs it."""
    is_bare = isinstance(step.action, Run) and step.action.without_toolchain
    env = (shell.bare(plan.variables) if is_bare else shell).with_variables(step.env)
    if isinstance(step.action, Run) and step.action.venv:
        env |= _activating(Path(shell.expand(step.action.venv)), env, "wine" in step.requires)
    if step.phase == "configure" and "wine" in shell.places:
        env = wine.without_messages(env)
    return wine.running(shell, env) if "wine" in step.requires else nullcontext(env)
