"""The commands lock and outdated, which write the pins and list those that could move."""

from winchain import terminal
from winchain.cli import Outcome
from winchain.components import COMPONENTS
from winchain.components.component import FeedPolicy
from winchain.errors import Refused
from winchain.lock import gaps, update
from winchain.lock.outdated import outdated as find
from winchain.lock.workspace import Workspace
from winchain.recipes import planning

_BUT_INCOMPLETE = ", but the warnings above say what it still lacks"


def _check(workspace: Workspace) -> Outcome:
    workspace.check()
    missing = gaps.in_toolchains(workspace)
    for gap in missing:
        terminal.warn(f"{gap}. {gaps.WAY_OUT}")
    terminal.say(f"The lock is current{_BUT_INCOMPLETE if missing else ''}.")
    return {"changes": [], "held_back": [], "warnings": missing}, 0


def lock(
    bump: str | None = None,
    to: str | None = None,
    toolchain: str | None = None,
    check: bool = False,
    refresh: bool = False,
    offline: bool = False,
) -> Outcome:
    if (to is not None or toolchain) and not bump:
        raise Refused(
            "--to and --toolchain go with --bump.", "Run, for example, `winchain lock --bump cuda --to 12.9.1`."
        )
    if check and (bump or refresh):
        raise Refused("--check changes nothing, so it takes no --bump or --refresh.", "Run them one after the other.")
    workspace = Workspace.open()
    planning.check_options(workspace)
    if check:
        return _check(workspace)
    original = workspace.config.document
    toolchains = update.check_bump(workspace, bump, toolchain) if bump else []
    if bump and to is not None:
        if not toolchains or bump not in COMPONENTS or COMPONENTS[bump].short_form != "version":
            raise Refused(f"No toolchain gives {bump} a version that --to could rewrite.", "Edit it in the file.")
        from winchain.config import edit  # tomlkit is slow to load

        workspace = Workspace.of(edit.with_range(workspace.config, toolchains, bump, to))
    result = update.update(workspace, FeedPolicy(offline, refresh, (bump,) if bump else ()), bump, toolchain)
    changed = workspace.save(result.lock, original)
    _show(result, changed)
    return {"changes": result.changes, "held_back": result.held_back, "warnings": result.warnings}, 0


def _show(result: update.Update, changed: bool) -> None:
    rows = [
        (
            change.where,
            change.component,
            change.old or "-",
            change.new or "-",
            terminal.size(change.download) if change.download else "not stated",
        )
        for change in result.changes
    ]
    if rows:
        terminal.say(terminal.table([("where", "component", "old", "new", "download"), *rows]))
    for link in dict.fromkeys(
        f"{change.component} {change.new}: {change.release_notes}" for change in result.changes if change.release_notes
    ):
        terminal.say(f"Release notes of {link}")
    for name, matrix in result.lock.matrices.items():
        if changed and (out := sum(bool(cell.excluded) for cell in matrix.cells.values())):
            terminal.say(f"matrix {name}: {out} of {len(matrix.cells)} cells are left out; `winchain matrix` says why.")
    for reason in result.held_back:
        terminal.say(reason)
    for warning in result.warnings:
        terminal.warn(warning)
    state = _BUT_INCOMPLETE if result.missing else ""
    terminal.say(f"Wrote toolchains.toml{state}." if changed else f"The lock is current{state}. Nothing moved.")


def outdated(refresh: bool = False, offline: bool = False) -> Outcome:
    found = list(find(Workspace.open(), FeedPolicy(offline, refresh, tuple(COMPONENTS))))
    rows = [
        (row.toolchain, row.component, row.locked, row.allowed, row.newest, " ".join(row.held_back)) for row in found
    ]
    head = ("toolchain", "component", "locked", "a bump gives", "newest", "held back")
    terminal.say(terminal.table([head, *rows]) if rows else "Every component is at its newest known release.")
    return {"outdated": found}, 0
