"""A real Docker engine and registry, on a private socket, in a network namespace that leads nowhere."""

import json
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager

from tests.support import tools
from winchain.store import downloads, places
from winchain.targets.installing import descriptions

PROGRAMS = ("dockerd", "docker", "docker-registry", "debootstrap", "unshare", "nsenter", "ip")
BRIDGE = "192.0.2.1"  # reserved for examples, and known only inside the namespace
REGISTRY = "127.0.0.1:5000"


def debian():
    """A small Debian with PowerShell 7, made once."""
    root = places.cache() / "tests" / "debian"
    if not (root / "usr/bin/pwsh").is_symlink():
        shutil.rmtree(root, ignore_errors=True)
        small = ("--variant=minbase", "--include=libssl3")  # .NET hashes with OpenSSL
        subprocess.run(["unshare", "--mount", "debootstrap", *small, "bookworm", root], check=True)
        shutil.rmtree(root / "var/cache/apt")
        shutil.copytree(tools.conda("powershell 7.*"), root / "opt/pwsh", symlinks=True)
        (root / "usr/bin/pwsh").symlink_to("/opt/pwsh/powershell/pwsh")
    return root


def until(ready, what):
    deadline = time.monotonic() + 120
    while not ready():
        assert time.monotonic() < deadline, f"waited in vain for {what}"
        time.sleep(0.2)


class Dockerd:
    def __init__(self, folder):
        self.folder, self.mirror = folder, folder / "mirror"
        self.address = f"unix://{folder}/docker.sock"
        self.env = {"DOCKER_HOST": self.address, "WINCHAIN_MIRROR": f"http://{BRIDGE}:8000"}

    def docker(self, *words, **options):
        argv = ["docker", "--host", self.address, *map(str, words)]
        return subprocess.run(argv, **{"check": True, "text": True, "stdout": subprocess.PIPE} | options).stdout

    def add_base(self, name, *changes):
        changes = ("ENV DOTNET_ROOT=/opt/pwsh/lib/dotnet DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1", *changes)
        with subprocess.Popen(["tar", "-C", debian(), "-c", "."], stdout=subprocess.PIPE) as tar:
            self.docker("import", *(f"--change={change}" for change in changes), "-", name, stdin=tar.stdout)

    def serve(self, files):
        for file, path in zip(files, downloads.fetch(files), strict=True):
            self._link(file, path)
        self._link(descriptions.LINUX_MICROMAMBA, tools.micromamba("linux-64"))

    def _link(self, file, path):
        (link := self.mirror / downloads.mirror_path(file)).parent.mkdir(parents=True, exist_ok=True)
        link.unlink(missing_ok=True)
        link.symlink_to(path)

    @contextmanager
    def _started(self, name, *argv):
        with (
            (self.folder / f"{name}.log").open("wb") as log,
            subprocess.Popen(list(map(str, argv)), stdin=subprocess.DEVNULL, stdout=log, stderr=log) as process,
        ):
            try:
                yield process
            finally:
                process.terminate()

    @contextmanager
    def running(self):
        folder = self.folder
        self.mirror.mkdir()
        settings = {"hosts": [self.address], "bip": f"{BRIDGE}/24", "iptables": False, "ip-masq": False}
        settings |= {key: str(folder / key) for key in ("data-root", "exec-root", "pidfile")}
        (folder / "daemon.json").write_text(json.dumps(settings))
        storage = {"filesystem": {"rootdirectory": str(folder / "registry")}}
        (folder / "registry.yml").write_text(
            json.dumps({"version": "0.1", "storage": storage, "http": {"addr": REGISTRY}})
        )
        isolated = ("unshare", "--net", "--mount", "sh", "-c", 'ip link set lo up && exec "$@"', "-")
        with ExitStack() as stack:
            daemon = stack.enter_context(
                self._started("dockerd", *isolated, "dockerd", "--config-file", folder / "daemon.json")
            )
            until(
                lambda: daemon.poll() is not None or self.docker("ps", check=False, stderr=subprocess.DEVNULL),
                "dockerd",
            )
            assert daemon.poll() is None, (folder / "dockerd.log").read_text()
            self.inside = ["nsenter", f"--net=/proc/{daemon.pid}/ns/net"]
            web = (sys.executable, "-m", "http.server", "--bind", BRIDGE, "--directory", self.mirror, 8000)
            stack.enter_context(self._started("mirror", *self.inside, *web))
            stack.enter_context(
                self._started("registry", *self.inside, "docker-registry", "serve", folder / "registry.yml")
            )
            yield self
        for large in ("data-root", "registry"):
            shutil.rmtree(folder / large, ignore_errors=True)
