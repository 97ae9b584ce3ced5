"""Treats a toolchain as a whole: checks what it asks for, and tells what its pins put on a machine."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from winchain.agent.runner import machine
from winchain.components import COMPONENTS, in_order, runner, wine
from winchain.components.component import Component, Request
from winchain.components.python import abi_version
from winchain.config import typed
from winchain.config.model import Toolchain, ToolchainKeys, Want
from winchain.config.pins import Pin, digest
from winchain.config.text import Place
from winchain.config.versions import Range, series
from winchain.errors import suggest
from winchain.plan import PLACEHOLDERS, Environment
from winchain.store.tools import ToolInstall
from winchain.toolchain.description import Machines, Provided, Setup

PORTABLE = ("linux-64", "win-64")
_FACTS = ("system", "builds-on", "recipe", "project")  # that rules ask about
_INSTALLERS_OWN = ("temp", "armpl", "settings", "long-paths")  # names of placeholders and steps


def platforms(toolchain: Toolchain) -> tuple[str, ...]:
    """Return the kinds of machine that run the toolchain."""
    if toolchain.platforms:
        return tuple(sorted(set(toolchain.platforms)))
    named = [COMPONENTS[name] for name in toolchain.wants]
    bound = [component for component in named if component.windows_only]
    if not bound:
        return PORTABLE
    # Whoever waived the need for Visual Studio uses a vendor's Windows libraries with MinGW.
    mingw = any(rule.endswith("-needs-vs") for rule in toolchain.waive)
    portable_compiler = any(component.compiler and not component.windows_only for component in named)
    if (
        toolchain.target == "host"
        and portable_compiler
        and all(component.linux_platform for component in bound)
        and not mingw
    ):
        return (bound[0].linux_platform,)
    if toolchain.arch != "arm64":
        return ("win-64",)
    return ("win-64", "win-arm64") if "wine" in toolchain.wants else ("win-arm64",)


def runs_under_wine(toolchain: Toolchain) -> bool:
    """Return whether this machine runs the toolchain's Windows programs with its Wine, as it cannot run them by itself."""
    return (
        machine.platform() == wine.PLATFORM
        and {"msvc", "wine"} <= set(toolchain.wants)
        and "win-64" in platforms(toolchain)
    )


def platform_here(toolchain: Toolchain) -> str:
    """Return the platform that this machine counts as for the toolchain, which is Windows if it runs under Wine."""
    return "win-64" if runs_under_wine(toolchain) else machine.platform()


def _check_platforms(component: Component, want: Want, toolchain: Toolchain) -> None:
    runs_on = platforms(toolchain)
    if not component.windows_only or all(platform.startswith("win") for platform in runs_on):
        return
    linux = component.linux_platform
    if not linux:
        raise want.place.refuse(f"{component.name} runs only on Windows.", "Remove the toolchain's other platforms.")
    if (runs_on, toolchain.target) != ((linux,), "host"):
        raise want.place.refuse(
            f"{component.name} runs on Windows, or on {linux} to build for that machine.",
            f'Remove the toolchain\'s other platforms, or write target = "host" and platforms = ["{linux}"].',
        )


def machines(toolchain: Toolchain, platform: str) -> Machines:
    settings = {name: request.settings for name, request in requests(toolchain).items()}
    return Machines(platform, toolchain.arch, toolchain.target, frozenset(toolchain.waive), settings)


def as_table(name: str, want: Want) -> dict[str, object]:
    return want.value if isinstance(want.value, dict) else {COMPONENTS[name].short_form: want.value}


def check_free(name: str, place: Place) -> None:
    """Refuse a name for an archive or a plug-in if it already has a meaning."""
    facts = [*_FACTS, *(fact for each in COMPONENTS.values() for fact in each.more_facts)]
    taken = {*COMPONENTS, *PLACEHOLDERS, *facts, *typed.keys_of(ToolchainKeys), *_INSTALLERS_OWN}
    if name in taken or name.endswith("-url"):
        raise place.refuse(f'"{name}" already has a meaning.', "Choose another name.")


def check_name(name: str, want: Want) -> None:
    if want.is_archive:
        check_free(name, want.place)
    elif name not in COMPONENTS:
        choices = [*COMPONENTS, *typed.keys_of(ToolchainKeys)]
        raise want.place.refuse(f'unknown component or key "{name}".', suggest(name, choices))


def requests(toolchain: Toolchain) -> dict[str, Request]:
    """Return the toolchain's components, checked, in the order of installation."""
    for name, want in toolchain.wants.items():
        check_name(name, want)
    runs_on = platforms(toolchain)
    found = {}
    for name in in_order(toolchain.wants):
        component, want = COMPONENTS[name], toolchain.wants[name]
        _check_platforms(component, want, toolchain)
        table = component.spelt_out(as_table(name, want))
        settings: object = typed.read(component.settings, table, want.place)
        text = str(table.get("version", "*")) if component.ranged else "*"
        try:
            wanted = Range(text)
        except ValueError:
            raise want.place.refuse(
                f'"{text}" is not a version or a range.', 'Write it like "12.8.1", "12.8.*" or ">=12.4,<13".'
            ) from None
        # Only what the user wrote goes in, so a setting that a later winchain adds makes no lock stale.
        written = {key: value for key, value in table.items() if key != "version" or not component.ranged}
        inputs = digest(written, toolchain.arch, toolchain.target if component.follows_target else "", runs_on)
        found[name] = Request(name, want.place, wanted, settings, inputs, toolchain.arch, toolchain.target, runs_on)
        if not toolchain.platforms and runs_on == PORTABLE:
            found[name] = replace(found[name], spare_platforms=tuple(set(PORTABLE) - {machine.platform()}))
    return found


def in_context(request: Request, pins: Mapping[str, Pin]) -> Request:
    """Return the request with the chosen Python and CUDA, which decide the wheels that a requirement means."""
    if request.name != "requirements" or "python" not in pins:
        return request
    python = abi_version(pins["python"])
    cuda = series(pins["cuda"].version) if "cuda" in pins and request.settings.follows_cuda else ""
    return replace(request, python=python, cuda=cuda, inputs=digest(request.inputs, python + cuda))


def fits(request: Request, pin: Pin) -> bool:
    return pin.inputs == request.inputs and COMPONENTS[request.name].allows(request, pin)


def installs(pins: Mapping[str, Pin], where: Machines) -> list[ToolInstall]:
    wanted = (COMPONENTS[name].install(pins[name], where) for name in in_order(pins))
    return [replace(install, for_windows=True) if where.on_windows else install for install in wanted if install]


def installs_here(toolchain: Toolchain, pins: Mapping[str, Pin], platform: str) -> list[ToolInstall]:
    """Return them with the Wine and the Python that it takes for this machine to be that platform."""
    needed = installs(pins, machines(toolchain, platform))
    if platform != machine.platform():
        needed += [wine.packages(pins["wine"]), runner.install(pins, machines(toolchain, platform))]
    return list({install.folder: install for install in needed}.values())


def provided(pins: Mapping[str, Pin], where: Machines, more: Sequence[Setup] = ()) -> Provided:
    setups = [*(COMPONENTS[name].setup(pins[name], where) for name in in_order(pins)), *more]

    def first(part: str) -> Any:
        return next(filter(None, (getattr(setup, part) for setup in setups)), None)

    def every(part: str) -> list[Any]:
        return [item for setup in setups for item in getattr(setup, part)]

    def joined(part: str) -> dict[str, str]:
        return {name: value for setup in setups for name, value in getattr(setup, part).items()}

    paths: dict[str, list[str]] = {}
    # Later components come first, so that Python's many DLLs and tools shadow nothing of theirs.
    # An archive comes last: it may hold a cmake or a gcc that is not the locked one.
    latest_first = setups[::-1]
    for setup in sorted(latest_first, key=lambda setup: bool(setup.unpacked)):
        for variable, entries in setup.paths.items():
            paths.setdefault(variable, []).extend(entries)
    path = [*every("first_on_path"), *paths.get("PATH", ()), *every("last_on_path")]
    if path:
        paths["PATH"] = path
    link_flags = [flag for setup in latest_first for flag in setup.link_flags]
    run_paths = list(dict.fromkeys(folder for setup in latest_first for folder in setup.run_paths))
    link_flags += [f'"-Wl,-rpath,{folder},-rpath-link,{folder}"' for folder in run_paths]
    link_flags += ["-Wl,-rpath,@{padding}"] if run_paths else []
    own = [install for install in installs(pins, where) if not install.shared]
    runtimes = sorted(
        (runtime for setup in latest_first for runtime in setup.runtimes), key=lambda runtime: runtime.large
    )
    merged = Environment(
        runtimes=runtimes,
        tools={install.name: install.folder for install in own},
        programs={
            install.name: install.programs for install in own if install.programs and install.kind != "installer"
        },
        places=joined("places"),
        msvc=first("msvc"),
        base_env=first("base_env") or {},
        base_paths=first("base_paths") or {},
        scripts=every("scripts"),
        env=(first("binary_tools").env if first("binary_tools") else {})
        | joined("env")
        | ({"LDFLAGS": " ".join(link_flags)} if link_flags else {}),
        paths=paths,
        run_paths=run_paths,
        pass_env=every("pass_env"),
        cache_env=every("cache_env"),
        probes=every("probes"),
        archives=[setup.unpacked for setup in setups if setup.unpacked],
        import_libraries=joined("import_libraries"),
        compiler_cache=bool(first("compiler_cache")),
    )
    return Provided(
        environment=merged,
        sdk_tools=first("sdk_tools") or "",
        sanitizer_lacks=first("sanitizer_lacks") or "",
        files=joined("files"),
        runtimes=runtimes,
        checks=every("checks"),
        blas=every("blas"),
        **{part: first(part) for part in ("cxx", "abi", "binary_tools", "sycl", "cuda", "linker", "solution")},
    )
