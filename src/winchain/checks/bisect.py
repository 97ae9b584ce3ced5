"""Finds the first release of a component that breaks a project."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from winchain.components import COMPONENTS, toolchain
from winchain.components.component import FeedPolicy
from winchain.config.model import Toolchain, Want
from winchain.config.versions import Range, order
from winchain.errors import Failed, Refused, suggest
from winchain.lock.rules import Rules
from winchain.lock.update import resolver_for
from winchain.lock.workspace import Selection, Workspace


class Releases:
    """Gives the project with one component at other versions, and all else as it is locked. It writes nothing."""

    def __init__(self, workspace: Workspace, selection: Selection, name: str, policy: FeedPolicy) -> None:
        ranged = [each for each in selection.pins if COMPONENTS[each].ranged]
        if name not in ranged:
            raise Refused(f'{selection.name} has no component "{name}" with releases.', suggest(name, ranged))
        self.selection, self.name = selection, name
        self.resolver = resolver_for(workspace.lock, policy)

    def _toolchain(self, text: str) -> Toolchain:
        wanted = self.selection.toolchain
        want = wanted.wants[self.name]
        fixed = ("url", "sha256", *COMPONENTS[self.name].narrowing)  # these would hide the release that is looked for
        table = {k: v for k, v in toolchain.as_table(self.name, want).items() if k not in fixed}
        return replace(wanted, wants={**wanted.wants, self.name: Want(want.place, table | {"version": text})})

    def _versions(self, text: str) -> list[str]:
        try:
            Range(text)
        except ValueError:
            raise Refused(f'"{text}" is not a version.', "Write it like 17.8.6 or 17.8.*.") from None
        pins = self.resolver.candidates(toolchain.requests(self._toolchain(text))[self.name])
        if not pins:
            raise Refused(
                f"No known release of {self.name} matches {text}.", "Try a range such as 17.8.*, or --refresh."
            )
        return sorted({pin.version for pin in pins}, key=order)

    def between(self, good: str, bad: str) -> list[str]:
        """Return the releases from the good one to the bad one, which may also be the older."""
        first, last = self._versions(good)[-1], self._versions(bad)[-1]
        if first == last:
            raise Refused(f"--good and --bad are both {first}.", "Give two releases.")
        low, high = sorted((first, last), key=order)
        versions = sorted({low, high, *self._versions(f">={low},<={high}")}, key=order)
        return versions if first == low else versions[::-1]

    def at(self, version: str) -> Selection:
        """Return the project with this release of the component, or raise Clash."""
        wanted, locked = self._toolchain(version), self.selection.pins
        requests = toolchain.requests(wanted)
        for other in set(requests) - {self.name}:
            if COMPONENTS[other].ranged:
                requests[other] = replace(requests[other], range=Range(locked[other].version))
        pins = self.resolver.resolve(requests, Rules.of(wanted, [self.selection.project]), [locked])
        return replace(
            self.selection, name=f"{self.selection.name}-bisect", toolchain=wanted, pins=pins, transient=True
        )


@dataclass(frozen=True)
class Answer:
    last_good: str
    first_bad: str
    skipped: list[str]  # between the two; any of them may be the real first


def search(versions: list[str], verdicts: Mapping[str, str], test: Callable[[str], str]) -> Answer:
    """Bisect the versions. `test` returns good, bad or skip, and `verdicts` are those of an interrupted search."""

    def verdict(version: str) -> str:
        return verdicts.get(version) or test(version)

    for version, wanted in ((versions[0], "good"), (versions[-1], "bad")):
        found = verdict(version)
        if found != wanted:
            happened = {"good": "passes", "bad": "fails", "skip": "cannot be tried"}[found]
            raise Failed(f"{version} was given as {wanted}, and it {happened}.", "Check --good and --bad, and --phase.")
    low, high, skipped = 0, len(versions) - 1, set[int]()
    while open_ones := [index for index in range(low + 1, high) if index not in skipped]:
        middle = open_ones[len(open_ones) // 2]
        found = verdict(versions[middle])
        low, high = (middle, high) if found == "good" else (low, middle) if found == "bad" else (low, high)
        skipped.add(middle)
    return Answer(versions[low], versions[high], versions[low + 1 : high])
