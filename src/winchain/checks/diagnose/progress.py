"""Recognises that a build carried on after an error, or succeeded. Such an error is not the cause of a failure."""

import re
from collections.abc import Sequence
from itertools import takewhile

from winchain.checks.diagnose.lines import ERROR, is_wrapper, sums_up_failure

# A tool's last words when all went well. These are in re2's syntax.
SUCCESS = (
    r"-- Build files have been written to",
    r"-- Install configuration: ",
    r"\[100%\] Built target ",
    r"100% tests passed",
    r"ninja: no work to do",
    r"Found ninja\S* at ",
    r"Build succeeded\.",
    r"= (Reb|B)uild( All)?: [1-9]\d* succeeded, 0 failed",
    r"Successfully (built|installed|tagged) ",
    r"= \d+ passed(, \d+ (skipped|deselected|xfailed|xpassed|warnings?))* in ",
    r"Finished .{1,60} target\(s\) in ",
    r"All requested installations completed successfully",
    r"Build completed successfully",
    r"Job succeeded",
    r"gyp info ok",
    r" on \S+: passed in \d",
)
JOB_FAILED = r"Process completed with exit code [1-9]"  # what follows only cleans up
# A parallel build ends with one of these, even if some of its parts succeeded after the error.
BUILD_FAILED = re.compile(r"ninja: build stopped|make\S*: \*\*\* |Build FAILED|-- FAILED")

# These end a build wherever they come. A script's complaint about a missing program may not.
_FATAL = re.compile(
    r"\b(C|D|U|LNK|MSB|RC|CVT)\d{4}\b|CMake Error|[(:]\d+[\d,:)]* ?(fatal )?error\b|undefined reference"
)
_PROGRESS = re.compile(
    r"\s*(-- (The \w+ compiler|Detecting|Check|Looking for|Performing|Found|Configuring done|Building for|Selecting)"
    r"|\[ *\d+(/\d+|%)\] |checking |Compiling |Collecting |Microsoft \(R\)|MSBuild version|running (build|bdist))"
)
_PROBE = re.compile(r"(?s)\s*\[?WARNING\b.*Traceback \(most recent call last\)")
_LAST_STEP = re.compile(r"\[(\d+)/\1\] ")
_PATIENCE = 40  # lines


def _was_a_probe(lines: Sequence[str]) -> bool:
    """Return whether a script answered this error with a warning of its own, and so expected it."""
    below = takewhile(lambda line: not (ERROR.search(line) or sums_up_failure(line)), lines[1 : _PATIENCE + 1])
    return bool(_PROBE.match("\n".join(below)))


def carried_on(lines: Sequence[str]) -> bool:
    """Return whether the build carried on after the first line: new work begins, or much output follows, before any failure."""
    if _FATAL.search(lines[0]):
        return _was_a_probe(lines)
    for index, line in enumerate(lines[1 : _PATIENCE + 1], 1):
        if _PROGRESS.match(line):
            return True
        if ERROR.search(line) or sums_up_failure(line) or is_wrapper(lines[index:]):
            return False
    return len(lines) > _PATIENCE and not ERROR.search(lines[0])


def ends_with_success(lines: Sequence[str]) -> bool:
    """Return whether the log ends with Ninja's last step, after which a good build prints nothing."""
    return bool(_LAST_STEP.match(lines[-1]))
