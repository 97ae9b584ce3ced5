"""Puts the files of a release together."""

import glob
import json
import re
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from winchain.agent.finishing import pe
from winchain.config.pins import File
from winchain.errors import Refused
from winchain.files import traversal
from winchain.files.disk import write_text
from winchain.files.ledger import listed
from winchain.files.manifests import LINK, sha256_of
from winchain.flags import Flags
from winchain.lock.workspace import Selection
from winchain.plan import SYMBOLS
from winchain.releasing import archives, provenance, signing, symbols
from winchain.reports import grid, sbom
from winchain.sources import holding
from winchain.store import places, results
from winchain.store.results import Results
from winchain.terminal import say, warn

FOLDER = "package"
_DEBUG_RUNTIME = re.compile(r"ucrtbased\.dll|(vcruntime|msvcp|vcomp|concrt)140(_\d)?d(_\w+)?\.dll")
_LICENCE = re.compile(r"(?i)(licen[cs]es?|copying|copyright|notice|unlicense)\b(?!.*\.(py|c|h|cpp|cmake|sh)$).*")


def _tested(selection: Selection, root: Path, kept: Results) -> Mapping[str, Any]:
    """The report of a run that speaks for today's inputs, and for the files that are there now."""
    outcome, fix = grid.standing(selection, root, {}), f"Run `winchain test {selection.name}`."
    if outcome.status != "passed":
        why = outcome.reason.partition("\n")[0] or f"Its status is: {outcome.status}."
        raise Refused(f"{selection.name} has not passed its tests on today's inputs. {why}", fix)
    report = outcome.report
    if not report["sha256"]:
        raise Refused(f"{selection.name} makes nothing to package.", "Have it install or keep some files.")
    there = kept.contents(glob.escape(path) for paths in report["artifacts"].values() for path in paths)
    files = {name: content for name, content in there.items() if not content.startswith(LINK)}
    changed = sorted(name for name in {*files, *report["sha256"]} if files.get(name) != report["sha256"].get(name))
    if changed:
        raise Refused(
            f"These files are not as they were tested:{listed(kept.folder, changed)}", f"Move or delete them. {fix}"
        )
    return report


def _refuse_debug_runtime(folder: Path, name: str) -> None:
    for path in (path for path in archives.files_in(folder) if path.suffix.lower() in pe.SUFFIXES):
        needed = [dll for dll in pe.imports(path) if _DEBUG_RUNTIME.fullmatch(dll)]
        if needed:
            raise Refused(
                f"{path.name} needs the debug runtime {needed[0]}, which may not be shipped, so it would not start.",
                f'Give {name} build-type = "RelWithDebInfo", which has symbols too, and test it again.',
            )


@dataclass
class _Packer:
    selection: Selection
    root: Path
    kept: Results
    report: Mapping[str, Any]
    scratch: Path
    flags: Flags

    def __post_init__(self) -> None:
        self.ready, self.symbols = self.scratch / "ready", self.scratch / "symbols"
        self.ready.mkdir()
        self.artifacts = sorted({path for paths in self.report["artifacts"].values() for path in paths})

    @property
    def stem(self) -> str:
        """The files of several projects and cells can lie in one release."""
        wanted = self.selection.toolchain
        is_for_windows = wanted.target == "windows" or self.report.get("audit") is not None
        system = f"{'windows' if is_for_windows else 'linux'}-{wanted.arch}"
        return "-".join(
            filter(None, (self.selection.name.removesuffix("-windows"), self.selection.project.release, system))
        )

    def _finish(self, folder: Path) -> None:
        """Stripping would break a signature, so it comes first."""
        _refuse_debug_runtime(folder, self.selection.name)
        collected = [self.kept.folder / name for name in self.kept.present([SYMBOLS])]
        symbols.take_files(folder, collected, self.symbols)
        symbols.split_off(folder, self.selection, self.symbols, self.flags.offline)
        if self.selection.project.sign:
            say(f"Signed {', '.join(signing.sign(folder, self.selection, self.root)) or 'nothing'}.")

    def _add_licences(self, folder: Path) -> None:
        """Those of the bundled libraries are there already."""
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
            has_option = self.selection.project.recipe not in ("wheel", "command")
            say("The build left no debug symbols." + ' build-type = "RelWithDebInfo" makes them.' * has_option)

    def describe(self, tools: Sequence[File]) -> None:
        def sums() -> dict[str, str]:
            return {path.name: sha256_of(path) for path in archives.files_in(self.ready)}

        selection = self.selection
        bill = sbom.of_release(selection, tools, self.report.get("shipped", {}))
        write_text(self.ready / f"{self.stem}.cdx.json", json.dumps(bill, indent=1) + "\n")
        statement = provenance.statement(selection, self.report, sums())
        write_text(self.ready / f"{self.stem}.intoto.json", json.dumps(statement, indent=1, default=str) + "\n")
        write_text(self.ready / "SHA256SUMS", "".join(f"{sha256}  {name}\n" for name, sha256 in sums().items()))


def package(selection: Selection, root: Path, tools: Sequence[File], flags: Flags) -> list[Path]:
    """`tools` are the recipe's own, for the bill of materials. An earlier package stays until this one is whole."""
    with results.held(root, selection.name) as kept, places.using_store():
        report = _tested(selection, root, kept)
        kept.check([FOLDER])
        with tempfile.TemporaryDirectory(prefix="winchain-") as scratch:
            packer = _Packer(selection, root, kept, report, Path(scratch), flags)
            packer.zip_results()
            packer.pack_wheels()
            packer.zip_symbols()
            packer.describe(tools)
            with kept.writing([FOLDER]):
                kept.remove([FOLDER])
                shutil.copytree(packer.ready, kept.folder / FOLDER, dirs_exist_ok=True)
        return archives.files_in(kept.folder / FOLDER)
