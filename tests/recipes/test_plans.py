import json
import subprocess

import pytest

from tests.support import tools


def test_every_project_prints_its_plan_on_any_machine(newcomer):
    projects = newcomer.like_repository().data["project"]
    said = newcomer.nox("-s", *(f"test-{name}" for name in projects), "--", "--dry-run", "--offline").all
    assert said.count(" was successful") == len(projects)
    assert not (newcomer.root / "dist").exists()


def test_a_solution_is_generated_with_the_locked_toolset_and_sdk(user):
    user.like_repository().edit("[project.marian-cuda]", '[project.marian-cuda]\noptions = { generator = "vs" }')
    steps = user.json("build", "marian-cuda", "--dry-run")["plan"]["steps"]
    argv = next(step["argv"] for step in steps if step["name"] == "configure")
    assert {"Visual Studio 16 2019", "v142,version=14.29,cuda=@{cuda}"} < set(argv)


@pytest.mark.gcc
def test_cmake_accepts_the_presets_and_the_users_own_are_kept(user):
    user.write("src/CMakeLists.txt", "cmake_minimum_required(VERSION 3.21)\nproject(p C)\nmessage(STATUS [${WORD}])")
    own = {"name": "mine", "binaryDir": "b"}
    presets = user.write("src/CMakeUserPresets.json", json.dumps({"version": 3, "configurePresets": [own]}))
    user.like_repository("""
        [project.p]
        recipe = "cmake"
        toolchain = "host"
        source = { path = "src" }
        options = { defines = { WORD = "${sourceDir} b" } }
    """)
    user.invoke("presets", "p")
    first = presets.read_bytes()
    (name,) = user.json("presets", "p")["presets"]
    assert presets.read_bytes() == first
    assert own in json.loads(first)["configurePresets"]
    cmake = tools.cmake()
    said = subprocess.check_output([cmake, "--preset", name], cwd=presets.parent, text=True)
    assert "GNU 15.2" in said
    assert "[${sourceDir} b]" in said
    subprocess.run([cmake, "--build", "--preset", name], cwd=presets.parent, check=True)
    subprocess.run([cmake, "--preset", f"{name}.debug"], cwd=presets.parent, check=True)
    assert "CMAKE_BUILD_TYPE:STRING=Debug" in next(user.root.parent.glob("**/debug/CMakeCache.txt")).read_text()


@pytest.mark.parametrize(
    ("key", "uses_machine"),
    [
        ('options.defines.DATA_DIR = "/usr/share/app"', False),
        ('options.defines.CMAKE_INSTALL_PREFIX = "/usr/local"', False),
        ('env.PYTHON = "/usr/bin/python3"', False),
        ('options.defines.CMAKE_PREFIX_PATH = "/opt;/usr"', True),
        ('options.defines.ZLIB_ROOT = "/usr"', True),
        ('options.defines.fmt_DIR = "/usr/lib/x86_64-linux-gnu/cmake/fmt"', True),
        ('env.CFLAGS = "-O2 -I/usr/include/x"', True),
        ("uses-machine = true", True),
    ],
)
def test_only_a_search_path_or_the_key_lets_a_build_use_the_machine(user, key, uses_machine):
    assert user.with_cmake("", key).json("build", "p", "--dry-run")["plan"]["uses_machine"] == uses_machine
