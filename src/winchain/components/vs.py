"""Visual Studio's Build Tools, with one MSVC toolset and one Windows SDK."""

from dataclasses import dataclass, replace
from typing import Annotated

from winchain.components import visual_cxx
from winchain.components.component import Presence, Proof, Request
from winchain.components.facts import MachineFacts
from winchain.components.feeds import Winget
from winchain.components.releases import PrivateReleases, Vendor
from winchain.config.pins import Pin, Word
from winchain.config.typed import Shape
from winchain.config.versions import order, series
from winchain.plan import VS_YEARS, Msvc, Probe, Runtime
from winchain.store.tools import ToolInstall
from winchain.toolchain.description import Machines, Setup, Solution

_ID = "Microsoft.VisualStudio.Component"
_MSBUILD_PLATFORMS = {"x64": "x64", "x86": "Win32", "arm64": "ARM64"}
_VSWHERE = "@{program-files-x86}/Microsoft Visual Studio/Installer/vswhere.exe"


@dataclass(frozen=True)
class VisualStudioSettings(PrivateReleases):
    toolset: Annotated[str, Shape(r"14\.\d\d", "a toolset such as 14.42")] | None = None
    sdk: Annotated[str, Shape(r"(10\.0\.)?\d{5}(\.0)?", "a Windows SDK such as 10.0.26100.0")] | None = None
    components: tuple[Word, ...] = ()


def own_toolset(version: str) -> int:
    """Return the second number of the toolset that a release brings: 44 for 17.14."""
    major, minor = order(version).major, order(version).minor
    if major == 16:
        return 20 + minor if minor < 9 else 28 if minor == 9 else 29
    if major == 17:
        return 30 + minor
    return 50 if minor < 6 else 51 if minor < 12 else 52


def _carries(version: str, toolset: int) -> bool:
    """Return whether a release offers a toolset.

    It has its own line's earlier ones, and the last of each earlier line.
    """
    first = {16: 20, 17: 30, 18: 50}[order(version).major]
    return first <= toolset <= own_toolset(version) or (toolset in (16, 29, 44) and toolset < first)


def _toolset_id(version: str, toolset: int, arch: str) -> str:
    """Return the installer's ID of a toolset.

    https://learn.microsoft.com/visualstudio/install/workload-component-id-vs-build-tools
    """
    if toolset == own_toolset(version) < 50:
        name = "Tools"
    elif 30 <= toolset < 50:
        name = f"14.{toolset}.17.{toolset - 30}"
    else:
        name = {16: "v141", 29: "14.29.16.11", 50: "14.50.18.0"}.get(toolset, f"14.{toolset}")
    return f"{_ID}.VC.{name}.{'ARM64' if arch == 'arm64' else 'x86.x64'}"


def _solution(pin: Pin, machines: Machines) -> Solution:
    major = order(pin.version).major
    return Solution(
        f"Visual Studio {major} {VS_YEARS[str(major)]}",
        f"{_MSBUILD_PLATFORMS[machines.arch]},version={pin.sdk}",
        f"{visual_cxx.family(pin.toolset or '')},version={pin.toolset}",
        "@{vs}",
    )


class VisualStudio(Vendor):
    name = "vs"
    settings = VisualStudioSettings
    compiler = True
    licence = visual_cxx.LICENCE
    redistributable = False
    disk = 10
    more_facts = visual_cxx.FACTS
    narrowing = ("toolset",)
    numbering = "Visual Studio 2019 is 16.*, 2022 is 17.*, and 2026 is 18.*."
    dll_names = visual_cxx.DLL_NAMES
    feed = Winget(
        {
            "Microsoft.VisualStudio.2019.BuildTools": "16.*",
            "Microsoft.VisualStudio.2022.BuildTools": "17.*",
            "Microsoft.VisualStudio.BuildTools": "18.*",
        }
    )

    def adapt(self, release: Pin, request: Request) -> Pin | None:
        settings, version = request.settings, release.version
        if str(order(version).major) not in VS_YEARS:
            return None
        toolset = int(settings.toolset[3:]) if settings.toolset else own_toolset(version)
        if not _carries(version, toolset):
            return None
        usual = 26100 if order(version) >= order("17.12") else 22621 if order(version) >= order("17.4") else 19041
        if request.arch == "arm64" and toolset < 30:  # the rule sdk-toolset says why
            usual = min(usual, 22621)
        sdk = max(map(int, settings.sdk.split("."))) if settings.sdk else usual
        components = {
            "Microsoft.VisualStudio.Workload.VCTools",
            f"{_ID}.VC.Tools.x86.x64",
            f"{_ID}.Windows{11 if sdk >= 22000 else 10}SDK.{sdk}",
            _toolset_id(version, toolset, request.arch),
            *settings.components,
        }
        return replace(release, toolset=f"14.{toolset}", sdk=f"10.0.{sdk}.0", components=tuple(sorted(components)))

    def facts(self, pin: Pin) -> dict[str, str]:
        return {"vs": pin.version, "studio": pin.version, "toolset": pin.toolset or "", "windows-sdk": pin.sdk or ""}

    def install(self, pin: Pin, machines: Machines) -> ToolInstall:
        version = (_VSWHERE, "-path", "@{vs}", "-property", "catalog_productDisplayVersion")
        sdk = "@{program-files-x86}/Windows Kits/10/Include/*/um"
        return ToolInstall(
            self.name,
            pin.version,
            "installer",
            pin.files,
            arguments=(
                *("--quiet", "--wait", "--norestart", "--nocache", "--installPath", "@{vs}"),
                # A channel that does not exist turns updates off, and sets this instance apart from others.
                *("--channelUri", "@{vs}.chman"),
                *("--addProductLang", "en-US"),  # without this pack, VSLANG=1033 does nothing
                *(word for component in pin.components for word in ("--add", component)),
            ),
            logs=("@{temp}/dd_*errors.log", "@{temp}/dd_bootstrapper_*.log", "@{temp}/dd_installer_*.log"),
            probes=(
                Probe("vs", pin.version, r"(\d+\.\d+\.\d+)", version),
                Probe("toolset", pin.toolset or "", r"MSVC/([\d.]+)/", path="@{vs}/VC/Tools/MSVC/*/bin"),
                Probe("sdk", pin.sdk or "", r"Include/([\d.]+)/", path=sdk),
            ),
            shared=True,
            layout=pin.components,
            longest_folder=79,
        )

    def setup(self, pin: Pin, machines: Machines) -> Setup:
        toolset = pin.toolset or ""
        arch = machines.arch if machines.arch == machines.processor else f"{machines.processor}_{machines.arch}"
        redistributables = visual_cxx.redistributables("@{vs}", machines.arch)
        return replace(
            visual_cxx.setup(toolset),
            msvc=Msvc(pin.version, toolset, pin.sdk or "", arch),
            runtimes=[Runtime(self.name, redistributables, ["@{vs}/Licenses/**/Redist.txt"])],
            solution=_solution(pin, machines),
            paths=visual_cxx.for_cmake("@{vs}"),
            sdk_tools=f"@{{program-files-x86}}/Windows Kits/10/bin/{pin.sdk}/{machines.processor}",
        )

    def release_notes(self, pin: Pin) -> str:
        return f"https://learn.microsoft.com/visualstudio/releases/{VS_YEARS[series(pin.version, 1)]}/release-notes"

    def presence(self, pin: Pin, install: ToolInstall, facts: MachineFacts) -> Presence:
        found = [
            f"{studio.version} ({', '.join(map(series, studio.toolsets)) or 'no C++'})" for studio in facts.studios
        ]
        found += [f"SDK {sdk}" for sdk in facts.sdks]
        exact = any(studio.version == pin.version and studio.has(pin.toolset or "") for studio in facts.studios)
        return Presence(found, f"{pin.label}, SDK {pin.sdk}", exact and pin.sdk in facts.sdks)

    def proofs(self, pin: Pin, machines: Machines) -> list[Proof]:
        return visual_cxx.proofs(pin.toolset or "")
