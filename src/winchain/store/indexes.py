"""The user's Python package index: found in pip's settings, resolved by uv."""

import ast
import os
import subprocess
import sys
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from urllib.parse import urlsplit

import pypi_simple
import requests
import uv
from packaging import tags
from packaging.utils import InvalidWheelFilename, canonicalize_name, parse_wheel_filename

from winchain.config.pins import File
from winchain.errors import NotFound, Refused, Unreachable
from winchain.store import network
from winchain.terminal import without_secrets

_CHECK_INDEX = "Check the network and pip's index-url (`pip config list`)."
_TRIPLES = {
    "win-64": "x86_64-pc-windows-msvc",
    "win-arm64": "aarch64-pc-windows-msvc",
    "linux-64": "x86_64-manylinux_2_28",
    "linux-aarch64": "aarch64-manylinux_2_28",
}


@dataclass(frozen=True)
class _IndexedWheel:
    filename: str
    version: str
    url: str
    yanked: bool
    platforms: frozenset[str]
    sha256: str | None


@cache
def urls() -> tuple[str, ...]:
    """pip's index, then its extra indexes."""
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
def _wheels(index: str, name: str) -> list[_IndexedWheel]:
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
        raise Unreachable(error.cause, _CHECK_INDEX) from None
    except (ValueError, requests.RequestException):
        raise Unreachable(f"{without_secrets(url)} is not a package index page.", _CHECK_INDEX) from None
    wheels = []
    for package in page.packages:
        try:
            _, version, _, wheel_tags = parse_wheel_filename(package.filename)
        except InvalidWheelFilename:
            continue
        address = urlsplit(package.url)
        if address.netloc == urlsplit(index).netloc.rpartition("@")[2]:
            address = address._replace(netloc=urlsplit(index).netloc)  # the index's credentials
        platforms = frozenset(tag.platform for tag in wheel_tags)
        wheels.append(
            _IndexedWheel(
                package.filename,
                str(version),
                address.geturl(),
                package.is_yanked,
                platforms,
                package.digests.get("sha256"),
            )
        )
    return wheels


def _platform_tags(platform: str) -> list[str]:
    if platform.startswith("win"):
        return ["win_amd64" if platform == "win-64" else "win_arm64"]
    machine = "x86_64" if platform == "linux-64" else "aarch64"
    names = [*(f"manylinux_2_{minor}" for minor in range(28, 4, -1)), "manylinux2014", "manylinux2010"]
    return [f"{name}_{machine}" for name in [*names, "manylinux1"]]


def versions(name: str, platform: str) -> set[str]:
    usable = {"any", *_platform_tags(platform)}
    wheels = (wheel for index in urls() for wheel in _wheels(index, name))
    return {wheel.version for wheel in wheels if wheel.platforms & usable and not wheel.yanked}


def addresses(file: File) -> Iterator[str]:
    wheels = (wheel for index in urls() for wheel in _wheels(index, file.name or ""))
    found = (wheel.url for wheel in wheels if wheel.filename == file.file)
    first = next(found, None)
    if not first:
        raise NotFound(f"The package index has no {file.file}.", _CHECK_INDEX)
    yield first
    yield from found


def solve(requirements: Sequence[str], platform: str, python: str) -> tuple[File, ...]:
    """The wheels of the requirements and of all that they depend on."""
    main, *extra = urls()
    done = subprocess.run(
        [
            *(uv.find_uv_bin(), "pip", "compile", "-", "--format=pylock.toml", "--quiet", "--no-config"),
            *("--only-binary=:all:", "--no-python-downloads", "--system-certs", "--color=never"),
            *("--index-strategy=unsafe-best-match", f"--python={sys.executable}"),  # pip's way with indexes
            *(f"--python-platform={_TRIPLES[platform]}", f"--python-version={python.rstrip('t')}"),
        ],
        input="\n".join(requirements),
        env=os.environ | {"UV_DEFAULT_INDEX": main, "UV_INDEX": " ".join(extra)},
        capture_output=True,
        encoding="utf-8",
        check=False,
    )
    if done.returncode:
        cause = f"Cannot resolve {', '.join(requirements)} for {platform}:\n{without_secrets(done.stderr)}"
        if "No solution found" in done.stderr:
            raise Refused(cause.rstrip(), "Change the requirements. Only wheels can be locked.")
        raise Unreachable(cause.rstrip(), _CHECK_INDEX)
    release = tuple(map(int, python.rstrip("t").split(".")))
    abi, machines = f"cp{python.replace('.', '')}", _platform_tags(platform)
    ranked = [*tags.cpython_tags(release, [abi], machines), *tags.compatible_tags(release, abi, machines)]
    rank = {tag: number for number, tag in enumerate(ranked)}

    def fit(file: File) -> int:
        return min(rank.get(tag, len(rank)) for tag in parse_wheel_filename(file.filename)[3])

    files = []
    for package in tomllib.loads(done.stdout).get("packages", []):
        offered = (
            File(
                platform=platform,
                name=package["name"],
                version=package["version"],
                file=wheel.get("name") or File(url=wheel.get("url") or wheel["path"]).filename,
                sha256=wheel.get("hashes", {}).get("sha256"),
                size=wheel.get("size"),
            )
            for wheel in package["wheels"]
        )
        best = min(offered, key=fit)
        if python.endswith("t") and fit(best) == len(rank):  # uv cannot be asked for free-threaded wheels
            wheels = (
                wheel for index in urls() for wheel in _wheels(index, package["name"]) if wheel.version == best.version
            )
            best = min(
                (replace(best, file=wheel.filename, sha256=wheel.sha256, size=None) for wheel in wheels), key=fit
            )
            if fit(best) == len(rank):
                fix = "Ask for a release that has one, or use a Python that is not free-threaded."
                raise Refused(f"{best.name} {best.version} has no wheel for {abi} on {platform}.", fix)
        files.append(best)
    return tuple(files)
