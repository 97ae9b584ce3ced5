"""Detects the kind of project in a folder, for `init`."""

from pathlib import Path

from winchain.errors import Refused
from winchain.scaffold.surveying import native, python
from winchain.scaffold.surveying.survey import Survey


def survey(root: Path, prefers_msvc: bool) -> Survey:
    is_native = python.compiles_nothing(root) and any(
        (root / name).is_file() for name in ("CMakeLists.txt", "meson.build")
    )
    found = (None if is_native else python.survey(root)) or native.survey(root, prefers_msvc)
    if not found:
        raise Refused(
            f"{root} has no CMakeLists.txt, meson.build, makefile, solution, pyproject.toml or setup.py.",
            "Run init in your project's folder, or try `winchain init --example`.",
        )
    return found
