"""The typed description of a toolchain. Components fill it in, and recipes render it for their build systems."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import Any, Literal

from winchain.plan import Check, Environment, Msvc, Probe, Runtime, Unpacked

Abi = Literal["msvc", "mingw", "linux"]


@dataclass(frozen=True)
class Machines:
    """The machine that runs the tools, and the one that they build for."""

    platform: str
    arch: str = "x64"
    target: str = "windows"
    waived: frozenset[str] = frozenset()
    settings: Mapping[str, Any] = field(default_factory=dict)  # of each component of the toolchain

    @property
    def on_windows(self) -> bool:
        return self.platform.startswith("win")

    @property
    def for_windows(self) -> bool:
        return self.target == "windows" or self.on_windows

    @property
    def cross(self) -> bool:
        """Return whether the machine cannot run what it builds."""
        return self.for_windows and not self.on_windows

    @property
    def other_processor(self) -> bool:
        return (self.platform, self.arch) == ("win-64", "arm64")

    @property
    def processor(self) -> str:
        """Return the building machine's processor, as Microsoft names it."""
        return "arm64" if self.platform.endswith(("arm64", "aarch64")) else "x64"


@dataclass(frozen=True)
class Compiler:
    """The commands of a C and C++ compiler, and how it spells its flags."""

    c: str
    cxx: str
    family: Literal["msvc", "gnu", "nvcc"]
    version: str = ""  # of its toolset or toolkit
    folder: str = ""  # where the commands are, if a script may take their place on PATH

    @property
    def env(self) -> dict[str, str]:
        return {"CC": self.c, "CXX": self.cxx}


@dataclass(frozen=True)
class Linker:
    """What a Windows binary's header has to say of the program that linked it."""

    versions: Set[str]
    title: str
    is_microsofts: bool = False  # which also writes a Rich header


@dataclass(frozen=True)
class Solution:
    """CMake's generator for the compiler's own IDE."""

    name: str
    platform: str
    toolset: str
    folder: str


@dataclass(frozen=True)
class BinaryTools:
    """The programs that go with a compiler. Those that it does not have are None."""

    ar: str
    link: str
    rc: str | None = None
    strip: str | None = None
    ranlib: str | None = None

    @property
    def env(self) -> dict[str, str]:
        """Return the variables that name these programs.

        They hold no paths, which make and CMake would split at a space. Meson and Autoconf say WINDRES for RC.
        """
        resources = self.rc and self.rc.rpartition("/")[2].removesuffix("@{exe}")
        windres = resources if self.strip else None
        named = {"AR": self.ar, "RANLIB": self.ranlib, "STRIP": self.strip, "RC": resources, "WINDRES": windres}
        return {name: program for name, program in named.items() if program}


@dataclass(frozen=True, kw_only=True)
class Capabilities:
    """What recipes and the audit may ask a component, or a whole toolchain."""

    cxx: Compiler | None = None  # the system's C++ compiler, which other compilers build on
    abi: Abi | None = None  # of that compiler
    binary_tools: BinaryTools | None = None
    sycl: Compiler | None = None
    cuda: Compiler | None = None
    linker: Linker | None = None
    solution: Solution | None = None
    blas: Sequence[str] = ()  # by PyTorch's names
    files: Mapping[str, str] = field(default_factory=dict)  # written to @{files}
    checks: Sequence[Check] = ()
    runtimes: Sequence[Runtime] = ()
    sdk_tools: str = ""  # the folder of the Windows SDK's programs
    sanitizer_lacks: str = ""  # why some code will not compile with AddressSanitizer


@dataclass(frozen=True)
class Setup(Capabilities):
    """A component's capabilities, and what it adds to a build's environment."""

    env: Mapping[str, str] = field(default_factory=dict)
    paths: Mapping[str, Sequence[str]] = field(default_factory=dict)
    places: Mapping[str, str] = field(default_factory=dict)
    probes: Sequence[Probe] = ()
    scripts: Sequence[str] = ()
    pass_env: Sequence[str] = ()
    cache_env: Sequence[str] = ()  # patterns of the caller's variables for the compiler cache's server
    link_flags: Sequence[str] = ()  # joined into LDFLAGS
    run_paths: Sequence[str] = ()  # folders of the shared libraries that its Linux programs load
    msvc: Msvc | None = None
    # What vcvarsall.bat would set. The vendors' scripts see it, and other components' folders come before these.
    base_env: Mapping[str, str] = field(default_factory=dict)
    base_paths: Mapping[str, Sequence[str]] = field(default_factory=dict)
    compiler_cache: bool = False
    import_libraries: Mapping[str, str] = field(default_factory=dict)  # folders of DLLs without any, and where to
    unpacked: Unpacked | None = None
    first_on_path: Sequence[str] = ()  # folders whose DLLs no other component may hide
    last_on_path: Sequence[str] = ()  # folders whose programs must not hide a locked one


@dataclass(frozen=True, kw_only=True)
class Provided(Capabilities):
    """What a whole toolchain gives a build."""

    environment: Environment
