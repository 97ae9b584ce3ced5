import shutil
import subprocess
import sys

import pytest

from tests.support.repositories import commit, git
from tests.support.web import sha256, zipped

OLD = """
cmake_minimum_required(VERSION 3.0)
project(old NONE)
enable_testing()
add_test(NAME t COMMAND ${CMAKE_COMMAND} -E true)
"""


@pytest.mark.gcc
@pytest.mark.long
def test_a_real_matrix_explains_its_failing_cell_and_reruns_only_that(user):
    user.write("src/CMakeLists.txt", OLD)
    user.like_repository().edit('toolchain = "host"\nsource = {', 'toolchain = "host"\nsource = { path = "src" } #')
    user.env |= {"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": user.root / "summary.md"}
    said = user.invoke("matrix", "demo-host", "--run", code=1).all
    assert "\n::error" in said
    cells = user.json("matrix", "demo-host", "--report", code=1)["cells"]
    assert {(it["versions"]["cmake"], it["status"], it["cause"]) for it in cells} == {
        ("3.31.*", "passed", None),
        ("4.*", "failed", "cmake-too-new"),
    }
    for path in ("summary.md", "dist/matrix/index.html"):
        assert "cmake-too-new" in (user.root / path).read_text("utf-8")
    reports = sorted(user.root.glob("dist/*/report.json"))
    before = [path.read_bytes() for path in reports]
    user.invoke("matrix", "demo-host", "--failed", code=1)
    assert [path.read_bytes() == old for path, old in zip(reports, before, strict=True)] == [True, False, True, False]
    user.write("src/CMakeLists.txt", OLD.replace("3.0", "3.21"))
    assert {it["status"] for it in user.json("matrix", "demo-host", "--failed")["cells"]} == {"passed"}
    assert not any(path.read_bytes() == old for path, old in zip(reports, before, strict=True))


def isolated(*argv, **options):
    return subprocess.run(["unshare", "--map-root-user", "--net", *argv], capture_output=True, text=True, **options)


@pytest.mark.linux
@pytest.mark.slow
def test_the_demo_builds_from_a_mirror_with_no_network_and_an_empty_store(user, tmp_path):
    if isolated("true").returncode:
        pytest.skip("this machine allows no network namespace")
    user.like_repository().invoke("mirror", tmp_path / "mirror", "--project", "demo")
    env = {"WINCHAIN_MIRROR": tmp_path / "mirror", "WINCHAIN_CACHE": tmp_path / "empty", "PATH": "/usr/bin:/bin"}
    done = isolated(sys.executable, "-m", "nox", "-s", "build-demo", "--", "--offline", cwd=user.root, env=env)
    assert done.returncode == 0, done.stdout + done.stderr
    assert (user.root / "dist/demo/install/bin/libridge.dll").is_file()
    shutil.rmtree(tmp_path / "empty")
    next((tmp_path / "mirror").glob("**/ninja*")).write_bytes(b"rotten")
    assert "ninja" in user.winchain("mirror", tmp_path / "mirror", "--project", "demo", "--verify", code=1).out


def test_a_mirror_keeps_a_repository_that_has_gone(newcomer, tmp_path):
    revision = commit(tmp_path / "old/git.example/team/app", {"a.txt": "kept"})
    git(tmp_path / "old/git.example/team/app", "config", "uploadpack.allowAnySHA1InWant", "true")
    newcomer.env["WINCHAIN_MIRROR"] = tmp_path / "old"
    source = f'{{ git = "https://git.example/team/app", rev = "{revision}" }}'
    newcomer.scripted(source=source, build="import os; print(open(os.environ['SOURCE'] + '/a.txt').read())").lock()
    newcomer.winchain("mirror", tmp_path / "new", "--offline")
    (tmp_path / "old").rename(tmp_path / "gone")
    newcomer.env["WINCHAIN_MIRROR"] = tmp_path / "new"
    assert "kept" in newcomer.winchain("build", "app", "--offline").out


def test_a_mirror_finds_a_file_whose_address_has_a_space(newcomer, site, tmp_path):
    site.pages["/my%20app.zip"] = archive = zipped({"top/a.txt": "kept"})
    source = f'{{ url = "{site.url}/my%20app.zip", sha256 = "{sha256(archive)}" }}'
    newcomer.scripted(source=source, build="import os; print(open(os.environ['SOURCE'] + '/a.txt').read())").lock()
    newcomer.winchain("mirror", tmp_path / "mirror")
    newcomer.env |= {"WINCHAIN_MIRROR": tmp_path / "mirror", "WINCHAIN_CACHE": tmp_path / "empty"}
    assert "kept" in newcomer.winchain("build", "app", "--offline").out


@pytest.mark.gcc
@pytest.mark.long
def test_sccache_hits_in_a_fresh_folder_and_keeps_no_credential(user, tmp_path):
    made = "configure_file(h.in made.h)\ninclude_directories(${CMAKE_BINARY_DIR})"
    user.write("src/CMakeLists.txt", f"cmake_minimum_required(VERSION 3.21)\nproject(p C)\n{made}\nadd_library(a a.c)")
    user.write("src/h.in", "int made;")
    user.write("src/a.c", '#include "made.h"')
    user.like_repository('[project.p]\nrecipe = "cmake"\ntoolchain = "host"\nsource = { path = "src" }')
    user.edit('target = "host"', 'target = "host"\nsccache = "0.*"')
    user.lock()
    user.env |= {"SCCACHE_DIR": tmp_path / "cache", "AWS_SECRET_ACCESS_KEY": "a-very-secret-key"}
    cold = user.json("build", "p")["cache"]
    assert cold["misses"] > cold["hits"] == 0
    user.env["WINCHAIN_WORK"] = tmp_path / "fresh"
    assert "hits" in user.winchain("build", "p").out
    assert user.report("p")["cache"] == {"hits": cold["misses"], "misses": 0}
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and b"a-very-secret-key" in path.read_bytes()]
