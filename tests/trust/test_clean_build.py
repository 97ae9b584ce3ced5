"""After any edits, `test` gives the verdict and the files of a clean build. Real CMake, Ninja and GCC are the judges."""

import json
import os
import random
import shutil

import pytest

from tests.support.repositories import commit, git
from tests.support.user import User

pytestmark = [pytest.mark.gcc, pytest.mark.linux]
LISTS = """
cmake_minimum_required(VERSION 3.25)
project(p C)
enable_testing()
file(STRINGS VERSION version)
configure_file(configured.h.in configured.h)
file(COPY data copied/copied.h DESTINATION .)
add_custom_command(OUTPUT generated.h COMMAND cp ${CMAKE_SOURCE_DIR}/undeclared.txt generated.h)
file(GLOB parts parts/*.c)
add_executable(m m.c generated.h ${parts})
target_include_directories(m PRIVATE first ${CMAKE_BINARY_DIR} second ../common)
target_compile_definitions(m PRIVATE VERSION=${version})
add_custom_command(TARGET m POST_BUILD COMMAND cp ${CMAKE_SOURCE_DIR}/after.txt after.txt)
add_test(NAME m COMMAND m)
add_test(NAME data COMMAND sh data/check.sh)
add_test(NAME once COMMAND sh -c "test ! -e left && touch left")
install(TARGETS m)
install(FILES ${CMAKE_BINARY_DIR}/after.txt ../common/notes.txt DESTINATION share)
install(DIRECTORY ${CMAKE_BINARY_DIR}/data DESTINATION share)
install(FILES ${CMAKE_BINARY_DIR}/extra ${CMAKE_BINARY_DIR}/written.txt DESTINATION share OPTIONAL)
"""
RULES = [
    "add_executable(extra parts/a.c extra.c)\nadd_test(NAME extra COMMAND extra)\n",
    'file(WRITE ${CMAKE_BINARY_DIR}/written.txt "text")\n',
    'file(WRITE ${CMAKE_BINARY_DIR}/hidden.h "#define HIDDEN 77")\n',
    "execute_process(COMMAND git describe --tags --always --dirty WORKING_DIRECTORY ${CMAKE_SOURCE_DIR}"
    " OUTPUT_FILE ${CMAKE_BINARY_DIR}/data/described.txt)\n",
]
PROGRAM = """
#include <configured.h>
#include <copied.h>
#include <generated.h>
#include <hidden.h>
#include <common.h>
#if __has_include(<optional.h>)
#define OPTIONAL 1
#else
#define OPTIONAL 0
#endif
volatile int values[] = {VERSION, CONFIGURED, COPIED, GENERATED, HIDDEN, COMMON, OPTIONAL, %d};
int main(void) { return values[0] %% 5 == 0; }
"""
TEXTS = {
    "src/m.c": PROGRAM,
    "src/extra.c": "int main(void) { return %d < 0; }",
    "src/parts/a.c": "int a = %d;",
    "src/VERSION": "%d",
    "src/configured.h.in": "#define CONFIGURED %d",
    "src/copied/copied.h": "#define COPIED %d",
    "src/undeclared.txt": "#define GENERATED %d",
    "src/second/hidden.h": "#define HIDDEN %d",
    "src/after.txt": "%d",
    "src/data/check.sh": "test $((%d %% 5)) != 0",
    "common/common.h": "#define COMMON %d",
    "common/notes.txt": "%d",
}
COME_AND_GO = {
    "src/first/hidden.h": "#define HIDDEN %d",
    "src/second/optional.h": "/* %d */",
    "src/second/common.h": "#define COMMON %d",
    "src/parts/b.c": "int b = %d;",
    "src/data/more.txt": "%d",
}
PROJECT = '[project.p]\nrecipe = "cmake"\ntoolchain = "plain"\nsource.path = "src"\n'


def outcome(user, *flags):
    process = user.start("winchain", "test", "p", "--json", *flags)
    out, err = process.communicate()
    report = json.loads(out)
    assert report.get("tests"), err
    return report["status"], report["tests"], report["sha256"]


class Project:
    def __init__(self, user, chance):
        self.user, self.chance, self.rules = user.with_plain_gcc(PROJECT), chance, set()
        for name, text in TEXTS.items():
            user.write(name, text % 1)
        user.write("src/CMakeLists.txt", LISTS)
        commit(user.root, {".gitignore": "dist\n.winchain\n"})

    def save(self, name, text):
        path = self.user.write(name, text)
        if self.chance.random() < 0.5:  # as unzip and robocopy leave it
            os.utime(path, (10**9, 10**9))

    def change(self, what):
        number = self.chance.randrange(2, 1000)
        if what in COME_AND_GO and (self.user.root / what).exists():
            (self.user.root / what).unlink()
        elif what in RULES:
            self.rules ^= {what}
            self.save("src/CMakeLists.txt", LISTS + "".join(sorted(self.rules)))
        elif what == "commit":
            commit(self.user.root)
        elif what == "tag":
            git(self.user.root, "tag", "--force", "--annotate", "--message=tag", f"v{number}")
        else:
            self.save(what, (TEXTS | COME_AND_GO)[what] % number)

    def clean_outcome(self, folder):
        shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(self.user.root, folder, ignore=shutil.ignore_patterns(".winchain", "dist"))
        fresh = User(folder)
        fresh.env = self.user.env
        return outcome(fresh, "--clean")


CHANGES = [*TEXTS, *COME_AND_GO, *COME_AND_GO, *RULES, *RULES, "commit", "tag"]


@pytest.mark.parametrize(
    ("seed", "count"),
    [
        (0, 2),
        pytest.param(1, 16, marks=pytest.mark.long),
        *(pytest.param(n, 32, marks=pytest.mark.slow) for n in range(2, 8)),
    ],
)
def test_any_edits_give_what_a_clean_build_gives(user, tmp_path, seed, count):
    chance = random.Random(seed)
    project = Project(user, chance)
    outcome(user)
    for change in chance.sample(CHANGES, count):
        print(change)
        project.change(change)
        if chance.random() < 0.2:
            user.winchain(chance.choice(["configure", "build"]), "p")
        assert outcome(user) == project.clean_outcome(tmp_path / "clean copy")


def test_a_commit_and_a_tag_reach_a_project_that_reads_them(user):
    project = Project(user, random.Random(0))
    project.change(RULES[-1])
    for change in ("commit", "tag"):
        project.change(change)
        outcome(user)
        assert user.read("dist/p/install/share/data/described.txt").strip() == git(user.root, "describe", "--always")


@pytest.mark.parametrize("count", [20, pytest.param(500, marks=pytest.mark.long)])
def test_an_edit_compiles_only_what_it_touches(user, count):
    project = Project(user, random.Random(0))
    for number in range(count):
        user.write(f"src/parts/{number}.c", f"#include <configured.h>\n#include <generated.h>\nint v{number};")
    user.write("src/README.md", "old")
    user.winchain("test", "p")
    for name, text, compiled in (("parts/7.c", "int new;", 1), ("README.md", "new", 0), ("NEWS", "a new file", 0)):
        project.save(f"src/{name}", text)
        assert user.winchain("test", "p").out.count("Building C object") == compiled, name
