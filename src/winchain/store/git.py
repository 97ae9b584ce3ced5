"""git sources, pinned to a commit."""

import glob
import os
import re
import subprocess
import tempfile
from pathlib import Path
from typing import Literal

from winchain import store
from winchain.config.model import Source
from winchain.errors import Refused, Unreachable, first_to_answer, forbidden
from winchain.files import traversal
from winchain.terminal import say, without_secrets

MARK = "winchain-commit"
_HISTORY = "winchain-history"
History = Literal["none", "of submodules", "all"]  # which repositories get every branch and tag


def run(*arguments: str, cwd: Path | None = None) -> str:
    # Variables such as GIT_DIR, set inside a hook, would aim the command at the user's own repository.
    env = {k: v for k, v in os.environ.items() if k not in ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")}
    env["GIT_OPTIONAL_LOCKS"] = "0"  # a kill must leave no index.lock in a repository that was only read
    try:
        done = subprocess.run(
            ["git", "-c", "core.longpaths=true", *arguments],
            cwd=cwd,
            env=env,
            capture_output=True,
            encoding="utf-8",
            errors="surrogateescape",
            check=False,
        )
    except FileNotFoundError:
        raise Unreachable("git is not on PATH.", "Install Git.") from None
    if done.returncode:
        raise Unreachable(
            f"git failed: {without_secrets(done.stderr.strip())}",
            "Check the address, the revision, the network and your git credentials.",
        )
    return done.stdout


def holds(folder: Path) -> bool:
    """Return whether the folder is in a working tree."""
    return any((parent / ".git").exists() for parent in (folder, *folder.parents))


def ask(folder: Path, *words: str) -> str | None:
    """Return git's answer about the user's working tree, or None outside one and where git fails."""
    if not holds(folder):
        return None
    try:
        return run(*words, cwd=folder)
    except (Unreachable, OSError):
        return None


def is_commit(revision: str) -> bool:
    return bool(re.fullmatch(r"[0-9a-f]{40}", revision))


def is_remote(address: str) -> bool:
    return bool(re.match(r"(?!file:)(\w+://|[\w.-]+@[\w.-]+:)", address))


def address_of(source: Source, root: Path) -> str:
    address = source.git or ""
    return address if is_remote(address) or "://" in address else str(root / address)


def addresses(address: str, offline: bool) -> list[str]:
    """Return the addresses at which to look for a repository, in order."""
    if not is_remote(address):
        return [address]
    if address.startswith("http"):
        return list(store.network.addresses(address, offline))
    return [] if offline else [address]


def resolve(address: str, revision: str, offline: bool) -> str:
    if is_commit(revision.lower()):
        return revision.lower()
    patterns, places = (revision, revision + "^{}"), addresses(address, offline)
    listed = first_to_answer(places, lambda place: run("ls-remote", "--", place, *patterns), forbidden(address))
    pairs = sorted(line.split("\t")[::-1] for line in listed.splitlines())
    found = {name.removesuffix("^{}"): commit for name, commit in pairs}  # an annotated tag's commit comes last
    for name in (revision, f"refs/tags/{revision}", f"refs/heads/{revision}"):
        if name in found:
            return found[name]
    raise Refused(f'{address} has no tag or branch "{revision}".', "Use a tag, a branch or a full commit.")


def remove_locks(repository: Path) -> None:
    """Remove the locks that a killed git left in a repository that only winchain writes to."""
    for pattern in ("*.lock", "refs/**/*.lock", "logs/**/*.lock", "objects/*.lock", "objects/info/**/*.lock"):
        for lock in traversal.matching(f"{glob.escape(str(repository))}/{pattern}"):
            Path(lock).unlink()


def expand(address: str, short: str, offline: bool) -> str:
    """Return the full name of an abbreviated commit. This takes a clone, because no server looks one up."""

    def ask(place: str) -> str:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            run("clone", "--quiet", "--bare", "--filter=tree:0", "--", place, folder)
            return run(f"--git-dir={folder}", "rev-parse", "--verify", f"{short}^{{commit}}").strip()

    return first_to_answer(addresses(address, offline), ask, forbidden(address))


def checkout(address: str, commit: str, folder: Path, offline: bool, history: History = "none") -> None:
    """Make `folder` that commit with its submodules. Files that a build wrote there stay."""
    mark = folder / ".git" / MARK
    if mark.is_file() and mark.read_text() == commit and has_history(folder, history):
        return
    say(f"Fetching {address} at {commit[:12]}")
    folder.mkdir(parents=True, exist_ok=True)
    mark.unlink(missing_ok=True)
    remove_locks(folder / ".git")
    run("init", "--quiet", cwd=folder)
    run("config", "core.autocrlf", "false", cwd=folder)
    _fetch(address, commit, folder, offline, history)
    (folder / ".git" / _HISTORY).write_text(history)
    mark.write_text(commit)


def has_history(folder: Path, history: History) -> bool:
    mark = folder / ".git" / _HISTORY
    return history == "none" or (mark.is_file() and mark.read_text() == history)


def _fetch(address: str, commit: str, folder: Path, offline: bool, history: History) -> None:
    run("config", "remote.origin.url", address, cwd=folder)
    everything = ["+refs/heads/*:refs/remotes/origin/*", "+refs/tags/*:refs/tags/*"]
    # Some servers refuse to send a commit that is asked for by its hash.
    deep = ["--unshallow"] if (folder / ".git/shallow").exists() else []
    ways = [(deep, [*everything, commit]) if history == "all" else (["--depth=1"], [commit]), (deep, everything)]

    def ask(words: list[str]) -> None:
        run("fetch", "--quiet", "--no-recurse-submodules", *words, cwd=folder)
        run("checkout", "--quiet", "--force", "--detach", commit, cwd=folder)

    requests = ([*flags, "--", place, *wanted] for place in addresses(address, offline) for flags, wanted in ways)
    first_to_answer(requests, ask, forbidden(address))
    for path, url, pinned in submodules(folder):
        if is_remote(address) and not is_remote(url):
            raise Refused(f"Submodule {path} of {address} points into this machine: {url}.", "Report it there.")
        checkout(url, pinned, folder / path, offline, "none" if history == "none" else "all")


def submodules(folder: Path) -> list[tuple[str, str, str]]:
    """Return the path, address and commit of each direct submodule."""
    if not (folder / ".gitmodules").is_file():
        return []
    entries = (line.split("\t", 1) for line in run("ls-files", "-sz", cwd=folder).split("\0") if line)
    commits = {path: facts.split()[1] for facts, path in entries if facts.startswith("160000")}
    run("submodule", "--quiet", "init", cwd=folder)  # resolves relative addresses, and refuses unsafe ones
    run("submodule", "--quiet", "sync", cwd=folder)

    def settings(*source: str) -> dict[str, str]:
        pairs = (entry.partition("\n") for entry in run("config", *source, "-lz", cwd=folder).split("\0"))
        return {key: value for key, _, value in pairs}

    resolved = settings("--local")
    return [
        (path, resolved[key.removesuffix("path") + "url"], commits[path])
        for key, path in settings("--file=.gitmodules").items()
        if key.endswith(".path") and path in commits and key.removesuffix("path") + "url" in resolved
    ]
