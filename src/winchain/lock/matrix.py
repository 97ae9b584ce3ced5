"""The cells of a matrix, each a toolchain of its own."""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import product

from winchain.components import COMPONENTS
from winchain.components.toolchain import as_table
from winchain.config import typed
from winchain.config.model import Config, Project, Toolchain, ToolchainKeys, Want
from winchain.config.names import IMAGE_BASES, RECIPES
from winchain.config.pins import digest
from winchain.config.text import Place
from winchain.lock import torch_axis
from winchain.lock.rules import Rules

MAX_CELLS = 2000
_OPERATORS = {
    ">=": "ge",
    "<=": "le",
    "==": "",
    "!=": "not",
    "~=": "ca",
    ">": "gt",
    "<": "lt",
    ".*": "",
    "*": "any",
}


@dataclass(frozen=True)
class Combination:
    label: str
    versions: Mapping[str, str]  # the axes, as the user wrote them
    toolchain: Toolchain
    project: Project
    is_excluded: bool


def is_torch(axis: str, project: Project) -> bool:
    """Return whether the axis chooses the torch in the requirements. A user's own recipe may have an option of that name."""
    return axis == torch_axis.NAME and project.recipe in RECIPES


def is_option(axis: str, project: Project) -> bool:
    return axis != "arch" and axis not in COMPONENTS and not is_torch(axis, project)


def _shown(axis: str, want: Want, project: Project) -> str:
    if is_torch(axis, project):
        return torch_axis.shown(want)
    values = list(as_table(axis, want).values()) if axis in COMPONENTS else [want.value]
    if axis not in COMPONENTS and isinstance(want.value, int):
        return str(want.value).lower()
    if all(isinstance(value, str) and "/" not in value for value in values):
        return " ".join(map(str, values))
    return digest(as_table(axis, want) if axis in COMPONENTS else want.value, length=6)


def _label(axis: str, want: Want, project: Project) -> str:
    text = re.sub("|".join(map(re.escape, _OPERATORS)), lambda match: _OPERATORS[match[0]], _shown(axis, want, project))
    if is_option(axis, project) and axis != "build-type":
        text = f"{axis.rpartition('.')[2]}_{text}"
    prefix = axis if axis in COMPONENTS or is_torch(axis, project) else ""
    return prefix + re.sub(r"[^a-z0-9.]+", "_", text.lower()).strip("._")[:40]


def _toolchain(base: Toolchain, label: str, chosen: Mapping[str, Want], project: Project) -> Toolchain:
    wants, arch = dict(base.wants), base.arch
    for axis, want in chosen.items():
        if axis == "arch":
            arch = typed.read(
                ToolchainKeys, {"arch": want.value}, Place(want.place.document, want.place.keys[:-1])
            ).arch
        elif axis in COMPONENTS:
            # A cell keeps the settings that the toolchain gives the component, such as its edition.
            kept = as_table(axis, base.wants[axis]) if axis in base.wants else {}
            kept = {key: value for key, value in kept.items() if key not in ("url", "sha256")}
            wants[axis] = Want(want.place, kept | as_table(axis, want))
    if torch_axis.NAME in chosen and is_torch(torch_axis.NAME, project):
        wants["requirements"] = torch_axis.in_requirements(chosen[torch_axis.NAME], wants.get("requirements"))
    if arch != base.arch and arch == "arm64":  # there are no images for Arm
        wants = {name: want for name, want in wants.items() if name not in IMAGE_BASES}
    return replace(base, name=f"{base.name}-{label}", wants=wants, arch=arch)


def combinations(config: Config, name: str) -> Iterator[Combination]:
    axes, project = config.matrices[name], config.projects[name]
    place = next(iter(axes.values()))[0].place
    count = math.prod(map(len, axes.values()))
    if count > MAX_CELLS:
        raise place.refuse(f"the matrix has {count:,} cells, and the limit is {MAX_CELLS:,}.", "Shorten its axes.")
    values = []
    for axis, wants in axes.items():
        labels = [_label(axis, want, project) for want in wants]
        if len(set(labels)) < len(labels):
            twice = max(labels, key=labels.count)
            raise wants[0].place.refuse(f'two values would both be named "{twice}".', "Remove or change one.")
        values.append(list(zip(labels, (_shown(axis, want, project) for want in wants), wants, strict=True)))
    for cell in product(*values):
        labels_of_cell, shown, wants_of_cell = zip(*cell, strict=True)
        label, chosen = "-".join(labels_of_cell), dict(zip(axes, wants_of_cell, strict=True))
        yield Combination(
            label,
            dict(zip(axes, shown, strict=True)),
            _toolchain(config.toolchains[project.toolchain], label, chosen, project),
            project.with_options({axis: want.value for axis, want in chosen.items() if is_option(axis, project)}),
            any(
                all(chosen[axis].value == exclusion[axis] for axis in exclusion)
                for exclusion in config.exclusions[name]
            ),
        )


def inputs(config: Config, name: str) -> str:
    """Return a digest that changes when a cell that was left out might now work, or the other way round."""
    project = config.projects[name]
    base = config.toolchains[project.toolchain]
    rules = Rules.of(base, [project])
    axes = [(axis, [want.value for want in wants]) for axis, wants in config.matrices[name].items()]
    wants = {key: want.value for key, want in base.wants.items()}
    return digest(axes, wants, sorted(rules.waived), rules.contexts, *config.exclusions[name])
