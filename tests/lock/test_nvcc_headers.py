"""The rule on nvcc, against a preprocessor run on NVIDIA's own host_config.h."""

import re
import subprocess
import zipfile

import pytest

from tests.support import tools
from winchain.config import model
from winchain.config.pins import Pin
from winchain.config.text import Document
from winchain.lock.rules import Rules

WHEELS = {
    **dict.fromkeys(["11.7", "11.8"], "nvidia-cuda-nvcc-cu11"),
    **dict.fromkeys(["12.1", "12.3", "12.4", "12.9"], "nvidia-cuda-nvcc-cu12"),
    **dict.fromkeys(["13.0", "13.1", "13.2", "13.5"], "nvidia-cuda-crt"),
}


@pytest.mark.parametrize("cuda", WHEELS)
def test_the_rule_agrees_with_the_header(user, tmp_path, cuda):
    with zipfile.ZipFile(tools.windows_wheel(f"{WHEELS[cuda]}=={cuda}.*")) as wheel:
        header = wheel.read(next(name for name in wheel.namelist() if name.endswith("crt/host_config.h")))
    (tmp_path / "host_config.h").write_bytes(header)
    for system_header in re.findall(r"#include <(\w+\.h)>", header.decode()):
        (tmp_path / system_header).touch()
    user.configure('[toolchain.t]\nvs = "*"\ncuda = "*"\n')
    rules = Rules.of(model.load(Document.read(user.file)).toolchains["t"], [])
    verdicts = set()
    for toolset in (0, 9, 10, 16, 19, 20, 29, 30, 39, 40, 44, 49, 50, 52, 59, 60):
        defines = ["-undef", "-D__CUDACC__", "-D_WIN32", f"-D_MSC_VER={1900 + toolset}"]
        command = [tools.mingw("gcc"), "-E", "-nostdinc", "-I.", *defines, "host_config.h"]
        said = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False).stderr
        refused = bool(re.search(r"#error -- unsupported Microsoft Visual Studio", said))
        broken = rules.clashes({"cuda": Pin(cuda), "vs": Pin("17.14.0", toolset=f"14.{toolset}")})
        assert any(rule.id == "nvcc-msvc" for rule in broken) == refused, (toolset, said)
        verdicts.add(refused)
    assert verdicts == {True, False}
