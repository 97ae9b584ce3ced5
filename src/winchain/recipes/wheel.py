"""Any PEP 517 project: build its wheel, install that into a fresh environment, and test it there."""

from winchain.plan import SYMBOLS, Step
from winchain.plan.actions import BuildInCopy, FinishWheels
from winchain.recipes import cmake, cross_wheel, helpers, reproducible, results, venv, wheel_tests
from winchain.recipes.recipe import Build, Recipe, Work
from winchain.recipes.wheel_options import WheelOptions

_AS_BUILT = "@{build}/wheel"
_ASKED_FOR = "@{build}/asked-for"  # the packages that the back end names only when it runs


def _compiler_env(build: Build[WheelOptions]) -> dict[str, str]:
    """Return the variables that name the compiler.

    setuptools would otherwise link with the commands that built Python itself.
    """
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
    """Return the CMake toolchain file for back ends that call CMake."""
    defines = {**build.defines, **reproducible.defines(build)}
    lines = [f"set({name} [==[{value}]==])\n" for name, value in defines.items()]
    return "".join(lines) + (cross_wheel.cmake_settings(build) if build.machines.cross else "")


def _files(build: Build[WheelOptions]) -> dict[str, str]:
    own = {"setuptools.cfg": _setuptools_settings(build), "toolchain.cmake": _toolchain_file(build)}
    return own | {"build_wheel.py": venv.script("build_wheel")} | wheel_tests.files() | reproducible.files(build)


def _building_env(build: Build[WheelOptions]) -> dict[str, str]:
    """Return the variables of the step that builds the wheel. The project's own flags come after winchain's."""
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
        f"--setting={key}={value}"
        for key, values in options.config_settings.items()
        for value in ([values] if isinstance(values, str) else values)
    ]
    system = cross_wheel.abi(build) if machines.cross else "windows" if machines.on_windows else "linux"
    splits = options.symbols and "gcc" in build.versions and build.provided.abi != "msvc"
    folders = [f"--source={source}", f"--output={_AS_BUILT}", "--front-end=@{build-tool}", f"--extra={_ASKED_FOR}"]
    script = [venv.python(venv.FOR_BUILD), "-B", "@{files}/build_wheel.py"]
    return Step(
        "wheel",
        [*script, *folders, *settings, "--", *venv.installer(build, venv.FOR_BUILD)],
        env=_building_env(build),
        rerun="on-edit",
        remove=[venv.WHEELS, _AS_BUILT, _ASKED_FOR, "@{build}/setuptools", "@{build}/cmake"],
        makes=[f"{venv.WHEELS}/*.whl"],
        timeout=options.timeout,
        action=BuildInCopy(),
        after=[FinishWheels(_AS_BUILT, results.bundling(options.bundle), system, splits_symbols=splits)],
    )


def _shared_wheel(folder: str) -> Step:
    """Return the step that takes the wheel, with its symbols, which another Python of the matrix has built."""
    places = {f"{folder}/wheels/*.whl": venv.WHEELS, f"{folder}/{SYMBOLS}/wheel/*": f"@{{out}}/{SYMBOLS}/wheel"}
    return Step("wheel", remove=list(places.values()), copy=places, makes=[f"{venv.WHEELS}/*.whl"])


def _work(build: Build[WheelOptions]) -> Work:
    options, cross = build.options, build.machines.cross
    build.need("python", *(["gcc"] if cross else []))
    if build.machines.on_windows and build.machines.arch != build.machines.processor:
        raise build.refuse(
            f"the toolchain's Python is for {build.machines.processor} there, so it cannot build a wheel for {build.machines.arch}.",
            "Build on a machine with that processor, or change the toolchain's arch.",
        )
    source = f"@{{source}}/{options.subdir}" if options.subdir else "@{source}"
    building = [venv.for_build(build, source, options.build_requires), _wheel(build)]
    if build.shared_wheel:
        building = [_shared_wheel(build.shared_wheel)]
    return Work(
        [*building, *wheel_tests.steps(build, source)],
        {"wheel": "wheels/*.whl"},
        venv.pip_env(build) | _compiler_env(build) | _cmake_env(build),
        _files(build),
        pass_env=venv.pass_env(build),
        checks=[*wheel_tests.checks(build, source), *(cross_wheel.checks(build, source) if cross else [])],
        unpinned=venv.unpinned(build),
        helpers=[helpers.front_end(), *venv.tools(build), *(cross_wheel.helpers(build) if cross else [])],
    )


RECIPE = Recipe(WheelOptions, _work)
