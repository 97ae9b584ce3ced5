"""Meson and make with the real tools, from `init`."""

import pytest

from tests.support import small_projects
from tests.support.msvc import init

pytestmark = [pytest.mark.linux, pytest.mark.long]
ONE_PASSED = {"passed": 1, "failed": 0, "skipped": 0}


def test_meson_builds_for_windows_and_follows_each_change(user):
    init(small_projects.write(user, "meson.build", small_projects.MESON))
    report = user.json("test", "answer", "--locked")
    assert report["tests"] == ONE_PASSED
    assert {"install/bin/libanswer.dll", "install/bin/libstdc++-6.dll", "install/licenses/gcc/COPYING3"} < set(
        report["sha256"]
    )
    assert (user.root / "dist/answer/install/bin/libstdc++-6.dll").stat().st_size < 4e6
    assert "answer.cpp" in user.read("dist/answer/compile_commands.json")
    assert "no work to do" in user.winchain("build", "answer").out
    user.write("answer.h", "#ifndef ANSWER\n#define ANSWER 41\n#endif\n")
    assert user.json("test", "answer", code=1)["tests"]["failed"] == 1
    user.write("meson.build", small_projects.MESON.replace("'cpp')", "'cpp', default_options: 'cpp_args=-DANSWER=42')"))
    assert user.json("test", "answer")["tests"] == ONE_PASSED
    again = user.set("answer", 'options.test = [["./app.exe"]]').winchain("test", "answer").out
    assert ("no work to do" in again, user.report("answer")["steps"][-1]["name"]) == (True, "test")


def test_mesons_logs_hold_no_secret_and_its_sanitizer_finds_a_fault(user):
    init(small_projects.write(user, "meson.build", small_projects.MESON))
    user.write("app.cpp", "int main(int count, char **) { volatile int *two = new int[2]; return two[count + 1] * 0; }")
    user.set("answer-host", 'pass-env = ["A_TOKEN"]', 'options.sanitize = "address"').env["A_TOKEN"] = "s3cr3t-value"
    assert "heap-buffer-overflow" in user.winchain("test", "answer-host", code=1).out
    files = [path for top in (".winchain", "dist") for path in (user.root / top).rglob("*") if path.is_file()]
    assert [path for path in files if b"s3cr3t" in path.read_bytes()] == []
    assert "no AddressSanitizer for Windows" in user.refused("build", "answer", "--set", "sanitize=address")


def test_make_gets_the_locked_compiler_by_its_plain_name_and_leaves_the_source_alone(user):
    init(small_projects.write(user, "Makefile", small_projects.MAKEFILE))
    user.set("my-project", 'options.test = [["./app.exe"]]')
    report = user.json("test", "my-project", "--locked")
    assert (report["status"], [step["name"] for step in report["steps"]]) == ("passed", ["build", "keep", "test"])
    assert {"install/bin/app.exe", "install/bin/libstdc++-6.dll"} < set(report["sha256"])
    assert report["audit"] is not None
    assert list(user.root.glob("*.[oa]")) == []
    assert {step["status"] for step in user.json("build", "my-project")["steps"]} == {"current"}
    user.write("answer.h", "#define ANSWER 41\n")
    assert "Step test ended with exit code 1" in user.json("test", "my-project", code=1)["reason"]


def test_nasm_and_a_folder_of_the_projects_are_on_path_behind_the_toolchains(user):
    user.write("src/a.asm", "ret\n")
    for name in ("mine", "nasm"):
        user.write(f"src/tools/{name}", "#!/bin/sh\necho from the project\n").chmod(0o755)
    user.configure("""
        [toolchain.t]
        gcc = "15.2.*"
        nasm = "*"
        [project.p]
        recipe = "command"
        toolchain = "t"
        source.path = "src"
        extra-path = ["tools"]
        options.build = [["nasm", "-f", "win64", "a.asm"], ["mine"]]
        options.keep.lib = ["a.obj"]
    """).lock()
    assert "from the project" in user.winchain("build", "p").out
    assert list(user.report("p")["sha256"]) == ["install/lib/a.obj"]
    user.edit('["mine"]', '["make all"]')
    assert "each word its own quotes" in user.refused("build", "p")
