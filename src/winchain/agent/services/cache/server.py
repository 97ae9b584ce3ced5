"""Runs sccache's server for one run alone, so that its settings and counts are that run's."""

from __future__ import annotations

import hashlib
import json
import os
import re
import socket
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from winchain.agent.runner import environment, masking, processes
from winchain.agent.runner.context import RunContext
from winchain.agent.services.cache import embedding, fronts
from winchain.errors import Refusal
from winchain.plan import PATH_MAP

_FOR_CLIENTS = ("SCCACHE_RECACHE", "SCCACHE_C_CUSTOM_CACHE_BUSTER", "SCCACHE_EXTRAFILES")
_FOR_THIS_DISK = ("SCCACHE_DIR", "SCCACHE_CACHE_SIZE")
_FLAGS = ("CL", "_CL_", "NVCC_*_FLAGS")
_SECONDS_TO_START = 20


class _DidNotStart(Refusal):
    """Says that the server ended or hung before it listened, as it does when its back end is down."""


def _key_of_the_run(context: RunContext, compiler_variables: Mapping[str, str]) -> str:
    """Return a digest of what decides every object of this run, and what sccache does not look at."""
    flags = environment.matching(compiler_variables, _FLAGS)
    parts = {name: re.sub(rf'"@[^"]*/{PATH_MAP}"', "", value) for name, value in flags.items()}
    parts["the user's"] = context.shell.get("SCCACHE_C_CUSTOM_CACHE_BUSTER")
    if "nvcc" in context.shell.found and embedding.any_source_embeds(context.inputs):
        parts["the inputs"] = context.inputs.state()  # any of them may be that file, or what it is made from
    return hashlib.sha256(repr(sorted(parts.items())).encode(errors="replace")).hexdigest()[:16]


def _folders_to_ignore(context: RunContext) -> dict[str, str]:
    """Return the setting that keeps the run's folders out of the keys, if cl is told to keep them out of the objects."""
    if PATH_MAP not in context.plan.files or context.plan.cl_front == "none":
        return {}
    mapped = ("work", "source", "source-parent", "tools")
    return {"SCCACHE_BASEDIRS": os.pathsep.join(context.shell.places[name] for name in mapped)}


def _without_credentials(said: bytes, settings: Mapping[str, str]) -> str:
    credentials = environment.matching(settings, ("*KEY*", "*TOKEN*", "*SECRET*", "*PASSWORD*", "*CONNECTION_STRING*"))
    secrets = masking.Secrets([*credentials.values(), *masking.passwords_in(settings.values())])
    return secrets.mask(" ".join(said.decode(errors="replace").split()))


def _listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def _started(context: RunContext, settings: Mapping[str, str]) -> Iterator[None]:
    """Have a server with these settings listen for the block. No step gets the settings."""
    env = context.shell.env
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    env["SCCACHE_SERVER_PORT"] = str(port)
    own = {**_folders_to_ignore(context), **settings, **env, "SCCACHE_START_SERVER": "1", "SCCACHE_NO_DAEMON": "1"}
    tree = processes.ProcessTree(["sccache"], own, Path(context.shell.places["work"]))
    stream = tree.process.stdout
    assert stream
    said: list[bytes] = []
    reader = threading.Thread(target=lambda: said.append(stream.readall()), daemon=True)  # type: ignore[attr-defined]
    reader.start()
    try:
        deadline = time.monotonic() + _SECONDS_TO_START
        while not _listening(port):
            if tree.process.poll() is not None or time.monotonic() > deadline:
                reader.join(1)
                why = _without_credentials(b"".join(said), settings) or f"no answer in {_SECONDS_TO_START} s"
                raise _DidNotStart(f"sccache did not start: {why}\nCheck the SCCACHE_* variables and the credentials.")
            time.sleep(0.01)
        yield
    finally:
        tree.end()


def _count(context: RunContext, counts: dict[str, int]) -> None:
    """Stop the server, and add its hits and misses to `counts`."""
    env = context.shell.env
    code, text = processes.output(["sccache", "--show-stats", "--stats-format=json"], env)
    if code != 0:
        return
    stats = json.loads(text)["stats"]
    counts.update({kind: sum(stats[f"cache_{kind}"]["counts"].values()) for kind in ("hits", "misses")})
    if counts["misses"] > stats["cache_writes"] + stats["cache_write_errors"]:
        processes.output(["sccache", "--stop-server"], env)  # lets it finish its uploads
    if stats["cache_write_errors"] or stats["cache_read_errors"] or stats["cache_timeouts"]:
        context.warn(
            f"sccache could not store {stats['cache_write_errors']} of the objects, and could not look up "
            f"{stats['cache_read_errors'] + stats['cache_timeouts']}. Its back end may be down, full or read-only. "
            "That only costs time."
        )


@contextmanager
def running(context: RunContext, compiler_variables: Mapping[str, str], counts: dict[str, int]) -> Iterator[None]:
    """Have the block's compiles go through sccache. If its back end does not answer, it uses this machine's disk."""
    env, settings = context.shell.env, environment.matching(os.environ, context.plan.environment.cache_env)
    env |= environment.matching(settings, _FOR_CLIENTS)
    env["SCCACHE_C_CUSTOM_CACHE_BUSTER"] = _key_of_the_run(context, compiler_variables)
    env["SCCACHE_IGNORE_SERVER_IO_ERROR"] = "1"  # a client whose server dies then compiles by itself
    with ExitStack() as stack:
        try:
            stack.enter_context(_started(context, settings))
        except _DidNotStart as error:
            context.warn(f"{error}\nThis run uses a cache on this machine's disk instead.")
            stack.enter_context(_started(context, environment.matching(settings, _FOR_THIS_DISK)))
        fronts.put_in_place(context)
        yield
        _count(context, counts)
