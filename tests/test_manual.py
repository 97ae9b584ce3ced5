"""The manual's examples work as they are printed."""

import re

import pytest

from tests.support.user import REPOSITORY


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


def test_every_link_leads_somewhere():
    for page in [REPOSITORY / "README.md", *REPOSITORY.glob("docs/*.md")]:
        for target in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), (page.name, target)
