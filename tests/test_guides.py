"""Each guide leads from an empty folder to its result, with its Windows tests really run."""

import json

import pytest

from tests.support import torch_extension
from tests.support.guides import follow

pytestmark = [pytest.mark.long, pytest.mark.linux]


@pytest.mark.parametrize("guide", ["cmake.md", "wheels.md", "ci.md", "release.md", "crash.md"])
def test_a_guide_leads_to_its_result(user, guide):
    results = follow(user, guide)
    assert results and [name for name in results if not (user.root / name).exists()] == []
    reports = [json.loads(path.read_bytes()) for path in user.root.glob("dist/*/report.json")]
    tested = [report for report in reports if report["phase"] == "test"]
    assert tested and all(report["tests"]["passed"] and not report["tests"]["skipped"] for report in tested)


def test_the_guide_to_pytorch_gets_as_far_as_it_can_without_windows(user):
    follow(user, "pytorch-xpu.md")
    assert "oneapi" in user.pins("xpu")


@pytest.mark.slow
@pytest.mark.msvc
def test_the_guide_to_an_extension_of_torch_builds_its_kernel_with_nvcc(user, site):
    (wheel,) = torch_extension.build(user, site)
    assert user.report("twice-windows")["tests"] == {"passed": 1, "failed": 0, "skipped": 1}
    assert b".nv_fatb" in torch_extension.module_of(user.root / wheel)
    log = user.read("dist/twice-windows/logs/wheel.log")
    assert "Error checking compiler version" not in log and "Traceback" not in log
