import psutil
import pytest

from tests.support.msvc import real_tree
from tests.support.user import User

_FILE = []


@pytest.fixture
def person(user, tmp_path):
    """Has the repository's projects, with the real MSVC as a folder in the toolchain `msvc`."""
    user.env["WINCHAIN_ACCEPT_LICENSES"] = "msvc"
    if not _FILE:
        first = User(tmp_path / "first").like_repository()
        first.edit('\nmsvc = "14.44.*"', f'\nmsvc = {{ version = "14.44.*", folder = "{real_tree()}" }}')
        first.lock()
        _FILE.append(first.text)
    return user.configure(_FILE[0])


@pytest.fixture
def left_running(user):
    """The live programs that a run in the user's folder started."""

    def find():
        found = []
        for process in psutil.process_iter(["cmdline", "cwd", "status"]):
            is_ours = str(user.root) in (process.info["cwd"] or "") or str(user.root.parent.name) in str(
                process.info["cmdline"]
            )
            if is_ours and process.info["status"] != psutil.STATUS_ZOMBIE:
                found.append(process)
        return found

    return find
