"""Patterns for paths, as users write them in toolchains.toml."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable

_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


def _expression(pattern: str) -> str:
    text = re.sub(r"^(\./)+", "", pattern.replace("\\", "/")).rstrip("/")
    parts = re.split(r"(\*\*/|\*\*|\*|\?)", "**" if text in ("", ".") else text)
    return "".join(_WILDCARDS.get(part) or re.escape(part) for part in parts)


def matcher(patterns: Iterable[str]) -> Callable[[str], bool]:
    """Return a test for relative paths with forward slashes. It ignores case, and a folder stands for all that is in it."""
    expressions = list(map(_expression, patterns))
    compiled = re.compile(f"(?:{'|'.join(expressions)})(?:/.*)?", re.I | re.S)
    return lambda name: bool(expressions and compiled.fullmatch(name))
