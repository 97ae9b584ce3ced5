"""Files by hash. A file appears under its final name only after its hash was checked."""

import shutil
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

import requests
from filelock import FileLock
from rich import progress as bars
from rich.console import Console
from rich.markup import escape

from winchain import words
from winchain.config.pins import File, digest
from winchain.errors import Failed, NotFound, Unreachable
from winchain.runner.manifests import sha256_of
from winchain.store import network, places

PARALLEL = 6
Report = Callable[[int, int | None], None]


def mirror_path(file: File) -> str:
    """Where a mirror keeps a file. A package has no address of its own to go by."""
    if file.url:
        return network.mirror_path(file.url)
    return f"conda/{file.channel}/{file.file}" if file.channel else f"wheels/{file.file}"


def _addresses(file: File, offline: bool) -> Iterator[str]:
    if file.url:
        yield from network.addresses(file.url, offline)
        return
    if base := network.mirror():
        yield f"{base}/{mirror_path(file)}"
    if file.channel:
        from winchain.store import channels

        yield f"{channels.address(file.channel)}/{file.file}"
    else:
        from winchain.store import indexes

        yield from indexes.addresses(file)


def _stored(sha256: str, file: File) -> Path:
    return places.cache() / "files" / sha256.lower()[:32] / file.filename


def fetch(files: Sequence[File], offline: bool = False) -> list[Path]:
    """The files, checked, in the store. One without a hash is stored under the hash that it has."""
    stop = threading.Event()
    columns = (bars.TextColumn("{task.description}"), bars.BarColumn(), bars.DownloadColumn())
    with (
        bars.Progress(
            *columns,
            bars.TransferSpeedColumn(),
            console=Console(stderr=True),
            transient=True,
            disable=not sys.stderr.isatty(),
        ) as progress,
        ThreadPoolExecutor(PARALLEL) as pool,
    ):

        def one(file: File) -> Path:
            bar = progress.add_task(escape(file.filename[:48]), total=file.size, visible=False)

            def report(done: int, total: int | None) -> None:
                if stop.is_set():
                    raise Failed("The download was stopped.")
                progress.update(bar, completed=done, total=total, visible=True)

            try:
                return _fetch(file, offline, report)
            finally:
                progress.remove_task(bar)

        futures = [pool.submit(one, file) for file in files]
        try:
            for future in as_completed(futures):
                future.result()
        finally:
            stop.set()
            pool.shutdown(cancel_futures=True)
    return [future.result() for future in futures]


def _fetch(file: File, offline: bool, report: Report) -> Path:
    wanted = (file.sha256 or "").lower()
    partial = places.cache() / "partial" / f"{wanted or digest(file.url, length=32)}.part"
    partial.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(partial.with_suffix(".lock")):
        if wanted and (stored := _stored(wanted, file)).is_file() and sha256_of(stored) == wanted:
            return stored
        if not wanted:
            partial.unlink(missing_ok=True)  # nothing could tell whether its two halves belong together
        failures: list[Failed] = []
        try:
            for address in _addresses(file, offline):
                try:
                    found = _checked(address, partial, wanted, report)
                except Failed as error:
                    failures.append(error)
                    continue
                stored = _stored(found, file)
                stored.parent.mkdir(parents=True, exist_ok=True)
                return partial.replace(stored)
        except Unreachable as error:
            failures.append(error)
    if not failures:
        raise Unreachable(f"{file.filename} is not in the store.", "Set WINCHAIN_MIRROR, or drop --offline.")
    worst = min(failures, key=lambda failure: isinstance(failure, Unreachable))
    causes = "".join(f"\n  {failure.cause}" for failure in failures)
    raise type(worst)(f"Cannot get {file.filename}:{causes}", worst.fix)


def _checked(address: str, partial: Path, wanted: str, report: Report) -> str:
    resumed = partial.exists()
    _transfer(address, partial, report)
    found = sha256_of(partial)
    with partial.open("rb") as stream:
        web_page = stream.read(256).lstrip().lower().startswith((b"<!doctype html", b"<html"))
    if found == wanted or not (wanted or web_page):
        return found
    partial.unlink()
    if resumed:
        return _checked(address, partial, wanted, report)
    shown = words.without_secrets(address)
    if web_page:
        raise Unreachable(f"{shown} gave an HTML page in place of the file.", network.CHECK_NETWORK)
    raise Failed(
        f"{shown} has SHA-256 {found}, and the lock says {wanted}. Nothing was unpacked.",
        "If the publisher really replaced the file, delete its pin and run `invoke lock`.",
    )


def _transfer(address: str, partial: Path, report: Report) -> None:
    if path := network.local_path(address):
        if not path.is_file():
            raise NotFound(f"{path} does not exist.", "Correct the address, or add the file to the mirror.")
        shutil.copyfile(path, partial)
        return
    stalls = 0
    while True:
        have = partial.stat().st_size if partial.exists() else 0
        headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={have}-"} if have else {})
        try:
            with network.request(address, headers) as response:
                if response.status_code == 416:
                    return
                done = have if response.status_code == 206 else 0
                length = response.headers.get("Content-Length", "")
                total = done + int(length) if length.isdigit() else None
                with partial.open("ab" if done else "wb") as stream:
                    for block in response.iter_content(2**16):
                        done += stream.write(block)
                        report(done, total)
            return
        except requests.RequestException as error:
            stalls += not (have < done and (response.status_code == 206 or not have))
            if stalls == network.ATTEMPTS:
                cause = f"{words.without_secrets(address)}: {network.reason(error)}."
                raise Unreachable(cause, network.CHECK_NETWORK) from None
