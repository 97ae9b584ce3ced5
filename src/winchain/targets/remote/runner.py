"""Requests to the runner on a host. Each can be repeated without harm, so a lost connection only costs time."""

import gzip
import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

from winchain.agent.jobs import main, transfer
from winchain.errors import Failed
from winchain.files import manifests
from winchain.files.disk import read_state
from winchain.targets import shipping
from winchain.targets.remote.silence import SilenceTimer
from winchain.targets.remote.transport import Transport, Write, request_line

_ATTEMPTS = 4


class _RepeatRequest(Failed):
    """Says that a request should be repeated: it arrived damaged, or one from a lost connection got in its way."""


@dataclass(frozen=True)
class RemoteRunner:
    transport: Transport
    root: str
    python: str  # relative to the root

    def _call(self, write: Write, request: Mapping[str, object], content: Iterable[bytes] = ()) -> None:
        """Make one attempt at a request."""
        if request["do"] != "receive":  # which shows that it lives by taking its input
            request = {**request, "heartbeat": SilenceTimer(self.transport.name).heartbeat}
        argv, blocks = [self.python, "-I", shipping.runner()[0]], chain([request_line(**request)], content)
        code, errors = self.transport.run(argv, self.root, blocks, write)
        if code == main.AGAIN:
            raise _RepeatRequest(
                f"The upload to {self.transport.name} keeps arriving damaged.", "Check the host's disk."
            )
        self.transport.check(code, errors)

    def _bytes(self, **request: object) -> bytes:
        output: list[bytes] = []
        self._call(output.append, request)
        return b"".join(output)

    def ask(self, verb: str, **request: object) -> Any:
        return json.loads(self.transport.with_retries(lambda: self._bytes(do=verb, **request)))

    def send(self, source: Callable[[], manifests.Listing], work: str, memo: Path, afresh: bool) -> str:
        """Make the host's copy of a source equal to the listed one, and return its fingerprint.

        After a lost connection it goes on from what has arrived. `memo` spares fetching the host's manifest.
        """
        with ThreadPoolExecutor(1) as helper:  # works while the host does
            base = manifests.sha256_of(memo) if memo.is_file() else manifests.fingerprint({})
            remembered, listing = helper.submit(read_state, memo), helper.submit(source)

            @cache
            def remember() -> str:
                return manifests.save(listing.result().manifest(), memo)

            def then_remember(blocks: Iterable[bytes]) -> Iterator[bytes]:
                yield from blocks
                helper.submit(remember)

            def attempt() -> None:
                nonlocal afresh
                there = json.loads(gzip.decompress(self._bytes(do="manifest", work=work, known=base, afresh=afresh)))
                afresh = False
                changes = shipping.changes(listing.result(), remembered.result() if there is None else there)
                if changes.changed or changes.removed:
                    blocks = then_remember(
                        changes.blocks({"base": base if there is None else manifests.fingerprint(there)})
                    )
                    request = {"do": "receive", "work": work, "compressed": self.transport.is_slow}
                    self._call(bytes, request, transfer.compressed(blocks) if self.transport.is_slow else blocks)

            self._until_whole(attempt)
            return helper.submit(remember).result()

    def _until_whole(self, attempt: Callable[[], None]) -> None:
        for _ in range(_ATTEMPTS - 1):
            with suppress(_RepeatRequest):
                return self.transport.with_retries(attempt)
        return self.transport.with_retries(attempt)

    def stream(self, write: Write, **request: object) -> None:
        """Stream the answer to `get` or `follow`. Each byte is written once, however often the connection breaks."""
        offset = 0

        def counted(block: bytes) -> None:
            nonlocal offset
            write(block)
            offset += len(block)

        self.transport.with_retries(lambda: self._call(counted, {**request, "offset": offset}))

    def fetch(self, file: Mapping[str, str], into: Path) -> None:
        into.parent.mkdir(parents=True, exist_ok=True)
        with into.open("wb") as stream:
            self.stream(stream.write, do="get", path=file["path"])
        if manifests.sha256_of(into) != file["sha256"]:
            raise Failed(f"The results from {self.transport.name} arrived damaged.", "Run the command again.")
