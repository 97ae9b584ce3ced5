import pytest

from tests.support.windows import program

pytestmark = pytest.mark.linux
TARGETS = """
foreach(name marian marian-decoder marian-scorer marian-vocab marian-conv %s)
  add_custom_target(${name} ALL ${CMAKE_COMMAND} -E touch ${name}.exe)
endforeach()
add_test(NAME one COMMAND ${CMAKE_COMMAND} -E true)
"""


def add_vcpkg(root):
    program(root / "bootstrap-vcpkg.bat", "import os; os.rename('built', 'vcpkg')")
    program(root / "built", "import sys; print('ports:', *sys.argv[5:], '.')")
    for triplet in ("x64-windows", "x64-windows-static"):
        program(root / f"triplets/{triplet}.cmake", "")
    program(root / "scripts/buildsystems/vcpkg.cmake", "set(THROUGH_VCPKG yes)")


def server_options(stand_in, options):
    stand_in.user.edit("options = { server = true }", f"options = {{ {options} }}")


def test_vcpkg_does_not_run_without_a_server(stand_in):
    server_options(stand_in, "")
    stand_in.expect(TARGETS % "", THROUGH_VCPKG="")
    stand_in.install("marian-server").passes()
    assert len(list(stand_in.folders.out.glob("bin/*.exe"))) == 5
    assert not [name for name in stand_in.steps if "vcpkg" in name]


def test_vcpkg_builds_only_what_the_user_lacks_and_a_missing_server_fails(stand_in, tmp_path):
    server_options(stand_in, f"server = true, boost-root = '{tmp_path}'")
    stand_in.expect(TARGETS % "", THROUGH_VCPKG="yes", BOOST_ROOT=tmp_path)
    add_vcpkg(stand_in.install("marian-server").tools["vcpkg"])
    assert stand_in.run().status == "failed"
    assert "ports: openssl ." in stand_in.log
    assert "marian-server.exe" in stand_in.log
    overlays = stand_in.folders.work.glob("build/winchain-triplets/*.cmake")
    assert ["TOOLSET_VERSION 14.29" in path.read_text() for path in overlays] == [True, True]


def test_the_users_own_vcpkg_is_read_and_not_changed(stand_in, tmp_path):
    add_vcpkg(root := tmp_path / "mine")
    server_options(stand_in, f"server = true, vcpkg-root = '{root}'")
    stand_in.expect(TARGETS % "marian-server", THROUGH_VCPKG="yes")
    assert stand_in.install("marian-server").run().status == "refused"
    assert "vcpkg install" in stand_in.log
    for port in ("boost-asio", "boost-regex", "boost-system", "openssl"):
        (root / "installed/x64-windows-static/share" / port).mkdir(parents=True)
    stand_in.passes()
    assert (root / "built").exists()


def test_a_variable_with_a_type_is_the_same_variable(user):
    options = 'options = { defines = { "USE_STATIC_LIBS:BOOL" = false } }'
    user.like_repository().edit("[project.marian-cpu]", f"[project.marian-cpu]\n{options}")
    assert "FBGEMM can only be static" in user.refused("build", "marian-cpu", "--dry-run")
