"""What Ninja's log says about a build."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path


def seconds_by_output(folders: Iterable[Path]) -> dict[str, float]:
    """A line of .ninja_log is: start and end in milliseconds, date, output, hash."""
    logs = (log for folder in folders if (log := folder / ".ninja_log").is_file())
    rows = (line.split("\t") for log in logs for line in log.read_text("utf-8", "replace").splitlines())
    timed = (row for row in rows if len(row) == 5 and (row[0] + row[1]).isdigit())
    return {row[3]: (int(row[1]) - int(row[0])) / 1000 for row in timed}
