"""Takes over the build folders at the start of a run, and empties them after a change that no build tool can see."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

from winchain.agent.reuse import by_hand, compiling, ninja, parking
from winchain.agent.reuse.build_folder import BuildFolder
from winchain.agent.reuse.record import Record, first_difference
from winchain.agent.runner.context import RunContext
from winchain.plan import VENVS


def _folder_key(context: RunContext, record: Record, variables: Mapping[str, str]) -> dict[str, str]:
    return {
        "the compiler, the recipe or the generator": record.digest(context.plan.compiler),
        **{f"the version of {name}": version for name, version in context.shell.found.items()},
        **{f"the {name} folder": str(path) for name, path in context.inputs.folders.named.items()},
        **{f"the variable {name}": record.digest(value) for name, value in variables.items()},
    }


def _start_afresh(context: RunContext, record: Record, ledgers: list[BuildFolder], why: str) -> None:
    outputs = ninja.seconds_by_output(folder for ledger in ledgers for folder in ledger.ninja_folders())
    count = sum(name.endswith((".o", ".obj")) for name in outputs)
    if why:
        loss = f" This drops {count:,} objects." if count >= compiling.LARGE else ""
        context.say(f"Starting afresh: {why}.{loss}")
    record.forget_all()  # first, so that a kill from here on leads to another fresh start
    for stale in ("@{build}", "@{out}", VENVS, *context.plan.folders):
        context.remove(stale)
    context.inputs.forget()


def claim(context: RunContext, record: Record, stack: ExitStack, variables: Mapping[str, str]) -> list[BuildFolder]:
    """Return the ledgers of the build folders, in use until `stack` ends. Compilers read `variables` for themselves."""
    plan, work = context.plan, context.inputs.folders.work
    in_source = [Path(context.shell.expand(folder)) for folder in plan.folders]
    lost = [folder for folder in in_source if not parking.take(folder, work)]
    lost += [] if (work / "build").is_dir() else [work / "build"]
    ledgers = [BuildFolder(folder, work) for folder in (work / "build", *in_source)]
    periods = by_hand.take_periods(plan, work)
    for ledger in ledgers:
        ledger.warn = context.warn
        missing = ledger.claim(periods)
        if missing:
            record.withdraw(f"{ledger.folder / missing} was changed or deleted")
        stack.enter_context(ledger.in_use())
    key = _folder_key(context, record, variables)
    changed = first_difference(record.folder_key, key)
    if plan.clean or changed or lost:
        why = ""
        if not plan.clean and record.folder_key:
            why = f"{changed} changed" if changed else f"{lost[0]} is gone"
        elif not plan.clean and any(ledger.entries for ledger in ledgers):
            why = "there is no record of how the build folder was made"
        _start_afresh(context, record, ledgers, why)
        record.folder_key = key
        record.save()
    else:
        for folder in (folder for ledger in ledgers if ledger.has_adopted for folder in ledger.ninja_folders()):
            compiling.adopt(context.tree_at(folder), periods[0][0])
    if context.inputs.facts.products_changed:
        record.withdraw("files that it wrote into the source have changed")
    for folder in in_source:
        parking.mark(folder, work)
    (work / "build").mkdir(parents=True, exist_ok=True)
    return ledgers
