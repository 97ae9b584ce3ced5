import os
import signal
import ssl
import sys
import tempfile
from pathlib import Path

import pytest
import trustme

from tests.support import tools
from tests.support.user import SHARED, User
from tests.support.web import Site
from tests.support.windows import Windows

os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # hundreds of commands would each compile the package again
for name in list(os.environ):
    if name.startswith(("GITHUB_", "DOCKER_", "SCCACHE_")) or (name.startswith("WINCHAIN_") and "CACHE" not in name):
        del os.environ[name]
os.environ["WINCHAIN_WINE"] = "off"
# A background job ignores Ctrl-C, and nohup SIGHUP. Children inherit that, but get the default in place of a handler.
for name in ("SIGINT", "SIGQUIT", "SIGHUP", "SIGTERM"):
    if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) == signal.SIG_IGN:
        signal.signal(getattr(signal, name), lambda *_: None)


@pytest.fixture
def user(tmp_path):
    """Shares the real store, so that the compilers are downloaded once."""
    person = User(tmp_path / "my project")
    person.env["WINCHAIN_SETTINGS"] = tmp_path / "settings"
    if sys.platform == "win32":  # builds would otherwise pile up in C:\wc
        person.env["WINCHAIN_WORK"] = tmp_path / "w"
    return person


@pytest.fixture
def newcomer(user, tmp_path):
    """A user with an empty store."""
    user.env["WINCHAIN_CACHE"] = tmp_path / "store"
    return user


@pytest.fixture
def short_folder():
    """For the programs that refuse a long path."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        yield Path(folder)


@pytest.fixture
def site():
    with Site().running() as server:
        yield server


@pytest.fixture
def mirror(site, newcomer):
    newcomer.env["WINCHAIN_MIRROR"] = site.url
    return site


@pytest.fixture(scope="session")
def authority(tmp_path_factory):
    ca = trustme.CA()
    ca.file = tmp_path_factory.mktemp("tls") / "ca.pem"
    ca.cert_pem.write_to_path(ca.file)
    return ca


@pytest.fixture
def tls(authority):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    return context


@pytest.fixture
def shared():
    if not SHARED.is_dir():
        pytest.skip("the reference material is not beside this checkout")
    return SHARED


def pytest_collection_modifyitems(items):
    for item in items:
        if any(map(item.get_closest_marker, ("slow", "vendor", "msvc", "wine", "engine"))):
            item.add_marker(
                pytest.mark.timeout(3 * 3600 if "wine" in item.keywords or "slow" in item.keywords else 900)
            )


def pytest_runtest_setup(item):
    if item.get_closest_marker("linux") and sys.platform != "linux":
        pytest.skip("needs Linux")
    if item.get_closest_marker("windows") and sys.platform != "win32":
        pytest.skip("needs Windows; `nox -s check-wine` runs it")
    if item.get_closest_marker("gcc"):
        tools.need_gcc()


@pytest.fixture
def windows(tmp_path):
    return Windows(tmp_path / "windows")
