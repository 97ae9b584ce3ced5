"""A ledger of one JSON file, which it keeps in that file. So any machine can tell whether the file was edited."""

import glob
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from winchain.config.pins import digest
from winchain.errors import Refused
from winchain.files.disk import read_state, write_json
from winchain.files.ledger import Ledger
from winchain.files.stamps import FileFacts


@dataclass(frozen=True)
class JsonSeal:
    key: str
    spell: Callable[[str], str]  # the value, from 32 hex digits

    def on(self, document: Mapping[str, Any]) -> dict[str, Any]:
        content = {key: value for key, value in document.items() if key != self.key}
        return content | {self.key: self.spell(digest(content, length=32))}

    def may_write(self, path: Path) -> bool:
        return not _Sealed(path.parent, self).others([glob.escape(path.name)])

    def write(self, path: Path, document: Mapping[str, Any]) -> None:
        if path.is_dir() or not self.may_write(path):
            raise Refused(f"{path} exists, and you wrote or changed it.", "Move or delete it.")
        write_json(path, self.on(document))


class _Sealed(Ledger):
    def __init__(self, folder: Path, seal: JsonSeal) -> None:
        super().__init__(folder)
        self._seal = seal

    def is_ours(self, name: str, facts: FileFacts | None = None) -> bool:
        path = self.folder / name
        document = read_state(path)
        return path.is_file() and (not path.stat().st_size or document == self._seal.on(document))
