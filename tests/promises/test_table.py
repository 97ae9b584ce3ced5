"""Every promise of docs/trust.md, for every recipe, with GCC and MSVC, with and without sccache, here and on a host.

.ci/run takes cells in which every two of those values meet. The others are `slow`.
"""

import os
import random
import shutil
import subprocess
import zipfile
from itertools import combinations, product
from pathlib import Path

import pytest

from tests.promises.subject import CACHES, COMPILERS, PLACES, RECIPES, SOURCES, Cell, Subject
from tests.support.sshd import Sshd, program
from tests.support.user import User
from winchain.store import places

SECRET = "made-up-0123456789"
EDITS = {
    "src/second/value.h": "#define VALUE %d\n",
    "src/first/value.h": "#define VALUE %d\n",
    "common/common.h": "#define COMMON %d\n",
    "src/unnamed.txt": "%d",
}


def a_pass_needs_a_test_that_ran(subject):
    subject.remove_tests()
    subject.run("test", code=1)
    assert not (subject.user.report("p")["tests"] or {}).get("passed")


def a_pass_is_a_clean_builds_pass(subject):
    chance = random.Random(str(subject.cell))
    assert subject.outcome()[0] == "passed"
    for name in chance.sample(sorted(EDITS), len(EDITS)):
        before = subject.outcome()[2] if name == "src/second/value.h" else None
        os.utime(subject.user.write(name, EDITS[name] % chance.randrange(1, 20)), (10**9, 10**9))
        reused = subject.outcome()
        is_hidden = before and (subject.user.root / "src/first/value.h").exists()
        assert reused[0] == "failed" and (reused[2] != before or is_hidden), name
    clean = subject.user.root.with_name("clean copy")
    shutil.copytree(subject.user.root, clean, ignore=shutil.ignore_patterns(".winchain", "dist"))
    subject.user, subject.user.env = User(clean), subject.user.env | {"SCCACHE_DIR": clean.with_name("empty")}
    assert subject.outcome() == reused


def an_idle_run_builds_nothing(subject):
    subject.user.set("p", 'pass-env = ["A_TOKEN"]').env["A_TOKEN"] = SECRET
    assert "value.c" in subject.run("build").out
    assert "value.c" not in subject.run("build").out


def a_result_names_no_folder_of_the_builder(subject):
    subject.compile_in("${CMAKE_CURRENT_LIST_DIR}/unnamed.txt")
    assert "this machine's path" in subject.run("build", code=1).err


def a_result_brings_its_libraries(subject):
    if subject.cell.compiler == "msvc":
        subject.run("build")
        assert "install/bin/vcruntime140.dll" in subject.result_files()
        return
    subject.user.set("p", 'env.LDFLAGS = "-Wl,--no-as-needed -lgomp"')
    if subject.cell.recipe == "command":
        subject.user.write("src/Makefile", f"CC += $(LDFLAGS)\n{subject.user.read('src/Makefile')}")
    subject.run("build")
    assert any("libgomp" in name for name in subject.result_files())
    if subject.cell.recipe != "wheel":
        moved = shutil.copytree(subject.user.root / "dist/p/install", subject.user.root.with_name("moved"))
        loaded = subprocess.check_output([moved / "bin/m"], env={"LD_TRACE_LOADED_OBJECTS": "1"}, text=True)
        assert f"{moved}/bin/../lib/libgomp" in loaded


def the_same_inputs_give_the_same_bytes(subject):
    subject.user.write(".gitignore", "dist\n.winchain\n*.key\n")
    subject.user.write("src/private.key", "stays here")
    assert "the same" in subject.run("build", "--reproduce").all
    assert not list(subject.user.root.parent.glob("sshd/**/private.key"))


def a_secret_reaches_no_log_or_result(subject):
    subject.user.set("p", 'pass-env = ["A_TOKEN"]').env["A_TOKEN"] = SECRET
    subject.compile_in("$ENV{A_TOKEN}")
    done = subject.run("build", code=1)
    assert "put a secret into" in done.err and SECRET not in done.all
    kept = [path for path in (subject.user.root / "dist").rglob("*") if path.is_file()]
    assert kept and not [path for path in kept if SECRET.encode() in path.read_bytes() or path.suffix == ".whl"]


def a_build_sees_only_the_pins(subject):
    header = "/usr/include/linux/magic.h"
    if not Path(header).exists():
        pytest.skip("this machine has no headers of its own")
    subject.user.set("p", 'env.DATA_DIR = "/usr/share/app"')
    subject.user.write("src/second/value.h", f'#include "{header}"\n#define VALUE 0\n')
    assert "belongs to this machine" in subject.run("build", code=1).err
    subject.user.set("p", "uses-machine = true")
    subject.run("build")


def a_package_holds_what_was_tested(subject):
    subject.user.set("p", 'version = "1.0"')
    subject.run("test")
    tested = {name.removeprefix("install/") for name in subject.result_files()}
    names = subject.user.json("package", "p")["files"]
    name = next(name for name in names if name.endswith(".whl" if subject.cell.recipe == "wheel" else "64.zip"))
    with zipfile.ZipFile(subject.user.root / "dist/p/package" / name) as archive:
        assert tested <= {member.removeprefix(name.removesuffix(".zip") + "/") for member in archive.namelist()}
    subject.user.set("p", 'version = "2.0"')
    assert "has not passed its tests on today's inputs" in subject.user.refused("package", "p")


def a_harmless_project_is_not_refused(subject):
    (subject.user.root / "src/empty").mkdir()
    os.utime(subject.user.root / "src/unnamed.txt", (10**9, 10**9))
    subject.user.env["AWS_REGION"] = "us-east-1"
    subject.user.write(
        "src/text.cmake",
        """
        file(TIMESTAMP ${CMAKE_CURRENT_LIST_DIR}/unnamed.txt year %Y)
        if(NOT (IS_DIRECTORY ${CMAKE_CURRENT_LIST_DIR}/empty AND year EQUAL 2001))
          message(FATAL_ERROR "The source is not as its author left it.")
        endif()
        set(text us-east-1)
        """,
    )
    subject.run("test")
    subject.user.write("src/.cache/clangd/index/m.c.idx", "an index")
    subject.user.winchain("package", "p")


def a_failed_assertion_fails_its_test(subject):
    subject.use_debug_runtime()
    subject.user.write(
        "src/m.c", "#include <crtdbg.h>\n" + SOURCES["src/m.c"].replace("return", "_ASSERTE(value()); return")
    )
    subject.run("test", code=1)
    assert subject.user.report("p")["tests"]["failed"] == 1
    assert "Expression: value()" in "".join(log.read_text() for log in subject.user.root.glob("dist/p/logs/*.log"))


def nothing_of_yours_is_deleted(subject):
    subject.run("build")
    names = ["dist/p/mine.txt", ".winchain/p/mine.txt", ".winchain/p/build/mine.txt"]
    for name in names:
        subject.user.write(name, name)
    subject.user.winchain("clean")
    assert sorted(path.read_text() for path in subject.user.root.rglob("mine.txt")) == sorted(names)


PROMISES = [
    a_pass_needs_a_test_that_ran,
    a_pass_is_a_clean_builds_pass,
    an_idle_run_builds_nothing,
    a_result_names_no_folder_of_the_builder,
    a_result_brings_its_libraries,
    the_same_inputs_give_the_same_bytes,
    a_secret_reaches_no_log_or_result,
    a_build_sees_only_the_pins,
    a_package_holds_what_was_tested,
    a_harmless_project_is_not_refused,
    a_failed_assertion_fails_its_test,
    nothing_of_yours_is_deleted,
]


def why_not(promise, recipe, compiler, cache, place):
    """Return why a cell cannot apply, if so."""
    if (compiler, place) == ("msvc", "host"):
        return "a host for MSVC runs Windows; tests/wine has one"
    if promise is a_failed_assertion_fails_its_test and (compiler == "gcc" or recipe == "wheel"):
        return "only MSVC's debug runtime has _ASSERTE, and the locked Python is not built with that"
    if promise is a_build_sees_only_the_pins and compiler == "msvc":
        return "Windows has no headers of its own"
    if promise is a_result_brings_its_libraries and (compiler, recipe) == ("msvc", "wheel"):
        return "Python brings vcruntime140.dll itself; tests/slow has wheels that need more"
    return None


def _cost(cell):
    promise, recipe, compiler, cache, place = cell
    run = (
        (4 if compiler == "msvc" else 1) * (3 if recipe == "wheel" else 1)
        + (place == "host")
        + (cache == "sccache") / 2
    )
    return run * (16 if promise is a_pass_is_a_clean_builds_pass else 1)


def with_every_pair(cells):
    """Return some of the cells, cheap ones first, in which every two values meet that meet in any."""
    pairs = {cell: set(combinations(cell, 2)) for cell in cells}
    missing, chosen = set().union(*pairs.values()), []
    while missing:
        chosen.append(max(cells, key=lambda cell: len(pairs[cell] & missing) / _cost(cell) ** 0.5))
        missing -= pairs[chosen[-1]]
    return chosen


def _parameters():
    cells = list(product(PROMISES, RECIPES, COMPILERS, CACHES, PLACES))
    in_ci = with_every_pair([cell for cell in cells if not why_not(*cell)])
    for cell in cells:
        promise, *values = cell
        marks = [pytest.mark.long if cell in in_ci else pytest.mark.slow]
        marks += [pytest.mark.msvc] if "msvc" in values else []
        marks += [pytest.mark.skip(why_not(*cell))] if why_not(*cell) else []
        yield pytest.param(promise, Cell(*values), marks=marks, id=f"{promise.__name__}-{Cell(*values)}")


@pytest.mark.linux
@pytest.mark.parametrize(("promise", "cell"), list(_parameters()))
def test_a_promise_holds(user, tmp_path, promise, cell):
    subject = Subject(user, cell, tmp_path)
    if cell.place == "here":
        promise(subject)
        return
    user.winchain("run", "p", "--", "cmake", "--version")  # unpacks the tools, which spares the host their upload
    user.env["PATH"] = f"{os.environ['PATH']}:{program('ssh').parent}"
    sshd = Sshd(tmp_path / "sshd")
    sshd.root = sshd.folder / "root"
    sshd.root.mkdir()
    (sshd.root / "tools").symlink_to(places.tools())
    user.append(sshd.table())
    with sshd.running():
        promise(subject)
