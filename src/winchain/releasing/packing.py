"""Makes the files of a release from one tested result: its archives, its wheels, its symbols and their description."""

import json
import re
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from winchain.agent.finishing import pe
from winchain.config.pins import File
from winchain.errors import Refused
from winchain.files import traversal
from winchain.files.disk import write_text
from winchain.files.manifests import sha256_of
from winchain.flags import Flags
from winchain.lock.workspace import Selection
from winchain.plan import SYMBOLS
from winchain.releasing import archives, naming, provenance, signing, symbols
from winchain.reports import sbom
from winchain.sources import holding
from winchain.store.results import Results
from winchain.terminal import say, warn

_DEBUG_RUNTIME = re.compile(r"ucrtbased\.dll|(vcruntime|msvcp|vcomp|concrt)140(_\d)?d(_\w+)?\.dll")
_LICENCE = re.compile(r"(?i)(licen[cs]es?|copying|copyright|notice|unlicense)\b(?!.*\.(py|c|h|cpp|cmake|sh)$).*")


def sums(folder: Path) -> dict[str, str]:
    return {path.name: sha256_of(path) for path in archives.files_in(folder)}


def _refuse_debug_runtime(folder: Path, name: str) -> None:
    for path in (path for path in archives.files_in(folder) if path.suffix.lower() in pe.SUFFIXES):
        needed = [dll for dll in pe.imports(path) if _DEBUG_RUNTIME.fullmatch(dll)]
        if needed:
            raise Refused(
                f"{path.name} needs the debug runtime {needed[0]}, which may not be shipped, so it would not start.",
                f'Give {name} build-type = "RelWithDebInfo", which has symbols too, and test it again.',
            )


@dataclass
class Packer:
    """Writes the release files of one result into its folder `ready`, below `scratch`."""

    selection: Selection
    root: Path
    kept: Results
    report: Mapping[str, Any]
    scratch: Path
    flags: Flags

    def __post_init__(self) -> None:
        self.ready, self.symbols = self.scratch / "ready", self.scratch / "symbols"
        self.ready.mkdir(parents=True)
        release = naming.version(self.selection, self.report, self.root)
        if not release:
            warn(f"{self.selection.project_name} has no `version`, so the names of its files have none.")
        self.stem = naming.stem(self.selection, self.report, release)
        self.artifacts = sorted({path for paths in self.report["artifacts"].values() for path in paths})

    def _finish(self, folder: Path) -> None:
        """Take the symbols out of a folder's binaries, and then sign them.

        The other order would break the signatures.
        """
        _refuse_debug_runtime(folder, self.selection.name)
        collected = [self.kept.folder / name for name in self.kept.present([SYMBOLS])]
        symbols.take_files(folder, collected, self.symbols)
        symbols.split_off(folder, self.selection, self.symbols, self.flags.offline)
        if self.selection.project.sign:
            say(f"Signed {', '.join(signing.sign(folder, self.selection, self.root)) or 'nothing'}.")

    def _add_licences(self, folder: Path) -> None:
        """Add the project's own licence texts. Those of the bundled libraries are there already."""
        with holding.held(self.selection, self.root, self.flags) as source:
            assert source.folder
            subdir = str(self.selection.project.options.get("subdir") or ".")
            inner = (source.folder / subdir).iterdir()
            texts = {path.name: path for path in (*inner, *source.folder.iterdir()) if _LICENCE.fullmatch(path.name)}
            if not texts:
                warn(
                    f"The source has no file such as LICENSE or COPYING, so the package has no licence of {self.selection.project_name}."
                )
            for name, path in texts.items():
                target = folder / "licenses" / self.selection.project_name / name
                target.parent.mkdir(parents=True, exist_ok=True)
                (shutil.copytree if path.is_dir() else shutil.copyfile)(path, target)

    def zip_results(self) -> None:
        paths = [self.kept.folder / name for name in self.artifacts if not name.endswith(".whl")]
        if not paths:
            return
        folder = self.scratch / "result"
        for path in paths:
            is_alone = len(paths) == 1 and path.is_dir()
            for inner in (entry for entry in traversal.walk(path) if entry.is_folder) if path.is_dir() else ():
                (folder / Path(inner.path).relative_to(path if is_alone else self.kept.folder)).mkdir(
                    parents=True, exist_ok=True
                )
            for file in archives.files_in(path) if path.is_dir() else [path]:
                if not self.kept.leaves_out(file.relative_to(self.kept.folder).as_posix()):
                    copy = folder / file.relative_to(path if is_alone else self.kept.folder)
                    copy.parent.mkdir(parents=True, exist_ok=True)
                    shutil.copy(file, copy, follow_symlinks=False)
                    if not copy.is_symlink():
                        copy.chmod(copy.stat().st_mode | 0o200)
        self._add_licences(folder)
        self._finish(folder)
        archives.write_zip(folder, self.stem, self.ready / f"{self.stem}.zip")

    def pack_wheels(self) -> None:
        for number, name in enumerate(name for name in self.artifacts if name.endswith(".whl")):
            folder = archives.unpack_wheel(self.kept.folder / name, self.scratch / f"wheel{number}")
            self._finish(folder)
            archives.pack_wheel(folder, self.ready)

    def zip_symbols(self) -> None:
        if self.symbols.exists():
            archives.write_zip(self.symbols, self.stem, self.ready / f"{self.stem}-symbols.zip")
        else:
            ways = {"wheel": " options.symbols = true makes them.", "command": ""}
            way = ways.get(self.selection.project.recipe, ' build-type = "RelWithDebInfo" makes them.')
            say(f"{self.selection.name} has no debug symbols.{way}")

    def describe(self, tools: Sequence[File]) -> None:
        selection = self.selection
        bill = sbom.of_release(selection, tools, self.report.get("shipped", {}))
        write_text(self.ready / f"{self.stem}.cdx.json", json.dumps(bill, indent=1) + "\n")
        statement = provenance.statement(selection, self.report, sums(self.ready))
        write_text(self.ready / f"{self.stem}.intoto.json", json.dumps(statement, indent=1, default=str) + "\n")
