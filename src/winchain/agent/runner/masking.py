"""Keeps the values that a caller passes to a build out of its output."""

from __future__ import annotations

import html
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from urllib.parse import quote, unquote
from xml.etree import ElementTree

from winchain.files.disk import holds, replacing

SHORTEST = 4  # characters. A shorter value is in every log by chance
FRAGMENT = 8  # characters. Tools cut values short, so any part of this length is masked too
_LOGIN = re.compile(r"://(?:[^/\s:@]*:)?([^/\s]+)@")


def passwords_in(addresses: Iterable[str]) -> list[str]:
    found = [password for address in addresses for password in _LOGIN.findall(address)]
    return [*found, *map(unquote, found)]


def names_files(value: str) -> bool:
    """Return whether it is a path or a list of paths on this machine, which every command line would show."""
    entries = [entry for entry in value.split(os.pathsep) if entry]
    return all(map(os.path.isabs, entries)) and any(map(os.path.exists, entries))


def spellings(value: str) -> set[str]:
    """Return the value as it is, and as XML, JSON, Python and addresses write it."""
    return {
        value,
        html.escape(value, quote=False),
        html.escape(value).replace("&#x27;", "'"),
        json.dumps(value)[1:-1],
        repr(value)[1:-1],
        quote(value, safe="", errors="surrogateescape"),
    }


class Secrets:
    def __init__(self, values: Iterable[str]) -> None:
        self.values = sorted({value for value in values if len(value) >= SHORTEST})
        self.fragments: dict[int, set[bytes]] = {}  # by their length in bytes
        self._anchors: set[bytes] = set()  # every fragment holds one of these, which are few enough to search for
        lines = [line for value in self.values for line in value.splitlines() if len(line) >= SHORTEST]
        for line in lines:
            for text in spellings(line):
                self._add(text.encode(errors="surrogateescape"), FRAGMENT)
            self._add(line.encode("utf-16-le", "replace"), 2 * FRAGMENT)
        everything = [fragment for fragments in self.fragments.values() for fragment in fragments]
        self.beginnings = {fragment[:end] for fragment in everything for end in range(1, len(fragment))}

    def _add(self, text: bytes, width: int) -> None:
        width = min(width, len(text))
        parts = (text[start : start + width] for start in range(len(text) - width + 1))
        self.fragments.setdefault(width, set()).update(part for part in parts if part.strip())
        size = width if width == len(text) else width // 2
        self._anchors.update(text[start : start + size] for start in range(0, len(text) - size + 1, size))

    def spans_in(self, text: bytes) -> Iterator[tuple[int, int]]:
        """Yield the start and the end of each fragment in the text."""
        for anchor in self._anchors:
            at = text.find(anchor)
            while at >= 0:
                for width, fragments in self.fragments.items():
                    starts = range(max(0, at + len(anchor) - width), at + 1)
                    yield from ((start, start + width) for start in starts if text[start : start + width] in fragments)
                at = text.find(anchor, at + 1)

    def __bool__(self) -> bool:
        return bool(self.values)

    def mask(self, text: str) -> str:
        blocks: list[bytes] = []
        masked = Masked(self, blocks.append)
        masked.write(text.encode(errors="replace"))
        masked.close()
        return b"".join(blocks).decode(errors="replace")

    def mask_file(self, path: Path) -> None:
        if not holds(path, self._anchors):
            return
        with replacing(path) as draft, path.open("rb") as original, draft.open("wb") as copy:
            masked = Masked(self, copy.write)
            while block := original.read(2**20):
                masked.write(block)
            masked.close()

    def mask_test_results(self, path: Path) -> None:
        """Mask the texts and attributes of a JUnit file.

        Its markup is left alone, as a secret may also be a word of XML.
        """
        try:
            document = ElementTree.parse(path)
        except ElementTree.ParseError:
            self.mask_file(path)
            return
        for element in document.iter():
            element.text = element.text and self.mask(element.text)
            element.attrib = {name: self.mask(value) for name, value in element.attrib.items()}
        with replacing(path) as draft:
            document.write(draft, "utf-8", xml_declaration=True)


class Masked:
    """Passes output on with secrets masked. It holds back only an ending that could be the start of a secret."""

    def __init__(self, secrets: Secrets, *sinks: Callable[[bytes], object]) -> None:
        self._secrets = secrets
        self._sinks = sinks
        self._held = b""
        self._held_marks = bytearray()  # 1 for each held byte that belongs to a secret
        self._in_secret = False

    def write(self, block: bytes) -> None:
        if not self._secrets:
            self._send(block)
            return
        text, marks = self._held + block, self._held_marks + bytearray(len(block))
        for start, end in self._secrets.spans_in(text):
            marks[start:end] = b"\1" * (end - start)
        starts = range(max(0, len(text) - 2 * FRAGMENT), len(text))
        cut = next((start for start in starts if text[start:] in self._secrets.beginnings), len(text))
        self._held, self._held_marks = text[cut:], marks[cut:]
        self._send_marked(text[:cut], marks[:cut])

    def close(self) -> None:
        self._send_marked(self._held, self._held_marks)
        self._held, self._held_marks = b"", bytearray()

    def _send_marked(self, text: bytes, marks: bytearray) -> None:
        if text and 1 not in marks:
            self._in_secret = False
            self._send(text)
            return
        parts = []
        for run in re.finditer(rb"\x00+|\x01+", marks):
            is_secret = bool(marks[run.start()])
            if not is_secret:
                parts.append(text[run.start() : run.end()])
            elif not self._in_secret:
                parts.append(b"***")
            self._in_secret = is_secret
        self._send(b"".join(parts))

    def _send(self, block: bytes) -> None:
        for sink in self._sinks:
            sink(block)
