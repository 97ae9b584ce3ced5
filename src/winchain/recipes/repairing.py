"""The tools that put a toolchain's libraries into a wheel, or beside a Linux program. They are the same for every lock, and pinned here."""

from winchain.config.pins import File
from winchain.store.tools import ToolInstall
from winchain.toolchain.description import Machines

NAME = "repair-tool"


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


def tool(machines: Machines, for_wheels: bool) -> ToolInstall:
    files: tuple[File, ...] = _DELVEWHEEL if machines.for_windows else (_PATCHELF[machines.platform],)
    if for_wheels:
        files = (*files, _WHEEL)
    return ToolInstall(NAME, files[0].version or "", "archives", files, ((r"^[^/]+\.data/", ""),))
