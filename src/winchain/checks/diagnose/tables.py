"""Reads the TOML files of this package, with each @name@ replaced by what words.toml has for it."""

import re
import tomllib
from functools import cache
from pathlib import Path
from typing import Any

_HERE = Path(__file__).parent
_NAME = re.compile(r"@([a-z_]+)@")


def _load(name: str) -> dict[str, Any]:
    return tomllib.loads((_HERE / name).read_text("utf-8"))


@cache
def _words() -> dict[str, Any]:
    return _load("words.toml")


def _items(item: Any) -> list[Any]:
    """The name of a list of texts stands for all of them."""
    if isinstance(item, str) and (name := _NAME.fullmatch(item)) and name[1] in _words()["texts"]:
        return list(_words()["texts"][name[1]])
    return [_spelled_out(item)]


def _spelled_out(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _spelled_out(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [inner for item in value for inner in _items(item)]
    if isinstance(value, str):
        return _NAME.sub(lambda name: _words()["patterns"][name[1]], value)
    return value


def read_table(name: str) -> dict[str, Any]:
    return {key: _spelled_out(value) for key, value in _load(name).items()}


def read_folder(name: str) -> list[dict[str, Any]]:
    return [read_table(f"{name}/{file.name}") for file in sorted((_HERE / name).glob("*.toml"))]
