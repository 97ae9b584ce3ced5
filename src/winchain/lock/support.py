"""Turns the tables of support.toml into rows like those of rules.toml."""

import re
import tomllib
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from winchain.config.versions import order

RECIPES = frozenset({"pytorch", "paddle", "onednn"})  # other builds do not spend time on reading the file


def _rows(table: dict[str, Any], kind: str) -> Iterator[dict[str, Any]]:
    recipe, title = table["recipe"], table["title"]
    for releases, ranges in table.get(kind, {}).items():
        for fact, wanted in ranges.items():
            known_to_fail = kind == "needs"
            yield {
                "id": f"{recipe}-{fact}" if known_to_fail else f"{recipe}-untested",
                "when": {"recipe": recipe, "project": releases},
                "needs": {fact: wanted},
                "warn": not known_to_fail,
                "why": f"{title} {releases} {'needs' if known_to_fail else 'is tested only with'} {fact} {wanted}",
                "fix": f'Use {fact} = "{wanted}", or another release of {title}.',
                "source": table["source"],
            }


def _before_the_tables(recipe: str, tables: list[dict[str, Any]]) -> dict[str, Any]:
    """Return the rule that warns of a release older than the tables, which would otherwise lock as if it were known to work."""
    own = [table for table in tables if table["recipe"] == recipe]
    starts = [re.search(r"\d+\.\d+", releases) for table in own for releases in table.get("tested", ())]
    first, title = min((start[0] for start in starts if start), key=order), own[0]["title"]
    return {
        "id": f"{recipe}-untested",
        "when": {"recipe": recipe, "project": f"<{first}"},
        "warn": True,
        "why": f"winchain's table of what {title} supports starts at {first}, so it knows nothing of this release",
        "fix": f"Compare the toolchain with {title}'s own documentation.",
        "source": own[0]["source"],
    }


@cache
def rows() -> list[dict[str, Any]]:
    tables = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))["table"]
    listed = [row for table in tables for kind in ("needs", "tested") for row in _rows(table, kind)]
    return [*listed, *(_before_the_tables(recipe, tables) for recipe in sorted(RECIPES))]
