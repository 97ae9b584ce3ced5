"""Version ranges: PEP 440, where a bare version is exact."""

from dataclasses import dataclass
from functools import cache

from packaging.specifiers import SpecifierSet
from packaging.version import InvalidVersion, Version


@cache
def order(version: str) -> Version:
    """Return a key for sorting versions. Names that are no versions, such as ltsc2022, sort first."""
    try:
        return Version(version)
    except InvalidVersion:
        return Version("0")


@cache
def _specifiers(text: str) -> SpecifierSet:
    parts = (part.strip() for part in text.split(","))
    return SpecifierSet(",".join(f"=={part}" if part[:1].isdigit() else part for part in parts if part != "*"))


@cache
def within(version: str, text: str) -> bool:
    return _specifiers(text).contains(order(version), prereleases=bool(_specifiers(text).prereleases))


def series(version: str, parts: int = 2) -> str:
    """Return the first numbers of a version, such as 12.8 for 12.8.1."""
    return ".".join(version.split(".")[:parts])


@dataclass(frozen=True)
class Range:
    """A range of versions. Making one from text that is no range raises ValueError."""

    text: str = "*"

    def __post_init__(self) -> None:
        if not self.text.strip():
            raise ValueError("empty range")
        _specifiers(self.text)

    def __contains__(self, version: str) -> bool:
        return within(version, self.text)

    @property
    def exact(self) -> str | None:
        """Return the one version that this range allows, as it was typed, or None if it allows several."""
        only, *more = [*_specifiers(self.text)] or [None]
        return only.version if only and not more and only.operator == "==" and "*" not in only.version else None
