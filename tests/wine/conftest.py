import shutil

import pytest

from tests.support import tools
from tests.support.msvc import real_tree
from tests.support.user import REPOSITORY
from tests.support.wine import Prefix


@pytest.fixture(scope="session")
def prefix():
    with Prefix(str(tools.wine())).running() as running:
        yield running


@pytest.fixture
def demo_with_msvc():
    """Gives a user the demo as the project `app`, with the real MSVC in the toolchain `t`."""
    pins = tools.pins("msvc")
    wants = "".join(f'{name} = "{pins[name].version}"\n' for name in ("python", "mkl", "cmake", "ninja"))
    project = '[project.app]\nrecipe = "cmake"\ntoolchain = "t"\nsource = { path = "src" }\n'

    def give(user):
        user.env["WINCHAIN_ACCEPT_LICENSES"] = "msvc"
        (user.root / "msvc").symlink_to(real_tree())
        shutil.copytree(REPOSITORY / "examples/demo", user.root / "src")
        user.like_repository(f'[toolchain.t]\nmsvc = {{ folder = "msvc" }}\n{wants}{project}').lock()
        return user

    return give
