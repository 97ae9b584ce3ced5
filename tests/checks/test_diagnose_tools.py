"""diagnose on what the real Python, pip, git, CMake and GCC print when they fail."""

import subprocess
import sys

import pytest

from tests.support import tools
from tests.support.repositories import git
from winchain.checks.diagnose.scan import scan

SPAWNS = "import multiprocessing as m\nworker = m.get_context('spawn').Process()\nworker.start()\nworker.join()"
TOO_OLD = """
include(FindPackageHandleStandardArgs)
set(CMAKE_FIND_PACKAGE_NAME {0})
set({0}_FIND_REQUIRED 1)
set({0}_FIND_VERSION 9.0)
set(FOUND 1.0)
find_package_handle_standard_args({0} REQUIRED_VARS FOUND VERSION_VAR FOUND)
"""


def diagnosis_of(argv, folder):
    return scan(
        [subprocess.run(argv, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False).stdout]
    )


def causes_of(argv, folder):
    return [finding.cause for finding in diagnosis_of(argv, folder).findings]


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("print 'a'", "python-2-code"),
        ("import ConfigParser", "python-2-code"),
        ("import nothing_of_this_name", "python-module-missing"),
        ("from os import nothing", "python-package-changed"),
        ("import zipfile; zipfile.ZipFile(__file__)", "archive-damaged"),
        ("import tarfile; tarfile.open(__file__, 'r:gz')", "archive-damaged"),
        ("bytearray(2**60)", "out-of-memory"),
        ("import os; os.environ['NO_SUCH_VARIABLE']", "setting-missing"),
        ("'Größe'.encode('cp850').decode()", "output-in-code-page"),
        (SPAWNS, "main-guard-missing"),
        ("from collections import Mapping", "python-too-new"),
        ("open(__file__, 'rU')", "python-too-new"),
        ("'a'.encode('utf-16').decode()", "source-encoding"),
    ],
)
def test_python(tmp_path, script, cause):
    (tmp_path / "script.py").write_text(script, "utf-8")
    assert causes_of([sys.executable, "script.py"], tmp_path) == [cause]


@pytest.mark.parametrize(
    ("message", "causes"),
    [
        ("Package 'lz4', required by 'virtual:world', not found", ["library-not-found"]),
        ("This cannot go on", []),
    ],
)
def test_pip_passes_on_a_message_that_is_not_marked_as_an_error(tmp_path, message, causes):
    (tmp_path / "pyproject.toml").write_text('[build-system]\nrequires = []\nbuild-backend = "a"\nbackend-path = ["."]')
    (tmp_path / "a.py").write_text(f"import sys; sys.exit({message!r})")
    found = diagnosis_of([sys.executable, "-m", "pip", "wheel", "--no-index", "--no-build-isolation", "."], tmp_path)
    assert (found.first_error.line, [it.cause for it in found.findings]) == (message, causes)


@pytest.mark.linux
@pytest.mark.parametrize(
    "command",
    [[sys.executable, "-c", "__import__('subprocess').run('./a.exe')"], ["bash", "-c", "./a.exe"]],
    ids=["python", "bash"],
)
def test_a_script_that_starts_a_windows_program_on_linux(tmp_path, command):
    (tmp_path / "a.exe").write_bytes(b"M\0" * 40)  # not MZ, for which a machine may have Wine registered
    (tmp_path / "a.exe").chmod(0o755)
    words = " ".join(f"[[{word}]]" for word in command)
    (tmp_path / "CTestTestfile.cmake").write_text(f"add_test(a {words})")
    ctest = [tools.cmake().with_name("ctest"), "--output-on-failure"]
    assert causes_of(command, tmp_path) == causes_of(ctest, tmp_path) == ["started-without-wine"]


@pytest.mark.parametrize("words", ["fetch . nothing", "clone --branch nothing . copy", f"checkout {'1' * 40}"])
def test_git(tmp_path, words):
    git(tmp_path, "init", "--quiet")
    assert causes_of(["git", *words.split()], tmp_path) == ["git-revision-missing"]


def test_git_with_a_patch_for_other_text(tmp_path):
    git(tmp_path, "init", "--quiet")
    (tmp_path / "a.c").write_text("two\n")
    (tmp_path / "a.patch").write_text("--- a/a.c\n+++ b/a.c\n@@ -1 +1 @@\n-one\n+three\n")
    assert causes_of(["git", "apply", "a.patch"], tmp_path) == ["patch-does-not-apply"]


@pytest.mark.parametrize(
    ("lists", "cause"),
    [
        ("no_such_command()", "cmake-module-missing"),
        ("include(NoSuchModule)", "cmake-module-missing"),
        ("cmake_policy(SET CMP0999 NEW)", "cmake-too-old"),
        ("find_program(FOUND no-such-program REQUIRED)", "tool-not-found"),
        ("find_path(FOUND no-such-header.h REQUIRED)", "library-not-found"),
        ("file(ARCHIVE_EXTRACT INPUT script.cmake)", "archive-damaged"),
        ('string(REGEX REPLACE "a" "b" OUT ${EMPTY})', "cmake-variable-empty"),
        ("if(${EMPTY} STREQUAL a)\nendif()", "cmake-variable-empty"),
        ("get_filename_component(OUT a b DIRECTORY)", "cmake-variable-empty"),
        ("file(NO_SUCH_MODE a b)", "cmake-too-old"),
        ("configure_file(nothing.in a)", "source-file-missing"),
        ("file(STRINGS nothing OUT)", "source-file-missing"),
        ("file(INSTALL nothing DESTINATION a)", "file-not-built"),
        (TOO_OLD.format("Thing"), "library-version-wrong"),
        (TOO_OLD.format("CUDAToolkit"), "cuda-version-wrong"),
        (TOO_OLD.format("Python3"), "python-version-wrong"),
        ('message(FATAL_ERROR "These kernels need CUDA 12.8")', "cuda-version-wrong"),
    ],
)
def test_cmake(tmp_path, lists, cause):
    (tmp_path / "script.cmake").write_text(lists)
    assert causes_of([tools.cmake(), "-P", "script.cmake"], tmp_path) == [cause]


@pytest.mark.parametrize(
    ("lists", "cause"),
    [
        ("target_link_libraries(a PRIVATE b)", "cmake-target-missing"),
        ("get_target_property(OUT a TYPE)", "cmake-target-missing"),
        ("add_custom_target(a)\nadd_custom_target(a)", "cmake-target-twice"),
        ("find_package(Refusing REQUIRED PATHS .)", "library-not-found"),
        ("find_package(Other 2 REQUIRED PATHS .)", "arch-mismatch"),
    ],
)
def test_cmake_on_a_project(tmp_path, lists, cause):
    (tmp_path / "CMakeLists.txt").write_text(f"cmake_minimum_required(VERSION 3.20)\nproject(a NONE)\n{lists}")
    (tmp_path / "RefusingConfig.cmake").write_text("set(Refusing_FOUND FALSE)")
    (tmp_path / "OtherConfig.cmake").touch()
    (tmp_path / "OtherConfigVersion.cmake").write_text('set(PACKAGE_VERSION "2.0 (32bit)")')
    ninja = tools.locked("host", "ninja") / "scripts/ninja"
    assert causes_of([tools.cmake(), "-B", "build", "-GNinja", f"-DCMAKE_MAKE_PROGRAM={ninja}"], tmp_path) == [cause]


@pytest.mark.parametrize(
    ("code", "flag", "cause"),
    [
        ("DWORD f();", "-c", "windows-header-not-included"),
        ("#include <windows.h>\nauto a = GetTickCount64();", "-D_WIN32_WINNT=0x0501", "windows-version-macro"),
        ('#include <windows.h>\nauto a = LoadLibrary("a");', "-DUNICODE", "unicode-mismatch"),
        ("#include <filesystem>\nstd::string a = std::filesystem::path();", "-c", "unicode-mismatch"),
        ("#include <immintrin.h>\n__m256 f() { return _mm256_set1_ps(1); }", "-c", "instruction-set-off"),
        ('#include <io.h>\nint a = mkdir("a", 1);', "-c", "posix-only-code"),
        ("#include <optional>\nstd::optional<int> a;", "-std=c++14", "cxx-standard-too-old"),
        ("#include <algorithm>\nauto a = std::max(1LL, 1L);", "-c", "long-is-32-bits"),
        ("void f() throw(int);", "-c", "old-c-code"),
        ('#include <shlwapi.h>\nint main() { PathFindFileNameW(L"a"); }', "-O0", "windows-library-not-linked"),
    ],
)
def test_gcc_for_windows(tmp_path, code, flag, cause):
    (tmp_path / "a.cpp").write_text(code)
    assert causes_of([tools.mingw("g++"), flag, "a.cpp"], tmp_path) == [cause]
