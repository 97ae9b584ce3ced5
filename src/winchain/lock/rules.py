"""Applies rules.toml to a set of pins."""

import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from winchain.components import COMPONENTS
from winchain.components.component import Component
from winchain.components.toolchain import platforms
from winchain.config.model import Project, Toolchain
from winchain.config.pins import Pin
from winchain.config.versions import order, within
from winchain.errors import suggest
from winchain.lock import support

Facts = tuple[tuple[str, str], ...]
_WORDS = ("arch", "target", "system", "builds-on", "recipe")  # the other facts are versions


def _facts_of(names: Iterable[str]) -> frozenset[str]:
    """Return the names of the facts that these components give.

    Several may give one fact, as vs and msvc give toolset.
    """
    return frozenset(fact for name in names for fact in (name, *COMPONENTS[name].more_facts))


def _meets(fact: str, value: str, wanted: str) -> bool:
    return wanted in ("*", value) or (fact not in _WORDS and within(value, wanted))


@dataclass(frozen=True, eq=False)  # each is a key of its own
class Rule:
    id: str
    why: str
    fix: str
    source: str
    when: Mapping[str, str]
    needs: Mapping[str, str] = field(default_factory=dict)
    requires: Iterable[str] = ()
    warn: bool = False
    solution: bool = False  # only for a project with generator = "vs"

    @property
    def components(self) -> list[str]:
        """Return the components that can give one of this rule's facts."""
        return [name for name in COMPONENTS if not _facts_of([name]).isdisjoint([*self.when, *self.needs])]

    def broken_by(self, facts: Mapping[str, str], named: frozenset[str], unknown: str = "") -> bool:
        conditions = ((fact, wanted) for fact, wanted in self.when.items() if fact != unknown)
        if not all(fact in facts and _meets(fact, facts[fact], wanted) for fact, wanted in conditions):
            return False
        if self.requires:
            return not _facts_of(named).issuperset(self.requires)
        return not self.needs or any(
            fact in facts and not _meets(fact, facts[fact], wanted) for fact, wanted in self.needs.items()
        )


@cache
def _rules(components: tuple[Component, ...], with_tables: bool) -> tuple[Rule, ...]:
    rows = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))["rule"]
    rows += [*(row for component in components for row in component.rules), *(support.rows() if with_tables else ())]
    return tuple(Rule(**row) for row in rows)


@cache
def _rules_for(components: tuple[Component, ...], recipes: frozenset[str], solution: bool) -> tuple[Rule, ...]:
    """Return the rules for these recipes and this generator, so that the resolver searches no more than it has to."""
    rules = _rules(components, with_tables=bool(recipes & support.RECIPES))
    return tuple(
        rule for rule in rules if rule.when.get("recipe", "*") in ("*", *recipes) and (solution or not rule.solution)
    )


def _project_facts(project: Project) -> Facts:
    facts = {"recipe": project.recipe, "project": project.release}
    listed = project.options.get("cuda-arch")
    found = (re.match(r"\d+\.\d", str(arch)) for arch in (listed if isinstance(listed, list) else ()))
    architectures = sorted((match[0] for match in found if match), key=order)
    if architectures:
        facts |= {"cuda-arch-min": architectures[0], "cuda-arch-max": architectures[-1]}
    return tuple((fact, value) for fact, value in facts.items() if value)


@dataclass(frozen=True)
class Rules:
    """The rules as they bear on one toolchain and the projects that use it."""

    named: frozenset[str]
    waived: frozenset[str]
    contexts: tuple[Facts, ...]  # a matrix's lock holds their digest, so a new fact must not go in here
    system: str  # windows, or linux for a toolchain that runs nowhere else
    builds_on: str  # arm64 if an Arm machine is among its platforms, or else x64
    known: tuple[Rule, ...]

    @classmethod
    def of(cls, toolchain: Toolchain, projects: Iterable[Project]) -> "Rules":
        for waiver in toolchain.waive:
            if waiver not in (ids := {rule.id for rule in _rules(tuple(COMPONENTS.values()), with_tables=True)}):
                raise (toolchain.place / "waive" / waiver).refuse("there is no such rule.", suggest(waiver, ids))
        projects = list(projects)
        own = (("arch", toolchain.arch), ("target", toolchain.target))
        contexts = tuple(sorted({own + _project_facts(project) for project in projects})) or (own,)
        system = "linux" if all(platform.startswith("linux") for platform in platforms(toolchain)) else "windows"
        builds_on = "arm64" if {"win-arm64", "linux-aarch64"} & set(platforms(toolchain)) else "x64"
        solution = any(project.options.get("generator") == "vs" for project in projects)
        known = _rules_for(tuple(COMPONENTS.values()), frozenset(project.recipe for project in projects), solution)
        return cls(frozenset(toolchain.wants), frozenset(toolchain.waive), contexts, system, builds_on, known)

    @property
    def constrained(self) -> list[str]:
        """Return the components whose choice can make or mend a clash."""
        return _constrained(self.named, self.known)

    def clashes(self, pins: Mapping[str, Pin]) -> list[Rule]:
        """Return the rules that these pins break.

        They may be part of a toolchain, as a rule about an absent pin is not broken yet.
        """
        return [rule for rule in _broken(self, _facts(pins), "") if not rule.warn]

    def warnings(self, pins: Mapping[str, Pin]) -> Iterator[str]:
        certain = _broken(self, _facts(pins), "")
        yield from (explain(rule, pins) for rule in certain if rule.warn)
        for rule in _broken(self, _facts(pins), "project"):
            yield f"{explain(rule, pins)} Whether that applies is unknown: give the project a `version`."


@cache
def _constrained(named: frozenset[str], known: tuple[Rule, ...]) -> list[str]:
    """Return the components whose version some rule asks about, in the order in which they are chosen."""
    absent = _facts_of(COMPONENTS) - _facts_of(named)
    asked = {
        fact
        for rule in known
        if absent.isdisjoint([*rule.when, *rule.needs]) and not rule.warn
        for fact, wanted in (*rule.when.items(), *rule.needs.items())
        if wanted != "*"
    }
    names = [name for name in COMPONENTS if name in named and COMPONENTS[name].ranged and asked & _facts_of([name])]
    return sorted(names, key=lambda name: not COMPONENTS[name].chosen_first)


def _facts(pins: Mapping[str, Pin]) -> Facts:
    return tuple(fact for name, pin in pins.items() for fact in COMPONENTS[name].facts(pin).items())


@cache
def _broken(rules: Rules, facts: Facts, unknown: str) -> tuple[Rule, ...]:
    """Return the broken rules.

    Given the name of an `unknown` fact, return those that might be broken where it is not stated.
    """
    facts = (*facts, ("system", rules.system), ("builds-on", rules.builds_on))
    contexts = [whole for context in rules.contexts if unknown not in (whole := dict(context + facts))]
    stated = {unknown}.union(*contexts)
    return tuple(
        rule
        for rule in rules.known
        if stated.issuperset(rule.when)
        and rule.id not in rules.waived
        and (not unknown or (unknown in rule.when and not rule.warn))
        and any(rule.broken_by(context, rules.named, unknown) for context in contexts)
    )


def explain(rule: Rule, pins: Mapping[str, Pin]) -> str:
    involved = " with ".join(f"{name} {pins[name].label}" for name in rule.components if name in pins)
    return f"{involved}: {rule.why} [{rule.id}].".removeprefix(": ")
