"""Describes a toolchain as CMake variables."""

from winchain.toolchain.description import Machines, Provided

# /Z7 in place of /Zi: a shared PDB defeats sccache, and breaks on a container's mounts.
_EMBEDDED_SYMBOLS = {
    "CMAKE_POLICY_DEFAULT_CMP0141": "NEW",
    "CMAKE_MSVC_DEBUG_INFORMATION_FORMAT": "$<$<CONFIG:Debug,RelWithDebInfo>:Embedded>",
}
_WITHOUT_REGISTERED_PYTHONS = {"Python_FIND_REGISTRY": "NEVER", "Python3_FIND_REGISTRY": "NEVER"}
_FOR_WINDOWS_FROM_LINUX = {"CMAKE_SYSTEM_NAME": "Windows", "CMAKE_SYSTEM_PROCESSOR": "AMD64"}
# find_package() also looks beside the folders of PATH, and find modules name some folders themselves.
_WITHOUT_LINUX_PREFIXES = {"CMAKE_SYSTEM_IGNORE_PREFIX_PATH": "/;/usr;/usr/local"}
# Under Wine these lead into Linux too, because the current drive is its root. On Windows they do not exist.
_LINUX_FOLDERS = (
    *("/usr/include", "/usr/lib", "/usr/lib64", "/usr/local/include", "/usr/local/lib"),
    *(f"/usr/{kind}/{processor}-linux-gnu" for kind in ("include", "lib") for processor in ("x86_64", "aarch64")),
)


def variables(provided: Provided, machines: Machines, uses_machine: bool) -> dict[str, str]:
    """Return the toolchain's CMake variables.

    `uses_machine` says that the project may use the operating system's packages.
    """
    if not provided.abi:
        return {}
    found = {"CMAKE_FIND_USE_CMAKE_SYSTEM_PATH": "OFF"}  # /usr, Program Files, and the last build's own results
    if not uses_machine:
        found["CMAKE_SYSTEM_IGNORE_PATH"] = ";".join(_LINUX_FOLDERS)
    if provided.abi == "msvc":
        return found | _EMBEDDED_SYMBOLS | _WITHOUT_REGISTERED_PYTHONS
    if provided.binary_tools and provided.binary_tools.rc:
        found["CMAKE_RC_COMPILER"] = provided.binary_tools.rc
    if machines.cross:
        found |= _FOR_WINDOWS_FROM_LINUX
    if not (machines.on_windows or uses_machine):
        found |= _WITHOUT_LINUX_PREFIXES
    return found
