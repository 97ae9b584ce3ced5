"""The base of a Windows image: a tag of Server Core, pinned by digest."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated

from winchain.components import feeds
from winchain.components.component import Component, FeedPolicy, Request
from winchain.config.pins import Pin
from winchain.config.typed import Shape
from winchain.errors import NotFound

REPOSITORY = "mcr.microsoft.com/windows/servercore"
BUILDS = {"ltsc2019": 17763, "ltsc2022": 20348, "ltsc2025": 26100}
_MANIFESTS = (
    "application/vnd.docker.distribution.manifest.list.v2+json, application/vnd.oci.image.index.v1+json, "
    "application/vnd.docker.distribution.manifest.v2+json, application/vnd.oci.image.manifest.v1+json"
)
Tag = Annotated[
    str,
    Shape(
        r"ltsc20(19|22|25)(-[\w.-]+)?|10\.0\.\d{5}\.\d+(-amd64)?",
        "a Server Core tag: ltsc2019, ltsc2022, ltsc2025, or a build such as 10.0.20348.4294",
    ),
]


@dataclass(frozen=True)
class WindowsSettings:
    version: Tag


def build_of(tag: str) -> int:
    return BUILDS.get(tag[:8]) or int(tag.split(".")[2])


class Windows(Component):
    name = "windows"
    settings = WindowsSettings
    ranged = False
    not_mirrored = "the base image {}: push the built image to a registry"
    windows_only = True
    disk = 8
    more_facts = ("windows-build",)

    def facts(self, pin: Pin) -> dict[str, str]:
        return {"windows": pin.version, "windows-build": str(build_of(pin.version))}

    def candidates(self, request: Request, policy: FeedPolicy, locked: Sequence[Pin]) -> list[Pin]:
        return [Pin(request.settings.version, request.inputs)]

    def gap(self, pin: Pin, platform: str) -> str | None:
        return None if pin.digest else "the image's digest"

    def fill(self, pin: Pin, request: Request, platform: str, policy: FeedPolicy) -> Pin:
        url = f"https://{REPOSITORY.replace('/', '/v2/', 1)}/manifests/{pin.version}"
        try:
            response = feeds.FeedAccess(policy.offline).page(url, {"Accept": _MANIFESTS})
        except NotFound as error:
            raise NotFound(f"{REPOSITORY} has no tag {pin.version}: {error.cause}", "Check the tag.") from None
        with feeds.explaining_bad_feed(url):
            if response.json()["schemaVersion"] != 2:
                raise ValueError("not a version 2 manifest")
        return replace(pin, digest="sha256:" + hashlib.sha256(response.content).hexdigest())
