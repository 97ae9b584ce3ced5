"""Other people's Python packages, from `winchain init` to a tested Windows wheel, with no patch."""

import json
import zipfile

import pytest

from tests.support import real_trees
from tests.support.real_trees import adopted

pytestmark = [pytest.mark.slow, pytest.mark.msvc, pytest.mark.linux]


def members(user, project):
    (wheel,) = user.root.glob(f"dist/{project}/wheels/*win_amd64.whl")
    with zipfile.ZipFile(wheel) as archive:
        return archive.namelist()


def test_psutil(user):
    assert real_trees.psutil_with_msvc(user).json("test", "psutil-windows")["tests"]["passed"] > 50


def test_contourpy(user):
    assert adopted(user, "contourpy").json("test", "contourpy-windows")["tests"]["passed"] > 0


def test_earcut(user):
    user = adopted(user, "mapbox-earcut")
    assert user.json("test", "mapbox-earcut-windows")["tests"]["passed"] > 0
    assert "mapbox_earcut/_core.pyi" in members(user, "mapbox-earcut-windows")


def test_pyyaml(user):
    user = adopted(user, "pyyaml")
    user.edit("[toolchain.msvc]", '[toolchain.msvc]\nlibraries = ["yaml"]')
    user.lock()
    assert user.json("test", "pyyaml-windows")["tests"]["passed"] > 2000


def test_bottleneck(user):
    assert adopted(user, "bottleneck").json("test", "bottleneck-windows")["tests"]["passed"] > 200


def test_numpy(user):
    """Without a BLAS library and without the variants for newer processors, and a part of its 50,000 tests."""
    user = adopted(user, "numpy")
    modules = ["numpy.linalg.tests.test_regression", "numpy.fft", "numpy._core.tests.test_numeric"]
    settings = 'options.config-settings.setup-args = ["-Dallow-noblas=true", "-Dcpu-dispatch=none"]'
    user.set("numpy-windows", settings, f"options.test-args = {json.dumps(['--pyargs', *modules])}")
    assert user.json("test", "numpy-windows")["tests"]["passed"] > 1000
