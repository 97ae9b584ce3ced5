"""Finds the files and folders around a source that it names, such as ../common.

A wheel or a makefile's project is built in a copy that has these and no others. So what is overlooked here
fails the build, and never passes it.
"""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from winchain.files import walking

_LARGEST_READ = 2**20
_AFTER_DOTS = re.compile(rb"\.\.\W{1,8}([\w.+-]+)")
_QUOTED = re.compile(rb"""["']([\w.+-]+)["'/]""")


def _candidates(folder: Path, top: Path) -> dict[str, Path]:
    """Return the entries of the folders above the source, by their paths from the source."""
    found, inner, dots = dict[str, Path](), folder, "../"
    for parent in folder.parents:
        with suppress(OSError):
            found |= {dots + path.name: path for path in parent.iterdir() if path != inner}
        if not parent.parent.is_relative_to(top):
            break
        inner, dots = parent, f"{dots}../"
    return {name: path for name, path in found.items() if walking.may_be_input(path.name)}


def named_in(files: Mapping[str, str], walk: walking.Walk, top: Path, only_after_dots: bool = False) -> dict[str, str]:
    """Return their names and paths, as in `files`. Outside `top`, only ../NAME counts as naming one."""
    waiting, found, unread = _candidates(walk.folder, top), dict[str, str](), list(files.values())
    while waiting and unread:
        after_dots, quoted = set[bytes](), set[bytes]()
        for path in map(Path, unread):
            if path.is_file() and path.stat().st_size <= _LARGEST_READ:
                text = path.read_bytes()
                after_dots.update(_AFTER_DOTS.findall(text))
                quoted.update(_QUOTED.findall(text))
        unread = []
        for name, path in list(waiting.items()):
            word = os.fsencode(path.name)
            if word in after_dots or (not only_after_dots and word in quoted and path.is_relative_to(top)):
                more = walk.at(name, unless_generated=True)
                found |= more
                unread += more.values()
                del waiting[name]
    return found
