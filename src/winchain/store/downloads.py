"""Downloads files by hash. A file appears under its final name only after its hash was checked."""

import errno
import queue
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from rich import progress as bars
from rich.console import Console
from rich.markup import escape

from winchain import store, terminal
from winchain.config.pins import File, digest
from winchain.errors import Failed, Unreachable
from winchain.files.disk import rename
from winchain.files.locks import FOREVER, exclusive
from winchain.files.manifests import sha256_of
from winchain.store import error_pages, network, places, transfers

PARALLEL = 6


def mirror_path(file: File) -> str:
    """Return where a mirror keeps a file. A package has no address of its own, and goes by its kind and name."""
    if file.url:
        return network.mirror_path(file.url)
    if file.is_debian:
        return f"debian/{file.channel}/{file.file}"
    return f"conda/{file.channel}/{file.file}" if file.channel else f"wheels/{file.file}"


def _addresses(file: File, offline: bool) -> Iterator[str]:
    if file.url:
        yield from network.addresses(file.url, offline)
        return
    base = network.mirror()
    if base:
        yield f"{base}/{mirror_path(file)}"
    if file.is_debian:
        yield from store.debian.addresses(file, offline)
    elif file.channel:
        yield f"{store.channels.address(file.channel)}/{file.file}"
    else:
        yield from store.indexes.addresses(file, offline)


def _stored(sha256: str, file: File) -> Path:
    return places.cache() / "files" / sha256.lower()[:32] / file.filename


def fetch(files: Sequence[File], offline: bool = False, is_source: bool = False) -> list[Path]:
    """Download and check the files, and return their paths in the store.

    One without a hash is stored under the hash that it has.
    """
    stop, turns = threading.Event(), threading.Semaphore(PARALLEL)
    ended: queue.SimpleQueue[tuple[File, Path | Exception]] = queue.SimpleQueue()
    columns = (bars.TextColumn("{task.description}"), bars.BarColumn(), bars.DownloadColumn())
    hidden = not sys.stderr.isatty()
    progress = bars.Progress(
        *columns, bars.TransferSpeedColumn(), console=Console(stderr=True), transient=True, disable=hidden
    )

    def one(file: File) -> None:
        bar = progress.add_task(escape(file.filename[:48]), total=file.size, visible=False)

        def advance(done: int, total: int | None) -> None:
            if stop.is_set():
                raise InterruptedError
            progress.update(bar, completed=done, total=total, visible=True)

        with turns:
            try:
                if not stop.is_set():
                    ended.put((file, _Download(file, is_source, advance).fetch(offline)))
            except Exception as error:
                stop.set()
                ended.put((file, error))
        progress.remove_task(bar)

    found: dict[File, Path] = {}
    with places.using_store(), progress:
        try:
            distinct = dict.fromkeys(files)
            for file in distinct:
                # As daemons, so that a stalled connection cannot hold up Ctrl-C.
                threading.Thread(target=one, args=(file,), daemon=True).start()
            while len(found) < len(distinct):
                with suppress(queue.Empty, InterruptedError):  # on Windows an endless wait ignores Ctrl-C
                    file, outcome = ended.get(timeout=0.2)
                    if isinstance(outcome, Exception):
                        raise outcome
                    found[file] = outcome
        finally:
            stop.set()
    return [found[file] for file in files]


class _Download:
    def __init__(self, file: File, is_source: bool, progress: transfers.Progress) -> None:
        self.file, self.is_source, self.progress = file, is_source, progress
        self.wanted = (file.sha256 or "").lower()
        self.partial = places.cache() / "partial" / f"{self.wanted or digest(file.url, length=32)}.part"

    def fetch(self, offline: bool) -> Path:
        self.partial.parent.mkdir(parents=True, exist_ok=True)
        with exclusive(self.partial.with_suffix(".lock"), "", FOREVER):
            if self.wanted and (stored := _stored(self.wanted, self.file)).is_file():  # noqa: SIM102
                if sha256_of(stored) == self.wanted:
                    return stored
            try:
                stored = _stored(self._from_any_address(offline), self.file)
            except OSError as error:
                if error.errno in (errno.ENOSPC, errno.EFBIG):
                    self.partial.unlink(missing_ok=True)
                raise
            stored.parent.mkdir(parents=True, exist_ok=True)
            rename(self.partial, stored)
            return stored

    def _from_any_address(self, offline: bool) -> str:
        failures: list[Failed] = []
        try:
            for address in _addresses(self.file, offline):
                try:
                    return self._checked(address) if self.wanted else self._plausible(address)
                except Failed as error:
                    failures.append(error)
        except Unreachable as error:
            failures.append(error)
        name = self.file.filename
        if not failures:
            raise Unreachable(f"{name} is not in the store.", "Set WINCHAIN_MIRROR, or drop --offline.")
        worst = min(failures, key=lambda failure: isinstance(failure, Unreachable))
        causes = "".join(f"\n  {failure.cause}" for failure in failures)
        raise type(worst)(f"Cannot get {name}:{causes}", worst.fix)

    def _checked(self, address: str) -> str:
        """Download from an address, and check the hash.

        Only that can tell whether "gzip-encoded" means the transfer or the .gz file itself.
        """
        resumed = self.partial.exists()
        encoded = transfers.transfer(address, self.partial, self.progress)
        found = sha256_of(self.partial)
        if found != self.wanted and encoded:
            transfers.decode(self.partial)
            found = sha256_of(self.partial)
        if found == self.wanted:
            return found
        page = error_pages.error_page(self.partial)
        self.partial.unlink()
        if resumed:
            return self._checked(address)
        if page:
            raise _gave(address, page)
        raise Failed(
            f"{terminal.without_secrets(address)} has SHA-256 {found}, and the lock says {self.wanted}. "
            "Nothing was unpacked.",
            "If the publisher really replaced the file, delete its pin and run `winchain lock`.",
        )

    def _plausible(self, address: str) -> str:
        self.partial.unlink(missing_ok=True)  # nothing could tell whether its two halves belong together
        encoded, name = transfers.transfer(address, self.partial, self.progress), self.file.filename
        if encoded and (not name.endswith((".gz", ".tgz")) or transfers.is_gzip_twice(self.partial)):
            transfers.decode(self.partial)
        doubt = error_pages.why_implausible(self.partial, name, self.is_source)
        if doubt:
            self.partial.unlink()
            raise _gave(address, doubt)
        return sha256_of(self.partial)


def _gave(address: str, what: str) -> Unreachable:
    return Unreachable(f"{terminal.without_secrets(address)} gave {what} in place of the file.", network.CHECK_NETWORK)
