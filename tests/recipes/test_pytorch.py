import re
import zipfile
from dataclasses import replace

import pytest

from tests.support.windows import program

pytestmark = pytest.mark.linux
GTEST = """
import sys
open(sys.argv[1].partition("xml:")[2], "w").write('<testsuites><testsuite><testcase name="a"/></testsuite></testsuites>')
"""
BUILT = """
add_custom_command(OUTPUT bin/NAME.exe COMMAND ${CMAKE_COMMAND} -E copy ${CMAKE_SOURCE_DIR}/programs/NAME bin/NAME.exe)
add_custom_target(make_NAME DEPENDS bin/NAME.exe)
"""


def tree(stand_in, body="", programs=("c10_Half_test", "c10_cuda_CUDATest", "c10_xpu_XPUDeviceTest"), **expected):
    """The programs are named as in c10/test, c10/cuda/test and c10/xpu/test."""
    stand_in.write("test/test_numpy_interop.py")
    for name in programs:
        program(stand_in.source / "programs" / name, GTEST)
    rules = "".join(BUILT.replace("NAME", name) for name in programs)
    stand_in.expect(f"{rules}install(FILES CMakeLists.txt DESTINATION lib)\n{body}", **expected)


def dlls(stand_in):
    with zipfile.ZipFile(next(stand_in.folders.out.glob("wheels/*.whl"))) as wheel:
        return {name.removeprefix("torch/lib/") for name in wheel.namelist() if name.endswith(".dll")}


def test_an_xpu_wheel_is_built_once_and_tested_without_the_toolchain(stand_in):
    env = {"MKLROOT": ".*/oneAPI/mkl/2026.1", "PYTORCH_BUILD_VERSION": "2.14.1.xpu"}
    tree(stand_in, env=env | {"PYTORCH_EXTRA_INSTALL_REQUIREMENTS": ".*intel-sycl-rt==2026.1.*"})
    stand_in.install("pytorch-xpu").passes()
    assert [stand_in.steps[name] for name in ("ocloc-mtl-h", "cpp", "cpp-gpu")] == ["passed", "passed", "skipped"]
    assert dlls(stand_in) == {"uv.dll"}
    assert re.search(r"pytest finds {'python': True, 'cl': False} for .*torch_smoke", stand_in.log)
    assert re.search(r"pytest finds {'python': True, 'cl': True} for .*test_numpy_interop", stand_in.log)
    stand_in.passes("build")
    assert set(stand_in.steps.values()) == {"current"}


def test_missing_gpu_tests_are_a_failure(stand_in):
    tree(stand_in, programs=["c10_Half_test"])
    assert stand_in.install("pytorch-cuda").run().status == "failed"
    assert "cannot build bin/c10_cuda_*.exe" in stand_in.log


def test_a_build_goes_on_without_the_cache_if_the_program_before_cl_vanishes(stand_in):
    """The stand-in for cl reports success and leaves no program, as the real one does beside a virus scanner."""
    tree(stand_in, programs=["c10_Half_test"])
    stand_in.install("pytorch-cuda").passes("configure")
    assert re.search(r"compiles without sccache, because .*draft.exe is missing", stand_in.log)


def test_a_cuda_wheel_gets_nvidias_libraries(stand_in):
    tree(stand_in, programs=["c10_Half_test"])
    found = stand_in.install("pytorch-cuda").tools
    for path in (found["cuda"] / "lib/cupti64_2024.3.2.dll", found["cudnn"] / "bin/cudnn_ops64_9.dll"):
        program(path, "")
    stand_in.passes("build")
    assert dlls(stand_in) == {"uv.dll", "libiomp5md.dll", "cupti64_2024.3.2.dll", "cudnn_ops64_9.dll"}


@pytest.mark.parametrize(
    ("phase", "turned_off", "name"), [("configure", "USE_XPU", "XPU"), ("build", "MKL_FOUND", "MKL")]
)
def test_a_feature_that_the_project_turned_off_fails_its_configure(stand_in, phase, turned_off, name):
    tree(stand_in, f"set({turned_off} OFF)")
    assert stand_in.install("pytorch-xpu").run(phase).status == "failed"
    assert f"{name} was asked for" in stand_in.log


def test_a_bump_of_oneapi_says_which_requirements_have_to_follow(user):
    user.like_repository().lock("--bump", "oneapi", "--toolchain", "xpu")
    assert '"intel-sycl-rt==2026.2.*"' in user.winchain("test", "pytorch-xpu", "--dry-run").err


@pytest.mark.parametrize(("kind", "made"), [("libtorch", "libtorch/lib/libiomp5md.dll"), ("editable", "tests/cpp.xml")])
def test_the_other_kinds_of_build_with_any_other_option(stand_in, kind, made):
    options = f'options = {{ kind = "{kind}", defines = {{ USE_FBGEMM = false, OTHER = "a b" }} }}'
    stand_in.user.edit("[project.pytorch-cpu]", f"[project.pytorch-cpu]\n{options}")
    tree(stand_in, USE_CUDA=0, USE_FBGEMM="OFF", OTHER="a b", env={"BLAS": "MKL"})
    stand_in.install("pytorch-cpu").passes()
    assert (stand_in.folders.out / made).is_file()


def test_the_file_that_configuring_patches_gets_its_own_bytes_back(stand_in):
    name = "third_party/googletest/googletest/cmake/internal_utils.cmake"
    stand_in.write(name, "# as it came\n")
    tree(stand_in, f'file(WRITE {name} "# as it came\\r\\n")')
    stand_in.install("pytorch-cpu").passes("configure")
    assert (stand_in.source / name).read_bytes() == b"# as it came\n"


def with_empty_submodule(stand_in, name):
    stand_in.write(".gitmodules", f'[submodule "x"]\r\n\tpath = third_party/{name}\r\n')
    (stand_in.source / "third_party" / name).mkdir(parents=True)


@pytest.mark.parametrize(("used", "status"), [("false", "passed"), ("true", "refused")])
def test_an_empty_submodule_is_refused_only_if_the_build_reads_it(stand_in, used, status):
    stand_in.user.edit("[project.pytorch-cpu]", f"[project.pytorch-cpu]\noptions.defines.USE_FBGEMM = {used}")
    tree(stand_in)
    with_empty_submodule(stand_in, "fbgemm")
    assert stand_in.install("pytorch-cpu").run("configure").status == status, stand_in.log


def test_what_can_be_known_at_once_is_refused_at_once(stand_in, monkeypatch):
    stand_in.source /= "a-folder-with-a-name-that-is-much-too-long"
    stand_in.folders = replace(stand_in.folders, source=stand_in.source)
    tree(stand_in)
    with_empty_submodule(stand_in, "fmt")
    stand_in.write("version.txt", "2.3.1a0")
    monkeypatch.setattr("shutil.disk_usage", lambda _: type("Usage", (), {"free": 10**9}))
    assert stand_in.install("pytorch-xpu").run().status == "refused"
    assert not stand_in.steps
    for cause in ("third_party/fmt", "serves PyTorch 2.4 and later", "allows at most 52", "1.0 GB free"):
        assert cause in stand_in.log


def test_a_build_made_by_hand_is_left_alone(stand_in):
    tree(stand_in)
    stand_in.write("build/precious")
    assert stand_in.install("pytorch-xpu").run().status == "refused"
    assert (stand_in.source / "build/precious").exists()


@pytest.mark.parametrize(("version", "status"), [("1.6.1", "refused"), ("1.6.2", "passed")])
def test_msvc_14_27_is_refused_for_an_old_onednn_in_the_submodules(stand_in, version, status):
    tree(stand_in)
    stand_in.write("third_party/ideep/mkl-dnn/CMakeLists.txt", f'set(PROJECT_VERSION "{version}")')
    pins = stand_in.install("pytorch-cpu").selection.pins
    vs = replace(pins["vs"], version="16.7.0", toolset="14.27")
    stand_in.selection = replace(stand_in.selection, pins={**pins, "vs": vs})
    stand_in.windows.add_studio(vs.version, [vs.toolset])
    assert stand_in.run("configure").status == status, stand_in.log
    assert ("C1001" in stand_in.log) == (status == "refused")


def test_a_variable_with_a_type_reaches_the_environment_without_it(user):
    options = 'options = { defines = { "USE_KINETO:BOOL" = false } }'
    user.like_repository().edit("[project.pytorch-cpu]", f"[project.pytorch-cpu]\n{options}")
    assert user.json("build", "pytorch-cpu", "--dry-run")["plan"]["environment"]["env"]["USE_KINETO"] == "OFF"


def test_magma_is_left_out_of_a_cell_with_another_cuda(user):
    def magma(cell):
        report = user.json("build", f"pytorch-cuda-{cell}-vs17.14", "--dry-run")
        return report["plan"]["environment"]["env"]["USE_MAGMA"], "MAGMA is left out" in str(report["notes"])

    user.like_repository()
    assert (magma("cuda12.6"), magma("cuda13.0")) == (("1", False), ("0", True))
