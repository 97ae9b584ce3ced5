"""MSVC and the Windows SDK with no installer: from Microsoft's packages, or from a tree that the user has."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

from winchain.components import msvc_layout, msvc_packages, releases, visual_cxx
from winchain.components.component import Component, FeedPolicy, Proof, Request
from winchain.components.feeds import FeedAccess
from winchain.config.pins import Pin
from winchain.config.text import Place
from winchain.config.typed import PathText, Shape
from winchain.config.versions import order, series
from winchain.errors import Unreachable
from winchain.plan import Runtime
from winchain.store import places, trees
from winchain.store.tools import ToolInstall
from winchain.toolchain.description import Machines, Setup

_USUAL_SDK = "26100"
_TREE = ("VC", "Windows Kits")
_RUNTIME_DLLS = ("vcruntime140*.dll", "msvcp140*.dll", "vcomp140.dll", "concrt140.dll")
_NO_HEADERS = (
    "The locked MSVC lacks the headers in <sanitizer/>, which Abseil and others include once AddressSanitizer is on. "
    "`winchain lock --bump msvc` adds them."
)
_NOTICE = f"""\
The Visual C++ runtime libraries are copyright Microsoft Corporation. They are distributed under the
terms for Distributable Code in the licence of Visual Studio: {visual_cxx.LICENCE}
"""


@dataclass(frozen=True)
class MsvcSettings:
    place: Place
    version: str = "*"
    sdk: Annotated[str, Shape(r"(10\.0\.)?\d{5}(\.\d+)?", "a Windows SDK such as 10.0.26100.0")] | None = None
    folder: PathText | None = None

    @property
    def tree(self) -> Path | None:
        return places.users_folder(self.folder, self.place.document.path.parent) if self.folder else None


def _suits(sdk: str, wanted: str) -> bool:
    """Return whether an SDK is the wanted one. 26100 and 10.0.26100.0 stand for any revision of that SDK."""
    build, _, revision = wanted.removeprefix("10.0.").partition(".")
    if revision in ("", "0"):
        return sdk.startswith(f"10.0.{build}.")
    return sdk == f"10.0.{build}.{revision}"


def _sdk_packages(request: Request, policy: FeedPolicy, locked: Sequence[Pin]) -> Pin:
    """Return the newest SDK that suits.

    NuGet is asked only in a bump, and for an SDK that neither index nor lock knows.
    """
    wanted = request.settings.sdk or _USUAL_SDK
    at_hand = [*releases.indexed("windows-sdk"), *locked]
    files = [file for pin in at_hand for file in pin.files if file.filename.endswith(".nupkg")]
    versions = [file.version for file in files if file.version and _suits(file.version, wanted)]
    if policy.refresh or not versions or ("msvc" in policy.live and not policy.offline):
        has_fallback = bool(versions) and not policy.refresh
        try:
            listed = msvc_packages.sdk_versions(FeedAccess(policy.offline, quick=has_fallback))
            versions += [version for version in listed if _suits(version, wanted)]
        except Unreachable as error:
            if not has_fallback:
                raise
            releases.warn_of_index("windows-sdk", error.cause)
    if not versions:
        raise (request.place / "sdk").refuse(
            f"Microsoft has no NuGet package of SDK {wanted}.", f'Choose another, such as sdk = "{_USUAL_SDK}".'
        )
    newest = max(versions, key=order)
    hashes = {file.url: file.sha256 for file in files if file.sha256}
    return Pin(newest, files=tuple(msvc_packages.sdk_files(newest, request.arch, hashes)))


def _versions_in(names: Sequence[str], pattern: str) -> list[str]:
    matches = (re.match(pattern, name, re.I) for name in names)
    return sorted({match[1] for match in matches if match}, key=order)


def _from_tree(request: Request, tree: Path) -> list[Pin]:
    place = request.place / "folder"
    names = trees.names(tree, _TREE)
    toolsets = _versions_in(names, r"VC/Tools/MSVC/(14\.[\d.]+)/bin/.*/cl\.exe$")
    if not toolsets:
        raise place.refuse(
            f"{tree} has no cl.exe below VC/Tools/MSVC." if tree.is_dir() else f"{tree} is not a folder.",
            'Name the folder that holds VC and "Windows Kits".',
        )
    allowed = [toolset for toolset in toolsets if toolset in request.range]
    if not allowed:
        raise place.refuse(
            f'{tree} has MSVC {", ".join(toolsets)}, and the version is "{request.range.text}".', "Change one of them."
        )
    kits = _versions_in(names, r"Windows Kits/10/Include/(10\.0\.[\d.]+)/um/")
    wanted = request.settings.sdk
    suitable = [kit for kit in kits if not wanted or _suits(kit, wanted)]
    if not suitable:
        raise place.refuse(
            f"{tree} has no Windows SDK{f' {wanted}' if wanted else ''}. It has: {', '.join(kits) or 'none'}.",
            'Put an SDK into its "Windows Kits", or change sdk.',
        )
    for platform in request.platforms:
        host = msvc_packages.PROCESSORS[platform]
        missing = trees.lacking(names, msvc_layout.essentials(allowed[-1], suitable[-1], host, request.arch))
        if missing:
            raise place.refuse(
                f"{tree} cannot build for {request.arch} on {platform}: it lacks {missing[0]}.",
                "Complete the tree, or remove folder to use Microsoft's packages.",
            )
    digest = trees.digest_of(tree, _TREE)
    return [Pin(toolset, request.inputs, sdk=suitable[-1], digest=digest) for toolset in allowed]


class MsvcComponent(Component):
    name = "msvc"
    settings = MsvcSettings
    compiler = True
    windows_only = True
    licence = visual_cxx.LICENCE
    redistributable = False
    disk = 2
    more_facts = visual_cxx.FACTS
    numbering = "Visual Studio 2022 ends with 14.44.*, and 2026 starts with 14.50.*."
    dll_names = visual_cxx.DLL_NAMES
    notes = "https://github.com/microsoft/STL/wiki/Changelog"
    feed = msvc_packages.Manifests()

    def reads_feed(self, request: Request) -> bool:
        return not request.settings.folder

    def keeps_locked(self, request: Request) -> bool:
        """Return False for the user's own tree, which may have changed while keeping its version."""
        return not request.settings.folder

    def candidates(self, request: Request, policy: FeedPolicy, locked: Sequence[Pin]) -> list[Pin]:
        if request.settings.folder:
            return _from_tree(request, request.settings.tree)
        sdk = _sdk_packages(request, policy, locked)
        comparable = [pin for pin in locked if pin.inputs == request.inputs]  # others lack this target's packages
        found = []
        for release in releases.known(self.name, self.feed, request, policy, comparable):
            files = msvc_packages.needed(release, request.platforms, request.arch)
            is_wanted = release.edition != msvc_packages.PREVIEW or series(release.version) in request.range.text
            if files and is_wanted and release.version in request.range:
                found.append(Pin(release.version, request.inputs, sdk=sdk.version, files=(*files, *sdk.files)))
        return found

    def facts(self, pin: Pin) -> dict[str, str]:
        toolset = series(pin.version)
        return {
            "msvc": pin.version,
            "toolset": toolset,
            "studio": msvc_layout.studio(toolset),
            "windows-sdk": pin.sdk or "",
        }

    def gap(self, pin: Pin, platform: str) -> str | None:
        return None if pin.digest else super().gap(pin, platform)

    def install(self, pin: Pin, machines: Machines) -> ToolInstall:
        essentials = msvc_layout.essentials(
            f"{series(pin.version)}.*", pin.sdk or "", machines.processor, machines.arch
        )
        install = ToolInstall(self.name, pin.version, "archives", holds=tuple(essentials), made=msvc_layout.SCRIPTS)
        tree = machines.settings[self.name].tree
        if not tree:
            return replace(install, files=pin.files_for(machines.platform), renames=msvc_layout.from_packages(pin))
        return replace(
            install, tree=trees.ToolFolder(tree, _TREE, pin.digest or ""), renames=msvc_layout.from_folder(pin)
        )

    def setup(self, pin: Pin, machines: Machines) -> Setup:
        redistributables = visual_cxx.redistributables(msvc_layout.ROOT, machines.arch)
        runtimes = [Runtime(self.name, redistributables, ["@{files}/msvc/NOTICE.txt"])]
        if pin.digest and "python" in machines.settings and machines.arch == machines.processor:
            # Many trees have no VC/Redist. Python comes with the same DLLs, and with their licence.
            runtimes.append(Runtime(self.name, ["@{python}"], names=_RUNTIME_DLLS))
        libraries = (
            [] if machines.other_processor else [*redistributables, *msvc_layout.debug_runtimes(pin, machines.arch)]
        )
        return replace(
            visual_cxx.setup(series(pin.version)),
            paths=visual_cxx.for_cmake(msvc_layout.ROOT),
            places=msvc_layout.places(pin),
            base_env=msvc_layout.variables(pin, machines),
            base_paths=msvc_layout.paths(pin, machines),
            first_on_path=[f"@{{glob}}{folder}" for folder in libraries],
            runtimes=runtimes,
            files={"msvc/NOTICE.txt": _NOTICE},
            sdk_tools=msvc_layout.sdk_tools(pin, machines),
            sanitizer_lacks=""
            if pin.digest or any(file.name == "asan.headers.base" for file in pin.files)
            else _NO_HEADERS,
        )

    def proofs(self, pin: Pin, machines: Machines) -> list[Proof]:
        return visual_cxx.proofs(series(pin.version))
