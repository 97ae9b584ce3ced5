"""A Wine prefix with conda-forge's Python and PowerShell 7 for Windows, kept in the store."""

import os
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import requests

from tests.support import tools
from tests.support.web import Handler, Server
from winchain.config.pins import digest
from winchain.store import channels, downloads, places

PYTHON = r"C:\python\python.exe"
# Under Wine, PowerShell does nothing without a console. A terminal and a WinRM shell both have one.
_IN_A_CONSOLE = """
import subprocess, sys
sys.exit(subprocess.call(sys.argv[2], cwd=sys.argv[1], stdin=0, stdout=1, stderr=2, creationflags=subprocess.CREATE_NO_WINDOW))
"""


_WHOAMI = '#include <stdio.h>\nint main(void) { puts("Mandatory Label S-1-16-12288"); }'  # Wine's has no /groups


class _Relay(Handler):
    def do_GET(self):
        channel, _, rest = self.path[1:].partition("/")
        answer = requests.request(self.command, f"{channels.address(channel).rstrip('/')}/{rest}", timeout=300)
        self.reply(answer.status_code, answer.content)

    do_HEAD = do_GET


def on_z(path):
    return "Z:" + str(path).replace("/", "\\")


class Prefix:
    def __init__(self, wine):
        self.wine, self.folder = wine, places.cache() / "tests" / f"wine-{digest(os.path.realpath(wine))}"
        self.c = self.folder / "drive_c"
        shell = tools.conda("powershell 7.*", "win-64") / "powershell"
        shutil.copy(shell / "pwsh.exe", shell / "powershell.exe")
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(("WINCHAIN_", "PYTEST_"))}
        self.env |= {"WINEPREFIX": str(self.folder), "WINEDEBUG": "-all", "WINEPATH": on_z(shell), "LANG": "C.UTF-8"}
        self.env |= {
            "WINEDLLOVERRIDES": "mshtml,winemenubuilder.exe=d;whoami.exe=n;vcruntime140,vcruntime140_1,msvcp140=n,b",
            "POWERSHELL_TELEMETRY_OPTOUT": "1",
        }
        self.env |= {"POWERSHELL_UPDATECHECK": "Off"}

    def argv(self, line, folder="C:\\"):
        return [self.wine, PYTHON, "-I", "-c", _IN_A_CONSOLE, folder, line]

    def run(self, *words, folder="C:\\"):
        """Its output goes where the test's does."""
        argv = self.argv(subprocess.list2cmdline(words), folder)
        with subprocess.Popen(
            argv, env=self.env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        ) as it:
            it.stdin.close()
            for line in it.stdout:
                print(line.decode(errors="replace").rstrip(), flush=True)
        assert it.returncode == 0, words

    @contextmanager
    def running(self):
        """With an idle prompt, for the reason that runner/wine.py gives."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with (
            Server(_Relay).running() as relay,
            subprocess.Popen(
                [self.wine, "cmd", "/d", "/k", "start /wait rundll32 & echo up"],
                env=self.env | {"WINEDLLOVERRIDES": "mscoree," + self.env["WINEDLLOVERRIDES"]},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
            ) as idle,
        ):
            assert idle.stdout.readline().strip() == b"up"
            # Wine fails a certificate whose revocation it cannot check, so this machine's Python fetches for rattler.
            self.env["CONDA_CHANNEL_ALIAS"] = relay.url
            self._furnish()
            yield self

    def _furnish(self):
        if Path(self.c, "python/python.exe").exists():
            return
        whoami = [tools.mingw("gcc"), "-x", "c", "-", "-o", self.c / "windows/system32/whoami.exe"]
        subprocess.run(whoami, input=_WHOAMI, text=True, check=True)
        paths = downloads.fetch(tools.pins("portable")["python"].files_for("win-64"))
        (self.c / "python.txt").write_text("\n".join(["@EXPLICIT", *map(on_z, paths)]))
        create = [
            "create",
            "--yes",
            "--quiet",
            "--no-rc",
            "--offline",
            "--always-copy",
            "-r",
            "C:/m",
            "-p",
            "C:/python",
        ]
        subprocess.run(
            [self.wine, tools.micromamba("win-64"), *create, "-f", "C:/python.txt"], env=self.env, check=True
        )
        shutil.rmtree(self.c / "m")
