"""The runner's command line in a container or on a host.

A request is one line of JSON on standard input, so no user's text and no secret is on a command line.
Every request can be repeated without harm.
"""

from __future__ import annotations

import gzip
import json
import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from winchain.agent.jobs import jobs, session, transfer
from winchain.agent.jobs.received import Received
from winchain.agent.runner import in_place
from winchain.agent.runner.prompt import interact
from winchain.errors import Refusal
from winchain.files import manifests
from winchain.files.disk import read_state, remove, write_text
from winchain.files.locks import exclusive
from winchain.plan import Plan, Result

REFUSED, AGAIN = 2, 3  # exit codes
_ROOT = Path(sys.argv[0]).absolute().parent


def _send(block: bytes) -> None:
    sys.stdout.buffer.write(block)
    sys.stdout.buffer.flush()


def _send_heartbeats(seconds: float) -> None:
    """Write an empty line to standard error at intervals, to tell the client that a silent request is still running."""
    with suppress(OSError):
        while True:
            time.sleep(seconds)
            os.write(sys.stderr.fileno(), b"\n")


def _open_inbox() -> Plan:
    """Unpack the one file in which a container gets its source and its plan, and return the plan."""
    received = Received(session.folders(_ROOT, "0").work)
    with (_ROOT / "inbox.gz").open("rb") as packed:
        head = transfer.head_of(stream := transfer.decompressed(packed))
        plan = Plan.from_json(head["note"]["plan"])
        received.check(afresh=plan.clean)
        received.take(stream, head)
    return plan


def _run_inbox() -> Result:
    try:
        plan = _open_inbox()
    except Refusal as refusal:
        return Result("refused", str(refusal))
    except OSError as error:
        return Result("failed", f"Cannot unpack the source: {error}\nFree some disk on the target.")
    finally:
        remove(_ROOT / "inbox.gz")
    return session.run(_ROOT, "0", plan, _send)


def _container(variables: dict[str, str], have: dict[str, str] | None, collect_only: bool) -> int:
    """Be the container's main process, and return the exit code of the step that failed, or 0."""
    os.environ.update(variables)
    place = session.folders(_ROOT, "0")
    remove(place.work / "outbox.gz")  # an earlier run's must not pass for this one's
    result = None if collect_only else _run_inbox()
    try:
        session.pack_results(place, have, result)
    except OSError as error:
        remove(place.work / "outbox.gz")
        _send(f"{result.reason if result else ''}\nCannot pack the results: {error}\n".encode())
        return 1
    if not result or result.status == "passed":
        return 0
    return next((step.exit_code or 1 for step in result.steps if step.status == "failed"), 1)


@contextmanager
def _receiving(work: str) -> Iterator[Received]:
    """Yield the receiver for a work folder.

    It exits when a newer one starts, as it could wait for hours on a lost connection.
    """
    folder, me = session.folders(_ROOT, work).work, os.urandom(8).hex()
    latest = folder / "receiver.txt"
    write_text(latest, me)

    def give_way() -> None:
        while True:
            time.sleep(0.2)
            with suppress(OSError):
                if latest.read_text() != me:
                    os._exit(AGAIN)

    threading.Thread(target=give_way, daemon=True).start()
    with exclusive(folder / "receive.lock", jobs.BUSY, wait=60), exclusive(folder / "job.lock", jobs.BUSY):
        yield Received(folder)


def _manifest(work: str, known: str, afresh: bool) -> None:
    with _receiving(work) as received:
        have = received.check(afresh)
        _send(gzip.compress(json.dumps(None if received.fingerprint() == known else have).encode(), 1))


def _receive(work: str, compressed: bool) -> None:
    stream = transfer.decompressed(sys.stdin.buffer) if compressed else sys.stdin.buffer
    head = transfer.head_of(stream)
    with _receiving(work) as received:
        received.take(stream, head)


def _results(job: str, have: dict[str, str] | None) -> dict[str, Any]:
    place = session.folders(_ROOT, read_state(_ROOT / "jobs" / job / "job.json")["work"])
    with exclusive(place.work / "pack.lock", "The results are being packed.", wait=3600):
        bundle = session.pack_results(place, have, jobs.result_of(_ROOT / "jobs" / job))
        path = bundle.replace(bundle.with_name(f"outbox-{manifests.sha256_of(bundle)}"))
        for old in set(place.work.glob("outbox-*")) - {path}:
            remove(old)
    return {"path": path.relative_to(_ROOT).as_posix(), "sha256": path.name[-64:]}


def _clean(owner: str) -> list[tuple[str, list[str]]]:
    """Remove an owner's ended jobs. Return each of their work folders, with the files that were kept in it."""
    mine = [job for job in jobs.listing(_ROOT) if job["owner"] == owner]
    busy = {job["work"] for job in mine if job["state"] == "running"}
    ended = [job for job in mine if job["work"] not in busy]
    works = sorted({f"w/{job['work']}" for job in ended})
    cleaned = [(work, Received(_ROOT / work).discard()) for work in works]
    for job in ended:
        remove(_ROOT / "jobs" / job["id"])
    return cleaned


_ANSWERS: dict[str, Any] = {
    "results": _results,
    "clean": _clean,
    "rescue": lambda: Received(session.folders(_ROOT, "0").work).rescue(),
    "jobs": lambda: jobs.listing(_ROOT),
    "start": lambda facts, plan, variables: jobs.start(_ROOT, facts, plan, variables),
    "cancel": lambda job: jobs.cancel(_ROOT / "jobs" / job),
}
_STREAMS: dict[str, Any] = {
    "container": _container,
    "receive": _receive,
    "manifest": _manifest,
    "get": lambda path, offset: transfer.copy_from(_ROOT / path, offset, sys.stdout.buffer) and None,
    "follow": lambda job, offset: jobs.follow(_ROOT / "jobs" / job, offset, sys.stdout.buffer),
    "idle": lambda: sys.stdin.buffer.read() and None,
}


def main() -> None:
    try:
        if sys.argv[1:2] == ["work"]:
            jobs.work(_ROOT, sys.argv[2])
        elif sys.argv[1:2] == ["in-place"]:
            in_place.serve(Path(sys.argv[2]), _send)
        elif sys.argv[1:] == ["shell"]:
            plan = _open_inbox()
            sys.exit(interact(plan, session.folders(_ROOT, "0", plan.source_in_copy)))
        elif (line := sys.stdin.buffer.readline()).endswith(b"\n"):  # less is a request that was cut off
            request = json.loads(line)
            verb = request.pop("do")
            if "heartbeat" in request:
                threading.Thread(target=_send_heartbeats, args=(request.pop("heartbeat"),), daemon=True).start()
            if verb in _STREAMS:
                sys.exit(_STREAMS[verb](**request) or 0)
            _send(json.dumps(_ANSWERS[verb](**request)).encode())
    except (Refusal, OSError) as error:
        sys.stderr.buffer.write(str(error).encode(errors="replace"))
        sys.exit(AGAIN if isinstance(error, transfer.Damaged) else REFUSED if isinstance(error, Refusal) else 1)
