"""Finds the sources that embed a file through the assembler's .incbin, which sccache does not see behind nvcc."""

from pathlib import Path

from winchain.agent.reuse.inputs import Inputs
from winchain.files.disk import holds, read_state, write_json

_SOURCES = (".c", ".cc", ".cpp", ".cxx", ".cu", ".h", ".hh", ".hpp", ".hxx", ".inc", ".inl", ".in", ".s")


def any_source_embeds(inputs: Inputs) -> bool:
    """Return whether any source file uses .incbin. A file is read again only when its content has changed."""
    memo = inputs.folders.work / "embedding.json"
    known, found = read_state(memo), {}
    for path, content in inputs.contents().items():
        if path.lower().endswith(_SOURCES):
            found[content] = known[content] if content in known else holds(Path(path), [b".incbin"])
    if found != known:
        write_json(memo, found)
    return any(found.values())
