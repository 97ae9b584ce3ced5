"""What the benchmarks share. Each prints ratios from one run, and exits with 1 if one misses its goal."""

import os
import shlex
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

from winchain.agent.services import wine_server

BIN = Path(sys.executable).parent
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
_missed = []


def run(argv: list[object], cwd: Path, env: dict[str, object] | None = None) -> float:
    """Seconds."""
    variables = os.environ | {name: str(value) for name, value in (env or {}).items()}
    started = time.perf_counter()
    done = subprocess.run(list(map(str, argv)), cwd=cwd, env=variables, capture_output=True, check=False)
    if done.returncode:
        sys.exit((done.stdout + done.stderr)[-4000:].decode(errors="replace"))
    return time.perf_counter() - started


def run_with_wine_up(commands: list[str], cwd: Path, env: dict[str, object]) -> float:
    """Seconds for shell commands as a person would have them: Wine is up already, and their output is not a pipe."""
    script = f"sh -ec {shlex.quote('; '.join(commands))} >by-hand.log 2>&1 || (tail -n 40 by-hand.log; false)"
    with wine_server.services(Path(shutil.which("wine", path=env["PATH"])), env) as keep_up:
        seconds = run(["sh", "-c", script], cwd, env)
        keep_up()
    return seconds


def in_turns(*cases: object, rounds: int = 11, warm_up: int = 1) -> list[tuple[float, ...]]:
    """Each case's times. They take turns, so that a busy moment slows them alike. The first rounds only warm up."""
    times = [[case() for case in cases] for _ in range(rounds + warm_up)][warm_up:]
    return list(zip(*times, strict=True))


def medians(*cases: object, rounds: int = 11) -> list[float]:
    return [statistics.median(times) for times in in_turns(*cases, rounds=rounds)]


def report_ratio(what: str, times: tuple[float, ...], baseline: tuple[float, ...], goal: float) -> None:
    """Round by round, because a machine whose speed drifts can put two medians at different speeds."""
    ratio = statistics.median(time / base for time, base in zip(times, baseline, strict=True))
    report(what, ratio, goal, f"medians {statistics.median(times):.3f} s and {statistics.median(baseline):.3f} s")


def peak_memory(argv: list[object], cwd: Path, env: dict[str, object] | None = None) -> float:
    """In MB, measured from a small process, because a child starts out with its parent's peak."""
    code = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    variables = os.environ | {name: str(value) for name, value in (env or {}).items()}
    return (
        int(subprocess.check_output([sys.executable, "-c", code, *map(str, argv)], cwd=cwd, env=variables)) * 1024 / 1e6
    )


def report(what: str, value: float, goal: float, detail: str = "", at_least: bool = False) -> None:
    met = value >= goal if at_least else value <= goal
    if not met:
        _missed.append(what)
    print(
        f"{what}: {value:.3g} (goal: {'at least' if at_least else 'at most'} {goal:g}){'' if met else ' MISSED'}  {detail}"
    )


def finish() -> None:
    sys.exit(bool(_missed))
