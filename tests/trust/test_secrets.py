"""A passed value reaches no output, log, test result or artifact, whatever its name is."""

import random

import pytest

from winchain.agent.runner.masking import Masked, Secrets

SECRET = "s3cr3t<&>value-0123456789"
PASSED = 'pass-env = ["ANY_NAME"]'
ARCHIVES = {
    "plain": "open(out, 'wb').write(data)",
    "zip": "z = zipfile.ZipFile(out, 'w', zipfile.ZIP_DEFLATED); z.writestr('a', data); z.close()",
    "xz": "open(out, 'wb').write(lzma.compress(data))",
    "gz in a tar.bz2": "open('a.gz', 'wb').write(gzip.compress(data)); t = tarfile.open(out, 'w:bz2'); t.add('a.gz'); t.close()",
}


@pytest.fixture
def holder(user):
    user.env["ANY_NAME"] = SECRET
    return user


@pytest.mark.gcc
def test_a_value_is_in_no_test_result_and_in_no_file(holder):
    lists = "project(p NONE)\nenable_testing()\nadd_test(t ${CMAKE_COMMAND} -E environment)"
    assert holder.with_cmake(lists, PASSED).json("test", "p", "--verbose")["tests"]["passed"] == 1
    assert "ANY_NAME=***" in holder.read("dist/p/tests/ctest.xml")
    assert not [path for path in holder.root.rglob("*") if path.is_file() and b"s3cr3t" in path.read_bytes()]


def test_a_value_that_a_tool_cuts_short_is_masked(holder):
    holder.scripted(project=PASSED, build="import os; v = os.environ['ANY_NAME']; print(f'[{v[:9]}...{v[-8:]}]')")
    assert "[***...***]" in holder.winchain("build", "app").out


def test_run_masks_both_streams(holder):
    code = "import os, sys; print(os.environ['ANY_NAME']); sys.exit(os.environ['ANY_NAME'])"
    done = holder.with_python(project=PASSED).winchain("run", "app", "--", "python", "-c", code, code=1)
    assert (done.out, done.err.splitlines()[-1]) == ("***\n", "***")


@pytest.mark.parametrize("kind", ARCHIVES)
def test_an_artifact_that_holds_a_value_fails_the_run(holder, kind):
    head = "import os, gzip, lzma, tarfile, zipfile; out = os.environ['OUT'] + '/a.bin'; data = os.environ['ANY_NAME'].encode() * 9"
    holder.scripted(project=PASSED, build=f"{head}; {ARCHIVES[kind]}")
    assert "put a secret into" in holder.winchain("build", "app", code=1).err
    assert not (holder.root / "dist/app/a.bin").exists()


def test_a_public_value_is_left_as_it_is(holder):
    code = "import os; print(os.environ['ANY_NAME'], file=open(os.environ['OUT'] + '/a.bin', 'w')); print(os.environ['ANY_NAME'])"
    assert SECRET in holder.scripted(project='public-env = ["ANY_NAME"]', build=code).winchain("build", "app").out
    assert holder.read("dist/app/a.bin").strip() == SECRET


@pytest.mark.parametrize("seed", range(20))
def test_masking_does_not_depend_on_how_output_arrives(seed):
    chance, blocks = random.Random(seed), []
    text = f"a {SECRET} b {SECRET[3:14]}\n{SECRET[:7]} pin9 c".encode()
    masked = Masked(Secrets([SECRET, "pin9"]), blocks.append)
    cuts = sorted(chance.sample(range(len(text)), 12))
    for start, end in zip([0, *cuts], [*cuts, len(text)], strict=True):
        masked.write(text[start:end])
    masked.close()
    assert b"".join(blocks) == f"a *** b ***\n{SECRET[:7]} *** c".encode()


@pytest.mark.gcc
@pytest.mark.parametrize(
    "lists",
    [
        "install(FILES CMakeLists.txt DESTINATION . RENAME key-$ENV{ANY_NAME})",
        *(
            'string(REPEAT "$ENV{ANY_NAME} " 50 text)\nfile(WRITE ${CMAKE_BINARY_DIR}/a "${text}")\n'
            f"add_custom_target(z ALL ${{CMAKE_COMMAND}} -E tar cf packed {flag} a)\n"
            "install(FILES ${CMAKE_BINARY_DIR}/packed DESTINATION .)"
            for flag in ("--zstd", "--format=7zip")
        ),
    ],
)
def test_a_value_in_a_name_or_in_an_archive_of_cmakes_fails_the_run(holder, lists):
    done = holder.with_cmake(f"project(p NONE)\n{lists}", PASSED).winchain("build", "p", code=1)
    assert "put a secret into" in done.err and "s3cr3t" not in done.all + holder.read("dist/p/report.json")
    assert not list(holder.root.glob("dist/p/install/*"))
