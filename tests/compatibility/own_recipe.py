"""A recipe that uses every public member of Build, Work and Step."""

import sys
from dataclasses import dataclass

from winchain import Build, Recipe, Step, Work

JUNIT = '<testsuite><testcase name="a"/></testsuite>'


@dataclass(frozen=True)
class Options:
    words: tuple[str, ...] = ()
    count: int = 1
    loud: bool = False


def work(build: Build[Options]) -> Work:
    build.need("cmake")
    if build.options.count < 1:
        raise build.refuse("too few.", "Give more.", "count")
    said = f"{build.name} {build.versions['cmake']} {dict(build.defines)} {build.test_filter} {build.options.words}"
    old = build.versions["cmake"].startswith("3.")
    steps = [
        Step("first", ["cmake", "-E", "touch", "made@{exe}"], "configure", "@{build}", {"A": "@{jobs}"}, "on-change"),
        Step(
            name="second",
            argv=["cmake", "-E", "echo", said, "@{source}", "@{cmake}", "@{glob}@{files}/*.txt"],
            phase="build",
            rerun="on-edit",
            remove=["@{out}/files"],
            copy={"@{files}/note.txt": "@{out}/files"},
            makes=["@{out}/files/note.txt"],
            timeout=60,
        ),
        Step("third", ["cmake", "-E", "copy", "@{files}/a.xml", "@{out}/tests/a.xml"], "test", junit="tests/a.xml"),
        Step("fourth", ["cmake", "-E", "false" if old else "true"], "test", skip=build.cannot_run, essential=True),
        Step("fifth", [sys.executable, "-c", "exit(77)"], "test", skip_code=77),
        Step("sixth", ["cmake", "-E", "true"], "test", gpu="xpu"),
    ]
    return Work(steps, {"files": "files/*"}, {"FROM_RECIPE": "1"}, {"note.txt": "a note", "a.xml": JUNIT})


RECIPE = Recipe(Options, work)
