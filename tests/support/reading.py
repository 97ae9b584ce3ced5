"""Finds the files of a real project's source that its scripts read, and that `scripts-read` lacks."""

import os
import threading
from contextlib import contextmanager
from pathlib import Path

from winchain.agent.reuse import ninja
from winchain.agent.reuse.tree import RECORDS
from winchain.files import patterns, traversal
from winchain.files.disk import read_state

_LINKED = (".exe", ".dll", ".lib", ".pyd", ".obj")


@contextmanager
def reads_below(source):
    """Give a set that afterwards has the names of the files there which any program read. Only for Linux."""
    import inotify_simple

    entries = list(traversal.walk(source))
    files, found, ended = {entry.name for entry in entries if not entry.is_folder}, set(), threading.Event()
    with inotify_simple.INotify() as notices:
        prefixes = ["", *(f"{entry.name}/" for entry in entries if entry.is_folder)]
        watched = {notices.add_watch(source / prefix, inotify_simple.flags.ACCESS): prefix for prefix in prefixes}

        def collect():
            while (events := notices.read(timeout=200)) or not ended.is_set():
                found.update(watched.get(event.wd, "too many to follow/") + event.name for event in events)

        collector = threading.Thread(target=collect)
        collector.start()
        try:
            yield found
        finally:
            ended.set()
            collector.join()
    assert "too many to follow/" not in found
    found &= files


def _name(windows_path, source):
    return os.path.relpath(windows_path.replace("\\", "/").lower().partition("z:")[2] or "/", str(source).lower())


def unlisted(user, project, source, listed):
    """Configure a project under Wine and generate its sources. Name what that read without winchain's knowledge."""
    user.winchain("configure", project)
    records = user.root.glob(f"**/{RECORDS}/configured.json")
    build = max(records, key=os.path.getmtime).parents[1]  # what the project needs was configured earlier
    with reads_below(source) as by_configuring:  # CMake alone, because winchain looks at the source too
        user.winchain("run", project, "--", "cmake", f"Z:{build}")
    known = read_state(build / RECORDS / "configured.json")["read"]
    tails = tuple(tail.replace("\\", "/").rstrip("/") for tail in known)
    by_configuring = {name for name in by_configuring if not f"/z:{source}/{name}".lower().endswith(tails)}
    edges = ninja.edges(build)
    scripts = [edge for edge in edges if edge.runs_script and not any(path.endswith(_LINKED) for path in edge.inputs)]
    goals = [edge.name.replace("$:", ":") for edge in scripts if Path(edge.outputs[0]).suffix not in ("", ".util")]
    with reads_below(source) as by_scripts:
        if goals:
            user.winchain("run", project, "--", "ninja", "-C", f"Z:{build}", *goals)
    declared = {_name(path, source) for edge in scripts for path in edge.inputs}
    read = by_configuring | {name for name in by_scripts if name.lower() not in declared}
    assert read or declared
    is_listed = patterns.matcher(listed)
    return " ".join(sorted(name for name in read if not is_listed(name)))
