"""The types of the lock, which is the part of toolchains.toml that winchain writes."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated
from urllib.parse import unquote, urlsplit

from winchain.config.typed import Address, Sha256, Shape

# These end up in folder names, Dockerfiles and installers' arguments.
Word = Annotated[str, Shape(r"[\w][\w.+!-]*", "a plain word")]
Commit = Annotated[str, Shape(r"[0-9a-f]{40}", "a commit of 40 hex digits")]


def digest(*facts: object, length: int = 8) -> str:
    """Return a short, stable name for some facts."""
    return hashlib.sha256(json.dumps(facts, sort_keys=True, default=vars).encode()).hexdigest()[:length]


@dataclass(frozen=True)
class File:
    """One locked file.

    A vendor's has a `url`, and a package has a `name` and a `file`. A package's `channel` is its folder on a server of
    conda or Debian. A Python package has an `index` if it names its own.
    """

    platform: Word | None = None
    name: Word | None = None
    version: Annotated[str, Shape(r"\w[\w.+!~:-]*", "a package's version")] | None = None
    channel: Annotated[str, Shape(r"\w[\w.-]*(/\w[\w.+-]*)+", "a channel and its subdirectory")] | None = None
    file: Annotated[str, Shape(r"\w[\w.+!~-]*", "a plain word")] | None = None
    url: Address | None = None
    sha256: Sha256 | None = None
    size: int | None = None
    index: Address | None = None

    @property
    def filename(self) -> str:
        last = unquote(urlsplit(self.url or "").path).replace("\\", "/").rpartition("/")[2]
        return self.file or last.replace(":", "_").strip(". ") or "download"

    @property
    def is_debian(self) -> bool:
        return bool(self.channel) and self.filename.endswith(".deb")

    @property
    def is_conda(self) -> bool:
        return bool(self.channel) and not self.is_debian


@dataclass(frozen=True)
class Pin:
    """One component at one exact version."""

    version: Word
    inputs: str = ""  # a digest of the settings that it was locked for
    edition: Word | None = None
    variant: Word | None = None
    toolset: Word | None = None
    sdk: Word | None = None
    digest: Annotated[str, Shape(r"sha256:[0-9a-f]{64}", "an image digest")] | None = None
    commit: Commit | None = None
    components: tuple[Word, ...] = ()
    files: tuple[File, ...] = ()

    def files_for(self, platform: str) -> tuple[File, ...]:
        return tuple(file for file in self.files if file.platform in (None, platform))

    @property
    def label(self) -> str:
        detail = f"toolset {self.toolset}" if self.toolset else self.variant
        return f"{self.version} ({detail})" if detail else self.version


@dataclass(frozen=True)
class SourcePin:
    inputs: str
    commit: Commit | None = None
    sha256: Sha256 | None = None


@dataclass(frozen=True)
class LockedCell:
    """One combination of a matrix: its pins, or the reason that it is left out."""

    pins: Mapping[str, Pin] = field(default_factory=dict)
    excluded: str | None = None


@dataclass(frozen=True)
class MatrixPins:
    inputs: str
    cells: Mapping[str, LockedCell]


@dataclass(frozen=True)
class Lock:
    toolchains: Mapping[str, Mapping[str, Pin]] = field(default_factory=dict)
    sources: Mapping[str, SourcePin] = field(default_factory=dict)
    matrices: Mapping[str, MatrixPins] = field(default_factory=dict)
