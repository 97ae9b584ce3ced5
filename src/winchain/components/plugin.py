"""Components that the user writes in Python: archives with many releases."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from winchain.components import BUILT_IN, COMPONENTS, archive, toolchain
from winchain.components.component import FeedPolicy, Request, Versioned
from winchain.config import imports, typed
from winchain.config.model import Config
from winchain.config.pins import File, Pin
from winchain.config.text import Place
from winchain.config.versions import Range
from winchain.errors import suggest
from winchain.plan import Probe
from winchain.toolchain.description import Machines, Setup


@dataclass(frozen=True)
class Release:
    """One release of a plug-in: a zip, tar or 7z file.

    Without a hash, `lock` downloads the one that it chose, and records it.
    """

    version: str
    url: str
    sha256: str | None = None


@dataclass(frozen=True)
class Plugin:
    """A component of the user's. `path` and `env` name folders inside its archives."""

    releases: Callable[[], Iterable[Release]]  # called only when a release has to be chosen
    path: Sequence[str] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    needs: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # by its own range, the ranges of others
    version_command: Sequence[str] = ()  # prints the installed version, which has to be the locked one
    licence: str = ""  # the terms that a user accepts before it is unpacked


class PluginComponent(archive.Archive):
    settings = Versioned
    ranged = True

    def __init__(self, name: str, reference: str, place: Place) -> None:
        self.name, self.reference, self.place = name, reference, place
        self.plugin = imports.load(reference, Plugin, place)
        self.licence = self.plugin.licence
        self.rules = [
            {"id": f"{name}-needs", "when": {name: own}, "source": reference, "fix": f'Use {other} = "{wanted}".'}
            | {"why": f"{name} {own} needs {other} {wanted}", **condition}
            for own, others in self.plugin.needs.items()
            for other, wanted in others.items()
            for condition in ({"needs": {other: wanted}}, {"requires": [other]})
        ]

    def _described(self, release: Release) -> archive.ArchiveSettings:
        """Return a release as the settings of an archive, checked like one in toolchains.toml."""
        path = self.plugin.path
        table = {**vars(release), "path": path if isinstance(path, str) else list(path), "env": dict(self.plugin.env)}
        return typed.read(
            archive.ArchiveSettings, {key: value for key, value in table.items() if value is not None}, self.place
        )

    def check(self) -> None:
        for own, others in self.plugin.needs.items():
            for other in (other for other in others if other not in COMPONENTS):
                raise self.place.refuse(f'it needs "{other}", which is no component.', suggest(other, COMPONENTS))
            for text in (own, *others.values()):
                try:
                    Range(text)
                except ValueError:
                    raise self.place.refuse(
                        f'"{text}" in its needs is not a range.', 'Write it like ">=12.4".'
                    ) from None

    def candidates(self, request: Request, policy: FeedPolicy, locked: Sequence[Pin]) -> list[Pin]:
        return [
            Pin(
                release.version,
                request.inputs,
                files=(File(url=release.url, sha256=release.sha256 and release.sha256.lower()),),
            )
            for release in map(self._described, self.plugin.releases())
            if release.version in request.range
        ]

    def settings_at(self, machines: Machines) -> archive.ArchiveSettings:
        return self._described(Release("0", "file:///"))

    def setup(self, pin: Pin, machines: Machines) -> Setup:
        command = () if machines.cross else self.plugin.version_command
        pattern = rf"({re.escape(pin.version)}(?:\.\d+)*|\d+(?:\.\d+)+)"
        return replace(
            super().setup(pin, machines), probes=[Probe(self.name, pin.version, pattern, command)] if command else []
        )


def register(config: Config) -> None:
    """Register the file's own plug-ins, and the installed ones whose names it uses."""
    COMPONENTS.clear()
    COMPONENTS.update(BUILT_IN)
    wants = [
        (name, want)
        for wanted in config.toolchains.values()
        for name, want in wanted.wants.items()
        if not want.is_archive
    ]
    wants += [
        (name, values[0])
        for axes in config.matrices.values()
        for name, values in axes.items()
        if name not in ("arch", "build-type")
    ]
    found = {
        name: (reference, Place(config.document) / "components" / name)
        for name, reference in config.tables.components.items()
    }
    unknown = {name: want.place for name, want in wants if name not in (*BUILT_IN, *found)}
    if unknown:
        installed = imports.entry_points("components")
        found |= {name: (installed[name], place) for name, place in unknown.items() if name in installed}
    plugins = []
    for name, (reference, place) in sorted(found.items()):
        toolchain.check_free(name, place)
        plugins.append(PluginComponent(name, reference, place))
    COMPONENTS.update({plugin.name: plugin for plugin in plugins})
    for plugin in plugins:
        plugin.check()
