"""Unpacks, edits and packs a wheel. https://packaging.python.org/specifications/binary-distribution-format/"""

from __future__ import annotations

import re
import shutil
import zipfile
from collections.abc import Mapping
from pathlib import Path

from winchain.agent import BadResult
from winchain.agent.runner import processes
from winchain.agent.runner.environment import Shell
from winchain.files import traversal
from winchain.files.disk import remove


class UnpackedWheel:
    def __init__(self, packed: Path, folder: Path) -> None:
        self.folder, self.name = folder, packed.name
        remove(folder)
        with zipfile.ZipFile(packed) as archive:
            archive.extractall(folder)
            self._programs = {member.filename for member in archive.infolist() if member.external_attr >> 16 & 0o100}
        (self.info,) = folder.glob("*.dist-info")

    def files(self) -> list[Path]:
        return traversal.files(self.folder)

    def add_licences(self, texts: Mapping[str, Path]) -> None:
        for name, text in texts.items():
            path = self.info / "licenses" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(text, path)

    def set_platform(self, platform: str) -> None:
        """Change the platform in the wheel's name and tags, unless it is for any platform."""
        if not self.name.endswith("-any.whl"):
            self.name = f"{self.name.rpartition('-')[0]}-{platform}.whl"
            text = (self.info / "WHEEL").read_text("utf-8")
            (self.info / "WHEEL").write_bytes(re.sub(r"(?m)^(Tag: .*-).*$", rf"\1{platform}", text).encode())

    def pack(self, folder: Path, shell: Shell) -> Path:
        """Pack the wheel into `folder`, with the same modes and dates on all machines.

        `wheel pack` writes RECORD, and names the file.
        """
        for path in self.files():
            path.chmod(0o755 if path.relative_to(self.folder).as_posix() in self._programs else 0o644)
        folder.mkdir(parents=True, exist_ok=True)
        before = set(folder.iterdir())
        argv = ["python", "-B", "-m", "wheel", "pack", "--dest-dir", str(folder), str(self.folder)]
        code, text = processes.output(argv, shell.with_variables({"PYTHONPATH": "@{repair-tool}"}), timeout=None)
        if code != 0:
            raise BadResult(
                f"made {self.name}, which is not a valid wheel: {text}\nCorrect the project's build back end"
            )
        (packed,) = set(folder.iterdir()) - before
        return packed
