"""What CUDA and cuDNN share. For Windows they also come as NVIDIA's own wheels, from the user's package index."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

from winchain import store
from winchain.components.component import FeedPolicy, Request
from winchain.components.releases import PrivateReleases
from winchain.components.windows_or_linux import WindowsOrLinux
from winchain.config.pins import File, Pin
from winchain.config.versions import order, series
from winchain.errors import Refused

_WINDOWS = "win-64"
# These give the wheels the layout of NVIDIA's archives.
WHEEL_RENAMES = (("^nvidia/[^/]+/", ""), ("^bin/x86_64/", "bin/x64/"), (r"^\.metadata/.*", ""))


@dataclass(frozen=True)
class NvidiaSettings(PrivateReleases):
    wheels: bool = False


def is_from_wheels(pin: Pin) -> bool:
    return any(file.filename.endswith(".whl") for file in pin.files)


def licences(name: str) -> list[str]:
    """Return patterns for the licence, which an archive has at its top, and a wheel in its .dist-info folder."""
    return [f"@{{{name}}}/LICENSE", f"@{{{name}}}/*.dist-info/**/L[iI][cC][eE][nN][sS][eE]*"]


def published(package: str) -> dict[str, str]:
    """Return NVIDIA's releases, each with the version of its newest wheel: 13.0.3 is 13.0.3.0 there."""
    versions = sorted(store.indexes.versions(package, _WINDOWS), key=order)
    return {series(version, 3): version for version in versions if not order(version).is_prerelease}


def solve(requirement: str, request: Request) -> tuple[File, ...]:
    try:
        return store.solving.wheels([requirement], _WINDOWS, "3.12")
    except Refused as error:
        raise request.place.refuse(error.cause, "Choose a release whose Windows wheels your index has.") from None


class Nvidia(WindowsOrLinux):
    settings: ClassVar[type] = NvidiaSettings
    windows_settings = (*WindowsOrLinux.windows_settings, "wheels")

    def wheel_releases(self, request: Request) -> list[Pin]:
        """Return the releases that the package index has, without their files."""
        raise NotImplementedError

    def wheel_files(self, pin: Pin, request: Request) -> tuple[File, ...]:
        raise NotImplementedError

    def reads_feed(self, request: Request) -> bool:
        return super().reads_feed(request) and not request.settings.wheels

    def candidates(self, request: Request, policy: FeedPolicy, locked: Sequence[Pin]) -> list[Pin]:
        if request.on_linux or not request.settings.wheels:
            return super().candidates(request, policy, locked)
        if request.settings.url or request.settings.sha256:
            raise request.place.refuse("wheels and url each say where the files come from.", "Keep one of them.")
        releases = self.wheel_releases(request)
        return [replace(pin, inputs=request.inputs) for pin in releases if self.allows(request, pin)]

    def fill(self, pin: Pin, request: Request, platform: str, policy: FeedPolicy) -> Pin:
        if request.settings.wheels and not pin.files:
            return replace(pin, files=self.wheel_files(pin, request))
        return super().fill(pin, request, platform, policy)
