"""Applies a project's patches to its pinned source, and takes them back."""

import re
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from winchain.config.model import Project
from winchain.config.pins import digest
from winchain.errors import Refused, Unreachable
from winchain.files.disk import read_state, remove, write_json
from winchain.store import git, places


def files_of(project: Project) -> list[Path]:
    paths = [places.users_folder(name, project.place.document.path.parent) for name in project.patches]
    for path in (path for path in paths if not path.is_file()):
        raise (project.place / "patches").refuse(f"{path} is not a file.", "Give its path from toolchains.toml.")
    return paths


def content(patch: Path) -> bytes:
    """Return a patch as it was before an editor or git on Windows saved it."""
    text = patch.read_bytes().removeprefix(b"\xef\xbb\xbf")
    if text.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise Refused(f"{patch} is UTF-16, as PowerShell's > writes it.", "Write it with `git diff --output=FILE`.")
    converted = re.search(rb"^@@ .*\r$", text, re.M)
    text = text.replace(b"\r\n", b"\n") if converted else text
    return text if text.endswith(b"\n") else text + b"\n"


def fingerprint(patches: Sequence[Path]) -> str:
    return digest([content(patch).hex() for patch in patches], length=16) if patches else ""


class Patched:
    """The patches on a checkout. It keeps the original files, so that a changed patch rebuilds only what it touches."""

    def __init__(self, work: Path) -> None:
        self.folder, self._kept = work / "src", work / "src.patched"
        self._state = self._kept / "state.json"

    @property
    def fingerprint(self) -> str:
        return str(read_state(self._state).get("fingerprint", ""))

    @property
    def names(self) -> list[str]:
        return list(read_state(self._state).get("names", ()))

    def _git_apply(self, patch: Path, *flags: str) -> str:
        """Run `git apply` outside any repository, whose settings and attributes would change what it does."""
        self._kept.mkdir(exist_ok=True)
        plain = self._kept / "current.patch"
        plain.write_bytes(content(patch))
        argv = [f"--git-dir={self._kept / 'none'}", "-c", "core.autocrlf=false", "apply", "--whitespace=nowarn"]
        try:
            return git.run(*argv, *flags, str(plain), cwd=self.folder)
        except Unreachable as error:
            if not error.cause.startswith("git failed"):
                raise
            raise _refusal(patch, error.cause.removeprefix("git failed: ")) from None

    def touched_by(self, patches: Sequence[Path]) -> list[str]:
        """Return the files that these patches change.

        They are also read in reverse, for the old names of renamed files.
        """
        listings = (self._git_apply(patch, "--numstat", "-z", *way) for patch in patches for way in ([], ["--reverse"]))
        names = sorted({line.split("\t", 2)[2] for text in listings for line in text.split("\0") if line})
        for name in (
            name for name in names if not (self.folder / name).resolve().is_relative_to(self.folder.resolve())
        ):
            raise Refused(f"A patch changes {name}, which is outside the source.", "Correct the patch.")
        return names

    def undo(self) -> None:
        """Put the original files back. This can be repeated after a kill."""
        names = self.names
        if names:
            write_json(self._state, {"fingerprint": "unfinished", "names": names})
        for number, name in enumerate(names):
            remove(self.folder / name)
            original = self._kept / str(number)
            if original.exists():
                (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(original, self.folder / name)
        remove(self._state)
        remove(self._kept)

    def apply(self, patches: Sequence[Path], names: Sequence[str]) -> None:
        self._kept.mkdir(exist_ok=True)
        for number, name in enumerate(names):
            with suppress(FileNotFoundError):
                shutil.copy(self.folder / name, self._kept / str(number))
        write_json(self._state, {"fingerprint": "unfinished", "names": names})
        try:
            for patch in patches:
                try:
                    self._git_apply(patch)
                except Refused:  # the source may have CRLF line ends, which the patch has lost
                    self._git_apply(patch, "--ignore-space-change")
        except Refused:
            self.undo()
            raise
        write_json(self._state, {"fingerprint": fingerprint(patches), "names": names})


def _refusal(patch: Path, said: str) -> Refused:
    fix = "Make the patch again for the pinned source, with `git diff`, or remove it if it is no longer needed."
    for name, line in re.findall(r"patch failed: (.+):(\d+)", said):
        text = content(patch).decode(errors="replace")
        part = re.split(rf"^\+\+\+ \"?[^/\n]*/{re.escape(name)}\b.*\n", text, maxsplit=1, flags=re.M)[-1]
        for number, header in enumerate(re.findall(r"^@@ .*", part, re.M), 1):
            if re.match(rf"@@ -{line}\b", header):
                return Refused(f"{patch} does not apply: hunk {number} of {name} does not fit.\n  {header}", fix)
    return Refused(f"{patch} does not apply: {said.replace('error: ', '')}", fix)
