"""What the audit's rules are given, and what they give."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from winchain.toolchain.description import Linker


@dataclass(frozen=True)
class AuditFinding:
    """An error is something that will fail. A warning is something that may."""

    rule: str
    severity: Literal["error", "warning", "info", "waived"]
    message: str


@dataclass(frozen=True)
class Expected:
    """What is known about the build. An audit without a lock knows nothing."""

    components: Collection[str] = ()
    linker: Linker | None = None
    other_compiler: bool = False  # the code may come from a compiler that is not the linker's
    supplied: Mapping[str, str] = field(default_factory=dict)  # the toolchain's DLLs, and whose each is
    arch: str | None = None
    debug: bool = False
    compiler_build: int | None = None  # of the cl that the runner found
    made: Sequence[str] = ()  # the names that the build linked, where that is known
