"""NVIDIA's nvcc.exe with the real MSVC, under Wine."""

import pytest

from tests.support import msvc
from tests.support.user import REPOSITORY
from winchain.config.pins import Pin
from winchain.lock.workspace import Workspace

pytestmark = [pytest.mark.slow, pytest.mark.msvc, pytest.mark.linux]
PROJECT = '[project.p]\nrecipe = "cmake"\ntoolchain = "t"\nsource.path = "{}"\n'
ONE_GPU = 'options.defines.CMAKE_CUDA_ARCHITECTURES = "80"\n'
WITH_LIBRARIES = """
#include <cublas_v2.h>
#include <cudnn.h>
int main() {
  int major = 0;
  cublasGetProperty(MAJOR_VERSION, &major);
  return !(major == CUBLAS_VER_MAJOR && cudnnGetVersion() == CUDNN_VERSION);
}
"""


def with_cuda(user, rest, libraries="", version="13.0.*"):
    user.env["WINCHAIN_ACCEPT_LICENSES"] = "msvc,cuda,cudnn"
    cuda = f'cuda = {{ version = "{version}", wheels = true, libraries = [{libraries}] }}\n'
    user.configure(msvc.toolchain() + cuda + rest).lock()
    return user


def test_cublas_and_cudnn_are_proved_linked_bundled_and_audited(user):
    with_cuda(user, 'cudnn = { version = "9.*", wheels = true }\n' + PROJECT.format("src") + ONE_GPU, '"cublas"')
    rows = {row["name"]: row["status"] for row in user.json("prove", "t")["proofs"]}
    assert rows["cuda"] == rows["cudnn"] == "built"
    user.write("src/m.cu", WITH_LIBRARIES)
    user.cmake_lists("""
        project(m CXX CUDA)
        find_package(CUDAToolkit REQUIRED)
        add_executable(m m.cu)
        target_link_libraries(m CUDA::cublas cudnn)
        install(TARGETS m)
        enable_testing()
        add_test(NAME versions COMMAND m)
        set_tests_properties(versions PROPERTIES LABELS cpu)
    """)
    report = user.json("test", "p")
    assert report["tests"]["passed"] == 1
    bundled = {f"install/bin/{name}.dll" for name in ("cublas64_13", "cublasLt64_13", "cudnn64_9", "cudnn_ops64_9")}
    assert bundled < set(report["sha256"])
    assert {name.split("/")[2] for name in report["sha256"] if "/licenses/" in name} >= {"cuda", "cudnn"}
    assert [finding for finding in report["audit"] if finding["severity"] == "error"] == []


def test_the_example_passes_in_a_matrix_over_two_releases(user):
    example = PROJECT.format((REPOSITORY / "examples/cuda").as_posix())
    with_cuda(user, f'{example}{ONE_GPU}[matrix.p]\ncuda = ["13.0.*", "13.2.*"]')
    user.winchain("matrix", "p", "--run")
    reports = [user.report(path.parent.name) for path in sorted(user.root.glob("dist/p-*/report.json"))]
    assert [report["found"]["nvcc"][:4] for report in reports] == ["13.0", "13.2"]
    assert [report["tests"] for report in reports] == [{"passed": 1, "failed": 0, "skipped": 1}] * 2


@pytest.mark.parametrize("cuda", ["13.0.*", "13.2.*"])
def test_the_locks_verdict_on_msvc_is_nvccs(user, cuda):
    """There is one real cl, which is made to give other versions."""
    with_cuda(user, PROJECT.format("."), version=cuda).write("k.cu", "__global__ void k() {}")
    verdicts = {}
    for toolset in (19, 20, 44, 49, 50, 59, 60):
        nvcc = ["nvcc", "-E", "k.cu", "-o", "k.i", "-Xcompiler", f"/D_MSC_VER=19{toolset}"]
        process = user.start("winchain", "run", "p", "--", *nvcc)
        verdicts[toolset] = "unsupported Microsoft Visual Studio" in "".join(process.communicate())
        facts = {"cuda": Pin(cuda[:4]), "msvc": Pin(f"14.{toolset}.0")}
        clashes = Workspace.open(user.root).rules("t").clashes(facts)
        assert any(rule.id == "nvcc-msvc" for rule in clashes) == verdicts[toolset], toolset
    assert set(verdicts.values()) == {True, False}


def test_bisect_finds_the_first_release_with_green_contexts_in_its_runtime(user):
    with_cuda(user, PROJECT.format("src") + ONE_GPU + "options.install = false")
    user.write("src/m.cu", "int main() { return &cudaGreenCtxCreate == nullptr; }")
    user.cmake_lists("project(m CUDA)\nadd_executable(m m.cu)")
    answer = user.json("bisect", "p", "--component", "cuda", "--good", "13.1.*", "--bad", "13.0.*", "--phase", "build")
    assert (answer["first_bad"][:4], answer["last_good"]) == ("13.0", "13.1.0")
