"""One file per recipe. Each turns a project's options into steps."""

import importlib
import sys
from pathlib import Path
from typing import Any

from winchain.config.model import Project
from winchain.errors import suggest
from winchain.recipes.recipe import Recipe

BUILT_IN = ("cmake", "wheel", "pytorch", "paddle", "marian", "onednn")


def built_in(name: str) -> Recipe[Any]:
    recipe: Recipe[Any] = importlib.import_module(f"winchain.recipes.{name}").RECIPE
    return recipe


def recipe_of(project: Project, root: Path) -> Recipe[Any]:
    """A built-in recipe, or the user's own, named as "module:NAME" and found beside toolchains.toml."""
    if project.recipe in BUILT_IN:
        return built_in(project.recipe)
    place = project.place / "recipe"
    module, _, name = project.recipe.partition(":")
    if not (module[:1].isidentifier() and name):
        raise place.refuse(f'there is no recipe "{project.recipe}".', suggest(project.recipe, BUILT_IN))
    sys.path.insert(0, str(root))
    try:
        recipe = getattr(importlib.import_module(module), name, None)
    except (ImportError, SyntaxError) as error:
        raise place.refuse(f"cannot import {module}: {error}.", f"Put {module}.py in {root}.") from None
    finally:
        sys.path.remove(str(root))
    if not isinstance(recipe, Recipe):
        raise place.refuse(f"{project.recipe} is not a winchain.Recipe.", f"Set {name} = Recipe(Options, work).")
    return recipe
