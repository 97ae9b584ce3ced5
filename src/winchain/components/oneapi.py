"""Intel's oneAPI: the full toolkit or Deep Learning Essentials on Windows, and its compiler on Linux."""

from dataclasses import dataclass, replace
from typing import Literal

from winchain import store
from winchain.components import gcc, mkl
from winchain.components.component import Presence, Proof, Request
from winchain.components.facts import MachineFacts
from winchain.components.feeds import Winget
from winchain.components.releases import PrivateReleases
from winchain.components.windows_or_linux import CHANNEL, LINUX, WindowsOrLinux
from winchain.config.pins import File, Pin, Word
from winchain.config.versions import order, series
from winchain.plan import Probe, Runtime
from winchain.store.tools import ToolInstall
from winchain.toolchain.description import Compiler, Machines, Setup

# Intel's installer keeps all versions side by side in one folder.
_ROOT = "@{program-files-x86}/Intel/oneAPI"
_BANNER = r"Compiler (\d{4}\.\d+\.\d+)"
_PACKAGE = "dpcpp_impl_linux-64"
_FIRST_ON_LINUX = "2024"


@dataclass(frozen=True)
class OneApiSettings(PrivateReleases):
    edition: Literal["toolkit", "deep-learning-essentials"] = "toolkit"
    components: tuple[Word, ...] = ()


def _compiler(machines: Machines) -> Compiler:
    """Return Intel's compiler.

    On Windows, CMake accepts only icx: https://gitlab.kitware.com/cmake/cmake/-/merge_requests/8041
    """
    return Compiler("icx", "icx", "msvc") if machines.on_windows else Compiler("icx", "icpx", "gnu")


def _compiler_version(pin: Pin, machines: Machines) -> str:
    """Return the version that the compiler should report.

    A Windows toolkit numbers its patches apart from its compiler's.
    """
    return series(pin.version) if machines.on_windows else pin.version


class OneApi(WindowsOrLinux):
    name = "oneapi"
    notes = "https://www.intel.com/content/www/us/en/developer/articles/release-notes/intel-oneapi-toolkit-release-notes.html"
    settings = OneApiSettings
    windows_settings = (*WindowsOrLinux.windows_settings, "edition", "components")
    compiler = True
    chosen_first = True
    licence = "Intel's End User License Agreement for Developer Tools"
    disk = 20
    dll_names = "sycl*.dll ur_*.dll umf.dll tcm.dll libhwloc*.dll pti*.dll libmmd.dll svml_dispmd.dll mkl_*.dll libiomp*.dll tbb*.dll"
    feed = Winget({"Intel.OneAPI.BaseToolkit": "<2026", "Intel.OneAPI.Toolkit": ">=2026"}, edition="toolkit")

    def allows(self, request: Request, pin: Pin) -> bool:
        """Return whether the range allows the pin.

        People write 2026.0.0 for 2026.0.0.193, whose last number only counts Intel's packaging.
        """
        spelt_out = any(part.count(".") > 2 for part in request.range.text.replace(".*", "").split(","))
        return series(pin.version, 4 if spelt_out else 3) in request.range

    def adapt(self, release: Pin, request: Request) -> Pin | None:
        settings = request.settings
        if release.edition not in (None, settings.edition):
            return None
        return replace(release, edition=settings.edition, components=tuple(sorted(settings.components)))

    def linux_releases(self) -> list[Pin]:
        offered = store.channels.versions(CHANNEL, _PACKAGE, LINUX)
        return [Pin(version) for version in offered if order(version) >= order(_FIRST_ON_LINUX)]

    def linux_files(self, pin: Pin, request: Request) -> tuple[File, ...]:
        # The OpenCL runtime is the CPU device. The channel lacks Intel's OpenMP runtime, and LLVM's has its interface.
        specs = [f"{_PACKAGE} =={pin.version}", f"intel-opencl-rt =={pin.version}", "tbb-devel", "llvm-openmp"]
        return store.channels.solve(CHANNEL, specs, LINUX)

    def install(self, pin: Pin, machines: Machines) -> ToolInstall:
        if not machines.on_windows:
            probe = Probe("oneapi", pin.version, _BANNER, ("@{oneapi}/bin/icpx", "--version"))
            return ToolInstall(self.name, pin.version, "conda", pin.files, probes=(probe,))
        years = (2019, 2022, 2026) if order(pin.version).major >= 2026 else (2019, 2022)
        icx = f"{_ROOT}/compiler/{series(pin.version)}/bin/icx.exe"
        return ToolInstall(
            self.name,
            pin.version,
            "installer",
            pin.files,
            arguments=(
                *("-s", "-a", "--silent", "--eula", "accept", "--log-dir", "@{temp}"),
                *(f"-p=NEED_VS{year}_INTEGRATION=0" for year in years),
                *(("--components", ":".join(pin.components)) if pin.components else ()),
            ),
            logs=("@{temp}/installer.install*.log", "@{temp}/bootstrapper*.log"),
            probes=(Probe("oneapi", series(pin.version), _BANNER, (icx, "--version")),),
            shared=True,
        )

    def setup(self, pin: Pin, machines: Machines) -> Setup:
        compiler = replace(_compiler(machines), version=pin.version)
        probe = Probe("oneapi", _compiler_version(pin, machines), _BANNER, (compiler.cxx, "--version"))
        return replace(_on_windows(pin) if machines.on_windows else _on_linux(machines), probes=[probe], sycl=compiler)

    def presence(self, pin: Pin, install: ToolInstall, facts: MachineFacts) -> Presence:
        if not install.shared:
            return super().presence(pin, install, facts)
        found = [version for version in facts.oneapi if version != "latest"]
        return Presence(found, pin.label, series(pin.version) in found)

    def proofs(self, pin: Pin, machines: Machines) -> list[Proof]:
        version, compiler = _compiler_version(pin, machines), _compiler(machines)
        openmp = "/Qiopenmp" if machines.on_windows else "-fiopenmp"
        return [
            Proof("sycl", "sycl.cpp", version, compiler, ["-fsycl"]),
            Proof("oneapi-openmp", "openmp.cpp", version, compiler, [openmp]),
        ]


# SYCL finds its devices through adapters that it loads by name.
_LOADS_ON_LINUX = {"libsycl.so*": "libur_adapter_*.so.0"}
# On Windows the adapters need the Unified Memory Framework, and the CPU device needs TBB.
_HELPERS = ("umf", "tcm", "tbb")
_HELPERS_DLLS = ("umf.dll", "libhwloc-*.dll", "tcm.dll", "tbb12.dll", "tbbbind_2_5.dll", "tbbmalloc.dll")
_HELPERS_LOAD = {"tbb12.dll": "tbbbind_2_5.dll tbbmalloc.dll tcm.dll"}


def _on_windows(pin: Pin) -> Setup:
    # By version, never through `latest`, which follows whatever was installed last.
    scripts = [f"@{{oneapi}}/{part}/{series(pin.version)}/env/vars.bat" for part in ("compiler", "ocloc")]
    compiler, blas = (f"@{{oneapi}}/{part}/{series(pin.version)}" for part in ("compiler", "mkl"))
    licences = [f"@{{oneapi}}/licensing/{series(pin.version)}/**/license.*"]
    # These parts have version numbers of their own. The release's joint folder has the right ones, if it is there.
    helpers = [f"@{{oneapi}}/{series(pin.version)}/bin", *(f"@{{oneapi}}/{part}/latest/bin" for part in _HELPERS)]
    runtimes = [
        Runtime("oneapi", [f"{compiler}/bin"], licences, loads={"sycl*.dll": "ur_*[!d].dll"}),  # d is for debug
        Runtime("oneapi", helpers, licences, loads=_HELPERS_LOAD, names=_HELPERS_DLLS),
        Runtime("oneapi", [f"{blas}/bin"], licences, large=True, loads=mkl.LOADS),
    ]
    return Setup(places={"oneapi": _ROOT}, scripts=scripts, runtimes=runtimes, last_on_path=helpers)


def _on_linux(machines: Machines) -> Setup:
    """Return the setup for Linux.

    ICXCFG and ICPXCFG name a file of default flags, which point any call of icx at the locked GCC.
    """
    triple = gcc.triple(machines)
    sysroot = f"@{{gcc}}/{triple}/sysroot"
    flags = [
        "--gcc-toolchain=@{gcc}",
        f"--sysroot={sysroot}",
        f"--target={triple}",
        "-idirafter@{oneapi}/include",  # omp.h, and the headers of OpenCL and TBB
    ]
    return Setup(
        env={
            "ICXCFG": "@{files}/icx.cfg",
            "ICPXCFG": "@{files}/icx.cfg",
            "OCL_ICD_VENDORS": "@{oneapi}/etc/OpenCL/vendors",
            "TBBROOT": "@{oneapi}",
        },
        paths={
            "PATH": ["@{oneapi}/bin"],
            "LIBRARY_PATH": ["@{oneapi}/lib"],
            "CMAKE_PREFIX_PATH": ["@{oneapi}"],
        },
        run_paths=["@{oneapi}/lib"],
        runtimes=[Runtime("oneapi", ["@{oneapi}/lib"], large=True, loads=_LOADS_ON_LINUX)],
        files={"icx.cfg": "".join(f'"{flag}"\n' for flag in flags)},
    )
