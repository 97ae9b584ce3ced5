"""Runs a compiler cache server for one run alone, so that its settings and counts are that run's."""

from __future__ import annotations

import hashlib
import json
import os
import re
import socket
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from winchain.agent.runner import environment, masking, processes
from winchain.agent.runner.context import RunContext
from winchain.agent.services import embedding
from winchain.errors import Refusal

_FOR_CLIENTS = ("SCCACHE_RECACHE", "SCCACHE_C_CUSTOM_CACHE_BUSTER", "SCCACHE_EXTRAFILES")
_FLAGS = ("CL", "_CL_", "NVCC_*_FLAGS")


def _digest(flags: Mapping[str, str], users: str) -> str:
    """Return a digest of the compilers' flags, without those that map this run's folders and so differ in every clone."""
    texts = {name: re.sub(r'"@[^"]*/paths.rsp"', "", value) for name, value in flags.items()}
    return hashlib.sha256(repr([sorted(texts.items()), users]).encode(errors="replace")).hexdigest()[:16]


def _without_credentials(said: bytes, settings: Mapping[str, str]) -> str:
    credentials = environment.matching(settings, ("*KEY*", "*TOKEN*", "*SECRET*", "*PASSWORD*", "*CONNECTION_STRING*"))
    secrets = masking.Secrets([*credentials.values(), *masking.passwords_in(settings.values())])
    return secrets.mask(said.decode(errors="replace").strip())


@contextmanager
def server(context: RunContext, compiler_variables: Mapping[str, str], counts: dict[str, int]) -> Iterator[None]:
    """Run the server, which alone gets the back end's settings.

    `compiler_variables` go into the cache key, as sccache ignores them.
    """
    shell, setup = context.shell, context.plan.environment
    settings = environment.matching(os.environ, setup.cache_env)
    shell.env |= environment.matching(settings, _FOR_CLIENTS)
    flags = environment.matching(compiler_variables, _FLAGS)
    if embedding.any_source_embeds(context.inputs):  # any input may be that file, or what it is made from
        flags["the inputs"] = context.inputs.state()
    shell.env["SCCACHE_C_CUSTOM_CACHE_BUSTER"] = _digest(flags, shell.get("SCCACHE_C_CUSTOM_CACHE_BUSTER"))
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    shell.env["SCCACHE_SERVER_PORT"] = str(port)
    # Generated headers would otherwise put the build folder's path into every cache key.
    settings.setdefault("SCCACHE_BASEDIRS", os.pathsep.join(shell.places[name] for name in ("work", "source")))
    foreground = {"SCCACHE_START_SERVER": "1", "SCCACHE_NO_DAEMON": "1"}
    tree = processes.ProcessTree(["sccache"], settings | shell.env | foreground, Path(shell.places["work"]))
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
                    f"sccache did not start: {_without_credentials(b''.join(said), settings)}\n"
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
