"""The tools that recipes bring along to build, install and repair results. Every lock gets the same, pinned here."""

from winchain.config.pins import File
from winchain.store.tools import ToolInstall
from winchain.toolchain.description import Machines

REPAIR, FRONT_END, UV, WINDOWS_UV = NAMES = ("repair-tool", "build-tool", "uv", "windows-uv")
_WITHOUT_DATA_FOLDER = ((r"^[^/]+\.data/", ""),)


def _wheel(filename: str, sha256: str) -> File:
    name, version, *_ = filename.split("-")
    return File(name=name, version=version, file=filename, sha256=sha256)


_DELVEWHEEL = (
    _wheel("delvewheel-1.13.2-py3-none-any.whl", "acdb03e1d7040982db65e525065f08163e9dedad54eeb8c7038be61f76c08816"),
    _wheel("pefile-2024.8.26-py3-none-any.whl", "76f8b485dcd3b1bb8166f1128d395fa3d87af26360c2358fb75b80019b957c6f"),
)
_WHEEL = _wheel("wheel-0.45.1-py3-none-any.whl", "708e7481cc80179af0e556bbf0cc00b8444c7321e2700b8d8580231d13017248")
_PATCHELF = {
    "linux-64": _wheel(
        "patchelf-0.19.3.0-py3-none-manylinux1_x86_64.manylinux_2_5_x86_64.musllinux_1_1_x86_64.whl",
        "1668a30fcc414debbb1604cd0a361b2f28a33a0ff6e74a74bc71766ee746e21f",
    ),
    "linux-aarch64": _wheel(
        "patchelf-0.19.3.0-py3-none-manylinux2014_aarch64.manylinux_2_17_aarch64.musllinux_1_1_aarch64.whl",
        "3c1cde40c0c5769415c29bcb510c6e529a061f4e11c91d4d74c367bf566d1d0c",
    ),
}
_BUILD = (
    _wheel("build-1.2.2.post1-py3-none-any.whl", "1d61c0887fa860c01971625baae8bdd338e517b836a2f70dd1f7aa3a6b2fc5b5"),
    _wheel("packaging-24.2-py3-none-any.whl", "09abb1bccd265c01f4a3aa3f7a7db064b36514d2cba19a2f694fe6150451a759"),
    _wheel(
        "pyproject_hooks-1.2.0-py3-none-any.whl", "9e5c6bfa8dcc30091c74b0cf803c81fdd29d94f01992a7707bc97babb1141913"
    ),
    _wheel("tomli-2.0.2-py3-none-any.whl", "2ebe24485c53d303f690b0ec092806a085f07af5a5aa1464f3931eec36caaa38"),
)
_UV = {
    "win-64": _wheel(
        "uv-0.14.0-py3-none-win_amd64.whl", "bf2aa77b0798ddc74520593c4a89f37deca603761eec08a792587a934f42ecb3"
    ),
    "win-arm64": _wheel(
        "uv-0.14.0-py3-none-win_arm64.whl", "f16a8c333b11056609b5827f2ea7fe863fd73b6110cc8626bcb4ff1e848f34c5"
    ),
    "linux-64": _wheel(
        "uv-0.14.0-py3-none-manylinux2014_x86_64.manylinux_2_17_x86_64.whl",
        "db600d1278ae358b79cad74f956e1e147a9d234303dbf67c2749bb9f0446bb66",
    ),
    "linux-aarch64": _wheel(
        "uv-0.14.0-py3-none-manylinux_2_28_aarch64.whl",
        "48006965143d897c13ea391911db5611305bddbfb87cd3703ee5ffe72515a471",
    ),
}


def _unpacked(name: str, *files: File) -> ToolInstall:
    return ToolInstall(name, files[0].version or "", "archives", files, _WITHOUT_DATA_FOLDER)


def repair_tool(machines: Machines, for_wheels: bool) -> ToolInstall:
    """Return the tool that puts the toolchain's libraries into a wheel, or beside a Linux program."""
    files = _DELVEWHEEL if machines.for_windows else (_PATCHELF[machines.platform],)
    return _unpacked(REPAIR, *files, *([_WHEEL] if for_wheels else []))


def front_end() -> ToolInstall:
    """Return the library `build`, which calls a Python project's back end."""
    return _unpacked(FRONT_END, *_BUILD)


def uv(platform: str, name: str = UV) -> ToolInstall:
    return _unpacked(name, _UV[platform])
