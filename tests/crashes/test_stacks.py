"""A test that crashes or hangs comes with its stack, for every kind of test and every compiler."""

import re
import shlex
import zipfile
from xml.etree import ElementTree

import pytest

from tests.crashes.conftest import line_of, with_project, with_wheel

pytestmark = [pytest.mark.linux, pytest.mark.long]


def crashes_in(report):
    return {crash["test"]: crash for step in report["steps"] for crash in step["crashes"]}


def places(crash):
    """The function, the file and the line of the frames in the project's own source."""
    frames = [frame for thread in crash["threads"] for frame in thread if frame["file"] in ("app.cpp", "m.c")]
    return [(frame["function"].partition("(")[0], frame["line"]) for frame in frames]


def test_a_crash_has_its_stack_in_all_four_places(built):
    done = built.winchain("test", "p", "--filter", "^(fine|crashes)$", code=1)
    report = built.report("p")
    assert report["tests"] == {"passed": 1, "failed": 1, "skipped": 0}
    assert places(crashes_in(report)["crashes"]) == [("store", line_of("crashes")), ("main", line_of("calls"))]
    failure = ElementTree.parse(built.root / "dist/p/tests/ctest.xml").find("testcase[@name='crashes']/failure")
    for text in (done.out.partition("test p on ")[2], built.read("dist/p/logs/ctest.log"), failure.text):
        assert re.search(rf"crashes: an access violation.*\s+store\S*.* at app.cpp:{line_of('crashes')}\n", text), text
        assert "second run" in text
    assert not report["findings"]


@pytest.mark.parametrize(
    ("way", "function", "fault"),
    [
        ("aborts", "give_up", "abort|assertion"),
        ("throws", "complain", "exception|abort"),
        ("hangs", "wait_for_ever", "still running after 2 s"),
        ("overflows", "descend", "stack overflow|access violation"),
    ],
)
def test_each_way_to_fail_shows_its_line(built, way, function, fault):
    crash = crashes_in(built.json("test", "p", "--filter", f"^{way}$", code=1))[way]
    assert (function, line_of(way)) in places(crash)
    assert re.search(fault, crash["fault"])


def test_a_failed_assertion_of_the_debug_runtime_shows_its_line(built, compiler):
    if compiler != "msvc":
        pytest.skip("only Visual C++ has _ASSERTE")
    crash = crashes_in(built.json("test", "p", "--filter", "asserts", code=1))["asserts"]
    assert ("main", line_of("asserts")) in places(crash)


def test_the_second_run_has_the_tests_folder_variables_and_fixtures(built):
    crash = crashes_in(built.json("test", "p", "--filter", "fussy", code=1))["fussy"]
    assert places(crash)[0] == ("store", line_of("crashes"))


def test_a_second_run_that_passes_does_not_change_the_verdict(built):
    report = built.json("test", "p", "--filter", "once", code=1)
    crash = crashes_in(report)["once"]
    assert (report["tests"]["failed"], crash["threads"]) == (1, [])
    assert "access violation" in crash["fault"]
    assert "did not crash in a second run" in crash["notes"][0]


def test_an_ordinary_failure_is_no_crash_and_runs_once(built):
    assert not crashes_in(built.json("test", "p", "--filter", "fails|three", code=1))
    assert built.read(".winchain/p/build/runs") == "x"


def test_mesons_tests(user, compiler):
    with_project(user, compiler, "meson", 'options.build-type = "Debug"\noptions.install = false')
    found = {name.rpartition(":")[2]: crash for name, crash in crashes_in(user.json("test", "p", code=1)).items()}
    assert places(found["crashes"])[0] == ("store", line_of("crashes"))
    assert ("wait_for_ever", line_of("hangs")) in places(found["hangs"])
    assert user.read("dist/p/tests/meson.xml").count("at app.cpp:") >= 2


def test_listed_commands_and_the_way_to_lines(user, compiler):
    """The command that the first run prints is run as it stands."""
    program = "./app" if compiler == "gcc" else "./app.exe"
    gnu = ["x86_64-w64-mingw32-g++" if compiler == "mingw" else "x86_64-conda-linux-gnu-g++", "-o", program]
    command = ["cl", "/EHsc", "/MD"] if compiler == "msvc" else gnu
    keys = f"options.build = {[[*command, 'app.cpp']]}\noptions.test = {[[program, 'crashes'], [program, 'hangs']]}"
    with_project(user, compiler, "command", f"{keys}\noptions.test-timeout = 3")
    said = user.winchain("test", "p", code=1).out
    assert re.search(r"\bapp(\.exe)?\+0x[0-9a-f]+\n", said)
    program, *words = shlex.split(re.search("For files and lines, run: (.*)", said)[1])
    found = crashes_in(user.json(*words, code=1))
    assert (program, places(found["test"])[0]) == ("winchain", ("store", line_of("crashes")))
    assert ("wait_for_ever", line_of("hangs")) in places(found["test-2"])
    assert bool(found["test-2"]["notes"]) == (compiler == "gcc"), "a Windows program's own time-out needs no second run"


def test_native_code_below_pytest_and_a_package_with_the_symbols_apart(user, compiler):
    with_wheel(user, compiler, "options.symbols = true")
    crash = crashes_in(user.json("test", "p", code=1))["test_stores"]
    assert places(crash) == [("store", 3)]
    assert "store at m.c:3" in user.read("dist/p/tests/pytest.xml")

    user.set("p", 'options.test-filter = "fine"').winchain("test", "p")
    user.winchain("package", "p")
    (wheel,), (symbols,) = (user.root.glob(f"dist/p/package/*{end}") for end in (".whl", "symbols.zip"))
    with zipfile.ZipFile(symbols) as archive:
        assert [name for name in archive.namelist() if re.search(r"/m\..*(pdb|debug)$", name)]
    with zipfile.ZipFile(wheel) as archive:
        assert not [
            name for name in archive.namelist() if name.endswith(".pdb") or b".debug_info" in archive.read(name)
        ]


def test_a_secret_in_a_stack_is_masked(user):
    with_project(user, "gcc", "cmake", 'pass-env = ["TOKEN"]\noptions.install = false')
    user.env["TOKEN"] = "wait_for_ever"
    said = user.winchain("test", "p", "--filter", "hangs", code=1).all
    assert "***() in app+0x" in said
    written = (path.read_text() for path in user.root.glob("dist/p/**/*") if path.is_file())
    assert not [text for text in (said, *written) if "wait_for" in text]
