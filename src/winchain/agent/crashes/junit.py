"""Writes crashes into a step's JUnit file."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree

from winchain.agent.crashes import text
from winchain.plan import Crash

_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")


def _read(junit: Path, step: str) -> ElementTree.Element:
    """Return the JUnit file's root, or a new one, because a test runner that has crashed leaves no file or half of one."""
    try:
        return ElementTree.parse(junit).getroot()
    except (OSError, ElementTree.ParseError):
        return ElementTree.Element("testsuite", name=step)


def _element_for(test: str, top: ElementTree.Element) -> ElementTree.Element:
    """Return the element that says why the test failed. If the file knows of no failure, it gains a failed test."""
    failures = [(case, child) for case in top.iter("testcase") for child in case if child.tag in ("failure", "error")]
    for case, failure in failures:
        if case.get("name") == test or len(failures) == 1:
            return failure
    suite = next(top.iter("testsuite"), top)
    if failures:  # it is not known which of them crashed
        return ElementTree.SubElement(suite, "system-err")
    for counted in {top, suite}:
        counted.attrib |= {count: str(int(counted.get(count, "0")) + 1) for count in ("tests", "errors")}
    return ElementTree.SubElement(ElementTree.SubElement(suite, "testcase", name=test, classname=test), "error")


def record(crashes: Sequence[Crash], junit: Path, step: str) -> None:
    top = _read(junit, step)
    for crash in crashes:
        failure = _element_for(crash.test, top)
        if failure.tag != "system-err":
            failure.set("message", crash.fault)
        failure.text = _NOT_IN_XML.sub("", "\n".join([*text.lines(crash), failure.text or ""]))
    ElementTree.ElementTree(top).write(junit, "utf-8", xml_declaration=True)
