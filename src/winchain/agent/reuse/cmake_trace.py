"""Finds the files that a project's CMake code read, in the trace of its commands.

CMake itself follows only the files that it includes or configures.
https://cmake.org/cmake/help/latest/manual/cmake.1.html#cmdoption-cmake-trace-format
"""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator
from functools import cache
from itertools import pairwise, takewhile
from pathlib import Path

from winchain.agent.reuse import git_questions
from winchain.agent.reuse.configuring import ConfigureReads, tail
from winchain.agent.reuse.inputs import Inputs, below
from winchain.agent.reuse.ninja import normal
from winchain.files.disk import write_text

_READING = frozenset(("file", "configure_file", "include", "load_cache"))
_RUNNING = frozenset(("execute_process", "exec_program"))
_TRYING = frozenset(("try_compile", "try_run"))
_FETCHING = frozenset(("fetchcontent_declare", "externalproject_add"))
_WRITING = frozenset(("file", "configure_file", "add_test", "add_custom_command", "add_custom_target", *_RUNNING))
_PROCESS_KEYWORD = re.compile(r"(WORKING|RESULTS?|OUTPUT|ERROR|COMMAND|ECHO)_[A-Z_]+|TIMEOUT|ENCODING")
_USING = ("add_", "target_", "include_", "link_", "install", "set_property", "set_te", "set_ta", "set_so", "if")
_WANTED = re.compile('"cmd":"(' + "|".join([*_READING, *_RUNNING, *_TRYING, *_FETCHING, *_USING]) + ")", re.I)
_NOTICE = re.compile(rb"^(Put cmake in trace mode|Trace will be written to|loading initial .*quiet-trace).*\n", re.M)
# Tracing turns on the policy warnings that are off by default, and -Werror=dev would make errors of them.
# CMake's manual lists only some of those policies. For the others, the variable means nothing.
# https://cmake.org/cmake/help/latest/variable/CMAKE_POLICY_WARNING_CMPNNNN.html
_QUIET = """\
foreach(number RANGE 10000 10399)
  string(REGEX REPLACE "^1(....)" "CMAKE_POLICY_WARNING_CMP\\\\1" name "${number}")
  if(NOT DEFINED ${name})
    set(${name} OFF CACHE INTERNAL "")
  endif()
endforeach()
"""
_FILE_READS_NOTHING = re.compile(r"WRITE|APPEND|MAKE_DIRECTORY|REMOVE.*|.*_PATH|TOUCH.*|LOCK|CONFIGURE|CHMOD.*")


def prepare(trace: Path) -> list[str]:
    """Return the flags with which CMake writes its trace to that file."""
    quiet = trace.with_name("quiet-trace.cmake")
    write_text(quiet, _QUIET)
    return ["-C", str(quiet), "--trace-expand", "--trace-format=json-v1", f"--trace-redirect={trace}"]


def without_notices(output: bytes) -> bytes:
    """Remove the lines in which CMake announces those flags."""
    return _NOTICE.sub(b"", output)


def reads_in(file: Path, inputs: Inputs, build: str) -> ConfigureReads:
    """Return what a trace shows. `build` is the normal path of the build folder."""
    trace = _CMakeTrace(inputs, build)
    with file.open(encoding="utf-8", errors="surrogateescape") as lines:
        for line in lines:
            if _WANTED.search(line):
                call = json.loads(line)
                words = [word for argument in call["args"] for word in argument.split(";") if word]
                trace.note(call["cmd"].lower(), words, _normal_file(call["file"]))
    return trace.reads


@cache
def _normal_file(path: str) -> str:
    return normal(path, "")


def _as_git_question(words: list[str]) -> list[str] | None:
    """Return the folder and the command of an execute_process() that asks git one thing."""
    if words.count("COMMAND") != 1 or "INPUT_FILE" in words:
        return None
    argv = list(takewhile(lambda word: not _PROCESS_KEYWORD.fullmatch(word), words[words.index("COMMAND") + 1 :]))
    folder = next((value for keyword, value in pairwise(words) if keyword == "WORKING_DIRECTORY"), "")
    if not folder and argv[1:2] in (["-C"], ["--version"]):
        folder = argv[2] if argv[1] == "-C" and argv[2:] else os.path.abspath(os.sep)  # noqa: PTH100
    return [folder, *argv] if git_questions.is_question(argv) and Path(folder).is_absolute() else None


class _CMakeTrace:
    def __init__(self, inputs: Inputs, build: str) -> None:
        self._source, self._surroundings, self._build = inputs.source, inputs.surroundings, build
        self._tools = normal(inputs.folders.tools, "")
        self._files = normal(inputs.folders.work, "files")  # the recipe's, and the compiler's wrappers
        self._known = inputs.in_source
        self._seen: set[tuple[str, str, str]] = set()
        self.reads = ConfigureReads()

    def note(self, command: str, words: list[str], file: str) -> None:
        is_projects = not below(file, self._tools, self._build)
        if is_projects and command in _WRITING:
            self.reads.commands += words
        if command == "file" and words and _FILE_READS_NOTHING.fullmatch(words[0]):
            return
        if command in ("file", "install") and "DESTINATION" in words:
            at = words.index("DESTINATION")
            words = words[:at] + words[at + 2 :]
        if command == "if":
            words = [word for before, word in pairwise(words) if before == "EXISTS"]
        if command in _RUNNING and (question := _as_git_question(words)):
            self.reads.questions.append(question)
        elif command in _RUNNING and not below(file, self._tools):
            self.reads.ran_script = True
        elif command in _TRYING | _RUNNING:
            self.reads.ran_script |= any(self._in_surroundings(word) for word in words)
        elif command in _READING and words and not words[0].startswith("GLOB"):
            self.reads.tails |= {tail(word) for word in words if is_projects or Path(word).is_absolute()}
        elif command in _FETCHING:
            self.reads.fetched_with |= {tail(word) for word in words if "." in Path(word).name and "\n" not in word}
        if is_projects or command in ("include", "configure_file"):
            folder = os.path.dirname(file)  # noqa: PTH120
            for word in words:
                if (word, command, folder) not in self._seen:  # each look at the disk is slow on Windows
                    self._seen.add((word, command, folder))
                    self.reads.paths.update(self._paths_in(word, command, folder))

    def _in_surroundings(self, word: str) -> str:
        """Return the path inside this argument if it leads into the user's folders, or else nothing."""
        text = os.path.normcase(word)
        start = text.find(self._surroundings + os.sep)
        if start < 0 and text.endswith(self._surroundings):
            start = len(text) - len(self._surroundings)
        path = re.split(r'[">\n]', text[start:])[0] if start >= 0 else ""
        return "" if below(os.path.normpath(path), self._build, self._tools, self._files) else path

    def _paths_in(self, word: str, command: str, folder: str) -> Iterator[str]:
        inner = self._in_surroundings(word)
        if inner:
            candidates = {normal(inner, "")}
        elif word.startswith("..") or (command in _READING and Path(word).is_absolute()):
            candidates = {normal(folder, word), normal(self._source, word)}
        else:
            return
        for candidate in candidates:
            path = re.sub(r"[\\/][^\\/]*[*?].*", "", candidate)  # the folder of a pattern
            if path in self._known:
                yield path
            elif os.path.isdir(path):  # noqa: PTH112
                is_near = below(path, self._surroundings) or (".." in word and not below(self._source, path))
                if is_near and command != "if":
                    yield path
            elif os.path.isfile(path) or (command in ("if", "include") and below(path, self._surroundings)):  # noqa: PTH113
                yield path


def unused(log: Path) -> list[str]:
    """Return the variables that CMake lists as not used by the project."""
    text = log.read_text("utf-8", "replace")
    listing = re.search(r"Manually-specified variables were not used by the project:\s*?\n((?:    \S+\s*?\n)+)", text)
    return listing[1].split() if listing else []
