"""The base of a Linux image, for cross builds with the portable toolchain."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from winchain.components.component import Component, FeedPolicy, Request
from winchain.config.pins import Pin
from winchain.config.typed import Shape

Image = Annotated[
    str,
    Shape(r"[a-z0-9][\w.:/-]*(@sha256:[0-9a-f]{64})?", "an image such as team/base:1 or team/base@sha256:..."),
]


@dataclass(frozen=True)
class LinuxSettings:
    image: Image


class Linux(Component):
    name = "linux"
    settings = LinuxSettings
    short_form = "image"
    ranged = False
    not_mirrored = "the base image {}: push the built image to a registry"
    disk = 1

    def candidates(self, request: Request, policy: FeedPolicy, locked: Sequence[Pin]) -> list[Pin]:
        name, _, digest = request.settings.image.partition("@")
        return [Pin(re.sub(r"[:/]", "-", name), request.inputs, digest=digest or None)]

    def gap(self, pin: Pin, platform: str) -> str | None:
        return None
