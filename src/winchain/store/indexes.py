"""Python package indexes: the user's own, which pip's settings name, and those that a requirement names."""

import ast
import os
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from urllib.parse import urlsplit

import pypi_simple
import requests
from packaging.utils import InvalidWheelFilename, canonicalize_name, parse_wheel_filename

from winchain.config.pins import File
from winchain.errors import NotFound, Unreachable, first_to_answer, forbidden
from winchain.store import network
from winchain.terminal import without_secrets

CHECK_INDEX = "Check the network and pip's index-url (`pip config list`)."
_CHECK_OWN_INDEX = "Check that address, and its login in your .netrc."


@dataclass(frozen=True)
class Offer:
    """A file on a package's page. A source archive has no platforms."""

    filename: str
    version: str
    url: str
    yanked: bool
    platforms: frozenset[str]
    sha256: str | None


@cache
def urls() -> tuple[str, ...]:
    """Return pip's index, and then its extra indexes."""
    listed = subprocess.run(
        [sys.executable, "-m", "pip", "config", "list"], capture_output=True, text=True, check=False
    )
    settings = dict(line.split("=", 1) for line in listed.stdout.splitlines() if "=" in line)

    def setting(key: str) -> str:
        names = (f":env:.{key}", f"install.{key}", f"global.{key}")
        return next((str(ast.literal_eval(settings[name])) for name in names if name in settings), "")

    main = setting("index-url") or os.environ.get("UV_DEFAULT_INDEX") or pypi_simple.PYPI_SIMPLE_ENDPOINT
    return (main, *setting("extra-index-url").split())


@cache
def _page(index: str, name: str) -> list[Offer]:
    url = f"{index.rstrip('/')}/{canonicalize_name(name)}/"
    try:
        folder = network.local_path(url)
        if folder:
            page = pypi_simple.ProjectPage.from_html(name, (folder / "index.html").read_bytes(), url)
        else:
            response = network.request(url, {"Accept": pypi_simple.ACCEPT_JSON_PREFERRED})
            page = pypi_simple.ProjectPage.from_response(response, name)
    except (NotFound, FileNotFoundError):
        return []
    except Unreachable as error:
        raise Unreachable(error.cause, CHECK_INDEX) from None
    except (ValueError, requests.RequestException):
        raise Unreachable(f"{without_secrets(url)} is not a package index page.", CHECK_INDEX) from None
    return [_offer(package, index) for package in page.packages]


def _offer(package: pypi_simple.DistributionPackage, index: str) -> Offer:
    try:
        _, version, _, tags = parse_wheel_filename(package.filename)
        release, platforms = str(version), frozenset(tag.platform for tag in tags)
    except InvalidWheelFilename:
        release, platforms = package.version or "", frozenset()
    address = urlsplit(package.url)
    if address.netloc == urlsplit(index).netloc.rpartition("@")[2]:
        address = address._replace(netloc=urlsplit(index).netloc)  # the index's credentials
    sha256 = package.digests.get("sha256")
    return Offer(package.filename, release, address.geturl(), package.is_yanked, platforms, sha256)


def offers(name: str, index: str | None = None) -> Iterator[Offer]:
    """Yield a package's files on that index, or else on the user's."""
    for url in [index] if index else urls():
        yield from _page(url, name)


def serving(index: str, name: str, offline: bool) -> str:
    """Return where to ask a requirement's own index for that package: in the mirror if it is there, or else at home."""

    def ask(place: str) -> str:
        if not _page(place, name) and place != index:
            raise forbidden(index)
        return place

    try:
        return first_to_answer(network.addresses(index, offline), ask, forbidden(index))
    except Unreachable as error:
        raise Unreachable(error.cause, _CHECK_OWN_INDEX if error.fix == CHECK_INDEX else error.fix) from None


def platform_tags(platform: str) -> list[str]:
    if platform.startswith("win"):
        return ["win_amd64" if platform == "win-64" else "win_arm64"]
    machine = "x86_64" if platform == "linux-64" else "aarch64"
    names = [*(f"manylinux_2_{minor}" for minor in range(28, 4, -1)), "manylinux2014", "manylinux2010"]
    return [f"{name}_{machine}" for name in [*names, "manylinux1"]]


def versions(name: str, platform: str) -> set[str]:
    usable = {"any", *platform_tags(platform)}
    return {offer.version for offer in offers(name) if offer.platforms & usable and not offer.yanked}


def addresses(file: File, offline: bool) -> Iterator[str]:
    """Yield the addresses of a locked package's file."""
    name = file.name or ""
    index = file.index and serving(file.index, name, offline)
    found = (offer.url for offer in offers(name, index) if offer.filename == file.file)
    first = next(found, None)
    if not first:
        fix = _CHECK_OWN_INDEX if file.index else CHECK_INDEX
        raise NotFound(f"{file.index or 'The package index'} has no {file.file}.", fix)
    yield first
    yield from found
