"""A toolchains.toml that a release wrote still opens whole, and builds. Never change these files to make a test pass."""

import subprocess
from pathlib import Path

import pytest

from tests.support.projects import ONE_PROGRAM
from tests.support.user import REPOSITORY

HERE = Path(__file__).parent


def released(commit):
    """88a90c2.toml has every key of schema 1. Later releases are held to the file that they had."""
    if (HERE / f"{commit}.toml").exists():
        return (HERE / f"{commit}.toml").read_bytes()
    shown = subprocess.run(
        ["git", "show", f"{commit}:toolchains.toml"], cwd=REPOSITORY, capture_output=True, check=False
    )
    if shown.returncode:
        pytest.skip("needs the repository's history")
    return shown.stdout


@pytest.mark.gcc
@pytest.mark.parametrize(("commit", "toolchain"), [("88a90c2", "cross"), ("f4dec7f", "host"), ("10cba9e", "host")])
def test_it_is_current_and_every_project_has_a_plan_and_it_builds(user, commit, toolchain):
    user.configure(released(commit)).write("own_recipe.py", (HERE / "own_recipe.py").read_bytes())
    user.lock()
    assert user.file.read_bytes() == released(commit)
    sessions = [f"test-{name}" for name in user.data["project"]]
    assert user.nox("-s", *sessions, "--", "--dry-run").err.count("was successful") == len(sessions)
    user.cmake_lists(ONE_PROGRAM)
    user.write("src/m.c", "int main(void) { return 0; }")
    user.append(f'[project.new]\nrecipe = "cmake"\ntoolchain = "{toolchain}"\nsource.path = "src"')
    assert user.json("build", "new", "--on=local")["sha256"]
