"""Writes docs/reference.md from the commands' own help."""

from pathlib import Path

from winchain.cli.parser import PURPOSES


def page() -> str:
    lines = [
        "# Tasks and flags",
        "",
        "This page lists every task with its flags, as `winchain TASK --help` does.",
        "It is made by `scripts/reference_page.py`. [Commands](commands.md) has examples.",
    ]
    for purpose, commands in PURPOSES.items():
        lines += ["", f"## {purpose}"]
        for command in commands:
            lines += ["", f"### {command.name}", "", f"`winchain {command.usage}`", "", command.summary]
            lines += ["", "| Flag | Meaning |", "|---|---|"]
            for flag in command.flags():
                value = "" if flag.nargs == 0 else "=VALUE"
                lines.append(f"| `{flag.option_strings[0]}{value}` | {flag.help} |")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    Path("docs/reference.md").write_text(page(), "utf-8", newline="\n")
