"""What every component can say about itself."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

from winchain.config.pins import File, Pin
from winchain.config.text import Place
from winchain.config.versions import Range
from winchain.runner.manifests import sha256_of
from winchain.runner.plan import Msvc, Probe
from winchain.store.tools import Install


@dataclass(frozen=True)
class Versioned:
    """The settings of a component that has only a version."""

    version: str = "*"


@dataclass(frozen=True)
class Request:
    """One component of one toolchain, checked."""

    name: str
    place: Place = field(compare=False)
    range: Range
    settings: Any = field(compare=False)
    inputs: str  # a digest of all that decides the pin, apart from the range
    arch: str
    target: str
    platforms: tuple[str, ...]
    python: str = ""


@dataclass(frozen=True)
class Reach:
    """How far to go for releases."""

    offline: bool = False
    refresh: bool = False


@dataclass(frozen=True)
class Site:
    """The machine that runs the tools, and the one that they build for."""

    platform: str
    arch: str = "x64"
    target: str = "windows"
    waived: frozenset[str] = frozenset()

    @property
    def on_windows(self) -> bool:
        return self.platform.startswith("win")

    @property
    def for_windows(self) -> bool:
        return self.target == "windows" or self.on_windows

    @property
    def cross(self) -> bool:
        """Whether the machine cannot run what it builds."""
        return self.for_windows and not self.on_windows

    @property
    def suits_wine(self) -> bool:
        """Wine emulates no processor."""
        return self.cross and (self.platform, self.arch) == ("linux-64", "x64")


@dataclass(frozen=True)
class Setup:
    """What a component adds to a build's environment."""

    env: Mapping[str, str] = field(default_factory=dict)
    paths: Mapping[str, Sequence[str]] = field(default_factory=dict)
    defines: Mapping[str, str] = field(default_factory=dict)  # for CMake
    places: Mapping[str, str] = field(default_factory=dict)
    probes: Sequence[Probe] = ()
    scripts: Sequence[str] = ()
    pass_env: Sequence[str] = ()
    msvc: Msvc | None = None
    dlls: Sequence[str] = ()  # the folders that a cross build's programs need on Wine's PATH


class Component:
    name: ClassVar[str]
    settings: ClassVar[type] = Versioned
    short_form: ClassVar[str] = "version"  # the key that a value without a table sets
    ranged: ClassVar[bool] = True  # otherwise the version is a name, and a bump looks it up again
    compiler: ClassVar[bool] = False
    windows_only: ClassVar[bool] = False
    shared: ClassVar[bool] = False  # found wherever the vendor's installer put it, whoever ran that
    licence: ClassVar[str] = ""  # the terms that a user accepts before an installer runs
    disk: ClassVar[float] = 0.3  # a rough installed size, in GB

    def candidates(self, request: Request, reach: Reach, locked: Sequence[Pin]) -> list[Pin]:
        """The releases in the request's range, in any order. Their files may still be missing."""
        raise NotImplementedError

    def allows(self, request: Request, pin: Pin) -> bool:
        return pin.version in request.range

    def facts(self, pin: Pin) -> dict[str, str]:
        """What the rules on clashes can ask about."""
        return {self.name: pin.version}

    def gap(self, pin: Pin, platform: str) -> str | None:
        """What the pin lacks for a machine."""
        files = pin.files_for(platform)
        if not files:
            return f"files for {platform}"
        return next((f"the SHA-256 of {file.filename}" for file in files if not file.sha256), None)

    def fill(self, pin: Pin, request: Request, platform: str, reach: Reach) -> Pin:
        """The pin without that gap."""
        from winchain.store import downloads

        def hashed(file: File) -> File:
            (path,) = downloads.fetch([file], reach.offline)
            return replace(file, sha256=sha256_of(path), size=path.stat().st_size)

        mine = pin.files_for(platform)
        return replace(pin, files=tuple(hashed(f) if f in mine and not f.sha256 else f for f in pin.files))

    def with_extras(self, pin: Pin, request: Request) -> Pin:
        """Adds files that a build can do without. They are no gap, so a pin that lacks them gets them by a bump."""
        return pin

    def install(self, pin: Pin, site: Site) -> Install | None:
        return None

    def setup(self, pin: Pin, site: Site) -> Setup:
        return Setup()
