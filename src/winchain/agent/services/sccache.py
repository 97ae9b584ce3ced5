"""A compiler cache server that belongs to one run, so that its settings and counts are this run's."""

from __future__ import annotations

import json
import os
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from winchain.agent.runner import processes
from winchain.agent.runner.environment import Shell
from winchain.errors import Refusal


@contextmanager
def server(shell: Shell, counts: dict[str, int]) -> Iterator[None]:
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    shell.env["SCCACHE_SERVER_PORT"] = str(port)
    # Generated headers would otherwise put the build folder's path into every cache key.
    shell.env.setdefault("SCCACHE_BASEDIRS", os.pathsep.join(shell.places[name] for name in ("work", "source")))
    foreground = {"SCCACHE_START_SERVER": "1", "SCCACHE_NO_DAEMON": "1"}
    tree = processes.Tree(["sccache"], shell.env | foreground, Path(shell.places["work"]))
    stream = tree.process.stdout
    assert stream
    said: list[bytes] = []
    reader = threading.Thread(target=lambda: said.append(stream.readall()), daemon=True)  # type: ignore[attr-defined]
    reader.start()
    try:
        deadline = time.monotonic() + 60
        while not _listening(port):
            if tree.process.poll() is not None or time.monotonic() > deadline:
                reader.join(1)
                raise Refusal(
                    f"sccache did not start: {b''.join(said).decode(errors='replace').strip()}\n"
                    "Check the SCCACHE_* variables and the back end's credentials."
                )
            time.sleep(0.01)
        yield
        code, text = processes.output(["sccache", "--show-stats", "--stats-format=json"], shell.env)
        if code == 0:
            stats = json.loads(text)["stats"]
            counts.update({kind: sum(stats[f"cache_{kind}"]["counts"].values()) for kind in ("hits", "misses")})
        if counts.get("misses"):
            processes.output(["sccache", "--stop-server"], shell.env)  # lets it finish its uploads
    finally:
        tree.end()


def _listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
