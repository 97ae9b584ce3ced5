"""conda channels, through py-rattler, at the address that the user's conda settings give."""

import asyncio
import atexit
import os
import shutil
import time
from collections.abc import Coroutine, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any, TypeVar

import rattler
import yaml
from rattler import exceptions

from winchain.config.pins import File
from winchain.errors import Failed, Refused, Unreachable
from winchain.files.disk import remove
from winchain.files.locks import Busy, exclusive
from winchain.store import places
from winchain.terminal import without_secrets

T = TypeVar("T")
# Fixed, so that a lock does not depend on the machine that wrote it.
_VIRTUAL = {"win": {"__win": "10"}, "linux": {"__unix": "0", "__linux": "4.18", "__glibc": "2.28"}}


# rattler's threads still hold Python objects just after an answer, and abort an interpreter that exits under them.
atexit.register(time.sleep, 0.1)


@cache
def _settings() -> dict[str, Any]:
    home = Path.home()
    files = [home / ".config/conda/.condarc", home / ".conda/.condarc", home / ".condarc", home / ".mambarc"]
    merged: dict[str, Any] = {}
    for path in filter(Path.is_file, [*files, Path(os.environ.get("CONDARC", ""))]):
        try:
            merged |= yaml.safe_load(os.path.expandvars(path.read_text("utf-8-sig"))) or {}
        except (yaml.YAMLError, TypeError, ValueError):
            raise Refused(f"{path} is not a valid conda settings file.", "Correct its YAML.") from None
    return merged


def address(channel: str) -> str:
    """Return the address of a channel, or of one of its subdirectories."""
    name, slash, rest = channel.partition("/")
    settings = _settings()
    mirrors = (settings.get("mirrored_channels") or {}).get(name)
    if mirrors:
        return f"{mirrors[0].rstrip('/')}{slash}{rest}"
    alias = (
        (settings.get("custom_channels") or {}).get(name)
        or os.environ.get("CONDA_CHANNEL_ALIAS")
        or settings.get("channel_alias")
    )
    return f"{alias.rstrip('/')}/{channel}" if alias else rattler.Channel(name).base_url + rest


_HELD = ExitStack()  # until the process ends


@cache
def _gateway() -> rattler.Gateway:
    """Return a gateway whose cache no other process is using, as Windows cannot replace an index that rattler has mapped."""
    for number in count():
        folder = places.cache() / "repodata" / str(number)
        folder.mkdir(parents=True, exist_ok=True)
        with suppress(Busy):
            _HELD.enter_context(exclusive(folder / "in-use.lock", ""))
            break
    return rattler.Gateway(cache_dir=folder)


def _ask(channel: str, question: Coroutine[Any, Any, T]) -> T:
    try:
        return asyncio.run(question)
    except (exceptions.GatewayError, exceptions.FetchRepoDataError) as error:
        raise Unreachable(
            f"Cannot read the conda channel {channel}: {without_secrets(str(error))}",
            "Check the network, HTTPS_PROXY and channel_alias in .condarc.",
        ) from None


@dataclass(frozen=True)
class PackageBuild:
    version: str
    name: str  # conda's build string
    depends: Mapping[str, str]  # each package's name, and the versions that will do


def builds(channel: str, package: str, platform: str) -> list[PackageBuild]:
    subdirs = [rattler.Subdir(platform), rattler.Subdir("noarch")]
    found = _ask(channel, _gateway().query([address(channel)], subdirs, [package], recursive=False))
    return [
        PackageBuild(
            str(record.version),
            str(record.build),
            {words[0]: "".join(words[1:2]) for words in map(str.split, record.depends)},
        )
        for records in found
        for record in records
    ]


def versions(channel: str, package: str, platform: str) -> set[str]:
    return {build.version for build in builds(channel, package, platform)}


def solve(channel: str, specs: Sequence[str], platform: str) -> tuple[File, ...]:
    """Return the packages and all that they depend on."""
    virtual = [
        rattler.GenericVirtualPackage(rattler.PackageName(name), rattler.Version(version), rattler.BuildString("0"))
        for name, version in _VIRTUAL[platform.partition("-")[0]].items()
    ]
    subdirs = [rattler.Subdir(platform), rattler.Subdir("noarch")]
    try:
        records = _ask(channel, rattler.solve([address(channel)], specs, _gateway(), subdirs, virtual_packages=virtual))
    except (exceptions.SolverError, exceptions.InvalidMatchSpecError) as error:
        raise Refused(
            f"{channel} cannot give {', '.join(specs[:4])} for {platform}.\n{without_secrets(str(error)).strip()}",
            "Choose another version.",
        ) from None
    unhashed = [record.file_name for record in records if not record.sha256]
    if unhashed:
        raise Refused(f"{channel} gives no SHA-256 for {unhashed[0]}.", "Choose a newer version.")
    return tuple(
        File(
            platform=platform,
            name=record.name.normalized,
            version=str(record.version),
            channel=f"{channel}/{record.subdir}",
            file=record.file_name,
            sha256=(record.sha256 or b"").hex(),
            size=record.size,
        )
        for record in sorted(records, key=lambda record: record.file_name)
    )


def install(packages: Sequence[Path], prefix: Path, for_windows: bool = False) -> None:
    """Install packages, unpacked afresh.

    A shared cache would link a file that was damaged once into every later environment.
    """
    unpacked = prefix / ".unpacked"

    async def link() -> None:
        records = [await rattler.RepoDataRecord.from_package_archive(package) for package in packages]
        platform = rattler.Subdir("win-64") if for_windows else None  # there, no path is rewritten inside a binary
        await rattler.install(
            records, prefix, unpacked, platform=platform, execute_link_scripts=False, show_progress=False
        )

    try:
        asyncio.run(link())
    except exceptions.InstallerError as error:
        raise Failed(f"Cannot install into {prefix}: {error}", "Check the free disk, and try again.") from None
    for texts in unpacked.glob("*/info/licenses"):
        shutil.copytree(texts, prefix / "licenses" / texts.parents[1].name)
    remove(unpacked)
