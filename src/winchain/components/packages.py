"""Components that come from a conda channel or the package index, with their dependencies."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, ClassVar

from winchain import store
from winchain.agent.runner import machine
from winchain.components import releases
from winchain.components.component import Component, FeedPolicy, Request, Versioned
from winchain.config.pins import File, Pin
from winchain.config.typed import Shape
from winchain.config.versions import order, series
from winchain.plan import Probe
from winchain.store.tools import ToolInstall
from winchain.toolchain.description import Machines, Setup


class Packaged(Component):
    """A component whose pin has one version, with separate files for each platform."""

    banner: ClassVar[str] = ""  # finds the version in what its program says to --version
    banner_parts: ClassVar[int] = 3  # how many of the package's numbers that has

    def versions(self, request: Request, platform: str, policy: FeedPolicy, locked: Sequence[Pin]) -> set[str]:
        raise NotImplementedError

    def files(self, version: str, request: Request, platform: str, policy: FeedPolicy) -> tuple[File, ...]:
        raise NotImplementedError

    def programs(self, pin: Pin, machines: Machines) -> str:
        """Return the folder that goes on PATH, for a tool with a `banner`."""
        raise NotImplementedError

    def probes(self, pin: Pin, machines: Machines) -> tuple[Probe, ...]:
        argv = (f"{self.programs(pin, machines)}/{self.name}@{{exe}}", "--version")
        return (Probe(self.name, series(pin.version, self.banner_parts), self.banner, argv),)

    def setup(self, pin: Pin, machines: Machines) -> Setup:
        return Setup(paths={"PATH": [self.programs(pin, machines)]}) if self.banner else Setup()

    def candidates(self, request: Request, policy: FeedPolicy, locked: Sequence[Pin]) -> list[Pin]:
        """Return the versions that the most platforms have in common, this machine's first."""
        common: set[str] = set()
        for platform in sorted(request.platforms, key=lambda name: name != machine.platform()):
            offered = self.versions(request, platform, policy, locked)
            offered = {version for version in offered if order(version).release != (0,) and version in request.range}
            common = (common & offered) or common or offered
        return [Pin(version, request.inputs) for version in common]

    def fill(self, pin: Pin, request: Request, platform: str, policy: FeedPolicy) -> Pin:
        if pin.files_for(platform):
            return super().fill(pin, request, platform, policy)
        files = (*pin.files, *self.files(pin.version, request, platform, policy))
        return replace(pin, files=tuple(sorted(files, key=lambda file: file.platform or "")))


Channel = Annotated[str, Shape(r"\w[\w.-]*(/\w[\w.-]*)*", "a channel's name, not its address")]


@dataclass(frozen=True)
class FromChannel(Versioned):
    channel: Channel = "conda-forge"


class Conda(Packaged):
    """A component from a conda channel, except on the platforms for which `feed` has the makers' own build."""

    settings: ClassVar[type] = FromChannel
    extras: ClassVar[tuple[str, ...]] = ()
    feed: ClassVar[releases.Feed]
    feed_platforms: ClassVar[tuple[str, ...]] = ()
    renames: ClassVar[tuple[tuple[str, str], ...]] = ()

    def package(self, request: Request, platform: str) -> str:
        return self.name

    def suits(self, request: Request, build: str) -> bool:
        """Return whether a package with this build string will do."""
        return True

    def spec(self, request: Request, platform: str, version: str) -> str:
        return f"{self.package(request, platform)} =={version}"

    def versions(self, request: Request, platform: str, policy: FeedPolicy, locked: Sequence[Pin]) -> set[str]:
        if platform in self.feed_platforms:
            known = releases.known(self.name, self.feed, request, policy, locked)
            return {pin.version for pin in known if pin.files_for(platform)}
        builds = store.channels.builds(request.settings.channel, self.package(request, platform), platform)
        return {build.version for build in builds if self.suits(request, build.name)}

    def files(self, version: str, request: Request, platform: str, policy: FeedPolicy) -> tuple[File, ...]:
        if platform in self.feed_platforms:
            known = releases.known(self.name, self.feed, request, policy, ())
            found = [pin.files_for(platform) for pin in known if pin.version == version]
            if not any(found):
                raise request.place.refuse(
                    f"no build of {self.name} {version} for {platform} is known.",
                    "Choose another version, or run `winchain lock --refresh`.",
                )
            return found[0]
        specs = [self.spec(request, platform, version), *self.extras]
        return store.channels.solve(request.settings.channel, specs, platform)

    def install(self, pin: Pin, machines: Machines) -> ToolInstall:
        files, probes = pin.files_for(machines.platform), self.probes(pin, machines)
        if machines.platform in self.feed_platforms:
            return ToolInstall(self.name, pin.version, "archives", files, self.renames, probes=probes)
        return ToolInstall(self.name, pin.version, "conda", files, probes=probes)


class Wheels(Packaged):
    """A component from wheels that hold programs or C libraries. They are unzipped, and Python never imports them."""

    def requirements(self, request: Request) -> list[str]:
        return [self.name]

    def wheel_platform(self, request: Request, platform: str) -> str:
        return platform

    def versions(self, request: Request, platform: str, policy: FeedPolicy, locked: Sequence[Pin]) -> set[str]:
        return store.indexes.versions(self.requirements(request)[0], self.wheel_platform(request, platform))

    def files(self, version: str, request: Request, platform: str, policy: FeedPolicy) -> tuple[File, ...]:
        wanted = [f"{name}=={version}" for name in self.requirements(request)]
        return store.solving.wheels(wanted, self.wheel_platform(request, platform), "3.12")

    def install(self, pin: Pin, machines: Machines) -> ToolInstall:
        renames = ((r"^[^/]+\.data/(data/)?", ""),)
        files = pin.files_for(machines.platform)
        return ToolInstall(self.name, pin.version, "archives", files, renames, probes=self.probes(pin, machines))
