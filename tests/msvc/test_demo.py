"""The demo with Microsoft's compiler, under Wine."""

import json
import shutil
from pathlib import Path

import pefile
import pytest

from tests.recipes.test_wheels import extension
from tests.support import tools
from tests.support.msvc import Microsoft, pack, real_tree
from tests.support.user import REPOSITORY

pytestmark = [pytest.mark.msvc, pytest.mark.linux]
PASSED = {"passed": 5, "failed": 0, "skipped": 0}


def test_the_toolchain_is_proved(person):
    rows = {row["name"]: (row["status"], row["on"]) for row in person.json("prove", "msvc")["proofs"]}
    assert rows == dict.fromkeys(["c++", "openmp", "python-extension", "mkl"], ("passed", "wine"))
    checks = {row["check"]: row["status"] for row in person.json("doctor", "msvc")["checks"]}
    assert {checks[name] for name in ("msvc", "folder of msvc", "wine", "python")} == {"ok"}


def test_a_release_is_tested_bundled_and_audited(person, left_running):
    assert "wine-10.0" in person.nox("-s", "test-demo-msvc", "--", "--locked").out
    assert left_running() == []
    report = person.report("demo-msvc")
    assert (report["on"], report["tests"], report["found"]["cl"][:6]) == ("wine", PASSED, "19.44.")
    assert {f"install/bin/{name}.dll" for name in ("vcruntime140", "vcomp140", "libiomp5md")} < set(report["sha256"])
    assert {finding["severity"] for finding in report["audit"]} == {"info"}
    commands = json.loads(person.read("dist/demo-msvc/compile_commands.json"))
    assert {Path(it["file"]) for it in commands} == set(REPOSITORY.glob("examples/demo/*/*.cpp"))
    assert f"-I{REPOSITORY}/examples/demo/include" in commands[0]["command"].replace('"', "")
    assert "no work to do" in person.winchain("build", "demo-msvc").out
    assert "0 failed checks" in person.winchain("run", "demo-msvc", "--", "ridge-tests", "learns-sine").out


def test_a_debug_build_uses_the_debug_runtime_and_does_not_ship_it(person):
    report = person.json("test", "demo-msvc", "--set", "build-type=Debug")
    assert report["tests"] == PASSED
    library = pefile.PE(Path(report["folder"], "install/bin/ridge.dll"))
    assert b"ucrtbased.dll" in [entry.dll for entry in library.DIRECTORY_ENTRY_IMPORT]
    assert [name for name in report["sha256"] if name.endswith(("140d.dll", "ucrtbased.dll"))] == []


def test_wine_gets_the_plan_that_windows_gets(person):
    plans = [person.json("test", "demo-msvc", "--dry-run", "--on", on)["plan"] for on in ("wine", "docker")]
    assert plans[0] == plans[1] | {"way_to_lines": plans[1]["way_to_lines"].replace("--on docker", "--on wine")}


@pytest.mark.slow
@pytest.mark.parametrize("back_end", ["setuptools", "scikit-build-core"])
def test_a_wheel_is_built_and_tested(person, back_end):
    person.file.unlink()
    extension(person, back_end).edit('gcc = "15.2.*"', f'msvc = {{ folder = "{real_tree()}" }}')
    person.lock()
    person.winchain("build", "fast-windows", "--reproduce")
    report = person.json("test", "fast-windows")
    assert (report["tests"]["passed"], report["artifacts"]["wheel"]) == (1, ["wheels/fast-1-cp312-cp312-win_amd64.whl"])


@pytest.mark.slow
def test_the_demo_builds_from_packages(person, site, tmp_path):
    """They are packed from the real tree, with a VC/Redist like Microsoft's."""
    tree = shutil.copytree(real_tree(), tmp_path / "tree", copy_function=lambda old, new: Path(new).hardlink_to(old))
    redist = tree / "VC/Redist/MSVC/14.44.35112"
    release = tools.conda("vc14_runtime", "win-64")
    debug = tree / "VC/Tools/MSVC/14.44.35207/bin/Hostx64/x64"
    for origin, pattern, folder in (
        (release, "vcruntime140*.dll", "x64/Microsoft.VC143.CRT"),
        (release, "msvcp140*.dll", "x64/Microsoft.VC143.CRT"),
        (release, "vcomp140.dll", "x64/Microsoft.VC143.OpenMP"),
        (debug, "*140*d.dll", "debug_nonredist/x64/Microsoft.VC143.DebugCRT"),
    ):
        (redist / folder).mkdir(parents=True, exist_ok=True)
        for library in origin.glob(pattern):
            shutil.copy(library, redist / folder)
            if origin == debug:
                library.unlink()
    Microsoft(site).publish(pack(tree, tmp_path / "packed"))
    person.env["WINCHAIN_MIRROR"] = site.url
    person.like_repository().edit('\nmsvc = "14.44.*"', '\nmsvc = { version = "14.44.35300", sdk = "10.0.26100.9000" }')
    person.lock()
    report = person.json("test", "demo-msvc", "--offline")
    assert (report["tests"], "install/licenses/msvc/NOTICE.txt" in report["sha256"]) == (PASSED, True)
    assert person.json("test", "demo-msvc", "--offline", "--set", "build-type=Debug")["tests"] == PASSED
