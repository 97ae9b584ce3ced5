"""Tells this machine's platform, memory and processors."""

from __future__ import annotations

import os
import shutil
import sys
from pathlib import Path


def platform() -> str:
    """Return this machine's platform as conda names it, such as win-64."""
    if sys.platform == "win32":
        # An x64 Python on an Arm machine sees AMD64 in PROCESSOR_ARCHITECTURE.
        return "win-arm64" if os.environ.get("PROCESSOR_IDENTIFIER", "").startswith("ARM") else "win-64"
    processor = os.uname().machine
    return f"{'osx' if sys.platform == 'darwin' else 'linux'}-{'64' if processor == 'x86_64' else processor}"


def memory() -> int:
    """Return the memory in bytes. A container may see all of its host's, so the docker target states its limit."""
    limit = os.environ.get("WINCHAIN_MEMORY")
    if limit:
        return int(limit)
    if sys.platform == "win32":
        from winchain.agent.runner import win32

        return win32.memory()
    return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")


def jobs(job_memory: int) -> int:
    """Return the number of parallel jobs: one for each processor, as far as the memory allows."""
    processors = int(os.environ.get("WINCHAIN_CPUS") or os.cpu_count() or 1)
    return max(1, min(processors, memory() // job_memory))


def free_disk(path: Path) -> int:
    return shutil.disk_usage(next(folder for folder in (path, *path.parents) if folder.exists())).free
