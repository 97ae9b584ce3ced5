"""Vendors' components that come from the vendor's site for Windows, and from conda-forge for Linux."""

from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar

from winchain.components.component import FeedPolicy, Request
from winchain.components.releases import Vendor
from winchain.config.pins import File, Pin

CHANNEL = "conda-forge"
LINUX = "linux-64"


class WindowsOrLinux(Vendor):
    """A vendor's component for which one key, with the vendor's own version numbers, serves both systems."""

    linux_platform = LINUX
    windows_settings: ClassVar[tuple[str, ...]] = ("url", "sha256")

    def linux_releases(self) -> list[Pin]:
        """Return the releases that the channel has, without their files."""
        raise NotImplementedError

    def linux_files(self, pin: Pin, request: Request) -> tuple[File, ...]:
        raise NotImplementedError

    def reads_feed(self, request: Request) -> bool:
        return not request.on_linux

    def candidates(self, request: Request, policy: FeedPolicy, locked: Sequence[Pin]) -> list[Pin]:
        if not request.on_linux:
            return super().candidates(request, policy, locked)
        for key in self.windows_settings:
            if getattr(request.settings, key) != getattr(self.settings(), key):
                raise (request.place / key).refuse(
                    f"{key} is a setting for Windows. On Linux, {self.name} comes from {CHANNEL}.", "Remove it."
                )
        return [replace(pin, inputs=request.inputs) for pin in self.linux_releases() if self.allows(request, pin)]

    def fill(self, pin: Pin, request: Request, platform: str, policy: FeedPolicy) -> Pin:
        if request.on_linux:
            return replace(pin, files=self.linux_files(pin, request))
        return super().fill(pin, request, platform, policy)
