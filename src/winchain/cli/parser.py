"""Every command and its flags. The `winchain` program, the invoke tasks and the nox sessions all parse with these."""

from argparse import SUPPRESS, Action, ArgumentParser, ArgumentTypeError
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

from winchain.errors import Refused

_PROJECT = "a project or a matrix cell"
_ANY_TOOLCHAIN = "a toolchain, or a project or matrix cell that uses it"


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise Refused(f"{message}.", f"See `{self.prog} --help`.")


@dataclass(frozen=True)
class Command:
    name: str
    module: str  # in this package. It has a function of the command's name
    summary: str
    add_flags: Callable[[ArgumentParser], None]
    word: str = ""  # the flag that may be given without its name
    needs_word: bool = False
    second_word: str = ""

    @property
    def usage(self) -> str:
        word = self.word.upper() if self.needs_word else f"[{self.word.upper()}]"
        second = f"[{self.second_word.upper()}]" if self.second_word else ""
        parts = [self.name, word if self.word else "", second, "[FLAGS]", "-- COMMAND..." if self.name == "run" else ""]
        return " ".join(filter(None, parts))

    def parser(self, program: str, usage: str | None = None) -> ArgumentParser:
        """Return this command's parser. `program` is all that the user typed before the flags."""
        parser = _Parser(program, usage, self.summary, allow_abbrev=False)
        self.add_flags(parser)
        return parser

    def flags(self) -> list[Action]:
        return [action for action in self.parser("")._actions if action.dest != "help" and action.help != SUPPRESS]

    def parse(self, parser: ArgumentParser, words: Sequence[str]) -> dict[str, Any]:
        """Return the value of each flag."""
        known, plain = parser.parse_known_args(words)
        given = vars(known)
        unknown = [word for word in plain if word.startswith("-") and word != "-"]
        for name in (self.word, self.second_word):
            if name and plain and not unknown and given[name] is None:
                given[name] = plain.pop(0)
        if plain and not unknown and "also" in given:
            given["also"] = [*plain, *(given["also"] or ())]
        elif plain:
            parser.error(f"{self.name} does not take {' '.join(unknown or plain)}")
        if self.needs_word and given[self.word] is None:
            meaning = next(flag.help for flag in self.flags() if flag.dest == self.word)
            raise Refused(f"Which {self.word}?", f"Name {meaning} after the task.")
        return given


def _whole_number(text: str) -> int:
    if not text.isdecimal():
        raise ArgumentTypeError(f"it takes a whole number, not {text!r}")
    return int(text)


# Apart from --json, these are the fields of `Flags`.
_SHARED: dict[str, dict[str, Any]] = {
    "on": {"help": "local, wine, docker, or a host's name; several, separated by commas, run at once"},
    "dry-run": {"action": "store_true", "help": "print the plan, and change nothing"},
    "json": {
        "action": "store_true",
        "help": "print one JSON document on standard output, and all else on standard error",
    },
    "locked": {"action": "store_true", "help": "fail if the lock is incomplete"},
    "offline": {"action": "store_true", "help": "do not contact vendors' sites; use the store and WINCHAIN_MIRROR"},
    "source": {"help": "build this folder in place of the project's source"},
    "jobs": {
        "type": _whole_number,
        "help": "parallel jobs (default: one for each processor, or fewer if memory is short)",
    },
    "clean": {"action": "store_true", "help": "start from an empty build folder"},
    "filter": {"help": "run only the tests that match"},
    "allow-drift": {
        "action": "store_true",
        "help": "build although the compiler is not the locked one, and record that",
    },
    "accept-licenses": {
        "action": "store_true",
        "help": "accept the licences of the vendors' components in this toolchain",
    },
    "require-tests": {
        "action": "store_true",
        "help": "fail if no test ran, also in a project with require-tests = false",
    },
    "set": {
        "action": "append",
        "help": "OPTION=VALUE for this run only, such as build-type=Debug or defines.X=1; may be repeated",
    },
    "toolchain": {"help": "use this toolchain for this run only"},
    "verbose": {"action": "store_true", "help": "show each compiler command and each test's output"},
    "rerun-failed": {"action": "store_true", "help": "run only the tests that failed last time"},
    "allow-no-tests": {"action": "store_true", "help": "exit with 0 although no test ran"},
    "reproduce": {"action": "store_true", "help": "build twice in different folders, and fail if the results differ"},
}


_ONLY_FOR = {"require-tests": "test", "rerun-failed": "test", "reproduce": "build"}


def _add_shared(parser: ArgumentParser, *names: str) -> None:
    for name in names:
        parser.add_argument(f"--{name}", **_SHARED[name])


def _init(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--example", action="store_true", help="write the demo, in place of describing the project in this folder"
    )
    parser.add_argument(
        "--workflows",
        action="store_true",
        help="also write GitHub workflows; in a folder that has a toolchains.toml, only them",
    )
    parser.add_argument(
        "--recipe", help="write the set-up of a large project, such as pytorch-xpu, with the pins that winchain knows"
    )
    parser.add_argument(
        "--compiler",
        choices=("gcc", "msvc"),
        help="gcc or msvc, for Windows (default: gcc, unless the project needs msvc)",
    )
    parser.add_argument(
        "--linux-runners", action="store_true", help="with --workflows: build and test on Linux, under Wine"
    )
    _add_shared(parser, "offline", "json")


def _lock(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--bump", help="move this component, or this project's git source, to the newest release allowed"
    )
    parser.add_argument("--to", help="with --bump: rewrite its range to this")
    parser.add_argument("--toolchain", help="with --bump: only in this toolchain")
    parser.add_argument("--check", action="store_true", help="change nothing; exit with 2 if the lock is stale")
    parser.add_argument(
        "--refresh", action="store_true", help="read all the vendors' live feeds, and fail if one cannot be reached"
    )
    _add_shared(parser, "offline", "json")


def _outdated(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--refresh", action="store_true", help="read all the vendors' live feeds, and fail if one cannot be reached"
    )
    _add_shared(parser, "offline", "json")


def _schema(parser: ArgumentParser) -> None:
    _add_shared(parser, "json")


def _up_to(phase: str) -> Callable[[ArgumentParser], None]:
    """Return the function that adds a phase's flags. Those of another phase are left out of the help, and refused later."""

    def add_flags(parser: ArgumentParser) -> None:
        parser.add_argument("--project", help=_PROJECT)
        for name, settings in _SHARED.items():
            is_taken = _ONLY_FOR.get(name, phase) == phase
            parser.add_argument(f"--{name}", **(settings if is_taken else {**settings, "help": SUPPRESS}))

    return add_flags


def _package(parser: ArgumentParser) -> None:
    parser.add_argument("--project", help=_PROJECT)
    parser.add_argument("--matrix", action="store_true", help="make one release of all the cells of its matrix")
    _add_shared(parser, "offline", "json")


def _matrix(parser: ArgumentParser) -> None:
    parser.add_argument("--project", help="only this project's matrix")
    parser.add_argument("--format", help="json, github, azure, gitlab or kubernetes")
    parser.add_argument(
        "--linux-runners", action="store_true", help="with --format: put the cells that have wine on Linux machines"
    )
    parser.add_argument("--changed-since", help="only the cells whose inputs differ from this git revision")
    parser.add_argument("--pairwise", action="store_true", help="only enough cells to cover every pair of versions")
    parser.add_argument("--images", action="store_true", help="one entry per distinct image, in place of the cells")
    parser.add_argument("--run", action="store_true", help="test the cells on the hosts and engines, and report")
    parser.add_argument("--failed", action="store_true", help="like --run, for the cells that have not passed")
    parser.add_argument("--report", action="store_true", help="merge the cells' results in dist/")
    parser.add_argument("--cell", action="append", help="only this cell; may be repeated")
    _add_shared(parser, "on", "jobs", "locked", "offline", "accept-licenses", "json", "require-tests", "allow-no-tests")


def _clean(parser: ArgumentParser) -> None:
    parser.add_argument("--images", action="store_true", help="also winchain's images on the engine")
    parser.add_argument("--store", action="store_true", help="also the downloads and unpacked tools")
    _add_shared(parser, "on", "json")


def _run(parser: ArgumentParser) -> None:
    parser.add_argument("--project", help=_PROJECT)
    parser.add_argument("--in-build", action="store_true", help="start in the build folder, and not in the source")
    _add_shared(parser, "on", "source", "offline", "allow-drift", "accept-licenses", "json", "set", "toolchain")


def _debug(parser: ArgumentParser) -> None:
    parser.add_argument("--project", help=_PROJECT)
    parser.add_argument("--test", help="a test's name, as a run shows it. For pytest, an expression for its -k")
    parser.add_argument(
        "--settings",
        action="store_true",
        help="start nothing, and print the test as an entry for VS Code's launch.json",
    )
    _add_shared(parser, "on", "source", "offline", "allow-drift", "accept-licenses", "json", "set", "toolchain")


def _env(parser: ArgumentParser) -> None:
    parser.add_argument("--name", help="a project or a toolchain")
    parser.add_argument("--shell", help="cmd, powershell, bash, github or json")
    parser.add_argument(
        "--venv", action="store_true", help="also activate a virtual environment with the locked Python packages"
    )
    parser.add_argument(
        "--profile", action="store_true", help="print nothing, and have every new PowerShell prompt activate it"
    )
    _add_shared(parser, "offline", "allow-drift", "accept-licenses", "json")


def _presets(parser: ArgumentParser) -> None:
    parser.add_argument("--project", help="only this project")
    _add_shared(parser, "offline", "allow-drift", "accept-licenses", "json")


def _doctor(parser: ArgumentParser) -> None:
    parser.add_argument("--toolchain", help=_ANY_TOOLCHAIN)
    _add_shared(parser, "on", "json")


def _provision(parser: ArgumentParser) -> None:
    parser.add_argument("--toolchain", help=_ANY_TOOLCHAIN)
    parser.add_argument("--yes", action="store_true", help="do not ask")
    parser.add_argument(
        "--ignore-restart",
        action="store_true",
        help="go on when an installer asks for a restart, if what it installed passes its checks",
    )
    parser.add_argument(
        "--profile",
        action="store_true",
        help="also have every new PowerShell prompt activate the toolchain, with a virtual environment",
    )
    _add_shared(parser, "on", "dry-run", "locked", "offline", "accept-licenses", "json")


def _prove(parser: ArgumentParser) -> None:
    parser.add_argument("--toolchain", help="a toolchain, or a project or matrix cell for its toolchain")
    _add_shared(parser, "on", "locked", "offline", "accept-licenses", "json")


def _image(parser: ArgumentParser) -> None:
    parser.add_argument("--toolchain", help=_ANY_TOOLCHAIN)
    parser.add_argument(
        "--write-only", action="store_true", help="write docker/<system>/<toolchain>/, and use no engine"
    )
    parser.add_argument("--push", action="store_true", help="publish the image to images.registry")
    parser.add_argument(
        "--check", action="store_true", help="change nothing; exit with 1 if the written folder is stale"
    )
    _add_shared(parser, "on", "locked", "offline", "accept-licenses", "json")


def _jobs(parser: ArgumentParser) -> None:
    parser.add_argument("--attach", help="follow this job, and fetch its results")
    parser.add_argument("--cancel", help="end this job")
    _add_shared(parser, "on", "json")


def _mirror(parser: ArgumentParser) -> None:
    parser.add_argument("--folder", help="where the copies go")
    parser.add_argument(
        "--project", action="append", help="only what this project and its matrix need; may be repeated"
    )
    parser.add_argument("--verify", action="store_true", help="only check what is there")
    _add_shared(parser, "offline", "json")


def _diagnose(parser: ArgumentParser) -> None:
    parser.add_argument("--log", help="a saved log, also as .gz or .zip (default: standard input)")
    parser.add_argument("--encoding", help="the encoding of a log without a byte order mark, such as utf-16-le or gbk")
    _add_shared(parser, "json")


def _audit(parser: ArgumentParser) -> None:
    parser.add_argument("--path", help="a binary, a wheel, a folder or a Python environment")
    parser.add_argument(
        "--also", action="append", help="another path that is meant for the same process; may be repeated"
    )
    parser.add_argument("--project", help="compare the binaries with this project's lock, and apply its waivers")
    parser.add_argument(
        "--waive", action="append", help="RULE, or RULE:TEXT for the findings that mention TEXT; may be repeated"
    )
    parser.add_argument("--debug-build", action="store_true", help="the binaries may use the debug runtime")
    _add_shared(parser, "json")


def _bisect(parser: ArgumentParser) -> None:
    parser.add_argument("--project", help=_PROJECT)
    parser.add_argument("--component", help="the component to vary")
    parser.add_argument("--good", help="a release that works")
    parser.add_argument("--bad", help="a release that does not")
    parser.add_argument("--phase", default="test", help="configure, build or test")
    parser.add_argument(
        "--refresh", action="store_true", help="also try the releases that only the vendor's live feed has"
    )
    parser.add_argument("--clean", action="store_true", help="forget the results of earlier runs")
    _add_shared(parser, "on", "filter", "offline", "accept-licenses", "json")


def _sbom(parser: ArgumentParser) -> None:
    parser.add_argument("--toolchain", help="a toolchain, a project or a matrix cell")
    parser.add_argument("--output", help="write to this file")
    _add_shared(parser, "json")


PURPOSES = {
    "Set up a project": [
        Command("init", "init", "Write toolchains.toml, noxfile.py and tasks.py, and lock.", _init),
        Command("lock", "lock", "Pin what toolchains.toml asks for.", _lock),
        Command("outdated", "lock", "List the pins that could move.", _outdated),
        Command("schema", "schema", "Write the JSON Schema that editors check toolchains.toml with.", _schema),
    ],
    "Build and test": [
        Command("configure", "build", "Configure a project.", _up_to("configure"), word="project", needs_word=True),
        Command("build", "build", "Configure and build a project.", _up_to("build"), word="project", needs_word=True),
        Command(
            "test", "build", "Build a project, and run its tests.", _up_to("test"), word="project", needs_word=True
        ),
        Command(
            "package",
            "package",
            "Turn a tested result into the files of a release.",
            _package,
            word="project",
            needs_word=True,
        ),
        Command("matrix", "matrix", "List, run or report the cells of the matrices.", _matrix, word="project"),
        Command("clean", "clean", "Remove the build folders, results and containers that winchain made.", _clean),
    ],
    "Work in a build's environment": [
        Command(
            "run",
            "build",
            "Run the command after -- in a project's environment, and exit with its code.",
            _run,
            word="project",
            needs_word=True,
        ),
        Command(
            "shell",
            "build",
            "Open a prompt in a project's source, with its environment active.",
            _run,
            word="project",
            needs_word=True,
        ),
        Command(
            "debug",
            "debug",
            "Build a project, and start one of its tests under a debugger.",
            _debug,
            word="project",
            needs_word=True,
            second_word="test",
        ),
        Command("env", "environment", "Print the activated environment.", _env, word="name"),
        Command(
            "presets",
            "presets",
            "Write CMakeUserPresets.json and launch settings for Visual Studio and VS Code.",
            _presets,
            word="project",
        ),
    ],
    "Prepare machines": [
        Command("doctor", "hosts", "Compare a machine with the lock, and change nothing.", _doctor, word="toolchain"),
        Command(
            "provision",
            "hosts",
            "Install a toolchain on a machine, and apply the settings that builds need.",
            _provision,
            word="toolchain",
        ),
        Command(
            "prove",
            "prove",
            "Compile and run a tiny program for each part of a toolchain.",
            _prove,
            word="toolchain",
            needs_word=True,
        ),
        Command("image", "image", "Write a toolchain's Dockerfile, and build its image.", _image, word="toolchain"),
        Command("jobs", "jobs", "List, attach to or cancel the builds on hosts.", _jobs),
        Command(
            "mirror",
            "inventory",
            "Copy everything that the lock names into a folder.",
            _mirror,
            word="folder",
            needs_word=True,
        ),
    ],
    "Find out what is wrong": [
        Command(
            "diagnose", "inspecting", "Name the first real cause in a build log, and its fix.", _diagnose, word="log"
        ),
        Command(
            "audit",
            "inspecting",
            "Check Windows binaries for mixed runtimes, missing DLLs and the wrong compiler.",
            _audit,
            word="path",
            needs_word=True,
        ),
        Command(
            "bisect",
            "bisect",
            "Find the first release of a component that breaks a project.",
            _bisect,
            word="project",
            needs_word=True,
        ),
        Command("sbom", "inventory", "Write a toolchain's bill of materials, as CycloneDX.", _sbom, word="toolchain"),
    ],
}
COMMANDS = {command.name: command for commands in PURPOSES.values() for command in commands}
