"""The signs that a Windows wheel needs more than MinGW from Linux, where the back end runs under Linux's Python."""

import re
from dataclasses import dataclass
from pathlib import Path

WAY_OUT = 'Put msvc = "14.44.*" in place of gcc in the toolchain: the whole build then runs under Wine, as on Windows.'


@dataclass(frozen=True)
class Limit:
    file: str
    pattern: str
    why: str
    is_certain: bool = False


LIMITS = (
    Limit(
        "pyproject.toml", r"""build-backend\s*=\s*["']mesonpy""", "meson-python builds only for its own Python", True
    ),
    Limit(
        "setup.py",
        r"\bsys\.(platform|getwindowsversion)|\bos\.name\b|\bplatform\.system\(",
        "setup.py asks which system it runs on, and would hear Linux",
    ),
    Limit(
        "CMakeLists.txt",
        r"(?m)^\s*nanobind_add_stub\b",
        "nanobind's stub generator imports the module that it has built",
    ),
)
RUST = r"""build-backend\s*=\s*["']maturin"""


def first_met(source: Path) -> Limit | None:
    for limit in LIMITS:
        path = source / limit.file
        if path.is_file() and re.search(limit.pattern, path.read_text("utf-8", "replace")):
            return limit
    return None
