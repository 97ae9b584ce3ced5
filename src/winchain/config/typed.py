"""Turns TOML tables into frozen dataclasses, and dataclasses into JSON Schema.

A field `test_filter` is the key `test-filter`. A field `place` receives the table's place in the file.
"""

import dataclasses
import re
from collections.abc import Mapping, Sequence
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, cast, get_args, get_origin, get_type_hints

from winchain.config.text import Place, Unquoted
from winchain.errors import suggest
from winchain.terminal import without_secrets

T = TypeVar("T")
_SCALARS: dict[Any, tuple[str, str]] = {
    str: ("text in quotes", "string"),
    int: ("a whole number", "integer"),
    float: ("a number", "number"),
    bool: ("true or false", "boolean"),
}
_LISTS = (tuple, list, Sequence)
# In a list or a table that does not say what it holds.
_ANYTHING: Any = str | int | float | bool | list | dict


@dataclasses.dataclass(frozen=True)
class Shape:
    """A constraint on text, for `Annotated[str, Shape(...)]`."""

    pattern: str
    description: str


@dataclasses.dataclass(frozen=True)
class AtLeast:
    """A constraint on a number, for `Annotated[int, AtLeast(...)]`."""

    minimum: int


Count = Annotated[int, AtLeast(1)]
Sha256 = Annotated[str, Shape(r"[0-9a-fA-F]{64}", "a SHA-256 of 64 hex digits")]
Variable = Annotated[str, Shape(r"[A-Za-z_][\w()]*", "the name of a variable")]
Address = Annotated[
    str, Shape(r"(https?|file)://[^@/\s]*(/[^\r\n]*)?", "an http, https or file address with no password")
]
PathText = Annotated[
    str, Shape(r"[^\x00-\x1f]+", "a path with forward slashes (in double quotes, \\t and \\n are escapes)")
]


@cache
def _fields(kind: type) -> dict[str, tuple[str, Any, bool]]:
    hints = get_type_hints(kind, include_extras=True)
    return {
        field.name.replace("_", "-"): (
            field.name,
            hints[field.name],
            field.default is dataclasses.MISSING and field.default_factory is dataclasses.MISSING,
        )
        for field in dataclasses.fields(kind)
    }


def keys_of(kind: type) -> list[str]:
    return [key for key in _fields(kind) if key != "place"]


def read(kind: type[T], value: object, place: Place) -> T:
    """Return `value` as a `kind`, or refuse it with a message that names its place."""
    return cast(T, _read(kind, value, place))


def _choices(kind: Any) -> list[Any]:
    if get_origin(kind) in (Union, UnionType):
        return [choice for choice in get_args(kind) if choice is not NoneType]
    return [kind]


def _toml_type(kind: Any) -> type:
    origin = get_origin(kind)
    if origin is Annotated:
        return _toml_type(get_args(kind)[0])
    if origin is Literal:
        return type(get_args(kind)[0])
    return list if (origin or kind) in _LISTS else kind if kind in _SCALARS else dict


@cache
def _by_toml_type(kind: Any) -> dict[type, tuple[Any, Any, tuple[Any, ...]]]:
    found = {_toml_type(choice): (choice, get_origin(choice) or choice, get_args(choice)) for choice in _choices(kind)}
    return {int: found[float], **found} if float in found else found


def _read(kind: Any, value: Any, place: Place) -> Any:
    if kind is Any:
        return value
    accepted = _by_toml_type(kind)
    if type(value) is Unquoted and float in accepted:
        return float(value)
    if type(value) not in accepted:
        raise _wrong_type(accepted, value, place)
    kind, origin, arguments = accepted[type(value)]
    if origin is Annotated:
        rule = arguments[1]
        if isinstance(rule, Shape) and not re.fullmatch(rule.pattern, value):
            raise place.refuse(f"{without_secrets(value)!r} is not {rule.description}.", "Correct the value.")
        if isinstance(rule, AtLeast) and value < rule.minimum:
            raise place.refuse(f"{value} is too small.", f"Use {rule.minimum} or more.")
    elif origin is Literal and value not in arguments:
        raise place.refuse(f'"{value}" is not allowed here.', suggest(str(value), map(str, arguments)))
    elif origin in _LISTS:
        items = [_read(arguments[0] if arguments else _ANYTHING, item, place) for item in value]
        return items if origin is list else tuple(items)
    elif origin in (dict, Mapping):
        keys, values = arguments or (str, _ANYTHING)
        return {_read(keys, key, place / key): _read(values, item, place / key) for key, item in value.items()}
    elif kind is float:
        return float(value)
    elif isinstance(value, dict):
        return _record(kind, value, place)
    elif isinstance(value, str) and "\0" in value:
        raise place.refuse("text cannot hold a NUL character.", "Remove it.")
    return value


def _wrong_type(accepted: Mapping[type, object], value: object, place: Place) -> Exception:
    if str in accepted and type(value) in (Unquoted, int):
        return place.refuse(f"{value} without quotes is a number to TOML.", f'Write "{value}", in quotes.')
    names = {list: "a list in [ ]", dict: "a table"} | {kind: names[0] for kind, names in _SCALARS.items()}
    wanted = " or ".join(names[kind] for kind in accepted if kind is not int or float not in accepted)
    return place.refuse(f"{str(value)[:60]!r} is not {wanted}.", f"Write {wanted}.")


def _record(kind: type, table: dict[str, Any], place: Place) -> Any:
    fields = _fields(kind)
    values: dict[str, Any] = {"place": place} if "place" in fields else {}
    for key, value in table.items():
        if key not in fields or key == "place":
            raise (place / key).refuse(f'unknown key "{key}".', suggest(key, keys_of(kind)))
        name, hint, _ = fields[key]
        values[name] = _read(hint, value, place / key)
    for key, (name, _, required) in fields.items():
        if required and name not in values:
            raise place.refuse(f'"{key}" is missing.', f"Add {key} = ... to this table.")
    return kind(**values)


def json_schema(kind: Any) -> dict[str, Any]:
    """Return the JSON Schema of what `read` accepts for `kind`."""
    if kind is Any:
        return {}
    choices = _choices(kind)
    if len(choices) > 1:
        return {"anyOf": [json_schema(choice) for choice in choices]}
    kind = choices[0]
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is Annotated:
        rule = arguments[1]
        if isinstance(rule, AtLeast):
            return {"type": "integer", "minimum": rule.minimum}
        return {"type": "string", "pattern": f"^(?:{rule.pattern})$", "description": rule.description}
    if origin is Literal:
        return {"enum": list(arguments)}
    if origin is tuple:
        return {"type": "array", "items": json_schema(arguments[0])}
    if origin in (dict, Mapping):
        return {"type": "object", "additionalProperties": json_schema(arguments[1])}
    if kind in _SCALARS:
        return {"type": _SCALARS[kind][1]}
    fields = {key: _fields(kind)[key] for key in keys_of(kind)}
    return {
        "type": "object",
        "properties": {key: json_schema(hint) for key, (_, hint, _) in fields.items()},
        "required": [key for key, (_, _, required) in fields.items() if required],
        "additionalProperties": False,
    }
