"""Writes docs/errors.md from the data that `diagnose` uses."""

import sys
import tomllib
from itertools import groupby
from pathlib import Path

from winchain.checks.diagnose.causes import Cause, causes
from winchain.checks.diagnose.table import rows

PROOFS = Path(__file__).parents[1] / "tests/fixes"


def _proved() -> set[str]:
    return {case["cause"] for file in PROOFS.glob("*.toml") for case in tomllib.loads(file.read_text("utf-8"))["case"]}


def _section(cause: Cause, is_proved: bool) -> list[str]:
    sources = ", ".join(f"<{source}>" for source in cause.sources)
    explanation = f"**Proved.** {cause.explanation}" if is_proved else cause.explanation
    return ["", f"### {cause.id}", "", explanation, "", cause.general_fix, "", f"Sources: {sources}"]


def page() -> str:
    texts: dict[str, dict[str, None]] = {}
    for row in rows():
        for text in () if row.common else row.text:
            texts.setdefault(text.strip(), {})[f"[{row.cause}](#{row.cause})"] = None
    proved = _proved()
    lines = [
        "# Errors, by their text",
        "",
        "Search this page for the text of an error, such as `LNK2019`, to find its cause and its fix.",
        "The page is made by `scripts/error_page.py` from the table of [`diagnose`](troubleshooting.md#diagnose).",
        "Some texts point to a cause only in context, which `diagnose` checks. It also fits the fix to the log.",
        "",
        f"{len(proved)} causes are marked **Proved**. For each, a small project fails with the real tool, gets that cause, and",
        "passes once the printed fix is followed. Microsoft's and NVIDIA's tools run under Wine for that.",
        "",
        "| The log says | Cause |",
        "|---|---|",
    ]
    lines += [f"| `` {text} `` | {', '.join(texts[text])} |" for text in sorted(texts, key=str.casefold)]
    for topic, group in groupby(causes().values(), lambda cause: cause.topic):
        lines += ["", f"## {topic}"]
        for cause in group:
            lines += _section(cause, cause.id in proved)
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    Path(sys.argv[1] if sys.argv[1:] else "docs/errors.md").write_text(page(), "utf-8", newline="\n")
