"""PyTorch 2.6.0 from Debian's sources, with the real MSVC and MKL under Wine.

The main job takes about two hours on two cores. With PYTORCH_FOLDER set, it builds there, and goes on where it stopped.
"""

import os
import zipfile
from pathlib import Path

import pytest

from tests.support import reading, real_trees
from tests.support.user import User
from winchain.recipes.upstream import pytorch_tree

pytestmark = [pytest.mark.slow, pytest.mark.msvc, pytest.mark.linux]


@pytest.mark.timeout(12 * 3600)
def test_the_wheel_is_built_tested_and_packaged(short_folder):
    user = real_trees.pytorch_with_msvc(User(Path(os.environ.get("PYTORCH_FOLDER", short_folder))))
    user.nox("-s", "test-torch")
    report = user.report("torch")
    assert {"cpp", "smoke", "python"} <= {step["name"] for step in report["steps"] if step["status"] == "passed"}
    assert report["tests"]["passed"] > 700 and not report["tests"]["failed"]
    assert not [finding for finding in report["audit"] if finding["severity"] == "error"]
    (name,) = (name for name in user.json("package", "torch")["files"] if name.endswith(".whl"))
    with zipfile.ZipFile(user.root / "dist/torch/package" / name) as wheel:
        assert {"torch/lib/torch_cpu.dll", "torch/lib/libiomp5md.dll"} <= set(wheel.namelist())
    again = user.json("build", "torch", "--set", "test-timeout=100")
    assert {step["status"] for step in again["steps"]} == {"current"}


def test_the_recipe_lists_all_that_its_scripts_read(short_folder):
    user = real_trees.pytorch_with_msvc(User(short_folder))
    listed = [*pytorch_tree.SCRIPTS_READ, *pytorch_tree.WRITES, "build"]  # what the build wrote itself is no input
    names = reading.unlisted(user, "torch", user.root / "pytorch", listed)
    assert not names, names
