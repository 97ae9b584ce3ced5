"""Carries out a project's real plan for Windows on a stand-in source tree, with real CMake and Ninja."""

import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

import pytest

from tests.support import tools
from tests.support.windows import PYTHON, pretend_installed, program
from winchain.agent.runner.execute import execute
from winchain.lock.workspace import Workspace
from winchain.plan import Folders
from winchain.recipes import planning
from winchain.store import tools as store

HEAD = """
cmake_minimum_required(VERSION 3.21)
project(stand-in NONE)
enable_testing()
get_cmake_property(options CACHE_VARIABLES)
foreach(option ${options})
  set(read "${${option}}")
endforeach()
foreach(package MKL APL CUDA CUDNN OPENSSL)
  set(${package}_FOUND TRUE)
endforeach()
function(expect name actual wanted)
  if(NOT actual MATCHES "^${wanted}$")
    message(FATAL_ERROR "${name} is [${actual}], not [${wanted}]")
  endif()
endfunction()
"""
# The locked wheels are for Windows. Like PyTorch's back end, this hands BUILD_, USE_ and CMAKE_ variables to CMake.
INTERPRETER = f"""
import os, pathlib, shutil, subprocess, sys
words = sys.argv[1:]
words = words[words[0] == "-B" :]
if words[:2] == ["-m", "venv"]:
    os.makedirs(words[-1] + "/bin", exist_ok=True)
    shutil.copy(sys.argv[0], words[-1] + "/bin/python")
elif words[:2] == ["-m", "build"] or "-e" in words:
    flags = [f"-D{{name}}={{value}}" for name, value in os.environ.items() if name.startswith(("BUILD_", "USE_", "CMAKE_"))]
    flags += ["-D" + word.partition("cmake.define.")[2] for word in words if "cmake.define." in word]
    subprocess.run(["cmake", "-B", "build", *flags], check=True)
    if "--outdir" in words:
        os.makedirs(folder := words[words.index("--outdir") + 1])
        subprocess.run(["cmake", "--install", "build", "--prefix", "build/wheel/torch"], check=True)
        pathlib.Path("build/wheel/torch/_C.pyd").write_bytes(b"MZ")
        os.makedirs("build/wheel/torch-1.dist-info", exist_ok=True)
        pathlib.Path("build/wheel/torch-1.dist-info/WHEEL").write_text("Wheel-Version: 1.0\\nTag: cp312-cp312-win_amd64\\n")
        os.rename(shutil.make_archive("build/torch", "zip", "build/wheel"), folder + "/torch-1-cp312-cp312-win_amd64.whl")
elif words[:2] == ["-m", "pip"]:
    assert os.environ["PIP_NO_INDEX"] and all(map(os.path.exists, (it for it in words if it.endswith(".whl"))))
elif words[:2] == ["-m", "pytest"]:
    assert all(map(os.path.exists, (it for it in words if it.endswith(".py"))))
    print("pytest finds", {{name: bool(shutil.which(name)) for name in ("python", "cl")}}, "for", words[-1])
    with open(words[2].removeprefix("--junitxml="), "w") as junit:
        junit.write("<testsuite><testcase name='stand_in'/></testsuite>")
else:
    os.execv({PYTHON!r}, [{PYTHON!r}, *words])
"""
INSTALLER = """
import os, sys
assert "--no-index" in sys.argv and all(os.path.exists(word) for word in sys.argv if word.endswith(".whl"))
"""


class StandIn:
    def __init__(self, user, windows, source, scratch):
        self.user, self.windows, self.source = user.like_repository(), windows, source
        self.folders = Folders(source, scratch / "work", scratch / "out", scratch / "tools")

    def write(self, name, text=""):
        (self.source / name).parent.mkdir(parents=True, exist_ok=True)
        (self.source / name).write_text(text)

    def expect(self, body="", env=None, **variables):
        """Values are regular expressions."""
        lines = [f'expect({name} "${{{name}}}" "{value}")' for name, value in variables.items()]
        lines += [f'expect({name} "$ENV{{{name}}}" "{value}")' for name, value in (env or {}).items()]
        self.write("CMakeLists.txt", "\n".join([HEAD, *lines, body]))

    def install(self, name):
        self.selection = selection = Workspace.open(self.user.root).select(name)
        self.platform = "win-arm64" if selection.toolchain.arch == "arm64" else "win-64"
        self.tools = found = pretend_installed(self.user.root, name, self.platform, self.folders.tools)
        vs = selection.pins["vs"]
        self.studio = self.windows.add_studio(vs.version, [vs.toolset], vs.sdk)
        for part, inner in (("cmake", "cmake"), ("ninja", "scripts")):
            shutil.rmtree(found[part] / inner)
            (found[part] / inner).symlink_to(tools.locked("host", part) / inner)
        for name in ("python", "python.exe"):
            (found["python"] / name).unlink()
            program(found["python"] / name, INTERPRETER)
        program(found["python"] / "Lib/ensurepip/_bundled/pip-25-py3-none-any.whl", "")
        if "libuv" in found:
            installs = 'file(WRITE ${CMAKE_BINARY_DIR}/uv.dll "")\ninstall(FILES ${CMAKE_BINARY_DIR}/uv.dll TYPE BIN)'
            (found["libuv"] / "CMakeLists.txt").write_text(HEAD + installs)
        if "magma" in found:
            (found["magma"] / "unpacked").mkdir(exist_ok=True)
        if "mkl" in found:
            program(found["mkl"] / "Library/bin/libiomp5md.dll", "")
        if "oneapi" in selection.pins:
            self.windows.add_oneapi(release := ".".join(selection.pins["oneapi"].version.split(".")[:2]))
            program(self.windows.programs / f"Intel/oneAPI/compiler/{release}/bin/ocloc", "")
        return self

    def run(self, phase="test"):
        plan, work = planning.plan(self.selection, self.platform, phase)
        for probe in (probe for probe in plan.environment.probes if probe.component == "nvcc"):
            program(self.tools["cuda"] / "bin/nvcc.exe", f"print('release, V{probe.expect}')")
        if "sccache" in self.tools:
            shutil.copy(next(tools.conda("sccache").glob("bin/sccache")), self.tools["sccache"])
        said = []
        attached = {helper.name: store.ensure(helper, False) for helper in work.helpers if helper.name != "uv"}
        folders = replace(self.folders, attached=attached | {"uv": self.folders.tools / "uv"})
        program(self.folders.tools / "uv/scripts/uv", INSTALLER)
        result = execute(replace(plan, jobs=2, proofs={}), folders, said.append)
        self.log = b"".join(said).decode() + result.reason
        self.steps = {step.name: step.status for step in result.steps}
        return result

    def passes(self, phase="test"):
        assert self.run(phase).status == "passed", self.log


@pytest.fixture
def stand_in(user, windows, tmp_path, monkeypatch):
    for name, value in (windows.env | {"SCCACHE_DIR": str(tmp_path / "sccache"), "USE_CUDA": "leaked"}).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr("shutil.disk_usage", lambda _: type("Usage", (), {"free": 10**12}))
    with tempfile.TemporaryDirectory(prefix="s ") as source:  # short enough for every recipe
        yield StandIn(user, windows, Path(source), tmp_path)
