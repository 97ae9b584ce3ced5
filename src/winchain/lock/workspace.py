"""Opens toolchains.toml with its lock, checks that they agree, and gives the pins of one project."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from winchain.components import COMPONENTS, plugin, toolchain
from winchain.config import lockfile, model, text
from winchain.config.model import Config, Project, Source, Toolchain
from winchain.config.pins import Lock, Pin, SourcePin, digest
from winchain.errors import Refused, suggest
from winchain.lock import matrix
from winchain.lock.rules import Rules, explain
from winchain.toolchain.description import Provided


def source_inputs(source: Source) -> str:
    return digest(source.git, source.rev, source.url, source.sha256)


@dataclass(frozen=True)
class Selection:
    """A project or a matrix cell, with its pins."""

    name: str
    project_name: str
    project: Project
    toolchain: Toolchain
    pins: Mapping[str, Pin]
    source: SourcePin | None
    versions: Mapping[str, str]  # a cell's axes
    transient: bool = False  # what is learnt about its pins is not written to the file
    variant_of: str = ""  # the name that was asked for, if --set or --toolchain has changed it
    # At least the projects that it needs, as the file has them.
    needed: Mapping[str, "Selection"] = field(default_factory=dict)
    shares_wheel: bool = False  # it builds nothing, and tests a wheel that was built for several cells

    def needs(self) -> list["Selection"]:
        """Return the projects that have to be built first, in order, each with this selection's toolchain."""
        projects = {name: need.project for name, need in self.needed.items()}
        return [self._as_need(self.needed[name]) for name in model.all_needed(self.project, projects)]

    def _as_need(self, need: "Selection") -> "Selection":
        name = need.name
        if self.transient or need.project.toolchain != self.toolchain.name:
            name += ".bisect" if self.transient else f".{self.toolchain.name}"
        return replace(self, name=name, project_name=need.name, project=need.project, source=need.source)

    def provided(self, platform: str | None = None) -> Provided:
        """Return what the toolchain provides on a platform. By default that is Windows, if it runs there."""
        return toolchain.provided(
            self.pins, toolchain.machines(self.toolchain, platform or toolchain.platforms(self.toolchain)[-1])
        )

    @property
    def fingerprint(self) -> str:
        """Return a digest of the versions, the options, and the source's address and revision.

        `Inputs` covers the rest.
        """
        project, wanted = self.project, self.toolchain
        settings = (project.recipe, project.source.path, repr(project.options), project.env, sorted(project.waive))
        # The files are left out, because a run in CI may record hashes that the committed lock leaves out.
        pins = {name: (pin.label, pin.inputs) for name, pin in self.pins.items()}
        return digest(
            pins,
            self.source and self.source.inputs,
            settings,
            wanted.arch,
            wanted.target,
            sorted(wanted.waive),
            sorted(project.passed),
            *project.declared_inputs,
            *project.needs,
            *project.patches,
            *project.extra_path,
            *([project.version] if project.version else []),
            *([project.scripts_read] if project.scripts_read is not None else []),
            *(["uses-machine"] if project.uses_machine else []),
            length=16,
        )


@dataclass(frozen=True)
class Workspace:
    config: Config
    lock: Lock

    @classmethod
    def open(cls, start: Path | None = None) -> "Workspace":
        return cls.of(text.Document.read(text.find(start)))

    @classmethod
    def of(cls, document: text.Document) -> "Workspace":
        config = model.load(document)
        plugin.register(config)
        for each in config.toolchains.values():
            toolchain.requests(each)
        return cls(config, lockfile.read(config))

    @property
    def root(self) -> Path:
        return self.config.root

    def rules(self, name: str) -> Rules:
        users = (project for project in self.config.projects.values() if project.toolchain == name)
        return Rules.of(self.config.toolchains[name], users)

    def save(self, lock: Lock, original: text.Document | None = None) -> bool:
        """Write the lock below the people's part. Returns whether any byte changed."""
        document = self.config.document
        original = original or document
        head = document.head()
        if "lock" in (people := document.parse(head)) or people | {"lock": 0} != document.data | {"lock": 0}:
            raise text.Place(document, ("lock",)).refuse("the lock is not made of [lock.*] tables.")
        updated = document.with_parts(head, lockfile.render(lock))
        if updated.text != original.text:
            updated.replace(original)
        return updated.text != original.text

    def toolchain_pins(self, name: str) -> tuple[Toolchain, Mapping[str, Pin]]:
        """Return a toolchain and its pins, by its own name or by that of a project or a cell that uses it."""
        if name in self.config.toolchains:
            chosen, pins = self.config.toolchains[name], self.lock.toolchains.get(name, {})
            self._require(_differences(chosen, pins, self.rules(name)))
            return chosen, pins
        if name not in self.config.projects and name not in self.cell_names():
            choices = [*self.config.toolchains, *self.config.projects]
            raise Refused(f'{text.NAME} has no toolchain "{name}".', suggest(name, choices))
        selection = self.select(name)
        return selection.toolchain, selection.pins

    def cell_names(self) -> dict[str, tuple[str, str]]:
        return {
            f"{project}-{label}": (project, label)
            for project, pins in self.lock.matrices.items()
            for label in pins.cells
            if project in self.config.matrices
        }

    def select(self, name: str) -> Selection:
        config = self.config
        if name in config.projects:
            return self._selection(name, *self.toolchain_pins(config.projects[name].toolchain))
        if name not in (cells := self.cell_names()):
            self._require(difference for each in config.matrices for difference in self._matrix_differences(each))
            raise Refused(f'{text.NAME} has no project "{name}".', suggest(name, [*config.projects, *cells]))
        owner, label = cells[name]
        reason = self.lock.matrices[owner].cells[label].excluded
        if reason:
            self._require(self._matrix_differences(owner))
            raise Refused(f"{name} is left out of its matrix. {reason}", "Change the matrix, or waive the rule.")
        (selection,) = self.cells(owner, label)
        return selection

    def _selection(self, name: str, wanted: Toolchain, pins: Mapping[str, Pin]) -> Selection:
        projects, selections = self.config.projects, {}
        for each in (name, *model.all_needed(projects[name], projects)):
            self._require(self._source_differences(each))
            selections[each] = Selection(each, each, projects[each], wanted, pins, self.lock.sources.get(each), {})
        return replace(selections.pop(name), needed=selections)

    def cells(self, name: str, only: str | None = None) -> Iterator[Selection]:
        """Yield the cells of one matrix that can build."""
        self._require(self._matrix_differences(name))
        self._require(self._source_differences(name))
        locked = self.lock.matrices[name].cells
        for cell in matrix.combinations(self.config, name):
            if only in (None, cell.label) and not locked[cell.label].excluded:
                pins = locked[cell.label].pins
                self._require(_differences(cell.toolchain, pins, Rules.of(cell.toolchain, [cell.project])))
                plain = self._selection(name, cell.toolchain, pins)
                yield replace(plain, name=f"{name}-{cell.label}", project=cell.project, versions=cell.versions)

    def check(self) -> None:
        """Refuse unless the lock covers the whole file. This uses no network."""
        config, lock = self.config, self.lock
        differences = [
            *(f"toolchain {name} is gone" for name in lock.toolchains if name not in config.toolchains),
            *(f"project {name} is gone" for name in lock.sources if name not in config.projects),
            *(f"matrix {name} is gone" for name in lock.matrices if name not in config.matrices),
        ]
        for name, each in config.toolchains.items():
            differences += _differences(each, lock.toolchains.get(name, {}), self.rules(name))
        for name in config.projects:
            differences += self._source_differences(name)
        self._require(iter(differences))
        for name in config.matrices:
            list(self.cells(name))

    def _require(self, differences: Iterator[str]) -> None:
        found = list(differences)
        if found:
            listed = "".join(f"\n  {difference}" for difference in found[:10])
            raise Refused(f"The lock in {self.config.document.path} is stale:{listed}", "Run `winchain lock`.")

    def _source_differences(self, name: str) -> Iterator[str]:
        source, pin = self.config.projects[name].source, self.lock.sources.get(name)
        if (None if source.path else source_inputs(source)) != (pin and pin.inputs):
            yield f"the source of project {name} is new or changed"

    def _matrix_differences(self, name: str) -> Iterator[str]:
        labels = {cell.label for cell in matrix.combinations(self.config, name)}
        pins = self.lock.matrices.get(name)
        if not pins or pins.inputs != matrix.inputs(self.config, name) or labels != set(pins.cells):
            yield f"matrix {name} is new or changed"


def _differences(wanted: Toolchain, pins: Mapping[str, Pin], rules: Rules) -> Iterator[str]:
    requests, where = toolchain.requests(wanted), f"toolchain {wanted.name}"
    yield from (f"{where} no longer names {name}" for name in pins if name not in requests)
    for name, request in requests.items():
        if name not in pins:
            yield f"{where} has no pin for {name}"
        elif not COMPONENTS[name].allows(request, pins[name]):
            yield f'{where} wants {name} "{request.range.text}", and {pins[name].version} is locked'
        elif not toolchain.fits(toolchain.in_context(request, pins), pins[name]):
            yield f"{where} has new settings for {name}"
    known = {name: pin for name, pin in pins.items() if name in requests}
    yield from (f"{where} has {explain(rule, known)}" for rule in rules.clashes(known))
