"""Virtual environments, pip and pytest, as the wheel, PyTorch and PaddlePaddle recipes call them."""

import os
import subprocess
import sys

import pytest

from winchain.agent.runner.environment import Shell
from winchain.recipes import venv

pytestmark = pytest.mark.windows


def test_a_wheel_is_built_and_tested_from_locked_requirements(user):
    user.write("my src/pyproject.toml", '[project]\nname = "small"\nversion = "1"\n')
    user.write("my src/small.py", "ANSWER = 42\n")
    user.write(
        "my src/tests/test_it.py", "import small\ndef test_it():\n    assert 'site-packages' in small.__file__\n"
    )
    user.configure("""
        [toolchain.t]
        platforms = ["win-64"]
        python = "3.12.*"
        requirements = ["setuptools", "pytest"]

        [project.small]
        recipe = "wheel"
        toolchain = "t"
        source = { path = "my src" }
    """).lock()
    report = user.json("test", "small", "--locked")
    assert (report["tests"]["passed"], report["artifacts"]) == (1, {"wheel": ["wheels/small-1-py3-none-any.whl"]})


def test_pytest_runs_without_a_projects_settings(user):
    user.write("conftest.py", "raise SystemExit")
    user.write("test_it.py", "def test_it(): pass")
    alone = Shell({"null": os.devnull, "build": user.root.as_posix()}).argv(venv.alone("@{build}", "test_it.py"))
    assert "1 passed" in subprocess.check_output([sys.executable, "-m", "pytest", *alone], text=True)
