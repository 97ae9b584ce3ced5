"""Real projects' source archives, from the user's package index and Debian mirror. Each is pinned by its hash."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import pypi_simple
import pytest

from tests.support import msvc
from winchain.config.pins import File
from winchain.store import archives, debian, downloads, indexes, network

_FROM_THE_INDEX = {
    "sentencepiece": ("sentencepiece-0.2.1", "8138cec27c2f2282f4a34d9a016e3374cd40e5c6e9cb335063db66a0a3b71fad"),
    "llama-cpp-python": ("llama_cpp_python-0.3.38", "0570c9736b5e2a239b651da18687238eeba7fc2369dcdfd8cbb009dc1321e23f"),
}
_FROM_DEBIAN = {
    "onednn": (
        "o/onednn/onednn_3.7.2+ds.orig.tar.xz",
        "0cc51ca26c1af6a2bb1e71e378e7046f3ceb3e71791ee9d4e246d50f904a6ea6",
    ),
    "onednn-patches": (
        "o/onednn/onednn_3.7.2+ds-2.debian.tar.xz",
        "db6b5144773b4f5b152a0138cba74af39124d59285975db7f2c220e992dcd2d4",
    ),
    "googletest": (
        "g/googletest/googletest_1.16.0.orig.tar.gz",
        "2f54382b5d13d6cd0be2afc524f1e510d37f8ba78c2d439c5bea64ef37e30d01",
    ),
}


def _archive(name):
    if name in _FROM_DEBIAN:
        if not debian.mirrors():
            pytest.skip(f"{debian.VARIABLE} names no mirror of Debian")
        path, sha256 = _FROM_DEBIAN[name]
        url = f"{debian.mirrors()[0]}/pool/main/{path}"
    else:
        stem, sha256 = _FROM_THE_INDEX[name]
        page = pypi_simple.ProjectPage.from_response(network.request(f"{indexes.urls()[0].rstrip('/')}/{name}/"), name)
        url = next(package.url for package in page.packages if package.filename == f"{stem}.tar.gz")
    return downloads.fetch([File(url=url, sha256=sha256)])[0]


def unpack(name, folder, inner="."):
    """`inner` is the folder of the archive that is wanted."""
    with tempfile.TemporaryDirectory() as draft:
        archives.unpack(_archive(name), Path(draft), (("^[^/]+/?", ""),))
        shutil.copytree(Path(draft, inner), folder, dirs_exist_ok=True)
    return folder


def onednn(folder):
    """3.7.3. Debian takes its copy of GoogleTest out, so its tests look for an installed one."""
    unpack("onednn", folder)
    with tempfile.TemporaryDirectory() as patches:
        unpack("onednn-patches", patches, "patches")
        for name in ("upstream-3.7.3", "system-gtest"):
            subprocess.run(["git", "apply", f"{patches}/{name}.patch"], cwd=folder, check=True)
    return folder


ONEDNN_WITH_MSVC = """
sccache = "0.*"

[project.googletest]
recipe = "cmake"
toolchain = "t"
source.path = "googletest"
options.defines = { BUILD_GMOCK = false, gtest_force_shared_crt = true }

[project.onednn]
recipe = "onednn"
toolchain = "t"
source.path = "onednn"
needs = ["googletest"]

[project.onednn.options]
workload = "INFERENCE"
primitives = ["CONVOLUTION", "ELTWISE", "REORDER"]
cpu-isa = "AVX2"
graph = false
targets = ["dnnl", "test_convolution_forward_f32", "test_reorder", "test_isa_iface"]
test-filter = "^test_(convolution_forward_f32|reorder|isa_iface)$"
"""


def onednn_with_msvc(user):
    """The library with three primitives, and three of its tests."""
    onednn(user.root / "onednn")
    unpack("googletest", user.root / "googletest")
    user.env["WINCHAIN_ACCEPT_LICENSES"] = "msvc"
    user.configure(msvc.toolchain() + ONEDNN_WITH_MSVC).lock()
    msvc.pin_sccache_for_windows(user.file)
