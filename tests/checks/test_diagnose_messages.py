"""The table of diagnose, and when it may say that it is sure. The logs are model-labelled."""

import tomllib
from pathlib import Path

import pytest

from winchain.checks.diagnose.causes import causes
from winchain.checks.diagnose.finding import deciding_row
from winchain.checks.diagnose.scan import first_spot, scan
from winchain.checks.diagnose.table import rows

EXAMPLES = tomllib.loads(Path(__file__).with_name("examples.toml").read_text("utf-8"))
FORMS = {
    "cmake": "CMake Error at C:/Microsoft Visual Studio/CUDA 12/git/a.cmake:4 (message):\n  {}\n",
    "python": "RuntimeError: {}\n",
    "preprocessor": 'C:\\CUDA\\v12.4\\cmake\\a.h(3): fatal error C1189: #error:  "{}"\n',
    "rust": "thread 'main' panicked at build.rs:9:5:\n{}\n",
}
NO_CL = "'cl' is not recognized as an internal or external command,\noperable program or batch file.\n"
NO_HEADER = "a.c(1): fatal error C1083: Cannot open include file: 'unistd.h': No such file or directory\n"


def found(log, is_own_run=False):
    return [finding.cause for finding in scan([log.encode()], is_own_run).findings]


def test_each_example_gets_its_cause():
    assert [log for cause, logs in EXAMPLES.items() for log in logs if found(log, is_own_run=True) != [cause]] == []


def test_each_row_has_a_source_and_decides_an_example():
    used = {deciding_row(first_spot([log.encode()]))[0].row for logs in EXAMPLES.values() for log in logs}
    assert [(row.cause, row.text, row.line) for row in rows() if row not in used] == []
    assert [row.cause for row in rows() if not row.source.startswith("http")] == []


def test_each_cause_has_a_row_except_the_one_that_only_a_run_can_tell():
    assert set(causes()) ^ {row.cause for row in rows()} == {"mingw-from-linux"}


def test_a_cause_with_several_explanations_has_no_sure_row():
    assert [row.cause for row in rows() if row.sure and causes()[row.cause].either] == []


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    ("message", "cause"),
    [
        ("Kernels need CUDA 12.1 or newer", "cuda-version-wrong"),
        ("Visual Studio 2019 or later is needed", "msvc-too-old"),
        ("Unable to locate Visual Studio", "env-not-activated"),
        ("MinGW is not supported. Use MSVC.", "compiler-not-supported"),
        ("This needs at least Python 3.10", "python-version-wrong"),
        ("Please define LZ4_ROOT", "setting-missing"),
        ("Initialise the submodules first", "submodules-missing"),
        ("This runs only on Linux", "windows-not-supported"),
        ("C++20 is needed", "cxx-standard-too-old"),
        ("Something went wrong", None),
        ("Expected 3 inputs, and got 2", None),
        ("The key was not found in the table", None),
        ("CUDA out of memory", None),
        ("This works only on Linux and Windows", None),
    ],
)
def test_a_message_is_read_whoever_prints_it(message, cause, form):
    assert found(FORMS[form].format(message)) == ([cause] if cause else [])


@pytest.mark.parametrize(
    "log",
    [
        NO_CL + "-- The C compiler identification is GNU 15.2.0\n[1/1] Linking C executable a.exe\n",
        NO_HEADER + "Successfully built a\nSuccessfully installed a-1.0\n",
        NO_HEADER + "-- Configuring done\n-- Build files have been written to: C:/a\n",
        "fatal: not a git repository\n-- Configuring done\n[1/2] Building C object a.obj\n",
        "fatal: unable to access 'https://example.com/'\nRetrying\nBuild succeeded.\n    0 Error(s)\n",
        "1: OSError: [WinError 126] as this test expects\n100% tests passed, 0 tests failed out of 1\n",
        "-- Could NOT find Doxygen (missing: DOXYGEN_EXECUTABLE)\n-- Generating done\n",
    ],
)
def test_a_build_that_succeeded_has_no_cause_and_no_error(log):
    diagnosis = scan([log.encode()])
    assert (diagnosis.findings, diagnosis.first_error) == ([], None)


@pytest.mark.parametrize(
    "harmless",
    [NO_CL + "-- The C compiler identification is MSVC\n", "a.c(1): fatal error C1060: a\nSuccessfully built a\n"],
)
def test_what_the_build_went_on_from_is_neither_cause_nor_first_error(harmless):
    diagnosis = scan([(harmless + NO_HEADER).encode()])
    assert (diagnosis.findings[0].cause, diagnosis.first_error.line) == ("posix-only-code", NO_HEADER.strip())


def test_a_part_that_succeeded_does_not_hide_a_parallel_builds_error():
    assert found(NO_HEADER + "[100%] Built target b\nmake: *** [all] Error 2\n") == ["posix-only-code"]


def test_only_evidence_with_one_explanation_is_called_a_cause(user):
    assert user.winchain("diagnose", typed="a.c(1): fatal error C1060: a").out.startswith("Cause: out-of-memory")
    said = user.winchain("diagnose", typed=NO_CL).out
    assert said.startswith("Likely cause: env-not-activated")
    assert "One of these:\n    - If `vswhere" in said
    assert [it["sure"] for it in user.json("diagnose", typed=NO_CL)["findings"]] == [False]


def test_advice_for_the_log_comes_without_the_general_fix():
    (finding,) = scan([b"a.obj : fatal error C1128: number of sections exceeded object file format limit"]).findings
    assert finding.fix == 'Set env.CL = "/bigobj".'


@pytest.mark.parametrize(
    "spelling",
    [
        "OSError: [WinError 1224] Texte traduit",
        "error: Texte traduit (os error 1224)",
        "thread 'main' panicked at 'a: Os { code: 1224, kind: Other }'",
        "error: Texte traduit (HRESULT: 0x800704C8)",
        "Error response from daemon: Texte traduit. (0x4c8)",
        'a.targets(9,5): error MSB6006: "a.exe" exited with code -2147023672.',
        "error: command 'a.exe' failed with exit code 2147943624",
    ],
)
def test_an_error_of_windows_is_known_in_each_spelling(spelling):
    assert found(spelling) == ["file-locked"]


@pytest.mark.parametrize(
    "log",
    [
        "error: Broken pipe (os error 32)",
        "a.o:a.c:(.text+0xe): undefined reference to `f'",
        "CMake Error at a.cmake:1 (message):\n  Could NOT find Threads (missing: Threads_FOUND)",
        "thread 'main' panicked at 'Os { code: 32, kind: BrokenPipe, message: \"Broken pipe\" }'",
        "error: Input/output error (os error 5)",
        "Access is denied.\nmake: *** [a.o] Error 1",
        "checking for swig... not found\ndone",
        "a.cpp(3): error C3861: 'cmake': identifier not found",
        "a.cpp:3:1: error: missing template arguments before 'cuda'",
        "a.cpp(3): error C2059: syntax error\nRuntimeError: The headers of lz4 are missing",
    ],
)
def test_what_only_looks_like_a_cause_gets_none(log):
    assert found(log) == []


def test_the_fix_names_the_release_that_the_message_asks_for():
    (finding,) = scan([b"RuntimeError: This is only supported on CUDA 11.7 and above."]).findings
    assert 'cuda = ">=11.7"' in finding.fix


def test_a_missing_file_with_a_very_long_path():
    def log(folders):
        return "error: could not create 'build\\" + "folder\\" * folders + "a.py': No such file or directory"

    assert (found(log(40)), found(log(4))) == (["path-too-long"], [])


@pytest.mark.parametrize("encoding", ["utf-8", "gbk"])
def test_a_translated_error_in_the_consoles_code_page(encoding):
    log = "a.c(2): fatal error C1083: 无法打开包括文件: “unistd.h”: No such file or directory"
    assert [it.cause for it in scan([log.encode(encoding)]).findings] == ["posix-only-code"]
