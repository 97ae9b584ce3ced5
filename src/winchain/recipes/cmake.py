"""Any CMake project: configure, build, install and CTest. Other recipes build on it."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Annotated, Literal

from winchain.agent.actions import cmake_presets
from winchain.config.typed import Count, PathText, Shape
from winchain.config.versions import within
from winchain.plan import Check, Step
from winchain.plan.actions import Compile, Configure, CTest, Install
from winchain.recipes import command_lists, ctest_through_wine, reproducible, results, sanitizing, vcpkg
from winchain.recipes.recipe import Build, Recipe, Work
from winchain.recipes.results import BuildType, Bundle

CacheName = Annotated[str, Shape(r"[\w.+-]+(:[A-Z]+)?", "a CMake variable, without -D")]
Defines = Mapping[CacheName, str | bool | int]
Target = Annotated[str, Shape(r"[^\s-].*", "a target's name")]
SUBMODULES = Check("submodules", "@{source}", "Run `git submodule update --init --recursive` in the source.")
_UNUSED_PRESETS = 'its presets are not used. Choose one with options.preset = "NAME", or none with preset = "".'


@dataclass(frozen=True)
class CMakeOptions:
    """The options of every recipe that calls CMake."""

    build_type: BuildType = "Release"
    generator: Literal["ninja", "vs"] = "ninja"
    defines: Defines = field(default_factory=dict)
    targets: tuple[Target, ...] = ()
    timeout: Count | None = None
    test_filter: str | None = None
    test_exclude: str | None = None
    test_timeout: Count = 1500


@dataclass(frozen=True)
class CMakeRecipeOptions(CMakeOptions):
    subdir: PathText | None = None
    install: bool = True
    artifacts: tuple[PathText, ...] = ()
    preset: str | None = None
    bundle: Bundle = "all"
    sanitize: sanitizing.Sanitizer | None = None
    test: command_lists.Commands = ()


def spelt(defines: Mapping[str, str | bool | int]) -> dict[str, str]:
    return {
        name: ("ON" if value else "OFF") if isinstance(value, bool) else str(value) for name, value in defines.items()
    }


def untyped(defines: Mapping[str, str]) -> dict[str, str]:
    """Return the defines as CMake reads them: NAME:BOOL is NAME, and the later value wins."""
    return {name.partition(":")[0]: value for name, value in defines.items()}


def _build_type(build: Build[CMakeOptions]) -> str:
    """Return the build type, or its placeholder if a preset decides, which only the runner reads."""
    return "@{build-type}" if getattr(build.options, "preset", None) else build.options.build_type


def compiler_env(build: Build[object]) -> dict[str, str]:
    """Return the variables that make a SYCL compiler compile all C and C++, if the toolchain has one."""
    return build.provided.sycl.env if build.provided.sycl else {}


def variables(build: Build[CMakeOptions], own: Defines) -> dict[str, str]:
    """Return CMake's variables: the toolchain's, overridden by the recipe's, and those by the user's."""
    usual = {"CMAKE_BUILD_TYPE": build.options.build_type, "CMAKE_INSTALL_PREFIX": "@{out}/install"}
    if build.options.generator == "ninja":
        usual["CMAKE_EXPORT_COMPILE_COMMANDS"] = "ON"
    usual |= build.launcher.variable("CMAKE_CROSSCOMPILING_EMULATOR")
    return spelt({**usual, **build.defines, **own, **build.options.defines})


def generator(build: Build[CMakeOptions]) -> list[str]:
    build.need("cmake")
    build.need_compiler()
    if build.options.generator == "ninja":
        build.need("ninja")
        return ["-G", "Ninja"]
    solution = build.provided.solution
    if not solution:
        raise build.refuse(
            'generator = "vs" needs MSBuild, which only the component vs brings.',
            'Remove the option, to build with Ninja. Or make vs = "17.*" the toolchain\'s compiler.',
            "generator",
        )
    tools = solution.toolset + (",cuda=@{cuda}" if build.provided.cuda else "")
    return ["-G", solution.name, "-A", solution.platform, "-T", tools, f"-DCMAKE_GENERATOR_INSTANCE={solution.folder}"]


def configure(
    build: Build[CMakeOptions], defines: Mapping[str, str], source: str = "@{source}", own: Iterable[str] = ()
) -> Step:
    """Return the step that configures.

    It fails if the project ignores one of the recipe's `own` variables that the user did not set.
    """
    users = untyped(spelt(build.options.defines))
    flags = (f"-D{name}={value}" for name, value in defines.items())
    return Step(
        "configure",
        ["cmake", "-S", source, "-B", "@{build}", *generator(build), *flags],
        "configure",
        rerun="on-change",
        makes=["@{build}/CMakeCache.txt"],
        timeout=build.options.timeout,
        action=Configure(
            "@{build}",
            must_read=[name for name in own if name not in users and not name.startswith("CMAKE_")],
            targets=build.options.targets,
        ),
    )


def compile_command(build: Build[CMakeOptions], *targets: str) -> list[str]:
    argv = ["cmake", "--build", "@{build}", "--config", _build_type(build), "--parallel", "@{jobs}"]
    return [*argv, *(["--verbose"] if build.verbose else []), *(["--target", *targets] if targets else [])]


def compile_all(build: Build[CMakeOptions]) -> Step:
    argv = compile_command(build, *build.options.targets)
    return Step("build", argv, timeout=build.options.timeout, action=Compile("@{build}"))


def install(build: Build[CMakeOptions]) -> Step:
    """Install into an empty folder, because CMake removes nothing that it no longer installs."""
    argv = ["cmake", "--install", "@{build}", "--config", _build_type(build)]
    return Step("install", argv, remove=[results.INSTALL], rerun="on-edit", action=Install("@{build}"))


def env(build: Build[object]) -> dict[str, str]:
    """Return the variables of every step.

    A Python script that a rule or a test runs must leave no cache in the user's source.
    """
    return compiler_env(build) | {"PYTHONDONTWRITEBYTECODE": "1"}


def ctest(build: Build[CMakeOptions], name: str = "ctest", only: str = "", but: str = "") -> Step:
    options, junit = build.options, f"tests/{name}.xml"
    if not within(build.versions["cmake"], ">=3.21"):
        raise build.refuse("CTest writes JUnit files from CMake 3.21.", "Raise the toolchain's cmake.")
    only = build.test_filter or options.test_filter or only
    if build.failed_tests:  # CTest's own --rerun-failed goes by numbers, which change when a test is added
        only = "^(" + "|".join(re.sub(r"[][^$.|()?+*\\]", r"\\\g<0>", test) for test in build.failed_tests) + ")$"
    but = "|".join(filter(None, (options.test_exclude, but)))
    argv = [
        *(
            "ctest",
            "-C",
            _build_type(build),
            "--parallel",
            "@{jobs}",
            "--output-on-failure",
            "--no-tests=error",
        ),
        *("--timeout", str(options.test_timeout), "--output-junit", f"@{{out}}/{junit}"),
        *(("--verbose",) if build.verbose else ()),
        *(("-R", only) if only else ()),
        *(("-E", but) if but else ()),
    ]
    return build.launcher.harness(Step(name, argv, "test", junit=junit, action=CTest()))


def _with_preset(build: Build[CMakeRecipeOptions], defines: dict[str, str], source: str) -> Step:
    """Return the step that configures with a preset, whose variables yield to the toolchain's and the user's.

    It removes from `defines` the build type and the include file, where the preset may set them.
    """
    users = untyped(spelt(build.options.defines))
    is_stated = "build-type" in build.stated or "CMAKE_BUILD_TYPE" in users
    build_type = untyped(defines)["CMAKE_BUILD_TYPE"] if is_stated else ""
    if not is_stated:
        del defines["CMAKE_BUILD_TYPE"]
    include = "" if "CMAKE_PROJECT_INCLUDE" in users else defines.pop("CMAKE_PROJECT_INCLUDE", "")
    step = configure(build, defines, source)
    argv = ["cmake", "-C", f"@{{files}}/{cmake_presets.FILE}", *step.argv[1:]]
    assert isinstance(step.action, Configure)
    preset = [source, build.options.preset or "", build_type, include]
    return replace(step, argv=argv, action=replace(step.action, preset=preset))


def _files(build: Build[CMakeRecipeOptions]) -> dict[str, str]:
    files = reproducible.files(build)
    if build.options.sanitize:
        if "CMAKE_PROJECT_INCLUDE" in untyped(spelt(build.options.defines)):
            raise build.refuse(
                "it needs CMAKE_PROJECT_INCLUDE, which `defines` sets.", "Remove one of them.", "sanitize"
            )
        files[reproducible.FILE] += sanitizing.for_cmake(build)
    if build.launcher.emulated and files:
        files[reproducible.FILE] += ctest_through_wine.INCLUDE
        files |= ctest_through_wine.FILES
    return files


def _tests(build: Build[CMakeRecipeOptions]) -> list[Step]:
    options = build.options
    if options.test:
        command_lists.refuse_beside_tests(build, "test-filter", "test-exclude")
        steps = command_lists.tests(build, options.test, "@{build}", options.test_timeout)
    else:
        steps = [replace(ctest(build), action=CTest(spares_gpu_tests=bool(build.provided.cuda)))]
    return [step.requiring("asan") for step in steps] if options.sanitize else steps


def _work(build: Build[CMakeRecipeOptions]) -> Work:
    options = build.options
    source = f"@{{source}}/{options.subdir}" if options.subdir else "@{source}"
    with_vcpkg = "vcpkg" in build.versions
    for_vcpkg = vcpkg.defines(build) if with_vcpkg else {}
    defines = variables(build, reproducible.defines(build) | for_vcpkg)
    checks = [Check("exists", f"{source}/CMakeLists.txt", "Correct the project's source, or set its subdir.")]
    if options.preset is None:
        checks.append(Check("absent", f"{source}/CMakePresets.json", _UNUSED_PRESETS, warns=True))
    first = _with_preset(build, defines, source) if options.preset else configure(build, defines, source)
    steps = [first, compile_all(build)]
    artifacts = {}
    if options.install:
        steps.append(install(build))
        artifacts["install"] = "install"
    wanted = [f"@{{build}}/{pattern}" for pattern in options.artifacts]
    if wanted:
        collect = Step("collect", remove=["@{out}/files"], copy=dict.fromkeys(wanted, "@{out}/files"), makes=wanted)
        steps.append(collect)
        artifacts["files"] = "files"
    work = Work(
        [*steps, *_tests(build)],
        artifacts,
        env(build),
        _files(build),
        notes=sanitizing.notes(build, options.sanitize),
        bundling=results.bundling(options.bundle),
        checks=checks,
        preset=options.preset or "",
        generator=options.generator + source,
        cmake=defines,
        subdir=options.subdir or "",
    )
    return vcpkg.added_to(work, build) if with_vcpkg else work


RECIPE = Recipe(CMakeRecipeOptions, _work)
