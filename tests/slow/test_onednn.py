"""Real oneDNN. ONEDNN_SOURCE names an unpacked source tree; each test takes about ten minutes on two cores."""

import os
import shutil

import pefile
import pytest

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif("ONEDNN_SOURCE" not in os.environ, reason="ONEDNN_SOURCE is not set"),
]

SMALL = """
DNNL_ENABLE_WORKLOAD = "INFERENCE"
DNNL_ENABLE_PRIMITIVE = "ELTWISE;REORDER"
DNNL_ENABLE_PRIMITIVE_CPU_ISA = "SSE41"
ONEDNN_BUILD_GRAPH = false
DNNL_BUILD_EXAMPLES = false
CMAKE_CXX_FLAGS_RELEASE = "-O1 -DNDEBUG"
"""


@pytest.fixture
def onednn(user):
    shutil.copytree(os.environ["ONEDNN_SOURCE"], user.root, dirs_exist_ok=True)
    user.winchain("init")
    return user


def test_init_and_a_session_build_it_for_windows(onednn):
    (name,) = (name for name in onednn.data["project"] if not name.endswith("-host"))
    onednn.append(f"[project.{name}.options.defines]\n{SMALL}DNNL_BUILD_TESTS = false\n")
    onednn.nox("-s", f"build-{name}")
    (library,) = onednn.root.glob(f"dist/{name}/install/bin/*dnnl.dll")
    exported = {symbol.name for symbol in pefile.PE(library).DIRECTORY_ENTRY_EXPORT.symbols}
    assert b"dnnl_engine_create" in exported
