"""The folder that an image is built from. The same pins give the same bytes."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from winchain.components import COMPONENTS, in_order, runner, toolchain, windows
from winchain.config.model import Toolchain
from winchain.config.names import IMAGE_BASES
from winchain.config.pins import Pin, digest
from winchain.files.disk import write_text
from winchain.files.ledger import Committed
from winchain.store.tools import ToolInstall
from winchain.targets.installing import descriptions

LABEL = "winchain.pins"
LAYER_LABEL = "winchain.layer"


@dataclass(frozen=True)
class Layer:
    """One layer of an image, which is one run of install.ps1."""

    title: str
    file: str
    description: str
    key: str  # a digest of the base, and of all the descriptions up to this one


@dataclass(frozen=True)
class ImageContext:
    base: str
    platform: str
    layers: Sequence[Layer]
    pins: Mapping[str, Pin]
    installs: list[ToolInstall]

    @property
    def tag(self) -> str:
        return self.layers[-1].key

    @property
    def gigabytes(self) -> float:
        return sum(COMPONENTS[name].disk for name in self.pins)

    @property
    def system(self) -> str:
        return "windows" if self.platform.startswith("win") else "linux"

    @property
    def powershell(self) -> str:
        return "powershell" if self.system == "windows" else "pwsh"

    @property
    def files(self) -> dict[str, str]:
        return self.files_on(self.base, self.layers)

    def files_on(self, base: str, layers: Sequence[Layer]) -> dict[str, str]:
        """Return the files that put some of the layers on an image that has the others."""
        described = {layer.file: layer.description for layer in layers}
        return {"install.ps1": descriptions.script(), **described, "Dockerfile": self._dockerfile(base, layers)}

    def _dockerfile(self, base: str, layers: Sequence[Layer]) -> str:
        windows = self.system == "windows"
        flags = " --memory 8g" if windows else ""
        if any(COMPONENTS[name].licence for name in self.pins):
            flags += " --build-arg ACCEPT_LICENSES=yes"
        unpinned = "The lock has no digest for this tag yet." if windows else "To pin the base, add its @sha256:."
        labels = {LABEL: self.tag} | {f"winchain.pin.{name}": self.pins[name].label for name in in_order(self.pins)}
        values = {
            "flags": flags,
            "note": "" if "@" in base else f"# {unpinned}\n",
            "base": base,
            "user": "" if windows else "USER 0\n",
            "layers": "".join(map(self._instructions, layers)),
            "labels": " \\\n      ".join(f'{key}="{value}"' for key, value in labels.items()),
        }
        template = Path(__file__).with_name("Dockerfile.in").read_text("ascii")
        return re.sub(r"<(\w+)>", lambda match: values[match[1]], template)

    def _instructions(self, layer: Layer) -> str:
        argv = descriptions.command(self.powershell, "install.ps1", "-Image", layer.file)
        return f'\n# {layer.title}\nCOPY {layer.file} ./\nRUN {json.dumps(argv)}\nLABEL {LAYER_LABEL}="{layer.key}"\n'


def platform_of(wanted: Toolchain, pins: Mapping[str, Pin]) -> str:
    if wanted.arch == "arm64":
        raise (wanted.place / "arch").refuse(
            "Microsoft publishes Server Core for x64 only, so an arm64 toolchain has no image.",
            "Build on an Arm machine, with --on local or --on HOST.",
        )
    if not set(IMAGE_BASES) & set(pins):
        raise wanted.place.refuse("the toolchain names no base image.", 'Add windows = "ltsc2022", and lock.')
    platform = "win-64" if "windows" in pins else "linux-64"
    if platform not in toolchain.platforms(wanted):
        raise wanted.place.refuse(f"its image is {platform}.", f'Add "{platform}" to its platforms, and lock.')
    return platform


def describe(wanted: Toolchain, pins: Mapping[str, Pin]) -> ImageContext:
    machines = toolchain.machines(wanted, platform := platform_of(wanted, pins))
    installs = toolchain.installs(pins, machines)
    for install in installs:
        if install.tree:
            raise wanted.wants[install.name].place.refuse(
                f"an image cannot be built from {install.tree.folder}, which only this machine has.",
                "Remove folder, to use the vendor's packages.",
            )
    empty = [install.name for install in installs if not install.files and install.kind != "git"]
    if empty:
        raise wanted.place.refuse(f"{empty[0]} has no files for {platform}.", "Run `winchain lock` while connected.")
    described = {}
    if machines.on_windows:
        base_pin = pins["windows"]
        base = f"{windows.REPOSITORY}:{base_pin.version}" + (f"@{base_pin.digest}" if base_pin.digest else "")
        described["long-paths"] = descriptions.of_commands("long-paths", [descriptions.LONG_PATHS])
    else:
        base = machines.settings["linux"].image
    interpreter = runner.install(pins, machines)
    if interpreter not in installs:
        described["runner"] = descriptions.of_install(interpreter, pins, machines)
    described |= {install.name: descriptions.of_install(install, pins, machines) for install in installs}
    layers, key = [], base
    for name, description in described.items():
        key = digest(key, description, length=16)
        layers.append(Layer(f"{name} {pins[name].label}" if name in pins else name, f"{name}.json", description, key))
    return ImageContext(
        base, platform, layers, pins, list({each.folder: each for each in (interpreter, *installs)}.values())
    )


def folder_of(root: Path, name: str, context: ImageContext) -> Path:
    return root / "docker" / context.system / name


def _generated(folder: Path) -> dict[str, str]:
    """Return the generated files in a folder. Their line ends are ignored, because git may have converted them."""
    names = ["Dockerfile", "install.ps1", *(path.name for path in folder.glob("*.json"))]
    return {name: (folder / name).read_text("utf-8", "replace") for name in names if (folder / name).is_file()}


def is_current(folder: Path, context: ImageContext) -> bool:
    """Return whether the folder's generated files are up to date. The user's own files may lie beside them."""
    there = _generated(folder)
    return all(there.get(name) == text for name, text in context.files.items()) and not _obsolete(folder, context)


def _obsolete(folder: Path, context: ImageContext) -> list[str]:
    return [name for name in Committed(folder).ours() if name not in context.files]


def write(folder: Path, context: ImageContext) -> None:
    ledger, there = Committed(folder), _generated(folder)
    ledger.record(name for name, text in context.files.items() if there.get(name) == text)
    changed = [name for name, text in context.files.items() if there.get(name) != text]
    with ledger.writing(changed):
        ledger.remove([name for name in ledger.ours() if name not in context.files])
        for name in changed:
            write_text(folder / name, context.files[name])
