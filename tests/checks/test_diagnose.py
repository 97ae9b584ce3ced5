import runpy
import tomllib

import pytest

from tests.support.user import REPOSITORY
from winchain.checks.diagnose.causes import causes
from winchain.checks.diagnose.scan import scan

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
    assert "--encoding utf-16" in user.winchain("diagnose", log, code=2).err
    assert user.json("diagnose", log, "--encoding", "utf-16")["findings"] == [finding]


def test_an_unknown_error_is_shown_with_its_command_and_no_guess(user):
    said = user.winchain("diagnose", typed=LOG.replace("C1060: compiler is out of heap space", "C2065: 'x'")).out
    assert "No known cause" in said
    assert "C2065" in said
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
    assert all(cause.id in page and cause.sources for cause in causes())
