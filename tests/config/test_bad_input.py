import re

import pytest

GOOD = """\
schema = 1

[toolchain.t]
vs = "17.14.*"
cuda = "12.8.1"

[project.app]
recipe = "cmake"
toolchain = "t"
source = { path = "." }
"""


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("cuda =", "cuad =", ["toolchains.toml:5: toolchain.t.cuad", 'Did you mean "cuda"']),
        ("[toolchain.t]", "[toolchian.t]", [":3: toolchian", 'Did you mean "toolchain"']),
        ('toolchain = "t"', 'toolchain = "tt"', [":9: project.app.toolchain", 'Did you mean "t"']),
        ('"cmake"', '"cmak"', [":8:", 'Did you mean "cmake"']),
        ("path =", "pth =", [":10: project.app.source.pth", 'Did you mean "path"']),
        ('"17.14.*"', '{ version = "17.*", toolste = "14.42" }', [":4:", 'Did you mean "toolset"']),
        ('"." }', '"." }\noptions = { build_type = "Debug" }', [":11:", 'Did you mean "build-type"']),
        ('"." }', '"." }\noptions = { build-type = "debug" }', [":11:", 'Did you mean "Debug"']),
        ('"." }', '"." }\noptions = { defines = { STD = 1.10 } }', ['Write "1.10"']),
        ('"12.8.1"', "12.10", [":5:", 'Write "12.10", in quotes']),
        ('"12.8.1"', "12.8.1", [":5:", "need quotes"]),
        ('"12.8.1"', "\u201c12.8.1\u201d", [":5:", "typographic quotes"]),
        ('"12.8.1"', '"latest"', [":5:", "not a version or a range"]),
        ('"17.14.*"', '"2022.*"', ["no known release", "2022 is 17.*"]),
        ('"."', r'"C:\src"', [":10:", "forward slashes"]),
        ('"."', r'"C:\temp\new"', [":10:", "forward slashes"]),
        ("schema = 1", "schema = 2\nnovel = true", [":1:", "Upgrade winchain"]),
        ("[project.app]", "[project.nul]", ["Windows allows"]),
        ("[project.app]", '[project."../up"]', ["lower-case letters"]),
        ('path = "."', 'git = "https://me:hunter2@example.invalid/a", rev = "v1"', ["no password", "***@"]),
        ('path = "."', 'path = ".", url = "https://example.invalid/a.zip"', ["exactly one"]),
        ("cuda =", 'waive = { nvcc-mscv = "why" }\ncuda =', ['Did you mean "nvcc-msvc"']),
        ("cuda =", 'waive = { nvcc-msvc = " " }\ncuda =', ["not a reason"]),
        ("\n", "\r", ["LF or CRLF"]),
        ("schema = 1", "```toml\nschema = 1", [":1:", "Markdown fence"]),
        ("schema = 1", "<<<<<<< HEAD", ["merge conflict"]),
        ('"." }', '"." }\n[lock.toolchain.t.vs]\nversion = 3', ["lock is damaged"]),
    ],
)
def test_a_mistake_gets_its_place_and_a_way_out(user, old, new, expected):
    message = user.configure(GOOD.replace(old, new)).refused("lock", "--offline")
    assert all(part in message for part in expected), message
    assert "hunter2" not in message


@pytest.mark.parametrize(
    ("new", "expected"),
    [('version = "3"\ncuda = "12.8.1"\nsame-as', 'unknown key "cuda"'), ('version = "3.9"\nsame-as', "it says 3.9")],
)
def test_an_edit_of_a_shared_pin_is_not_passed_over(user, new, expected):
    user.like_repository().edit(re.search(r'version = "3\.12\.\d+"\nsame-as', user.text)[0], new)
    assert expected in user.refused("lock", "--offline")


def test_utf16_is_named(user):
    assert "Save it as UTF-8" in user.configure(GOOD.encode("utf-16")).refused("lock", "--offline")


def test_no_file(user):
    assert "winchain init" in user.winchain("lock", code=2).err


def test_nox_explains_a_broken_file(user):
    assert ":5: not valid TOML" in user.configure(GOOD.replace('"12.8.1"', "12.8.1")).nox("-l", code=2).err


def test_a_stale_lock_names_the_command(user):
    user.configure(GOOD).lock()
    user.lock("--check")
    user.edit('"12.8.1"', '"12.9.1"')
    for words in (["lock", "--check"], ["build", "app", "--dry-run"]):
        message = user.refused(*words)
        assert 'wants cuda "12.9.1", and 12.8.1 is locked' in message
        assert "Run `winchain lock`" in message


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["build", "ap"], 'Did you mean "app"'),
        (["biuld"], 'Did you mean "build"'),
        (["build", "app", "--jobs", "many"], "whole number"),
        (["build", "app", "--on", "lokal"], 'Did you mean "local"'),
        (["build", "app", "--source", "nowhere"], "not a folder"),
        (["lock", "--bump", "cud"], 'Did you mean "cuda"'),
        (["lock", "--to", "12"], "go with --bump"),
        (["lock", "--offline", "--bump", "cuda", "--to", "newest"], "not a version"),
    ],
)
def test_a_bad_request_is_refused(user, words, expected):
    user.configure(GOOD).lock()
    assert expected in user.refused(*words)


def test_an_error_is_one_json_document_too(user):
    assert "no project" in user.configure(GOOD).json("build", "other", code=2)["error"]


def test_a_merge_conflict_in_another_toolchains_pins_is_named(user):
    user.like_repository()
    user.edit("[lock.toolchain.xpu.vs]\n", "[lock.toolchain.xpu.vs]\n=======\n")
    line = user.text.splitlines().index("=======") + 1
    assert f"toolchains.toml:{line}: not valid TOML" in user.refused("build", "demo")
