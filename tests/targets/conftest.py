import pytest

from tests.support import tools
from tests.support.wsman import WinRM


@pytest.fixture
def lab(user, tmp_path, tls, authority):
    """The host lab1. `lab.table()` is its part of toolchains.toml."""
    with WinRM(tmp_path / "lab", tools.powershell(), tls).running() as host:
        host.root = host.folder / "a r00t %x% & $y 根"
        user.env |= {"WINCHAIN_PASSWORD_LAB1": host.users["builder"], "WINCHAIN_RECONNECT_SECONDS": 10}

        def table(name="lab1", **changes):
            keys = {"winrm": host.url, "user": "builder", "ca": authority.file, "root": host.root} | changes
            lines = (
                f"{key} = {'true' if value is True else repr(str(value))}\n" for key, value in keys.items() if value
            )
            return f"[host.{name}]\n" + "".join(lines)

        host.table = table
        yield host
        host.drop_shells()
        assert host.violations == []
