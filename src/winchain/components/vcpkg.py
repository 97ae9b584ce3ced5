"""vcpkg at one commit, which fixes the version of every port."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated

from winchain.components.component import Component, FeedPolicy, Request
from winchain.config.pins import Pin
from winchain.config.typed import Shape
from winchain.store import git
from winchain.store.tools import ToolInstall
from winchain.toolchain.description import Machines, Setup

REPOSITORY = "https://github.com/microsoft/vcpkg"


@dataclass(frozen=True)
class VcpkgSettings:
    version: Annotated[str, Shape(r"[0-9a-f]{7,40}|\d{4}\.[\d.-]+", "a commit, or a tag such as 2025.06.13")]


class Vcpkg(Component):
    name = "vcpkg"
    notes = "https://github.com/microsoft/vcpkg/releases"
    settings = VcpkgSettings
    ranged = False
    not_mirrored = "what vcpkg's ports download: use X_VCPKG_ASSET_SOURCES"

    def candidates(self, request: Request, policy: FeedPolicy, locked: Sequence[Pin]) -> list[Pin]:
        version = request.settings.version
        return [Pin(version, request.inputs, commit=version if git.is_commit(version) else None)]

    def gap(self, pin: Pin, platform: str) -> str | None:
        return None if pin.commit else "its full commit"

    def fill(self, pin: Pin, request: Request, platform: str, policy: FeedPolicy) -> Pin:
        find = git.resolve if "." in pin.version else git.expand
        return replace(pin, commit=find(REPOSITORY, pin.version, policy.offline))

    def install(self, pin: Pin, machines: Machines) -> ToolInstall:
        return ToolInstall(self.name, pin.version, "git", arguments=(REPOSITORY, pin.commit or ""))

    def setup(self, pin: Pin, machines: Machines) -> Setup:
        return Setup(env={"VCPKG_DISABLE_METRICS": "1"}, pass_env=["VCPKG_BINARY_SOURCES", "X_VCPKG_ASSET_SOURCES"])
