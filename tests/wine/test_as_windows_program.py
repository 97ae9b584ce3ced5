"""winchain itself under a Windows Python, installed as the README says."""

import os
import shlex
import shutil

import pytest

from tests.support.repositories import git
from tests.support.user import REPOSITORY, User
from tests.support.wine import PYTHON

pytestmark = pytest.mark.wine
CLONE = r"C:\my clone"
VENV = rf"{CLONE}\.venv\Scripts"


@pytest.fixture(scope="session")
def clone(prefix):
    folder = prefix.c / "my clone"
    project = folder / "pyproject.toml"
    current = (folder / "installed").exists() and project.read_bytes() == (REPOSITORY / project.name).read_bytes()
    names = git(REPOSITORY, "ls-files", "-z", "--cached", "--others", "--exclude-standard").strip("\0").split("\0")
    for top in {name.partition("/")[0] for name in names}:
        shutil.rmtree(folder / top, ignore_errors=True)
    for name in (name for name in names if (REPOSITORY / name).exists()):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(REPOSITORY / name, folder / name)
    if not current:
        (folder / "installed").unlink(missing_ok=True)
        prefix.run(PYTHON, "-m", "venv", ".venv", folder=CLONE)
        prefix.run(rf"{VENV}\pip.exe", "install", "--quiet", "-e", ".[dev]", folder=CLONE)
        (folder / "installed").touch()
    return folder


def test_provision_and_then_the_demo_on_another_drive(prefix, clone, demo_with_msvc, tmp_path):
    drive = prefix.folder / "dosdevices/d:"
    drive.unlink(missing_ok=True)
    drive.symlink_to(tmp_path)
    user = demo_with_msvc(User(tmp_path / "projekt ü"))
    there = rf"D:\{user.root.name}"
    prefix.run(rf"{VENV}\winchain.exe", "provision", "t", "--yes", "--accept-licenses", folder=there)
    prefix.run(rf"{VENV}\winchain.exe", "doctor", "t", folder=there)
    prefix.run(rf"{VENV}\nox.exe", "-s", "test-app", folder=there)
    assert user.report("app")["tests"] == {"passed": 5, "failed": 0, "skipped": 0}
    prefix.run(rf"{VENV}\invoke.exe", "clean", folder=there)
    assert not (user.root / "dist/app").exists()


def test_the_whole_suite(prefix, clone):
    """WINE_PYTEST_ADDOPTS chooses among its tests."""
    chosen = shlex.split(os.environ.get("WINE_PYTEST_ADDOPTS", ""))
    prefix.run(rf"{VENV}\pytest.exe", "--tb=short", *chosen, folder=CLONE)
