"""Debian's packages: from the user's mirror or Debian's own, and from its archive of every file that it has replaced."""

import lzma
import os
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from email.parser import HeaderParser
from functools import cache
from hashlib import sha256
from urllib.parse import quote

from winchain.config.pins import File
from winchain.errors import NotFound, Unreachable, first_to_answer, forbidden
from winchain.store import network
from winchain.terminal import without_secrets

MAIN_MIRROR = "https://deb.debian.org/debian"
SNAPSHOTS = "https://snapshot.debian.org"
VARIABLE = "WINCHAIN_DEBIAN_MIRROR"
_CODENAMES = ("bullseye", "bookworm", "trixie", "forky", "duke", "sid", "oldstable", "stable", "testing", "unstable")
_CHECK_MIRROR = f"Check the network, or set {VARIABLE} to a mirror of Debian."


@cache
def _from_apt() -> list[str]:
    """Return the Debian mirrors that apt uses. Other systems, Ubuntu among them, have none."""
    apt = shutil.which("apt-get")
    if not apt:
        return []
    argv = [apt, "indextargets", "--no-release-info", "--format", "$(RELEASE) $(COMPONENT) $(REPO_URI)"]
    lines = subprocess.run(argv, capture_output=True, text=True, check=False).stdout.splitlines()
    rows = (line.split(maxsplit=2) for line in lines)
    found = [row[2] for row in rows if len(row) == 3 and row[0] in _CODENAMES and row[1] == "main"]
    # Other vendors name their suites "stable" too.
    return [
        address.rstrip("/")
        for address in dict.fromkeys(found)
        if address.startswith("http") and address.endswith("/debian/")
    ]


def mirrors() -> list[str]:
    named = os.environ.get(VARIABLE, "").strip().rstrip("/")
    return [named] if named else _from_apt()


def snapshot_listing(file: File) -> str:
    """Return the address that tells under which SHA-1 Debian's archive keeps a file.

    https://salsa.debian.org/snapshot-team/snapshot
    """
    return f"{SNAPSHOTS}/mr/binary/{file.name}/{quote(file.version or '')}/binfiles"


def at_main_mirror(file: File) -> str:
    return f"{MAIN_MIRROR}/{file.channel}/{file.file}"


def addresses(file: File, offline: bool) -> Iterator[str]:
    for mirror in mirrors():
        yield f"{mirror}/{file.channel}/{file.file}"
    if not mirrors():  # the archive throttles, so it is only for the files that Debian has replaced
        yield from network.addresses(at_main_mirror(file), offline)
    listing = snapshot_listing(file)
    architecture = file.filename.removesuffix(".deb").rpartition("_")[2]
    try:
        builds = network.page(listing, offline).json()["result"]
        hashes = [build["hash"] for build in builds if build["architecture"] == architecture]
    except (ValueError, KeyError, TypeError):
        raise Unreachable(f"{listing} did not give a list of files.", _CHECK_MIRROR) from None
    except Unreachable as error:
        raise Unreachable(error.cause, _CHECK_MIRROR) from None
    for sha1 in hashes:
        yield from network.addresses(f"{SNAPSHOTS}/file/{sha1}", offline)


def _trusted_archives() -> list[str]:
    """Return the archives whose lists of hashes may be trusted.

    winchain checks no signature, so apt's mirrors are read only through TLS.
    """
    if os.environ.get(VARIABLE, "").strip():
        return mirrors()
    today = f"{SNAPSHOTS}/archive/debian/{datetime.now(UTC):%Y%m%d}T000000Z"
    return [*([mirror.replace("http://", "https://", 1) for mirror in _from_apt()] or [MAIN_MIRROR]), today]


def _read_suite(archive: str, suite: str, names: Sequence[str], quick: bool) -> tuple[str, list[File]]:
    base, listing = f"{archive}/dists/{suite}", "main/binary-amd64/Packages.xz"
    release = HeaderParser().parsestr(network.page(f"{base}/Release", False, quick=quick).text)
    packed = network.page(f"{base}/{listing}", False, quick=quick).content
    if not release["Version"] or sha256(packed).hexdigest() not in release.get("SHA256", ""):
        raise Unreachable(
            f"{without_secrets(base)} has a list of packages that its Release does not name.", _CHECK_MIRROR
        )
    starts = tuple(f"Package: {name}\n" for name in names)
    paragraphs = (text for text in lzma.decompress(packed).decode().split("\n\n") if text.startswith(starts))
    files = {}
    for fields in map(HeaderParser().parsestr, paragraphs):
        folder, _, filename = fields["Filename"].rpartition("/")
        files[fields["Package"]] = File(
            name=fields["Package"],
            version=fields["Version"],
            channel=folder,
            file=filename,
            sha256=fields["SHA256"],
            size=int(fields["Size"]),
        )
    for name in names:
        if name not in files:
            raise NotFound(f"{without_secrets(base)} has no package {name}.", _CHECK_MIRROR)
    return release["Version"], [files[name] for name in sorted(files)]


def packages(suite: str, names: Sequence[str], offline: bool, quick: bool) -> tuple[str, list[File]]:
    """Return the suite's point release, such as 13.2, and its files of these packages for x64."""
    archives = [] if offline else _trusted_archives()
    return first_to_answer(
        archives, lambda archive: _read_suite(archive, suite, names, quick), forbidden(f"Debian's {suite}")
    )
