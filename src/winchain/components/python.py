"""Python: conda-forge's, and python.org's NuGet package for Windows on Arm."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from winchain.components.component import FeedPolicy, Proof, Request
from winchain.components.feeds import NuGet
from winchain.components.packages import Conda, FromChannel
from winchain.config.pins import Pin
from winchain.config.versions import series
from winchain.plan import Probe
from winchain.toolchain.description import Machines, Setup

# https://docs.python.org/3/using/windows.html#the-nuget-org-packages
_FOR_ARM = NuGet("pythonarm64", "win-arm64")
_FREE_THREADED = "free-threaded"


def interpreter(machines: Machines) -> str:
    """Return the interpreter's path inside the component's folder."""
    return "python.exe" if machines.on_windows else "bin/python"


def abi_version(pin: Pin) -> str:
    """Return the version that names the ABI, such as 3.12, or 3.14t for a free-threaded build."""
    return series(pin.version) + ("t" if pin.variant == _FREE_THREADED else "")


@dataclass(frozen=True)
class PythonSettings(FromChannel):
    free_threaded: bool = False


class Python(Conda):
    name = "python"
    settings = PythonSettings
    extras = ("pip",)
    feed = _FOR_ARM
    feed_platforms = ("win-arm64",)
    renames = (("^(?!tools/).*", ""), ("^tools/", ""))

    def spelt_out(self, table: dict[str, Any]) -> dict[str, Any]:
        found = re.fullmatch(r"(3\.\d+)(\.\d+|\.\*)?t", str(table.get("version")))
        return table | {"version": found[1] + (found[2] or ".*"), _FREE_THREADED: True} if found else table

    def release_notes(self, pin: Pin) -> str:
        return f"https://docs.python.org/release/{pin.version}/whatsnew/changelog.html"

    def suits(self, request: Request, build: str) -> bool:
        return bool(re.search(r"_cp\d+t$", build)) is request.settings.free_threaded

    def spec(self, request: Request, platform: str, version: str) -> str:
        return f"python =={version}" + (
            f" *_cp{series(version).replace('.', '')}t" if request.settings.free_threaded else ""
        )

    def candidates(self, request: Request, policy: FeedPolicy, locked: Sequence[Pin]) -> list[Pin]:
        is_for_arm = not set(self.feed_platforms).isdisjoint(request.platforms)
        if is_for_arm and request.settings.free_threaded:
            raise request.place.refuse("winchain has no free-threaded Python for Windows on Arm.", "Use the usual one.")
        pins = super().candidates(request, policy, locked)
        if is_for_arm:  # its address is known without a network, though its hash is not
            return [pin if pin.files else replace(pin, files=(_FOR_ARM.file(pin.version),)) for pin in pins]
        return [replace(pin, variant=_FREE_THREADED) for pin in pins] if request.settings.free_threaded else pins

    def probes(self, pin: Pin, machines: Machines) -> tuple[Probe, ...]:
        return (Probe("python", pin.version, r"Python (\S+)", (f"@{{python}}/{interpreter(machines)}", "-V")),)

    def gap(self, pin: Pin, platform: str) -> str | None:
        if any(file.filename.endswith(".exe") for file in pin.files_for(platform)):
            return f"a package for {platform}, in place of its installer"
        return super().gap(pin, platform)

    def fill(self, pin: Pin, request: Request, platform: str, policy: FeedPolicy) -> Pin:
        """Return the completed pin.

        On Arm it gets the NuGet package, in place of the installer that a lock of schema 1 may name.
        """
        if platform in self.feed_platforms:
            others = [file for file in pin.files if file.platform != platform]
            pin = replace(pin, files=(*others, _FOR_ARM.file(pin.version)))
        return super().fill(pin, request, platform, policy)

    def setup(self, pin: Pin, machines: Machines) -> Setup:
        folders = ["", "/Library/bin", "/Scripts"] if machines.on_windows else ["/bin"]
        return Setup(paths={"PATH": ["@{python}" + folder for folder in folders]})

    def proofs(self, pin: Pin, machines: Machines) -> list[Proof]:
        release, flags = abi_version(pin), ["-DPy_GIL_DISABLED=1"] if pin.variant else []
        proof = Proof("python-extension", "extension.cpp", pin.version, flags=flags, extension=True)
        if machines.cross or (machines.on_windows and machines.arch != machines.processor):
            return [
                replace(
                    proof,
                    impossible="The toolchain's Python runs on this machine, but the compiler builds for another.",
                )
            ]
        if machines.on_windows:
            library = f"@{{python}}/libs/python{release.replace('.', '')}.lib"
            return [replace(proof, includes=["@{python}/include"], libraries=[library])]
        return [replace(proof, includes=[f"@{{python}}/include/python{release}"])]
