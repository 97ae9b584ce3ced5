"""Any Meson project: set up, compile, install and test."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Annotated

from winchain.components.meson import COMMAND
from winchain.config.typed import Count, PathText, Shape
from winchain.plan import Check, Step
from winchain.plan.actions import Compile, Configure, Install, MesonTest
from winchain.recipes import cmake, command_lists, results, sanitizing
from winchain.recipes.recipe import Build, Recipe, Work

OptionName = Annotated[str, Shape(r"\w[\w.:+-]*", "a Meson option, without -D")]
_BUILD = "@{build}/meson"
_TEST_SECONDS = 1500
_BUILD_TYPES = {"Release": "release", "Debug": "debug", "RelWithDebInfo": "debugoptimized", "MinSizeRel": "minsize"}
# https://mesonbuild.com/Cross-compilation.html. The compilers come from CC, CXX and the like.
_CROSS_FILE = """\
[host_machine]
system = 'windows'
cpu_family = '{cpu}'
cpu = '{cpu}'
endian = 'little'

[binaries]
pkg-config = 'pkg-config'
cmake = 'cmake'
"""


@dataclass(frozen=True)
class MesonOptions:
    subdir: PathText | None = None
    build_type: results.BuildType = "Release"
    defines: Mapping[OptionName, str | bool | int] = field(default_factory=dict)
    timeout: Count | None = None
    install: bool = True
    bundle: results.Bundle = "all"
    sanitize: sanitizing.Sanitizer | None = None
    test_args: tuple[str, ...] = ()
    test: command_lists.Commands = ()


def _files(build: Build[MesonOptions]) -> dict[str, str]:
    machines = build.machines
    if not (machines.cross or machines.other_processor):
        return {}
    wrapper = "exe_wrapper = '''@{wine}'''\n" if build.launcher.emulated else ""
    return {"cross.ini": _CROSS_FILE.format(cpu="aarch64" if machines.arch == "arm64" else "x86_64") + wrapper}


def _settings(build: Build[MesonOptions]) -> list[str]:
    """Return the flags of `meson setup`. By default no subproject is downloaded, because no pin names it."""
    options = build.options
    own: dict[str, str | bool | int] = {
        "buildtype": _BUILD_TYPES[options.build_type],
        "prefix": results.INSTALL,
        "libdir": "lib",
        "wrap_mode": "nodownload",
    }
    if options.sanitize:
        sanitizing.check(build)
        own["b_sanitize"] = options.sanitize
    values = {**own, **options.defines}.items()
    flags = [f"-D{name}={str(value).lower() if isinstance(value, bool) else value}" for name, value in values]
    return [*flags, *(["--cross-file=@{files}/cross.ini"] if _files(build) else [])]


def _tests(build: Build[MesonOptions]) -> list[Step]:
    if build.options.test:
        command_lists.refuse_beside_tests(build, "test-args")
        return command_lists.tests(build, build.options.test, _BUILD, _TEST_SECONDS)
    argv = [*COMMAND, "test", "-C", _BUILD, "--no-rebuild", "--print-errorlogs", "--num-processes", "@{jobs}"]
    argv += [*(["--verbose"] if build.verbose else []), *build.options.test_args]
    argv += ["--", build.test_filter] if build.test_filter else []
    step = Step("meson-test", argv, "test", junit="tests/meson.xml", action=MesonTest(_BUILD))
    return [build.launcher.harness(step)]


def _work(build: Build[MesonOptions]) -> Work:
    options = build.options
    build.need("meson", "ninja", "python")
    build.need_compiler()
    source = f"@{{source}}/{options.subdir}" if options.subdir else "@{source}"
    setup = [*COMMAND, "setup", *_settings(build), _BUILD, source]
    ninja = ["ninja", "-C", _BUILD, "-j", "@{jobs}", *(["-v"] if build.verbose else []), "all", "meson-test-prereq"]
    configure = Step("configure", setup, "configure", rerun="on-change", makes=[f"{_BUILD}/build.ninja"])
    steps = [
        replace(configure, timeout=options.timeout, action=Configure(_BUILD, "meson")),
        Step("build", ninja, timeout=options.timeout, action=Compile(_BUILD)),
    ]
    if options.install:
        argv = [*COMMAND, "install", "-C", _BUILD, "--no-rebuild"]
        steps.append(Step("install", argv, remove=[results.INSTALL], rerun="on-edit", action=Install(_BUILD)))
    tests = [step.requiring("asan") if options.sanitize else step for step in _tests(build)]
    return Work(
        [*steps, *tests],
        {"install": "install"} if options.install else {},
        cmake.compiler_env(build) | {"PYTHONPYCACHEPREFIX": "@{work}/pycache"},
        _files(build),
        notes=sanitizing.notes(build, options.sanitize),
        bundling=results.bundling(options.bundle),
        checks=[Check("exists", f"{source}/meson.build", "Correct the project's source, or set its subdir.")],
    )


RECIPE = Recipe(MesonOptions, _work)
