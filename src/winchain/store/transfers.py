"""Downloads one address into one file, and resumes after a lost connection."""

import gzip
import shutil
from collections.abc import Callable
from pathlib import Path

import requests
import urllib3

from winchain import terminal
from winchain.errors import NotFound, Unreachable
from winchain.files.disk import replacing
from winchain.store import archives, network

Progress = Callable[[int, int | None], None]


def transfer(address: str, partial: Path, progress: Progress) -> bool:
    """Append the bytes as they are sent, and return whether the server says that it compressed them."""
    path = network.local_path(address)
    if path:
        if not path.is_file():
            raise NotFound(f"{path} does not exist.", "Correct the address, or add the file to the mirror.")
        shutil.copyfile(path, partial)
        return False
    stalls = 0
    while stalls < network.ATTEMPTS:
        have = partial.stat().st_size if partial.exists() else 0
        headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={have}-"} if have else {})
        with network.request(address, headers) as response:
            resumed = response.status_code == 206
            start = response.headers.get("Content-Range", f"bytes {have}-")
            if response.status_code == 416 or (resumed and not start.startswith(f"bytes {have}-")):
                partial.unlink(missing_ok=True)
                stalls, problem = stalls + 1, "it does not send the part that was asked for"
                continue
            try:
                _receive(response, partial, have if resumed else 0, progress)
                return response.headers.get("Content-Encoding", "").lower() in ("gzip", "x-gzip")
            except urllib3.exceptions.HTTPError as error:
                problem = network.reason(error)
            advanced = partial.stat().st_size > have and (resumed or not have)
            stalls += not advanced
    raise Unreachable(f"{terminal.without_secrets(address)}: {problem}.", network.CHECK_NETWORK)


def _receive(response: requests.Response, partial: Path, done: int, progress: Progress) -> None:
    length = response.headers.get("Content-Length", "")
    total = done + int(length) if length.isdigit() else None
    with partial.open("ab" if done else "wb") as stream:
        for block in response.raw.stream(2**16, decode_content=False):
            done += stream.write(block)
            progress(done, total)


def decode(partial: Path) -> None:
    """Undo `Content-Encoding: gzip`. A file that is not whole gzip stays as it is."""
    try:
        with replacing(partial) as draft, gzip.open(partial) as packed, draft.open("wb") as plain:
            shutil.copyfileobj(packed, plain, 2**20)
    except archives.DAMAGE:
        return


def is_gzip_twice(partial: Path) -> bool:
    try:
        with gzip.open(partial) as packed:
            return packed.read(2) == b"\x1f\x8b"
    except archives.DAMAGE:
        return False
