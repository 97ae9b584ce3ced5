"""Resolves a toolchain's requests into pins."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations, product

from winchain.components import COMPONENTS
from winchain.components.component import FeedPolicy, Request
from winchain.components.packages import Packaged
from winchain.components.releases import newest_of_each_series
from winchain.components.toolchain import fits, in_context
from winchain.config.pins import Pin
from winchain.config.versions import Range, order
from winchain.errors import Refused, WinchainError
from winchain.lock.choose import choose
from winchain.lock.rules import Rule, Rules, explain

Pins = Mapping[str, Pin]


class Clash(Exception):
    """Says that no set of releases works. `pins` is the closest set that the ranges allow."""

    def __init__(self, pins: Pins, broken: Sequence[Rule]) -> None:
        super().__init__(" ".join(explain(rule, pins) for rule in broken))
        self.pins = pins
        self.broken = broken


@dataclass
class Resolver:
    """Looks up releases and remembers them, so that the cells of a matrix share the work and the pins."""

    policy: FeedPolicy
    locked: Mapping[str, Sequence[Pin]]
    left_out: dict[str, WinchainError] = field(default_factory=dict)
    _candidates: dict[Request, list[Pin]] = field(default_factory=dict)
    _completed: dict[tuple[str, Pin], Pin] = field(default_factory=dict)

    def candidates(self, request: Request) -> list[Pin]:
        """Return the releases in range, the newest first.

        One that is already locked anywhere in the file keeps that pin.
        """
        if request not in self._candidates:
            component, locked = COMPONENTS[request.name], self.locked.get(request.name, ())
            pins = component.candidates(request, self.policy, locked)
            pins += [pin for pin in locked if component.keeps_locked(request) and fits(request, pin)]
            releases = {(order(pin.version), pin.variant or ""): pin for pin in pins}
            self._candidates[request] = [releases[key] for key in sorted(releases, reverse=True)]
        return self._candidates[request]

    def unbounded(self, request: Request) -> list[Pin]:
        """Return the releases that the index or the package source has, whatever the range."""
        if getattr(request.settings, "url", None):
            return self.candidates(request)
        return Resolver(replace(self.policy, refresh=False), self.locked).candidates(replace(request, range=Range()))

    def options(self, request: Request, before: Sequence[Pins], everything: bool) -> list[Pin]:
        """Return the pins to try, starting with those that change the lock least."""
        earlier = [pins[request.name] for pins in before if request.name in pins]
        kept = [pin for pin in earlier if fits(request, pin)]
        if not kept and not COMPONENTS[request.name].ranged:
            kept = [pin for pin in self.locked.get(request.name, ()) if fits(request, pin)]
        live = self.policy.refresh and COMPONENTS[request.name].reads_feed(request)
        if kept and not everything and not live:
            return kept
        versions = [pin.version for pin in earlier]
        others = sorted(self.candidates(request), key=lambda pin: pin.version not in versions)
        found = kept + [pin for pin in others if pin not in kept]
        if not found:
            raise self._no_release(request)
        return found

    def _no_release(self, request: Request) -> Refused:
        known = newest_of_each_series([pin.version for pin in self.unbounded(request)])
        wanted = f"{request.name} {request.range.text}"
        wanted += "".join(f" with {key} {value}" for key, value in _narrowing(request).items())
        fix = f"Known releases include {', '.join(known[-20:])}." if known else "Check its settings and platforms."
        fix = f"{fix} {COMPONENTS[request.name].numbering}".rstrip()
        if COMPONENTS[request.name].reads_feed(request) and not self.policy.refresh:
            fix += " `winchain lock --refresh` asks the vendor for more."
        return request.place.refuse(f"no known release matches {wanted}.", fix)

    def resolve(
        self, requests: Mapping[str, Request], rules: Rules, before: Sequence[Pins], bump: str | None = None
    ) -> dict[str, Pin]:
        """Return a pin for each request, perhaps still without its files, or raise Clash."""
        pins = self._constrained(requests, rules, before, bump)
        for name, request in requests.items():
            if name not in pins:
                request = in_context(request, pins)
                newest = self.candidates(request) if name == bump else ()
                pins[name] = (newest or self.options(request, before, everything=False))[0]
        broken = rules.clashes(pins)
        if broken:
            raise Clash(pins, broken)
        return {name: pins[name] for name in requests}

    def _constrained(
        self, requests: Mapping[str, Request], rules: Rules, before: Sequence[Pins], bump: str | None
    ) -> dict[str, Pin]:
        """Choose the pins that rules constrain.

        It first tries those that are locked, which asks no package source, and then all releases.
        """
        for everything in (False, True):
            options = {name: self.options(requests[name], before, everything) for name in rules.constrained}
            settled = [name for name in options if any(pins.get(name) == options[name][0] for pins in before)]
            options = {name: options[name] for name in (*settled, *options)}
            if bump in options:
                options = {bump: self.candidates(requests[bump])} | {n: o for n, o in options.items() if n != bump}
                # An older release is taken only if the newest fails with all releases of the others.
                tries = [options | {bump: [pin]} for pin in options[bump][: None if everything else 1]]
            else:
                tries = [options]
            for attempt in tries:
                pins = choose(attempt, rules)
                if pins is not None:
                    return pins
        raise closest_clash(options, rules)

    def held_back(self, request: Request, pins: Pins, requests: Mapping[str, Request], rules: Rules) -> Iterator[str]:
        """Yield the reasons why releases newer than the pin were not taken."""
        name = request.name
        if not COMPONENTS[name].ranged:
            return
        newer = [pin for pin in self.candidates(request) if order(pin.version) > order(pins[name].version)]
        if newer:
            options = {other: self.options(requests[other], [pins], True) for other in rules.constrained}
            options[name] = [pin for pin in newer if pin.version == newer[0].version]
            yield f"{newer[0].version} is held back: {closest_clash(options, rules)}"
        for newest in self.unbounded(request)[:1]:
            if order(newest.version) > order(pins[name].version) and not COMPONENTS[name].allows(request, newest):
                yield f'{newest.version} is outside the range "{request.range.text}".'

    def nearest(self, requests: Mapping[str, Request], rules: Rules, clash: Clash) -> Iterator[str]:
        """Yield working sets that leave as few of the user's ranges as possible, and leave them by the least."""
        names = rules.constrained
        for count in (1, 2):
            found = False
            for freed in combinations(names, count):
                options = {name: self._by_distance(requests[name], clash.pins[name]) for name in freed}
                options |= {name: self.candidates(requests[name]) for name in names if name not in freed}
                pins = choose(options, rules)
                if pins and not rules.clashes({**clash.pins, **pins}):
                    found = True
                    changes = " and ".join(f'{name} = "{pins[name].version}"' for name in freed)
                    yield f"{changes} gives {', '.join(f'{name} {pins[name].label}' for name in names)}"
            if found:
                return

    def _by_distance(self, request: Request, wanted: Pin) -> list[Pin]:
        narrowing = _narrowing(request)
        if narrowing:
            request = replace(request, settings=replace(request.settings, **dict.fromkeys(narrowing)), inputs="widened")
        pins = self.unbounded(request)
        versions = sorted({wanted.version, *(pin.version for pin in pins)}, key=order)
        return sorted(pins, key=lambda pin: abs(versions.index(pin.version) - versions.index(wanted.version)))

    def complete(self, request: Request, pin: Pin, retry: bool) -> Pin:
        """Return the pin with its files and hashes.

        With `retry`, it also looks up what an earlier lock had to leave out.
        """
        key, component = (request.name, pin), COMPONENTS[request.name]
        if key not in self._completed:
            new = pin not in (locked := self.locked.get(request.name, ()))
            errors: list[WinchainError] = []
            left_out = {}
            for platform in request.platforms:
                gap = component.gap(pin, platform)
                if gap and (new or retry):
                    try:
                        pin = component.fill(pin, request, platform, self.policy)
                    except WinchainError as error:
                        errors.append(error)
                        if platform not in request.spare_platforms:
                            left_out[f"{request.name} {pin.version} lacks {gap}"] = error
            # A package without any file is no pin. A lost look-up must not erase a known digest either.
            needs_files = component.ranged or isinstance(component, Packaged)
            if errors and new and not pin.files and (needs_files or any(fits(request, earlier) for earlier in locked)):
                raise errors[0]
            self.left_out |= left_out
            self._completed[key] = pin
        return self._completed[key]


def _narrowing(request: Request) -> dict[str, str]:
    return {key: value for key in COMPONENTS[request.name].narrowing if (value := getattr(request.settings, key))}


def closest_clash(options: Mapping[str, Sequence[Pin]], rules: Rules) -> Clash:
    """Return the combination that breaks the fewest rules."""
    sets = (dict(zip(options, pins, strict=True)) for pins in product(*options.values()))
    pins = min(sets, key=lambda pins: len(rules.clashes(pins)))
    return Clash(pins, rules.clashes(pins))
