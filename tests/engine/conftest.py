import os
import shutil
import tempfile
from pathlib import Path

import pytest

from tests.support.dockerd import PROGRAMS, Dockerd
from tests.support.user import REPOSITORY
from winchain.lock.workspace import Workspace


@pytest.fixture(scope="session")
def dockerd():
    if (missing := [name for name in PROGRAMS if not shutil.which(name)]) or os.geteuid():
        pytest.fail(f"These checks need root, and {', '.join(missing or PROGRAMS)} on PATH.", pytrace=False)
    wanted, pins = Workspace.open(REPOSITORY).toolchain_pins("portable-image")
    with Dockerd(Path(tempfile.mkdtemp(prefix="engine-"))).running() as engine:  # short, for the sockets in it
        engine.base = wanted.wants["linux"].value
        engine.add_base(engine.base)
        engine.serve([file for pin in pins.values() for file in pin.files_for("linux-64")])
        yield engine


@pytest.fixture
def join(dockerd):
    """Moves a user into the engine's network, once the lock is written."""
    joined = []

    def move(user):
        user.launcher, user.env = dockerd.inside, user.env | dockerd.env
        joined.append(user)
        return user

    yield move
    for user in joined:
        user.winchain("clean", "--on", "docker")
