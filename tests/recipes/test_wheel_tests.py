"""How a wheel is tested: with the project's own commands, in an environment that no test can spoil, on several Pythons."""

import json
import subprocess

import pytest

from tests.recipes.test_wheels import extension
from tests.support.index import publish, source_archive

pytestmark = [pytest.mark.linux, pytest.mark.long]

LIMITED = ", py_limited_api=True, define_macros=[('Py_LIMITED_API', '0x030A0000')]"
TAGGED = ", options={'bdist_wheel': {'py_limited_api': 'cp310'}}"
SPOILING = """
import pathlib, subprocess, sys
import iniconfig

def test_the_environment_is_as_new_and_has_pip():
    assert "spoilt" not in pathlib.Path(iniconfig.__file__).read_text()
    assert "fast" in subprocess.check_output([sys.executable, "-m", "pip", "list"], text=True)
    assert sys.prefix in subprocess.check_output(["pip", "--version"], text=True)
    with open(iniconfig.__file__, "a") as module:
        module.write("# spoilt")
"""


def statuses(report):
    return {step["name"]: step["status"] for step in report["steps"]}


def test_environments_are_kept_until_a_test_changes_one(user):
    extension(user).winchain("test", "fast")
    user.write("tests/test_spoiling.py", SPOILING)
    assert statuses(user.json("test", "fast"))["test-env"] == "current"
    again = user.json("test", "fast")
    assert (statuses(again)["test-env"], again["tests"]["passed"]) == ("passed", 2)


@pytest.mark.parametrize("project", ["fast", "fast-windows"])
def test_listed_commands_test_the_wheel_with_a_package_that_has_only_a_source_archive(user, site, project):
    index = publish(site, "own", source_archive("plain", "3", "EXPECTED = '42'"))
    user.env |= {"WINCHAIN_WINE": "", "WINCHAIN_MIRROR": site.url}
    extension(user).edit("requirements = [", f'requirements = [{{ package = "plain", index = "{index}" }}, ')
    user.write("toolchains.toml", user.text.replace('options.tests = ["tests"]\n', ""))
    user.write("own/check.py", "import fast, plain\nassert fast.answer() == plain.EXPECTED")
    user.set(
        project, 'options.test = [["python", "@{source}/own/check.py"]]', 'options.test-requires = ["plain"]'
    ).lock()
    assert user.json("test", project)["tests"]["passed"] == 1
    user.write("own/check.py", "import fast\nraise SystemExit(fast.answer() != '41')")
    assert user.json("test", project, code=1)["tests"]["failed"] == 1


def test_a_wheel_that_breaks_its_stable_abi_tag_fails(user):
    extension(user, extra=(", py_limited_api=True", TAGGED))
    user.write("fast.cpp", user.read("fast.cpp") + 'extern "C" PyObject* more() { return PyRun_String("", 0, 0, 0); }')
    report = user.json("test", "fast", code=1)
    assert "PyRun_StringFlags, which the stable ABI lacks" in report["reason"]


def released(user):
    folder = user.root / "dist/fast/package"
    subprocess.run(["sha256sum", "--quiet", "--check", "SHA256SUMS"], cwd=folder, check=True)
    assert len(user.read("dist/fast/package/SHA256SUMS").splitlines()) == len(list(folder.iterdir())) - 1
    return sorted(path.name.rpartition("-")[0] for path in folder.glob("*.whl"))


def test_a_stable_abi_wheel_is_built_once_and_tested_on_each_python(user):
    extension(user, extra=(LIMITED, TAGGED)).append('[matrix.fast]\npython = ["3.12.*", "3.13.*"]')
    user.lock()
    said = user.winchain("matrix", "--run").all
    assert said.count("building 'fast._fast' extension") == 1, said
    reports = [user.report(f"fast-python3.{minor}") for minor in (12, 13)]
    assert [report["tests"]["passed"] for report in reports] == [1, 1]
    assert reports[0]["sha256"] == reports[1]["sha256"]
    user.winchain("package", "fast", "--matrix")
    assert released(user) == ["fast-1-cp310-abi3"]


def test_one_release_holds_the_wheels_of_a_whole_matrix_or_is_refused(user):
    extension(user).append('[matrix.fast]\npython = ["3.12.*", "3.13.*"]')
    user.lock()
    user.winchain("test", "fast-python3.12")
    assert "fast-python3.13 has not passed" in user.refused("package", "fast", "--matrix")
    user.winchain("test", "fast-python3.13")
    user.invoke("package", "fast", "--matrix")
    assert released(user) == ["fast-1-cp312-cp312", "fast-1-cp313-cp313"]
    statement = json.loads(user.read("dist/fast/package/fast-1-python3.13-linux-x64.intoto.json"))
    assert [subject["name"] for subject in statement["subject"] if "cp313" in subject["name"]]
    user.write("fast/__init__.py", "from ._fast import answer  # edited\n")
    assert "has not passed" in user.refused("package", "fast", "--matrix")


def test_two_cells_that_make_one_file_name_are_refused(user):
    extension(user).append('[matrix.fast]\ncmake = ["3.*", "4.*"]')
    user.lock()
    user.winchain("matrix", "--run")
    assert "a release can hold only one" in user.refused("package", "fast", "--matrix")
    assert not (user.root / "dist/fast/package").exists()
