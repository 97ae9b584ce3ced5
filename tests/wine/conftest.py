import re
import shutil
import subprocess

import pytest

from tests.conftest import NAMED_WINE
from tests.support import tools
from tests.support.user import REPOSITORY
from tests.support.wine import Prefix, on_z

# conda-forge's m2w64 GCC 5 takes the place of the locked one, so this recipe takes the place of `cmake`.
RECIPE = """
from dataclasses import replace
from winchain import Recipe
from winchain.toolchain.description import Compiler
from winchain.recipes import cmake

def work(build):
    made = cmake.RECIPE.work(replace(build, provided=replace(build.provided, cxx=Compiler("gcc", "g++", "gnu"))))
    return replace(made, paths={"PATH": [%r]}, files={"reproducible.cmake": ""})

RECIPE = Recipe(cmake.Options, work)
"""


@pytest.fixture(scope="session")
def wine():
    if not (found := shutil.which(NAMED_WINE or "wine")):
        pytest.fail("These checks need Wine, on PATH or in WINCHAIN_WINE.", pytrace=False)
    return found


@pytest.fixture(scope="session")
def prefix(wine):
    version = subprocess.check_output([wine, "--version"], text=True, stderr=subprocess.DEVNULL)
    if int(re.search(r"\d+", version)[0]) < 10:
        pytest.fail(f"Python 3.12 and micromamba need more than {version.strip()} has. Use Wine 10.", pytrace=False)
    with Prefix(wine).running() as running:
        yield running


@pytest.fixture
def demo_with_old_gcc():
    """Gives a user the demo as the project `app`, with the toolchain `t` of Windows programs."""
    gcc = tools.conda("m2w64-gcc", "win-64") / "Library/mingw-w64/bin"
    pins = tools.pins("msvc")
    wants = "".join(f'{name} = "{pins[name].version}"\n' for name in ("python", "mkl", "cmake", "ninja"))
    project = '[project.app]\nrecipe = "old_gcc:RECIPE"\ntoolchain = "t"\nsource = { path = "src" }\n'
    project += 'waive = { "dll-missing:neither" = "this GCC is not in the lock" }\n'

    def give(user):
        user.write("old_gcc.py", RECIPE % on_z(gcc))
        shutil.copytree(REPOSITORY / "examples/demo", user.root / "src")
        user.like_repository(f'[toolchain.t]\nplatforms = ["win-64"]\n{wants}{project}').lock()
        return user

    return give
