"""The manual's examples work as they are printed."""

import json
import re
import runpy
import shlex

import pytest

from tests.support.user import REPOSITORY
from winchain.cli.parser import COMMANDS

PAGES = [REPOSITORY / "README.md", *REPOSITORY.glob("docs/**/*.md")]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (REPOSITORY / "docs" / page).read_text("utf-8"), re.S)


@pytest.mark.gcc
def test_an_own_recipe_and_an_own_session(user):
    noxfile, recipe = blocks("api.md", "python")
    user.like_repository('[project.hi]\nrecipe = "my_recipes:HELLO"\ntoolchain = "host"\nsource = { path = "." }')
    user.write("my_recipes.py", recipe)
    user.write("noxfile.py", noxfile.replace('"demo"', '"hi"').replace("locked=True", "jobs=1"))
    assert "hello.txt" in user.nox("-s", "release").err


def test_the_example_file_locks(user):
    user.configure(blocks("configuration.md", "toml")[0]).lock()
    assert len(user.json("matrix")["include"]) == 2


def test_the_readmes_clash_is_refused_in_those_words(user):
    message = user.configure(blocks("../README.md", "toml")[0]).refused("lock", "--offline")
    for line in blocks("../README.md", "console")[0].splitlines()[1:]:
        assert line.removeprefix("error: ").strip(" .") in message


def test_every_link_leads_to_a_page_and_its_heading():
    for page in PAGES:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            file = page.parent / target if target else page
            assert file.exists(), (page.name, target)
            if anchor:
                headings = re.findall(r"^#+ (.*)", file.read_text("utf-8"), re.M)
                assert anchor in [re.sub(r"[^\w -]", "", it.lower()).replace(" ", "-") for it in headings], page.name


def test_the_page_of_tasks_and_flags_is_current():
    page = runpy.run_path(str(REPOSITORY / "scripts/reference_page.py"))["page"]()
    assert page == (REPOSITORY / "docs/reference.md").read_text("utf-8")


def keys(schema):
    if isinstance(schema, dict):
        yield from schema.get("properties", ())
    for part in schema.values() if isinstance(schema, dict) else schema if isinstance(schema, list) else ():
        yield from keys(part)


def test_every_key_is_in_the_manual():
    schema = json.loads((REPOSITORY / "toolchains.schema.json").read_bytes())
    del schema["properties"]["lock"]
    code = re.findall(r"```.*?```|`.*?`", "".join(page.read_text("utf-8") for page in PAGES), re.S)
    assert set(keys(schema)) - set(re.findall(r"[\w-]+", " ".join(code))) == set()


def as_shown(user, block):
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


def follow(user, guide):
    """Does what a guide says. Of the commands for Windows, builds are dry runs, and the others get their flags checked."""
    text = (REPOSITORY / "docs/guides" / guide).read_text("utf-8")
    for before, language, block in re.findall(r"([^\n]*)\n\n```(\w+)\n(.*?)```(?=\n)", text, re.S):
        if saved := re.fullmatch(r"Save this as `(.+)`:", before):
            user.write(saved[1], block)
        elif language == "toml":
            user.write("toolchains.toml", user.text.replace("# ----", f"{block}\n# ----", 1))
        elif language == "console":
            as_shown(user, block)
        elif language == "diff":
            lines = [line[1:] for line in block.splitlines()]
            user.write("toolchains.toml", user.text.replace(lines[0], "\n".join(lines)))
        else:
            for _, task, *words in map(shlex.split, block.splitlines()):
                known = {flag.option_strings[0] for flag in COMMANDS[task].flags()}
                offline = ["--offline"] if "--offline" in known else []
                if language == "sh":  # without Wine, the Windows tests are skipped
                    user.winchain(task, *offline, *words, *{"--allow-no-tests"} & known)
                elif task in ("build", "test"):
                    user.winchain(task, *offline, *words, "--dry-run")
                else:
                    assert {word for word in words if word.startswith("--")} <= known
    return re.findall(r"`(dist/[^`]+)`", text)


@pytest.mark.long
@pytest.mark.gcc
@pytest.mark.parametrize("guide", ["cmake.md", "wheels.md", "ci.md"])
def test_a_guide_leads_to_its_result(user, guide):
    (result,) = follow(user, guide)
    assert (user.root / result).is_file()


@pytest.mark.long
@pytest.mark.linux
@pytest.mark.parametrize("guide", ["release.md", "crash.md"])
def test_a_guide_that_runs_windows_programs(user, guide):
    user.env["WINCHAIN_WINE"] = ""
    (result,) = follow(user, guide)
    assert (user.root / result).is_file()


@pytest.mark.long
def test_the_guide_to_pytorch_gets_as_far_as_it_can_without_windows(user):
    follow(user, "pytorch-xpu.md")
    assert "oneapi" in user.pins("xpu")
