"""The target wine in daily use."""

import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import psutil
import pytest

from tests.support import msvc
from tests.support.projects import LIBRARIES
from tests.support.user import WAIT
from winchain.store import places

pytestmark = [pytest.mark.msvc, pytest.mark.linux]
LISTS = """
cmake_minimum_required(VERSION 3.21)
project(p C)
add_executable(app "My App.c" other.c)
enable_testing()
add_test(NAME app COMMAND app)
"""
HANGS = '#include <windows.h>\nint main(void) { CreateFileA("started", GENERIC_WRITE, 0, 0, CREATE_ALWAYS, 0, 0); Sleep(-1); }'


def project(person, program, name="p", options=""):
    person.write("源 src/CMakeLists.txt", LISTS)
    person.write("源 src/My App.c", program)
    person.write("源 src/other.c", "int other;")
    person.append(f'[project.{name}]\nrecipe = "cmake"\ntoolchain = "msvc"\nsource.path = "源 src"\n{options}\n')
    return person


def test_an_errors_path_opens_here(person):
    done = project(person, "int main(void) { return missing; }").winchain("build", "p", code=1)
    line = f"{person.root}/源 src/My App.c(1): error C2065"
    assert line in done.out
    assert line in person.read("dist/p/logs/build.log")
    assert line in person.report("p")["first_error"]


def test_a_header_in_a_folder_beyond_ascii_is_followed(person):
    person.write("源 src/code.h", "#define CODE 0")
    project(person, '#include "code.h"\nint main(void) { return CODE; }').winchain("build", "p")
    assert "no work to do" in person.winchain("test", "p").out
    person.write("源 src/code.h", "#define CODE 1")
    assert person.json("test", "p", code=1)["tests"]["failed"] == 1


def test_two_builds_with_pdb_files_run_at_once(person, left_running):
    options = 'options = { build-type = "Debug", defines.CMAKE_MSVC_DEBUG_INFORMATION_FORMAT = "ProgramDatabase" }'
    for name in ("one", "two"):
        project(person, "int main(void) { return 0; }", name, options)
    runs = [person.start("winchain", "test", name, "--verbose") for name in ("one", "two")]
    for run in runs:
        out, errors = run.communicate(timeout=200)
        assert (run.returncode, " -Zi " in out) == (0, True), out + errors
    assert len(list(person.root.glob(".winchain/*/build/app.pdb"))) == 2
    assert left_running() == []


@pytest.mark.parametrize("number", ["SIGINT", "SIGKILL"])
def test_an_interrupted_run_leaves_nothing_running(person, left_running, number):
    with project(person, HANGS).start("winchain", "test", "p") as run:
        while not (person.root / ".winchain/p/build/started").exists():
            assert run.poll() is None, run.communicate()
            time.sleep(0.1)
        programs = left_running()
        assert "app.exe" in str([it.info["cmdline"] for it in programs])
        run.send_signal(getattr(signal, number))
        run.communicate(timeout=30)
    psutil.wait_procs(programs, timeout=0 if number == "SIGINT" else 5)
    assert left_running() == []
    if number == "SIGINT":
        report = person.report("p")
        assert (run.returncode, report["status"], report["steps"][1]["status"]) == (130, "cancelled", "passed")


def test_a_failed_assertion_in_a_debug_build_fails_and_opens_no_window(person):
    options = 'options = { build-type = "Debug", test-timeout = 60 }'
    done = project(person, "#include <assert.h>\nint main(void) { assert(0); }", options=options).winchain(
        "test", "p", code=1
    )
    assert ("Assertion failed" in done.out, "Timeout" in done.out) == (True, False)


def test_run_passes_on_input_variables_and_failure(person):
    project(person, "", options='public-env = ["WORD"]').env |= {"WORD": "ü & 中", "OTHER": "leaked"}
    code = "import os, sys; print(sys.platform, input(), os.environ['WORD'], 'OTHER' in os.environ); sys.exit(256)"
    done = person.winchain("run", "p", "--", "python", "-c", code, typed="typed\n", code=1)
    assert done.out.split("\n")[0].strip() == "win32 typed ü & 中 False"


def test_shell_is_a_prompt_with_the_compiler(person):
    import pty

    ours, theirs = pty.openpty()
    with project(person, "").start("winchain", "shell", "p", stdin=theirs, stdout=theirs, stderr=theirs) as run:
        os.close(theirs)
        for wanted, typed in ((b"src>", b"cl\r"), (b"19.44", b"exit 7\r")):
            shown = b""
            while wanted not in shown:
                shown += os.read(ours, 4096)
            os.write(ours, typed)
        assert run.wait(60) == 7
    os.close(ours)


def test_env_lets_a_person_start_the_compiler_and_a_run_leaves_their_program_alone(person):
    env = os.environ | person.json("env", "msvc")
    person.write("a.c", '#include <stdio.h>\nint main(void) { puts("up"); fflush(stdout); return getchar(); }')
    subprocess.run(["wine", "cl", "a.c"], env=env, cwd=person.root, check=True)
    with subprocess.Popen(
        ["wine", "a.exe"], env=env, cwd=person.root, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as own:
        assert own.stdout.readline().strip() == b"up"
        person.winchain("run", "demo-msvc", "--", "cmake", "--version")
        own.stdin.write(b"\x05")
        own.stdin.close()
        assert own.wait(30) == 5


def test_a_folder_that_windows_cannot_name_is_refused(person):
    Path(person.root, "what?").mkdir()
    assert "cannot use the path" in person.refused("build", "demo-msvc", "--source", "what?")


def test_two_builds_in_different_folders_give_the_same_bytes(person):
    for name, text in LIBRARIES.items():
        person.write(f"src/{name}", text.replace("<stdexcept>", "<stddef.h>").replace("std::runtime_error", ""))
    person.append(
        '[project.p]\nrecipe = "cmake"\ntoolchain = "msvc"\nsource.path = "src"\noptions.build-type = "RelWithDebInfo"'
    )
    assert "gave the same" in person.winchain("build", "p", "--reproduce").out


def test_a_script_that_is_piped_to_shell_runs_whole(person):
    project(person, "").winchain("shell", "p", typed="echo 1 > one.txt\necho 2 > two.txt\nexit 3\n", code=3)
    assert (person.root / "源 src/two.txt").exists()


def test_a_program_that_is_linked_again_has_the_bytes_of_a_new_one(user):
    user.env["WINCHAIN_ACCEPT_LICENSES"] = "msvc"
    table = (
        '[project.p]\nrecipe = "cmake"\ntoolchain = "t"\nsource.path = "src"\noptions.build-type = "RelWithDebInfo"\n'
    )
    user.configure(msvc.toolchain() + table).lock()
    user.cmake_lists(
        "project(p C)\nadd_library(a a.c)\nadd_executable(m m.c)\ntarget_link_libraries(m a)\ninstall(TARGETS m)"
    )
    user.write("src/m.c", "int a(void);\nint main(void) { return a(); }\n")
    for value in (0, 1):
        user.write("src/a.c", f"int a(void) {{ return {value}; }}\n")
        reused = user.json("build", "p")["sha256"]
    assert user.json("build", "p", "--clean")["sha256"] == reused


def test_wine_stays_up_for_the_next_run_until_that_is_killed(person, tmp_path):
    """In a store of its own, because other tests use the usual one at the same time."""
    store = tmp_path / "store"
    shutil.copytree(places.cache() / "files", store / "files", copy_function=os.link)
    person.env["WINCHAIN_CACHE"] = store

    def servers():
        found = psutil.process_iter(["exe", "status"])
        return [
            it for it in found if (it.info["exe"] or "").startswith(str(store)) and it.name().startswith("wineserver")
        ]

    person.winchain("run", "demo-msvc", "--", "cmd", "/c", "exit")
    (first,) = servers()
    run = person.start("winchain", "run", "demo-msvc", "--", "python", "-c", WAIT.format(60))
    assert (run.stdout.readline().strip(), servers()) == ("under way", [first])
    run.kill()
    assert not psutil.wait_procs([first], timeout=30)[1]
