"""conda-forge's sshd on loopback, with keys of its own, and a relay that can cut its connections."""

import getpass
import os
import socket
import socketserver
import subprocess
import threading
from contextlib import contextmanager, suppress

from tests.support import tools
from tests.support.dockerd import until


def program(name):
    return tools.conda("openssh") / "bin" / name


def sftp_server():
    return tools.conda("openssh") / "libexec/sftp-server"


def new_key(path):
    subprocess.run([program("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", path], check=True)
    return path.with_suffix(".pub").read_text()


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Sshd:
    """`config` is the client's file. In it, the name `lab` leads to this server."""

    def __init__(self, folder, settings="", sftp=True):
        folder.mkdir()
        self.folder, self.root, self.config = folder, folder / "a r00t %x% & $y '根", folder / "ssh_config"
        with socket.create_server(("127.0.0.1", 0)) as spare:
            self.port = spare.getsockname()[1]
        (folder / "authorized_keys").write_text(new_key(folder / "user"))
        (folder / "known_hosts").write_text(f"lab {new_key(folder / 'host')}")
        (folder / "sshd_config").write_text(
            f"ListenAddress 127.0.0.1:{self.port}\nHostKey {folder}/host\nAuthorizedKeysFile {folder}/authorized_keys\n"
            f"StrictModes no\nPasswordAuthentication no\nPerSourcePenalties no\nPidFile none\n"
            f"{f'Subsystem sftp {sftp_server()} -d {folder}' if sftp else ''}\n{settings}\n"
        )
        self.reach_at(self.port)

    def reach_at(self, port, more=""):
        self.config.write_text(
            f"{more}\nHost *\nHostName 127.0.0.1\nPort {port}\nHostKeyAlias lab\nUser {getpass.getuser()}\n"
            f"IdentityFile {self.folder}/user\nIdentitiesOnly yes\nIdentityAgent none\n"
            f"UserKnownHostsFile {self.folder}/known_hosts\nGlobalKnownHostsFile none\n"
        )

    def table(self, name="lab1"):
        return f'[host.{name}]\nssh = "lab"\nssh-config = "{self.config}"\nroot = "{self.root}"\n'

    def _as_root(self):
        """sshd then wants an account and an empty folder of its own. It gets them in mounts that only it sees."""
        (self.folder / "passwd").write_text(f"root:x:0:0::{self.folder}:/bin/sh\nsshd:x:999:65534::/:/bin/false\n")
        script = 'mount --bind "$0" /etc/passwd && mount -t tmpfs none /var && mkdir /var/empty && exec "$@"'
        return ["unshare", "--mount", "sh", "-c", script, self.folder / "passwd"]

    @contextmanager
    def running(self):
        argv = [
            *(() if os.geteuid() else self._as_root()),
            program("sshd"),
            "-D",
            "-e",
            "-f",
            self.folder / "sshd_config",
        ]
        with (self.folder / "log").open("w") as log, subprocess.Popen(argv, stderr=log) as server:
            try:
                until(lambda: server.poll() is not None or _listens(self.port), "sshd")
                assert server.poll() is None, (self.folder / "log").read_text()
                yield self
            finally:
                server.terminate()


class _Passage(socketserver.BaseRequestHandler):
    def handle(self):
        with socket.create_connection(("127.0.0.1", self.server.target)) as far:
            for end in (far, self.request):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            back = threading.Thread(target=self.carry, args=(far, self.request, far), daemon=True)
            back.start()
            self.carry(self.request, far, far)
            back.join()

    def carry(self, source, sink, far):
        trouble = None
        with suppress(OSError):
            while (block := source.recv(2**15)) and not (trouble := self.server.trouble(block, sink is far)):
                sink.sendall(block)
        if trouble == "vanish":  # as when a laptop leaves the network: the server hears nothing
            self.server.left_open.append(far.dup())
        for end in [self.request] if self.server.left_open else [self.request, far]:
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)


class Relay(socketserver.ThreadingTCPServer):
    """`trouble` sees each block and whether it goes to the server, and may answer "cut" or "vanish"."""

    daemon_threads = True

    def __init__(self, target, trouble):
        super().__init__(("127.0.0.1", 0), _Passage)
        self.target, self.trouble, self.left_open = target, trouble, []
        self.port = self.server_address[1]

    @contextmanager
    def running(self):
        threading.Thread(target=self.serve_forever, daemon=True).start()
        try:
            yield self
        finally:
            self.shutdown()
            self.server_close()
            for end in self.left_open:
                with end, suppress(OSError):
                    end.shutdown(socket.SHUT_RDWR)
