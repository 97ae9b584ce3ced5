"""Intel's real DLLs for Windows, from its wheels, in the folders that its installer has for them."""

import zipfile

import pytest

from tests.support import tools
from winchain.agent.finishing import pe, runtimes
from winchain.agent.runner.environment import Shell
from winchain.components import toolchain
from winchain.store import downloads
from winchain.toolchain.description import Machines

pytestmark = pytest.mark.vendor
FOLDERS = {
    **dict.fromkeys(["intel-sycl-rt", "intel-cmplr-lib-ur", "intel-cmplr-lib-rt"], "compiler/2026.1"),
    **{"umf": "umf/latest", "tcmlib": "tcm/latest", "tbb": "tbb/latest"},
}


def test_a_sycl_programs_bundle_lacks_nothing_of_intels(tmp_path):
    pins = tools.pins("xpu")
    wheels = [file for file in pins["requirements"].files_for("win-64") if file.name in FOLDERS]
    for file, path in zip(wheels, downloads.fetch(wheels), strict=True):
        (folder := tmp_path / FOLDERS[file.name] / "bin").mkdir(parents=True, exist_ok=True)
        with zipfile.ZipFile(path) as wheel:
            for name in (name for name in wheel.namelist() if name.lower().endswith(".dll")):
                (folder / name.rpartition("/")[2]).write_bytes(wheel.read(name))
    provided = toolchain.provided({"oneapi": pins["oneapi"]}, Machines("win-64"))
    offered = runtimes.offered(Shell({"oneapi": tmp_path.as_posix()}), provided.runtimes)
    (sycl,) = tmp_path.glob("compiler/*/bin/sycl[0-9].dll")
    program = tmp_path / "app.exe"
    bundle = runtimes.needed_by([program], offered, lambda path: [sycl.name] if path == program else pe.imports(path))
    imported = {name for library in bundle.values() for name in pe.imports(library.path)}
    intels = {path.name.lower() for path in tmp_path.rglob("*.dll")}
    assert {"ur_adapter_level_zero.dll", "umf.dll"} < set(bundle)
    assert imported & intels <= set(bundle)
