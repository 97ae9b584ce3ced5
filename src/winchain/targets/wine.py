"""This machine as a Windows one: a Python for Windows carries out the plan, under the toolchain's Wine."""

import glob
import os
import re
import signal
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from winchain.agent.reuse.build_folder import BuildFolder
from winchain.agent.runner import environment, in_place, machine, processes
from winchain.agent.runner.environment import Shell
from winchain.agent.services import wine, wine_server
from winchain.components import runner as runners_python
from winchain.components import wine as component
from winchain.config.model import Toolchain
from winchain.config.pins import Pin
from winchain.errors import Failed, Refusal, Refused
from winchain.files.disk import read_state, replacing, write_json
from winchain.plan import COMPILE_COMMANDS, Folders, Plan, Result, SourceFacts
from winchain.store import places
from winchain.targets import shipping, wine_paths
from winchain.targets.local import unpack_tools
from winchain.targets.target import Job, Target
from winchain.toolchain.description import Machines

PLATFORM = "win-64"
_SECONDS_TO_CANCEL = 10
_NOT_IN_WINDOWS_NAMES = re.compile(r'[\\:*?"<>|;]|[. ](?=/|$)')  # a semicolon would split PATH


def _on_drive(folder: Path) -> str:
    found = _NOT_IN_WINDOWS_NAMES.search(str(folder))
    if found:
        raise Refused(
            f"Windows programs cannot use the path {folder}, because of the {found[0]!r} in it.",
            "Rename that folder, or move what is in it.",
        )
    return "Z:" + folder.as_posix()


@dataclass(frozen=True)
class WineRunner:
    """One start of the runner under Wine."""

    argv: list[str]
    env: dict[str, str]
    exchange: Path
    keep_wine_up: Callable[[], None]  # for the next run

    def answer(self) -> dict[str, Any]:
        answer = read_state(self.exchange / in_place.ANSWER)
        if "refusal" in answer:
            raise Refusal(wine_paths.translated(answer["refusal"]))
        if not answer:
            raise Failed("The run ended under Wine without a result.", "The output above may say why. Run it again.")
        return answer


def _python_folder(pins: Mapping[str, Pin]) -> Path:
    return places.tools() / runners_python.install(pins, Machines(PLATFORM)).folder


def locked_wine(pins: Mapping[str, Pin]) -> wine.WineInPrefix:
    c_runtime = _python_folder(pins) / "ucrtbase.dll"
    packages = places.tools() / component.packages(pins["wine"]).folder
    return wine.pinned(packages, c_runtime if c_runtime.is_file() else None)


@contextmanager
def started(
    verb: str, plan: Plan, folders: Folders, pins: Mapping[str, Pin], source: SourceFacts | None = None
) -> Iterator[WineRunner]:
    """Yield the runner's command, with Wine's services up.

    Passed variables may be secrets, so they are in no file and on no command line.
    """
    request = {
        "do": verb,
        "plan": plan,
        "source": source,
        "folders": {name: _on_drive(path) for name, path in folders.named.items()},
        "attached": {name: _on_drive(path) for name, path in folders.attached.items()},
    }
    name, code = shipping.runner()
    program = places.cache() / "runners" / name
    if not program.is_file():
        with replacing(program) as draft:
            draft.write_bytes(code)
    python, locked = _python_folder(pins) / "python.exe", locked_wine(pins)
    own = {**wine.plain_env(), **locked.env}
    wanted = ["TERM", *environment.NETWORK, *environment.CERTIFICATES, *plan.environment.from_caller]
    passed = environment.in_one_case(environment.matching(os.environ, wanted))
    (folders.work / "on-wine").mkdir(parents=True, exist_ok=True)
    with (
        tempfile.TemporaryDirectory(dir=folders.work / "on-wine") as exchange,
        wine_server.services(locked.program, own) as keep_up,
    ):
        write_json(Path(exchange, in_place.REQUEST), request)
        argv = [wine.on_drive(python), "-IS", "-X", "utf8", wine.on_drive(program), "in-place", wine.on_drive(exchange)]
        yield WineRunner([str(locked.program), *argv], passed | own, Path(exchange), keep_up)


@contextmanager
def _on_interrupt(handler: Callable[[], object]) -> Iterator[None]:
    """Call a handler on Ctrl-C, and on the signals that the command line treats like it.

    Only the main thread gets signals.
    """
    names = ("SIGINT", "SIGTERM", "SIGHUP") if threading.current_thread() is threading.main_thread() else ()
    numbers = [getattr(signal, name) for name in names if callable(signal.getsignal(getattr(signal, name)))]
    before = {number: signal.signal(number, lambda *_: handler()) for number in numbers}
    try:
        yield
    finally:
        for number, old in before.items():
            signal.signal(number, old)


def _follow(runner: WineRunner, write: Callable[[bytes], object]) -> Result:
    """Run the runner and return its result.

    On an interrupt it is asked to stop, so that it can still tell which steps ran.
    """
    asked: list[float] = []

    def ask_to_stop() -> None:
        (runner.exchange / in_place.CANCEL).touch()
        asked.append(time.monotonic())

    def is_overdue() -> bool:
        return len(asked) > 1 or any(time.monotonic() > moment + _SECONDS_TO_CANCEL for moment in asked)

    output = wine_paths.Output(write)
    try:
        with _on_interrupt(ask_to_stop):
            processes.run(runner.argv, runner.env, Path("/"), output.write, cancelled=is_overdue)
        output.close()
    except (KeyboardInterrupt, BrokenPipeError):
        return Result("cancelled", "The run was cancelled.")
    result = Result.from_json(runner.answer()["result"])
    if asked:
        result.status, result.reason = "cancelled", "The run was cancelled."
    if result.status != "cancelled":
        runner.keep_wine_up()
    return result


def _translate(result: Result, job: Job) -> None:
    result.reason = wine_paths.translated(result.reason)
    result.steps = [replace(step, reason=wine_paths.translated(step.reason)) for step in result.steps]
    result.reads = list(map(wine_paths.translated_path, result.reads))
    logs = job.results.ours(glob.escape(step.log) for step in result.steps if step.log)
    with job.results.writing([glob.escape(log) for log in logs]):
        for log in logs:
            wine_paths.translate_log(job.results.folder / log)
    assert job.source
    for folder in ("@{build}", *job.plan.folders):
        path = Shell({"build": str(job.scratch / "build"), "source": str(job.source)}).expand(folder)
        built = BuildFolder(Path(path), job.scratch)
        for name in built.ours(COMPILE_COMMANDS):
            wine_paths.translate_compile_commands(built.folder / name)
            built.record([name])
            built.save()


def shell_for_linux(plan: Plan, folders: Folders, pins: Mapping[str, Pin]) -> Shell:
    """Return the variables with which the user's own `wine cl` finds the toolchain."""
    locked = locked_wine(pins)
    with started("environment", plan, folders, pins) as runner:
        processes.output(runner.argv, runner.env)
        answer = runner.answer()
    added = {name: value for name, value in answer["env"].items() if value != answer["plain_env"].get(name)}
    shell = Shell({})
    shell.env |= {**added, **locked.env, "WINEPATH": added["PATH"]}
    shell.env["PATH"] = f"{locked.program.parent}:{Shell({}).env['PATH']}"
    return shell


def check_usable(wanted: Toolchain) -> None:
    if machine.platform() != component.PLATFORM:
        raise Refused(
            f"The target wine needs x64 Linux, and this is {machine.platform()}.", "Choose another with --on."
        )
    if "wine" not in wanted.wants:
        raise wanted.place.refuse(
            "the target wine needs wine, which the toolchain lacks.", 'Add wine = "10.*", and run `winchain lock`.'
        )
    if "vs" in wanted.wants:
        raise wanted.place.refuse(
            "Visual Studio's installer does not run under Wine.", 'Put msvc = "14.44.*" in its place.'
        )


class WineTarget(Target):
    name = "wine"
    is_here = True

    def platform(self, wanted: Toolchain, pins: Mapping[str, Pin]) -> str:
        check_usable(wanted)
        return PLATFORM

    def _prepare(self, job: Job) -> Folders:
        assert job.source
        folders = Folders(job.source, job.scratch, job.results.folder, places.tools(), job.attached)
        for folder in folders.named.values():  # before any download
            _on_drive(folder)
        unpack_tools(job.selection.toolchain, job.selection.pins, job.flags, PLATFORM)
        return folders

    def run(self, job: Job) -> Result:
        folders, pins = self._prepare(job), job.selection.pins
        job.results.save()
        with started("execute", job.plan, folders, pins, job.facts) as runner:
            try:
                result = _follow(runner, job.write)
            finally:
                job.results.reload()
        _translate(result, job)
        result.emulator = wine.version(runner.argv[0], runner.env)
        return result

    def shell(self, job: Job) -> int:
        folders, pins = self._prepare(job), job.selection.pins
        with started("interact", job.plan, folders, pins) as runner:
            processes.attend(runner.argv, runner.env, folders.source)
            code = int(runner.answer()["exit_code"])
            runner.keep_wine_up()
        # Linux keeps only the low byte of a code, which must not turn a failure into 0.
        return code % 256 or int(bool(code))

    command = shell
