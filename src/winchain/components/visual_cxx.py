"""Facts about Microsoft's compiler that hold whether an installer brought it or it was unpacked."""

from winchain.components.component import Proof
from winchain.config.versions import order
from winchain.plan import Probe
from winchain.toolchain.description import BinaryTools, Compiler, Linker, Setup

LICENCE = "https://visualstudio.microsoft.com/license-terms/"
FACTS = ("toolset", "studio", "windows-sdk")
DLL_NAMES = "libomp140*.dll clang_rt.asan*.dll"


def _compiler_version(toolset: str) -> str:
    """Return the version of a toolset's compiler, such as 19.44 for 14.44."""
    return "19" + toolset.removeprefix("14")


def family(toolset: str) -> str:
    """Return MSBuild's name for a toolset, such as v143 for 14.44."""
    minor = order(toolset).minor
    return "v145" if minor >= 50 else "v143" if minor >= 30 else "v142" if minor >= 20 else "v141"


def setup(toolset: str) -> Setup:
    compiler = Compiler("cl", "cl", "msvc", toolset)
    return Setup(
        env=compiler.env | {"DISTUTILS_USE_SDK": "1"},
        probes=[Probe("cl", _compiler_version(toolset), r"\b(19\.\d+\.\d+)", ("cl",))],  # the banner is translated
        cxx=compiler,
        abi="msvc",
        binary_tools=BinaryTools(ar="lib", link="link", rc="rc"),
        linker=Linker({toolset}, f"toolset {toolset}", is_microsofts=True),
    )


def redistributables(root: str, arch: str) -> list[str]:
    """Return patterns for the folders of DLLs that may go with a program."""
    return [f"{root}/VC/Redist/MSVC/*/{arch}/Microsoft.VC*.{part}" for part in ("CRT", "OpenMP")]


def for_cmake(root: str) -> dict[str, list[str]]:
    """Return the search path by which CMake's InstallRequiredSystemLibraries finds these DLLs, and not another Visual Studio's."""
    return {"CMAKE_INCLUDE_PATH": [f"@{{glob}}{root}/VC/Redist/MSVC/14.*"]}


def proofs(toolset: str) -> list[Proof]:
    version = _compiler_version(toolset)
    return [Proof("c++", "cxx.cpp", version), Proof("openmp", "openmp.cpp", version, flags=["/openmp"])]
