"""A vendor's archive that a toolchain describes for itself: `archives.NAME = { version, url, ... }`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, ClassVar

from winchain.components import cmake
from winchain.components.component import Component, FeedPolicy, Request
from winchain.config.pins import File, Pin, Word
from winchain.config.text import Place
from winchain.config.typed import Address, Sha256, Shape, Variable
from winchain.plan import Runtime, Unpacked
from winchain.store.tools import ToolInstall
from winchain.toolchain.description import Machines, Setup

Inside = Annotated[
    str,
    Shape(r"(?![\\/])(?!(.*[\\/])?\.\.([\\/]|$))[^\x00-\x1f:;]+", 'a folder inside the archive, such as "bin" or "."'),
]


@dataclass(frozen=True)
class ArchiveSettings:
    place: Place
    version: Word
    url: Address
    sha256: Sha256 | None = None
    path: tuple[Inside, ...] = ()
    env: Mapping[Variable, Inside] = field(default_factory=dict)
    unpack: bool = True

    def __post_init__(self) -> None:
        if "PATH" in map(str.upper, self.env):
            raise (self.place / "env").refuse("this would replace PATH.", 'Write path = ["bin"] to add to it.')


def _is_7z(pin: Pin) -> bool:
    return pin.files[0].filename.lower().endswith(".7z")


def _plain(folder: str) -> str:
    return "/".join(part for part in folder.replace("\\", "/").split("/") if part not in ("", "."))


class Archive(Component):
    settings: ClassVar[type] = ArchiveSettings
    ranged: ClassVar[bool] = False
    is_library = True  # as far as anyone here can tell

    def __init__(self, name: str) -> None:
        self.name = name

    def candidates(self, request: Request, policy: FeedPolicy, locked: Sequence[Pin]) -> list[Pin]:
        settings = request.settings
        file = File(url=settings.url, sha256=settings.sha256 and settings.sha256.lower())
        return [Pin(settings.version, request.inputs, files=(file,))]

    def settings_at(self, machines: Machines) -> ArchiveSettings:
        settings: ArchiveSettings = machines.settings[self.name]
        return settings

    def install(self, pin: Pin, machines: Machines) -> ToolInstall:
        packed = _is_7z(pin) or not self.settings_at(machines).unpack
        return ToolInstall(self.name, pin.version, "files" if packed else "archives", pin.files)

    def setup(self, pin: Pin, machines: Machines) -> Setup:
        settings = self.settings_at(machines)
        root = f"@{{{self.name}}}"

        def inside(folder: str) -> str:
            return f"{root}/{_plain(folder)}".rstrip("/")

        command: tuple[str, ...] = ()
        if _is_7z(pin) and settings.unpack:  # Python reads no 7z, and nor does the tar of Windows Server 2022
            if "cmake" not in machines.settings:
                raise settings.place.refuse("CMake unpacks a .7z file.", 'Add cmake = "4.*" to the toolchain.')
            command = (cmake.PROGRAM, "-E", "tar", "xf", f"{root}/{pin.files[0].filename}")
        named = [_plain(folder) for folder in (*settings.path, *settings.env.values())]
        path = [inside(folder) for folder in settings.path]
        return Setup(
            env={variable: inside(folder) for variable, folder in settings.env.items()},
            paths={"PATH": path, "CMAKE_PREFIX_PATH": [root]},
            runtimes=[
                Runtime(
                    self.name, path if machines.for_windows else [f"{root}/lib"], [f"{root}/[Ll][Ii][Cc]*"], large=True
                )
            ],
            unpacked=Unpacked(self.name, named, command),
        )
