"""The base class of components, and the types that describe their releases and requests."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Literal

from winchain import store
from winchain.components.facts import MachineFacts
from winchain.config.pins import File, Pin
from winchain.config.text import Place
from winchain.config.versions import Range
from winchain.files.manifests import sha256_of
from winchain.store.tools import ToolInstall
from winchain.toolchain.description import Compiler, Machines, Setup


@dataclass(frozen=True)
class Versioned:
    """The settings of a component that has only a version."""

    version: str = "*"


@dataclass(frozen=True)
class Request:
    """What one toolchain asks of one component, after its settings were checked."""

    name: str
    place: Place = field(compare=False)
    range: Range
    settings: Any = field(compare=False)
    inputs: str  # a digest of all that decides the pin, apart from the range
    arch: str
    target: str
    platforms: tuple[str, ...]
    python: str = ""
    cuda: str = ""  # the series that was chosen, if the settings depend on it
    spare_platforms: tuple[str, ...] = ()  # those that the user did not name, and that are not this machine's

    @property
    def on_linux(self) -> bool:
        return all(platform.startswith("linux") for platform in self.platforms)


@dataclass(frozen=True)
class FeedPolicy:
    """Says which of the vendors' feeds may be read for releases."""

    offline: bool = False
    refresh: bool = False  # read every live feed, and fail if one is out of reach
    live: tuple[str, ...] = ()  # read these components' feeds, and use the index if one is out of reach


@dataclass(frozen=True)
class Presence:
    """The versions of a component that a machine has, beside the one that is wanted."""

    found: Sequence[str]
    wanted: str
    is_there: bool


@dataclass(frozen=True)
class Proof:
    """A tiny program in proofs/ that shows that a component works, and has the locked version."""

    name: str
    source: str
    version: str  # up to three numbers, which the program compares with those of the headers and the library
    compiler: Compiler | None = None  # by default, the toolchain's C++ compiler
    flags: Sequence[str] = ()
    includes: Sequence[str] = ()
    libraries: Sequence[str] = ()  # files
    gpu: Literal["cuda"] | None = None  # without one, only the versions are checked
    extension: bool = False  # it is a module for Python to import, and no program
    impossible: str | None = None  # why it cannot be built on this machine


class Component:
    name: str
    settings: ClassVar[type] = Versioned
    short_form: ClassVar[str] = "version"  # the key that a value without a table sets
    ranged: ClassVar[bool] = True  # otherwise the version is a name, and a bump looks it up again
    compiler: ClassVar[bool] = False
    is_library: ClassVar[bool] = False  # programs may link it, which makes it a part of their result
    windows_only: ClassVar[bool] = False
    linux_platform: ClassVar[str] = ""  # but it also runs there, in a toolchain that builds for the host
    chosen_first: ClassVar[bool] = False  # in a clash it keeps its newest release, and the others give way
    licence: str = ""  # the terms that a user accepts before an installer runs
    redistributable: ClassVar[bool] = True  # otherwise its licence forbids publishing an image that holds it
    disk: ClassVar[float] = 0.3  # a rough installed size, in GB
    follows_target: ClassVar[bool] = False  # its files depend on the system that the toolchain builds for
    more_facts: ClassVar[tuple[str, ...]] = ()  # the names of its facts, besides its own
    narrowing: ClassVar[tuple[str, ...]] = ()  # the settings that rule releases out
    numbering: ClassVar[str] = ""  # helps someone who asked for a release that does not exist
    dll_names: ClassVar[str] = ""  # patterns of the DLLs that it brings, in lower case
    not_mirrored: ClassVar[str] = ""  # what a mirror cannot hold; {} is the version
    notes: ClassVar[str] = ""  # the address of its release notes; {} is the version
    reference: str = ""  # a plug-in's "module:NAME"
    rules: Sequence[Mapping[str, Any]] = ()  # a plug-in's rows, like those of rules.toml

    def candidates(self, request: Request, policy: FeedPolicy, locked: Sequence[Pin]) -> list[Pin]:
        """Return the releases in the request's range, in any order. Their files may still be missing."""
        raise NotImplementedError

    def spelt_out(self, table: dict[str, Any]) -> dict[str, Any]:
        """Return the component's settings with its shorthands written out."""
        return table

    def release_notes(self, pin: Pin) -> str | None:
        return self.notes.format(pin.version) or None

    def reads_feed(self, request: Request) -> bool:
        """Return whether all its releases come from winchain's index and the vendor's feed, and none from a package source."""
        return False

    def keeps_locked(self, request: Request) -> bool:
        """Return whether a release that is locked anywhere in the file keeps that pin when it is looked up again."""
        return self.ranged

    def allows(self, request: Request, pin: Pin) -> bool:
        return pin.version in request.range

    def facts(self, pin: Pin) -> dict[str, str]:
        """Return the facts about a pin that the rules on clashes can test."""
        return {self.name: pin.version}

    def gap(self, pin: Pin, platform: str) -> str | None:
        """Return what the pin lacks for a platform, or None if it is complete."""
        files = pin.files_for(platform)
        if not files:
            return f"files for {platform}"
        return next((f"the SHA-256 of {file.filename}" for file in files if not file.sha256), None)

    def fill(self, pin: Pin, request: Request, platform: str, policy: FeedPolicy) -> Pin:
        """Return the pin with what it lacked for this platform."""

        def hashed(file: File) -> File:
            (path,) = store.downloads.fetch([file], policy.offline)
            return replace(file, sha256=sha256_of(path), size=path.stat().st_size)

        mine = pin.files_for(platform)
        return replace(pin, files=tuple(hashed(f) if f in mine and not f.sha256 else f for f in pin.files))

    def install(self, pin: Pin, machines: Machines) -> ToolInstall | None:
        return None

    def setup(self, pin: Pin, machines: Machines) -> Setup:
        return Setup()

    def proofs(self, pin: Pin, machines: Machines) -> Sequence[Proof]:
        return ()

    def presence(self, pin: Pin, install: ToolInstall, facts: MachineFacts) -> Presence:
        stems = (folder.rpartition("-")[0] for folder in facts.tools)
        versions = [stem.removeprefix(f"{self.name}-") for stem in stems if stem.startswith(f"{self.name}-")]
        return Presence(versions, pin.label, install.folder in facts.tools)

    def least_driver(self, pin: Pin, machines: Machines) -> str | None:
        """Return the oldest GPU driver that runs what it builds."""
        return None
