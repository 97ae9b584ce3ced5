"""Picks out the tests of a failed step that crashed or hung, from those that only failed."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from winchain.agent.runner import exit_codes
from winchain.agent.runner.context import RunContext
from winchain.agent.runner.environment import is_under_wine
from winchain.plan import Step
from winchain.plan.actions import CTest, MesonTest

ABORTED = 3  # the exit code of abort() on Windows, which a program may also choose
_WINE_GAVE_UP = 1
_ENDED_BY_ANOTHER = (-2, -9, -15)  # SIGINT, SIGKILL and SIGTERM
_LAST_BYTES = 2**20  # of a step's log
# What CTest, Wine, shells, Python and the C and C++ runtimes say of a crash, and the fault if that is certain.
_SIGNS = {
    r"^SEGFAULT$|wine: Unhandled page fault|fatal exception: access violation": 0xC0000005,
    r"wine: Unhandled stack overflow|fatal exception: stack overflow": 0xC00000FD,
    r"wine: Unhandled division by zero": 0xC0000094,
    r"^ILLEGAL$|wine: Unhandled illegal instruction": 0xC000001D,
    r"^(NUMERICAL|Subprocess aborted|Bus error|SIGTRAP|Exit code 0x)|wine: Unhandled ": None,
    r"\*\*\*Exception: |Segmentation fault|Aborted( \(core dumped\))?$|Illegal instruction|Floating point exception": None,
    r"Windows fatal exception|Fatal Python error|ended with exit code (322\d{7}|-\d+)": None,
    r"Assertion .*failed|terminate called|abnormal program termination": None,
}


@dataclass(frozen=True)
class Suspect:
    name: str
    seconds: float
    hung: bool = False
    fault: str = ""  # in words, if the failed run itself has shown it


@dataclass(frozen=True)
class _Failure:
    name: str
    seconds: float
    output: str
    code: int | None = None  # CTest tells none that a program may choose itself
    verdict: str = ""  # CTest's word for it
    timed_out: bool = False


def _suspect(failure: _Failure, may_be_silent: bool) -> Suspect | None:
    if failure.timed_out:
        return Suspect(failure.name, failure.seconds, hung=True)
    if failure.code in _ENDED_BY_ANOTHER:
        return None
    signs = [
        fault for pattern, fault in _SIGNS.items() if re.search(pattern, f"{failure.verdict}\n{failure.output}", re.M)
    ]
    fault = exit_codes.fault(failure.code or 0) or exit_codes.fault(next(filter(None, signs), 0))
    is_silent = may_be_silent and not failure.output.strip() and failure.code in (None, _WINE_GAVE_UP)
    if fault or signs or is_silent or failure.code == ABORTED:
        return Suspect(failure.name, failure.seconds, fault=fault)
    return None


def _of_ctest(junit: Path) -> Iterator[_Failure]:
    for case in ElementTree.parse(junit).iter("testcase") if junit.is_file() else ():
        for failure in case.findall("failure"):
            verdict, seconds = failure.get("message", ""), float(case.get("time", 0))
            status = re.match(r"Exit code (0x\w+)", verdict)
            code = int(status[1], 16) if status else None
            yield _Failure(
                case.get("name", ""), seconds, case.findtext("system-out", ""), code, verdict, verdict == "Timeout"
            )


def _of_meson(log: Path) -> Iterator[_Failure]:
    for test in map(json.loads, log.read_bytes().splitlines() if log.is_file() else ()):
        if test["result"] in ("FAIL", "ERROR", "TIMEOUT"):
            output = f"{test.get('stdout', '')}\n{test.get('stderr', '')}"
            yield _Failure(
                test["name"], test["duration"], output, test["returncode"], timed_out=test["result"] == "TIMEOUT"
            )


def last_output(log: Path) -> str:
    with log.open("rb") as stream:
        stream.seek(max(0, log.stat().st_size - _LAST_BYTES))
        return stream.read().decode(errors="replace").replace("\r", "")


def of(context: RunContext, step: Step, code: int | None, seconds: float) -> list[Suspect]:
    """Return those of a step that has ended with this exit code."""
    if isinstance(step.action, CTest) and step.junit:
        failures = list(_of_ctest(context.out / step.junit))
    elif isinstance(step.action, MesonTest):
        failures = list(_of_meson(context.path(f"{step.action.folder}/meson-logs/testlog.json")))
    else:  # the log's first line is the command
        failures = [_Failure(step.name, seconds, last_output(context.out / step.log).partition("\n")[2], code)]
    # MinGW's abort() says nothing, and neither does Wine when it ends a program whose stack has overflowed.
    may_be_silent = is_under_wine() or "mingw" in context.shell.get("CC")
    return [suspect for failure in failures if (suspect := _suspect(failure, may_be_silent))]
