"""Readers of the vendors' live release lists. Their imports wait until a feed is read."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from typing import Any
from urllib.parse import urljoin

from winchain import store
from winchain.config.pins import File, Pin
from winchain.config.versions import within
from winchain.errors import NotFound, Unreachable

_VERSION = r"\d+(?:\.\d+)+"
_ARCHITECTURES = {"x64": "win-64", "arm64": "win-arm64"}
_NUGET = "https://api.nuget.org/v3-flatcontainer"
MAX_PAGES = 50


@dataclass(frozen=True)
class FeedAccess:
    offline: bool = False  # only the mirror is asked
    quick: bool = False  # there is something to fall back on, so a dead address is given up within seconds

    def page(self, url: str, headers: Mapping[str, str] | None = None) -> Any:
        return store.network.page(url, self.offline, headers, self.quick)


@contextmanager
def explaining_bad_feed(url: str) -> Iterator[None]:
    """Turn any error from reading a feed into a message that the document had an unexpected shape."""
    try:
        yield
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise Unreachable(
            f"{url} did not give the expected release data ({type(error).__name__}: {str(error)[:80]}).",
            "A proxy's or the vendor's HTML error page does this. Open the address, or try again later.",
        ) from None


def checked_file(url: str, sha256: str, **facts: Any) -> File:
    if not re.fullmatch(r"[0-9a-fA-F]{64}", sha256) or not re.fullmatch(r"https?://\S+", url):
        raise ValueError(f"bad address or hash for {url}")
    return File(url=url, sha256=sha256.lower(), **facts)


@cache
def _listed(url: str, pattern: str, access: FeedAccess) -> list[str]:
    """Return the versions that a folder's page names."""
    with explaining_bad_feed(url):
        found = re.findall(pattern, access.page(url).text)
        if not found:
            raise ValueError("it lists no release")
    return sorted(set(found))


@cache
def _github_folder(url: str, access: FeedAccess) -> list[str]:
    names: list[str] = []
    for _ in range(MAX_PAGES):
        response = access.page(url, {"Accept": "application/vnd.github+json"})
        with explaining_bad_feed(url):
            names += [entry["name"] for entry in response.json()]
        if "next" not in response.links:
            return names
        url = urljoin(url, response.links["next"]["url"])
    raise Unreachable(f"{url} goes on for more than {MAX_PAGES} pages.", "Check the mirror.")


@dataclass(frozen=True, eq=False)  # each is a key of its own
class Winget:
    """Reads releases from microsoft/winget-pkgs.

    `packages` maps each package to the range of versions that it holds.
    """

    packages: Mapping[str, str]
    architectures: Sequence[str] = ("x64",)
    per_platform: bool = False
    edition: str | None = None

    @staticmethod
    def _folder(package: str) -> str:
        return f"manifests/{package[0].lower()}/{package.replace('.', '/')}"

    def versions(self, access: FeedAccess) -> list[str]:
        base = "https://api.github.com/repos/microsoft/winget-pkgs/contents"
        folders = (_github_folder(f"{base}/{self._folder(package)}", access) for package in self.packages)
        return [name for names in folders for name in names if re.fullmatch(_VERSION, name)]

    @cache  # noqa: B019 - feeds live as long as the process
    def release(self, version: str, access: FeedAccess) -> list[Pin]:
        import yaml

        package = next((name for name, held in self.packages.items() if within(version, held)), None)
        if not package:
            raise NotFound(f"winget has no package for version {version}.")
        base = "https://raw.githubusercontent.com/microsoft/winget-pkgs/master"
        url = f"{base}/{self._folder(package)}/{version}/{package}.installer.yaml"
        with explaining_bad_feed(url):
            try:  # BaseLoader keeps a hash of digits, and the version 26.07, as text
                manifest = yaml.load(access.page(url).content, yaml.BaseLoader)
            except yaml.YAMLError as error:
                raise ValueError(error) from None
            files = {
                arch: checked_file(
                    installer["InstallerUrl"],
                    installer["InstallerSha256"],
                    platform=_ARCHITECTURES[arch] if self.per_platform else None,
                )
                for installer in reversed(manifest["Installers"])
                if (arch := installer["Architecture"]) in self.architectures
            }
        chosen = tuple(files[arch] for arch in self.architectures if arch in files)
        return [Pin(version, edition=self.edition, files=chosen)] if chosen else []


@dataclass(frozen=True, eq=False)  # each is a key of its own
class Redist:
    """Reads releases from NVIDIA's redistrib_<version>.json. `parts` are the archives that a build needs."""

    product: str
    parts: Sequence[str] = field(default_factory=tuple)
    successors: Mapping[str, str] = field(
        default_factory=dict
    )  # a part is left out of a release that has its successor

    @property
    def base(self) -> str:
        return f"https://developer.download.nvidia.com/compute/{self.product}/redist/"

    def versions(self, access: FeedAccess) -> list[str]:
        return _listed(self.base, rf"redistrib_({_VERSION})\.json", access)

    @cache  # noqa: B019
    def release(self, version: str, access: FeedAccess) -> list[Pin]:
        version += ".0" * (2 - version.count("."))
        url = f"{self.base}redistrib_{version}.json"
        variants: dict[str | None, list[File]] = {}
        with explaining_bad_feed(url):
            manifest = access.page(url).json()
            if self.parts[0] not in manifest:
                raise KeyError(self.parts[0])
            replaced = {name for name, successor in self.successors.items() if successor in manifest}
            for name in sorted(set(self.parts) & set(manifest) - replaced):
                windows = manifest[name].get("windows-x86_64", {})
                for variant, archive in ({None: windows} if "sha256" in windows else windows).items():
                    facts = {"name": name, "version": manifest[name]["version"], "size": int(archive["size"])}
                    file = checked_file(self.base + archive["relative_path"], archive["sha256"], **facts)
                    variants.setdefault(variant, []).append(file)
        return [Pin(version, variant=variant, files=tuple(files)) for variant, files in variants.items()]


@dataclass(frozen=True)
class NuGet:
    """Reads the releases of one NuGet package. https://learn.microsoft.com/nuget/api/package-base-address-resource"""

    package: str
    platform: str | None = None

    def file(self, version: str) -> File:
        """Return a release's file. NuGet publishes no SHA-256, so that is recorded on the first download."""
        return File(self.platform, url=f"{_NUGET}/{self.package}/{version}/{self.package}.{version}.nupkg")

    @cache  # noqa: B019
    def versions(self, access: FeedAccess) -> list[str]:
        """Return the package's versions, without previews."""
        address = f"{_NUGET}/{self.package}/index.json"
        with explaining_bad_feed(address):
            return [version for version in access.page(address).json()["versions"] if re.fullmatch(_VERSION, version)]

    def release(self, version: str, access: FeedAccess) -> list[Pin]:
        if version not in self.versions(access):
            raise NotFound(f"NuGet has no {self.package} {version}.")
        return [Pin(version, files=(self.file(version),))]


@dataclass(frozen=True)
class FeedListing:
    """A folder of v<version>/ folders that publishes no hashes. They are recorded on first download."""

    base: str
    path: str

    def versions(self, access: FeedAccess) -> list[str]:
        return _listed(self.base, rf'href="v({_VERSION})/"', access)

    def release(self, version: str, access: FeedAccess) -> list[Pin]:
        if version not in self.versions(access):
            raise NotFound(f"{self.base} has no version {version}.")
        return [Pin(version, files=(File(url=self.base + self.path.format(version=version)),))]
