"""Finds the files that Meson read while it set up a build folder, in its log and its build.ninja."""

from __future__ import annotations

import os
import re
from pathlib import Path

from winchain.agent.reuse.configuring import ConfigureReads
from winchain.agent.reuse.tree import BuildTree
from winchain.files.disk import holds

# Other modules, such as fs and cmake, read files that build.ninja does not list.
_READING_MODULE = re.compile(rb"""import\(\s*['"](?!(pkgconfig|windows|python)['"])""")


def reads_in(tree: BuildTree) -> ConfigureReads:
    log = (tree.folder / "meson-logs/meson-log.txt").read_text("utf-8", "replace")
    commands = re.findall(r"(?m)^Running command: (.*)", log)
    # A check of the compiler reads the project's headers if it is given one of its folders.
    checks = os.path.normcase("\n".join(re.findall(r"(?m)^Command line: (.*)", log)))
    for own in (tree.root, str(tree.inputs.folders.tools), str(tree.inputs.folders.work)):
        checks = checks.replace(os.path.normcase(own), "")
    descriptions = [Path(path) for edge in tree.edges if edge.regenerates for path in edge.inputs]
    imports = any(_READING_MODULE.search(path.read_bytes()) for path in descriptions if holds(path, [b"import("]))
    sees_source = tree.inputs.surroundings in checks or tree.inputs.source in checks
    return ConfigureReads(commands=commands, ran_script=bool(commands) or sees_source or imports)
