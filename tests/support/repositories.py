"""git repositories for tests."""

import shutil
import subprocess

import pytest

SETTINGS = (
    "user.name=test",
    "user.email=test@example.invalid",
    "protocol.file.allow=always",
    "init.defaultBranch=main",
)


def git(folder, *words):
    if not shutil.which("git"):
        pytest.skip("needs git")
    flags = (word for setting in SETTINGS for word in ("-c", setting))
    done = subprocess.run(["git", *flags, *map(str, words)], cwd=folder, capture_output=True, text=True, check=True)
    return done.stdout.strip()


def commit(folder, files=None):
    folder.mkdir(parents=True, exist_ok=True)
    git(folder, "init")
    for name, text in (files or {}).items():
        (folder / name).write_text(text)
    git(folder, "add", "-A")
    git(folder, "commit", "--allow-empty", "-m", "change")
    return git(folder, "rev-parse", "HEAD")
