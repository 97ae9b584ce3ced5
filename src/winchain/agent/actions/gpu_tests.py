"""Keeps CTest from running the tests that need an NVIDIA GPU, on a machine that has none.

A test needs one if it has the label `gpu`, or if its program uses CUDA, by itself or through a library of the same
build. The label `cpu` says that it does not.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from winchain.agent.runner import single_tests
from winchain.files import traversal
from winchain.files.disk import holds

REASON = "There is no NVIDIA GPU here."
# The section that holds device code, and the names by which a binary loads CUDA's runtime or its driver.
_SIGNS = (".nv_fatb", "libcudart.so", "cudart64_", "libcuda.so", "nvcuda.dll")


@dataclass(frozen=True)
class GpuSplit:
    skipped: Sequence[str]
    kept: Sequence[int]  # the other tests' numbers, as `ctest -I` counts them


def _mentions(file: Path, names: Iterable[str]) -> bool:
    return holds(file, map(str.encode, names), starts=(b"MZ", b"\x7fELF"))


def _signs(build: Path) -> list[str]:
    """Return the texts that show that a binary uses CUDA, with the names of the build's own libraries that do."""
    signs, others = list(_SIGNS), set(traversal.files(build, ".dll", ".so"))
    while using := {library for library in others if _mentions(library, signs)}:
        signs += [library.name for library in using]
        others -= using
    return signs


def split(argv: Sequence[str], env: Mapping[str, str], build: Path) -> GpuSplit:
    """Divide the tests of the CTest command `argv` into those that need a GPU and the others.

    Fixtures are left out, because `-I` does not count them.
    """
    tests = single_tests.ctest_listing(argv, env, build, "--fixture-exclude-any", ".*")
    signs = _signs(build)
    files = {Path(word) for test in tests for word in test.get("command", ()) if Path(word).is_relative_to(build)}
    using = {file for file in files if _mentions(file, signs)}

    def needs_gpu(test: Mapping[str, Any]) -> bool:
        labels = test.get("LABELS", ())
        return "gpu" in labels or ("cpu" not in labels and not using.isdisjoint(map(Path, test.get("command", ()))))

    return GpuSplit(
        [test["name"] for test in tests if needs_gpu(test)],
        [number for number, test in enumerate(tests, 1) if not needs_gpu(test)],
    )


def only_kept(found: GpuSplit, file: Path) -> list[str]:
    """Return CTest's arguments for the tests that need no GPU.

    Their numbers go into a file, as there may be thousands.
    """
    file.write_text(",".join(map(str, [0, 0, 0, *found.kept])) + "\n")
    return ["-I", str(file)]


def record(found: GpuSplit, junit: Path) -> None:
    suite = ElementTree.parse(junit).getroot() if junit.is_file() else ElementTree.Element("testsuite", name="ctest")
    for name in found.skipped:
        case = ElementTree.SubElement(suite, "testcase", name=name, classname=name, time="0", status="notrun")
        ElementTree.SubElement(case, "skipped", message=REASON)
    for count in ("tests", "skipped"):
        suite.set(count, str(int(suite.get(count, "0")) + len(found.skipped)))
    ElementTree.ElementTree(suite).write(junit, "utf-8", xml_declaration=True)
