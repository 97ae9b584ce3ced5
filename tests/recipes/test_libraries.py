"""Third-party code: conda-forge's libraries, other projects, and what goes beside the binaries."""

import pefile
import pytest

from tests.support import tools
from tests.support.projects import USES_ANSWER
from winchain.agent.finishing import pe

pytestmark = pytest.mark.linux

WITH_ZLIB = """
project(p C)
find_package(ZLIB REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(Z REQUIRED zlib)
message(STATUS "pkg-config says ${Z_INCLUDEDIR}")
add_executable(app app.c)
target_link_libraries(app ZLIB::ZLIB)
install(TARGETS app)
enable_testing()
add_test(NAME crc COMMAND app)
"""
CRC = '#include <zlib.h>\nint main(void) { return crc32(0, (const Bytef *)"123456789", 9) != 0xCBF43926; }'
LIBRARY = """
cmake_minimum_required(VERSION 3.21)
project(answer C)
add_library(answer SHARED answer.c)
install(TARGETS answer)
install(FILES answer.h TYPE INCLUDE)
"""


def with_libraries(user, base, libraries):
    user.like_repository(f"""
        [toolchain.t]
        extends = "{base}"
        mkl = false
        libraries = {libraries}

        [project.p]
        recipe = "cmake"
        toolchain = "t"
        source.path = "src"
    """).lock()
    return user


def needing(user):
    """The project p, which needs the project answer. That one's own toolchain is another."""
    user.write("answer/CMakeLists.txt", LIBRARY)
    user.write("answer/answer.c", "int answer(void) { return 42; }")
    user.write("answer/answer.h", "int answer(void);\n#define WANTED 42\n")
    user.write("answer/LICENSE", "Free to use.")
    user.write("src/app.c", "#include <answer.h>\nint main(void) { return answer() != WANTED; }")
    user.with_cmake(USES_ANSWER, 'needs = ["answer"]')
    user.append('[project.answer]\nrecipe = "cmake"\ntoolchain = "portable"\nsource.path = "answer"')
    return user


def names_in(folder):
    return {path.name for path in folder.iterdir()}


@pytest.mark.long
def test_cmake_and_pkg_config_find_a_locked_library_and_the_tests_run_with_it(user):
    user.cmake_lists(WITH_ZLIB)
    user.write("src/app.c", CRC)
    done = with_libraries(user, "host", ["zlib>=1.3"]).winchain("test", "p", "--locked")
    assert "1 passed" in done.out
    assert "/tools/libraries-zlib-1.3" in done.out.partition("pkg-config says")[2].splitlines()[0]
    assert "pkg:conda/libzlib@" in str(user.json("sbom", "p"))


@pytest.mark.long
def test_a_cross_build_gets_windows_libraries_and_ships_them_with_their_licences(user):
    user.cmake_lists(WITH_ZLIB)
    user.write("src/app.c", CRC)
    done = with_libraries(user, "portable", ["zlib"]).winchain("build", "p")
    assert "Library/include" in done.out.partition("pkg-config says")[2].splitlines()[0]
    assert "only MSVC" not in done.all
    install = user.root / "dist/p/install"
    assert names_in(install / "bin") == {"app.exe", "zlib.dll", "vcruntime140.dll"}
    assert "Jean-loup Gailly" in (install / "licenses/libzlib/LICENSE").read_text()


@pytest.mark.long
def test_msvcs_cxx_libraries_are_named_before_gcc_links(user):
    user.cmake_lists(
        "project(p CXX)\nfind_package(fmt REQUIRED)\nadd_executable(a a.cpp)\ntarget_link_libraries(a fmt::fmt)"
    )
    user.write("src/a.cpp", '#include <fmt/core.h>\nint main() { fmt::print("{}", 1); }')
    done = with_libraries(user, "portable", ["fmt>=11"]).winchain("build", "p", code=1)
    assert done.out.index("only MSVC can link to: fmt.lib") < done.out.index("==> configure")
    assert "only MSVC" in user.report("p")["reason"]


def test_a_library_that_the_channel_lacks_is_refused_at_its_place(user):
    user.scripted('libraries = ["zlibb"]')
    message = user.refused("lock")
    assert "toolchain.t.libraries" in message
    assert "zlibb" in message


@pytest.mark.long
def test_the_compilers_dlls_come_and_go_with_the_need_for_them(user):
    user.write("src/app.cpp", "#include <iostream>\nint main() { std::cout << 1; }")
    user.with_cmake("project(p CXX)\nadd_executable(app app.cpp)\ninstall(TARGETS app)")
    user.edit('toolchain = "host"\nsource.path', 'toolchain = "portable"\nsource.path')
    assert user.json("build", "p")["audit"] == []
    install = user.root / "dist/p/install"
    assert names_in(install / "bin") == {"app.exe", "libstdc++-6.dll", "libgcc_s_seh-1.dll"}
    assert (install / "licenses/gcc/RUNTIME.LIBRARY.EXCEPTION").is_file()
    copied = (install / "bin/libstdc++-6.dll").stat().st_mtime_ns
    user.winchain("build", "p")
    assert (install / "bin/libstdc++-6.dll").stat().st_mtime_ns == copied
    assert "Ship it too" in user.winchain("build", "p", "--set", "bundle=false").out
    user.write("src/app.cpp", "int main() {}")
    assert set(user.json("build", "p")["sha256"]) == {"install/bin/app.exe"}


def test_the_runners_reader_of_imports_agrees_with_pefile():
    libraries = [*tools.locked("portable", "gcc").rglob("*.dll"), *tools.locked("portable", "mkl").rglob("mkl_rt*.dll")]
    assert len(libraries) > 5
    for path in libraries:
        image = pefile.PE(path, fast_load=True)
        image.parse_data_directories([1, 13])
        entries = [*image.DIRECTORY_ENTRY_IMPORT, *getattr(image, "DIRECTORY_ENTRY_DELAY_IMPORT", ())]
        assert pe.imports(path) == [entry.dll.decode().lower() for entry in entries]


@pytest.mark.long
def test_a_needed_project_is_built_first_with_the_same_toolchain_and_its_changes_count(user):
    needing(user).append('[matrix.p]\nbuild-type = ["Release"]')
    user.lock()
    assert user.json("test", "p")["tests"]["passed"] == 1
    assert (user.root / "dist/answer.host/install/lib/libanswer.so").is_file()
    user.winchain("matrix", "p", "--run")
    user.write("answer/answer.h", "int answer(void);\n#define WANTED 43\n")
    assert "the source's files of answer" in user.winchain("matrix", "p", "--report", code=1).out
    assert user.json("test", "p", code=1)["tests"]["failed"] == 1
    user.write("answer/answer.c", "not C")
    assert "answer.host, which p needs, did not build" in user.json("test", "p", code=1)["reason"]
    assert user.report("p")["status"] == "failed"


def test_a_needed_projects_dll_is_shipped_with_its_licence(user):
    made = needing(user).json("build", "p", "--toolchain", "portable")["sha256"]
    assert set(made) == {"install/bin/app.exe", "install/bin/libanswer.dll", "install/licenses/answer/LICENSE"}


def test_a_cycle_is_refused_by_name(user):
    needing(user).append('needs = ["p"]')
    assert "p -> answer -> p" in user.refused("build", "p")


@pytest.mark.parametrize("spec", ["fmt==12.*", "fmt=12.*", "fmt == 12.*"])
def test_a_range_is_taken_as_pip_and_conda_write_it(user, spec):
    user.configure(f'[toolchain.t]\nplatforms = ["win-64"]\nlibraries = ["{spec}"]').lock()
    assert user.pins()["libraries"]["version"].startswith("fmt-12.")
