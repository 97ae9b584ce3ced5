"""Tells whether a download that has no hash yet can be the file that was asked for."""

from pathlib import Path

from winchain.store import archives

_PAGES = {b"<": "an HTML page", b"{": "a JSON document", b"[": "a JSON document"}
_ARCHIVES = (".zip", ".vsix", ".nupkg", ".whl", ".tar", ".tgz", ".gz", ".xz", ".bz2")


def error_page(file: Path) -> str | None:
    """Return what a server sent in place of a binary file, such as a web page, or None."""
    with file.open("rb") as stream:
        head = stream.read(256).removeprefix(b"\xef\xbb\xbf").lstrip()
    if not head:
        return "an empty answer"
    return None if b"\0" in head else _PAGES.get(head[:1])


def why_implausible(file: Path, name: str, is_source: bool) -> str | None:
    """Return what a download seems to be if it is not the wanted file, or None.

    A source is always an archive, whatever its name.
    """
    page = error_page(file)
    if page:
        return page
    if (is_source or name.lower().endswith(_ARCHIVES)) and not archives.is_whole(file):
        return "a cut-off archive, or no archive,"
    with file.open("rb") as stream:
        program = stream.read(2) == b"MZ"
    return "a cut-off program" if program and _ends_early(file) else None


def _ends_early(program: Path) -> bool:
    """Return whether a program is shorter than its headers say.

    An installer's payload and signature come after its sections.
    """
    import pefile

    try:
        with pefile.PE(str(program), fast_load=True) as image:
            ends = [section.PointerToRawData + section.SizeOfRawData for section in image.sections]
            ends += [entry.VirtualAddress + entry.Size for entry in image.OPTIONAL_HEADER.DATA_DIRECTORY[4:5]]
    except pefile.PEFormatError:
        return True
    return bool(max(ends, default=0) > program.stat().st_size)
