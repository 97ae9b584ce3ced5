"""The commands. Each prints for people, and returns its JSON document and its exit code. `parser.py` defines them."""

import sys

Outcome = tuple[object, int]


def words_after_dashes() -> list[str]:
    if "--" not in sys.argv:
        return []
    return sys.argv[sys.argv.index("--") + 1 :]
