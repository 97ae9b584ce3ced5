"""A toolchain, or a release, as a CycloneDX 1.6 bill of materials. The same pins give the same bytes."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import quote
from uuid import UUID

from winchain import __version__
from winchain.components import COMPONENTS
from winchain.config.names import IMAGE_BASES
from winchain.config.pins import File, Pin
from winchain.lock.workspace import Selection
from winchain.sources import patches
from winchain.store.generated_json import JsonSeal


def _file(file: File, owner: str, pin: Pin) -> dict[str, Any]:
    entry: dict[str, Any] = {
        "type": "file" if file.url else "library",
        "bom-ref": "/".join(filter(None, (owner, file.platform, file.filename))),
        "name": file.name or file.filename,
        "version": file.version or pin.version,
    }
    package = f"{quote(file.name or '')}@{quote(entry['version'])}"
    if file.url:
        entry["externalReferences"] = [{"type": "distribution", "url": quote(file.url, safe="%/:?=&")}]
    elif file.is_debian:
        architecture = file.filename.removesuffix(".deb").rpartition("_")[2]
        entry["purl"] = f"pkg:deb/debian/{package}?arch={architecture}"
    elif file.channel:
        channel, _, subdir = file.channel.rpartition("/")
        build = file.filename.removesuffix(".conda").removesuffix(".tar.bz2").rpartition("-")[2]
        entry["purl"] = f"pkg:conda/{package}?build={quote(build)}&channel={quote(channel)}&subdir={subdir}"
    else:
        entry["purl"] = f"pkg:pypi/{package}?file_name={quote(file.filename)}"
    return entry | ({"hashes": [{"alg": "SHA-256", "content": file.sha256}]} if file.sha256 else {})


def _component(name: str, pin: Pin) -> dict[str, Any]:
    details = [(key, getattr(pin, key)) for key in ("edition", "variant", "toolset", "sdk", "commit")]
    details += [("component", each) for each in pin.components]
    parts = {
        "hashes": [{"alg": "SHA-256", "content": pin.digest.removeprefix("sha256:")}] if pin.digest else [],
        "properties": [{"name": f"winchain:{key}", "value": value} for key, value in details if value],
        "components": [_file(file, name, pin) for file in pin.files],
    }
    kind = "container" if name in IMAGE_BASES else "application"
    return {"type": kind, "bom-ref": name, "name": name, "version": pin.version} | {k: v for k, v in parts.items() if v}


SEAL = JsonSeal("serialNumber", lambda digits: UUID(digits, version=5).urn)


def _project(selection: Selection) -> dict[str, Any]:
    source, pin = selection.project.source, selection.source
    entry: dict[str, Any] = {
        "type": "library",
        "bom-ref": f"project/{selection.project_name}",
        "name": selection.project_name,
    }
    version = selection.project.release or (pin and pin.commit)
    if version:
        entry["version"] = version
    address = source.url or source.git
    if address:
        kind = "vcs" if source.git else "source-distribution"
        entry["externalReferences"] = [{"type": kind, "url": quote(address, safe="%/:?=&")}]
    if pin and (pin.sha256 or pin.commit):
        entry["hashes"] = [{"alg": "SHA-256" if pin.sha256 else "SHA-1", "content": pin.sha256 or pin.commit}]
    files = patches.files_of(selection.project)
    if files:
        diffs = (b64encode(patches.content(file)).decode() for file in files)
        entry["pedigree"] = {
            "patches": [
                {"type": "unofficial", "diff": {"text": {"encoding": "base64", "content": diff}}} for diff in diffs
            ]
        }
    return entry


def sbom(toolchain: str, pins: Mapping[str, Pin], selection: Selection | None, tools: Sequence[File]) -> dict[str, Any]:
    """Return a toolchain's bill of materials.

    For a project it adds the needed projects, the patches and the recipe's `tools`.
    """
    projects = [*selection.needs(), *([selection] if selection.project.patches else [])] if selection else []
    more = [*map(_project, projects), *(_file(tool, "recipe", Pin("0")) for tool in dict.fromkeys(tools))]
    components = [*(_component(name, pin) for name, pin in sorted(pins.items())), *more]
    subject = {"type": "platform", "bom-ref": "toolchain", "name": toolchain}
    return _document(subject, components, [component["bom-ref"] for component in components])


def _document(subject: dict[str, Any], components: list[dict[str, Any]], depends_on: list[str]) -> dict[str, Any]:
    document = {
        "bomFormat": "CycloneDX",
        "specVersion": "1.6",
        "version": 1,
        "metadata": {
            "tools": {"components": [{"type": "application", "name": "winchain", "version": __version__}]},
            "component": subject,
        },
        "components": components,
        "dependencies": [{"ref": subject["bom-ref"], "dependsOn": depends_on}],
    }
    return SEAL.on(document)


def of_release(selection: Selection, tools: Sequence[File], shipped: Mapping[str, str]) -> dict[str, Any]:
    """Return the bill of a project's result. `shipped` has the toolchain's libraries in it, each with its component."""
    pins, subject = selection.pins, _project(selection)
    # A library may have been linked statically, which no file of the result shows.
    scopes = {name: "required" if COMPONENTS[name].is_library else "excluded" for name in pins}
    components = [_with_scope(_component(name, pins[name]), scopes[name]) for name in sorted(pins)]
    components += [_with_scope(_project(need), "required") for need in selection.needs()]
    components += [_with_scope(_file(tool, "recipe", Pin("0")), "excluded") for tool in dict.fromkeys(tools)]
    for file, owner in sorted(shipped.items()):
        library = {"type": "library", "bom-ref": f"shipped/{file}", "name": file, "group": owner, "scope": "required"}
        components.append(library | ({"version": pins[owner].version} if owner in pins else {}))
    required = [component["bom-ref"] for component in components if component["scope"] == "required"]
    return _document(subject, components, required)


def _with_scope(component: dict[str, Any], scope: str) -> dict[str, Any]:
    """Return the component with this scope on all its parts.

    Readers take a part without one as required, whatever its parent says.
    """
    parts = [_with_scope(part, scope) for part in component.get("components", ())]
    return component | {"scope": scope} | ({"components": parts} if parts else {})
