"""Runs GCC's preprocessor for sccache, and prints all that decides the object. sccache hashes what this prints.

By itself sccache hashes only the tokens. But a comment can decide a warning, and so a build with -Werror, and debug
information has each file's name, lines and columns. This runs as a script, with the compiler's command as its arguments.
"""

import hashlib
import os
import re
import subprocess
import sys

# pathlib would add a third to the time that this takes.
# ruff: noqa: PTH113, PTH123

_LINE_MARKER = re.compile(rb'(\n# \d+ ")(.*)(?=")')
_READS_A_FILE = re.compile(rb'\.(?:incbin|include)\b[\s\\"]')  # the assembler does, long after the preprocessor
_MAPPING = b"-ffile-prefix-map="


def _as_recorded(name: bytes, mappings: list[list[bytes]]) -> bytes:
    """Return a file's name as GCC writes it into the object. The last mapping that fits counts."""
    return next((new + name.removeprefix(old) for old, new in reversed(mappings) if name.startswith(old)), name)


def _content_digest(name: bytes) -> bytes:
    path = re.sub(rb"\\(.)", rb"\1", name)
    if not os.path.isfile(path):  # such as <built-in>
        return b""
    with open(path, "rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest().encode()


def main() -> None:
    argv = [os.fsencode(word) for word in sys.argv[1:] if word != "-P"]
    done = subprocess.run(argv, stdout=subprocess.PIPE, check=False)
    mappings = [word.removeprefix(_MAPPING).rsplit(b"=", 1) for word in argv if word.startswith(_MAPPING)]
    text = b"\n" + done.stdout
    names = dict.fromkeys(name for _, name in _LINE_MARKER.findall(text))
    recorded = {name: _as_recorded(name, mappings) for name in names}
    parts = [_LINE_MARKER.sub(lambda marker: marker[1] + recorded[marker[2]], text), *map(_content_digest, recorded)]
    if _READS_A_FILE.search(text):
        parts.append(os.urandom(16).hex().encode())  # so it is never found in the cache
    sys.stdout.buffer.write(b"\n".join(parts))
    sys.exit(done.returncode)


if __name__ == "__main__":
    main()
