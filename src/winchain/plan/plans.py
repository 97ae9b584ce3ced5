"""A whole plan, and what a run of it is told about the source and the folders."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from winchain.plan.environment import Check, Environment, Msvc, Probe, Runtime, Unpacked
from winchain.plan.steps import Step


@dataclass(frozen=True)
class DebugRequest:
    """A test that a person wants to debug."""

    test: str  # empty for the only one
    only_prints: bool  # the settings for an IDE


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
    # For a recipe of the user's, whose steps say neither what they write in @{out} nor which build system they call.
    is_opaque: bool = False
    build_settings: str = ""  # a digest of the steps before the tests, also of those that this run leaves out
    scripts_read: Sequence[str] | None = None  # patterns below the source. None stands for anything
    spared: Sequence[str] = ()  # what steps before `Configure` have made in its folder
    paths_checked: Literal["none", "texts", "all"] = "all"  # which results must not name this machine's folders
    cl_front: Literal["none", "launcher", "on-path"] = "none"  # how MSVC's compiles reach the compiler cache
    source_in_copy: str = ""  # on another machine: where the source is among the folders that were sent
    jobs: int | None = None
    job_memory: int = 2**29
    clean: bool = False
    allow_drift: bool = False
    fold: bool = False  # write GitHub Actions' log groups
    marks_own_lines: bool = False  # so that a terminal can show those, and hold back the programs' output
    proofs: Mapping[str, Sequence[Step]] = field(default_factory=dict)  # run before the steps, once on each machine
    prove_again: bool = False
    pins: str = ""  # a digest of them all: the proofs hold until it changes
    command: Sequence[str] = ()  # the user's, to run in place of the steps
    command_folder: str = "@{source}"
    debugged: DebugRequest | None = None  # the test to start in place of the steps
    way_to_lines: str = ""  # the advice for a stack that has no lines

    @property
    def results(self) -> list[str]:
        """Return patterns below @{out} for all that the plan says that it writes."""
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
                "steps": [Step.from_json(step) for step in data["steps"]],
                "proofs": {name: [Step.from_json(step) for step in chain] for name, chain in data["proofs"].items()},
                "checks": [Check(**check) for check in data["checks"]],
                "debugged": data["debugged"] and DebugRequest(**data["debugged"]),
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
    products: Sequence[str] = ()  # what earlier builds wrote into the source. `files` lacks them
    products_changed: bool = False  # they are not as this project's last run left them
    empty_folders: Sequence[str] = ()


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
