"""Reads from a Python project's files whether its wheel is likely to use the stable ABI, and from which Python on."""

import re
from pathlib import Path

_FILES = ("pyproject.toml", "setup.py", "setup.cfg", "meson.build")
_SIGN = re.compile(r"(?i)limited[_-]api|py-api\s*=\s*.cp3|\babi3\b")
_FLOOR = re.compile(r"""(?i)(?:limited[_-]api|py-api)["']?\s*[=:]\s*["']?cp3(\d+)""")


def oldest_python(folder: Path) -> int | None:
    """Return the minor version of the oldest Python that gets such a wheel, 0 if that is not stated, or None."""
    text = "\n".join(path.read_text("utf-8", "replace") for name in _FILES if (path := folder / name).is_file())
    return min(map(int, _FLOOR.findall(text)), default=0) if _SIGN.search(text) else None
