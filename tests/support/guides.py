"""Follows a guide of the manual as a reader would."""

import re
import shlex

from tests.support.user import REPOSITORY
from winchain.cli.parser import COMMANDS


def _as_shown(user, block):
    """Run a failing test and find the lines that the block shows, or type into a debugger what follows its prompt."""
    command, *lines = block.splitlines()
    words = [*shlex.split(command)[2:], "--offline"]
    if words[0] != "debug":
        said = user.winchain(*words, code=1).out
        assert [line for line in lines if " ".join(line.split()) not in " ".join(said.split())] == [], said
        return
    terminal = user.on_a_terminal(*words)
    for line in lines:
        prompt, mark, typed = line.partition(">")
        terminal.expect_exact(prompt + mark)
        terminal.send(f"{typed}\r" if mark else "")
    terminal.read()


def _commands(user, block, needs_windows):
    """Run the commands. Of those that need Windows, builds are dry runs, and the others only get their flags checked."""
    for _, task, *words in map(shlex.split, block.splitlines()):
        known = {flag.option_strings[0] for flag in COMMANDS[task].flags()}
        offline = ["--offline"] if "--offline" in known else []  # the tests never ask a vendor's site
        if not needs_windows:
            user.winchain(task, *offline, *words)
        elif task in ("build", "test"):
            user.winchain(task, *offline, *words, "--dry-run")
        else:
            assert {word for word in words if word.startswith("--")} <= known


def follow(user, guide, after_each=lambda block: None):
    """Do what the guide says up to its heading "Next" or "Reference", and return the results that it names."""
    user.env["WINCHAIN_WINE"] = ""
    text = re.split(r"\n## (?:Next|Reference)", (REPOSITORY / "docs/guides" / guide).read_text("utf-8"))[0]
    for before, language, block in re.findall(r"([^\n]*)\n\n```(\w+)\n(.*?)```(?=\n)", text, re.S):
        if saved := re.fullmatch(r"Save this as `(.+)`:", before):
            user.write(saved[1], block)
        elif language == "toml":
            user.write("toolchains.toml", user.text.replace("# ----", f"{block}\n# ----", 1))
        elif language == "console":
            _as_shown(user, block)
        elif language == "diff":
            lines = [line[1:] for line in block.splitlines()]
            user.write("toolchains.toml", user.text.replace(lines[0], "\n".join(lines)))
        elif language == "text":
            assert block.strip() in user.text
        else:
            _commands(user, block, needs_windows=language != "sh")
        after_each(block)
    return re.findall(r"`(dist/[^`]+)`", text)
