"""Lists what a bump could move, without moving it."""

from collections.abc import Iterator
from dataclasses import dataclass

from winchain.components import COMPONENTS, toolchain
from winchain.components.component import FeedPolicy
from winchain.config.versions import order
from winchain.lock.update import resolver_for
from winchain.lock.workspace import Workspace


@dataclass(frozen=True)
class Outdated:
    toolchain: str
    component: str
    locked: str
    allowed: str
    newest: str
    held_back: list[str]


def outdated(workspace: Workspace, policy: FeedPolicy) -> Iterator[Outdated]:
    """Yield the pins that have a newer release.

    With --offline, only the components that the index covers are checked.
    """
    resolver = resolver_for(workspace.lock, policy)
    for name in workspace.config.toolchains:
        wanted, pins = workspace.toolchain_pins(name)
        requests, rules = toolchain.requests(wanted), workspace.rules(name)
        for part, request in requests.items():
            if not COMPONENTS[part].ranged or (policy.offline and not COMPONENTS[part].reads_feed(request)):
                continue
            bumped = resolver.resolve(requests, rules, [pins], part)
            known = (*resolver.unbounded(request), *resolver.candidates(request))
            newest = max((pin.version for pin in known), key=order)
            if order(newest) > order(pins[part].version):
                reasons = list(resolver.held_back(request, bumped, requests, rules))
                yield Outdated(name, part, pins[part].version, bumped[part].version, newest, reasons)
