"""Real projects' source archives, from the user's package index and Debian mirror. Each is pinned by its hash."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import pypi_simple
import pytest

from tests.support import msvc
from tests.support.user import SHARED, User
from winchain.config.pins import File
from winchain.store import archives, debian, downloads, indexes, network

_FROM_THE_INDEX = {
    "sentencepiece": ("sentencepiece-0.2.1", "8138cec27c2f2282f4a34d9a016e3374cd40e5c6e9cb335063db66a0a3b71fad"),
    "llama-cpp-python": ("llama_cpp_python-0.3.38", "0570c9736b5e2a239b651da18687238eeba7fc2369dcdfd8cbb009dc1321e23f"),
    "psutil": ("psutil-7.2.2", "0746f5f8d406af344fd547f1c8daa5f5c33dbc293bb8d6a16d80b4bb88f59372"),
    "contourpy": ("contourpy-1.4.0", "20156f5a1ac4f8ce02656e39a61e82164a3d359796dc8026f75b062783d500e1"),
    "mapbox-earcut": ("mapbox_earcut-2.1.0", "fb0c1e43581a635bbaabf4a5149009014d370c515816c4d5a7d8118477f28d48"),
    "numpy": ("numpy-2.5.5", "5cddc243c75114ba845f01b1f87aca1572dbf7b6c2d88636ed3e1d2bccd7f1bf"),
    "pyyaml": ("pyyaml-6.0.5", "0a4ff1cc504d5eb9d6b29df2b701379809d9a98a6d30c09a0ae135feb9b3b5f4"),
    "bottleneck": ("bottleneck-1.6.1", "d87fd88e01132b7211131c3d12c242e6f30e36fc95786c97d97c74ae26d4c421"),
}
_FROM_DEBIAN = {
    "cjson": ("c/cjson/cjson_1.7.18.orig.tar.gz", "3aa806844a03442c00769b83e99970be70fbef03735ff898f4811dd03b9f5ee5"),
    "catch2": ("c/catch2/catch2_3.7.1.orig.tar.gz", "c991b247a1a0d7bb9c39aa35faf0fe9e19764213f28ffba3109388e62ee0269c"),
    "spdlog": (
        "s/spdlog/spdlog_1.15.2+ds.orig.tar.xz",
        "47c34d1efd947b6b81fe514dc772a8fb7c3a781050f7b19c09099575c16f6d5f",
    ),
    "fmtlib": (
        "f/fmtlib/fmtlib_10.1.1+ds1.orig.tar.gz",
        "7000f214d2628f04174822f8048c573f1608194408d7931121595a03f1c18a17",
    ),
    "lz4": ("l/lz4/lz4_1.10.0.orig.tar.gz", "537512904744b35e232912055ccf8ec66d768639ff3abe5788d90d792ec5f48b"),
    "lua5.4": ("l/lua5.4/lua5.4_5.4.7.orig.tar.gz", "9fbf5e28ef86c69858f6d3d34eccc32e911c1a28b4120ff3e84aaa70cfbf1e30"),
    "libinih": (
        "libi/libinih/libinih_59.orig.tar.gz",
        "062279922805f5e9a369551a08d5ddb506140fe50774183ffdbb7c22bb97e3f4",
    ),
    "onednn": (
        "o/onednn/onednn_3.7.2+ds.orig.tar.xz",
        "0cc51ca26c1af6a2bb1e71e378e7046f3ceb3e71791ee9d4e246d50f904a6ea6",
    ),
    "onednn-patches": (
        "o/onednn/onednn_3.7.2+ds-2.debian.tar.xz",
        "db6b5144773b4f5b152a0138cba74af39124d59285975db7f2c220e992dcd2d4",
    ),
    "pytorch": (
        "p/pytorch/pytorch_2.6.0+dfsg.orig.tar.xz",
        "099a9601bc40d67656e75735c44abedb0fbe92d08817852ab7472eebb7e6ddff",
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


PYTORCH_WITH_MSVC = """\
mkl = "2026.*"
requirements = [
  "build", "scikit-build-core==1.0.*", "setuptools", "numpy", "pyyaml", "packaging", "requests", "six",
  "filelock", "typing-extensions", "sympy==1.13.1", "networkx", "jinja2", "fsspec", "pytest", "expecttest", "hypothesis",
]

[project.torch]
recipe = "pytorch"
toolchain = "t"
source.path = "pytorch"
version = "2.6.0"
env._CL_ = "/Od /Ob0 /GF"  # c10's tests compare the addresses of equal strings

[project.torch.options.defines]
USE_FBGEMM = false
USE_MKLDNN = false
USE_XNNPACK = false
USE_KINETO = false
USE_ITT = false
USE_PRECOMPILED_HEADERS = true
"""


def pytorch_with_msvc(user):
    """Unoptimised, and without the back ends that Debian's sources lack. What is there already stays."""
    toolchain = msvc.toolchain()
    user.env["WINCHAIN_ACCEPT_LICENSES"] = "msvc"
    if not (user.root / "pytorch").exists():
        subprocess.run(["bash", SHARED / "lab/get-pytorch", user.root / "pytorch"], check=True)
    if not user.file.exists():
        user.configure(toolchain + PYTORCH_WITH_MSVC).lock()
    return user


def adopted(user, name, *words, inner="."):
    """A user in that project's folder, after `winchain init` with those words."""
    person = User(unpack(name, user.root / name, inner))
    person.env = user.env
    msvc.init(person, *words)
    return person


PSUTIL_NEEDS = '"pytest", "pytest-instafail", "pytest-xdist", "setuptools", "pywin32", "wheel", "wmi"'
PSUTIL_TESTS = ["tests/test_misc.py", "tests/test_contracts.py", "tests/test_testutils.py"]
# Wine 10 tells neither a process's working set nor the users who are logged on.
PSUTIL_FILTER = "not (test_process_as_dict_no_new_names or test_serialization or test_users)"


def psutil_with_msvc(user):
    """Its setup.py lists its tests' packages. The other tests need a real Windows, or psleak, which has no wheel."""
    user = adopted(user, "psutil")
    # pytest 9.2 refuses a setting in its pyproject.toml.
    user.edit('requirements = ["setuptools>=43", "pytest"]', f'requirements = [{PSUTIL_NEEDS}, "pytest<9.1"]')
    tests = (f"options.tests = {PSUTIL_TESTS}", f'options.test-args = ["-k", "{PSUTIL_FILTER}"]')
    user.set("psutil-windows", f"options.test-requires = [{PSUTIL_NEEDS}]", *tests).lock()
    return user
