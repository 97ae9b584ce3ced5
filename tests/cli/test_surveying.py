"""What `init` makes of projects of each kind. Nothing is locked or built."""

import tomllib

import pytest

from winchain.errors import Refused
from winchain.scaffold import surveying
from winchain.scaffold.surveying.survey import described

PROJECT = '[project]\nname = "fast"\n'
MESONPY = '[build-system]\nrequires = ["meson-python"]\nbuild-backend = "mesonpy"\n'
CIBUILDWHEEL = """
[project.optional-dependencies]
base = ["numpy"]
check = ["fast[base]", "pytest>=8"]
[dependency-groups]
inner = ["six"]
outer = [{ include-group = "inner" }]
[tool.cibuildwheel]
test-extras = "check"
test-groups = ["outer"]
test-command = "false"
windows.test-command = 'python -c "import fast" && python -m pytest -k "not slow" {project}/suite -c {package}/a.ini'
"""


def survey_of(user, files, prefers_msvc=False):
    for name, text in files.items():
        user.write(name, text)
    return surveying.survey(user.root, prefers_msvc)


@pytest.mark.parametrize(
    ("files", "recipe", "options"),
    [
        (
            {"Makefile": "all:", "build/cmake/CMakeLists.txt": "project(a)", "tests/CMakeLists.txt": "project(t)"},
            "cmake",
            {"subdir": "build/cmake"},
        ),
        ({"meson.build": "project('a', 'c')", "lib/CMakeLists.txt": "project(b)"}, "meson", {}),
        (
            {"Makefile": "ALL = linux mingw\r\n$(ALL) check:\r\n", "lib/CMakeLists.txt": "add_library(a)"},
            "command",
            {"build": [["make", "-j@{jobs}", "mingw"]], "test": [["make", "check"]]},
        ),
        (
            {"win32/Makefile.msc": "all:"},
            "command",
            {"subdir": "win32", "build": [["nmake", "/nologo", "/f", "Makefile.msc"]]},
        ),
        ({"setup.py": "", "test/a.py": ""}, "wheel", {"tests": ["test"]}),
        (
            {"setup.py": "", "bits/__init__.py": "", "bits/test_bits.py": ""},
            "wheel",
            {"tests": [], "test-args": ["--pyargs", "bits"]},
        ),
        (
            {"pyproject.toml": PROJECT + "[tool.cibuildwheel]\ntest-command = 'python {project}/run.py -v'"},
            "wheel",
            {"test": [["python", "@{source}/run.py", "-v"]]},
        ),
        (
            {
                "CMakeLists.txt": 'project(a)\noption(A_NO_TESTS "" OFF)\noption(A_BUILD_TESTS\n "Build (all) tests" OFF)'
            },
            "cmake",
            {"defines": {"A_BUILD_TESTS": True}},
        ),
        ({"setup.py": "", "pytest.ini": "[pytest]\ntestpaths = a b", "a/t.py": ""}, "wheel", {"tests": ["a"]}),
        (
            {"setup.py": "", "src/fast/__init__.py": "", "src/fast/tests/a.py": ""},
            "wheel",
            {"tests": [], "test-args": ["--pyargs", "fast"]},
        ),
        (
            {"pyproject.toml": PROJECT + CIBUILDWHEEL, "suite/a.py": ""},
            "wheel",
            {
                "tests": ["suite"],
                "test-args": ["-k", "not slow", "-c", "@{source}/a.ini"],
                "test-requires": ["numpy", "pytest>=8", "six"],
            },
        ),
    ],
)
def test_the_recipe_and_its_options(user, files, recipe, options):
    project = next(iter(tomllib.loads(described(survey_of(user, files), with_msvc=False))["project"].values()))
    assert project["recipe"] == recipe
    assert {name: project["options"][name] for name in options} == options


@pytest.mark.parametrize(
    ("files", "needed", "certainly"),
    [
        ({"setup.py": "setup()"}, False, False),
        ({"setup.py": "if sys.platform == 'win32': pass"}, True, False),
        ({"pyproject.toml": PROJECT, "CMakeLists.txt": "nanobind_add_stub(s)"}, True, False),
        ({"pyproject.toml": MESONPY}, True, True),
        ({"CMakeLists.txt": "project(k LANGUAGES CXX CUDA)"}, True, True),
        ({"app.sln": ""}, True, True),
    ],
)
def test_where_msvc_is_needed(user, files, needed, certainly):
    found = survey_of(user, files)
    assert (bool(found.needs_msvc), found.only_msvc) == (needed, certainly)


def test_settings_of_the_wrong_shape_are_refused(user):
    with pytest.raises(Refused, match="not a valid pyproject"):
        survey_of(user, {"pyproject.toml": PROJECT + "[tool]\ncibuildwheel = 1"})


def test_gcc_is_refused_for_meson_python_before_anything_is_written(newcomer):
    newcomer.write("pyproject.toml", MESONPY)
    assert "needs MSVC" in newcomer.winchain("init", "--compiler", "gcc", code=2).err
    assert not newcomer.file.exists()


@pytest.mark.linux
def test_a_cross_build_of_meson_python_is_refused_before_anything_is_fetched(newcomer):
    newcomer.write("pyproject.toml", MESONPY)
    newcomer.like_repository('[project.p]\nrecipe = "wheel"\ntoolchain = "portable"\nsource.path = "."')
    assert 'Put msvc = "14.44.*" in place of gcc' in newcomer.refused("build", "p", "--offline")
    assert not (newcomer.env["WINCHAIN_CACHE"] / "files").exists()


def test_a_pyproject_for_scripts_does_not_hide_a_cmake_project(user):
    scripts = PROJECT + '[build-system]\nrequires = ["poetry-core"]\nbuild-backend = "poetry.core.masonry.api"\n'
    assert survey_of(user, {"pyproject.toml": scripts, "CMakeLists.txt": "project(a)"}).recipe == "cmake"
    assert survey_of(user, {"pyproject.toml": f'{scripts}[tool.poetry.build]\nscript = "build.py"'}).recipe == "wheel"


def test_requirements_are_read_from_files_and_those_on_no_index_are_named(user):
    settings = 'dependencies = ["b @ ./b"]\n[tool.cibuildwheel]\nbefore-test = "pip install -r {project}/tests.txt"'
    found = survey_of(user, {"pyproject.toml": PROJECT + settings, "tests.txt": "# for tests\nsix # old\n-e .\n"})
    assert found.tools["requirements"] == ["setuptools", "pytest", "six"]
    assert "b @ ./b" in found.notes[0]


def test_no_folder_of_tests_is_named_where_there_is_none(user):
    found = survey_of(user, {"setup.py": ""})
    assert "tests" not in found.options
    assert "found no tests" in found.notes[0]


@pytest.mark.parametrize(("kind", "has_cuda"), [("CppExtension", False), ("CUDAExtension", True)])
def test_an_extension_of_torch_gets_msvc_and_a_torch_that_matches(user, kind, has_cuda):
    files = {
        "setup.py": f"from torch.utils.cpp_extension import {kind}",
        "pyproject.toml": PROJECT + 'dependencies = ["torch>=2.9"]',
    }
    (toolchain,) = tomllib.loads(described(survey_of(user, files), with_msvc=True))["toolchain"].values()
    from_pytorch = {"package": "torch>=2.9", "index": "https://download.pytorch.org/whl/@{cuda-tag}"}
    assert ("msvc" in toolchain, "cuda" in toolchain) == (True, has_cuda)
    assert toolchain["requirements"][-1] == (from_pytorch if has_cuda else "torch>=2.9")
