"""A run redoes only what a change reaches, and says why. Real CMake, Ninja and GCC are the judges."""

import os
import signal
import time

import pytest

from tests.support.projects import ONE_PROGRAM
from tests.support.repositories import commit

pytestmark = [pytest.mark.gcc, pytest.mark.linux]
CONFIGURING_SCRIPT = "execute_process(COMMAND cat ${CMAKE_SOURCE_DIR}/VERSION)\n"


def project(user, lists="", keys=""):
    user.with_plain_gcc(f'[project.p]\nrecipe = "cmake"\ntoolchain = "plain"\nsource.path = "src"\n{keys}\n')
    user.cmake_lists(ONE_PROGRAM + lists)
    user.write("src/m.c", "int main(void) { return 0; }")
    user.write("src/VERSION", "1")
    return user


def after_saving(user, name, text):
    user.write(f"src/{name}", text)
    return user.winchain("build", "p").out


def test_a_script_runs_again_after_any_change_and_the_message_names_the_key(user):
    project(user, CONFIGURING_SCRIPT).winchain("build", "p")
    said = after_saving(user, "m.c", "int main(void) { return 1; }")
    assert "Configuring again: m.c changed" in said and "`scripts-read`" in said


def test_a_declared_script_runs_again_only_for_its_files(user):
    project(user, CONFIGURING_SCRIPT, 'scripts-read = ["VERSION"]').winchain("build", "p")
    assert "==> configure" not in after_saving(user, "m.c", "int main(void) { return 1; }")
    said = after_saving(user, "VERSION", "2")
    assert "Configuring again: VERSION changed" in said and "Building C" not in said


def test_a_question_to_git_depends_only_on_its_answer(user):
    project(user, "execute_process(COMMAND git rev-parse HEAD WORKING_DIRECTORY ${CMAKE_SOURCE_DIR})")
    commit(user.root / "src")
    user.winchain("build", "p")
    assert "==> configure" not in after_saving(user, "m.c", "int main(void) { return 1; }")
    commit(user.root / "src")
    assert "Configuring again: git has a new answer" in user.winchain("build", "p").out


@pytest.mark.parametrize(
    ("lists", "keys"),
    [
        ("configure_file(VERSION ${CMAKE_SOURCE_DIR}/version.h COPYONLY)", ""),
        ("execute_process(COMMAND sh ${CMAKE_SOURCE_DIR}/write.sh)", 'writes = ["made/**"]'),
    ],
)
def test_what_the_build_writes_into_its_source_is_no_edit(user, lists, keys):
    project(user, lists, keys).write("src/write.sh", 'cd "${0%/*}"; mkdir -p made; date > made/now.h')
    user.winchain("test", "p")
    assert "==> configure" not in user.winchain("test", "p").out
    user.winchain("package", "p")


def test_a_file_that_is_saved_during_a_run_makes_it_stale(user):
    project(user, "add_test(NAME save COMMAND sh ${CMAKE_SOURCE_DIR}/editor.sh)")
    user.write("src/editor.sh", 'echo "#error" > "${0%/*}/new.c"')
    user.winchain("test", "p")
    assert "the source's files" in user.refused("package", "p")


def test_an_option_for_tests_shares_the_build_and_another_has_its_own(user):
    project(user).winchain("build", "p")
    assert "Building C" not in user.winchain("test", "p", "--set", "test-timeout=100").out
    user.winchain("build", "p", "--set", "defines.OTHER=1")
    assert "Building C" not in user.winchain("build", "p").out
    assert len([path for path in user.root.glob("dist/*") if path.is_dir()]) == 2


def test_what_ninja_built_by_hand_is_kept(user):
    project(user).winchain("configure", "p")
    user.winchain("run", "p", "--in-build", "--", "ninja")
    assert "Total Tests: 1" in user.winchain("run", "p", "--in-build", "--", "ctest", "-N").out
    assert "Building C" not in user.winchain("build", "p").out


def test_a_run_says_why_before_it_drops_many_objects(user):
    project(user, "file(GLOB parts parts/*.c)\ntarget_sources(m PRIVATE ${parts})").write("src/all.h", "")
    for number in range(20):
        user.write(f"src/parts/{number}.c", f'#include "../all.h"\nint part{number};')
    user.winchain("build", "p")
    assert "Compiling 20 objects again: all.h changed" in after_saving(user, "all.h", "/* edited */")
    user.set("p", 'env.CPATH = "@{source}"')
    assert "Starting afresh: the variable CPATH changed. This drops 21 objects" in user.winchain("configure", "p").out


@pytest.mark.parametrize("name", ["SIGINT", "SIGKILL"])
def test_an_interrupted_build_goes_on_from_its_last_object(user, tmp_path, name):
    wait = f"add_custom_target(wait ALL sh -c \"test -e '{tmp_path}/began' || (touch '{tmp_path}/began'; sleep 60)\" VERBATIM)"
    generated = (
        "add_custom_command(OUTPUT v.h COMMAND touch v.h)\ntarget_sources(m PRIVATE v.h)\nadd_dependencies(wait m)\n"
    )
    project(user, f"{wait}\n{generated}target_include_directories(m PRIVATE ${{CMAKE_BINARY_DIR}})")
    user.write("src/m.c", "#include <v.h>\nint main(void) { return 0; }")
    with user.start("winchain", "build", "p") as run:
        while not (tmp_path / "began").exists():
            assert run.poll() is None, run.communicate()
            time.sleep(0.1)
        time.sleep(0.3)
        os.kill(run.pid, getattr(signal, name))
        run.communicate()
    said = user.winchain("build", "p").out
    assert "Building C" not in said and "==> configure" not in said


def test_a_link_from_the_build_folder_into_the_source_is_not_followed(user):
    project(user, "file(CREATE_LINK ${CMAKE_SOURCE_DIR}/data ${CMAKE_BINARY_DIR}/data SYMBOLIC)")
    user.write("src/data/precious", "mine")
    user.winchain("build", "p")
    after_saving(user, "new.txt", "")
    user.winchain("clean")
    assert user.read("src/data/precious") == "mine"


def test_the_install_prefix_may_be_compiled_in(user):
    project(user, 'target_compile_definitions(m PRIVATE LOCALE="${CMAKE_INSTALL_PREFIX}/share/locale")')
    user.write("src/m.c", "#include <stdio.h>\nint main(void) { return puts(LOCALE) < 0; }")
    assert user.json("test", "p")["tests"]["passed"] == 1


def test_a_package_keeps_empty_folders_and_appended_data(user, tmp_path):
    appends = 'add_custom_command(TARGET m POST_BUILD COMMAND sh -c "printf PAYLOAD >> m" VERBATIM)'
    project(user, f"{appends}\ninstall(DIRECTORY DESTINATION var/log)").winchain("test", "p")
    user.winchain("package", "p")
    user.run("zipfile", "-e", "dist/p/package/p-linux-x64.zip", tmp_path / "moved")
    assert (tmp_path / "moved/p-linux-x64/var/log").is_dir()
    assert (tmp_path / "moved/p-linux-x64/bin/m").read_bytes().endswith(b"PAYLOAD")


def test_a_list_without_a_target_is_refused(user):
    assert "names no target" in project(user).refused("test", "p", "--on", ",")
