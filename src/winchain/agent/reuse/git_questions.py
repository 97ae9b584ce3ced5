"""Recognises and repeats git commands that only read. Configuring depends on their answers alone."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path, PureWindowsPath

from winchain.agent.runner import processes
from winchain.files import stamps

_QUESTIONS = frozenset(
    (
        "--version",
        "describe",
        "diff",
        "diff-index",
        "log",
        "ls-files",
        "name-rev",
        "rev-list",
        "rev-parse",
        "show",
        "status",
    )
)
_CHANGED_BY_COMMITS = ("HEAD", "logs/HEAD", "packed-refs", "refs/tags")


def is_question(argv: Sequence[str]) -> bool:
    if not argv or PureWindowsPath(argv[0]).stem.lower() != "git":
        return False
    words = list(argv[1:])
    while words[:1] == ["-C"]:
        del words[:2]
    if any(word.startswith("--output") for word in words):
        return False
    return bool(words) and (words[0] in _QUESTIONS or words == ["branch", "--show-current"])


def answers(questions: Sequence[Sequence[str]], env: Mapping[str, str]) -> list[str]:
    """Return a digest of each answer. A question is a folder, followed by the command."""
    found = []
    for folder, *argv in questions:
        try:
            answer = repr(processes.output(argv, env, cwd=Path(folder)))
        except OSError as error:
            answer = str(error)
        found.append(hashlib.sha256(answer.encode(errors="replace")).hexdigest()[:16])
    return found


def history_moved(question: Sequence[str], env: Mapping[str, str], since: float) -> bool:
    """Return whether somebody committed or tagged after that moment. The answers may then not be those that CMake got."""
    folder, git = Path(question[0]), question[1]
    flags = [word for name in _CHANGED_BY_COMMITS for word in ("--git-path", name)]
    try:
        paths = [
            folder / line for line in processes.output([git, "rev-parse", *flags], env, cwd=folder)[1].splitlines()
        ]
    except OSError:
        return False
    return any(path.exists() and stamps.changed(path, path.stat()) > since * 1e9 for path in paths)
