"""One file per recipe. Each turns a project's options into steps."""

import importlib
from typing import Any

from winchain.config import imports
from winchain.config.model import Project
from winchain.config.names import GENERAL_RECIPES, RECIPES
from winchain.errors import suggest
from winchain.recipes.recipe import Recipe


def built_in(name: str) -> Recipe[Any]:
    package = "winchain.recipes" if name in GENERAL_RECIPES else "winchain.recipes.upstream"
    recipe: Recipe[Any] = importlib.import_module(f"{package}.{name}").RECIPE
    return recipe


def recipe_of(project: Project) -> Recipe[Any]:
    """Return the recipe that a project names: a built-in one, "module:NAME", or an entry point."""
    name, place = project.recipe, project.place / "recipe"
    if name in RECIPES:
        return built_in(name)
    if ":" in name:
        return imports.load(name, Recipe, place)
    if name not in (installed := imports.entry_points("recipes")):
        raise place.refuse(f'there is no recipe "{name}".', suggest(name, [*RECIPES, *installed]))
    return imports.load(installed[name], Recipe, place)
