"""Joins a recipe's work and a toolchain's environment into a plan."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from pathlib import PureWindowsPath
from typing import Literal

from winchain import terminal
from winchain.agent.runner.environment import PLACEHOLDER
from winchain.components import COMPONENTS, libraries, toolchain
from winchain.config import typed
from winchain.config.model import Project
from winchain.config.names import RECIPES
from winchain.config.pins import digest
from winchain.config.text import Place
from winchain.errors import suggest
from winchain.files.manifests import ATTACHED
from winchain.flags import Flags
from winchain.lock import matrix
from winchain.lock.workspace import Selection, Workspace
from winchain.plan import BUILDER_PATH, NEEDS_LICENCES, PHASES, PLACEHOLDERS, DebugRequest, Plan
from winchain.plan.actions import BuildInCopy, Configure
from winchain.recipes import (
    caching,
    cmake_toolchain,
    debug_info,
    machine_libraries,
    plain_names,
    proving,
    recipe_of,
    reproducible,
    results,
)
from winchain.recipes.recipe import Build, Work
from winchain.sources import attaching

# Compilers and linkers read these for themselves, so no build tool sees a change.
_READ_BY_COMPILERS = (
    *("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH", "SOURCE_DATE_EPOCH"),
    *("CL", "_CL_", "LINK", "_LINK_", "INCLUDE", "LIB", "NVCC_*_FLAGS", "CC", "CXX", "CUDACXX"),
)
_RUN_BY_BUILDS = ("python", "wine")  # so they have a say in what is built, as compilers do


def check_options(workspace: Workspace) -> None:
    for project in workspace.config.projects.values():
        typed.read(recipe_of(project).options, project.options, project.place / "options")
    for name, axes in workspace.config.matrices.items():
        project = workspace.config.projects[name]
        kind, place = recipe_of(project).options, Place(workspace.config.document, ("matrix", name))
        for axis in (axis for axis in axes if matrix.is_option(axis, project)):
            if axis.partition(".")[0] not in typed.keys_of(kind):
                choices = [*COMPONENTS, *typed.keys_of(kind), "arch", "torch", "exclude"]
                fix = "An axis is a component, arch, torch, or an option of the recipe. " + suggest(axis, choices)
                raise (place / axis).refuse(f'unknown axis "{axis}".', fix)
            for want in axes[axis]:
                typed.read(kind, project.with_options({axis: want.value}).options, place)


def _check_placeholders(planned: object, given: object, names: set[str], place: Place) -> None:
    """Refuse an unknown placeholder.

    In `given`, the user's own text, only a near miss counts as one, and git's @{u} never does.
    """
    known, users = {*PLACEHOLDERS, *names}, PLACEHOLDER.findall(repr(given))
    for name in PLACEHOLDER.findall(repr(planned)):
        if name.removesuffix("-url") in known or re.fullmatch(r"-?\d+|u|upstream|push", name):
            continue
        if name not in users or get_close_matches(name.lower(), known, cutoff=0.75):
            fix = f"{suggest(name, known)} For the text itself, write @{{at}}{{{name}}}."
            raise place.refuse(f"there is no placeholder @{{{name}}}.", fix)


def _from_source(folder: str) -> str:
    return folder if folder.startswith("@{") or PureWindowsPath(folder).anchor else f"@{{source}}/{folder}"


def _with_promises(work: Work, build: Build[object]) -> Work:
    """Add what holds for every recipe, so that none can forget it."""
    if build.machines.on_windows:
        work = plain_names.added_to(work, build)
    for part in (reproducible, caching, debug_info):
        work = part.applied_to(work, build)
    return results.finished(work, build)


def _variables(toolchains: Mapping[str, str], work: Work, project: Project) -> dict[str, str]:
    variables = {**toolchains, **work.env, **project.env}
    return variables | {name: f"{words} {variables.get(name, '')}".rstrip() for name, words in work.added_env.items()}


def _paths_checked(work: Work, build: Build[object], project: Project) -> Literal["none", "texts", "all"]:
    if BUILDER_PATH in project.waive or not work.is_reproducible:
        return "none"
    return "all" if reproducible.covers_binaries(work, build) else "texts"


def _build_folder(work: Work) -> str:
    configured = (step.action.folder for step in work.steps if isinstance(step.action, Configure))
    copies = (step.cwd for step in work.steps if isinstance(step.action, BuildInCopy))
    return next(configured, None) or next(copies, "@{build}")


def plan(
    selection: Selection,
    platform: str,
    phase: str,
    flags: Flags | None = None,
    failed_tests: Sequence[str] = (),
    command: Sequence[str] | DebugRequest = (),
) -> tuple[Plan, Work]:
    """Return the plan with the steps up to `phase`, and the recipe's work that it was made from."""
    project, pins, flags = selection.project, selection.pins, flags or Flags()
    recipe = recipe_of(project)
    machines = toolchain.machines(selection.toolchain, platform)
    needs = {attaching.placeholder(need.project_name): need.project_name for need in selection.needs()}
    prefixes = [
        libraries.prefix(needs[need], f"@{{{need}}}", machines, [f"@{{{need}}}/{NEEDS_LICENCES}/**/*"])
        for need in needs
    ]
    provided = toolchain.provided(pins, machines, prefixes)
    shared = [attaching.placeholder(selection.project_name)] if selection.shares_wheel else []
    uses_machine = machine_libraries.are_wanted(project)
    build = Build(
        name=selection.name,
        options=typed.read(recipe.options, project.options, project.place / "options"),
        versions={name: pin.version for name, pin in pins.items()},
        defines=cmake_toolchain.variables(provided, machines, uses_machine),
        test_filter=flags.filter,
        phase=phase,
        env=project.env,
        pins=pins,
        machines=machines,
        release=None if flags.source else project.release,
        place=project.place,
        provided=provided,
        stated=project.options,
        verbose=flags.verbose,
        failed_tests=failed_tests,
        passed=project.passed,
        public=project.public_env,
        needs=list(needs.values()),
        shared_wheel="".join(f"@{{{name}}}" for name in shared),
    )
    work = _with_promises(recipe.work(build), build)
    if len({step.name for step in work.steps}) < len(work.steps):
        raise (project.place / "recipe").refuse("two steps have the same name.", "Rename one in the recipe.")
    files, proofs = {**provided.files, **work.files}, {}
    if work.prove != "never":
        files |= proving.files(build)
        proofs = proving.chains(build, any_version=flags.allow_drift and work.prove == "once")
    every_step = [*work.steps, *(step for chain in proofs.values() for step in chain)]
    setup = provided.environment
    attached, runtimes = (
        [*needs, *shared, *(helper.name for helper in work.helpers)],
        [*work.runtimes, *provided.runtimes],
    )
    paths = {name: [*work.paths.get(name, ()), *setup.paths.get(name, ())] for name in {**work.paths, **setup.paths}}
    if project.extra_path:  # after the toolchain's, so that they hide no locked program
        paths["PATH"] = [*paths.get("PATH", ()), *map(_from_source, project.extra_path)]
    environment = replace(
        setup,
        places={**setup.places, **{name: f"@{{source}}/{ATTACHED}/{name}" for name in attached}},
        runtimes=runtimes,
        env=_variables(setup.env, work, project),
        paths=paths,
        pass_env=[*setup.pass_env, *work.pass_env, *project.passed],
        public_env=project.public_env,
        wine=[folder for runtime in runtimes for folder in runtime.folders]
        if any("wine" in step.requires for step in every_step)
        else (),
    )
    given = [project.options, project.env, project.extra_path, flags.filter]
    _check_placeholders(
        [work.steps, environment.env, project.extra_path, work.files],
        given,
        {*pins, *environment.places},
        project.place,
    )
    compilers = {name: pin.label for name, pin in pins.items() if COMPONENTS[name].compiler or name in _RUN_BY_BUILDS}
    folders = [setup.tools.get(name) for name in sorted(compilers)]
    chosen = [{**work.env, **project.env}.get(name) for name in ("CC", "CXX")]
    return Plan(
        selection.name,
        [step for step in work.steps if PHASES.index(step.phase) <= PHASES.index(phase)],
        environment,
        [*work.checks, *provided.checks],
        files,
        work.artifacts,
        compiler=digest(compilers, folders, chosen, machines.arch, project.recipe, work.generator),
        folders=work.folders,
        variables=project.passed,
        # Any rule may read a passed variable. But a forgotten one should not cost a large project its hours.
        afresh_for=[*_READ_BY_COMPILERS, *(project.passed if work.prove == "never" else ())],
        is_opaque=project.recipe not in RECIPES,
        build_settings=digest([replace(step, timeout=None) for step in work.steps if step.phase != "test"], length=16),
        scripts_read=work.scripts_read if project.scripts_read is None else project.scripts_read,
        spared=work.spared,
        paths_checked=_paths_checked(work, build, project),
        cl_front=caching.cl_front(work, build),
        jobs=flags.jobs,
        job_memory=work.job_memory,
        clean=flags.clean,
        allow_drift=flags.allow_drift,
        proofs=proofs,
        pins=digest(pins, length=16),
        prove_again=work.prove == "always",
        uses_machine=uses_machine,
        waived=list(project.waive),
        fold=os.environ.get("GITHUB_ACTIONS") == "true",
        marks_own_lines=terminal.is_quiet(flags.verbose),
        command=() if isinstance(command, DebugRequest) else command,
        command_folder=_build_folder(work) if flags.in_build else "@{source}",
        debugged=command if isinstance(command, DebugRequest) else None,
        way_to_lines=debug_info.way_to_lines(build, selection.variant_of or selection.name, flags),
    ), work
