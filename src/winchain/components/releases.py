"""The vendors' releases: the index that ships in the package, and the live feeds on top of it."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import ClassVar, Protocol

from winchain.components.component import Component, FeedPolicy, Request, Versioned
from winchain.components.feeds import FeedAccess
from winchain.config.pins import File, Pin
from winchain.config.typed import Address, Sha256
from winchain.config.versions import order, series
from winchain.errors import Failed, NotFound, Unreachable
from winchain.terminal import warn

INDEX = Path(__file__).with_name("index")


class Feed(Protocol):
    def versions(self, access: FeedAccess) -> Sequence[str]: ...

    def release(self, version: str, access: FeedAccess) -> Sequence[Pin]:
        """Return one pin for each variant of a release. Raise NotFound for a version that the vendor does not have."""


@cache
def indexed(name: str) -> tuple[Pin, ...]:
    rows = json.loads((INDEX / f"{name}.json").read_bytes())
    return tuple(Pin(**{**row, "files": tuple(File(**file) for file in row["files"])}) for row in rows)


def newest_of_each_series(versions: Sequence[str]) -> list[str]:
    return list({series(version): version for version in sorted(versions, key=order)}.values())


@cache
def warn_of_index(name: str, cause: str) -> None:
    date = json.loads((INDEX / "dates.json").read_bytes())[name]
    newest = max((pin.version for pin in indexed(name)), key=order)
    warn(
        f"The live feed of {name} is out of reach: {cause}\n"
        f"  Using winchain's index of {date}, which ends at {name} {newest}. There may be newer releases."
    )


def known(name: str, feed: Feed, request: Request, policy: FeedPolicy, locked: Sequence[Pin]) -> list[Pin]:
    """Return the releases in the index, and those of the live feed if `policy` asks for it or the index lacks an exact version."""
    pins = list(indexed(name))
    locked = [
        pin for pin in locked if any(file.url or file.is_debian for file in pin.files)
    ]  # not those from a channel
    live: list[Pin] = []
    exact = request.range.exact

    def at_hand(version: str) -> bool:
        spellings = (spelling for pin in [*pins, *locked] for spelling in (pin.version, series(pin.version, 3)))
        return any(order(version) in (order(spelling), order(spelling.partition("+")[0])) for spelling in spellings)

    def listed(access: FeedAccess) -> list[str]:
        return [v for v in feed.versions(access) if v in request.range or series(v, 3) in request.range]

    if policy.refresh:
        access = FeedAccess(policy.offline)
        offered = listed(access)
        again = {pin.version for pin in locked} & set(offered)
        for version in sorted(again | {v for v in newest_of_each_series(offered) if not at_hand(v)}):
            live += feed.release(version, access)
    elif exact and not at_hand(exact):
        try:
            live += feed.release(exact, FeedAccess(policy.offline))
        except NotFound:
            pass
        except Unreachable as error:
            newest = newest_of_each_series([pin.version for pin in pins])
            raise Unreachable(
                f"{name} {exact} is not in winchain's index, and its look-up failed: {error.cause}",
                f"{error.fix} Or choose from the index: {', '.join(newest)}.",
            ) from None
    elif name in policy.live and not policy.offline and not exact:
        oldest = min((order(pin.version) for pin in locked), default=order("0"))
        try:
            access = FeedAccess(quick=True)
            for version in newest_of_each_series(listed(access)):
                if order(version) > oldest and not at_hand(version):
                    with suppress(NotFound):  # listed, but not published for Windows
                        live += feed.release(version, access)
        except Unreachable as error:
            warn_of_index(name, error.cause)
    hashes = {file.url: file.sha256 for pin in locked for file in pin.files if file.sha256}
    for file in (file for pin in live for file in pin.files if file.url):
        if hashes.get(file.url, file.sha256) != file.sha256:
            raise Failed(
                f"The SHA-256 of {file.url} changed from {hashes[file.url]} to {file.sha256}.",
                "Find out why. To accept the new file, delete its pin and run `winchain lock --refresh`.",
            )
    fresh = {(pin.version, pin.edition) for pin in live}
    return live + [pin for pin in pins if (pin.version, pin.edition) not in fresh]


@dataclass(frozen=True)
class PrivateReleases(Versioned):
    """The settings of a component whose file the user may supply."""

    url: Address | None = None
    sha256: Sha256 | None = None


class Vendor(Component):
    """A component from a vendor's own site."""

    settings: ClassVar[type] = PrivateReleases
    windows_only = True
    feed: ClassVar[Feed]

    def reads_feed(self, request: Request) -> bool:
        return True

    def adapt(self, release: Pin, request: Request) -> Pin | None:
        """Return the release with the user's settings, or None if it cannot meet them."""
        return release

    def candidates(self, request: Request, policy: FeedPolicy, locked: Sequence[Pin]) -> list[Pin]:
        settings = request.settings
        if settings.url:
            if not request.range.exact:
                raise request.place.refuse("a file of your own needs an exact version.", "State its version.")
            file = File(url=settings.url, sha256=settings.sha256 and settings.sha256.lower())
            releases = [Pin(request.range.exact, files=(file,))]
        elif settings.sha256:
            raise request.place.refuse("sha256 goes with url.", "Add the url, or remove the hash.")
        else:
            releases = known(self.name, self.feed, request, policy, locked)
        adapted = (self.adapt(release, request) for release in releases if self.allows(request, release))
        return [replace(pin, inputs=request.inputs) for pin in adapted if pin]
