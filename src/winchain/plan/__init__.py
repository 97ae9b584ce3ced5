"""What a build consists of and how it went, as data that travels as JSON.

Text in a plan may hold placeholders such as @{source}, @{build}, @{out} and @{<component>}. An argument that holds
@{wine} is left out where there is no Wine.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

PHASES = ("configure", "build", "test")
# Besides one for each component, and those that a component adds.
PLACEHOLDERS = (
    *("source", "work", "build", "out", "files", "tools", "program-files-x86"),
    *("jobs", "null", "exe", "scripts", "glob", "wine", "at", "build-type", "source-copy", "padding"),
)
INSTALLED = ".winchain-installed"
SYMBOLS = "symbols"  # below @{out}
COMPILE_COMMANDS = ("compile_commands.json", "meson/compile_commands.json")  # where one may be in a build folder
RUN_LOCK = "run.lock"  # in a project's work folder
NEEDS_LICENCES = "winchain-licenses"  # in the copy of a needed project's result: OWNER/FILE
BUILDER_PATH, NO_BINARY = RESULT_WAIVERS = ("builder-path", "no-binary")
SOURCE_COPY = "@{build}/s"  # where a wheel is built, or make runs. @{source-copy} is the source's own folder in it
PADDING = "/nowhere/"  # starts the entry that gives a Linux program's search path one length on all machines
VS_YEARS = {"16": "2019", "17": "2022", "18": "2026"}
Status = Literal["passed", "failed", "skipped", "current", "refused", "cancelled"]


@dataclass(frozen=True)
class Step:
    """One program to run. No shell sees `argv`; an argument that starts with @{glob} is a pattern."""

    name: str
    argv: Sequence[str] = ()
    phase: Literal["configure", "build", "test"] = "build"
    cwd: str = "@{build}"
    env: Mapping[str, str] = field(default_factory=dict)
    rerun: Literal["always", "on-change", "on-edit"] = "always"
    remove: Sequence[str] = ()  # paths to delete first
    copy: Mapping[str, str] = field(default_factory=dict)  # patterns and the folders to copy them to, after
    makes: Sequence[str] = ()  # patterns that must match afterwards; without them the step is not current
    timeout: float | None = None
    junit: str | None = None
    skip: str | None = None  # why the step cannot run here
    skip_code: int | None = None  # the exit code that means skipped
    gpu: Literal["cuda", "xpu"] | None = None  # the step is skipped on a machine without one
    essential: bool = False  # after a failed test step the others still run, unless it was essential
    wine: bool = False  # not public: the step starts Windows programs through @{wine}, or is skipped
    x86: bool = False  # not public: the step starts 32-bit programs, and is skipped on a machine that cannot
    sanitized: bool = False  # not public: the step's programs have AddressSanitizer, so it is skipped under Wine
    spares_gpu_tests: bool = False  # not public: the step is CTest, which without a GPU skips the tests that need one
    in_copy: Literal["", "new", "same"] = ""  # not public: the step builds in @{source-copy}, which it first makes anew
    ninja_tree: str = ""  # not public: the step has Ninja build this folder, which lists the headers that were read
    layout: Sequence[str] = ()  # not public: it also runs again if a source file comes or goes, or one so named changes
    junit_from: str = ""  # not public: where the program writes what becomes `junit`
    symbols: str = ""  # not public: afterwards the PDB files of the binaries in this folder are copied to the results
    cmake_tree: str = ""  # not public: the step has CMake configure or build this folder
    installs: bool = False  # not public: what the step makes depends on all that is in @{build}
    without_paths: Literal["", "texts", "all"] = ""  # not public: which files in `bundle` must not name this machine
    must_read: Sequence[str] = ()  # not public: the step fails if CMake says that one of these variables was not used
    bare: bool = False  # not public: the step has the environment of a machine without the toolchain
    inputs: Sequence[str] = ()  # not public: further facts whose change makes the step run again
    preset: Sequence[str] = ()  # not public: a folder, and the CMake preset there that holds from this step on
    bundle: str = ""  # not public: afterwards the binaries or wheels in this folder get the libraries that they need
    bundles: Literal["none", "usual", "all"] = "usual"  # not public: which runtimes those may come from
    wheel_tag: str = (
        ""  # not public: the wheels in `bundle` are for this system: linux, windows, or a cross build's ABI
    )

    @property
    def log(self) -> str:
        return f"logs/{re.sub(r'[^A-Za-z0-9._-]', '-', self.name)}.log"

    @property
    def results(self) -> list[str]:
        """Patterns below @{out} for what the step says that it writes or removes."""
        copies = (f"{folder}/{pattern.rpartition('/')[2]}" for pattern, folder in self.copy.items())
        declared = [text for text in (*self.remove, *self.makes, *copies) if text.startswith("@{out}/")]
        patterns = [re.sub(r"@\{[\w-]+\}", "*", text.removeprefix("@{out}/")) for text in declared]
        return [
            self.log,
            *([self.junit] if self.junit else []),
            *patterns,
            *([self.symbols_folder] if self.symbols else []),
        ]

    @property
    def symbols_folder(self) -> str:
        return f"{SYMBOLS}/{self.name}"


@dataclass(frozen=True)
class Probe:
    """Finds an installed version: group 1 of `pattern`, in a program's output, a file, or a file's path."""

    component: str
    expect: str
    pattern: str
    argv: Sequence[str] = ()
    file: str = ""
    path: str = ""


@dataclass(frozen=True, eq=False)  # each is a key of its own
class Check:
    """Something to know before any long step."""

    kind: Literal["exists", "submodules", "path-length", "no-space", "disk", "version", "absent", "msvc-cxx"]
    path: str
    fix: str
    limit: int = 0
    pattern: str = ""  # version: finds it in the files at `path`; absent: text that they must not hold
    least: Sequence[int] = ()
    below: Sequence[int] = ()
    only_with: str = ""  # a pattern; the check applies only if a file matches it
    warns: bool = False  # the run goes on
    is_early: bool = False  # it needs only the source, so a folder of the user's is checked before any download


@dataclass(frozen=True)
class Msvc:
    version: str
    toolset: str
    sdk: str
    arch: str


@dataclass(frozen=True)
class Unpacked:
    """A tool from an archive whose layout is not known before it is unpacked."""

    name: str
    named: Sequence[str] = ()  # paths that it has to hold
    command: Sequence[str] = ()  # unpacks it into the current folder, @{NAME}/draft, if it was installed packed
    inner: str = ""  # a pattern for its root, if that is known


@dataclass(frozen=True, eq=False)  # each is a key of its own
class Runtime:
    """The shared libraries of a component, which programs built with it may need."""

    name: str
    folders: Sequence[str]  # patterns
    licences: Sequence[str] = ()  # patterns. A conda package's own are found without them
    large: bool = False  # they are put beside the outputs only on request
    loads: Mapping[str, str] = field(default_factory=dict)  # patterns of DLLs, and of those that they load by name
    has_symbols: bool = False  # which a copy does without: they are nine tenths of libstdc++
    names: Sequence[str] = ()  # patterns, if not all the libraries in those folders are meant


@dataclass(frozen=True)
class Environment:
    """The whole environment of a toolchain, apart from what the operating system itself needs."""

    tools: Mapping[str, str] = field(default_factory=dict)  # a component's folder, below the tools' root
    places: Mapping[str, str] = field(default_factory=dict)  # patterns that find further folders
    msvc: Msvc | None = None
    base_env: Mapping[str, str] = field(default_factory=dict)  # these two take the place of vcvarsall.bat
    base_paths: Mapping[str, Sequence[str]] = field(default_factory=dict)
    scripts: Sequence[str] = ()  # batch files to call after that
    env: Mapping[str, str] = field(default_factory=dict)
    paths: Mapping[str, Sequence[str]] = field(default_factory=dict)  # entries to put first in PATH, LIB, ...
    pass_env: Sequence[str] = ()  # patterns of the caller's variables to let through
    public_env: Sequence[str] = ()  # patterns of those that are no secrets
    run_paths: Sequence[str] = ()  # where Linux programs look for libraries while they are in the build folder
    probes: Sequence[Probe] = ()
    programs: Mapping[str, Sequence[str]] = field(default_factory=dict)  # files without which a tool is damaged
    wine: Sequence[str] = ()  # folders of DLLs, if Wine could run what is built
    archives: Sequence[Unpacked] = ()
    runtimes: Sequence[Runtime] = ()
    import_libraries: Mapping[str, str] = field(default_factory=dict)  # made for one folder's DLLs, in another
    compiler_cache: bool = False  # a run starts sccache's server


@dataclass(frozen=True)
class Plan:
    project: str
    steps: Sequence[Step]
    environment: Environment = field(default_factory=Environment)
    checks: Sequence[Check] = ()
    files: Mapping[str, str] = field(default_factory=dict)  # written to @{files}
    artifacts: Mapping[str, str] = field(default_factory=dict)  # names and patterns below @{out}
    compiler: str = ""  # the build folder is emptied when this changes
    folders: Sequence[str] = ()  # build folders that a project keeps in its source, emptied likewise
    uses_machine: bool = False  # the user has named a folder of the operating system's packages
    waived: Sequence[str] = ()  # checks of the results
    variables: Sequence[str] = ()  # patterns of the caller's variables whose values are inputs
    afresh_for: Sequence[str] = ()  # patterns of the variables whose change empties the build folder
    writes_anywhere: bool = False  # the steps need not say what they write in @{out}
    jobs: int | None = None
    job_memory: int = 2**29
    clean: bool = False
    allow_drift: bool = False
    fold: bool = False  # write GitHub Actions' log groups
    proofs: Mapping[str, Sequence[Step]] = field(default_factory=dict)  # run before the steps, once on each machine
    prove_again: bool = False
    pins: str = ""  # a digest of them all: the proofs hold until it changes
    command: Sequence[str] = ()  # the user's, to run in place of the steps

    @property
    def results(self) -> list[str]:
        """Patterns below @{out} for all that the plan says that it writes."""
        steps = [*self.steps, *(step for chain in self.proofs.values() for step in chain)]
        return [*self.artifacts.values(), *(pattern for step in steps for pattern in step.results)]

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Plan:
        setup = data["environment"]
        parts = {
            "msvc": setup["msvc"] and Msvc(**setup["msvc"]),
            "probes": [Probe(**probe) for probe in setup["probes"]],
            "runtimes": [Runtime(**runtime) for runtime in setup["runtimes"]],
            "archives": [Unpacked(**archive) for archive in setup["archives"]],
        }
        return cls(
            **{
                **data,
                "steps": [Step(**step) for step in data["steps"]],
                "proofs": {name: [Step(**step) for step in chain] for name, chain in data["proofs"].items()},
                "checks": [Check(**check) for check in data["checks"]],
                "environment": Environment(**{**setup, **parts}),
            }
        )


@dataclass(frozen=True)
class SourceFacts:
    """What is known of the source when a run begins."""

    state: str = ""  # changes with any file, and with the results of the needed projects
    files: Mapping[str, str] | None = None  # each one's content, by its path from the source
    history: str = ""  # changes with the commit, the tags and the branch
    surroundings: str = "."  # from the source: the top of the user's folders that a build may name
    own_files: Sequence[str] = ()  # winchain's files and folders there, which are no inputs


@dataclass(frozen=True)
class Folders:
    source: Path
    work: Path
    out: Path
    tools: Path
    attached: Mapping[str, Path] = field(default_factory=dict)  # by placeholder, if they were not sent with the source

    @property
    def named(self) -> dict[str, Path]:
        return {"source": self.source, "work": self.work, "out": self.out, "tools": self.tools}


@dataclass(frozen=True)
class StepResult:
    name: str
    phase: str
    status: Status
    seconds: float = 0.0
    exit_code: int | None = None
    reason: str = ""
    log: str | None = None  # below @{out}
    junit: str | None = None


@dataclass(frozen=True)
class Lookup:
    """Where something is that a failed step missed: libraries for a symbol, and folders for a header. The best is first."""

    kind: str
    name: str
    places: Sequence[str]


@dataclass
class Result:
    status: Status = "passed"
    reason: str = ""
    steps: list[StepResult] = field(default_factory=list)
    found: dict[str, str] = field(default_factory=dict)  # versions, as the tools themselves report them
    drift: list[str] = field(default_factory=list)
    cache: dict[str, int] = field(default_factory=dict)
    made: list[str] = field(default_factory=list)  # the programs and libraries that Ninja linked
    slowest: list[tuple[str, float]] = field(default_factory=list)
    emulator: str | None = None  # the Wine that ran the tests
    reads: list[str] = field(default_factory=list)  # files and folders outside the source, and .git for its history
    build_type: str = ""  # as a preset chose it
    supplied: dict[str, str] = field(default_factory=dict)  # the toolchain's DLLs, and whose each is
    lookups: list[Lookup] = field(default_factory=list)

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Result:
        steps, lookups = data["steps"], data.get("lookups", ())
        return cls(
            **{**data, "steps": [StepResult(**step) for step in steps], "lookups": [Lookup(**each) for each in lookups]}
        )
