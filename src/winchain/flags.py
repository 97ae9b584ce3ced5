"""The flags of a run, the same for sessions, tasks and programs."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, kw_only=True)
class Flags:
    on: str | None = None
    dry_run: bool = False
    locked: bool = False
    offline: bool = False
    source: str | Path | None = None
    jobs: int | None = None
    clean: bool = False
    filter: str | None = None
    allow_drift: bool = False
    accept_licenses: bool = False
    require_tests: bool = False
    set: Sequence[str] | None = None
    toolchain: str | None = None
    verbose: bool = False
    rerun_failed: bool = False
    allow_no_tests: bool = False
    reproduce: bool = False


HELP = {
    "on": "local, wine, docker, or a host's name; several, separated by commas, run at once",
    "dry-run": "print the plan, and change nothing",
    "json": "print one JSON document on standard output, and all else on standard error",
    "locked": "fail if the lock is incomplete",
    "offline": "do not contact vendors' sites; use the store and WINCHAIN_MIRROR",
    "source": "build this folder in place of the project's source",
    "jobs": "parallel jobs (default: one for each processor, or fewer if memory is short)",
    "clean": "start from an empty build folder",
    "filter": "run only the tests that match",
    "allow-drift": "build although the compiler is not the locked one, and record that",
    "accept-licenses": "accept the licences of the vendors' components in this toolchain",
    "require-tests": "fail if no test ran, also in a project with require-tests = false",
    "set": "OPTION=VALUE for this run only, such as build-type=Debug or defines.X=1; may be repeated",
    "toolchain": "use this toolchain for this run only",
    "verbose": "show each compiler command and each test's output",
    "rerun-failed": "run only the tests that failed last time",
    "allow-no-tests": "exit with 0 although no test ran",
    "reproduce": "build twice in different folders, and fail if the results differ",
}
IMAGE_SHARED = ("on", "json", "locked", "offline", "accept-licenses")
IMAGE_HELP = {
    "write-only": "write docker/<system>/<toolchain>/, and use no engine",
    "push": "publish the image to images.registry",
    "check": "change nothing; exit with 1 if the written folder is stale",
}
