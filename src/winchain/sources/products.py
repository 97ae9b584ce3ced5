"""Tells the files that a build wrote into the user's source from those that the user saved there meanwhile.

A product is no input, so it makes no result stale. A file that nothing shows to be one stays the user's.
"""

from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from winchain.files import mentions, patterns
from winchain.files.disk import read_state
from winchain.plan import MENTIONED
from winchain.sources import working_tree

_SECONDS_BETWEEN_MARKS = 2  # at most


@dataclass(frozen=True)
class Builder:
    """The project whose run may write into the source."""

    work: Path
    writes: Sequence[str]  # patterns that it or its recipe declares

    def last_sign_of_life(self) -> float:
        """Return when its run last marked a build folder as in use. A run that has ended by itself leaves no such mark."""
        moments = [0.0]
        for mark in self.work.glob("built-*.writing"):
            with suppress(OSError):
                moments.append(mark.stat().st_mtime + _SECONDS_BETWEEN_MARKS)
        return max(moments)

    def recognised(self, folder: Path, new: Collection[str], changed: Iterable[str]) -> set[str]:
        """Return those of some untracked files that it declares. A new one also counts if a command names it, or git ignores it."""
        found = set(filter(patterns.matcher(self.writes), [*new, *changed]))
        unclear = [name for name in new if name not in found]
        if unclear:
            named = set(read_state(self.work / MENTIONED).get("checksums", ()))
            found.update(name for name in unclear if mentions.include(named, f"{folder.as_posix()}/{name}"))
            wanted = working_tree.not_ignored(folder)
            found.update(name for name in unclear if wanted and name not in wanted)
        return found
