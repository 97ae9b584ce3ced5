"""Classifies a line of a log as noise, a warning, an error, a report of another program's error, or a command."""

import re
from collections.abc import Sequence
from itertools import takewhile
from typing import Literal

LONGEST = 1000  # characters of a line that are read for a failure

# Colours, byte order marks, CI systems' marks, and the no-break space that French has before a colon, in any code page.
_INVISIBLE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|\ufeff|##\[error\]|\xa0(?=:)|\u202f(?=:)|\ufffd(?=:)")
_PREFIX = re.compile(
    r"^(?:(?:[^\t\n]{1,80}\t){2}(?=\d{4}-))?"  # `gh run view --log`
    r"(?:\[?(?:\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d(?:[.,]\d+)?Z?\]? ?)?"
    r"(?: *\d+>(?: \[CMake\] )?|#\d+ \d+\.\d+ "  # MSBuild's nodes, and BuildKit
    r"|\[(?:cmake|CMake|build)\] |npm (?:ERR!|error) "
    r"| *cargo:warning=| *warning: [\w-]+@\d\S*: )?",  # how cargo passes on a compiler's errors
    re.M,
)
# A row that was copied from Visual Studio's window of errors.
_ERROR_LIST = re.compile(r"^(Error|Warning|Erreur|Fehler|错误|Ошибка|エラー)[\t ]([A-Z]+\d+)[\t ]+(?![ :])", re.M)

# Those of a log in a code page arrive as U+FFFD.
_PUNCTUATION = str.maketrans(dict.fromkeys('\u2018\u2019\u201c\u201d"\xab\xbb\ufffd', "'") | {"\uff1a": ":"})
NO_COMMAND = (
    "as an internal or external command, or batch script",  # Wine's
    *("n'est pas reconnu en tant que commande", "ist entweder falsch geschrieben", "no se reconoce como un comando"),
    *(
        "не является внутренней или внешней",
        "は、内部コマンドまたは外部コマンド",
        "不是内部或外部命令",
        "项识别为 cmdlet",
    ),
)
_NO_COMMAND = re.compile("|".join(NO_COMMAND))
_SYSTEM_ERROR = re.compile(
    r"(?:WinError|WindowsError: \[Error|os error|Os \{ code:|Win32Exception \("
    r"|(?i:win32|system|last) ?[Ee]rror(?: code)?:?) ?(\d+)\b"
)
# On Linux, Rust's number is an errno. These have the numbers of errors of Windows that name a cause.
_ERRNO = re.compile(r"Broken pipe|Input/output error|Host is down|Required key not available|Key has expired")
_STATUS = re.compile(r"(?i)\b0x[8c][0-9a-f]{7}\b|(?<=\. \()0x[0-9a-f]{1,4}\b|(?<![\w./\\-])-?[1-4]\d{9}\b")

# Where tools say "error". The scanner looks at the lines around each.
ERROR_MARKS = (
    *(f"error {code}" for code in ("C", "D", "LNK", "MSB", "RC", "CVT", "TRK", "U", "#")),
    *("Error C", "Error LNK", "Error MSB"),
    *("error:", "error :", "error[E", "Error:", "Error\t", "ERROR:", "Exception:", "Exception :"),
    *("erreur", "Fehler ", "错误 ", "ошибка ", "エラー "),
    *("Erreur\t", "Fehler\t", "错误\t", "Ошибка\t", "エラー\t"),
    *("CMake Error", "fatal error", "fatal:", "nvcc fatal", "nvcc error", "undefined reference", "panicked at"),
    *("Error response from daemon", "error during connect", "is not recognized as"),
    *("***Failed", "***Exception", "***Timeout", "*** No ", "*** missing"),
)
ERROR = re.compile(
    r"(^|[\s:])((fatal )?[Ee]rror( [A-Z#]+\d+|\[E\d+\])? ?:|[\w.]*(Error|ERROR|Exception) ?:|fatal *:)"
    r"|(erreur( irr.{1,2}cup.{1,2}rable)?|Fehler|错误|ошибка|エラー) [A-Z]+\d+ ?[:\uff1a]"
    r"|CMake Error|undefined reference|panicked at|Error response from daemon|error during connect"
    r"|is not recognized as|\*\*\*(Failed|Exception|Timeout| No (rule|targets)| missing separator)"
)
# A warning, one of CMake's status lines, or one of winchain's commands.
WARNING = re.compile(r"(?i):\d+: \w+Warning:|(^|[\s:])warning( [A-Z]+\d+| #\d+(-D)?)? ?:|^\s*--\s|^\$ ")
# These only say that some other program failed.
WRAPPER = re.compile(
    r"(?i)subprocess-exited-with-error|metadata-generation-failed|legacy-install-failure|error: exception:\s*$"
    r"|failed building wheel|failed to build|could not build wheels|command errored out|failed cleaning build"
    r"|error: command .* failed|setup script exited with|build backend returned an error|backend subprocess exited"
    r"|CalledProcessError|returned non-zero exit status|error compiling objects for extension|build stopped"
    r"|failed to run custom build command|linking with `.*` failed|could not compile `|error: build failed"
    r"|error occurred( in cc-rs)?: command|failed to compile `|aborting due to|maturin failed"
    r"|error (MSB(3073|3721|3722|6006|8066)|U1077|LNK1120)|error: ld returned|linker command failed"
    r"|CMake Error at .*vcpkg_(execute|build_cmake)|error: building \S+ failed with|CMake Error at .*CMakeTest\w+Compiler"
    r"|process completed with exit code|error: job failed|CMake Error at .*vcpkg\.cmake:\d+ \(message\)"
    r"|did not complete successfully|\]: FAILED! => \{\s*$"
    r"|error building extension|error: failed to install|error: cmake\.exe failed|failed with: BUILD_FAILED"
    r"|NativeCommandError|error: cmake (build|configuration) failed|gyp ERR! stack Error: `"
    r"|error: failed-wheel-build-for-install|errors? detected in the compilation|error: link\.exe.{0,3} failed"
)
_EXIT_CODE = re.compile(r"non-zero|exit(ed)?( with)? (code|status):? -?[1-9]", re.I)
# These say no more than a wrapper does, and are not marked as errors.
_SUMMARY = re.compile(
    r"(?i)^\s*FAILED: |build failed|-- FAILED|\d error\(s\)|errors occurred|\.\.\. (error|failed)\s*$| - failed\s*$"
    r"|did(n't| not) (run|exit) successfully|originates from a subprocess|encountered error while"
    f"|{_EXIT_CODE.pattern}"
    r"|make.*: \*\*\* .*error \d|could not execute process|gyp ERR! \w+ error"
    r"|^\s*(raise|except|File) |CategoryInfo|FullyQualifiedErrorId|During handling of|The above exception|^\s*hint:"
    r"|see (above|also)|for (more )?(details|information)\W*$|failed with (error )?code|^\s*error code: "
    r"|command failed|with the following output|finished with status|vcpkg install failed"
)
_FAILURE = re.compile(
    r"(?i)\b(fail(s|ed|ure)|errors?|exception|denied|refused|unreachable|timed out|abort(ed|ing)|cannot|can't|unable to"
    r"|could(n't| not)|not found|does not match|is incorrect|no such|does(n't| not) exist|no files found|invalid"
    r"|not installed|(is|are) (missing|required|deprecated|not supported)|must be (set|specified|installed)"
    r"|only supported|terminate called|rate limit|access violation)\b"
    r"|^[\w.]+(Error|Exception)\s*$|^(\w+\.)+(?-i:[A-Z][a-z]+[A-Z]\w+): "  # the last line of a Python traceback
)
_NO_FAILURE = re.compile(
    r"(?i)\b(0|no|without) (tests? )?(fail|error|unreach)\w*|(fail|error|unreach)\w*[=:] ?0\b"
    r"|^\s*(checking|looking for|copying|creating|adding|compiling|downloaded|cargo:|\[\d+/\d+\]) ?.*"
    r"|\S*[\\/]\S*"  # a path may have any word in it
)
_HARMLESS = re.compile(r"(?i)\b(skipping|optional|falling back|ignoring)\b")
_PROMPT = re.compile(r"(?:\$ |(?:\(\S+\) )?(?:PS )?[A-Za-z]:\\[^>]*> ?)(\S.*)")
_TOOL = re.compile(r"""(?i)(^|[\\/"\s])(cl|link|nvcc|icx|icpx|clang(-cl|\+\+)?|gcc|[gc]\+\+)(\.exe)?"? +["/@-]""")
_SOURCE = re.compile(r"([\w+-]+\.(?:c|cc|cpp|cxx|cu))[(:]\d")
_NINJA_STEP = re.compile(r"\[\d+/\d+\] |ninja: ")


def clean(raw: bytes) -> str:
    text = _PREFIX.sub("", _INVISIBLE.sub("", raw.decode(errors="replace")))
    return _ERROR_LIST.sub(lambda row: f"{'warning' if row[1] == 'Warning' else 'error'} {row[2]}: ", text)


def plain(text: str) -> str:
    """Return the text with one kind of quotation mark and colon, and with cmd.exe's "not recognized" in English."""
    return _NO_COMMAND.sub("is not recognized as", text.translate(_PUNCTUATION))


def squeeze(text: str) -> str:
    return "".join(plain(text).split())


def codes_in(line: str) -> list[int]:
    """Return Windows' error and status codes in a line, however they are written.

    An HRESULT gives the error that it wraps.
    """
    statuses = (int(text, 0) & 0xFFFFFFFF for text in _STATUS.findall(line))
    unwrapped = [status & 0xFFFF if status >> 16 == 0x8007 else status for status in statuses]
    numbers = [] if _ERRNO.search(line) else _SYSTEM_ERROR.findall(line)
    return [*map(int, numbers), *unwrapped]


def page_of(error: str) -> str | None:
    """Return the address of the vendor's explanation of an error code.

    Microsoft's pages follow no pattern, so it is a search.
    """
    microsofts = re.search(r"\b(?:C|D|U|LNK|MSB|RC|CVT)\d{4}\b", error)
    rusts = re.search(r"error\[(E\d{4})\]", error)
    if microsofts:
        return f"https://learn.microsoft.com/search/?terms={microsofts[0]}"
    return f"https://doc.rust-lang.org/error_codes/{rusts[1]}.html" if rusts else None


def shorten(line: str, around: int = 0) -> str:
    start = max(0, around - 200) if len(line) > 500 else 0
    return re.sub(r"[\x00-\x08\x0b-\x1f]", "", line[start : start + 500]).strip()


def _weigh(line: str) -> Literal["failure", "summary"] | None:
    line = line[:LONGEST]
    if WARNING.search(line) or _HARMLESS.search(line):
        return None
    said = _NO_FAILURE.sub("", line)
    if WRAPPER.search(line) or _SUMMARY.search(line):
        return "summary" if _FAILURE.search(said) or _EXIT_CODE.search(said) else None
    return "failure" if _FAILURE.search(said) else None


def says_failure(line: str) -> bool:
    """Return whether a line sounds like a failure.

    This is weaker than ERROR, so use it only on a log that is known to fail.
    """
    return _weigh(line) == "failure"


def sums_up_failure(line: str) -> bool:
    return _weigh(line) == "summary"


def is_wrapper(lines: Sequence[str]) -> bool:
    """Return whether the first line only passes on a failure, or is from a generator that scikit-build merely tried."""
    was_a_try = "CMake Error" in lines[0] and any("generator - failure" in line for line in lines[:30])
    return was_a_try or bool(WRAPPER.search(lines[0]))


def with_message(lines: Sequence[str]) -> str:
    """Return the first line.

    If that gives only the place or the step, as with CMake, Rust and uv, add the message below it.
    """
    first, below = lines[0].rstrip(), [line.strip() for line in lines[1:12]]
    reasons = list(takewhile(lambda line: line.startswith("Caused by: "), below))
    if reasons:
        return f"{first}. {reasons[-1]}"
    if below[:2] == ["", "Caused by:"] and not WRAPPER.search(first):  # cargo gives each reason a paragraph
        last = max(row for row, line in enumerate(below) if line == "Caused by:")
        return " ".join([f"{first}.", *below[last : last + 2]])
    if not first.endswith(":"):
        return first
    message = []
    for line in filter(None, below):
        if line.startswith(("Call Stack", "CMake ", "-- ", "note: ")):
            break
        message.append(line)
    return " ".join([first, *message])


def command_of(error: str, before: Sequence[str]) -> str | None:
    """Return the command that printed an error. `before` are the lines above the error."""
    lines = [line.strip() for line in before if line.strip()]
    source = _SOURCE.search(error)
    same_step = True
    for row in reversed(range(len(lines))):
        line = lines[row]
        if (
            same_step and line.startswith("FAILED: ") and " " in "".join(lines[row + 1 : row + 2])
        ):  # Ninja prints the command next
            return lines[row + 1][:2000]
        prompt = _PROMPT.match(line)
        if prompt:
            if _TOOL.search(prompt[1]) and source and source[1] not in line:
                continue  # MSBuild echoes the commands of several files before their output
            return prompt[1][:2000]
        is_ours = source[1] in line if source else row == len(lines) - 1
        if is_ours and _TOOL.search(line) and not ERROR.search(line):
            return line[:2000]
        same_step = same_step and not _NINJA_STEP.match(line)
    return None
