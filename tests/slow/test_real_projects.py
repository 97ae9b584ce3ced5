"""Other people's CMake, Meson and make projects, from `winchain init` to a tested Windows result, with no patch."""

import pytest

from tests.support import real_trees
from tests.support.real_trees import adopted

pytestmark = [pytest.mark.slow, pytest.mark.msvc, pytest.mark.linux]
GGML_TESTS = ["test-barrier", "test-quantize-fns", "test-rope", "test-gguf", "test-alloc"]
WITHOUT_LLAMA = (
    "LLAMA_BUILD_TOOLS = false, LLAMA_BUILD_EXAMPLES = false, LLAMA_BUILD_APP = false, LLAMA_OPENSSL = false"
)


def test_onednn(user):
    real_trees.onednn_with_msvc(user)
    assert user.json("test", "onednn")["tests"] == {"passed": 3, "failed": 0, "skipped": 0}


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


def test_cjson(user):
    """With MSVC, because it starts its tests in a way that takes no emulator."""
    user = adopted(user, "cjson", "--compiler", "msvc")
    report = user.set("cjson", 'options.defines.CMAKE_POLICY_VERSION_MINIMUM = "3.5"').json("test", "cjson")
    assert (report["tests"]["passed"], "install/bin/cjson.dll" in report["sha256"]) == (19, True)


def test_catch2(user):
    user = adopted(user, "catch2")
    assert user.json("test", "catch2")["tests"]["passed"] > 50


def test_spdlog_with_fmt(user):
    real_trees.unpack("fmtlib", user.root / "fmt")
    user = adopted(user, "spdlog")
    user.edit(
        "[project.spdlog]",
        '[project.fmt]\nrecipe = "cmake"\ntoolchain = "portable"\nsource.path = "../fmt"\n'
        "options.defines = { FMT_TEST = false, FMT_DOC = false, BUILD_SHARED_LIBS = true }\n\n[project.spdlog]",
    )
    defines = "options.defines = { SPDLOG_FMT_EXTERNAL = true, SPDLOG_BUILD_SHARED = true }"
    report = user.set("spdlog", 'needs = ["fmt"]', defines).json("build", "spdlog")
    assert {"install/bin/libspdlog.dll", "install/bin/libfmt.dll"} < set(report["sha256"])
    assert {name.split("/")[2] for name in report["sha256"] if "/licenses/" in name} >= {"fmt", "gcc"}


def test_lz4(user):
    """Its CMake project has no tests."""
    user = adopted(user, "lz4")
    user.winchain("build", "lz4")
    user.winchain("run", "lz4", "--", "lz4", "NEWS", "packed.lz4")
    user.winchain("run", "lz4", "--", "lz4", "-d", "packed.lz4", "unpacked")
    assert user.read("unpacked") == user.read("NEWS")


def test_lua(user):
    user = adopted(user, "lua5.4")
    test = 'options.test = [["src/lua.exe", "-e", "assert(6 * 7 == 42)"]]'
    report = user.set("lua5-4", test, 'options.keep = { bin = ["src/*.exe", "src/*.dll"] }').json("test", "lua5-4")
    assert "install/bin/lua54.dll" in report["sha256"]
    user.winchain("package", "lua5-4")


@pytest.mark.xfail(strict=True, reason="its tests are a bash script that starts the Windows programs without Wine")
def test_inih(user):
    report = adopted(user, "libinih").json("test", "inih")
    assert (report["tests"]["passed"] > 10, "install/bin/libstdc++-6.dll" in report["sha256"]) == (True, True)
