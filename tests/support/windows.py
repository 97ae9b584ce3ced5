"""Stand-ins for the Windows programs that winchain calls, so that its Windows paths run on Linux."""

import ctypes
import json
import os
import shutil
import sys
import textwrap

import pytest

from winchain.components import toolchain
from winchain.lock.workspace import Workspace

PYTHON = os.path.realpath(sys.executable)

# Carries out runner/msvc.py's call.bat. The script that it calls is Python here, and changes os.environ.
CMD = """
import json, os, sys
assert sys.argv[1:] == ["/d", "/c", ".\\\\call.bat"] and b"%WINCHAIN_SCRIPT%" in open("call.bat", "rb").read()
script = os.environ["WINCHAIN_SCRIPT"]
open(os.environ["PROGRAMDATA"] + "/calls", "a").write(f"{script} {os.environ['WINCHAIN_ARGUMENTS']}\\n")
exec(open(script).read())
print(json.dumps(dict(os.environ)))
"""
VCVARS = """
import glob, re
wanted = re.search(r"vcvars_ver=(\\S+)|$", os.environ["WINCHAIN_ARGUMENTS"])[1] or ""
folder = max(glob.glob(script.split("/Auxiliary")[0] + f"/Tools/MSVC/{wanted}*/bin"))
os.environ["PATH"] = folder + ":" + os.environ["PATH"]
os.environ["INCLUDE"] = folder + "/include"
"""
VSWHERE = """
import json, os, sys
found = json.load(open(os.environ["PROGRAMDATA"] + "/studios.json"))
if "-path" in sys.argv:
    print(*(it["catalog"]["productDisplayVersion"] for it in found if it["installationPath"] == sys.argv[2]))
else:
    print(json.dumps([it for it in found if "-all" in sys.argv or not it.get("isRebootRequired")]))
"""
REG = """
import json, os, sys
path = os.environ["PROGRAMDATA"] + "/registry.json"
registry, (verb, key, *rest) = json.load(open(path)), sys.argv[1:]
name = "\\\\".join([key, *rest[1:2]])
if verb == "add":
    json.dump(registry | {name: rest[rest.index("/d") + 1]}, open(path, "w"))
elif name in registry:
    print(f"{key}\\n    {rest[1:2]}    REG_DWORD    0x{registry[name]}")
else:
    print("Unable to find the specified registry key")
    sys.exit(1)
"""


def not_in_wine(reason):
    under_wine = sys.platform == "win32" and hasattr(ctypes.WinDLL("ntdll"), "wine_get_version")
    return pytest.mark.xfail(under_wine, reason=f"Wine: {reason}")


def program(path, code):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    path.write_text(f"#!{PYTHON} -S\n{textwrap.dedent(code)}\n")
    path.chmod(0o755)
    return path


class Windows:
    def __init__(self, root):
        self.root, self.programs = root, root / "Program Files (x86)"
        program(self.programs / "Microsoft Visual Studio/Installer/vswhere.exe", VSWHERE)
        program(root / "bin/reg.exe", REG)
        program(root / "System32/reg.exe", REG)
        program(root / "System32/whoami.exe", "print('Mandatory Label S-1-16-12288')")
        program(root / "bin/whoami.exe", "print('builder')")  # as in Git's prompt
        for name, text in (("studios.json", "[]"), ("registry.json", "{}"), ("calls", "")):
            if not (root / name).exists():
                (root / name).write_text(text)
        cmd = program(root / "bin/cmd.exe", CMD)
        self.env = {"ProgramFiles(x86)": str(self.programs), "PROGRAMDATA": str(root), "COMSPEC": str(cmd)}

    @property
    def registry(self):
        return json.loads((self.root / "registry.json").read_text())

    @property
    def calls(self):
        return (self.root / "calls").read_text().splitlines()

    def add_studio(self, version, toolsets, sdk="10.0.26100.0", path=None, awaits_restart=False):
        path = path or self.programs / f"VS {version}"
        for toolset in toolsets:
            banner = f"print('用于 x64 的 Microsoft (R) C/C++ 优化编译器 19{toolset[2:]}.34444 版')"
            program(path / f"VC/Tools/MSVC/{toolset}.34433/bin/cl", banner)
        program(path / "VC/Auxiliary/Build/vcvarsall.bat", VCVARS)
        (self.programs / f"Windows Kits/10/Include/{sdk}/um").mkdir(parents=True, exist_ok=True)
        studios = json.loads((self.root / "studios.json").read_text())
        studios.append({"installationPath": str(path), "catalog": {"productDisplayVersion": f"{version} (May 2026)"}})
        studios[-1]["isRebootRequired"] = awaits_restart
        (self.root / "studios.json").write_text(json.dumps(studios))
        return path

    def add_oneapi(self, release):
        root = self.programs / "Intel/oneAPI"
        icx = program(root / f"compiler/{release}/bin/icx", f"print('Intel(R) oneAPI DPC++/C++ Compiler {release}.0')")
        program(icx.with_suffix(".exe"), icx.read_text().partition("\n")[2])
        after_vs = "assert 'INCLUDE' in os.environ and os.path.isdir(os.environ['VS2022INSTALLDIR'])\n"
        program(root / f"compiler/{release}/env/vars.bat", f"{after_vs}os.environ['PATH'] += ':{icx.parent}'")
        program(root / f"ocloc/{release}/env/vars.bat", "os.environ['OCLOC_ROOT'] = 'set'")


def pretend_installed(root, name, platform, tools):
    """Folders for a toolchain's components, with this machine's Python and git, and empty files for other programs."""
    wanted, pins = Workspace.open(root).toolchain_pins(name)
    installs = [it for it in toolchain.installs(pins, toolchain.machines(wanted, platform)) if not it.shared]
    folders = {it.name: tools / it.folder for it in installs}
    for folder in folders.values():
        (folder / "bin").mkdir(parents=True, exist_ok=True)
        (folder / ".winchain-installed").touch()
    for alias in ("python.exe", "python", "bin/python") if "python" in folders else ():
        if not (folders["python"] / alias).exists():
            (folders["python"] / alias).symlink_to(PYTHON)
    for install in installs:
        for path in (folders[install.name] / it.partition("/")[2].replace("@{exe}", "") for it in install.programs):
            path.parent.mkdir(parents=True, exist_ok=True)
            if path.exists():
                continue
            if path.name == "git":
                path.symlink_to(shutil.which("git"))
            else:
                path.touch()
    return folders
