"""Any PEP 517 project: build its wheel, install that into a fresh environment, and run pytest."""

import glob
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from winchain.components.requirements import Requirement
from winchain.config.typed import Count, PathText
from winchain.plan import Check, Step
from winchain.plan.actions import BuildInCopy, FinishWheels
from winchain.recipes import cmake, cross_wheel, reproducible, results, venv
from winchain.recipes.recipe import Build, Recipe, Work

_AS_BUILT = "@{build}/wheel"
_PLUGINS = ("from_the_wheel", "keep_junit")


@dataclass(frozen=True)
class WheelOptions:
    subdir: PathText | None = None
    config_settings: Mapping[str, str | tuple[str, ...]] = field(default_factory=dict)
    timeout: Count | None = None
    tests: tuple[PathText, ...] = ("tests",)
    test_args: tuple[str, ...] = ()
    test_requires: tuple[Requirement, ...] = ("pytest",)
    test_filter: str | None = None
    test_timeout: Count | None = None
    bundle: results.Bundle = True
    symbols: bool = False


def _compiler_env(build: Build[WheelOptions]) -> dict[str, str]:
    """setuptools links with the commands that Python itself was built with, unless it is told others."""
    compiler = build.provided.sycl or build.provided.cxx
    if not compiler or build.machines.on_windows:
        return cmake.compiler_env(build)
    env = compiler.env | {"LDSHARED": f"{compiler.c} -shared", "LDCXXSHARED": f"{compiler.cxx} -shared"}
    return env | cross_wheel.env(build) if build.machines.cross else env


def _setuptools_settings(build: Build[WheelOptions]) -> str:
    settings = "[build]\nbuild_base = @{build}/setuptools\n"
    if build.machines.cross:
        return settings + cross_wheel.setuptools_settings(build)
    is_mingw = build.machines.on_windows and build.provided.cxx and build.provided.cxx.family == "gnu"
    return settings + ("compiler = mingw32\n" if is_mingw else "")


def _cmake_env(build: Build[WheelOptions]) -> dict[str, str]:
    env = {"CMAKE_BUILD_PARALLEL_LEVEL": "@{jobs}", "CMAKE_TOOLCHAIN_FILE": "@{files}/toolchain.cmake"}
    solution = build.provided.solution
    if "CMAKE_GENERATOR" in build.env:
        return env
    if solution:  # by itself, CMake takes the newest Visual Studio, toolset and SDK
        env["CMAKE_GENERATOR"] = solution.name
        env["CMAKE_GENERATOR_PLATFORM"] = solution.platform
        env["CMAKE_GENERATOR_TOOLSET"] = solution.toolset
        env["CMAKE_GENERATOR_INSTANCE"] = solution.folder
    elif "ninja" in build.versions:
        env["CMAKE_GENERATOR"] = "Ninja"
    elif build.provided.abi == "msvc":
        env["CMAKE_GENERATOR"] = "NMake Makefiles"
    return env


def _toolchain_file(build: Build[WheelOptions]) -> str:
    """For back ends that call CMake."""
    defines = {**build.defines, **reproducible.defines(build)}
    lines = [f"set({name} [==[{value}]==])\n" for name, value in defines.items()]
    return "".join(lines) + (cross_wheel.cmake_settings(build) if build.machines.cross else "")


def _files(build: Build[WheelOptions]) -> dict[str, str]:
    own = {"setuptools.cfg": _setuptools_settings(build), "toolchain.cmake": _toolchain_file(build)}
    for name in _PLUGINS:
        own[f"pytest/winchain_{name}.py"] = Path(__file__).with_name(f"{name}.py").read_text("utf-8")
    return own | reproducible.files(build)


def _building_env(build: Build[WheelOptions]) -> dict[str, str]:
    """The project's own values come after these."""
    flags = reproducible.setuptools_env(build)
    given = _compiler_env(build) | dict(build.env)
    return {
        **{
            name: f"{value} {given.get(name, '')}".rstrip() for name, value in flags.items() if name not in build.passed
        },
        "DIST_EXTRA_CONFIG": "@{files}/setuptools.cfg",
        "SKBUILD_BUILD_DIR": "@{build}/cmake",
    }


def _wheel(build: Build[WheelOptions]) -> Step:
    options, machines = build.options, build.machines
    source = f"@{{source-copy}}/{options.subdir}" if options.subdir else "@{source-copy}"
    settings = [
        f"--config-settings={key}={value}"
        for key, values in options.config_settings.items()
        for value in ([values] if isinstance(values, str) else values)
    ]
    system = cross_wheel.abi(build) if machines.cross else "windows" if machines.on_windows else "linux"
    splits = options.symbols and "gcc" in build.versions and build.provided.abi != "msvc"
    return Step(
        "wheel",
        [venv.python("build-env"), "-m", "pip", "wheel", "-v", "--no-deps", "-w", _AS_BUILT, *settings, source],
        env=_building_env(build),
        rerun="on-edit",
        remove=[venv.WHEELS, _AS_BUILT, "@{build}/setuptools", "@{build}/cmake"],
        makes=[f"{venv.WHEELS}/*.whl"],
        timeout=options.timeout,
        action=BuildInCopy(),
        after=[FinishWheels(_AS_BUILT, results.bundling(options.bundle), system, splits_symbols=splits)],
    )


def _test_paths(build: Build[WheelOptions]) -> tuple[str, ...]:
    """Arguments that name the tests take the place of the default."""
    names_tests = any(word == "--pyargs" or word.startswith("@{source}") for word in build.options.test_args)
    return () if names_tests and "tests" not in build.stated else build.options.tests


def _checks(build: Build[WheelOptions], source: str) -> list[Check]:
    fix = 'Correct options.tests. For tests inside the package, write options.test-args = ["--pyargs", "NAME"].'
    paths = [path.partition("::")[0] for path in _test_paths(build)] if build.phase == "test" else []
    found = [Check("exists", f"{source}/{glob.escape(path)}", fix, is_early=True) for path in paths]
    return found + (cross_wheel.checks(build, source) if build.machines.cross else [])


def _tests(build: Build[WheelOptions], source: str) -> list[Step]:
    options, packages = build.options, [f"@{{glob}}{venv.WHEELS}/*.whl", *build.options.test_requires]
    plugins = [word for name in _PLUGINS for word in ("-p", f"winchain_{name}")]
    tests = [*plugins, *(f"{source}/{path}" for path in _test_paths(build)), *options.test_args]
    only = build.test_filter or options.test_filter
    pytest = venv.pytest(build, "pytest", "test-env", tests, only, options.test_timeout)
    separator = ";" if build.machines.for_windows else ":"
    search_path = separator.join(filter(None, ("@{files}/pytest", build.env.get("PYTHONPATH"))))
    pytest = replace(pytest, env={**pytest.env, "PYTHONPATH": search_path})
    if build.machines.cross:
        return cross_wheel.tests(build, packages, pytest)
    if build.machines.on_windows:
        return [*venv.create(build, "test-env", "test", packages), venv.as_a_user(build, pytest)]
    # The wheel names no folder of this machine, so its user has to say where the libraries are that it lacks.
    left_out = [
        runtime
        for runtime in build.provided.runtimes
        if not options.bundle or (runtime.large and options.bundle != "all")
    ]
    search = (
        {"LD_LIBRARY_PATH": ":".join(folder for runtime in left_out for folder in runtime.folders)} if left_out else {}
    )
    return [*venv.create(build, "test-env", "test", packages), replace(pytest, env={**pytest.env, **search})]


def _work(build: Build[WheelOptions]) -> Work:
    options, cross = build.options, build.machines.cross
    build.need("python", *(["gcc"] if cross else []))
    if build.machines.on_windows and build.machines.arch != build.machines.processor:
        raise build.refuse(
            f"the toolchain's Python is for {build.machines.processor} there, so it cannot build a wheel for {build.machines.arch}.",
            "Build on a machine with that processor, or change the toolchain's arch.",
        )
    source = f"@{{source}}/{options.subdir}" if options.subdir else "@{source}"
    return Work(
        [*venv.create(build, "build-env", "configure", []), _wheel(build), *_tests(build, source)],
        {"wheel": "wheels/*.whl"},
        venv.pip_env(build) | _compiler_env(build) | _cmake_env(build),
        _files(build),
        pass_env=venv.pass_env(build),
        checks=_checks(build, source),
        unpinned=venv.unpinned(build),
        helpers=cross_wheel.helpers(build) if cross else [],
    )


RECIPE = Recipe(WheelOptions, _work)
