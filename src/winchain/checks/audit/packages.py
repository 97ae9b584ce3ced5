"""Finds the Python distribution that a binary belongs to, in a wheel or in an environment."""

import os
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import PathDistribution
from pathlib import Path

from packaging.metadata import parse_email
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from winchain.files import traversal

_WINDOWS = {"sys_platform": "win32", "platform_system": "Windows", "os_name": "nt", "platform_machine": "AMD64"}
_MACHINES = {"win32": "x86", "win_amd64": "x64", "win_arm64": "arm64"}


@dataclass(frozen=True, eq=False)  # each is a key of its own
class Package:
    name: str
    requires: frozenset[str]  # what a plain install on Windows brings
    machine: str | None = None

    def companions(self, dll: str) -> list[str]:
        """Return the requirements whose names suggest that they hold this DLL, such as PyQt6-Qt6 for PyQt6."""
        return sorted(
            require
            for require in self.requires
            if dll.startswith(require) or require.startswith((f"{self.name}-qt", f"{self.name}-lib"))
        )


def _requires(metadata: bytes) -> Iterator[str]:
    for text in parse_email(metadata)[0].get("requires_dist", ()):
        try:
            requirement = Requirement(text)
        except InvalidRequirement:
            continue  # old packages have ranges that are no longer allowed
        if not requirement.marker or requirement.marker.evaluate(_WINDOWS):
            yield canonicalize_name(requirement.name)


def of_wheel(wheel: zipfile.ZipFile, file: Path) -> Package:
    files = (name for name in wheel.namelist() if re.fullmatch(r"[^/]+\.dist-info/METADATA", name))
    requires = frozenset(require for name in files for require in _requires(wheel.read(name)))
    return Package(
        canonicalize_name(file.stem.partition("-")[0]), requires, _MACHINES.get(file.stem.rpartition("-")[2])
    )


def installed_in(folder: Path) -> dict[Path, Package]:
    """Return the owner of each file that pip installed below the folder."""
    owners = {}
    for metadata in traversal.files(folder, ".dist-info/metadata"):
        info = metadata.parent
        package = Package(canonicalize_name(info.name.partition("-")[0]), frozenset(_requires(metadata.read_bytes())))
        for file in PathDistribution(info).files or ():
            owners[Path(os.path.normpath(info.parent / file))] = package
    return owners
