"""Picks one release per component so that no rule is broken."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import resolvelib

from winchain.config.pins import Pin
from winchain.lock.rules import Rules


@dataclass(frozen=True)
class _Choice:
    """Stands for both of resolvelib's notions: a candidate, and the requirement to be compatible with `beside`."""

    name: str
    pin: Pin | None = None
    beside: "_Choice | None" = None


class _Provider(resolvelib.AbstractProvider[_Choice, _Choice, str]):
    def __init__(self, options: Mapping[str, Sequence[Pin]], rules: Rules) -> None:
        self.options = options
        self.rules = rules
        self.names = list(options)

    def identify(self, requirement_or_candidate: _Choice) -> str:
        return requirement_or_candidate.name

    def get_preference(self, identifier: str, *_: Any, **__: Any) -> int:
        return self.names.index(identifier)

    def find_matches(
        self,
        identifier: str,
        requirements: Mapping[str, Iterator[_Choice]],
        incompatibilities: Mapping[str, Iterator[_Choice]],
    ) -> list[_Choice]:
        needs, banned = list(requirements[identifier]), list(incompatibilities[identifier])
        choices = (_Choice(identifier, pin) for pin in self.options[identifier])
        return [
            choice for choice in choices if choice not in banned and all(self.is_satisfied_by(n, choice) for n in needs)
        ]

    def is_satisfied_by(self, requirement: _Choice, candidate: _Choice) -> bool:
        return not self.rules.clashes(
            {option.name: option.pin for option in (requirement.beside, candidate) if option and option.pin}
        )

    def get_dependencies(self, candidate: _Choice) -> Iterable[_Choice]:
        later = self.names[self.names.index(candidate.name) + 1 :]
        return [replace(_Choice(name), beside=candidate) for name in later]


def choose(options: Mapping[str, Sequence[Pin]], rules: Rules) -> dict[str, Pin] | None:
    """Return a set of pins that breaks no rule, or None.

    Earlier components, and each one's earlier options, are preferred.
    """
    first = {name: pins[0] for name, pins in options.items()}
    if not rules.clashes(first):
        return first
    resolver = resolvelib.Resolver(_Provider(options, rules), resolvelib.BaseReporter())
    try:
        result = resolver.resolve([_Choice(name) for name in options], max_rounds=100_000)
    except resolvelib.ResolutionImpossible:
        return None
    return {name: pin for name in options if (pin := result.mapping[name].pin)}
