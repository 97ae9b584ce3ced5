"""Tells the audit what a project's lock expects, and what the project waives."""

from collections.abc import Iterable

from winchain.checks.audit import rules
from winchain.checks.audit.findings import Expected
from winchain.errors import Refused, suggest
from winchain.lock.workspace import Selection


def check_waivers(waivers: Iterable[str]) -> None:
    for rule in (waiver.partition(":")[0] for waiver in waivers):
        if rule not in rules.RULES:
            raise Refused(f'The audit has no rule "{rule}" to waive.', suggest(rule, rules.RULES))


def expected_of(selection: Selection, debug: bool) -> Expected:
    provided, arch = selection.provided(), selection.toolchain.arch
    return Expected(selection.pins, provided.linker, bool(provided.sycl), arch=arch, debug=debug)
