"""Writes and reads the lock as TOML, with each long or shared pin written once.

It is formatted here and not by tomlkit, which needs seconds for a large matrix.
"""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from winchain.config import typed
from winchain.config.model import Config
from winchain.config.pins import Lock, LockedCell, MatrixPins, Pin, SourcePin, Word, digest
from winchain.config.text import Place


@dataclass(frozen=True)
class _Matrix:
    inputs: str
    cells: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    excluded: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class _Shared:
    version: Word
    same_as: str


@dataclass(frozen=True)
class _LockTables:
    toolchain: Mapping[str, Mapping[str, Mapping[str, Any]]] = field(default_factory=dict)
    source: Mapping[str, SourcePin] = field(default_factory=dict)
    matrix: Mapping[str, _Matrix] = field(default_factory=dict)
    pin: Mapping[str, Mapping[str, Pin]] = field(default_factory=dict)


def read(config: Config) -> Lock:
    top = Place(config.document, ("lock",))
    tables = typed.read(_LockTables, config.tables.lock, top)
    written = {
        (component, f"@{toolchain}"): typed.read(Pin, table, top / "toolchain" / toolchain / component)
        for toolchain, pins in tables.toolchain.items()
        for component, table in pins.items()
        if "same-as" not in table
    }
    written |= {(component, key): pin for component, pins in tables.pin.items() for key, pin in pins.items()}

    def of_toolchain(name: str, component: str) -> Pin:
        table, place = tables.toolchain[name][component], top / "toolchain" / name / component
        if "same-as" not in table:
            return written[component, f"@{name}"]
        shared = typed.read(_Shared, table, place)
        pin = written.get((component, f"@{shared.same_as}"))
        if not pin:
            return Pin(shared.version)  # the other was deleted: this is stale, and is locked again at its version
        if pin.version != shared.version:
            raise place.refuse(f"it says {shared.version}, and the pin that it refers to is {pin.version}.")
        return pin

    toolchains = {name: {part: of_toolchain(name, part) for part in pins} for name, pins in tables.toolchain.items()}
    matrices = {}
    for name, matrix in tables.matrix.items():
        cells = {label: LockedCell(excluded=reason) for label, reason in matrix.excluded.items()}
        for label, keys in matrix.cells.items():
            cells[label] = LockedCell(
                {part: written[part, key] for part, key in keys.items() if (part, key) in written}
            )
        matrices[name] = MatrixPins(matrix.inputs, cells)
    return Lock(toolchains, tables.source, matrices)


def render(lock: Lock) -> str:
    tables: list[str] = []
    keys: dict[tuple[str, Pin], str] = {}
    for toolchain, pins in sorted(lock.toolchains.items()):
        for component, pin in sorted(pins.items()):
            first = keys.setdefault((component, pin), f"@{toolchain}")
            shared = first != f"@{toolchain}" and any(file.file for file in pin.files)
            values = {"version": pin.version, "same-as": first[1:]} if shared else vars(pin)
            tables.append(_table(("toolchain", toolchain, component), values))
    tables += [_table(("source", name), vars(pin)) for name, pin in sorted(lock.sources.items())]
    pool: dict[tuple[str, str], Pin] = {}

    def key_of(component: str, pin: Pin) -> str:
        key = keys.get((component, pin))
        if key is None:
            key = f"{pin.version}-{digest(pin)}" if (component, pin.version) in pool else pin.version
            keys[component, pin], pool[component, key] = key, pin
        return key

    for name, matrix in sorted(lock.matrices.items()):
        cells = sorted(matrix.cells.items())
        kept = {
            label: {component: key_of(component, pin) for component, pin in sorted(cell.pins.items())}
            for label, cell in cells
            if not cell.excluded
        }
        tables += [
            _table(("matrix", name), {"inputs": matrix.inputs}),
            _table(("matrix", name, "cells"), kept),
        ]
        excluded = {label: cell.excluded for label, cell in cells if cell.excluded}
        if excluded:
            tables.append(_table(("matrix", name, "excluded"), excluded))
    tables += [_table(("pin", *place), vars(pool[place])) for place in sorted(pool)]
    return "\n".join(tables)


def _table(keys: tuple[str, ...], values: Mapping[str, Any]) -> str:
    return "\n".join([f"[lock.{'.'.join(map(_key, keys))}]", *_pairs(values), ""])


def _pairs(values: Mapping[str, Any]) -> Iterator[str]:
    return (f"{_key(key)} = {_value(value)}" for key, value in values.items() if value not in (None, ()))


def _key(key: str) -> str:
    return key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else _value(key)


def _value(value: Any) -> str:
    if isinstance(value, tuple):
        return "[\n" + "".join(f"  {_value(item)},\n" for item in value) + "]"
    if isinstance(value, str | int):
        return json.dumps(value, ensure_ascii=False)
    return "{ " + ", ".join(_pairs(value if isinstance(value, dict) else vars(value))) + " }"
