"""The Python packages that a build and its tests need, as a folder of wheels."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated

from winchain import store
from winchain.components.component import FeedPolicy, Request
from winchain.components.packages import Packaged
from winchain.config.pins import File, Pin
from winchain.config.typed import Shape
from winchain.store.tools import ToolInstall
from winchain.toolchain.description import Machines

Requirement = Annotated[str, Shape(r"\w[\w.-]*(\[[\w., -]*\])?( *[<>=!~(;][^@\r\n]*)?", "a package and its range")]

Index = Annotated[str, Shape(r"(https?|file)://[^@/\s]*(/[^\s?#]*)?", "an address with no password and no query")]
CUDA_TAG = "@{cuda-tag}"  # in the address of an index: cu130 for CUDA 13.0


@dataclass(frozen=True)
class FromIndex:
    """A requirement that comes from an index of its own, which serves no other package."""

    package: Requirement
    index: Index


@dataclass(frozen=True)
class RequirementsSettings:
    packages: tuple[Requirement | FromIndex, ...]

    @property
    def texts(self) -> list[str]:
        return [each.package if isinstance(each, FromIndex) else each for each in self.packages]

    @property
    def own_indexes(self) -> dict[str, str]:
        """Return the address of each index that a requirement names, by the package's name."""
        return {
            store.solving.name_of(each.package): each.index for each in self.packages if isinstance(each, FromIndex)
        }

    @property
    def follows_cuda(self) -> bool:
        return any(isinstance(each, FromIndex) and CUDA_TAG in each.index for each in self.packages)


class Requirements(Packaged):
    name = "requirements"
    settings = RequirementsSettings
    short_form = "packages"
    ranged = False
    more_facts = ("torch-cuda",)

    def facts(self, pin: Pin) -> dict[str, str]:
        """Return the facts of the wheels for Windows, where there are any."""
        files = [file for file in pin.files if file.platform == "win-64"] or pin.files
        versions = {file.name or "": file.version or "" for file in files}
        facts = super().facts(pin)
        if "torch" in versions:
            runtimes = [version for name, version in versions.items() if name.startswith("nvidia-cuda-runtime")]
            named = re.search(r"\+cu(\d\d)(\d)", versions["torch"])
            facts["torch-cuda"] = f"{named[1]}.{named[2]}" if named else runtimes[0] if runtimes else "0"
        return facts

    def candidates(self, request: Request, policy: FeedPolicy, locked: Sequence[Pin]) -> list[Pin]:
        if not request.python or not request.settings.packages:
            raise request.place.refuse("it needs a python, and a package.", 'Add python = "3.12.*", or remove it.')
        if request.settings.follows_cuda and not request.cuda:
            raise request.place.refuse(f"{CUDA_TAG} needs a cuda in the toolchain.", "Add one, or write the tag out.")
        return [Pin(f"py{request.python}", request.inputs)]

    def files(self, version: str, request: Request, platform: str, policy: FeedPolicy) -> tuple[File, ...]:
        tag = "cu" + request.cuda.replace(".", "")
        own = {name: index.replace(CUDA_TAG, tag) for name, index in request.settings.own_indexes.items()}
        return store.solving.packages(request.settings.texts, platform, request.python, own, policy.offline)

    def install(self, pin: Pin, machines: Machines) -> ToolInstall:
        files = tuple(replace(file, platform=None) for file in pin.files_for(machines.platform))
        return ToolInstall(self.name, pin.version, "files", files)
