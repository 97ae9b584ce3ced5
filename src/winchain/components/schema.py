"""The JSON Schema of toolchains.toml, made from the types that read it."""

from collections.abc import Mapping
from typing import Any

from winchain.components import COMPONENTS, archive
from winchain.config.model import Tables, ToolchainKeys
from winchain.config.typed import json_schema


def describe(recipe_options: Mapping[str, type]) -> dict[str, Any]:
    definitions = {}
    for name, component in COMPONENTS.items():
        table = json_schema(component.settings)
        definitions[name] = {"anyOf": [table["properties"][component.short_form], table]}
    references = {name: {"$ref": f"#/definitions/{name}"} for name in COMPONENTS}
    whole = json_schema(Tables)
    tables = whole["properties"]
    toolchain = tables["toolchain"]["additionalProperties"] = json_schema(ToolchainKeys)
    toolchain["properties"] |= {
        name: {"anyOf": [reference, {"const": False}]} for name, reference in references.items()
    }
    toolchain["properties"]["archives"]["additionalProperties"] = json_schema(archive.ArchiveSettings)
    tables["matrix"]["additionalProperties"] = {
        "type": "object",
        "properties": {name: {"type": "array", "items": item} for name, item in references.items()},
        "additionalProperties": {"type": ["array", "object"]},  # arch, exclude, and the recipe's options
    }
    project = tables["project"]["additionalProperties"]
    project["properties"]["recipe"] = {"anyOf": [{"enum": list(recipe_options)}, {"type": "string"}]}
    project["allOf"] = [
        {
            "if": {"properties": {"recipe": {"const": name}}},
            "then": {"properties": {"options": json_schema(kind)}},
        }
        for name, kind in recipe_options.items()
    ]
    head = {"$schema": "http://json-schema.org/draft-07/schema#", "title": "winchain's toolchains.toml"}
    return head | whole | {"definitions": definitions}
