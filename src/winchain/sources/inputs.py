"""The one definition of what a result depends on. Skipping, the matrix report and --changed-since all use it."""

import secrets
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from winchain.agent.runner import environment
from winchain.components import COMPONENTS
from winchain.config import imports
from winchain.config.names import RECIPES
from winchain.config.pins import digest
from winchain.files.disk import read_state, write_json
from winchain.files.locks import FOREVER, exclusive
from winchain.lock.workspace import Selection
from winchain.sources import checkouts, history, patches, reads, snapshots, uploads, working_tree
from winchain.sources.snapshots import Scope, Snapshot
from winchain.store import places
from winchain.store.results import REPORT

_PARTS = {
    "settings": "the pins or options",
    "recipe": "the recipe or a patch",
    "pin": "the pinned source",
    "files": "the source's files",
    "sent": "the source's files",
    "variables": "the values of pass-env",
    "committed": "the source's files",
}
_NO_VARIABLES = digest({}, length=16)


def of_need(name: str, fingerprints: Mapping[str, str]) -> dict[str, str]:
    """Return a needed project's own fingerprints, named for the report of a project that needs it."""
    return {f"need {name}: {part}": value for part, value in fingerprints.items() if not part.startswith("need ")}


@dataclass(frozen=True)
class ProjectInputs:
    selection: Selection
    root: Path
    source: Snapshot
    needs: Sequence["ProjectInputs"] = ()  # of all the projects that are built first

    @classmethod
    def today(cls, selection: Selection, root: Path, seen: dict[Scope, Snapshot]) -> "ProjectInputs":
        """Return a project's inputs as they are now.

        `seen` spares the cells of a matrix from scanning one folder again.
        """
        needs = [cls.today(replace(need, needed={}), root, seen) for need in selection.needs()]
        if not selection.project.source.path:
            checkout = checkouts.Checkout(places.work(root, selection.name))
            return cls(selection, root, of_pin(selection, checkout.edited_inputs(), {}), needs)
        scope = Scope.of(selection.project, root)
        if scope not in seen:
            seen[scope] = snapshots.look(scope, root)
        return cls(selection, root, seen[scope], needs)

    def fingerprints(self, portable: bool, sent: bool) -> dict[str, str]:
        """Return the fingerprints for a report.

        `portable` adds those that another machine can compare, without this one's files and variables. `sent` is for a
        run in a container or on a host, which vouches only for the files that it got.
        """
        selection = self.selection
        pin = selection.source and (selection.source.commit or selection.source.sha256)
        found = {
            "settings": selection.fingerprint,
            "recipe": digest([path.read_text("utf-8", "replace") for path in self._recipe_files()], length=16),
            "pin": pin or "",
            "machine": _identity(self.root).get("id", ""),
            "variables": self._variables(),
        }
        if sent and not selection.source:
            found["sent"] = uploads.choose(self.source, Scope.of(selection.project, self.root), self.root).content
        else:
            found["files"] = self.source.content
        if portable:
            found["committed"] = history.committed(self._source_paths(), self.root) or self.source.content
        return found

    def difference(self, recorded: Mapping[str, Any], pins: object) -> str | None:
        """Return what has changed since a report with these fingerprints and pins was written, or None."""
        here = recorded.get("machine") == _identity(self.root).get("id", "")
        today = self.fingerprints(portable=not here, sent="sent" in recorded)
        compared = ["settings", "recipe", *(["files", "sent", "variables"] if here else ["committed"])]
        if today["pin"]:  # a run in CI may record what the committed lock leaves out
            compared.insert(0, "pin")
        for part in compared:
            if recorded.get(part) != today.get(part):
                return _PARTS[part]
        changed = reads.difference(recorded, self.selection, self.root, here)
        if changed:
            return changed
        for need in self.needs:
            changed = need.difference(need._own_part(recorded), pins)
            if changed:
                return f"{changed} of {need.selection.project_name}"
        known = str(pins)
        return None if all(value in known for value in self._hashes()) else _PARTS["settings"]

    def _own_part(self, recorded: Mapping[str, Any]) -> dict[str, Any]:
        prefix = f"need {self.selection.project_name}: "
        return {part.removeprefix(prefix): value for part, value in recorded.items() if part.startswith(prefix)}

    def _last_report(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """Return the last report and its fingerprints."""
        report = read_state(places.results(self.root, self.selection.name) / REPORT)
        recorded = report.get("fingerprints")
        return report, recorded if isinstance(recorded, dict) else {}

    def settings_differ_from(self, old: Selection | None) -> bool:
        """Return whether anything but the files may differ.

        git knows neither variables nor an edited checkout, so the last run is asked.
        """
        now = self.selection
        if not old or (old.fingerprint, old.pins, old.source) != (now.fingerprint, now.pins, now.source):
            return True
        if now.source and self.source != of_pin(now, {}, {}):
            return True
        earlier = {need.project_name: need for need in old.needs()} if self.needs else {}
        if any(need.settings_differ_from(earlier.get(need.selection.project_name)) for need in self.needs):
            return True
        return self._variables() != str(self._last_report()[1].get("variables", _NO_VARIABLES))

    def _variables(self) -> str:
        """Return a digest of the passed variables. It is salted, so that a report helps nobody to guess a password."""
        values = environment.passed_inputs(self.selection.project.passed)
        return digest(values, _identity(self.root).get("salt"), length=16) if values else _NO_VARIABLES

    def files_changed_since(self, changes: history.ChangesSinceRevision) -> bool:
        """Return whether the project's files may differ from a commit of the repository that holds toolchains.toml."""
        report, recorded = self._last_report()
        is_known = report.get("status") == "passed" and report.get("phase") == "test" and not report.get("filter")
        is_known = is_known and "sent" not in recorded and not self.difference(recorded, report.get("pins"))
        for each in (self, *self.needs):
            if any(map(changes.may_touch, [*each._source_paths(), *each._recipe_files()])):
                return True
            if is_known:
                changed = reads.changed_since(recorded if each is self else each._own_part(recorded), changes)
            else:
                changed = any(map(changes.touch, each._could_read()))
            if changed:
                return True
        return False

    def _could_read(self) -> list[Path]:
        """Return what the project could read besides its source.

        With no report or declared inputs, that is the whole repository.
        """
        project = self.selection.project
        if not project.source.path:
            return []
        folder = places.users_folder(project.source.path, self.root)
        if project.inputs is None and not Scope.of(project, self.root).with_neighbours:
            return [working_tree.surroundings(self.root, self.root)]
        return [(folder / name).resolve() for name in project.declared_inputs]

    def _hashes(self) -> Iterator[str]:
        for pin in self.selection.pins.values():
            yield from filter(None, (pin.digest, pin.commit, *(file.sha256 for file in pin.files)))

    def _recipe_files(self) -> list[Path]:
        """Return the user's files that decide how the project builds: a recipe, components and patches."""
        recipe, references = self.selection.project.recipe, [COMPONENTS[name].reference for name in self.selection.pins]
        if recipe not in RECIPES and not recipe.startswith("winchain."):
            references.append(recipe if ":" in recipe else imports.entry_points("recipes").get(recipe, ""))
        code = [path for reference in references if reference for path in imports.files_of(reference, self.root)]
        return [*code, *patches.files_of(self.selection.project)]

    def _source_paths(self) -> list[Path]:
        """Return the source's folder, and the other places that its snapshot covers."""
        path = self.selection.project.source.path
        if not path:
            return []
        folder = places.users_folder(path, self.root)
        beside = _tops({name for name in self.source.files if name.startswith("../")})
        linked = {target for target in self.source.links.values() if not target.is_relative_to(folder)}
        return [folder, *sorted(linked), *((folder / name).resolve() for name in beside)]


def _tops(names: set[str]) -> list[str]:
    """Return the top folders of these names, such as ../common for ../common/a/b.h."""
    return sorted({"/".join(name.split("/")[: name.count("../") + 1]) for name in names})


def of_pin(selection: Selection, edits: Mapping[str, str], files: Mapping[str, str]) -> Snapshot:
    """Return the snapshot of a pinned source.

    `files` are the checkout's without its edits, where a build needs them.
    """
    present = {name: content for name, content in {**files, **edits}.items() if content}
    applied = patches.fingerprint(patches.files_of(selection.project))
    content = digest(selection.source and selection.source.inputs, edits, applied, length=16)
    return Snapshot(present, content)


def _identity(root: Path) -> dict[str, str]:
    """Return the random name and salt of this work folder.

    CI machines have equal paths, and may have equal host names.
    """
    return read_state(places.work_root(root) / "identity.json")


def name_this_machine(root: Path) -> None:
    with exclusive(places.work_root(root) / "identity.lock", "", FOREVER):
        if "salt" not in _identity(root):
            write_json(
                places.work_root(root) / "identity.json", {"id": secrets.token_hex(8), "salt": secrets.token_hex(16)}
            )
