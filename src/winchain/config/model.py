"""The types of the part of toolchains.toml that users write.

A component's settings and a recipe's options stay tables here; the component or recipe reads them.
"""

import graphlib
import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PureWindowsPath
from typing import Annotated, Any, Literal

from winchain.config import extending, typed
from winchain.config.text import Document, Place
from winchain.config.typed import Address, Count, PathText, Sha256, Shape, Variable
from winchain.errors import suggest

Name = Annotated[
    str,
    Shape(
        r"(?!(con|prn|aux|nul|com\d|lpt\d)$)[a-z0-9][a-z0-9_-]{0,47}",
        "a name of up to 48 lower-case letters, digits, - and _ that Windows allows for a folder",
    ),
]
Platform = Literal["win-64", "win-arm64", "linux-64", "linux-aarch64"]
Reason = Annotated[str, Shape(r"[\s\S]*\S[\s\S]*", "a reason")]
Bytes = Annotated[str, Shape(r"[1-9]\d* ?[GgMm][Bb]?", 'a size such as "16GB"')]
GitAddress = Annotated[
    str, Shape(r"(?!-)(?!\w+::)(?!https?://[^/]*@)[^\x00-\x1f]+", "a git address or path with no password")
]
SshAddress = Annotated[
    str,
    Shape(r"(ssh://)?([\w.][\w.@\\-]*@)?[\w\[:][\w.:%\[\]-]*", "user@address, or a name from ssh's configuration"),
]
Revision = Annotated[str, Shape(r"(?!-)[^\s~^:?*\[\\]+", "a tag, a branch or a full commit")]


@dataclass(frozen=True)
class Want:
    """One component of a toolchain, as the user wrote it."""

    place: Place
    value: Any
    is_archive: bool = False


@dataclass(frozen=True)
class ContainerSettings:
    memory: Bytes | None = None
    cpus: Count | None = None
    disk: Bytes = "200GB"
    isolation: Literal["process", "hyperv"] | None = None
    gpu: bool = False


@dataclass(frozen=True)
class ToolchainKeys:
    """The keys of a toolchain that are not components."""

    place: Place
    arch: Literal["x64", "x86", "arm64"] = "x64"
    target: Literal["windows", "host"] = "windows"
    platforms: tuple[Platform, ...] = ()
    waive: Mapping[str, Reason] = field(default_factory=dict)
    container: ContainerSettings = ContainerSettings()
    archives: Mapping[Name, Mapping[str, Any]] = field(default_factory=dict)
    extends: str | None = None


@dataclass(frozen=True)
class Toolchain(ToolchainKeys):
    name: str = ""
    wants: Mapping[str, Want] = field(default_factory=dict)


@dataclass(frozen=True)
class Source:
    place: Place
    path: PathText | None = None
    git: GitAddress | None = None
    rev: Revision | None = None
    url: Address | None = None
    sha256: Sha256 | None = None

    def __post_init__(self) -> None:
        if [self.path, self.git, self.url].count(None) != 2:
            raise self.place.refuse("a source has exactly one of path, git and url.", "Keep one of them.")
        if bool(self.git) != bool(self.rev):
            raise self.place.refuse("git and rev go together.", 'Write { git = "...", rev = "v1.0" }.')
        if self.sha256 and not self.url:
            raise self.place.refuse("sha256 goes with url.", "Remove it.")


@dataclass(frozen=True)
class Project:
    place: Place
    recipe: str
    toolchain: str
    source: Source
    version: Annotated[str, Shape(r"\d+(\.\d+)*", "a version such as 2.14.1")] | None = None
    options: Mapping[str, Any] = field(default_factory=dict)
    env: Mapping[Variable, str] = field(default_factory=dict)
    pass_env: tuple[Variable, ...] = ()
    public_env: tuple[Variable, ...] = ()
    inputs: tuple[PathText, ...] | None = None
    scripts_read: tuple[PathText, ...] | None = None
    writes: tuple[PathText, ...] = ()
    uses_machine: bool = False
    require_tests: bool = True
    waive: Mapping[str, Reason] = field(default_factory=dict)
    runs_on: tuple[str, ...] = ()
    needs: tuple[str, ...] = ()
    patches: tuple[PathText, ...] = ()
    extra_path: tuple[PathText, ...] = ()
    sign: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for path in self.declared_inputs:
            if PureWindowsPath(path).anchor or "*" in path:
                raise (self.place / "inputs").refuse(
                    f'"{path}" is not a path from the source.', 'Name a file or a folder, as in "../common".'
                )
        for key, patterns in (("scripts-read", self.scripts_read or ()), ("writes", self.writes)):
            for pattern in (pattern for pattern in patterns if PureWindowsPath(pattern).anchor):
                raise (self.place / key).refuse(
                    f'"{pattern}" is not a path from the source.', 'Write a pattern such as "tools/**" or "VERSION".'
                )
        if self.sign and not any("@{file}" in word for word in self.sign):
            raise (self.place / "sign").refuse(
                "the command does not name @{file}.", "Put it where the file to sign goes."
            )
        if self.patches and self.source.path:
            raise (self.place / "patches").refuse(
                "winchain patches only a pinned source, and never a folder of yours.",
                "Apply the patches there yourself, or give the project a `git` or `url` source.",
            )

    @property
    def passed(self) -> tuple[str, ...]:
        """Return the patterns of the caller's variables that the project gets."""
        return (*self.pass_env, *self.public_env)

    @property
    def declared_inputs(self) -> tuple[str, ...]:
        return tuple(posixpath.normpath(path.replace("\\", "/")) for path in self.inputs or ())

    def with_options(self, values: Mapping[str, Any]) -> "Project":
        """Return the project with these options. A key such as defines.X sets one entry of a table."""
        options = dict(self.options)
        for key, value in values.items():
            name, dot, entry = key.partition(".")
            table = options.get(name)
            options[name] = (table if isinstance(table, dict) else {}) | {entry: value} if dot else value
        return replace(self, options=options)

    @property
    def release(self) -> str | None:
        """Return the project's version, as it is stated or as its tag spells it."""
        tagged = re.fullmatch(r"v?(\d+(?:\.\d+)+)", self.source.rev or "")
        return self.version or (tagged[1] if tagged else None)


@dataclass(frozen=True)
class Host:
    place: Place
    winrm: Address | None = None
    docker: str | None = None
    user: str | None = None
    auth: Literal["ntlm", "kerberos", "credssp", "certificate", "basic"] = "ntlm"
    ca: PathText | None = None
    certificate: PathText | None = None
    key: PathText | None = None
    allow_plain_text: bool = False
    root: PathText | None = None
    clone: bool = False
    labels: tuple[str, ...] = ()
    ssh: SshAddress | None = None
    ssh_config: PathText | None = None

    def __post_init__(self) -> None:
        if [self.winrm, self.ssh, self.docker].count(None) != 2:
            raise self.place.refuse(
                "a host has exactly one of winrm, ssh and docker.",
                'Write ssh = "user@NAME" or winrm = "https://NAME:5986".',
            )
        if self.ssh_config and not self.ssh:
            raise self.place.refuse("ssh-config goes with ssh.", "Remove it.")
        if self.ssh and (self.auth != "ntlm" or self.ca or self.certificate or self.key or self.allow_plain_text):
            raise self.place.refuse(
                "auth, ca, certificate, key and allow-plain-text are for winrm.",
                "Name an SSH key in ssh's own configuration.",
            )


@dataclass(frozen=True)
class Images:
    registry: (
        Annotated[str, Shape(r"[a-z0-9.-]+(:\d+)?(/[a-z0-9._-]+)*", "a repository such as ghcr.io/team/winchain")]
        | None
    ) = None


@dataclass(frozen=True)
class Ci:
    results_claim: Annotated[str, Shape(r"[a-z0-9]([a-z0-9.-]*[a-z0-9])?", "a PersistentVolumeClaim's name")] | None = (
        None
    )
    install: (
        Annotated[str, Shape(r"(?!-)(?!.*://[^/]*:[^/]*@)[\w@:/.+#=~ -]+", "a path or git address with no password")]
        | None
    ) = None


@dataclass(frozen=True)
class Tables:
    """The top level of the file."""

    schema: Literal[1] = 1
    toolchain: Mapping[Name, Mapping[str, Any]] = field(default_factory=dict)
    project: Mapping[Name, Project] = field(default_factory=dict)
    matrix: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    host: Mapping[Name, Host] = field(default_factory=dict)
    images: Images = Images()
    ci: Ci = Ci()
    lock: Mapping[str, Any] = field(default_factory=dict)
    components: Mapping[Name, str] = field(default_factory=dict)  # plug-ins, each as "module:NAME"


@dataclass(frozen=True)
class Config:
    document: Document
    toolchains: Mapping[str, Toolchain]
    projects: Mapping[str, Project]
    hosts: Mapping[str, Host]
    matrices: Mapping[str, Mapping[str, tuple[Want, ...]]]
    exclusions: Mapping[str, tuple[Mapping[str, Any], ...]]  # of each matrix: values that do not go together
    tables: Tables

    @property
    def root(self) -> Path:
        return self.document.path.parent


def load(document: Document) -> Config:
    top = Place(document)
    tables = typed.read(Tables, document.data, top)
    toolchains = {name: _toolchain(name, tables.toolchain, top / "toolchain") for name in tables.toolchain}
    for project in tables.project.values():
        if project.toolchain not in toolchains:
            raise (project.place / "toolchain").refuse(
                f'there is no toolchain "{project.toolchain}".', suggest(project.toolchain, toolchains)
            )
    _check_needs(tables.project)
    for name in {"local", "docker"} & set(tables.host):
        raise tables.host[name].place.refuse(f"--on {name} already has a meaning.", "Rename the host.")
    matrices, exclusions = {}, {}
    for name, table in tables.matrix.items():
        place = top / "matrix" / name
        if name not in tables.project:
            raise place.refuse(
                f'a matrix is named after its project, and there is no project "{name}".',
                suggest(name, tables.project),
            )
        matrices[name], exclusions[name] = _matrix(table, place)
    return Config(document, toolchains, tables.project, tables.host, matrices, exclusions, tables)


def _toolchain(name: str, tables: Mapping[str, Mapping[str, Any]], top: Place) -> Toolchain:
    own, given, place = typed.keys_of(ToolchainKeys), extending.keys_of(name, tables, top), top / name
    keys = typed.read(ToolchainKeys, {key: value for key, (_, value) in given.items() if key in own}, place)
    wants = {key: Want(*given[key]) for key in given if key not in own}
    for key, value in keys.archives.items():
        wants[key] = Want(place / "archives" / key, value, is_archive=True)
    return Toolchain(**vars(keys), name=name, wants=wants)


def _check_needs(projects: Mapping[str, Project]) -> None:
    for owner, project in projects.items():
        for name in project.needs:
            if name not in projects:
                as_package = f'For a package, write libraries = ["{name}"] in the toolchain.'
                fix = f"{suggest(name, set(projects) - {owner})} {as_package}"
                raise (project.place / "needs").refuse(f'there is no project "{name}".', fix)
    try:
        graphlib.TopologicalSorter({name: project.needs for name, project in projects.items()}).prepare()
    except graphlib.CycleError as error:
        circle = error.args[1][::-1]
        place = projects[circle[-2]].place / "needs"
        raise place.refuse(f"these projects need each other: {' -> '.join(circle)}.", "Remove one `needs`.") from None


def all_needed(project: Project, projects: Mapping[str, Project]) -> list[str]:
    """Return the projects that this one needs, directly or through others. Each comes after those that it needs."""
    graph, waiting = dict[str, Sequence[str]](), list(reversed(project.needs))
    while waiting:
        name = waiting.pop()
        if name in projects and name not in graph:
            graph[name] = projects[name].needs
            waiting += reversed(projects[name].needs)
    return list(graphlib.TopologicalSorter(graph).static_order())


def _axes(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield a matrix's axes with their values. `options.defines.X` and `defines.X` are both the axis defines.X."""
    for key, value in table.items():
        if isinstance(value, dict) and (prefix + key in ("options", "defines", "config-settings")):
            yield from _axes(value, "" if key == "options" else f"{key}.")
        else:
            yield prefix + key, value


def _matrix(
    table: Mapping[str, Any], place: Place
) -> tuple[dict[str, tuple[Want, ...]], tuple[Mapping[str, Any], ...]]:
    lists: Any = tuple[Any, ...]
    axes = {axis: typed.read(lists, values, place / axis) for axis, values in _axes(table) if axis != "exclude"}
    if not axes or not all(axes.values()):
        raise place.refuse("the matrix has no cells.", 'Give each axis a list, as in cuda = ["12.8.*"].')
    tables: Any = tuple[Mapping[str, Any], ...]
    excluded = tuple(dict(_axes(row)) for row in typed.read(tables, table.get("exclude", []), place / "exclude"))
    if not all(excluded):
        raise (place / "exclude").refuse("an empty table would exclude every cell.", "Remove it.")
    for axis, value in (pair for exclusion in excluded for pair in exclusion.items()):
        if axis not in axes:
            raise (place / "exclude").refuse(f'the matrix has no axis "{axis}".', suggest(axis, axes))
        if value not in axes[axis]:
            fix = f"Write it as the axis does: {', '.join(map(repr, axes[axis]))}."
            raise (place / "exclude").refuse(f"{value!r} is not on the axis {axis}.", fix)
    return {axis: tuple(Want(place / axis, value) for value in values) for axis, values in axes.items()}, excluded
