"""The types that the audit's rules take and return."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from winchain.toolchain.description import Linker


@dataclass(frozen=True)
class AuditFinding:
    """One finding of the audit. An error is something that will fail, and a warning is something that may."""

    rule: str
    severity: Literal["error", "warning", "info", "waived"]
    message: str


@dataclass(frozen=True)
class Expected:
    """What the lock says that a build should have used. It is empty for an audit without a lock."""

    components: Collection[str] = ()
    linker: Linker | None = None
    other_compiler: bool = False  # the code may come from a compiler that is not the linker's
    supplied: Mapping[str, str] = field(default_factory=dict)  # the toolchain's DLLs, and whose each is
    arch: str | None = None
    debug: bool = False
    compiler_build: int | None = None  # of the cl that the runner found
    made: Sequence[str] = ()  # the names that the build linked, where that is known
