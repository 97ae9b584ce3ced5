"""A matrix's report as one HTML page that needs no other file."""

from collections.abc import Iterator, Sequence
from html import escape
from pathlib import Path, PurePosixPath

from winchain.reports.grid import Grid, Outcome
from winchain.reports.report import BAD
from winchain.terminal import duration


def _bars(outcome: Outcome, longest: float) -> Iterator[str]:
    """Yield a bar for each step, and below the build for its slowest compilations, on one scale for the whole matrix."""
    steps = [step for step in outcome.report.get("steps", ()) if step["seconds"]]
    rows = [(step["name"], step["seconds"], "") for step in steps]
    building = [row for row, step in enumerate(steps) if step["phase"] == "build"]
    below = max(building, key=lambda row: steps[row]["seconds"], default=len(rows)) + 1
    slowest = outcome.report.get("slowest", ())[:5]
    rows[below:below] = [(f"\u2003{PurePosixPath(name).name}", seconds, "part") for name, seconds in slowest]
    for name, seconds, kind in rows:
        width = min(100, 100 * seconds / longest)
        yield f'<span>{escape(name)}</span><i class="{kind}" style="width:{width:.1f}%"></i><span>{duration(seconds)}</span>'


def _grid(grid: Grid) -> Iterator[str]:
    columns, rows = grid.layout()
    yield f"<h2>{escape(grid.project)}</h2><table><tr><th>" + "".join(f"<th>{escape(title)}" for title in columns)
    for title, row in rows.items():
        yield f"<tr><th>{escape(title)}"
        yield from (
            f'<td class="{escape(outcome.status)}"><a href="#{escape(outcome.name)}">{escape(outcome.text)}</a>'
            for outcome in row
        )
    yield "</table>"
    longest = (
        max((step["seconds"] for outcome in grid.outcomes for step in outcome.report.get("steps", ())), default=0) or 1
    )
    explained = [outcome for outcome in grid.outcomes if outcome.report or outcome.reason]
    for outcome in sorted(explained, key=lambda outcome: outcome.status not in BAD):
        name, status = escape(outcome.name), escape(outcome.status)
        yield f'<section id="{name}" class="{status}"><h3>{name}: {status}</h3>'
        for number, line in enumerate(outcome.explanation):
            yield f'<p class="{"line" if outcome.finding and not number else ""}">{escape(line)}</p>'
        yield f'<div class="bars">{"".join(_bars(outcome, longest))}</div></section>'


def page(grids: Sequence[Grid]) -> str:
    body = "\n".join(part for grid in grids for part in _grid(grid))
    return Path(__file__).with_suffix(".html").read_text("utf-8").replace("<!-- grids -->", body)
