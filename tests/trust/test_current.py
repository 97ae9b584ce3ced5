"""A step is current, and a test passes, only for the inputs that ran."""

import os
import zipfile

import pytest

from tests.support.repositories import commit

TWO = """
project(p C)
option(GOOD "" ON)
enable_testing()
foreach(name a b)
  add_executable(${name} ${name}.c)
  add_test(NAME ${name} COMMAND ${name})
endforeach()
target_compile_definitions(b PRIVATE GOOD=$<BOOL:${GOOD}>)
install(FILES a.c DESTINATION share)
install(FILES b.c DESTINATION share)
"""


@pytest.fixture
def two(user):
    user.write("src/a.c", "#ifndef CODE\n#define CODE 0\n#endif\nint main(void) { return CODE; }")
    user.write("src/b.c", "int main(void) { return !GOOD; }")
    user.with_cmake(TWO, 'pass-env = ["CFLAGS", "A_TOKEN"]\noptions.targets = ["a", "b"]')
    assert user.json("test", "p")["tests"]["passed"] == 2
    return user


def ran(report):
    return {step["name"] for step in report["steps"] if step["status"] != "current"}


@pytest.mark.gcc
def test_a_passed_variable_is_an_input_whatever_it_is_called(two):
    two.env["A_TOKEN"] = "a-new-token"
    assert "configure" in ran(two.json("test", "p"))
    two.env["CFLAGS"] = "-DCODE=1"
    assert two.json("test", "p", code=1)["tests"] == {"passed": 1, "failed": 1, "skipped": 0}


@pytest.mark.gcc
def test_what_is_no_longer_built_installed_or_registered_is_gone(two):
    two.edit('["a", "b"]', '["a"]')
    done = two.winchain("test", "p", code=1)
    assert two.report("p")["tests"] == {"passed": 1, "failed": 1, "skipped": 0}
    assert "Building C object" not in done.out
    two.cmake_lists(TWO.replace("enable_testing()", "").replace("install(FILES b.c DESTINATION share)", ""))
    assert "No test was found" in two.winchain("test", "p", code=1).err
    assert list(two.report("p")["sha256"]) == ["install/share/a.c"]


@pytest.mark.gcc
def test_changes_that_cmake_and_ninja_overlook(two):
    two.cmake_lists(TWO.replace('"" ON', '"" OFF'))  # the cache would keep ON
    assert two.json("test", "p", code=1)["tests"]["failed"] == 1
    os.utime(two.write("src/a.c", "int main(void) { return 1; }"), (10**9, 10**9))  # as unzip or robocopy leave it
    assert two.json("test", "p", code=1)["tests"]["failed"] == 2


@pytest.mark.gcc
def test_a_new_file_is_globbed_and_a_generated_one_goes_with_its_rule(user):
    lists = """
        project(p NONE)
        file(GLOB texts *.txt)
        install(FILES ${texts} ${CMAKE_BINARY_DIR}/made DESTINATION .)
    """
    rule = (
        "add_custom_command(OUTPUT made COMMAND ${CMAKE_COMMAND} -E touch made)\nadd_custom_target(t ALL DEPENDS made)"
    )
    user.with_cmake(lists + rule).winchain("build", "p")
    user.write("src/new.txt", "")
    assert "install/new.txt" in user.json("build", "p")["sha256"]
    user.cmake_lists(lists)
    assert user.json("build", "p", code=1)["reason"].startswith("Step install")


@pytest.mark.gcc
def test_only_skipped_tests_fail_unless_the_user_accepts_that(user):
    skipped = "add_test(t ${CMAKE_COMMAND} -E false)\nset_tests_properties(t PROPERTIES SKIP_RETURN_CODE 1)"
    user.with_cmake(f"project(p NONE)\nenable_testing()\n{skipped}")
    assert "No test ran. Every test was skipped (1)." in user.winchain("test", "p", code=1).err
    assert user.json("test", "p", "--allow-no-tests")["status"] == "skipped"
    user.edit('source.path = "src"', 'source.path = "src"\nrequire-tests = false')
    user.nox("-s", "test-p")
    user.nox("-s", "test-p", "--", "--require-tests", code=1)


BACKEND = """
import pathlib, zipfile
def build_wheel(folder, *_, **__):
    with zipfile.ZipFile(f"{folder}/w-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("w.txt", pathlib.Path("ignored").read_text() + pathlib.Path("link").read_text())
        wheel.writestr("w-1.dist-info/METADATA", "Metadata-Version: 2.1\\nName: w\\nVersion: 1\\n")
        wheel.writestr("w-1.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n")
    return "w-1-py3-none-any.whl"
"""


@pytest.mark.linux
@pytest.mark.long
def test_a_wheel_follows_ignored_files_and_links_and_is_whole(user):
    def built():
        assert "wheel" in ran(user.json("build", "app"))
        return zipfile.ZipFile(wheel).read("w.txt")

    user.with_python('target = "host"').edit("scripted:RECIPE", "wheel")
    system = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]'
    (user.root / "src/link").symlink_to(user.write("outside", "a"))
    commit(
        user.root / "src", {"pyproject.toml": system, "backend.py": BACKEND, ".gitignore": "ignored", "ignored": "1"}
    )
    wheel = user.root / "dist/app/wheels/w-1-py3-none-any.whl"
    assert built() == b"1a"
    assert not ran(user.json("build", "app"))
    user.write("src/ignored", "2")
    assert built() == b"2a"
    user.write("outside", "b")
    assert built() == b"2b"
    wheel.write_bytes(wheel.read_bytes()[:100])
    assert built() == b"2b"


@pytest.mark.parametrize("words", [("build", "app", "--", "--dry-run"), ("shell", "app", "--", "false")])
@pytest.mark.parametrize("program", ["winchain", "invoke"])
def test_words_after_two_dashes_are_refused(user, program, words):
    assert words[-1] in user.scripted().run(program, *words, code=2).err
    assert not (user.root / "dist").exists()


def test_a_recipe_edited_within_the_same_second_is_the_one_that_runs(user):
    """Python takes cached bytecode for current if the file has the same size and the same second."""
    recipe = user.scripted(build="import os; open(os.environ['OUT'] + '/a.bin', 'w')").root / "scripted.py"
    os.utime(recipe, (10**9, 10**9))
    user.lock()
    user.write("scripted.py", user.read("scripted.py").replace('test: str = "pass"', 'test: str = "fail"'))
    os.utime(recipe, (10**9, 10**9))
    assert "name 'fail' is not defined" in user.winchain("test", "app", code=1).out
