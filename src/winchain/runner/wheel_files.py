"""A wheel as a folder, and back. https://packaging.python.org/specifications/binary-distribution-format/"""

from __future__ import annotations

import base64
import csv
import io
import re
import shutil
import zipfile
from collections.abc import Mapping
from pathlib import Path

from .files import remove
from .manifests import sha256_of

_DATE = (1980, 1, 1, 0, 0, 0)  # the earliest that a zip file can hold
_PLAIN_FILE, _PROGRAM = 0o100644 << 16, 0o100755 << 16


class Wheel:
    def __init__(self, packed: Path, folder: Path) -> None:
        self.folder, self.name = folder, packed.name
        remove(folder)
        with zipfile.ZipFile(packed) as archive:
            archive.extractall(folder)
            self._members = {member.filename: member for member in archive.infolist()}
        (self.info,) = folder.glob("*.dist-info")

    def files(self) -> list[Path]:
        return sorted(path for path in self.folder.rglob("*") if path.is_file())

    def add_licences(self, texts: Mapping[str, Path]) -> None:
        for name, text in texts.items():
            (path := self.info / "licenses" / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(text, path)

    def set_platform(self, platform: str) -> None:
        """A wheel for any platform stays one."""
        if not self.name.endswith("-any.whl"):
            self.name = f"{self.name.rpartition('-')[0]}-{platform}.whl"
            text = (self.info / "WHEEL").read_text("utf-8")
            (self.info / "WHEEL").write_bytes(re.sub(r"(?m)^(Tag: .*-).*$", rf"\1{platform}", text).encode())

    def pack(self, folder: Path) -> Path:
        folder.mkdir(parents=True, exist_ok=True)
        record, rows = f"{self.info.name}/RECORD", io.StringIO()
        (self.folder / record).unlink(missing_ok=True)
        table = csv.writer(rows, lineterminator="\n")
        with zipfile.ZipFile(folder / self.name, "w") as archive:
            for path in sorted(self.files(), key=lambda path: self.info in path.parents):
                member = zipfile.ZipInfo(name := path.relative_to(self.folder).as_posix(), _DATE)
                runs = name in self._members and self._members[name].external_attr >> 16 & 0o100
                member.external_attr = _PROGRAM if runs else _PLAIN_FILE
                archive.writestr(member, path.read_bytes(), zipfile.ZIP_DEFLATED)
                sha256 = base64.urlsafe_b64encode(bytes.fromhex(sha256_of(path))).decode().rstrip("=")
                table.writerow([name, f"sha256={sha256}", path.stat().st_size])
            table.writerow([record, "", ""])
            member = zipfile.ZipInfo(record, _DATE)
            member.external_attr = _PLAIN_FILE
            archive.writestr(member, rows.getvalue(), zipfile.ZIP_DEFLATED)
        return folder / self.name
