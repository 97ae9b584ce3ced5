"""Finds the files that meet some Python requirements, with uv as the resolver."""

import os
import re
import subprocess
import sys
import tarfile
import tempfile
import tomllib
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import tomlkit
import uv
from packaging import tags
from packaging.utils import canonicalize_name, parse_wheel_filename

from winchain import store
from winchain.config.pins import File
from winchain.errors import Unreachable, Unsolvable
from winchain.plan import USUAL_BACK_END
from winchain.store import indexes
from winchain.terminal import without_secrets

_TRIPLES = {
    "win-64": "x86_64-pc-windows-msvc",
    "win-arm64": "aarch64-pc-windows-msvc",
    "linux-64": "x86_64-manylinux_2_28",
    "linux-aarch64": "aarch64-manylinux_2_28",
}
_LACKS_WHEELS = re.compile(r"Wheels\s+are\s+required\s+for\s+`([\w.-]+)`")


def name_of(requirement: str) -> str:
    return canonicalize_name(re.split(r"[^\w.-]", requirement, maxsplit=1)[0])


@dataclass
class _Problem:
    requirements: list[str]
    platform: str
    python: str  # such as 3.12, or 3.14t
    own_indexes: Mapping[str, str]  # by the name of the package
    offline: bool = False
    from_source: set[str] = field(default_factory=set)

    def _index_of(self, name: str) -> str | None:
        """Return the address at which to ask for a package that has an index of its own."""
        index = self.own_indexes.get(name)
        return index and indexes.serving(index, name, self.offline)

    def _project(self) -> str:
        """Return a pyproject.toml, which is the only place where uv lets an index serve just some packages."""
        urls = {package: self._index_of(package) for package in self.own_indexes}
        names = {url: f"index{number}" for number, url in enumerate(dict.fromkeys(urls.values()))}
        settings = {
            "index": [{"name": name, "url": url, "explicit": True} for url, name in names.items()],
            "sources": {package: {"index": names[url]} for package, url in urls.items()},
        }
        project = {"name": "winchain-requirements", "version": "0", "dependencies": self.requirements}
        return tomlkit.dumps({"project": project, "tool": {"uv": settings}})

    def _ask_uv(self) -> subprocess.CompletedProcess[str]:
        main, *extra = indexes.urls()
        with tempfile.TemporaryDirectory(prefix="winchain-") as folder:
            Path(folder, "pyproject.toml").write_text(self._project(), "utf-8")
            return subprocess.run(
                [
                    *(uv.find_uv_bin(), "pip", "compile", Path(folder, "pyproject.toml"), "--format=pylock.toml"),
                    *("--quiet", "--no-config", "--no-python-downloads", "--system-certs", "--color=never"),
                    *("--only-binary=:all:", *(f"--no-binary={name}" for name in sorted(self.from_source))),
                    *("--index-strategy=unsafe-best-match", f"--python={sys.executable}"),  # pip's way with indexes
                    *(f"--python-platform={_TRIPLES[self.platform]}", f"--python-version={self.python.rstrip('t')}"),
                ],
                env=os.environ | {"UV_DEFAULT_INDEX": main, "UV_INDEX": " ".join(extra)},
                capture_output=True,
                encoding="utf-8",
                check=False,
            )

    def _has_release_without_wheels(self, name: str) -> bool:
        offers = list(indexes.offers(name, self._index_of(name)))
        return bool({offer.version for offer in offers} - {offer.version for offer in offers if offer.platforms})

    def packages(self, allows_sources: bool) -> list[dict[str, Any]]:
        """Return the packages of uv's answer, in the format of PEP 751."""
        done = self._ask_uv()
        if not done.returncode:
            return list(tomllib.loads(done.stdout).get("packages", []))
        said = without_secrets(done.stderr).rstrip()
        cause = f"Cannot resolve {', '.join(self.requirements)} for {self.platform}:\n{said}"
        if "No solution found" not in said:
            raise Unreachable(cause, indexes.CHECK_INDEX)
        lacking = set(map(name_of, _LACKS_WHEELS.findall(said))) - self.from_source if allows_sources else set()
        if not (sources := set(filter(self._has_release_without_wheels, lacking))):
            raise Unsolvable(cause, "Change the requirements. A release that has wheels needs one for this Python.")
        self.from_source |= sources
        return self.packages(allows_sources)

    def _ranks(self) -> dict[tags.Tag, int]:
        release = tuple(map(int, self.python.rstrip("t").split(".")))
        abi, machines = f"cp{self.python.replace('.', '')}", indexes.platform_tags(self.platform)
        ranked = [*tags.cpython_tags(release, [abi], machines), *tags.compatible_tags(release, abi, machines)]
        return {tag: number for number, tag in enumerate(ranked)}

    def _file(self, package: Mapping[str, Any], entry: Mapping[str, Any]) -> File:
        return File(
            platform=self.platform,
            name=package["name"],
            version=package["version"],
            file=entry.get("name") or File(url=entry.get("url") or entry["path"]).filename,
            sha256=entry.get("hashes", {}).get("sha256"),
            size=entry.get("size"),
            index=self.own_indexes.get(package["name"]),
        )

    def _lacks_wheel(self, file: File) -> Unsolvable:
        fix = "Ask for a release that has one, or use another Python."
        return Unsolvable(f"{file.name} {file.version} has no wheel for Python {self.python} on {self.platform}.", fix)

    def _source_archive(self, package: Mapping[str, Any]) -> File:
        """Return the archive of a release without any wheel. One that has wheels for others would have to be compiled."""
        archive = self._file(package, package["sdist"])
        offers = indexes.offers(package["name"], self._index_of(package["name"]))
        if any(offer.platforms and offer.version == archive.version for offer in offers):
            raise self._lacks_wheel(archive)
        return archive

    def files(self, allows_sources: bool) -> list[File]:
        ranks = self._ranks()

        def rank(file: File) -> int:
            return min(ranks.get(tag, len(ranks)) for tag in parse_wheel_filename(file.filename)[3])

        files = []
        for package in self.packages(allows_sources):
            if package["name"] in self.from_source:
                files.append(self._source_archive(package))
                continue
            best = min((self._file(package, wheel) for wheel in package["wheels"]), key=rank)
            if self.python.endswith("t") and rank(best) == len(ranks):  # uv cannot be asked for free-threaded wheels
                offers = indexes.offers(package["name"], self._index_of(package["name"]))
                same = (offer for offer in offers if offer.platforms and offer.version == best.version)
                best = min((replace(best, file=it.filename, sha256=it.sha256, size=None) for it in same), key=rank)
                if rank(best) == len(ranks):
                    raise self._lacks_wheel(best)
            files.append(best)
        return files


def _build_requirements(archive: File, offline: bool) -> list[str]:
    """Return the packages that a source archive asks for to be built."""
    (path,) = store.downloads.fetch([archive], offline)
    is_settings = re.compile(r"[^/]+/pyproject\.toml").fullmatch
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as zipped:
            texts = [zipped.read(name) for name in filter(is_settings, zipped.namelist())]
    else:
        with tarfile.open(path) as tar:
            texts = [member.read() for member in map(tar.extractfile, filter(is_settings, tar.getnames())) if member]
    settings = tomllib.loads(texts[0].decode("utf-8-sig")) if texts else {}
    return list(settings.get("build-system", {}).get("requires", USUAL_BACK_END))


def wheels(requirements: Sequence[str], platform: str, python: str) -> tuple[File, ...]:
    """Return the wheels of the requirements and of all that they depend on."""
    return tuple(_Problem(list(requirements), platform, python, {}).files(allows_sources=False))


def packages(
    requirements: Sequence[str], platform: str, python: str, own_indexes: Mapping[str, str], offline: bool
) -> tuple[File, ...]:
    """Return the same, with the source archives of releases that have no wheel, and what it takes to build those."""
    problem = _Problem(list(requirements), platform, python, own_indexes, offline)
    while True:
        files = problem.files(allows_sources=True)
        archives = (file for file in files if file.name in problem.from_source)
        wanted = (requirement for archive in archives for requirement in _build_requirements(archive, offline))
        more = [requirement for requirement in dict.fromkeys(wanted) if requirement not in problem.requirements]
        if not more:
            return tuple(files)
        problem.requirements += more
