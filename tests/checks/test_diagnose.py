import gzip
import re
import runpy
import tomllib
from pathlib import Path

import pytest

from tests.support.user import REPOSITORY
from tests.support.web import zipped
from winchain.checks.diagnose.causes import causes
from winchain.checks.diagnose.logs import of_file
from winchain.checks.diagnose.scan import scan
from winchain.components import releases
from winchain.config.versions import within

# Model-labelled, like every log in this file.
LOG = """\
-- Looking for pthread.h - not found
-- Could NOT find Doxygen (missing: DOXYGEN_EXECUTABLE)
FAILED: a.obj
cl /c a.cpp
a.cpp(1): fatal error C1060: compiler is out of heap space
LINK : fatal error LNK1181: cannot open input file 'a.obj'
ninja: build stopped: subcommand failed.
"""


def each_line(change):
    return lambda text: "".join(change(line) + "\n" for line in text.splitlines())


FORMS = {
    "plain": lambda text: text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "coloured": lambda text: text.replace("error", "\x1b[1;31merror\x1b[0m"),
    "stamped": each_line(lambda line: f"2026-03-04T05:06:07.1234567Z {line}"),
    "wrapped at 79": each_line(lambda line: "\n       ".join(line[at : at + 79] for at in range(0, len(line), 79))),
    "wrapped at 119": each_line(lambda line: "\n".join(line[at : at + 119] for at in range(0, len(line), 119))),
    "after a long log": lambda text: "[1/9] Building error_handling.cpp\n" * 3000 + text,
}


def first_cause(text, block=4099):
    data = text.encode()
    return next((it.cause for it in scan(data[at : at + block] for at in range(0, len(data), block)).findings), None)


@pytest.mark.parametrize("form", FORMS)
def test_each_reference_log_gets_its_cause(shared, form):
    cases = tomllib.loads((shared / "failures/cases.toml").read_text("utf-8"))["case"]
    texts = {it["file"]: (shared / "failures" / it["file"]).read_text("utf-8", "replace") for it in cases}
    assert {name: first_cause(FORMS[form](text)) for name, text in texts.items()} == {
        it["file"]: it.get("cause") for it in cases
    }


@pytest.mark.parametrize("form", FORMS)
def test_the_first_cause_wins_over_the_last_error(form):
    assert first_cause(FORMS[form](LOG), block=1009) == "out-of-memory"


def test_from_standard_input_and_from_powershells_utf_16(user):
    (finding,) = user.json("diagnose", typed=LOG)["findings"]
    assert finding["line_number"] == 5
    log = user.write("build.log", LOG.encode("utf-16"))
    assert user.json("diagnose", log)["findings"] == [finding]
    unmarked = user.write("unmarked.log", LOG.encode("utf-16-le"))
    assert "--encoding utf-16-le" in user.winchain("diagnose", unmarked, code=2).err
    assert user.json("diagnose", unmarked, "--encoding", "utf-16-le")["findings"] == [finding]


def test_an_unknown_error_is_shown_with_its_command_and_no_guess(user):
    said = user.winchain("diagnose", typed=LOG.replace("C1060: compiler is out of heap space", "C2065: 'x'")).out
    assert "No known cause" in said
    assert "https://learn.microsoft.com/search/?terms=C2065" in said
    assert "cl /c a.cpp" in said


@pytest.mark.gcc
def test_the_logs_of_a_real_clean_build_get_no_cause(user):
    user.like_repository().nox("-s", "test-demo-host")
    logs = list(user.root.glob("dist/demo-host/logs/*.log"))
    found = scan(log.read_bytes() for log in logs)
    assert (len(logs), found.findings, found.first_error) == (4, [], None)


def test_the_page_of_errors_is_current():
    page = runpy.run_path(str(REPOSITORY / "scripts/error_page.py"))["page"]()
    assert page == (REPOSITORY / "docs/errors.md").read_text("utf-8")
    assert all(cause.id in page and cause.sources for cause in causes().values())


@pytest.mark.parametrize("form", ["plain", "crlf", "stamped", "after a long log"])
def test_each_reported_log_gets_its_cause_its_line_and_a_fix(shared, form):
    folder = shared / "failures/reported"
    for case in tomllib.loads((folder / "cases.toml").read_text("utf-8"))["case"]:
        (finding,) = scan([FORMS[form]((folder / case["file"]).read_text("utf-8")).encode()]).findings
        assert (finding.cause, case["line"] in finding.line) == (case["cause"], True), case["file"]
        assert any(word in finding.fix.lower() for word in case["fix_any"]), case["file"]


@pytest.mark.parametrize(
    ("name", "cause", "is_sure", "fix"),
    [
        ("msvc-attribute", "gcc-extension", True, "#pragma pack"),
        ("msvc-c11-atomics", "msvc-not-conforming", True, "/experimental:c11atomics"),
        ("utf16", "msvc-not-conforming", True, "/experimental:c11atomics"),
        ("msvc-fopen-wx", "warning-as-error", True, 'env.CL = "/D_CRT_SECURE_NO_WARNINGS"'),
        ("msvc-no-exports", "link-library-not-found", True, "part01-l.dll, which exports nothing"),
        ("generator-2022-on-2026", "vs-toolset-missing", False, "name that one's generator"),
        ("cutlass-cplusplus-macro", "msvc-not-conforming", True, "-Xcompiler /Zc:__cplusplus"),
        ("icx-bare-linker-flags", "flag-for-other-compiler", True, "LINKER:"),
        ("arm64-base-address", "base-address-too-low", True, "Remove /BASE"),
        ("built-tool-not-found", "tool-not-found", True, "$<TARGET_FILE:vulkan-shaders-gen>"),
        ("v143-project-on-2026", "vs-toolset-missing", True, "/p:PlatformToolset=v145"),
    ],
)
def test_a_fix_fits_what_else_the_log_shows(shared, name, cause, is_sure, fix):
    (finding,) = of_file(shared / f"failures/third/{name}.log", None).findings
    assert (finding.cause, finding.sure, fix in finding.fix) == (cause, is_sure, True)
    assert "CXXFLAGS" not in finding.fix


def test_the_logs_that_were_once_answered_badly(shared):
    folder = shared / "failures/fourth"
    for case in tomllib.loads((folder / "cases.toml").read_text("utf-8"))["case"]:
        (finding,) = of_file(folder / case["file"], None).findings
        answer = f"{finding.explanation} {finding.fix}".lower()
        assert any(word in answer for word in case["words"]), case["file"]
        assert "with delvewheel" not in answer
        assert "14.39" not in answer


def test_each_library_of_windows_that_is_missing_is_named():
    log = "".join(
        f"a.obj : error LNK2019: unresolved external symbol {name} referenced in function f\n"
        for name in ("__imp_RegCloseKey", "__imp_CertOpenStore", "GetAdaptersAddresses")
    )
    assert scan([log.encode()]).findings[0].fix == "Link crypt32. Link advapi32. Link iphlpapi."


def test_no_fix_advises_the_tool_that_has_just_failed():
    missing = "a.c(2): fatal error C1083: Cannot open include file: 'lz4.h': No such file or directory\n"
    after = "fatal: clone of 'lz4' into submodule path 'lz4' failed\n"
    assert ["git submodule" in scan([log.encode()]).findings[0].fix for log in (missing, missing + after)] == [
        True,
        False,
    ]


@pytest.mark.parametrize("cuda", sorted({pin.version.rpartition(".")[0] for pin in releases.indexed("cuda")}))
def test_the_toolset_that_a_fix_names_passes_the_rules(cuda):
    log = f"C:/CUDA/v{cuda}/include/crt/host_config.h(9): fatal error C1189: #error: unsupported Microsoft Visual Studio version!"
    (finding,) = scan([log.encode()]).findings
    rules = tomllib.loads((REPOSITORY / "src/winchain/lock/rules.toml").read_text("utf-8"))["rule"]
    allowed = [
        rule["needs"]["toolset"]
        for rule in rules
        if rule["id"] == "nvcc-msvc" and within(f"{cuda}.0", rule["when"]["cuda"])
    ]
    named = re.findall(r"\b14\.\d\d", finding.fix)
    assert allowed
    assert all(within(toolset, limits) for toolset in named for limits in allowed)
    assert named or within(cuda, ">=13.2")


REPORTED = tomllib.loads(Path(__file__).with_name("reported.toml").read_text("utf-8"))


@pytest.mark.parametrize("form", ["plain", "crlf", "cr", "stamped"])
@pytest.mark.parametrize("cause", REPORTED)
def test_each_counted_report_gets_its_cause_and_its_line(cause, form):
    for reports, marked in REPORTED[cause].items():
        number = next(number for number, line in enumerate(marked.split("\n"), 1) if line.startswith(">"))
        found = scan([FORMS[form](re.sub("(?m)^>", "", marked)).encode()])
        shown = next(iter(found.findings), found.first_error)
        assert (getattr(shown, "cause", "none"), shown.line_number) == (cause, number), reports


CMAKE = "CMake Error at CMakeLists.txt:4 (message):\n  {}\nCall Stack (most recent call first):\n"


@pytest.mark.parametrize(
    ("log", "cause", "fix"),
    [
        (CMAKE.format("Could NOT find ZLIB (missing: ZLIB_LIBRARY)"), "library-not-found", 'libraries = ["zlib"]'),
        (CMAKE.format("CMake 3.29.2 or higher is required.  You have 3.22"), "cmake-too-old", 'cmake = ">=3.29"'),
        (
            "a.h(9): error: STL1000: Unexpected compiler version, expected Clang 19.0.0",
            "stl-compiler-too-old",
            "Clang 19",
        ),
        ("a.h(9): error STL1002: Unexpected compiler version, expected CUDA 12.4", "stl-compiler-too-old", '">=12.4"'),
        ("a.c(2): fatal error C1083: Cannot open include file: 'io.h': No such", "windows-sdk-missing", "SDK"),
        ("a.c(2): fatal error C1083: Cannot open include file: 'unistd.h': No", "posix-only-code", "_WIN32"),
        ("a.c(2): fatal error C1083: Cannot open include file: 'longintrepr.h'", "python-too-new", '"3.10.*"'),
        ("a.c(2): fatal error C1083: Cannot open include file: 'lz4.h': No such", "header-not-found", "libraries"),
        ("LINK : fatal error LNK1181: cannot open input file 'm.lib'", "gcc-flag-to-msvc", "Remove it"),
        ("LINK : fatal error LNK1104: cannot open file 'lz4.lib'\n\"cl.exe\"", "link-library-not-found", "install"),
        ("LINK : fatal error LNK1104: cannot open file 'app.exe'", "file-locked", "virus scanner"),
        ("Error\tMSB8036\tThe Windows SDK version 10.0.17134.0 was not found.", "windows-sdk-missing", "10.0.17134.0"),
        ("nvcc fatal   : Unsupported gpu architecture 'compute_120'", "cuda-arch-unsupported", '">=12.8"'),
        ("open //./pipe/docker_engine: The system cannot find the file specified.", "docker-not-running", "Start"),
        ("InvalidCredentialsError: the specified credentials were rejected by the server", "winrm-credentials", "NTLM"),
        ("ModuleNotFoundError: No module named 'distutils.msvccompiler'", "setuptools-too-new", "<74"),
        (
            "UserWarning: It seems that the VC environment is activated but DISTUTILS_USE_SDK is not set.",
            "distutils-use-sdk",
            "=1",
        ),
        (
            "error: Failed to download from mirror set\nFile does not have the expected hash:",
            "download-hash-mismatch",
            "Delete",
        ),
        ("a.cpp(28,29): error C2065: 'M_PI': undeclared identifier", "math-defines-missing", "_USE_MATH_DEFINES"),
        ("Error D8016 '/O2' and '/RTC1' command-line options are incompatible", "flags-incompatible", "Release"),
        (
            "  arch_list[-1] += '+PTX'\nIndexError: list index out of range",
            "torch-arch-list-empty",
            "TORCH_CUDA_ARCH_LIST",
        ),
        ('a.cu(7): error: namespace "cub" has no member "TransformInputIterator"', "cuda-too-new", '"12.*"'),
        ("nvcc fatal   : Host compiler targets unsupported OS.", "cuda-host-compiler", "MinGW does not work"),
        ("ERROR: To modify pip, please run the following command:", "file-locked", "python -m pip"),
        ("LINK : fatal error LNK1104: cannot open file 'python314t.lib'", "python-library-missing", "free-threaded"),
        ("a.c(1): error C2220: x\na.c(1): warning C4013: '_Generic' undefined", "msvc-not-conforming", "/std:c11"),
        ("ConnectTimeout: Max retries exceeded with url: /wsman", "winrm-unreachable", "5985"),
    ],
)
def test_the_fix_names_what_this_log_needs(log, cause, fix):
    (finding,) = scan([log.encode()]).findings
    assert (finding.cause, fix in finding.fix) == (cause, True)


def test_a_symptom_after_an_unknown_error_is_no_cause():
    log = "a.c(1): error C2065: 'x'\n" + "b.c\n" * 20 + "LINK : fatal error LNK1181: cannot open input file 'a.lib'\n"
    assert scan([log.encode()]).findings == []


def test_a_wrapper_is_the_first_error_only_if_there_is_no_other():
    pip = "  error: subprocess-exited-with-error\n"
    log = pip + "cl /c b.c\ncl /c a.c\ncl /c c.c\na.c(1): error C2065: 'x'\n"
    error = scan([log.encode()]).first_error
    assert (error.line_number, error.command) == (5, "cl /c a.c")
    assert scan([pip.encode()]).first_error.line == pip.strip()


def test_a_failure_just_above_a_wrapper_is_the_first_error():
    log = "copy a b\nAccess is denied.\n  0 file(s) copied.\nNMAKE : fatal error U1077: 'copy' : return code '0x1'\n"
    assert scan([(log + "Stop.\n" * 40).encode()]).first_error.line_number == 2


def test_a_generator_that_scikit_build_only_tried_is_no_cause():
    tried = CMAKE.format("could not find any instance of Visual Studio.") + "-- Trying 'VS 16' generator - failure\n"
    found = scan([f"{tried}a.c(1): error C2143: syntax error\n".encode()])
    assert (found.findings, found.first_error.line_number) == ([], 5)
    (finding,) = scan([f"{tried}scikit-build could not get a working generator for your system.".encode()]).findings
    assert finding.cause == "env-not-activated"


def test_an_error_does_not_get_an_earlier_steps_command():
    log = "FAILED: a.obj\ncl /c a.c\n[2/3] Linking b.exe\nb.obj\nb.obj : error LNK9999: odd\n"
    assert scan([log.encode()]).first_error.command is None


def test_a_cmake_error_is_shown_with_its_message():
    assert scan([CMAKE.format("Set FOO first.").encode()]).first_error.line.endswith("(message): Set FOO first.")


def test_an_error_of_uv_is_shown_with_its_last_reason():
    log = b"error: Failed to prepare distributions\n  Caused by: Failed to run it\n  Caused by: bad UTF-8\n"
    assert scan([log]).first_error.line == "error: Failed to prepare distributions. Caused by: bad UTF-8"


def test_a_log_that_ends_in_failure_has_an_error():
    assert scan([b"Step 3/5\nThe command 'cmd /S /C x' returned a non-zero code: 1\n"]).first_error.line_number == 2
    assert scan([b"  File 'a.py', line 1\npkg_resources.VersionConflict: (a 1)\n"]).first_error.line_number == 2
    assert not scan([b"a.cpp: In function 'f':\nlibA.so: done\n"]).first_error
    assert not scan([b"100% tests passed, 0 tests failed out of 5\n    0 Error(s)\nok=3 failed=0\n"]).first_error


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "cp850"])
def test_french_has_a_no_break_space_before_the_colon(encoding):
    found = scan(["a.cpp(1)\xa0: fatal error C1060\xa0: espace du tas insuffisant\n".encode(encoding)])
    assert (found.findings[0].cause, found.first_error.line_number) == ("out-of-memory", 1)


def test_archives_are_read_and_other_files_are_refused_by_name(user):
    packed = gzip.compress(LOG.encode())
    assert user.json("diagnose", user.write("a.log.gz", packed))["findings"][0]["line_number"] == 5
    members = {"icon.png": bytes(range(256)), "1_pip.txt": "error: subprocess-exited-with-error", "2_build.txt": LOG}
    assert (
        "In 2_build.txt:\nCause: out-of-memory" in user.winchain("diagnose", user.write("a.zip", zipped(members))).out
    )
    assert "b.gz cannot be unpacked" in user.winchain("diagnose", user.write("b.gz", packed[:-20]), code=2).err
    assert "c.log is not plain text" in user.winchain("diagnose", user.write("c.log", packed), code=2).err


@pytest.mark.parametrize(
    ("log", "cause"),
    [
        ("'cl' n'est pas reconnu en tant que commande interne", "env-not-activated"),
        ('Der Befehl "cmake" ist entweder falsch geschrieben oder', "tool-not-found"),
        ('"export" no se reconoce como un comando interno o externo,', "unix-shell-syntax"),
        ("'CMAKE_ARGS' is not recognized as an internal or external command,", "unix-shell-syntax"),
    ],
)
def test_an_unknown_command_in_several_languages(log, cause):
    assert [finding.cause for finding in scan([log.encode()]).findings] == [cause]


def test_a_log_of_wrappers_alone_shows_the_first_one():
    log = "error: building a:x64-windows failed with: BUILD_FAILED\n" + CMAKE.replace("CMakeLists.txt", "vcpkg.cmake")
    assert scan([log.format("vcpkg install failed.").encode()]).first_error.line_number == 1
