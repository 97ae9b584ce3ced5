"""Runs GoogleTest programs into one JUnit file: FOLDER JUNIT cpu|gpu PATTERN..."""

import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

SKIPPED = 77


def main(folder: str, junit: str, which: str, *patterns: str) -> int:
    found: set[Path] = set()
    for pattern in patterns:
        files = (path for suffix in (".exe", "") for path in Path(folder).glob(pattern + suffix))
        matches = {path for path in files if path.suffix in (".exe", "")}
        if not matches:
            print(f"error: no program in {folder} matches {pattern}")
            return 1
        found |= matches
    programs = sorted(path for path in found if bool(re.search("cuda|xpu", path.name)) == (which == "gpu"))
    merged, part, failed = ElementTree.Element("testsuites"), Path(junit + ".part"), False
    for program in programs:
        code = subprocess.call([str(program), f"--gtest_output=xml:{part}"])
        suites = list(ElementTree.parse(part).iter("testsuite")) if part.exists() else []
        part.unlink(missing_ok=True)
        merged.extend(suites)
        if code and all(suite.find(".//failure") is None for suite in suites):  # it crashed, or did not start
            suite = ElementTree.SubElement(merged, "testsuite", name=program.stem)
            case = ElementTree.SubElement(suite, "testcase", name=program.stem)
            ElementTree.SubElement(case, "error", message=f"exit code {code}")
            print(f"error: {program.name} ended with exit code {code}")
        failed |= bool(code)
    ElementTree.ElementTree(merged).write(junit, "utf-8")
    if not programs:
        print(f"None of the chosen programs is for the {which}.")
    return int(failed) if programs else SKIPPED


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
