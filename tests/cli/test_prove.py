import shutil

import pytest

from tests.support import tools
from winchain.store import places

pytestmark = pytest.mark.gcc
ONEDNN = '[project.dn]\nrecipe = "onednn"\ntoolchain = "host"\nsource.path = "src"'
READS_ITS_OPTIONS = """
cmake_minimum_required(VERSION 3.21)
project(like-onednn NONE)
get_cmake_property(options CACHE_VARIABLES)
foreach(option ${options})
  set(read "${${option}}")
endforeach()
"""


def statuses(document):
    return {row["name"]: row["status"] for row in document["proofs"]}


@pytest.fixture
def own_mkl(user, tmp_path):
    """A store whose tools are links to the real ones, but for MKL's headers, which a test may change."""
    store = user.like_repository().env["WINCHAIN_CACHE"] = tmp_path / "store"
    (store / "tools").mkdir(parents=True)
    for name in ("gcc", "python", "cmake", "ninja"):
        (store / "tools" / tools.locked("host", name).name).symlink_to(tools.locked("host", name))
    real = tools.locked("host", "mkl")
    shutil.copytree(real / "include", store / "tools" / real.name / "include")
    for entry in set(real.iterdir()) - {real / "include"}:
        (store / "tools" / real.name / entry.name).symlink_to(entry)
    return store / "tools" / real.name / "include"


@pytest.mark.long
def test_each_part_gets_a_row_with_its_own_version(user):
    said = user.like_repository().invoke("prove", "host").out
    pins = user.pins("host")
    for text in (f"GCC {pins['gcc']['version']}", f"Python {pins['python']['version']}", "MKL 2026", "on 4 threads"):
        assert text in said
    assert said.count("passed") == 4
    assert (places.tools() / "proved").is_dir()


@pytest.mark.linux
def test_what_cannot_run_here_is_built_and_says_why(user):
    document = user.like_repository().json("prove", "demo")
    assert statuses(document) == {"c++": "built", "openmp": "built", "python-extension": "skipped", "mkl": "built"}
    assert "Windows programs cannot run on this machine" in document["proofs"][0]["detail"]


@pytest.mark.linux
@pytest.mark.parametrize(
    ("header", "addition", "cause", "said"),
    [
        (
            "mkl_version.h",
            "#undef __INTEL_MKL_UPDATE__\n#define __INTEL_MKL_UPDATE__ 77",
            "not-the-locked-version",
            "MKL",
        ),
        ("mkl.h", "#define cblas_sdot 2 * cblas_sdot", None, "a dot product is 224"),
    ],
)
def test_a_wrong_version_or_value_fails_its_row_alone(user, own_mkl, header, addition, cause, said):
    (own_mkl / header).write_text(f"{(own_mkl / header).read_text()}\n{addition}\n")
    document = user.json("prove", "host", code=1)
    assert statuses(document) == {"c++": "passed", "openmp": "passed", "python-extension": "passed", "mkl": "failed"}
    assert document["proofs"][-1]["cause"] == cause
    assert said in document["proofs"][-1]["detail"]


@pytest.mark.linux
@pytest.mark.long
def test_a_large_recipe_proves_first_and_once(user, own_mkl):
    user.write("src/CMakeLists.txt", READS_ITS_OPTIONS)
    user.append(ONEDNN)
    whole = (own_mkl / "mkl.h").read_text()
    (own_mkl / "mkl.h").write_text("#error torn")
    assert [step["name"] for step in user.json("configure", "dn", code=1)["steps"]][-1] == "prove-mkl-build"
    (own_mkl / "mkl.h").write_text(whole)
    assert [step["name"] for step in user.json("configure", "dn")["steps"]][-2:] == ["prove-mkl-run", "configure"]
    steps = user.json("configure", "dn", "--clean")["steps"]
    assert [(step["name"], step["status"]) for step in steps] == [("prove", "current"), ("configure", "passed")]


def test_a_toolchain_without_a_compiler_is_refused(user):
    assert "no compiler to prove" in user.with_python().refused("prove", "t")
