"""Turns the paths that Windows programs print under Wine into this machine's, so that an editor opens them."""

import json
import os
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from winchain.files.disk import replacing, write_text

_DRIVE = re.compile(r"(?:(?<![A-Za-z0-9])|(?<=[-/]I)|(?<=[-/]F[a-zIU]))[Zz]:[\\/]+")
_FOLDER = re.compile(r'([^\\/:*?"<>|\r\n]+)[\\/]+')
_FILE = re.compile(r'[^\\/:*?"<>|\r\n(]+')
_WITHOUT_SPACES = re.compile(r'[^\s:*?"<>|;]*')
_UNFINISHED = re.compile(rb"[Zz](:[^\n]{0,4096})?\Z|\r\Z")


def _as_on_disk(folder: str, name: str) -> str | None:
    """Return a name as the folder spells it, or None.

    Windows ignores case, and MSVC prints some paths in lower case.
    """
    if os.path.lexists(folder + name):
        return name
    with suppress(OSError, ValueError):
        return next((other for other in os.listdir(folder) if other.lower() == name.lower()), None)  # noqa: PTH208
    return None


def _path_at(text: str, start: int) -> tuple[str, int]:
    """Return the path that starts at this offset, after its drive, and where it ends.

    Only the disk can tell if a space is part of it.
    """
    path, end = "/", start
    while folder := _FOLDER.match(text, end):
        name = _as_on_disk(path, folder[1])
        if not name:
            break
        path, end = f"{path}{name}/", folder.end()
    file = _FILE.match(text, end)
    if file and (name := _as_on_disk(path, file[0])):
        return path + name, file.end()
    rest = _WITHOUT_SPACES.match(text, end)
    assert rest
    return path + rest[0].replace("\\", "/"), rest.end()


def translated(text: str) -> str:
    parts, position = [], 0
    while drive := _DRIVE.search(text, position):
        path, end = _path_at(text, drive.end())
        parts += [text[position : drive.start()], path]
        position = end
    return "".join(parts) + text[position:]


def translated_path(path: str) -> str:
    """Return this machine's form of a text that is one whole Windows path."""
    drive = _DRIVE.match(path)
    if not drive:
        return path
    found = ""
    for name in path[drive.end() :].split("\\"):
        found += "/" + (_as_on_disk(f"{found}/", name) or name)
    return found


def _translated_bytes(block: bytes) -> bytes:
    return os.fsencode(translated(os.fsdecode(block.replace(b"\r\n", b"\n"))))


class Output:
    """Passes output on with its paths translated. It holds back only an ending that may be part of a path."""

    def __init__(self, write: Callable[[bytes], object]) -> None:
        self._write = write
        self._held = b""

    def write(self, block: bytes) -> None:
        block = self._held + block
        unfinished = _UNFINISHED.search(block, block.rfind(b"\n") + 1)
        end = block.rfind(b"\n") + 1 if unfinished else len(block)
        self._held = block[end:]
        self._write(_translated_bytes(block[:end]))

    def close(self) -> None:
        self._write(_translated_bytes(self._held))
        self._held = b""


def translate_log(log: Path) -> None:
    with replacing(log) as draft, log.open("rb") as original, draft.open("wb") as copy:
        copy.writelines(map(_translated_bytes, original))


def translate_compile_commands(database: Path) -> None:
    """Translate the paths in a compile_commands.json. https://clang.llvm.org/docs/JSONCompilationDatabase.html"""
    text = database.read_text("utf-8") if database.is_file() else ""
    if '"directory": "Z:' in text:
        entries = [{key: translated(value) for key, value in entry.items()} for entry in json.loads(text)]
        write_text(database, json.dumps(entries, indent=1, ensure_ascii=False) + "\n")
