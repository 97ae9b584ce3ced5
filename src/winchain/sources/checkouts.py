"""A pinned source in a project's work folder, and the edits that somebody made to it."""

import glob
import os
from collections.abc import Container, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path
from typing import Literal

from winchain import store
from winchain.agent.reuse.build_folder import BuildFolder
from winchain.config.model import Project, Source
from winchain.config.pins import File, SourcePin
from winchain.errors import Refused
from winchain.files.disk import remove, rename
from winchain.files.ledger import EVERYTHING, Ledger, listed
from winchain.files.locks import FOREVER, exclusive, shared
from winchain.files.walking import BUILD_MARK, may_be_input
from winchain.sources import patches, working_tree
from winchain.store import archives, git

Writes = Literal["nothing", "new files", "anything"]  # what the user of a checkout does to it
_BUILT = "built "  # before the entry of a file that a build wrote
_NO_SOURCE = frozenset((".git", ".vs", "__pycache__"))


class Checkout(Ledger):
    """The ledger of a pinned source. winchain's files are those that it fetched, and those that a build left."""

    def __init__(self, work: Path) -> None:
        self.work = work
        super().__init__(work / "src", work / "src.json")
        self._git_mark, self._archive_mark = self.folder / ".git" / git.MARK, work / "src.sha256"

    def leaves_out(self, name: str) -> bool:
        last = name.rpartition("/")[2]
        in_build = last.partition("_")[0] == "build" and (self.folder / name / BUILD_MARK).exists()
        return (
            last in _NO_SOURCE
            or last.endswith(".egg-info")
            or in_build
            or (name != ".gitignore" and super().leaves_out(name))
        )

    def _mark(self) -> Path | None:
        return next(filter(Path.is_file, (self._git_mark, self._archive_mark)), None)

    def holds(self, pin: SourcePin, history: git.History) -> bool:
        mark = self._mark()
        if pin.commit and not git.has_history(self.folder, history):
            return False
        return bool(mark and self.folder.is_dir() and mark.read_text(errors="replace") == (pin.commit or pin.sha256))

    def edits(self) -> dict[str, str]:
        """Return the files that the user added or changed, with their contents, and the source's files that they deleted."""
        present = self.scan()
        changed = {name: self.content(name) for name in sorted(present) if not self.is_ours(name, present[name])}
        gone = (name for name in self.entries if name not in present and not self.entries[name].startswith(_BUILT))
        return changed | dict.fromkeys(gone, "")

    def edited_inputs(self) -> dict[str, str]:
        return {name: content for name, content in self.edits().items() if name in self.entries or may_be_input(name)}

    def fetched(self) -> dict[str, str]:
        """Return each file of the pinned source with its content."""
        return {name: entry.partition("|")[2] for name, entry in self.entries.items() if not entry.startswith(_BUILT)}

    def built(self, but: Container[str]) -> dict[str, str]:
        """Return each file that a build wrote, with its entry."""
        return {name: entry for name, entry in self.entries.items() if entry.startswith(_BUILT) and name not in but}

    def rescue(self) -> None:
        """Set aside the files that appeared during builds, as the user may have saved them.

        Only those that git ignores are surely the build's.
        """
        wanted = working_tree.not_ignored(self.folder) if self._git_mark.is_file() else None
        built = [name for name in self.ours() if self.entries[name].startswith(_BUILT)]
        self.set_aside([name for name in built if wanted is None or name in wanted])
        if (self.folder / "build" / BUILD_MARK).exists():
            BuildFolder(self.folder / "build", self.work).claim()

    def unsaved(self) -> list[str]:
        """Return the edits, branches and stashes that would be lost with the folder."""
        names = self.others()
        if self._git_mark.is_file():
            refs = git.run("for-each-ref", "--format=.git/%(refname)", "refs/heads", "refs/stash", cwd=self.folder)
            names += refs.splitlines()
        return names

    def switch(self, source: Source, pin: SourcePin, root: Path, offline: bool, history: git.History) -> None:
        stays_git = bool(pin.commit) and not self._archive_mark.exists()
        edited = self.others() if stays_git else self.unsaved()
        if edited:
            raise Refused(
                f"The source has to change, and these files in its checkout were edited:{listed(self.folder, edited)}",
                "Move or delete them. To go on working on the source, copy it elsewhere and pass --source.",
            )
        if patches.Patched(self.work).fingerprint:
            self.patch([])
        self.rescue()
        built = [name for name, entry in self.entries.items() if entry.startswith(_BUILT)] if stays_git else []
        with self.journalled(EVERYTHING):
            try:
                if not pin.commit:
                    self._unpack(File(url=source.url, sha256=pin.sha256), offline)
                    return
                if not stays_git:
                    remove(self.folder)
                    self._archive_mark.unlink()
                git.checkout(git.address_of(source, root), pin.commit, self.folder, offline, history)
            finally:
                self.entries = {}
                self.record(self.present())
                self._mark_built(built)

    def patch(self, wanted: Sequence[Path]) -> None:
        """Leave exactly these patches applied."""
        patched = patches.Patched(self.work)
        names = patched.touched_by(wanted)
        touched, before = {*patched.names, *names}, dict(self.entries)
        try:
            with self.writing(list(map(glob.escape, touched))):
                patched.undo()
                if wanted:
                    patched.apply(wanted, names)
        finally:  # a file that somebody deleted stays an edit
            self.entries |= {name: entry for name, entry in before.items() if name not in touched}
            self.save()

    def _unpack(self, file: File, offline: bool) -> None:
        (archive,) = store.downloads.fetch([file], offline)
        archives.check_size(archive)
        draft = self.work / "src.tmp"
        self._archive_mark.unlink(missing_ok=True)
        for stale in (draft, self.folder):
            remove(stale)
        try:
            archives.unpack(archive, draft)
            top = list(draft.iterdir())
            rename(top[0] if len(top) == 1 and top[0].is_dir() else draft, self.folder)
        finally:
            remove(draft)
        self._archive_mark.write_text(file.sha256 or "")

    def _mark_built(self, names: list[str]) -> None:
        self.entries |= {name: _BUILT + self.entries[name] for name in names if name in self.entries}

    def accept_products(self, edits: dict[str, str], patches_itself: bool) -> None:
        """Record what a build wrote.

        `edits` are those from before it. Only a build that patches itself may change fetched files.
        """
        for name in (name for name in self.edits() if name not in edits):
            is_product = self.entries.get(name, _BUILT).startswith(_BUILT)
            if not os.path.lexists(self.folder / name):
                if patches_itself:
                    del self.entries[name]
            elif is_product or patches_itself:
                self.entries.pop(name, None)
                self.record([name])
                self._mark_built([name])
        self.save()


def _locked(work: Path) -> AbstractContextManager[None]:
    """Lock the checkout and its ledger for a short change."""
    return exclusive(work / "source.lock", "", FOREVER)


def _unused(work: Path) -> AbstractContextManager[None]:
    busy = f"Another run is using {work / 'src'}, at another revision.\nWait for it to end, or cancel it."
    return exclusive(work / "source-in-use.lock", busy)


@contextmanager
def using(
    project: Project, pin: SourcePin, root: Path, work: Path, offline: bool, writes: Writes, history: git.History
) -> Iterator[Checkout]:
    """Yield the checkout in `work`/src, which holds the pinned source until the block ends."""
    with ExitStack() as stack:
        with _locked(work):
            wanted = patches.files_of(project)
            checkout = Checkout(work)
            if checkout.recover() or not checkout.holds(pin, history):
                with _unused(work):
                    checkout.switch(project.source, pin, root, offline, history)
            if patches.Patched(work).fingerprint != patches.fingerprint(wanted):
                with _unused(work):
                    checkout.patch(wanted)
            stack.enter_context(shared(work / "source-in-use.lock"))
            edits = checkout.edits()
            checkout.save()
        try:
            yield checkout
        finally:
            if writes != "nothing":
                with _locked(work):
                    Checkout(work).accept_products(edits, writes == "anything")
