"""Opens a log as people have it: plain, gzipped, or in a CI system's zip archive."""

import codecs
import gzip
import re
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from io import BufferedIOBase
from pathlib import Path
from typing import IO

import webencodings

from winchain.checks.diagnose.lines import ERROR, WRAPPER
from winchain.checks.diagnose.scan import Diagnosis, scan
from winchain.errors import Refused
from winchain.store.archives import DAMAGE

_CONTROL = re.compile(rb"[\x00-\x06\x0e-\x1a\x1c-\x1f]")


class NotText(Refused):
    pass


def _blocks(stream: IO[bytes] | BufferedIOBase, name: str, encoding: str | None) -> Iterator[bytes]:
    """Yield the log in blocks of UTF-8. A byte order mark overrides `encoding`, as it does in a browser."""
    try:
        "".encode(label := encoding or "utf-8")  # refuses codecs that are not for text
        usual = webencodings.Encoding(label, codecs.lookup(label))
        texts, _ = webencodings.iter_decode(iter(partial(stream.read, 2**20), b""), usual)
        blocks = (text.encode(errors="replace") for text in texts)
        first = next(blocks, b"")
        if len(_CONTROL.findall(first[:4096])) * 20 > len(first[:4096]):
            raise NotText(
                f"{name} is not plain text.",
                "For UTF-16 without a byte order mark, pass --encoding utf-16-le. An archive's name must end in .zip or .gz.",
            )
        yield first
        yield from blocks
    except (LookupError, UnicodeError) as error:
        raise Refused(f"--encoding {encoding}: {error}.", "Use utf-16-le, gbk or another of Python's.") from None


def of_stream(stream: IO[bytes] | BufferedIOBase, name: str, encoding: str | None) -> Diagnosis:
    return scan(_blocks(stream, name, encoding))


def _usefulness(found: Diagnosis) -> tuple[bool, bool, bool, bool]:
    line = found.first_error.line if found.first_error else ""
    is_error = bool(ERROR.search(line))
    return bool(found.findings), is_error and not WRAPPER.search(line), is_error, bool(line)


def _of_zip(path: Path, encoding: str | None) -> Diagnosis:
    """Return the most telling diagnosis of an archive's files. Files that are not text are skipped."""
    found = []
    with zipfile.ZipFile(path) as archive:
        for member in (entry for entry in archive.infolist() if entry.file_size):
            with archive.open(member) as stream:
                try:
                    found.append(replace(of_stream(stream, member.filename, encoding), member=member.filename))
                except NotText:
                    continue
    if not found:
        raise Refused(
            f"{path} holds no plain text file.", "For UTF-16 without a byte order mark, pass --encoding utf-16-le."
        )
    return max(found, key=_usefulness)


def of_file(path: Path, encoding: str | None) -> Diagnosis:
    if not path.exists() or path.is_dir():
        raise Refused(f"{path} is not a file.", "Name a log, or give none to read standard input.")
    suffix = path.suffix.lower()
    if suffix not in (".zip", ".gz"):
        with path.open("rb") as plain:
            return of_stream(plain, str(path), encoding)
    try:
        if suffix == ".zip":
            return _of_zip(path, encoding)
        with gzip.open(path) as packed:
            return of_stream(packed, str(path), encoding)
    except (*DAMAGE, gzip.BadGzipFile, RuntimeError) as error:  # RuntimeError is zipfile's word for encryption
        raise Refused(f"{path} cannot be unpacked: {error}.", "Download it again, or unpack it yourself.") from None
