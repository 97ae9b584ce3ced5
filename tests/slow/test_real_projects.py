"""Other people's CMake, Meson and make projects, from `winchain init` to a tested Windows result, with no patch."""

import pytest

from tests.support import reading, real_trees
from tests.support.real_trees import adopted
from winchain.recipes.upstream import onednn

pytestmark = [pytest.mark.slow, pytest.mark.msvc, pytest.mark.linux]
GGML_TESTS = ["test-barrier", "test-quantize-fns", "test-rope", "test-gguf", "test-alloc"]
WITHOUT_LLAMA = (
    "LLAMA_BUILD_TOOLS = false, LLAMA_BUILD_EXAMPLES = false, LLAMA_BUILD_APP = false, LLAMA_OPENSSL = false"
)
INIH_TESTS = """
    set -e
    programs=$PWD/tests
    cd "$1/tests"
    for expected in baseline_*.txt; do
        name=${expected#baseline_}
        "$2" "$programs/unittest_${name%.txt}.exe" | diff --strip-trailing-cr "$expected" -
        echo "$name is as expected"
    done
"""


def test_onednn(user):
    real_trees.onednn_with_msvc(user)
    assert user.json("test", "onednn")["tests"] == {"passed": 3, "failed": 0, "skipped": 0}


def test_the_recipe_of_onednn_lists_all_that_its_scripts_read(user):
    real_trees.onednn_with_msvc(user)
    names = reading.unlisted(user, "onednn", user.root / "onednn", onednn.SCRIPTS_READ)
    assert not names, names


def test_sentencepiece(user):
    """Its archive lacks its tests' data, so a model is trained and used."""
    user = adopted(user, "sentencepiece", "--compiler", "msvc", inner="sentencepiece")
    assert "install/bin/spm_train.exe" in user.json("build", "sentencepiece")["sha256"]
    programs = ["run", "sentencepiece", "--"]
    user.winchain(*programs, "spm_train", "--input=README.md", "--model_prefix=model", "--vocab_size=300")
    user.write("plain.txt", "a new sentence\n")
    user.winchain(*programs, "spm_encode", "--model=model.model", "--input=plain.txt", "--output=pieces.txt")
    assert user.read("pieces.txt").replace(" ", "").strip() == "\u2581a\u2581new\u2581sentence"


def test_ggml(user):
    user = adopted(user, "llama-cpp-python", "--compiler", "msvc", inner="vendor/llama.cpp")
    lines = ['options.preset = ""', "options.install = false", f"options.defines = {{ {WITHOUT_LLAMA} }}"]
    user.set(
        "llama-cpp", *lines, f"options.targets = {GGML_TESTS}", f'options.test-filter = "^({"|".join(GGML_TESTS)})$"'
    )
    assert user.json("test", "llama-cpp")["tests"] == {"passed": len(GGML_TESTS), "failed": 0, "skipped": 0}


def test_a_part_of_ggmls_cuda_back_end(user):
    user = adopted(user, "llama-cpp-python", "--compiler", "msvc", inner="vendor/llama.cpp")
    user.edit(
        "[toolchain.msvc]", '[toolchain.msvc]\ncuda = { version = "13.0.*", wheels = true, libraries = ["cublas"] }'
    )
    user.lock()
    objects = [f"ggml/src/ggml-cuda/CMakeFiles/ggml-cuda.dir/{name}.cu.obj" for name in ("acc", "norm", "out-prod")]
    defines = f'options.defines = {{ {WITHOUT_LLAMA}, GGML_CUDA = true, CMAKE_CUDA_ARCHITECTURES = "80" }}'
    lines = ['options.preset = ""', "options.install = false", f"options.targets = {objects}"]
    user.set("llama-cpp", *lines, defines, f"options.artifacts = {objects}").winchain("build", "llama-cpp")
    made = list(user.root.glob("dist/llama-cpp/files/**/*.cu.obj"))
    assert [b".nv_fatb" in path.read_bytes() for path in made] == [True] * 3


@pytest.mark.parametrize(("compiler", "library"), [("gcc", "libcjson.dll"), ("msvc", "cjson.dll")])
def test_cjson(user, compiler, library):
    """Its own flags ask GCC for strict C89, which has no 64-bit type on Windows."""
    user = adopted(user, "cjson", "--compiler", compiler)
    defines = 'options.defines = { CMAKE_POLICY_VERSION_MINIMUM = "3.5", ENABLE_CUSTOM_COMPILER_FLAGS = false }'
    report = user.set("cjson", defines).json("test", "cjson")
    assert (report["tests"]["passed"], f"install/bin/{library}" in report["sha256"]) == (19, True)


def test_catch2(user):
    """Two tests are Python scripts that start the Windows program without Wine."""
    user = adopted(user, "catch2").set("catch2", 'options.test-exclude = "^(ApprovalTests|RandomTestOrdering)$"')
    assert user.json("test", "catch2")["tests"]["passed"] == 69


def test_spdlog_with_fmt(user):
    """With MinGW, its thread-local context does not reach the DLL. Wine cannot read the event log."""
    real_trees.unpack("fmtlib", user.root / "fmt")
    real_trees.unpack("catch2", user.root / "catch2")
    user = adopted(user, "spdlog")
    user.edit(
        "[project.spdlog]",
        '[project.fmt]\nrecipe = "cmake"\ntoolchain = "portable"\nsource.path = "../fmt"\n'
        "options.defines = { FMT_TEST = false, FMT_DOC = false, BUILD_SHARED_LIBS = true }\n\n"
        '[project.catch2]\nrecipe = "cmake"\ntoolchain = "portable"\nsource.path = "../catch2"\n'
        'options.preset = ""\n\n[project.spdlog]',
    )
    switches = ("FMT_EXTERNAL", "BUILD_SHARED", "BUILD_TESTS", "NO_TLS")
    defines = [f"options.defines.SPDLOG_{switch} = true" for switch in switches]
    test = 'options.test = [["tests/spdlog-utests.exe", "~[eventlog]"]]'
    report = user.set("spdlog", 'needs = ["fmt", "catch2"]', test, *defines).json("test", "spdlog")
    assert "in 164 test cases" in user.read("dist/spdlog/logs/test.log")
    assert {"install/bin/libspdlog.dll", "install/bin/libfmt.dll"} < set(report["sha256"])
    assert {name.split("/")[2] for name in report["sha256"] if "/licenses/" in name} >= {"fmt", "gcc"}


def test_lz4(user):
    """Its CMake project has no tests."""
    user = adopted(user, "lz4")
    there_and_back = [
        ["./lz4.exe", "@{source}/NEWS", "packed.lz4"],
        ["./lz4.exe", "-d", "packed.lz4", "unpacked"],
        ["cmake", "-E", "compare_files", "@{source}/NEWS", "unpacked"],
    ]
    assert user.set("lz4", f"options.test = {there_and_back}").json("test", "lz4")["status"] == "passed"
    user.winchain("package", "lz4")


def test_lua(user):
    user = adopted(user, "lua5.4")
    test = 'options.test = [["src/lua.exe", "-e", "assert(6 * 7 == 42)"]]'
    report = user.set("lua5-4", test, 'options.keep = { bin = ["src/*.exe", "src/*.dll"] }').json("test", "lua5-4")
    assert "install/bin/lua54.dll" in report["sha256"]
    user.winchain("package", "lua5-4")


def test_inih(user):
    """Its own script starts the programs without Wine, and would compare their CRLF with the LF of its files."""
    user = adopted(user, "libinih")
    user.write("check.sh", INIH_TESTS)
    user.set("inih", 'options.test = [["sh", "@{source}/check.sh", "@{source}", "@{wine}"]]')
    assert user.winchain("test", "inih").out.count("is as expected") == 15
    assert "install/bin/libstdc++-6.dll" in user.report("inih")["sha256"]
    user.winchain("package", "inih")
