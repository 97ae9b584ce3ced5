"""Random work on a tiny project. The user's files stay, and any green is what a run from scratch gives."""

import json
import os
import random
import shutil

import pytest

from tests.support.user import User

LISTS = """
project(p C)
enable_testing()
add_executable(a a.c)
add_test(NAME a COMMAND a)
install(TARGETS a)
"""
EXTRA = "add_executable(b a.c)\nadd_test(NAME b COMMAND b)\ninstall(FILES a.c DESTINATION share)"
FILE = """
[toolchain.t]
target = "host"
gcc = "15.*"
cmake = "4.*"
ninja = "1.*"

[project.p]
recipe = "cmake"
toolchain = "t"
source.path = "src"
pass-env = ["CFLAGS"]
options.targets = []

[matrix.p]
gcc = ["15.*"]
"""


class Day:
    def __init__(self, user, chance, scratch):
        self.user, self.chance, self.scratch = user, chance, scratch
        self.mine, self.known = {}, {}
        self.write("src/CMakeLists.txt", f"cmake_minimum_required(VERSION 3.21){LISTS}")
        self.write("src/a.c", "int main(void) { return CODE; }")
        user.env["CFLAGS"] = "-DCODE=0"
        user.configure(FILE).lock()
        self.cell = user.json("matrix")["include"][0]["session"].removeprefix("test-")

    def write(self, name, text):
        self.mine[name] = text
        return self.user.write(name, text)

    def run(self, user, *words):
        process = user.start("winchain", *words, "--json")
        out, err = process.communicate()
        assert process.returncode in (0, 1) and "Unexpected" not in err, err
        return json.loads(out)

    def edit(self):
        path = self.write("src/a.c", f"int main(void) {{ return {self.chance.choice(['CODE', 'CODE', '0', '1'])}; }}")
        if self.chance.random() < 0.3:
            os.utime(path, (10**9, 10**9))

    def edit_rules(self):
        text = self.mine["src/CMakeLists.txt"]
        self.write("src/CMakeLists.txt", text.replace(EXTRA, "") if EXTRA in text else text + EXTRA)

    def keep_a_note(self):
        self.write(f"dist/{self.cell}/{self.chance.choice(['', 'logs/', 'tests/'])}note", str(self.chance.random()))

    def change_an_option(self):
        self.user.edit(*sorted(["targets = []", 'targets = ["a"]'], key=lambda it: it not in self.user.text))

    def change_a_variable(self):
        self.user.env["CFLAGS"] = self.chance.choice(["-DCODE=0", "-DCODE=0 -O1", "-DCODE=1"])

    def bump(self):
        self.user.lock("--bump", "ninja", "--to", "1.*" if 'ninja = "1.11.*"' in self.user.text else "1.11.*")

    def configure(self):
        self.run(self.user, "configure", self.cell)

    def build(self):
        self.run(self.user, "build", self.cell)

    def test(self):
        assert outcome(self.run(self.user, "test", self.cell)) == self.from_scratch()

    def kill(self):
        with self.user.start("winchain", "test", self.cell) as process:
            for _ in range(self.chance.randrange(1, 16)):
                process.stdout.readline()
            process.kill()

    def clean(self):
        self.user.winchain("clean")

    def from_scratch(self):
        user = self.user
        key = (user.text, user.env["CFLAGS"], self.mine["src/a.c"], self.mine["src/CMakeLists.txt"])
        if key not in self.known:
            fresh = User(self.scratch / str(len(self.known))).configure(user.file.read_bytes())
            fresh.env = user.env
            shutil.copytree(user.root / "src", fresh.root / "src")
            self.known[key] = outcome(self.run(fresh, "test", self.cell))
        return self.known[key]

    def check(self):
        assert {name: self.user.read(name) for name in self.mine} == self.mine
        if self.run(self.user, "matrix", "--report")["cells"][0]["status"] == "passed":
            assert outcome(self.user.report(self.cell)) == self.from_scratch()


def outcome(report):
    return report["status"], report["tests"], report["versions"], sorted(report["sha256"])


CHANGES = [Day.edit, Day.edit, Day.edit_rules, Day.keep_a_note, Day.change_an_option, Day.change_a_variable, Day.bump]
RUNS = [Day.configure, Day.build, Day.kill, Day.clean, *[Day.test] * 4]


@pytest.mark.gcc
@pytest.mark.parametrize(
    "seed",
    [
        pytest.param(1, marks=pytest.mark.long),
        *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(2, 13)),
    ],
)
def test_any_order_of_work(user, tmp_path, seed):
    chance = random.Random(seed)
    day = Day(user, chance, tmp_path / "scratch")
    for action in [Day.test, *chance.sample([*CHANGES, *RUNS], len(CHANGES) + len(RUNS)), Day.test]:
        print(action.__name__)
        action(day)
        day.check()
