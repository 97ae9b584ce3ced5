"""Brings the lock up to date, moving as little as it can."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from winchain.components import COMPONENTS, in_order, toolchain
from winchain.components.component import FeedPolicy
from winchain.config.model import Toolchain
from winchain.config.pins import Lock, LockedCell, MatrixPins, Pin, SourcePin
from winchain.errors import Refused, Unreachable, Unsolvable, suggest
from winchain.lock import gaps, matrix, torch_axis
from winchain.lock.resolver import Clash, Pins, Resolver
from winchain.lock.rules import Rules, explain
from winchain.lock.workspace import Workspace, source_inputs


@dataclass(frozen=True)
class Change:
    where: str
    component: str
    old: str | None
    new: str | None
    download: int | None = None
    release_notes: str | None = None


@dataclass
class Update:
    lock: Lock = field(default_factory=Lock)
    changes: list[Change] = field(default_factory=list)
    held_back: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)


def resolver_for(lock: Lock, policy: FeedPolicy) -> Resolver:
    locked: dict[str, dict[Pin, None]] = defaultdict(dict)
    cells = (cell.pins for pins in lock.matrices.values() for cell in pins.cells.values())
    for pins in (*cells, *lock.toolchains.values()):
        for name, pin in pins.items():
            locked[name][pin] = None
    return Resolver(policy, {name: list(pins) for name, pins in locked.items()})


def check_bump(workspace: Workspace, bump: str, only: str | None) -> list[str]:
    """Refuse a bump of something unknown, and return the toolchains that it applies to."""
    config = workspace.config
    if only and only not in config.toolchains:
        raise Refused(f'There is no toolchain "{only}".', suggest(only, config.toolchains))
    chosen = {name: each for name, each in config.toolchains.items() if only in (None, name)}
    known = {name for each in chosen.values() for name in each.wants}
    known |= {axis for axes in config.matrices.values() for axis in axes if axis in COMPONENTS}
    known |= {name for name, project in config.projects.items() if project.source.git}
    if bump not in known:
        raise Refused(f'There is no component or git source "{bump}" to bump.', suggest(bump, known))
    return [name for name, each in chosen.items() if bump in each.wants]


def update(workspace: Workspace, policy: FeedPolicy, bump: str | None = None, only: str | None = None) -> Update:
    """Bring the lock up to date. `bump` names a component, or a project whose branch or tag is to be read again."""
    return _Updater(workspace, resolver_for(workspace.lock, policy), bump, only).run()


class _Updater:
    def __init__(self, workspace: Workspace, resolver: Resolver, bump: str | None, only: str | None) -> None:
        self.workspace, self.config, self.old = workspace, workspace.config, workspace.lock
        self.resolver = resolver
        self.bump, self.only = bump, only
        self.result = Update()

    def run(self) -> Update:
        config, result = self.config, self.result
        cells = {name: list(matrix.combinations(config, name)) for name in config.matrices}
        chosen = {name: self._toolchain(each) for name, each in config.toolchains.items()}
        toolchains = {}
        for name, wanted in config.toolchains.items():
            try:
                toolchains[name] = self._complete(wanted, chosen[name], self.workspace.rules(name))
            except Clash as clash:
                raise _refusal(wanted, clash, ()) from None
        for name in dict.fromkeys([*toolchains, *self.old.toolchains]):
            result.changes += _changes(name, self.old.toolchains.get(name, {}), toolchains.get(name, {}))
        matrices = {name: self._matrix(name, cells[name], toolchains) for name in cells}
        sources = {name: self._source(name) for name, project in config.projects.items() if not project.source.path}
        result.lock = Lock(toolchains, sources, matrices)
        result.missing = list(self.resolver.left_out)
        result.warnings += (gaps.explained(gap, error) for gap, error in self.resolver.left_out.items())
        result.warnings = list(dict.fromkeys(result.warnings))
        result.changes = list(dict.fromkeys(result.changes))
        return result

    def _bump_in(self, name: str) -> str | None:
        return self.bump if self.only in (None, name) else None

    def _toolchain(self, wanted: Toolchain) -> Pins:
        requests, rules = toolchain.requests(wanted), self.workspace.rules(wanted.name)
        bump = self._bump_in(wanted.name)
        try:
            pins = self.resolver.resolve(requests, rules, [self.old.toolchains.get(wanted.name, {})], bump)
        except Clash as clash:
            raise _refusal(wanted, clash, self.resolver.nearest(requests, rules, clash)) from None
        if bump and bump in requests:
            reasons = self.resolver.held_back(requests[bump], pins, requests, rules)
            self.result.held_back += [f"{wanted.name}: {bump} {reason}" for reason in reasons]
        return pins

    def _complete(self, wanted: Toolchain, pins: Pins, rules: Rules) -> dict[str, Pin]:
        """Return the pins with their files.

        This may still raise Clash, because some facts are known only from the files.
        """
        requests = toolchain.requests(wanted)
        done = {}
        for name, pin in pins.items():
            request = toolchain.in_context(requests[name], pins)
            done[name] = self.resolver.complete(request, pin, self.bump in (None, name))
        broken = rules.clashes(done)
        if broken:
            raise Clash(done, broken)
        self.result.warnings += rules.warnings(done)
        return done

    def _matrix(self, name: str, cells: list[matrix.Combination], toolchains: Mapping[str, Pins]) -> MatrixPins:
        project, axes = self.config.projects[name], self.config.matrices[name]
        old = self.old.matrices[name].cells if name in self.old.matrices else {}
        base = {key: pin for key, pin in toolchains[project.toolchain].items() if key not in axes}
        bump = self._bump_in(project.toolchain) if self.bump in (*axes, "requirements") else None
        locked = {}
        for cell in cells:
            if cell.is_excluded:
                locked[cell.label] = LockedCell(excluded="The matrix excludes it.")
                continue
            rules, before = Rules.of(cell.toolchain, [cell.project]), old.get(cell.label, LockedCell()).pins
            try:
                pins = self.resolver.resolve(toolchain.requests(cell.toolchain), rules, [base, before], bump)
                pins = self._complete(cell.toolchain, pins, rules)
            except Clash as clash:
                locked[cell.label] = LockedCell(excluded=str(clash))
                continue
            except Unsolvable as error:
                if not (torch_axis.NAME in axes and torch_axis.is_unavailable(error)):
                    raise
                locked[cell.label] = LockedCell(excluded="Its index has no such torch for this Python and CUDA.")
                continue
            locked[cell.label] = LockedCell(pins)
            moved = _changes(f"matrix {name}", before, pins)
            self.result.changes += (change for change in moved if change.component in axes)
        return MatrixPins(matrix.inputs(self.config, name), locked)

    def _source(self, name: str) -> SourcePin:
        source, old = self.config.projects[name].source, self.old.sources.get(name)
        fresh = SourcePin(source_inputs(source), sha256=source.sha256 and source.sha256.lower())
        pin = old if old and old.inputs == fresh.inputs and self.bump != name else fresh
        if not (pin.commit or pin.sha256) and (pin is fresh or not self.bump):
            try:
                pin = gaps.fill_source(source, pin, self.config.root, self.resolver.policy.offline)
            except Unreachable as error:
                if self.bump == name or gaps.is_local(source):
                    raise
                self.resolver.left_out[f"the source of {name} is not pinned"] = error
        before, after = ((source.commit or source.sha256 or "")[:12] if source else None for source in (old, pin))
        if after and before != after:
            self.result.changes.append(Change(name, "source", before, after))
        return pin


def _refusal(wanted: Toolchain, clash: Clash, nearest: Iterable[str]) -> Refused:
    causes = "".join(f"\n  {explain(rule, clash.pins)}\n    Source: {rule.source}" for rule in clash.broken)
    fixes = list(dict.fromkeys(rule.fix for rule in clash.broken))
    fixes += [f"Nearest set that works: {choice}." for choice in nearest]
    waivers = ", ".join(dict.fromkeys(f'"{rule.id}" = "your reason"' for rule in clash.broken))
    fixes.append(f"To build anyway, add to the toolchain: waive = {{ {waivers} }}")
    return wanted.place.refuse(f"this combination cannot build.{causes}", "\n".join(fixes))


def _changes(where: str, old: Pins, new: Pins) -> Iterator[Change]:
    for name in in_order([*old, *new]):
        before, after = old.get(name), new.get(name)
        if before != after:
            known = {file.sha256 for file in before.files} if before else set()
            sizes = [file.size for file in after.files if file.sha256 not in known or not file.sha256] if after else []
            download = None if None in sizes or not sizes else sum(size or 0 for size in sizes)
            notes = None
            if before and after and before.version != after.version:
                notes = COMPONENTS[name].release_notes(after)
            yield Change(where, name, before.label if before else None, after.label if after else None, download, notes)
