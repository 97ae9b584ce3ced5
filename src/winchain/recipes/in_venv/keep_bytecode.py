"""A pytest plug-in that saves the bytecode of the installed modules that the tests imported, for the next run.

Python itself is told to write none, because it would also write into the user's source.
It runs in a project's test environment, under any Python from 3.9.
"""

import py_compile
import sys
from pathlib import Path


def pytest_unconfigure() -> None:
    """Compile each module that has no bytecode yet. Python compares that with the source's hash, and not with its time."""
    for module in list(sys.modules.values()):
        facts = (
            object.__getattribute__(module, "__dict__") if isinstance(module, type(sys)) else {}
        )  # wakes no lazy one
        source, cached = facts.get("__file__"), facts.get("__cached__")
        if source and cached and Path(source).is_relative_to(sys.prefix) and not Path(cached).exists():
            try:
                py_compile.compile(
                    source, cached, invalidation_mode=py_compile.PycInvalidationMode.CHECKED_HASH, quiet=2
                )
            except OSError:
                continue
