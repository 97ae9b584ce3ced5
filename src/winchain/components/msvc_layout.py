"""Knows the folders of an unpacked MSVC, and the variables that vcvarsall.bat would set for them."""

import re

from winchain.components.msvc_packages import ARCHITECTURES
from winchain.config.pins import Pin
from winchain.config.versions import order, series
from winchain.plan import VS_YEARS
from winchain.store.archives import Renames
from winchain.toolchain.description import Machines

ROOT = "@{msvc}"
TOOLSET = "@{msvc-toolset}"
_KIT = f"{ROOT}/Windows Kits/10"
# nvcc and oneAPI's scripts insist on calling these. The environment is complete before they do.
_NOTHING_TO_DO = "@exit /b 0\r\n"
SCRIPTS = tuple((f"VC/Auxiliary/Build/{name}.bat", _NOTHING_TO_DO) for name in ("vcvarsall", "vcvars64"))
# It sends telemetry, and outlives the compiler that started it.
_WITHOUT_TELEMETRY = (r"(?i)^.*/vctip\.exe$", "")


def kit_version(sdk: str) -> str:
    """Return the name of an SDK's folders: 10.0.26100.0 for 10.0.26100.7705."""
    return f"{series(sdk, 3)}.0"


def studio(toolset: str) -> str:
    """Return the release of Visual Studio that a toolset came with."""
    number = order(toolset).minor
    if number >= 50:
        return {50: "18.0", 51: "18.6"}.get(number, "18.12")
    if number >= 30:
        return f"17.{number - 30}"
    return "16.11" if number == 29 else f"16.{max(number - 20, 0)}"


def from_packages(pin: Pin) -> Renames:
    """Return the renames that unpack Microsoft's packages.

    A vsix has its files in Contents; NuGet's SDK is in c, with its libraries a level too high.
    """
    libraries = f"Windows Kits/10/Lib/{kit_version(pin.sdk or '')}/"
    tools = f"c/bin/{kit_version(pin.sdk or '')}"
    return (
        # The debug runtime goes where the SDK's installer puts it, from wherever this package has it.
        *((rf"(?i)^c/.*/{arch}/(.*/)?ucrtbased\.dll$", f"{tools}/{arch}/ucrt/ucrtbased.dll") for arch in ARCHITECTURES),
        (r"(?i)^(?!Contents/VC/|c/(Include|bin|um|ucrt)/).*", ""),
        _WITHOUT_TELEMETRY,
        (r"(?i)^c/(?=um/|ucrt/)", libraries),
        (r"(?i)^c/", "Windows Kits/10/"),
        (r"(?i)^Contents/", ""),
    )


def from_folder(pin: Pin) -> Renames:
    """Return the renames that take only the locked toolset and SDK from a tree that may have several."""
    toolset = f"VC/Tools/MSVC/{re.escape(pin.version)}/"
    kit = f"Windows Kits/10/(Include|Lib|bin)/{re.escape(pin.sdk or '')}/"
    return ((rf"(?i)^(?!{toolset}|VC/Redist/MSVC/|{kit}).*", ""), _WITHOUT_TELEMETRY)


def essentials(toolset: str, sdk: str, host: str, target: str) -> list[str]:
    """Return patterns for one file of each part without which nothing builds."""
    tools, kit = f"VC/Tools/MSVC/{toolset}", kit_version(sdk)
    return [
        f"{tools}/bin/Host{host}/{target}/cl.exe",
        f"{tools}/bin/Host{host}/{target}/link.exe",
        f"{tools}/include/vcruntime.h",
        f"{tools}/lib/{target}/msvcrt.lib",
        f"Windows Kits/10/Include/{kit}/um/Windows.h",
        f"Windows Kits/10/Lib/{kit}/um/{target}/kernel32.lib",
        f"Windows Kits/10/Lib/{kit}/ucrt/{target}/ucrt.lib",
        f"Windows Kits/10/bin/{kit}/{host}/rc.exe",
    ]


def places(pin: Pin) -> dict[str, str]:
    """Return the placeholder for the toolset's folder, as a pattern, since only its packages know that folder's version."""
    return {"msvc-toolset": f"{ROOT}/VC/Tools/MSVC/{series(pin.version)}.*"}


def sdk_tools(pin: Pin, machines: Machines) -> str:
    return f"{_KIT}/bin/{kit_version(pin.sdk or '')}/{machines.processor}"


def paths(pin: Pin, machines: Machines) -> dict[str, list[str]]:
    kit, host, target = kit_version(pin.sdk or ""), machines.processor, machines.arch
    compilers = [f"{TOOLSET}/bin/Host{host}/{each}" for each in dict.fromkeys([target, host])]
    headers = [f"{_KIT}/Include/{kit}/{part}" for part in ("ucrt", "um", "shared", "winrt", "cppwinrt")]
    libraries = [f"{_KIT}/Lib/{kit}/{part}/{target}" for part in ("ucrt", "um")]
    return {
        "PATH": [*compilers, sdk_tools(pin, machines)],
        "INCLUDE": [f"{TOOLSET}/include", f"@{{glob}}{TOOLSET}/atlmfc/include", *headers],
        "LIB": [f"{TOOLSET}/lib/{target}", f"@{{glob}}{TOOLSET}/atlmfc/lib/{target}", *libraries],
    }


def debug_runtimes(pin: Pin, target: str) -> list[str]:
    """Return patterns for folders of DLLs that may not be shipped, and that an installer would put into System32."""
    kit = kit_version(pin.sdk or "")
    return [f"{ROOT}/VC/Redist/MSVC/*/debug_nonredist/{target}/*", f"{_KIT}/bin/{kit}/{target}/ucrt"]


def variables(pin: Pin, machines: Machines) -> dict[str, str]:
    """Return the variables by which CMake, setuptools, Meson, Clang and oneAPI recognise a developer prompt."""
    kit, release = kit_version(pin.sdk or ""), studio(series(pin.version))
    major = series(release, 1)
    return {
        "VSINSTALLDIR": f"{ROOT}/",
        f"VS{VS_YEARS[major]}INSTALLDIR": ROOT,
        "VisualStudioVersion": f"{major}.0",
        "VCINSTALLDIR": f"{ROOT}/VC/",
        "VCToolsInstallDir": f"{TOOLSET}/",
        "WindowsSdkDir": f"{_KIT}/",
        "WindowsSDKVersion": f"{kit}/",
        "WindowsSDKLibVersion": f"{kit}/",
        "UniversalCRTSdkDir": f"{_KIT}/",
        "UCRTVersion": kit,
        "VSCMD_ARG_HOST_ARCH": machines.processor,
        "VSCMD_ARG_TGT_ARCH": machines.arch,
    }
