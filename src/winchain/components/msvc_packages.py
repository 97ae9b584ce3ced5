"""Finds which of Microsoft's packages make up MSVC and the Windows SDK, and reads the feeds that list them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from winchain.components.feeds import FeedAccess, NuGet, checked_file, explaining_bad_feed
from winchain.config.pins import File, Pin
from winchain.config.versions import series
from winchain.errors import NotFound

PROCESSORS = {"win-64": "x64", "win-arm64": "arm64"}
ARCHITECTURES = ("x64", "x86", "arm64")
# Each of these also offers earlier toolsets.
_CHANNELS = ("https://aka.ms/vs/17/release/channel", "https://aka.ms/vs/18/stable/channel")
# The toolset is written like 14.44.17.14, and from 14.51 on without the release of Visual Studio.
_PACKAGE_ID = re.compile(r"microsoft\.vc\.(14\.\d+)(?:\.\d+\.\d+)?\.([a-z].*)")
# The stable manifest has the next toolset too, under ordinary ids. Only this package's version tells which that is.
_PREVIEW_ID = "microsoft.vc.preview.tools.hostx64.targetx64"
PREVIEW = "preview"  # the edition of such a release
_SDK = "microsoft.windows.sdk.cpp"


def _compiler(host: str, target: str) -> list[str]:
    """Return a compiler's packages.

    A cross compiler loads DLLs from the host's own, and cl stops with C1510 without its messages.
    """
    targets = dict.fromkeys([target, host])
    return [f"tools.host{host}.target{each}{part}.base" for each in targets for part in ("", ".res")]


def _optimiser(host: str, target: str) -> str:
    """Return the package with the DLLs of profile-guided optimisation, which the linker may load for setuptools' /LTCG."""
    return f"premium.tools.host{host}.target{target}.base"


def _libraries(target: str) -> list[str]:
    """Return the packages of headers and libraries.

    Despite its name, the package for the Store holds the libraries of /MD.
    """
    names = ["crt.headers.base", f"crt.{target}.desktop.base", f"crt.{target}.store.base", f"crt.redist.{target}.base"]
    if target == "arm64":
        names.append("crt.arm64.desktop.debug.base")
    return names


def _sanitizer(target: str) -> list[str]:
    return ["asan.headers.base", f"asan.{target}.base"]


def needed(release: Pin, platforms: Sequence[str], target: str) -> list[File] | None:
    """Return the packages for these machines and one target, or None if the release lacks one.

    Not every target has ASan.
    """
    offered = {file.name: file for file in release.files}
    compilers = [(platform, name) for platform in platforms for name in _compiler(PROCESSORS[platform], target)]
    if not all(name in offered for name in [*_libraries(target), *(name for _, name in compilers)]):
        return None
    files = [replace(offered[name], platform=platform) for platform, name in compilers]
    optimisers = {platform: _optimiser(PROCESSORS[platform], target) for platform in platforms}
    files += [replace(offered[name], platform=platform) for platform, name in optimisers.items() if name in offered]
    files += [offered[name] for name in _libraries(target)]
    if f"asan.{target}.base" in offered:
        files += [offered[name] for name in _sanitizer(target) if name in offered]
    return files


def _names_in_use() -> set[str]:
    names: set[str] = set()
    for target in ARCHITECTURES:
        names.update(_libraries(target), _sanitizer(target))
        for host in PROCESSORS.values():
            names.update(_compiler(host, target), [_optimiser(host, target)])
    return names


def _file(name: str, package: Mapping[str, Any]) -> File:
    """Return a package's file. It gets no size, because the manifest often has that wrong."""
    (payload,) = package["payloads"]
    return checked_file(payload["url"], payload["sha256"], name=name, version=package["version"])


def _default_runtimes(packages: Mapping[str, Any]) -> Iterator[File]:
    """Yield the manifest's default runtime DLLs, which serve a new toolset that has none of its own yet."""
    for target in ARCHITECTURES:
        alias = packages.get(f"microsoft.visualcpp.crt.redist.{target}", {})
        for dependency in alias.get("dependencies", ()):
            if dependency.lower().endswith(f".crt.redist.{target}.base"):
                yield _file(f"crt.redist.{target}.base", packages[dependency.lower()])


def _releases_in(manifest: Mapping[str, Any]) -> Iterator[Pin]:
    """Yield a manifest's releases.

    Each has the version of its compiler's package, which changes with each fix while its folder's does not.
    """
    english = (
        package
        for package in manifest["packages"]
        if package.get("language", "neutral").lower() in ("neutral", "en-us")
    )
    packages = {package["id"].lower(): package for package in english}
    wanted = _names_in_use()
    toolsets: dict[str, dict[str | None, File]] = {}
    for identifier, package in packages.items():
        match = _PACKAGE_ID.fullmatch(identifier)
        if match and match[2] in wanted:
            toolsets.setdefault(match[1], {})[match[2]] = _file(match[2], package)
    runtimes = {file.name: file for file in _default_runtimes(packages)}
    preview = series(packages.get(_PREVIEW_ID, {}).get("version", "0.0"))
    for toolset, own in toolsets.items():
        compiler = own.get("tools.hostx64.targetx64.base")
        if compiler and compiler.version:
            files = runtimes | own
            edition = PREVIEW if toolset == preview else None
            yield Pin(compiler.version, edition=edition, files=tuple(files[name] for name in sorted(files, key=str)))


@cache
def _releases(access: FeedAccess) -> dict[str, Pin]:
    found: dict[str, Pin] = {}
    for channel in _CHANNELS:
        with explaining_bad_feed(channel):
            items = access.page(channel).json()["channelItems"]
            (manifest,) = (item for item in items if item["type"] == "Manifest")
            address = manifest["payloads"][0]["url"]  # the hash beside it is not that of the file
        with explaining_bad_feed(address):
            found |= {pin.version: pin for pin in _releases_in(access.page(address).json())}
    return found


class Manifests:
    """Reads MSVC's releases from the manifests of the current Visual Studios."""

    def versions(self, access: FeedAccess) -> list[str]:
        return list(_releases(access))

    def release(self, version: str, access: FeedAccess) -> list[Pin]:
        if version not in _releases(access):
            raise NotFound(f"Microsoft's manifests have no MSVC {version}.")
        return [_releases(access)[version]]


def sdk_files(version: str, target: str, hashes: Mapping[str | None, str | None]) -> list[File]:
    """Return the SDK's packages: its headers and tools, and one target's libraries.

    NuGet publishes no SHA-256, so `hashes` has the known ones.
    """
    names = (_SDK, f"{_SDK}.{target}")
    addresses = {name: NuGet(name).file(version).url for name in names}
    return [File(name=name, version=version, url=url, sha256=hashes.get(url)) for name, url in addresses.items()]


def sdk_versions(access: FeedAccess) -> list[str]:
    return NuGet(_SDK).versions(access)
