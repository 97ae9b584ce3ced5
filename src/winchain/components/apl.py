"""Arm Performance Libraries."""

from dataclasses import replace

from winchain.components.component import Proof, Request
from winchain.components.feeds import Winget
from winchain.components.releases import Vendor
from winchain.config.pins import File, Pin
from winchain.config.versions import series
from winchain.plan import Probe, Unpacked
from winchain.store.tools import ToolInstall
from winchain.toolchain.description import Machines, Setup

# The address and the installer's flags on Linux are as in Spack's package armpl-gcc.
_FOR_LINUX = (
    "https://developer.arm.com/-/cdn-downloads/permalink/Arm-Performance-Libraries/"
    "Version_{0}/arm-performance-libraries_{0}_deb_gcc.tar"
)
_LINUX_INSTALLER = ("bash", "@{glob}@{apl}/*_deb/*_deb.sh", "--accept", "--force", "--install-to", "@{apl}/draft")


def _probe(pin: Pin, root: str) -> Probe:
    return Probe("apl", series(pin.version), r"armpl_([\d.]+)[/_]", path=f"{root}/include/armpl.h")


class Apl(Vendor):
    name = "apl"
    is_library = True
    notes = "https://developer.arm.com/Tools%20and%20Software/Arm%20Performance%20Libraries"
    linux_platform = "linux-aarch64"
    licence = "Arm's Simplified End User License Agreement for Free of Charge Arm Redistributables"
    disk = 3
    dll_names = "armpl*.dll amath*.dll"
    feed = Winget({"Arm.ArmPerformanceLibraries": "*"}, ["arm64"])

    def adapt(self, release: Pin, request: Request) -> Pin:
        if request.on_linux and not request.settings.url:
            return replace(release, files=(File(url=_FOR_LINUX.format(release.version)),))
        return release

    def install(self, pin: Pin, machines: Machines) -> ToolInstall:
        if not machines.on_windows:
            return ToolInstall(self.name, pin.version, "archives", pin.files)
        return ToolInstall(
            self.name,
            pin.version,
            "installer",
            pin.files,
            arguments=("/quiet", "/norestart", "/l*v", "@{temp}\\apl.log", "ACCEPT_EULA=1", "INSTALLFOLDER=@{apl}"),
            logs=("@{temp}/apl.log",),
            displaces="^Arm Performance Libraries",
            probes=(_probe(pin, "@{apl}/armpl_*"),),
        )

    def setup(self, pin: Pin, machines: Machines) -> Setup:
        if machines.on_windows:
            return Setup(
                env={"ARMPL_DIR": "@{armpl}"},
                paths={"PATH": ["@{armpl}/bin"]},
                places={"armpl": "@{apl}/armpl_*"},
                probes=[_probe(pin, "@{armpl}")],
                blas=["APL"],
            )
        return Setup(
            env={"ARMPL_DIR": "@{apl}"},
            # PyTorch's FindAPL.cmake looks for the static library a second time, as if it were a header in bin.
            paths={"CMAKE_PREFIX_PATH": ["@{apl}"], "CMAKE_INCLUDE_PATH": ["@{apl}/lib"]},
            probes=[_probe(pin, "@{apl}")],
            unpacked=Unpacked(self.name, command=_LINUX_INSTALLER, inner="armpl_*"),
            blas=["APL"],
        )

    def proofs(self, pin: Pin, machines: Machines) -> list[Proof]:
        root, library = ("@{armpl}", "armpl_lp64.dll.lib") if machines.on_windows else ("@{apl}", "libarmpl_lp64.a")
        libraries = [f"{root}/lib/{library}"]
        return [Proof("apl", "apl.cpp", series(pin.version), includes=[f"{root}/include"], libraries=libraries)]
