"""The first mistakes with Docker, against the real SDK."""

import os
import subprocess
import zipfile

import pytest

from tests.support import tools
from tests.support.engine import Engine as Server
from tests.support.sshd import Sshd
from tests.support.sshd import program as openssh
from tests.support.user import REPOSITORY
from tests.support.windows import program
from winchain.agent.services import wine, wine_server
from winchain.store import downloads, solving
from winchain.targets.images.engine import Engine

pytestmark = pytest.mark.linux
# What `docker system dial-stdio` does.
DIAL = """
import os, socket, threading
far = socket.create_connection(("127.0.0.1", {port}))
def forward():
    while block := os.read(0, 65536):
        far.sendall(block)
    os._exit(0)
threading.Thread(target=forward, daemon=True).start()
while block := far.recv(65536):
    os.write(1, block)
"""
STOPPED = r"""
import sys
sys.path[:0] = sys.argv[1:]
import site; site.addsitedir(sys.argv[1])
from winchain.errors import Refused
from winchain.targets.images.engine import Engine
try:
    Engine.connect("npipe:////./pipe/winchain-test-no-engine")
except Refused as error:
    print(error)
"""


@pytest.mark.long
def test_an_engine_is_reached_over_ssh(tmp_path, monkeypatch):
    with Server(tmp_path / "engine", "linux").running() as server:
        dial = program(tmp_path / "dial", DIAL.format(port=server.address.rpartition(":")[2]))
        with Sshd(tmp_path / "sshd", f"ForceCommand {dial}").running() as sshd:
            real = str(openssh("ssh"))
            program(
                tmp_path / "bin/ssh",
                f"import os, sys; os.execv({real!r}, ['ssh', '-F', {str(sshd.config)!r}, *sys.argv[1:]])",
            )
            monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")
            engine = Engine.connect(f"ssh://lab:{sshd.port}")
            engine.api.close()
    assert engine.system == "linux"


@pytest.mark.slow
def test_a_stopped_engine_on_windows_is_named_as_that(tmp_path):
    """With the SDK's named pipe and pywin32, under Wine."""
    needed = ["docker", "platformdirs", "packaging", "rich", "truststore", "filelock", "tomlkit"]
    for wheel in downloads.fetch(solving.wheels(needed, "win-64", "3.12")):
        with zipfile.ZipFile(wheel) as archive:
            archive.extractall(tmp_path)
    locked = wine.pinned(tools.locked("portable", "wine"))
    python = tools.for_windows("msvc", "python") / "python.exe"
    argv = [locked.program, python, "-B", "-c", STOPPED, wine.on_drive(tmp_path), wine.on_drive(REPOSITORY / "src")]
    with wine_server.services(locked.program, locked.env):
        said = subprocess.check_output(argv, env=locked.env, stdin=subprocess.PIPE, text=True)
    assert "No Docker engine answers" in said
    assert "Start Docker" in said
