"""NVIDIA's own compiler. No test needs a GPU, and each expects more where there is one."""

import shutil
import subprocess

import pytest

from tests.support import tools

pytestmark = [pytest.mark.vendor, pytest.mark.linux]
GPU = bool(shutil.which("nvidia-smi")) and subprocess.run(["nvidia-smi", "-L"], check=False).returncode == 0
NO_GPU = "There is no NVIDIA GPU here."
# Each release with the newest GCC that it takes and the next one, and some pairs far from the limits.
PAIRS = {
    "12.1": (12, 13),
    "12.2": (12, 13),
    "12.4": (12, 13, 14),
    "12.6": (13, 14),
    "12.8": (14, 15),
    "12.9": (12, 14, 15),
    "13.0": (15, 16),
    "13.2": (14, 15, 16),
}


def test_the_cuda_example_runs_what_it_can_and_says_why_not_the_rest(user):
    report = user.like_repository().json("test", "cuda-host")
    assert report["tests"] == {"passed": 1 + GPU, "failed": 0, "skipped": 1 - GPU}
    assert (NO_GPU in (user.root / "dist/cuda-host/tests/ctest.xml").read_text()) != GPU
    said = subprocess.check_output(user.root / "dist/cuda-host/install/bin/histogram", env={}, text=True)
    assert said == f"nvcc {report['found']['nvcc']}\n"
    alone = user.json("test", "cuda-host", "--filter", "on-gpu", "--allow-no-tests")
    assert (alone["status"], alone["reason"]) == (("passed", "") if GPU else ("skipped", f"No test ran. {NO_GPU}"))


@pytest.mark.skipif(GPU, reason="there is a GPU")
def test_only_the_tests_that_reach_cuda_are_skipped_and_the_others_can_fail(user):
    user.write(
        "src/kernel.cu", "__global__ void nothing() {}\nint start() { nothing<<<1, 1>>>(); return cudaGetLastError(); }"
    )
    user.write("src/through.cpp", "int start();\nint main() { return start(); }")
    user.write("src/plain.cpp", "int main(int count, char **) { return count - 1; }")
    user.write(
        "src/CMakeLists.txt",
        """
        cmake_minimum_required(VERSION 3.21)
        project(x CXX CUDA)
        find_package(CUDAToolkit REQUIRED)
        add_library(kernel SHARED kernel.cu)
        add_executable(through through.cpp)
        target_link_libraries(through kernel)
        add_executable(plain plain.cpp)
        enable_testing()
        add_test(NAME excluded COMMAND plain)
        add_test(NAME through COMMAND through)
        add_test(NAME fails COMMAND plain 1)
        add_test(NAME labelled COMMAND plain 1)
        add_test(NAME set-up COMMAND plain)
        add_test(NAME passes COMMAND plain)
        set_tests_properties(labelled PROPERTIES LABELS gpu)
        set_tests_properties(set-up PROPERTIES FIXTURES_SETUP ready)
        set_tests_properties(passes PROPERTIES FIXTURES_REQUIRED ready)
        """,
    )
    options = 'options.test-filter = "through|fails|labelled|passes"'
    user.like_repository(f'[project.p]\nrecipe = "cmake"\ntoolchain = "cuda-host"\nsource.path = "src"\n{options}')
    assert user.json("test", "p", code=1)["tests"] == {"passed": 2, "failed": 1, "skipped": 2}
    assert "Skipped: through, labelled" in (user.root / "dist/p/logs/ctest.log").read_text()


def test_it_is_proved_as_far_as_the_machine_allows(user):
    rows = {row["name"]: row for row in user.like_repository().json("prove", "cuda-host")["proofs"]}
    assert rows["cuda"]["status"] == rows["cudnn"]["status"] == ("passed" if GPU else "built")
    assert f"cuDNN {user.pins('cuda-host')['cudnn']['version']}" in rows["cudnn"]["detail"]
    assert rows["cuda"]["detail"].endswith(NO_GPU) != GPU


def test_a_refused_gcc_is_diagnosed_and_a_waiver_lifts_the_refusal(user):
    user.like_repository().edit('cudnn = "9.*"\ngcc = "14.*"', 'gcc = "15.2.*"\nwaive.nvcc-gcc = "tried"')
    user.lock()
    waived = user.winchain("configure", "cuda-host", code=1).all  # it stops later, in GCC's headers
    assert ("unsupported GNU version" in waived, "type_traits" in waived) == (False, True)
    user.edit('toolchain = "cuda-host"', 'toolchain = "cuda-host"\nenv.NVCC_APPEND_FLAGS = ""')
    assert user.json("configure", "cuda-host", "--clean", code=1)["findings"][0]["cause"] == "cuda-host-compiler"


@pytest.mark.slow
@pytest.mark.parametrize(("cuda", "gcc"), [(cuda, gcc) for cuda, each in PAIRS.items() for gcc in each])
def test_the_locks_verdict_is_nvccs(user, cuda, gcc):
    nvcc = tools.conda(f"cuda-nvcc-impl {cuda}.*") / "bin/nvcc"
    host = tools.conda(f"gxx_impl_linux-64 {gcc}.*") / "bin/x86_64-conda-linux-gnu-g++"
    source = user.write(
        "k.cu", "#include <vector>\n__global__ void k() {}\nint main() { return std::vector<int>().size(); }"
    )
    done = subprocess.run(
        [nvcc, "-ccbin", host, "-c", source], cwd=user.root, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0 or "unsupported GNU version" in done.stderr, done.stderr
    user.configure(f'[toolchain.t]\ntarget = "host"\ncuda = "{cuda}.*"\ngcc = "{gcc}.*"')
    assert ("[nvcc-gcc]" in user.lock(code=2 if done.returncode else 0).err) == bool(done.returncode)
