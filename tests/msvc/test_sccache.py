"""sccache for Windows in front of the real cl."""

import pytest

from tests.support import msvc
from tests.support.projects import ONE_PROGRAM, USES_V

pytestmark = [pytest.mark.msvc, pytest.mark.linux]


@pytest.mark.slow
def test_an_object_from_another_folders_cache_follows_this_folders_headers(user, tmp_path):
    user.env |= {"WINCHAIN_ACCEPT_LICENSES": "msvc", "SCCACHE_DIR": tmp_path / "cache"}
    user.configure(
        f'{msvc.toolchain()}sccache = "0.*"\n[project.p]\nrecipe = "cmake"\ntoolchain = "t"\nsource.path = "src"'
    )
    user.lock()
    msvc.pin_sccache_for_windows(user.file)
    user.cmake_lists(
        f"{ONE_PROGRAM}configure_file(v.h.in v.h)\ntarget_include_directories(m PRIVATE ${{CMAKE_BINARY_DIR}})"
    )
    user.write("src/m.c", USES_V)
    user.write("src/v.h.in", "#define V 0\n")
    user.winchain("build", "p")
    user.env["WINCHAIN_WORK"] = tmp_path / "fresh"
    assert user.json("test", "p")["cache"]["hits"] == 1
    assert "no work to do" in user.winchain("build", "p").out
    user.write("src/v.h.in", "#define V 1\n")
    assert user.json("test", "p", code=1)["tests"]["failed"] == 1
