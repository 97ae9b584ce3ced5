"""sccache serves every recipe, changes no verdict and no byte, and shares its entries through a real Redis."""

import re
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager
from itertools import product

import pytest

from tests.promises.subject import COMPILERS, RECIPES, SOURCES, Cell, Subject
from tests.support import tools
from tests.support.user import User

pytestmark = [pytest.mark.linux, pytest.mark.long]
PASSWORD = "made-up-0123456789"


def cell(recipe, compiler):
    marks = [pytest.mark.msvc] if compiler == "msvc" else []
    marks += [pytest.mark.slow] if compiler == "msvc" and recipe in ("meson", "own", "wheel") else []
    return pytest.param(Cell(recipe, compiler, "sccache", "here"), marks=marks, id=f"{recipe}-{compiler}")


def with_gcc(user, tmp_path, recipe="command"):
    return Subject(user, Cell(recipe, "gcc", "sccache", "here"), tmp_path)


def clone_of(user, name="another clone"):
    folder = shutil.copytree(user.root, user.root.with_name(name), ignore=shutil.ignore_patterns(".winchain", "dist"))
    clone = User(folder)
    clone.env = dict(user.env)
    return clone


def compile_apart(subject):
    """Have the makefile compile each source by itself, and without naming the object, as makefiles commonly do."""
    if subject.cell.recipe != "command":
        return
    makefile = subject.user.read("src/Makefile")
    flags = re.search(r"\t(\$\(CC\) .*) (-o m|-Fem.exe) m.c value.c\n", makefile)
    objects = "m.o value.o" if subject.cell.compiler == "gcc" else "m.obj value.obj"
    lines = [f"{flags[1]} -c m.c", f"{flags[1]} -c ../src/value.c", f"{flags[1]} {flags[2]} {objects}"]
    subject.user.write("src/Makefile", makefile.replace(flags[0], "".join(f"\t{line}\n" for line in lines)).encode())


@pytest.mark.parametrize("where", [cell(*pair) for pair in product(RECIPES, COMPILERS)])
def test_another_clone_gets_the_same_bytes_from_the_cache_and_follows_its_own_files(user, tmp_path, where):
    subject = Subject(user, where, tmp_path)
    compile_apart(subject)
    cold = subject.outcome()
    subject.user = clone_of(user)
    assert subject.outcome() == cold and cold[0] == "passed"
    counts = subject.user.report("p")["cache"]
    has_random_probes = where.recipe == "meson" or (where.compiler == "msvc" and where.recipe in ("cmake", "own"))
    assert counts["hits"] >= 2 and (counts["misses"] == 0 or has_random_probes)
    subject.user.write("src/unnamed.txt", "1")
    assert subject.outcome()[0] == "failed"


@pytest.mark.parametrize("where", [cell("cmake", compiler) for compiler in COMPILERS])
def test_a_comment_or_a_folder_in_a_macro_is_part_of_the_key(user, tmp_path, where):
    subject = Subject(user, where, tmp_path)
    test = 'add_executable(t t.c)\ntarget_compile_definitions(t PRIVATE DATA="${CMAKE_SOURCE_DIR}/data")\nadd_test(t t)'
    user.write("src/CMakeLists.txt", user.read("src/CMakeLists.txt") + test)
    user.write("src/t.c", "#include <stdio.h>\nint main(void) { return fgetc(fopen(DATA, \"r\")) != '0'; }")
    user.write("src/data", "0")
    subject.run("test")
    user.write("src/m.c", SOURCES["src/m.c"].replace("\n", " /* only a comment */\n", 1))
    assert user.json("build", "p")["cache"]["misses"] == 1
    clone = clone_of(user)
    clone.write("src/data", "1")
    assert clone.json("test", "p", code=1)["tests"] == {"passed": 1, "failed": 1, "skipped": 0}


def test_a_comment_that_silences_a_warning_decides_the_verdict(user, tmp_path):
    subject = with_gcc(user, tmp_path)
    compile_apart(subject)
    user.write("src/Makefile", f"CC += -Wextra -Werror\n{user.read('src/Makefile')}")
    cases = "int f(int a) { switch (a) { case 1: a++;\n/* fall through */\ncase 2: a++; } return a; }\n"
    user.write("src/m.c", SOURCES["src/m.c"] + cases)
    subject.run("build")
    user.write("src/m.c", SOURCES["src/m.c"] + cases.replace("fall through", "and then"))
    assert "implicit-fallthrough" in subject.run("build", code=1).all


def test_an_edit_to_a_file_that_a_generated_source_embeds_is_seen(user, tmp_path):
    subject = with_gcc(user, tmp_path)
    compile_apart(subject)
    user.write("src/embedded.txt", "0")
    user.write("src/text.cmake", 'file(WRITE made.h "#define EMBED \\".inc" "bin\\"")\nset(text plain)')
    assembly = '#include "made.h"\n__asm__(".data\\nbyte: " EMBED " \\"embedded.txt\\"\\n.text");'
    user.write("src/m.c", f"{assembly}\nextern char byte;\nint main(void) {{ return byte != '0'; }}")
    subject.run("test")
    user.write("src/embedded.txt", "1")
    subject.run("test", "--clean", code=1)


def test_commands_with_other_outputs_go_past_the_cache(user, tmp_path):
    with_gcc(user, tmp_path)
    user.write(
        "src/Makefile", "m:\n\t$(CC) -c -fstack-usage m.c && test -f m.su\n\t$(CC) -c -Wa,-a=list m.c && cp list m\n"
    )
    user.winchain("build", "p")
    assert user.json("build", "p", "--clean")["cache"] == {"hits": 0, "misses": 0}


@contextmanager
def redis(user, folder, *settings):
    """Run a real Redis on loopback, and make it the user's back end."""
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    argv = [tools.conda("redis-server") / "bin/redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    server = subprocess.Popen([*argv, "--requirepass", PASSWORD, *settings], cwd=folder, stdout=subprocess.DEVNULL)
    try:
        while server.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.02)
        user.env |= {"SCCACHE_REDIS_ENDPOINT": f"redis://127.0.0.1:{port}", "SCCACHE_REDIS_PASSWORD": PASSWORD}
        yield server
    finally:
        server.kill()
        server.wait()


def test_runs_at_once_and_a_machine_with_another_store_share_a_back_end(user, tmp_path):
    with_gcc(user, tmp_path, "cmake")
    with redis(user, tmp_path):
        runs = [each.start("winchain", "test", "p") for each in (user, clone_of(user, "at once"))]
        said = [run.communicate() for run in runs]
        assert [run.returncode for run in runs] == [0, 0], said
        other = clone_of(user)
        (tmp_path / "store").symlink_to(tools.places.cache())
        other.env |= {"SCCACHE_DIR": tmp_path / "its own disk", "WINCHAIN_CACHE": tmp_path / "store"}
        report = other.json("test", "p")
    assert report["cache"] == {"hits": 2, "misses": 0} and report["sha256"] == user.report("p")["sha256"]
    assert not [path for path in user.root.rglob("*") if path.is_file() and PASSWORD.encode() in path.read_bytes()]


def test_a_back_end_that_is_down_or_full_only_costs_time(user, tmp_path):
    subject = with_gcc(user, tmp_path)
    compile_apart(subject)
    with redis(user, tmp_path, "--maxmemory", "1"):
        assert "sccache could not store" in subject.run("test").all
    down = subject.run("test", "--clean").all
    assert "a cache on this machine's disk instead" in down and PASSWORD not in down


@pytest.mark.slow  # sccache waits about a minute for a back end that has gone
def test_a_back_end_that_dies_during_the_build_only_costs_time(user, tmp_path):
    subject = with_gcc(user, tmp_path)
    compile_apart(subject)
    with redis(user, tmp_path) as server:
        user.write("src/text.cmake", f"execute_process(COMMAND sh -c [[kill -9 {server.pid}]])\nset(text plain)")
        assert "sccache could not store" in subject.run("test").all
