"""run, variants, and the command line itself."""

import subprocess
import sys

import pytest

from tests.support import tools
from winchain import tasks
from winchain.cli.parser import COMMANDS

LISTS = """
project(p C)
add_executable(a a.c)
add_executable(b a.c)
message(STATUS "X is [${X}]")
enable_testing()
add_test(NAME fine COMMAND a)
add_test(NAME "c++ (flag)" COMMAND ${CMAKE_COMMAND} -E cat ${CMAKE_SOURCE_DIR}/flag)
"""


@pytest.fixture
def person(user):
    user.write("src/a.c", "int main(int count, char **words) { return count - 1; }")
    return user.with_cmake(LISTS)


@pytest.mark.parametrize("face", ["winchain", "invoke"])
def test_run_gives_the_commands_output_and_exit_code(user, face):
    user.scripted(project='env.FLAVOUR = "mint"')
    program = "import os, sys; print(os.environ['FLAVOUR'], sys.argv[1:], input()); sys.exit(7)"
    done = user.run(face, "run", "app", "--", sys.executable, "-c", program, "--help", "a b&c", code=7, typed="hi\n")
    assert done.out == "mint ['--help', 'a b&c'] hi\n"
    assert "none-such" in user.run(face, "run", "app", "--", "none-such", code=127).err
    assert "after --" in user.run(face, "run", "app", code=2).err


@pytest.mark.linux
@pytest.mark.long
def test_a_variant_has_its_own_folders_and_switching_back_compiles_nothing(person):
    person.winchain("build", "p")
    debug = person.json("build", "--set", "build-type=Debug", "p")
    assert debug["folder"].endswith("dist/p.debug")
    for words in ([], ["--set", "build-type=Debug"], ["--set", "build-type=Release"]):
        assert "no work to do" in person.winchain("build", "p", *words).out
    done = person.nox("-s", "build-p", "--", "--set", "defines.X=1.10", "--set", "targets=b", "--verbose")
    assert "X is [1.10]" in done.out
    assert "-o CMakeFiles/b.dir" in done.out
    assert "a.dir" not in done.out
    person.winchain("run", "p", "--set", "build-type=Debug", "--", "a", "one", "two", code=2)
    assert person.json("build", "p", "--toolchain", "portable", "--dry-run")["project"] == "p.portable"


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["--set", "build-typ=Debug"], 'Did you mean "build-type"?'),
        (["--set", "build-type=debg"], '--set build-type: "debg" is not allowed'),
        (["--set", "targets"], "has no value"),
        (["--toolchain", "hots"], 'Did you mean "host"?'),
        (["--rerun-failed"], "Use it with test"),
    ],
)
def test_a_wrong_override_is_refused(person, words, said):
    assert said in person.refused("build", "p", *words)


@pytest.mark.linux
@pytest.mark.long
def test_only_the_failed_tests_run_again_and_that_is_no_green(person):
    person.append('[matrix.p]\nbuild-type = ["Debug"]')
    person.lock()
    assert person.json("test", "p-debug", code=1)["tests"] == {"passed": 1, "failed": 1, "skipped": 0}
    person.write("src/flag", "")
    person.winchain("build", "p-debug")
    assert person.json("test", "p-debug", "--rerun-failed")["tests"] == {"passed": 1, "failed": 0, "skipped": 0}
    assert person.json("matrix", "p", "--report", code=1)["cells"][0]["status"] == "incomplete"
    assert person.json("test", "p-debug", "--rerun-failed")["tests"]["passed"] == 2


@pytest.mark.parametrize("face", ["winchain", "invoke"])
def test_flags_may_come_first_and_help_needs_no_name(user, face):
    user.scripted().run(face, "build", "--jobs", "1", "--dry-run", "app")
    assert "bomFormat" in user.run(face, "sbom", "--json", "t").out
    assert "--rerun-failed" in user.run(face, "test", "--help").out
    assert "--rerun-failed" not in user.run(face, "build", "--help").out
    assert "Which project?" in user.run(face, "build", code=2).err


def test_help_lists_every_task_by_purpose(user):
    assert sorted(getattr(tasks, name).name for name in tasks.__all__) == sorted(COMMANDS)
    text = user.winchain("--help").out
    assert "Build and test:\n  configure" in text
    assert "--pty" not in text


@pytest.mark.linux
@pytest.mark.parametrize(
    ("line", "offers"),
    [
        ("bui", "build"),
        ("build a", "app"),
        ("test app --on l", "lab local"),
        ("prove ", "t"),
        ("test --rer", "--rerun-failed"),
    ],
)
@pytest.mark.parametrize("shell", ["bash", "powershell"])
def test_the_shell_completes(user, shell, line, offers):
    user.scripted().append('[host.lab]\nssh = "lab"')
    script = user.winchain("--print-completion-script", shell).out
    if shell == "bash":
        words = " ".join(f"'{word}'" for word in f"winchain {line}".split(" "))
        ask = f'COMP_WORDS=({words}); _complete_winchain winchain "${{COMP_WORDS[-1]}}"; echo "${{COMPREPLY[@]}}"'
        argv, env = ["bash", "-c", f"{script}\n{ask}"], {"PATH": "/usr/bin:/bin"}
    else:
        ask = f"(TabExpansion2 'winchain {line}' {len(line) + 9}).CompletionMatches.CompletionText"
        argv, env = ["pwsh", "-NoProfile", "-Command", f"{script}\n{ask}"], tools.powershell()
    env = env | {"PATH": f"{sys.prefix}/bin:{env['PATH']}"}
    assert sorted(subprocess.check_output(argv, cwd=user.root, env=env, text=True).split()) == offers.split()


def test_reports_and_documents_name_their_format(user):
    user.scripted()
    documents = [user.json("build", "app"), user.report("app"), user.json("lock"), user.json("build", "none", code=2)]
    assert [document["format_version"] for document in documents] == [1] * 4
    assert "format_version" not in user.json("sbom") | user.json("matrix", "--format", "github")


@pytest.mark.parametrize("face", ["winchain", "invoke"])
def test_a_message_names_the_program_that_was_typed(user, face):
    assert f"Run `{face} lock`." in user.scripted('ninja = "1.*"').run(face, "build", "app", code=2).err


def test_a_task_of_the_users_can_call_ours(user):
    mine = "from invoke import task\n@task\ndef mine(context):\n    build(context, 'app', jobs=1, dry_run=True)\n"
    user.scripted().write("tasks.py", user.read("tasks.py") + mine)
    assert "Plan to build app" in user.invoke("mine").out
