"""libuv's source. The PyTorch recipe builds it with the locked compiler, for x64 and Arm alike."""

from winchain.components.feeds import FeedListing
from winchain.components.releases import Vendor
from winchain.config.pins import Pin
from winchain.config.versions import series
from winchain.plan import Probe
from winchain.store.tools import ToolInstall
from winchain.toolchain.description import Machines


class Libuv(Vendor):
    name = "libuv"
    is_library = True
    notes = "https://github.com/libuv/libuv/releases/tag/v{}"
    dll_names = "uv.dll"
    feed = FeedListing("https://dist.libuv.org/dist/", "v{version}/libuv-v{version}.tar.gz")

    def install(self, pin: Pin, machines: Machines) -> ToolInstall:
        header = "@{libuv}/include/uv/version.h"
        probe = Probe("libuv", series(pin.version, 1), r"define UV_VERSION_MAJOR (\d+)", file=header)
        return ToolInstall(self.name, pin.version, "archives", pin.files, (("^[^/]+/", ""),), probes=(probe,))
