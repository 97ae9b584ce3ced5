"""Writes the descriptions of components that install.ps1 carries out."""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from winchain import store
from winchain.components import COMPONENTS, python, runner, toolchain
from winchain.config.pins import File, Pin
from winchain.config.versions import series
from winchain.errors import Refused
from winchain.store.tools import ToolInstall
from winchain.toolchain.description import Machines

RESTART = 10
# Raise one when install.ps1 leaves something else on the disk for that kind. Those layers are then built again.
REVISIONS = {"installer": 1, "conda": 1, "archives": 1, "files": 1, "git": 1}
# install.ps1 unpacks conda packages with micromamba, which needs the Visual C++ runtime. Both are as in winget.
MICROMAMBA = File(
    url="https://github.com/mamba-org/micromamba-releases/releases/download/2.9.0-0/micromamba-win-64",
    sha256="a6d804394b2418991c4e29562853eaace2f2ce9d9da661a98e74e02e8dbb44b0",
)
# For a Linux machine that has none. The hash is also that of the program in conda-forge's package.
LINUX_MICROMAMBA = File(
    url="https://github.com/mamba-org/micromamba-releases/releases/download/2.9.0-0/micromamba-linux-64",
    sha256="366cd9cd8be14df1ab8ed50352a82111082a36686b2d389fdb79a92c3fafb3e3",
)
# The same for a Linux host that is reached over SSH, which gets it from this machine.
MICROMAMBA_PACKAGES = {
    platform: File(
        platform, "micromamba", "2.9.0", f"conda-forge/{platform}", "micromamba-2.9.0-0.tar.bz2", None, sha256
    )
    for platform, sha256 in {
        "linux-64": "8761c382127e6363bd9e0a2451aa3ef90d071a79133f736e2f759a3bf13040dd",
        "linux-aarch64": "e705ffeed90ce0659eb546e4b1e1028c9eaf0bc9cc854867b19ac5ce0ba5852f",
    }.items()
}
VC_RUNTIME = File(
    url="https://download.visualstudio.microsoft.com/download/pr/73aabf2e-9532-4f68-99f7-3247081a619c/"
    "CC0FF0EB1DC3F5188AE6300FAEF32BF5BEEBA4BDD6E8E445A9184072096B713B/VC_redist.x64.exe",
    sha256="cc0ff0eb1dc3f5188ae6300faef32bf5beeba4bdd6e8e445a9184072096b713b",
)


def registry_switch(key: str, name: str) -> tuple[str, ...]:
    return ("reg.exe", "add", key, "/v", name, "/t", "REG_DWORD", "/d", "1", "/f")


LONG_PATHS = registry_switch(r"HKLM\SYSTEM\CurrentControlSet\Control\FileSystem", "LongPathsEnabled")


def script() -> str:
    return Path(__file__).with_name("install.ps1").read_text("ascii")


def command(powershell: str, *words: str) -> list[str]:
    return [powershell, "-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-File", *words]


def _text(description: Mapping[str, object]) -> str:
    return json.dumps(description, indent=2, default=vars) + "\n"


def _file(file: File) -> dict[str, str]:
    facts = {"filename": file.filename, "sha256": file.sha256, "url": file.url, "channel": file.channel}
    facts["index"] = file.index
    if file.file and not (file.url or file.channel or file.file.endswith(".whl")):
        facts["sourceOf"] = f"{file.name}=={file.version}"
    if file.is_debian:
        facts |= {"debian": store.debian.at_main_mirror(file), "snapshot": store.debian.snapshot_listing(file)}
    return {key: value for key, value in facts.items() if value} | {"mirror": store.downloads.mirror_path(file)}


def _lists(**lists: Iterable[object]) -> dict[str, object]:
    """Return all of a description's lists, even the empty ones.

    PowerShell would treat a missing list as one empty item.
    """
    empty = ("files", "arguments", "renames", "probes", "commands", "logs")
    return {key: list(lists.get(key, ())) for key in empty}


def of_commands(name: str, commands: Iterable[Sequence[str]]) -> str:
    return _text({"name": name, "tools": {}} | _lists(commands=({"argv": argv} for argv in commands)))


def of_install(install: ToolInstall, pins: Mapping[str, Pin], machines: Machines) -> str:
    """Return a component's description.

    It names only what that one needs, so that images with the same pin share its layer.
    """
    head: dict[str, object] = {"name": install.name, "version": install.version, "kind": install.kind}
    head["revision"] = REVISIONS[install.kind]
    needs, pins = [], {**pins, "python": runner.pin(pins)}  # whose pip downloads the wheels
    if install.kind == "conda":
        head["platform"] = machines.platform
        head |= {"micromamba": _file(MICROMAMBA), "runtime": _file(VC_RUNTIME)} if machines.on_windows else {}
        head |= {"micromamba": _file(LINUX_MICROMAMBA)} if machines.platform == "linux-64" else {}
    elif install.kind == "git":
        needs, head["git"] = ["git"], "cmd/git.exe" if machines.on_windows else "bin/git"
    elif any(not (file.url or file.is_debian) for file in install.files):
        needs, head["python"] = ["python"], python.interpreter(machines)
    missing = [name for name in needs if name not in pins]
    if missing:
        raise Refused(f"Installing {install.name} there takes {missing[0]}.", f"Add {missing[0]} to the toolchain.")
    if "python" in needs:
        head["pythonVersion"] = series(pins["python"].version)
    if install.layout:  # where `winchain mirror` puts it
        head["layout"] = f"layouts/{install.folder}/{install.files[0].filename}"
    helpers = toolchain.installs({name: pins[name] for name in needs}, machines)
    optional = {
        "licence": COMPONENTS[install.name].licence,
        "displaces": install.displaces,
        "holds": install.holds,
        "made": [{"name": name, "text": text} for name, text in install.made],
    }
    return _text(
        head
        | {key: value for key, value in optional.items() if value}
        | {"tools": {each.name: each.folder for each in (install, *helpers)}}
        | _lists(
            files=map(_file, install.files),
            arguments=install.arguments,
            renames=({"pattern": old, "replacement": new} for old, new in install.renames),
            probes=({key: value for key, value in vars(probe).items() if value} for probe in install.probes),
            commands=({"argv": argv} for argv in install.commands),
            logs=install.logs,
        )
    )


def addresses(installs: Iterable[ToolInstall], offline: bool, same_machine: bool = False) -> dict[str, str]:
    """Return the variables that point install.ps1 at the user's mirror, channels and index. They may hold secrets."""
    files = [file for install in installs for file in install.files]
    variables = {"WINCHAIN_OFFLINE": "1"} if offline else {}
    mirror = store.network.mirror()
    if mirror and (same_machine or not mirror.startswith("file:///")):
        variables["WINCHAIN_MIRROR"] = mirror
    names = {file.channel.partition("/")[0] for file in files if file.channel and file.is_conda}
    if names:
        for name in names:
            variable = "".join(letter if letter.isalnum() else "_" for letter in name.upper())
            variables[f"WINCHAIN_CHANNEL_{variable}"] = store.channels.address(name).rstrip("/")
    if any(file.is_debian for file in files) and store.debian.mirrors():
        variables[store.debian.VARIABLE] = store.debian.mirrors()[0]
    indexes = store.indexes.urls() if any(not (file.url or file.channel) for file in files) else ()
    served = [url for url in indexes if same_machine or not url.startswith("file:")]
    if served:
        variables |= {"PIP_INDEX_URL": served[0], "PIP_EXTRA_INDEX_URL": " ".join(served[1:])}
    return variables
