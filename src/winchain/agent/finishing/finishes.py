"""Finishes the artifacts of a step, whatever its recipe: bundles libraries, collects symbols and checks the result."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path

from winchain.agent.finishing import builder_paths, static_libraries, symbols
from winchain.agent.finishing.bundling import Bundle
from winchain.agent.finishing.wheels import Repair
from winchain.agent.runner.context import RunContext
from winchain.agent.runner.masking import Masked
from winchain.plan import Step
from winchain.plan.actions import FinishFiles


def _bundles(context: RunContext, finish: FinishFiles) -> list[Bundle]:
    """Return one for each folder that the pattern matches, and one for the single files in each other folder."""
    matches = [Path(path) for path in context.shell.glob(f"@{{out}}/{finish.pattern}")]
    singles = [path for path in matches if not path.is_dir() and path.suffix != ".whl"]
    found = [Bundle(context.shell, path, finish) for path in matches if path.is_dir()]
    for folder in sorted({path.parent for path in singles}):
        found.append(Bundle(context.shell, folder, finish, [path for path in singles if path.parent == folder]))
    return found


def _bundles_of(context: RunContext, step: Step) -> list[Bundle]:
    return [bundle for finish in step.after if isinstance(finish, FinishFiles) for bundle in _bundles(context, finish)]


def bundled_by(context: RunContext, step: Step) -> list[Path]:
    """Return the libraries and licences that the step added last time. They stay, being far larger than most outputs."""
    return [path for bundle in _bundles_of(context, step) for path in bundle.copies()]


def beside_single_files(context: RunContext) -> list[str]:
    """Return the names of those that lie outside the artifacts' folders."""
    bundles = (bundle for step in context.plan.steps for bundle in _bundles_of(context, step) if bundle.singles)
    return sorted({path.relative_to(context.out).as_posix() for bundle in bundles for path in bundle.copies()})


def _finish_files(context: RunContext, step: Step, bundle: Bundle, log: Masked, checked: Collection[Path]) -> None:
    own = bundle.own_files()
    fresh = [path for path in own if path not in checked]
    for path in fresh:
        static_libraries.remove_dates(path)
    if bundle.finish.bundling != "none":
        for path in fresh:
            builder_paths.relocate(path, bundle.folder, context.shell)
        names = bundle.fill(own, context.plan.environment.runtimes)
        if names:
            log.write(f"Beside the binaries: {', '.join(names)}\n".encode())
        builder_paths.check(fresh, context.out, context)
    symbols.collect(own, context.tree_folders(), context.out / step.symbols_folder)


def carry_out(context: RunContext, step: Step, log: Masked, checked: Collection[Path]) -> None:
    """Finish what a step has made. `checked` lists the results that are unchanged since the step last passed."""
    for finish in step.after:
        if isinstance(finish, FinishFiles):
            for bundle in _bundles(context, finish):
                _finish_files(context, step, bundle, log, checked)
        else:
            for built in context.shell.glob(f"{finish.folder}/*.whl"):
                Repair(context, finish, log.write).finish(Path(built), context.out / step.symbols_folder)
