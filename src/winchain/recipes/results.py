"""Has the artifacts of every recipe finished: they get their libraries and licences, and their symbols are collected."""

from dataclasses import replace
from typing import Literal

from winchain.plan import Step
from winchain.plan.actions import Bundling, FinishFiles, FinishWheels, Install
from winchain.recipes import helpers
from winchain.recipes.recipe import Build, Work

Bundle = bool | Literal["all"]
BuildType = Literal["Release", "Debug", "RelWithDebInfo", "MinSizeRel"]
INSTALL = "@{out}/install"


def bundling(option: Bundle) -> Bundling:
    return "all" if option == "all" else "usual" if option else "none"


def _maker(steps: list[Step], pattern: str) -> Step | None:
    """Return the step that installs or copies the artifact, or else the last one before the tests."""
    building = [step for step in steps if step.phase != "test"]
    for step in building:
        if f"@{{out}}/{pattern}" in step.remove and (step.copy or isinstance(step.action, Install)):
            return step
    return building[-1] if building else None


def finished(work: Work, build: Build[object]) -> Work:
    steps, for_linux = list(work.steps), not build.machines.for_windows
    wanted = work.bundling if build.provided.cxx else "none"
    for pattern in work.artifacts.values():
        maker = None if pattern.endswith(".whl") else _maker(steps, pattern)
        if maker:
            steps[steps.index(maker)] = replace(maker, after=(*maker.after, FinishFiles(pattern, wanted, for_linux)))
    finishes = [finish for step in steps for finish in step.after]
    has_wheels = any(isinstance(finish, FinishWheels) for finish in finishes)
    needs_tool = has_wheels or (for_linux and finishes and wanted != "none")
    tools = [helpers.repair_tool(build.machines, has_wheels)] if needs_tool else []
    return replace(work, steps=steps, helpers=[*tools, *work.helpers])
