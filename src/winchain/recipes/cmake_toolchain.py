"""A toolchain in CMake's words."""

from winchain.toolchain.description import Provided, Site

# /Z7 in place of /Zi: a shared PDB defeats sccache, and breaks on a container's mounts.
_EMBEDDED_SYMBOLS = {
    "CMAKE_POLICY_DEFAULT_CMP0141": "NEW",
    "CMAKE_MSVC_DEBUG_INFORMATION_FORMAT": "$<$<CONFIG:Debug,RelWithDebInfo>:Embedded>",
}
_FOR_WINDOWS_FROM_LINUX = {
    "CMAKE_SYSTEM_NAME": "Windows",
    "CMAKE_SYSTEM_PROCESSOR": "AMD64",
    # Without this, find_package() would offer this machine's Linux libraries.
    "CMAKE_SYSTEM_IGNORE_PREFIX_PATH": "/;/usr;/usr/local",
}


def variables(provided: Provided, site: Site) -> dict[str, str]:
    tools = provided.binary_tools
    if provided.abi == "msvc":
        return dict(_EMBEDDED_SYMBOLS)
    found = {}
    if tools and tools.rc:
        found["CMAKE_RC_COMPILER"] = tools.rc
    if provided.abi and site.cross:
        found |= _FOR_WINDOWS_FROM_LINUX
    return found
