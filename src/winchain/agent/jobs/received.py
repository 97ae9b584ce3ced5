"""The copy of a source in a container or on a host, and the record of what has arrived in it.

What a build itself wrote into the source is not in the record, and so stays.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from winchain.agent.jobs import transfer
from winchain.agent.reuse.build_folder import BuildFolder
from winchain.errors import Refusal
from winchain.files import manifests
from winchain.files.disk import long_path, read_state, remove, write_text
from winchain.files.ledger import KEPT, Ledger, last_change, listed
from winchain.files.walking import BUILD_MARK

CHANGED = "The source on the target changed while this was sent.\nRun the command again."


class _SourceFiles(Ledger):
    """Lists the files of a received source, and moves them out. It records nothing."""

    def reload(self) -> None:
        self.entries = {}

    def leaves_out(self, name: str) -> bool:
        """Return whether a name is ignored.

        That includes .git, because git rewrites its files even when it only reads.
        """
        last = name.rpartition("/")[2]
        return last in (".git", "__pycache__") or (
            last.partition("_")[0] == "build" and (self.folder / name / BUILD_MARK).exists()
        )


class Received:
    def __init__(self, work: Path) -> None:
        self.source = work / "src"
        self._record, self._fingerprint = work / "received.json", work / "received.txt"
        self._journal = work / "received.log"  # the changes since the record, a line each
        self._idle = work / "idle"  # dates from the end of the last run

    def manifest(self) -> manifests.Manifest:
        have = read_state(self._record)
        if self._journal.exists():
            whole_lines = self._journal.read_bytes().rpartition(b"\n")[0]
            lines = json.loads(b"[" + whole_lines.replace(b"\n", b",") + b"]")
            for name, entry in {name: entry for changes in lines for name, entry in changes.items()}.items():
                have[name] = self._with_size(name, entry)
                if not entry:
                    del have[name]
            write_text(self._fingerprint, manifests.save(have, self._record))
            self._journal.unlink()
        return have

    def _with_size(self, name: str, entry: str) -> str:
        if not (entry.startswith(transfer.PART) and entry.endswith(" ")):
            return entry
        path = long_path(self.source) / name
        return f"{entry}{path.stat().st_size}" if path.is_file() else transfer.UNKNOWN

    def fingerprint(self) -> str:
        if self._journal.exists() or not self._fingerprint.exists():
            return manifests.fingerprint(self.manifest())
        return self._fingerprint.read_text()

    def check(self, afresh: bool) -> manifests.Manifest:
        """Return what the copy holds.

        Refuse files that were edited while no build ran, which would be built unnoticed or overwritten.
        """
        have = self.manifest()
        files = _SourceFiles(self.source, self._record)
        edited = self._edited(files, have)
        if edited:
            raise Refusal(
                f"These files were edited in the target's copy of the source:{listed(self.source, edited)}\n"
                "Copy the changes to your own source. Then `winchain clean --on TARGET` moves them out of the way."
            )
        if not afresh:
            return have
        self.rescue()
        for path in (self._fingerprint, self._record, self.source):
            remove(path)
        return {}

    def _edited(self, files: Ledger, have: Mapping[str, str]) -> list[str]:
        if not self._idle.exists():
            return []
        since = self._idle.stat().st_mtime_ns
        newer = (name for name, facts in files.scan().items() if last_change(facts) > since)
        return sorted(name for name in newer if have.get(name) != transfer.UNKNOWN)

    def rescue(self) -> None:
        """Move out every file that was not received: edits, and whatever appeared during a build, which may be an edit too."""
        files, have = _SourceFiles(self.source, self._record), self.manifest()
        is_cloned = (self.source / ".git").exists() and not any(name.startswith(".git/") for name in have)
        appeared = [] if is_cloned else [name for name in files.present() if name not in have]
        files.warn = len  # nobody is watching
        files.set_aside(sorted({*self._edited(files, have), *appeared}))
        for folder in (self.source / "build", self.source.parent / "build"):
            if folder.parent != self.source or (folder / BUILD_MARK).exists():
                ledger = BuildFolder(folder, self.source.parent)
                ledger.warn = len
                ledger.claim()

    def discard(self) -> list[str]:
        """Remove the work folder except for files that may be the user's, and return those."""
        work = self.source.parent
        self.rescue()
        for path in work.glob("*"):
            if path.name != KEPT:
                remove(path)
        with suppress(OSError):
            work.rmdir()
        return [str(work / KEPT / name) for name in manifests.everything(work / KEPT)]

    def take(self, stream: IO[bytes], head: dict[str, Any]) -> None:
        if head["note"]["base"] == manifests.fingerprint({}):  # the sender knows of nothing here, and sends all
            head["removed"] = [name for name in self.manifest() if name not in head["changed"]]
        elif head["note"]["base"] != self.fingerprint():
            raise Refusal(CHANGED)
        self.mark_in_use()
        with self._journal.open("a") as journal:

            def arrived(name: str, entry: str) -> None:
                journal.write(f"{{{json.dumps(name)}: {json.dumps(entry)}}}\n")
                if entry.startswith(transfer.PART):
                    journal.flush()

            # Until it has arrived, no file may pass for a known one.
            self._fingerprint.unlink(missing_ok=True)
            print(
                json.dumps(dict.fromkeys([*head["changed"], *head["removed"]], transfer.UNKNOWN)),
                file=journal,
                flush=True,
            )
            transfer.apply(stream, head, self.source, arrived)
        self.manifest()
        self.mark_idle()

    def mark_in_use(self) -> None:
        """Mark the source as in use. Until `mark_idle` is called, changes to it count as winchain's or a build's."""
        self.source.mkdir(parents=True, exist_ok=True)
        self._idle.unlink(missing_ok=True)

    def mark_idle(self) -> None:
        with suppress(OSError):
            self._idle.touch()
