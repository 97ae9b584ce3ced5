"""The manual's examples work as they are printed."""

import json
import re
import runpy
from dataclasses import fields

import pytest

from tests.support.user import REPOSITORY
from winchain import Build, Report, Step, Work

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


def test_the_api_page_lists_only_members_that_exist():
    text = (REPOSITORY / "docs/api.md").read_text("utf-8")
    tables = {"### Report": Report, "| Member of `Build`": Build, "| Field of `Work`": Work, "| Field of `Step`": Step}
    for start, kind in tables.items():
        rows = re.search(r"---\|\n(.*?)\n\n", text[text.index(start) :], re.S)[1].splitlines()
        listed = {name for row in rows for name in re.findall(r"`(\w+)", row.split("|")[1])}
        assert listed and listed <= {*dir(kind), *(field.name for field in fields(kind))}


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
