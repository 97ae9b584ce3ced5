"""Takes the time and the user out of static and import libraries, which not every build system asks the archiver to do."""

from __future__ import annotations

import stat
from pathlib import Path

_START = b"!<arch>\n"
_HEADER = (
    60  # bytes: the name in 16, the date in 12, the user and the group in 6 each, the mode in 8, and the size in 10
)


def remove_dates(path: Path) -> None:
    if path.suffix.lower() not in (".a", ".lib") or path.is_symlink():
        return
    mode = path.stat().st_mode
    path.chmod(mode | stat.S_IWUSR)
    with path.open("r+b") as archive:
        is_archive = archive.read(len(_START)) == _START
        while is_archive and (header := archive.read(_HEADER)).endswith(b"`\n") and header[48:58].strip().isdigit():
            size, end = int(header[48:58]), archive.tell()
            fields = ((16, 12), (28, 6), (34, 6))
            for start, width in fields:
                if header[start : start + width].strip().isdigit():
                    archive.seek(end - _HEADER + start)
                    archive.write(b"0".ljust(width))
            archive.seek(end + size + size % 2)
    path.chmod(mode)
