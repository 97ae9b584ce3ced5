"""Wine, from Debian's packages. They bring their own C library, so they run on any x64 Linux."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from winchain import store
from winchain.components import releases
from winchain.components.component import Component, FeedPolicy, Request
from winchain.components.feeds import FeedAccess
from winchain.config.pins import Pin
from winchain.errors import NotFound
from winchain.store.tools import ToolInstall
from winchain.toolchain.description import Machines

PLATFORM = "linux-64"
_SUITE = "trixie"
# Only what these programs load. Their declared dependencies would add sound, graphics and printing.
_PACKAGES = {
    "wine": "wine64 libwine libz-mingw-w64 libc6 libc-bin libgcc-s1 libunwind8 liblzma5",
    "its fonts": "libfreetype6 libbrotli1 libbz2-1.0 libpng16-16t64 zlib1g",
    "patchelf": "patchelf libstdc++6",
    # cl /Zi reaches the PDB server through Wine's RPC, which logs in with this program.
    "ntlm_auth": """
        winbind samba-libs libbsd0 libcap2 libffi8 libgmp10 libgnutls30t64 libhogweed6t64 libicu76 libidn2-0
        libjansson4 libkeyutils1 libldap2 libldb2 libmd0 libnettle8t64 libp11-kit0 libpopt0 libsasl2-2 libssl3t64
        libsystemd0 libtalloc2 libtasn1-6 libtdb1 libtevent0t64 libunistring5 libwbclient0 libzstd1
    """,
}
NAMES = tuple(name for names in _PACKAGES.values() for name in names.split())


@cache
def _current(access: FeedAccess) -> Pin:
    """Return Debian's current Wine.

    Its version names Debian's point release, as in 10.0+deb13.2, as the libraries change with that.
    """
    point_release, files = store.debian.packages(_SUITE, NAMES, access.offline, access.quick)
    debians = next(file.version or "" for file in files if file.name == "libwine")
    upstream = re.split(r"[~+-]", debians)[0]
    return Pin(f"{upstream}+deb{point_release}", files=tuple(replace(file, platform=PLATFORM) for file in files))


class DebianStable:
    def versions(self, access: FeedAccess) -> list[str]:
        return [_current(access).version]

    def release(self, version: str, access: FeedAccess) -> list[Pin]:
        current = _current(access)
        if version not in (current.version, current.version.partition("+")[0]):
            raise NotFound(f"Debian's {_SUITE} has Wine {current.version}.")
        return [current]


def packages(pin: Pin) -> ToolInstall:
    """Return Wine's packages, still packed.

    The runner unpacks them where they will run, as Wine has to be fitted to its folder.
    """
    return ToolInstall("wine", pin.version, "files", pin.files)


class WineComponent(Component):
    name = "wine"
    disk = 2
    notes = "https://gitlab.winehq.org/wine/wine/-/releases"
    feed = DebianStable()

    def reads_feed(self, request: Request) -> bool:
        return True

    def candidates(self, request: Request, policy: FeedPolicy, locked: Sequence[Pin]) -> list[Pin]:
        known = releases.known(self.name, self.feed, request, policy, locked)
        return [replace(pin, inputs=request.inputs) for pin in known if pin.version in request.range]

    def gap(self, pin: Pin, platform: str) -> str | None:
        """Return what the pin lacks on x64 Linux. Other platforms need no Wine."""
        return super().gap(pin, platform) if platform == PLATFORM else None

    def install(self, pin: Pin, machines: Machines) -> ToolInstall | None:
        return packages(pin) if machines.platform == PLATFORM and machines.cross else None
