"""What a recipe is given, and what it returns. Recipes decide; they touch nothing."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Generic, Literal, TypeVar

from winchain.config.pins import Pin
from winchain.config.text import Place
from winchain.errors import Refused
from winchain.plan import Check, Runtime, Step
from winchain.plan.actions import Bundling
from winchain.recipes.launching import Launcher
from winchain.store.tools import ToolInstall
from winchain.toolchain.description import Machines, Provided

Options = TypeVar("Options")
Options_co = TypeVar("Options_co", covariant=True)


@dataclass(frozen=True)
class Build(Generic[Options_co]):
    """One project on one kind of machine."""

    name: str
    options: Options_co
    versions: Mapping[str, str]  # of the locked components
    defines: Mapping[str, str]  # the toolchain's CMake variables
    test_filter: str | None  # --filter
    # The rest is for winchain's own recipes, and may change.
    phase: str
    env: Mapping[str, str]  # the project's
    pins: Mapping[str, Pin]
    machines: Machines
    release: str | None
    place: Place
    provided: Provided
    stated: Collection[str] = ()  # the options that the user gave
    verbose: bool = False
    failed_tests: Sequence[str] = ()  # with --rerun-failed
    passed: Sequence[str] = ()  # patterns of the caller's variables that the project gets
    public: Sequence[str] = ()  # patterns of those that are no secrets
    needs: Sequence[str] = ()  # the projects that are built first
    shared_wheel: str = ""  # the folder of another cell's results, whose wheel this cell only tests

    @property
    def launcher(self) -> Launcher:
        return Launcher.of(self.machines)

    @property
    def cannot_run(self) -> str | None:
        """Return why this machine cannot run what it builds, if so: the value for `Step.skip`."""
        return self.launcher.obstacle

    def refuse(self, cause: str, fix: str, option: str | None = None) -> Refused:
        """Return an error that points at the project, or at one of its options."""
        return (self.place / "options" / option if option else self.place).refuse(cause, fix)

    def need(self, *components: str, because: str = "") -> None:
        missing = [name for name in components if name not in self.versions]
        if missing:
            raise self.refuse(
                f"{because or 'the recipe'} needs {', '.join(missing)}, which the toolchain lacks.",
                f"Add {' and '.join(missing)} to the toolchain, and run `winchain lock`.",
            )

    def need_compiler(self) -> None:
        if not self.provided.cxx:
            raise self.refuse("the toolchain has no compiler.", 'Add msvc = "14.44.*" or gcc = "15.*" to it.')

    def need_msvc(self) -> None:
        if self.provided.abi != "msvc":
            raise self.refuse(
                "the recipe needs MSVC, which the toolchain lacks.",
                'Add msvc = "14.44.*" or vs = "17.*", and run `winchain lock`.',
            )


@dataclass(frozen=True)
class Work:
    """What a recipe returns: its steps, and what they need and make."""

    steps: Sequence[Step]
    artifacts: Mapping[str, str] = field(default_factory=dict)  # names, and patterns below @{out}
    env: Mapping[str, str] = field(default_factory=dict)
    files: Mapping[str, str] = field(default_factory=dict)  # written to @{files}
    # The rest is for winchain's own recipes, and may change.
    paths: Mapping[str, Sequence[str]] = field(default_factory=dict)
    pass_env: Sequence[str] = ()
    checks: Sequence[Check] = ()
    notes: Sequence[str] = ()
    unpinned: str | None = None  # what --locked has to refuse
    lacking: Refused | None = None  # stops a run, and is only a warning in a dry run
    prove: Literal["never", "once", "always"] = "never"  # once: for each set of pins and machine
    folders: Sequence[str] = ()  # build folders besides @{build}
    patches_itself: bool = False  # the build changes files of its source, and does not only add some
    needs_tags: bool = False  # the build checks out tags and branches of the submodules
    reads_git: bool = False  # the source has to travel with its .git
    generator: str = ""
    job_memory: int = 2**29
    cmake: Mapping[str, str] | None = None  # the configure step's variables, for an IDE
    subdir: str = ""  # where the top CMakeLists.txt is, in the source
    helpers: Sequence[ToolInstall] = ()  # tools of the recipe's own, each with its name as a placeholder
    runtimes: Sequence[Runtime] = ()  # besides the toolchain's
    preset: str = ""  # the project's own, for an IDE's to inherit
    programs: Sequence[str] = ()  # below the build folder, for an IDE to launch
    bundling: Bundling = "all"  # of the toolchain's libraries, beside the artifacts
    is_reproducible: bool = True  # false for a project that is known to record its folders or the time
    added_env: Mapping[str, str] = field(default_factory=dict)  # words to put before those that the project sets
    scripts_read: Sequence[str] | None = None  # the default for the project's key
    writes: Sequence[str] = ()  # patterns for the files that the build writes into its source
    spared: Sequence[str] = ()  # the names of what earlier steps make in the folder that is configured


@dataclass(frozen=True)
class Recipe(Generic[Options]):
    """A way to build projects.

    `options` is a dataclass, whose fields are the keys of a project's `options`, with - for _.
    """

    options: type[Options]
    work: Callable[[Build[Options]], Work]
    parts: Collection[str] = ()  # not public: the options that only choose a part of one and the same build
