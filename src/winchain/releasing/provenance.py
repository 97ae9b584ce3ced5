"""An in-toto statement of how the files of a release were made. https://slsa.dev/spec/v1.0/provenance

It has no times, so that the same build gives the same bytes.
"""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from winchain import __version__
from winchain.lock.workspace import Selection


def _source(selection: Selection, report: Mapping[str, Any]) -> dict[str, Any]:
    """Return the statement's entry for the source. A commit that ends with -dirty is no digest of what was built."""
    source, commit = selection.project.source, report.get("commit") or ""
    digests = {"gitCommit": commit} if re.fullmatch(r"[0-9a-f]{40,64}", commit) else {}
    if selection.source and selection.source.sha256:
        digests = {"sha256": selection.source.sha256}
    address = source.url or (source.git and "://" in source.git and f"git+{source.git}")
    entry = {"name": "source", "uri": address, "digest": digests, "annotations": {"commit": commit} if commit else {}}
    return {key: value for key, value in entry.items() if value}


def _tools(selection: Selection) -> Iterator[dict[str, Any]]:
    for name, pin in sorted(selection.pins.items()):
        if pin.digest:
            yield {"name": f"{name} {pin.version}", "digest": {"sha256": pin.digest.removeprefix("sha256:")}}
        if pin.commit:
            yield {"name": f"{name} {pin.version}", "digest": {"gitCommit": pin.commit}}
        for filename, sha256 in sorted({(file.filename, file.sha256) for file in pin.files if file.sha256}):
            yield {"name": f"{name}/{filename}", "digest": {"sha256": sha256}}


def statement(selection: Selection, report: Mapping[str, Any], sums: Mapping[str, str]) -> dict[str, Any]:
    project = selection.project
    source = _source(selection, report)
    parameters = {"project": selection.name, "recipe": project.recipe, "options": project.options, "env": project.env}
    return {
        "_type": "https://in-toto.io/Statement/v1",
        "subject": [{"name": name, "digest": {"sha256": sha256}} for name, sha256 in sums.items()],
        "predicateType": "https://slsa.dev/provenance/v1",
        "predicate": {
            "buildDefinition": {
                "buildType": "urn:winchain:build:1",
                "externalParameters": parameters,
                "internalParameters": {
                    "versions": report["versions"],
                    "tests": report["tests"],
                    "emulator": report["emulator"],
                },
                # A descriptor has to have an address or a digest.
                "resolvedDependencies": [*([source] if source.keys() & {"uri", "digest"} else []), *_tools(selection)],
            },
            "runDetails": {
                "builder": {"id": f"urn:winchain:on:{report['on']}", "version": {"winchain": __version__}},
                "byproducts": [
                    {"name": name, "digest": {"sha256": sha256}} for name, sha256 in report["sha256"].items()
                ],
            },
        },
    }
