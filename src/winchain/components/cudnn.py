"""cuDNN. Each release has one archive per CUDA major version."""

from winchain.components.component import Setup, Site
from winchain.components.feeds import Redist
from winchain.components.releases import Vendor
from winchain.config.pins import Pin
from winchain.config.versions import series
from winchain.runner.plan import Probe
from winchain.store.tools import Install


class Cudnn(Vendor):
    name = "cudnn"
    licence = "NVIDIA's License Agreement for Software Development Kits, with its cuDNN supplement"
    disk = 2
    feed = Redist("cudnn", ["cudnn"])

    def facts(self, pin: Pin) -> dict[str, str]:
        return {"cudnn": pin.version} | ({"cudnn-cuda": pin.variant.removeprefix("cuda")} if pin.variant else {})

    def install(self, pin: Pin, site: Site) -> Install:
        header = "@{cudnn}/include/cudnn_version.h"
        probe = Probe("cudnn", series(pin.version, 1), r"define CUDNN_MAJOR (\d+)", file=header)
        return Install(self.name, pin.version, "archives", pin.files, (("^[^/]+/", ""),), probes=(probe,))

    def setup(self, pin: Pin, site: Site) -> Setup:
        return Setup(
            env={"CUDNN_ROOT": "@{cudnn}"},
            paths={"PATH": ["@{cudnn}/bin", "@{cudnn}/bin/x64"], "CMAKE_PREFIX_PATH": ["@{cudnn}"]},
        )
