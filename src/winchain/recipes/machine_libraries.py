"""Tells whether a project means to use the libraries of the machine that builds it, which no pin names."""

import re
from collections.abc import Iterator, Mapping

from winchain.agent.runner.environment import passed_inputs
from winchain.config.model import Project

_FOLDER = r"/(?:usr|lib|lib64)\b(?!(/local)?/s?bin)"
# The variables by which CMake, pkg-config and compilers look for headers and libraries.
_SEARCH_PATH = re.compile(
    r"(?i)\b(CPATH|PKG_CONFIG_(PATH|LIBDIR)|\w*(PREFIX|INCLUDE|LIBRARY|CONFIG)_PATH|\w+_(ROOT|ROOT_DIR|HOME)"
    rf"|\w+_(INCLUDE_DIRS?|LIBRARY|LIBRARIES)\w*)(:[A-Z]+)?=(\S*[;:])?{_FOLDER}"
)
_PACKAGE_FOLDER = re.compile(rf"_DIR(:[A-Z]+)?={_FOLDER}\S*/cmake\b")
_FLAG = re.compile(rf"(?:-[IL]|-isystem|-idirafter)\s*{_FOLDER}|{_FOLDER}\S*\.(a|so)\b")


def _settings(value: object, name: str = "") -> Iterator[str]:
    """Yield each text in nested tables and lists as NAME=TEXT."""
    if isinstance(value, Mapping):
        for key, inner in value.items():
            yield from _settings(inner, str(key))
    elif isinstance(value, list | tuple):
        for inner in value:
            yield from _settings(inner, name)
    else:
        yield f"{name}={value}".replace("=-D", "= ")


def are_wanted(project: Project) -> bool:
    """Return whether it says so, or puts one of the system's folders on a search path."""
    texts = _settings([project.options, project.env, passed_inputs(project.passed)])
    return project.uses_machine or any(
        sign.search(text) for text in texts for sign in (_SEARCH_PATH, _PACKAGE_FOLDER, _FLAG)
    )
