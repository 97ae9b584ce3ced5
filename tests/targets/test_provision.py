"""doctor, provision and the check for drift, on a host that passes for Windows."""

import json
import sys

import pytest

from tests.support.user import REPOSITORY
from tests.support.web import sha256
from tests.support.windows import pretend_installed, program

pytestmark = pytest.mark.linux
SHOW = "import os; print('sees', os.environ['INCLUDE'], os.environ.get('OCLOC_ROOT'))"


def installer(windows, action, code):
    return f"""#!{sys.executable}
import pathlib, sys
sys.path.insert(0, {str(REPOSITORY)!r})
from tests.support.windows import Windows
windows = Windows(pathlib.Path({str(windows.root)!r}))
open(windows.root / "installed", "a").write(" ".join(sys.argv[1:]) + "\\n")
{action}
sys.exit({code})
""".encode()


@pytest.fixture
def host(user, lab, site, windows, short_folder):
    lab.root = short_folder / "a r00t %x% & $y 根"
    where = "pathlib.Path(sys.argv[sys.argv.index('--installPath') + 1])"
    site.pages["/vs.exe"] = installer(
        windows, f"windows.add_studio('17.14.45', ['14.42', '14.44'], path={where}, awaits_restart=True)", 3010
    )
    site.pages["/oneapi.exe"] = installer(windows, "windows.add_oneapi('2026.2')", 0)
    files = {
        name: f'url = "{site.url}/{name}.exe", sha256 = "{sha256(site.pages[f"/{name}.exe"])}"'
        for name in ("vs", "oneapi")
    }
    wanted = f'vs = {{ version = "17.14.45", toolset = "14.42", {files["vs"]} }}\noneapi = {{ version = "2026.2.0", {files["oneapi"]} }}'
    user.with_python(wanted, build=SHOW).append(lab.table(auth="basic"))
    pretend_installed(user.root, "t", "win-64", lab.root / "tools")
    program(
        windows.root / "bin/git",
        f"import sys; print(open({str(windows.root / 'git')!r}, 'w' if '--system' in sys.argv else 'r') and 'true')",
    )
    program(windows.root / "bin/docker", "print('linux')")
    program(windows.root / "bin/nvidia-smi", "")
    lab.env |= windows.env | {
        "OS": "Windows_NT",
        "SystemRoot": str(windows.root),
        "PATH": f"{windows.root / 'bin'}:{lab.env['PATH']}",
    }
    lab.env["HTTPS_PROXY"] = "http://me:hunter2@127.0.0.1:9"
    return user


@pytest.mark.long
def test_doctor_finds_what_is_wrong_and_provision_mends_it_across_a_restart(host, windows):
    windows.add_studio("17.8.6", ["14.38"])
    checks = {row["check"]: row for row in host.json("doctor", "--on", "lab1", code=1)["checks"]}
    failing = {name for name, row in checks.items() if row["status"] == "fail"}
    assert failing == {"vs", "oneapi", "long paths", "long paths in Git"}
    assert all(row["fix"] for row in checks.values() if row["status"] != "ok")
    assert checks["vs"]["found"] == "17.8.6 (14.38), SDK 10.0.26100.0"
    assert checks["proxies"]["found"] == "HTTPS_PROXY=http://***@127.0.0.1:9"
    assert checks["Docker's mode"]["found"] == "linux"
    assert checks["pending restart"]["found"] == "no"
    asked = host.winchain("provision", "--on", "lab1", code=2)
    assert "install vs 17.14.45" in asked.out
    assert "--yes" in asked.err
    assert windows.registry == {}

    assert "needs a restart" in host.refused("provision", "--on", "lab1", "--yes", "--accept-licenses", code=1)
    assert host.json("provision", "t", "--on", "lab1", "--yes")["hosts"][0]["changes"] == ["install oneapi 2026.2.0"]
    assert "Nothing to do" in host.winchain("provision", "--on", "lab1").out
    vs, oneapi = (windows.root / "installed").read_text().splitlines()
    assert "--add Microsoft.VisualStudio.Component.VC.14.42.17.12.x86.x64" in vs
    assert "--addProductLang en-US" in vs
    assert "--eula accept" in oneapi
    assert len(json.loads((windows.root / "studios.json").read_text())) == 2
    pending = r"HKLM\SOFTWARE\Microsoft\Windows\CurrentVersion\WindowsUpdate\Auto Update\RebootRequired"
    (windows.root / "registry.json").write_text(json.dumps(windows.registry | {pending: "1"}))
    assert "Restart the machine" in host.winchain("doctor", "--on", "lab1").out

    assert "MSVC/14.42.34433/bin/include set" in host.winchain("build", "app", "--on", "lab1").out
    assert host.json("test", "app", "--on", "lab1")["found"] == {
        "vs": "17.14.45",
        "cl": "19.42.34444",
        "oneapi": "2026.2.0",
    }
    assert [call.rpartition("/")[2].strip() for call in windows.calls] == [
        "vcvarsall.bat x64 10.0.26100.0 -vcvars_ver=14.42",
        "vars.bat",
        "vars.bat",
    ]


@pytest.mark.long
def test_a_machine_that_cannot_restart_is_provisioned_in_one_go(host):
    said = host.winchain("provision", "--on", "lab1", "--yes", "--accept-licenses", "--ignore-restart").out
    assert "warning: The installer asks for a restart" in said
    assert host.json("build", "app", "--on", "lab1")["found"]["vs"] == "17.14.45"


def test_a_path_that_is_too_long_for_the_installer_is_refused_first(host, lab, windows):
    host.edit(str(lab.root), str(lab.root / ("long" * 10)))
    assert "79 characters at most" in host.refused("provision", "--on", "lab1", "--yes")
    assert not (windows.root / "installed").exists()


def test_provision_needs_an_administrator(host, windows):
    program(windows.root / "System32/whoami.exe", "print('Mandatory Label S-1-16-8192')")
    assert "need an administrator" in host.refused("provision", "--on", "lab1", "--yes")


@pytest.mark.long
def test_another_compiler_is_refused_unless_the_drift_is_allowed(host, windows):
    windows.add_oneapi("2026.2")
    studio = windows.add_studio("17.14.45", ["14.42"])
    program(studio / "VC/Tools/MSVC/14.42.34433/bin/cl", "print('Compiler Version 19.38.33130 for x64')")
    assert "cl is 19.38.33130, and the lock says 19.42" in host.refused("build", "app", "--on", "lab1")
    assert host.json("build", "app", "--on", "lab1", "--allow-drift")["drift"] == [
        "cl is 19.38.33130, and the lock says 19.42."
    ]
    (windows.root / "studios.json").write_text("[]")
    windows.add_studio("17.13.7", ["14.42"])
    assert "Visual Studio is 17.13.7, and the lock says 17.14.45" in host.refused("build", "app", "--on", "lab1")
