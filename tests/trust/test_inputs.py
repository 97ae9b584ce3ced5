"""Inputs are what the build read."""

import os
import zipfile

import pytest

from tests.support.projects import ONE_PROGRAM, USES_V
from tests.support.repositories import commit, git

pytestmark = pytest.mark.linux
PROJECT = (
    '[project.p]\nrecipe = "cmake"\ntoolchain = "plain"\nsource.path = "src"\n{}\n[matrix.p]\nbuild-type = ["Release"]'
)
BACKEND = """
import pathlib, subprocess, zipfile
def build_wheel(folder, *_, **__):
    pathlib.Path("litter.txt").write_text("")
    version = subprocess.check_output(["git", "describe", "--tags", "--dirty"], text=True)
    with zipfile.ZipFile(f"{folder}/w-1-py3-none-%s.whl", "w") as wheel:
        wheel.writestr("w.txt", version + pathlib.Path("../common/v.txt").read_text())
        wheel.writestr("w-1.dist-info/METADATA", "Metadata-Version: 2.1\\nName: w\\nVersion: 1\\n")
        wheel.writestr("w-1.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n")
    return next(pathlib.Path(folder).iterdir()).name
"""


def with_common(user, keys=""):
    user.cmake_lists(f"{ONE_PROGRAM}target_include_directories(m PRIVATE ../common)")
    user.write("src/m.c", USES_V)
    user.write("common/v.h", "#define V 0")
    user.with_plain_gcc(PROJECT.format(keys)).lock()
    commit(user.root, {"README": "old"})
    return user


def status(user, code):
    return user.json("matrix", "--report", code=code)["cells"][0]["status"]


def chosen(user):
    return len(user.json("matrix", "--changed-since=HEAD~1")["include"])


@pytest.mark.gcc
def test_a_folder_beside_the_source_counts_once_a_run_has_read_it(user):
    with_common(user).winchain("matrix", "--run")
    commit(user.root, {"README": "new"})
    assert (status(user, 0), chosen(user)) == ("passed", 0)
    commit(user.root, {"common/v.h": "#define V 1"})
    assert (status(user, 1), chosen(user)) == ("stale", 1)


@pytest.mark.parametrize(("keys", "for_readme"), [("", 1), ('inputs = ["../common"]', 0)])
def test_without_a_run_any_change_counts_unless_the_project_lists_its_inputs(user, keys, for_readme):
    commit(with_common(user, keys).root, {"README": "new"})
    assert chosen(user) == for_readme
    commit(user.root, {"common/v.h": "#define V 1"})
    assert chosen(user) == 1


@pytest.mark.gcc
def test_a_list_of_inputs_that_lacks_one_fails_the_run(user):
    assert 'Add "../common"' in with_common(user, "inputs = []").winchain("build", "p", code=1).err


@pytest.mark.parametrize("name", ["top.log", ".vscode/a", "made/a", "a~", "big"])
def test_a_tracked_file_is_an_input_whatever_its_name_and_size(user, name):
    user.scripted().append('[matrix.app]\nninja = ["1.*"]')
    user.write("src/made/CMakeCache.txt", "")
    path = user.write(f"src/{name}", "1")

    def save(text):
        path.write_text(text)
        os.truncate(path, 2**26 + 1 if name == "big" else 1)
        os.utime(path, (10**9, 10**9))

    save("1")
    user.lock()
    commit(user.root)
    user.winchain("matrix", "--run")
    save("2")
    assert status(user, 1) == "stale"


def wheel_project(user, platform="any"):
    user.with_python('target = "host"').edit("scripted:RECIPE", "wheel")
    user.write("src/pyproject.toml", '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]')
    user.write("src/backend.py", BACKEND % platform)
    user.write("common/v.txt", "one")
    commit(user.root, {"README": "unrelated"})
    git(user.root, "tag", "v1")
    return user


@pytest.mark.long
def test_a_wheel_is_built_from_a_copy_with_its_neighbours_and_history(user):
    def built():
        user.winchain("build", "app")
        return zipfile.ZipFile(user.root / "dist/app/wheels/w-1-py3-none-any.whl").read("w.txt")

    assert wheel_project(user) and built() == b"v1\none"
    assert not git(user.root, "status", "--porcelain", "--ignored", "src", "common")
    user.write("common/v.txt", "two")
    assert built() == b"v1-dirty\ntwo"
    commit(user.root)
    git(user.root, "tag", "v2")
    assert built() == b"v2\ntwo"


@pytest.mark.long
def test_a_platform_wheel_without_a_binary_fails(user):
    assert "holds no binary" in wheel_project(user, "linux_x86_64").winchain("build", "app", code=1).err
    assert not list(user.root.glob("dist/app/wheels/*"))


@pytest.mark.gcc
def test_an_edit_during_the_run_outdates_it_whatever_date_the_file_bears(user):
    with_common(user)
    user.cmake_lists(f"""{ONE_PROGRAM}target_include_directories(m PRIVATE ../common)
add_test(NAME edit COMMAND sh -c "echo '#define V 1' > v.h; touch -d 2001-01-01 v.h" WORKING_DIRECTORY ${{CMAKE_SOURCE_DIR}}/../common)""")
    user.winchain("matrix", "--run", code=1)
    assert status(user, 1) == "stale"
