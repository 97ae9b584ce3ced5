"""DLLs that are known by name. All names are in lower case."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

from winchain.components import COMPONENTS

_WINDOWS = """
    activeds advapi32 advpack amsi apphelp authz avicap32 avifil32 avrt bcrypt bcryptprimitives bluetoothapis
    cabinet cfgmgr32 cldapi clusapi combase comctl32 comdlg32 compstui coremessaging credui crypt32 cryptbase
    cryptnet cryptsp cryptui d2d1 d3d9 d3d10 d3d10_1 d3d11 d3d12 d3dcompiler_47 dbgcore dbgeng dbghelp dcomp ddraw
    devobj dhcpcsvc dhcpcsvc6 dinput8 directml dnsapi dsound dsparse dsrole dwmapi dwrite dxcore dxgi dxva2 esent
    evr faultrep fltlib fontsub fwpuclnt gdi32 gdiplus glu32 hid httpapi icu icuin icuuc imagehlp imm32 iphlpapi
    kernel32 kernelbase ksuser ktmw32 logoncli magnification mapi32 mf mfcore mfplat mfplay mfreadwrite mmdevapi mpr
    mprapi msacm32 mscms mscoree msi msimg32 msvcp_win msvcrt msvfw32 mswsock ncrypt netapi32 netutils newdev normaliz
    ntdll ntdsapi odbc32 odbccp32 ole32 oleacc oleaut32 oledlg opengl32 pdh powrprof prntvpt profapi propsys psapi
    qwave rasapi32 rpcrt4 rstrtmgr samcli sechost secur32 sensapi setupapi shcore shell32 shfolder shlwapi slc srvcli
    sspicli tbs tdh ucrtbase uiautomationcore urlmon user32 userenv usp10 uxtheme version virtdisk webauthn websocket
    wer wevtapi windowscodecs winhttp wininet winmm winscard winspool wintrust winusb wkscli wlanapi wldap32 ws2_32
    wsock32 wtsapi32 xinput1_4 xinput9_1_0 xmllite aclui loadperf lz32 query sfc webservices
"""
_SYSTEM = frozenset(_WINDOWS.split())
# Not part of Windows, but a machine that runs the binary has them from elsewhere.
_ELSEWHERE = re.compile(
    r"(vcruntime|msvcp|msvcr|vcomp|concrt|vccorlib|vcamp|mfc)\d+(_\w+|u)?d?\.dll|ucrtbased\.dll"  # Visual C++
    r"|python3\d*t?(_d)?\.dll"
    r"|(nvcuda|nvml|nvapi64|opencl|ze_loader|vulkan-1|amdhip64(_\d+)?)\.dll"  # GPU drivers
)
_OPENMP = re.compile(r"(vcomp|libomp|libiomp5|libgomp)(?!target)")
_DEBUG_RUNTIME = re.compile(r"ucrtbased\.dll|(vcruntime|msvcp|msvcr|vcomp|concrt)\d+(_\d)?d(_\w+)?\.dll")
# The distributions whose wheels bring the DLLs of components, and PyTorch's.
_DISTRIBUTIONS = {
    "mkl_*.dll libimalloc.dll": "mkl mkl-* onemkl-*",
    "libiomp*.dll": "intel-openmp mkl torch",
    "tbb*.dll": "tbb mkl",
    "sycl*.dll ur_*.dll umf.dll libmmd.dll svml_dispmd.dll": "intel-sycl-rt dpcpp-cpp-rt intel-cmplr-lib-*",
    "pti*.dll": "intel-pti",
    "cudart64*.dll cublas*.dll cufft*.dll curand*.dll cusolver*.dll cusparse*.dll cupti*.dll nvrtc*.dll nvj*.dll "
    "nvfatbin*.dll nvtoolsext*.dll": "nvidia-cu* nvidia-nv* cuda-toolkit torch",
    "cudnn*.dll": "nvidia-cudnn* torch",
    "cutensor*.dll": "cutensor*",
    "nvinfer*.dll nvonnxparser*.dll": "tensorrt*",
    "c10*.dll torch*.dll": "torch",
}
_THIRD_PARTY = "zlib*.dll mklml.dll *openblas*.dll libblas.dll liblapack.dll libgfortran*.dll"


def is_available(name: str) -> bool:
    """Return whether a binary may import this DLL without shipping it."""
    api_set = name.startswith(("api-ms-", "ext-ms-"))
    return api_set or name.rpartition(".")[0] in _SYSTEM or bool(_ELSEWHERE.fullmatch(name))


def openmp_family(name: str) -> str | None:
    found = _OPENMP.match(name)
    return found[1] if found else None


def is_debug_runtime(name: str) -> bool:
    return bool(_DEBUG_RUNTIME.fullmatch(name))


def c_runtime(name: str) -> str | None:
    """Return the C runtime that this DLL belongs to, or None. Each runtime has a heap of its own."""
    if name == "ucrtbase.dll" or name.startswith("api-ms-win-crt-"):
        return "ucrt"
    return name.removesuffix(".dll") if re.fullmatch(r"ucrtbased\.dll|msvcr(t|\d+d?)\.dll", name) else None


def components_with(name: str) -> list[str]:
    return [component.name for component in COMPONENTS.values() if _matches(name, component.dll_names)]


def _matches(text: str, patterns: str) -> bool:
    return any(fnmatchcase(text, pattern) for pattern in patterns.split())


def comes_with(name: str, distributions: Iterable[str]) -> bool:
    owners = " ".join(owner for dlls, owner in _DISTRIBUTIONS.items() if _matches(name, dlls))
    return any(_matches(distribution, owners) for distribution in distributions)


def is_vendors_runtime(name: str) -> bool:
    """Return whether this is a vendor's DLL that users install separately, and that packages may use optionally."""
    return not name.startswith(("c10", "torch")) and any(_matches(name, dlls) for dlls in _DISTRIBUTIONS)


def is_plugin(path: str) -> bool:
    return bool(re.search(r"/(plugins|qml)/.*\.dll$|/onnxruntime_providers_\w+\.dll$", path.lower()))


def is_third_party(path: str) -> bool:
    """Return whether a DLL is someone else's, by its name or because it lies in delvewheel's folder."""
    folder, _, name = path.lower().rpartition("/")
    return _matches(name, _THIRD_PARTY) or folder.endswith(".libs") or is_available(name) or bool(components_with(name))
