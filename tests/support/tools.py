"""Real programs and wheels for tests. They are fetched once, into winchain's store."""

import json
import os
from functools import cache

import pytest
from filelock import FileLock

from tests.support.user import REPOSITORY
from winchain.agent.runner import machine
from winchain.agent.services import wine_packages
from winchain.components import toolchain
from winchain.config.pins import File, digest
from winchain.lock.workspace import Workspace
from winchain.store import channels, downloads, places, solving, tools


def _remembered(key, solve):
    memo = places.cache() / "tests" / f"{digest(key)}.json"
    memo.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{memo}.lock"):
        if not memo.exists():
            memo.write_text(json.dumps(solve(), default=vars))
    return tuple(File(**file) for file in json.loads(memo.read_text()))


@cache
def conda(spec, platform=None):
    key = [spec, platform] if platform else spec
    files = _remembered(key, lambda: channels.solve("conda-forge", [spec], platform or machine.platform()))
    return tools.ensure(tools.ToolInstall(spec.split()[0], "test", "conda", files), offline=False)


@cache
def windows_wheel(requirement):
    name = requirement.partition("==")[0]
    files = _remembered(requirement, lambda: solving.wheels([requirement], "win-64", "3.12"))
    return downloads.fetch([file for file in files if file.name == name])[0]


@cache
def locked(name, component):
    """A component of one of this repository's toolchains, for this machine."""
    wanted, pins = Workspace.open(REPOSITORY).toolchain_pins(name)
    (install,) = toolchain.installs({component: pins[component]}, toolchain.machines(wanted, machine.platform()))
    return tools.ensure(install, offline=False)


@cache
def for_windows(name, component):
    """The same for x64 Windows."""
    wanted, pins = Workspace.open(REPOSITORY).toolchain_pins(name)
    (install,) = toolchain.installs({component: pins[component]}, toolchain.machines(wanted, "win-64"))
    return tools.ensure(install, offline=False)


def wine():
    """The locked one, for Linux."""
    return wine_packages.program(locked("portable", "wine"))


def cmake():
    return locked("host", "cmake") / "cmake/data/bin/cmake"


@cache
def micromamba(platform):
    """The program that install.ps1 pins, out of conda-forge's package of that release."""
    files = _remembered(
        ("micromamba", platform), lambda: channels.solve("conda-forge", ["micromamba ==2.9.0 0"], platform)
    )
    packages = tuple(file for file in files if file.name == "micromamba")
    folder = tools.ensure(tools.ToolInstall("micromamba", platform, "archives", packages), offline=False)
    return next(folder.glob("**/bin/micromamba*"))


def need_gcc():
    if os.name == "nt" and not pins("portable")["gcc"].files_for("win-64"):
        pytest.skip("the lock has no GCC for Windows; `winchain lock` adds it where the channel has one")


def mingw(program):
    need_gcc()
    return locked("portable", "gcc") / ("Library/bin" if os.name == "nt" else "bin") / f"x86_64-w64-mingw32-{program}"


@cache
def powershell():
    """The variables with which `pwsh`, `powershell` and `micromamba` run PowerShell 7 and micromamba."""
    prefix, shims = conda("powershell 7.*"), places.cache() / "tests" / "bin"
    with FileLock(f"{shims}.lock"):
        shims.mkdir(exist_ok=True)
        for name, real in (
            ("pwsh", prefix / "powershell/pwsh"),
            ("micromamba", conda("micromamba 2.*") / "bin/micromamba"),
        ):
            for alias in {name, name.replace("pwsh", "powershell")}:
                if not (shims / alias).is_symlink():
                    (shims / alias).symlink_to(real)
    return {
        "PATH": f"{shims}:/usr/bin:/bin",
        "HOME": str(shims.parent),
        "LANG": "C.UTF-8",
        "DOTNET_ROOT": str(prefix / "lib/dotnet"),
        "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1",
        "POWERSHELL_TELEMETRY_OPTOUT": "1",
        "POWERSHELL_UPDATECHECK": "Off",
        **{name: os.environ[name] for name in ("SSL_CERT_FILE", "PIP_CERT") if name in os.environ},
    }


def pins(name):
    return Workspace.open(REPOSITORY).toolchain_pins(name)[1]


def serve_from_store(site, name, *components, platform="linux-64"):
    """Makes `site` a mirror of these components of one of this repository's toolchains."""
    every = pins(name)
    files = [file for component in components or every for file in every[component].files_for(platform)]
    for file, path in zip(files, downloads.fetch(files), strict=True):
        site.pages[f"/{downloads.mirror_path(file)}"] = lambda handler, path=path: handler.reply(200, path.read_bytes())
