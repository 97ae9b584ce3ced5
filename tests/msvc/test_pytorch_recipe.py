"""The recipe pytorch with the real MSVC and MKL, on a small tree that builds as PyTorch does with setup.py."""

import zipfile

import pytest

from tests.support import msvc
from tests.support.user import User

pytestmark = [pytest.mark.msvc, pytest.mark.linux]
TOOLS = """\
mkl = "2026.*"
requirements = [
  "build", "scikit-build-core", "setuptools", "numpy", "pyyaml", "packaging", "requests", "six",
  "filelock", "typing-extensions", "sympy", "networkx", "jinja2", "fsspec",
]
[project.torch]
recipe = "pytorch"
toolchain = "t"
source.path = "src"
options.defines.NOT_FORWARDED = "given"
"""
LISTS = r"""
project(torch C)
set(MKL_FOUND TRUE)
file(WRITE ${CMAKE_SOURCE_DIR}/aten/src/ATen/Config.h.new "#define GIVEN \"${NOT_FORWARDED}\"")
configure_file(aten/src/ATen/Config.h.new ${CMAKE_SOURCE_DIR}/aten/src/ATen/Config.h COPYONLY)
file(REMOVE ${CMAKE_SOURCE_DIR}/aten/src/ATen/Config.h.new)
add_custom_command(OUTPUT made.h COMMAND ${Python_EXECUTABLE} ${CMAKE_SOURCE_DIR}/tools/make.py)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bin)
include_directories(. ${CMAKE_BINARY_DIR})
add_library(c10 SHARED c10/a.c made.h)
add_library(torch_cpu SHARED aten/b.c)
target_link_libraries(torch_cpu mkl_rt)
add_library(gtest_main INTERFACE)
foreach(name c10_a_test other_test)
  add_executable(${name} test.c)
  target_link_libraries(${name} c10 gtest_main)
endforeach()
install(TARGETS c10 torch_cpu DESTINATION lib)
"""
FILES = {
    "version.txt": "2.6.0a0",
    "tools/make.py": "open('made.h', 'w').write('#define MADE 0')",
    "c10/a.c": '#include "aten/src/ATen/Config.h"\n#include "made.h"\n__declspec(dllexport) const char *a(void) { return GIVEN + MADE; }',
    "aten/b.c": "#include <mkl.h>\n__declspec(dllexport) int b(void) { return mkl_get_max_threads(); }",
    "test.c": r"""
        #include <stdio.h>
        #include <string.h>
        const char *a(void);
        int main(int count, char **words) {
            fputs("<testsuites><testsuite><testcase name='a'/></testsuite></testsuites>", fopen(strchr(words[1], ':') + 1, "w"));
            return strcmp(a(), "given");
        }
    """,
    "torch/__init__.py": "",
    "pyproject.toml": '[build-system]\nrequires = []\nbuild-backend = "setuptools.build_meta"',
    "setup.py": """
        import subprocess, setuptools
        subprocess.run(["cmake", "--build", "build", "--target", "install"], check=True)
        setuptools.setup(
            name="torch", version="1", packages=["torch"], package_data={"torch": ["lib/*.dll"]}, has_ext_modules=lambda: True
        )
    """,
}


@pytest.fixture
def torch(short_folder):
    user = User(short_folder)
    user.env["WINCHAIN_ACCEPT_LICENSES"] = "msvc"
    user.configure(msvc.toolchain() + TOOLS).lock()
    user.cmake_lists(LISTS)
    for name, text in FILES.items():
        user.write(f"src/{name}", text)
    return user


def statuses(report):
    return {step["name"]: step["status"] for step in report["steps"]}


@pytest.mark.slow
def test_no_work_is_lost_or_repeated(torch):
    def compiled(*words):
        done = torch.winchain(*words)
        assert "Configuring again" not in done.out
        return done.out.count("Building C object")

    torch.winchain("configure", "torch")
    torch.winchain("run", "torch", "--", "ninja", "-C", "build", "c10")
    assert compiled("test", "torch", "--set", "targets=c10") == 1  # only the test that runs
    assert torch.report("torch")["tests"]["passed"] == 1
    assert compiled("build", "torch") == 1
    with zipfile.ZipFile(next(torch.root.glob("dist/torch/wheels/*.whl"))) as wheel:
        assert {"torch/lib/c10.dll", "torch/lib/libiomp5md.dll"} <= set(wheel.namelist())
    assert set(statuses(torch.json("build", "torch", "--set", "test-timeout=100")).values()) == {"current"}
    torch.winchain("build", "torch", "--set", "targets=c10", "--set", "build-type=Debug")
    torch.write("src/c10/a.c", FILES["c10/a.c"] + "\n")
    assert compiled("build", "torch", "--set", "targets=c10") == 1
