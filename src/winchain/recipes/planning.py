"""Joins a recipe's work and a toolchain's environment into a plan."""

from dataclasses import replace
from pathlib import Path

from winchain.components import COMPONENTS, toolchain
from winchain.config import typed
from winchain.config.pins import digest
from winchain.lock.workspace import Selection, Workspace
from winchain.recipes import recipe_of
from winchain.recipes.recipe import Build, Work
from winchain.runner.plan import PHASES, Check, Plan

# Its specs file names that folder without quotes.
_GCC_FOLDER = Check(
    "no-space",
    "@{gcc}",
    "GCC for Linux cannot link from there. Set WINCHAIN_CACHE, or the host's root, to another path.",
)


def check_options(workspace: Workspace) -> None:
    for project in workspace.config.projects.values():
        typed.read(recipe_of(project, workspace.root).options, project.options, project.place / "options")


def plan(selection: Selection, root: Path, platform: str, phase: str, only: str | None = None) -> tuple[Plan, Work]:
    """The steps up to `phase`. `only` is a filter for the tests."""
    project, pins = selection.project, selection.pins
    recipe = recipe_of(project, root)
    options = typed.read(recipe.options, project.options, project.place / "options")
    site = toolchain.site(selection.toolchain, platform)
    setup, defines, dlls = toolchain.environment(pins, site)
    versions = {name: pin.version for name, pin in pins.items()}
    work = recipe.work(
        Build(
            selection.name,
            options,
            versions,
            defines,
            only,
            phase,
            project.env,
            pins,
            site,
            project.release,
            project.place,
        )
    )
    if len({step.name for step in work.steps}) < len(work.steps):
        raise (project.place / "recipe").refuse("two steps have the same name.", "Rename one in the recipe.")
    paths = {name: [*work.paths.get(name, ()), *setup.paths.get(name, ())] for name in {**work.paths, **setup.paths}}
    compilers = {name: pin.label for name, pin in pins.items() if COMPONENTS[name].compiler or name == "python"}
    folders = [setup.tools.get(name) for name in sorted(compilers)]
    chosen = [project.env.get(name) for name in ("CC", "CXX")]
    checks = [*work.checks, *[_GCC_FOLDER] * ("gcc" in pins and not site.for_windows)]
    return Plan(
        selection.name,
        [step for step in work.steps if PHASES.index(step.phase) <= PHASES.index(phase)],
        replace(
            setup,
            env={**setup.env, **work.env, **project.env},
            paths=paths,
            pass_env=[*setup.pass_env, *work.pass_env, *project.pass_env],
            wine=dlls if any(step.wine for step in work.steps) else (),
        ),
        checks,
        work.files,
        work.artifacts,
        compiler=digest(compilers, folders, chosen, site.arch, project.recipe, work.generator),
        folders=work.folders,
        job_memory=work.job_memory,
    ), work
