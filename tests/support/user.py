"""A person with a folder, who runs winchain's commands in it."""

import json
import os
import shutil
import subprocess
import sys
import textwrap
import tomllib
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parents[2]
SHARED = REPOSITORY.parent / "shared"

_LOCKS = {}
WAIT = "import time; print('under', 'way', flush=True); time.sleep({})"
SCRIPT_RECIPE = """
from dataclasses import dataclass
import sys
from winchain import Recipe, Step, Work

@dataclass(frozen=True)
class Options:
    configure: str = "pass"
    build: str = "pass"
    test: str = "pass"
    words: tuple[str, ...] = ()
    timeout: int | None = None

def work(build):
    python = "python" if "python" in build.versions else sys.executable
    steps = [
        Step(
            phase,
            [python, "-c", getattr(build.options, phase), *build.options.words],
            phase,
            env={"SOURCE": "@{source}", "OUT": "@{out}"},
            rerun="on-change" if phase == "configure" else "always",
            timeout=build.options.timeout,
        )
        for phase in ("configure", "build", "test")
    ]
    return Work(steps, {"files": "*.bin"})

RECIPE = Recipe(Options, work)
"""


def seeds(count, quick):
    """The first few run with every `pytest`, and the others in the group `long`."""
    return [pytest.param(seed, marks=() if seed < quick else pytest.mark.long) for seed in range(count)]


class User:
    def __init__(self, root):
        self.root = root
        self.env = {}
        self.launcher = []
        self.file = root / "toolchains.toml"
        root.mkdir(parents=True, exist_ok=True)

    def write(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(textwrap.dedent(text).encode() if isinstance(text, str) else text)
        return path

    def configure(self, text):
        self.write("toolchains.toml", text)
        for name in ("noxfile.py", "tasks.py"):
            self.write(name, (REPOSITORY / f"src/winchain/scaffold/templates/{name}.txt").read_bytes())
        return self

    def append(self, text):
        self.file.write_bytes(self.file.read_bytes() + b"\n" + textwrap.dedent(text).encode())

    def edit(self, old, new):
        text = self.file.read_bytes().decode()
        assert old in text
        self.file.write_bytes(text.replace(old, new, 1).encode())

    def set(self, project, *lines):
        """Gives a project keys such as `options.install = false`, in place of any that it has."""
        head, title, rest = self.text.partition(f"[project.{project}]\n")
        table, gap, rest = rest.partition("\n\n")
        keys = tuple(line.partition("=")[0] for line in lines)
        kept = [line for line in table.splitlines() if not line.startswith(keys)]
        self.write("toolchains.toml", (head + title + "\n".join([*kept, *lines]) + gap + rest).encode())
        return self

    def like_repository(self, extra=""):
        """With this repository's toolchains and pins, so that nothing has to be resolved."""
        text = (REPOSITORY / "toolchains.toml").read_text("utf-8")
        self.configure(text.replace('"examples/', f'"{REPOSITORY.as_posix()}/examples/'))
        self.append(extra)
        return self

    def scripted(self, toolchain="", project="", source='{ path = "src" }', **options):
        """A project `app` whose steps are Python snippets."""
        self.write("scripted.py", SCRIPT_RECIPE)
        (self.root / "src").mkdir(exist_ok=True)
        lines = "".join(f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in options.items())
        head, banner, lock = (self.text if self.file.exists() else "").partition("# ----")
        head = (
            f'[toolchain.t]\n{textwrap.dedent(toolchain)}\n[project.app]\nrecipe = "scripted:RECIPE"\n'
            f'toolchain = "t"\nsource = {source}\n{project}\n[project.app.options]\n{lines}\n'
        )
        return self.configure((head + banner + lock).encode())

    def with_python(self, toolchain="", **options):
        """A scripted project whose toolchain has a locked Python. Each toolchain is resolved once per process."""
        self.scripted(f'python = "3.12.*"\n{toolchain}', **options)
        if "[lock." not in self.text and toolchain in _LOCKS:
            self.append(_LOCKS[toolchain])
        elif "[lock." not in self.text:
            self.lock()
            _LOCKS[toolchain] = "".join(self.text.partition("# ----")[1:])
        return self

    def upgrade(self, **changes):
        """From now on, another winchain: its install script has a new line, and its modules have these changes."""
        package = Path(
            shutil.copytree(REPOSITORY / "src/winchain", self.root.parent / "upgraded/winchain", dirs_exist_ok=True)
        )
        with (package / "targets/installing/install.ps1").open("a") as script:
            script.write("# a later release\n")
        for module, line in changes.items():
            with next(package.rglob(f"{module}.py")).open("a") as code:
                code.write(f"{line}\n")
        self.env["PYTHONPATH"] = package.parent

    def with_cmake(self, lists, project=""):
        """A CMake project `p` for this machine, with the repository's pins."""
        self.cmake_lists(lists)
        return self.like_repository(
            f'[project.p]\nrecipe = "cmake"\ntoolchain = "host"\nsource.path = "src"\n{project}'
        )

    def with_plain_gcc(self, projects):
        """The toolchain `plain` has the repository's GCC, CMake and Ninja for this machine, and no MKL."""
        head, banner, lock = (REPOSITORY / "toolchains.toml").read_text("utf-8").partition("# ----")
        if "plain" not in _LOCKS:
            self.configure(
                f'{head.partition("[project.")[0]}[toolchain.plain]\nextends = "host"\nmkl = false\n{banner}{lock}'
            )
            self.lock()
            _LOCKS["plain"] = self.text
        return self.configure(_LOCKS["plain"].replace("# ----", f"{projects}\n# ----", 1))

    def cmake_lists(self, lists):
        self.write("src/CMakeLists.txt", f"cmake_minimum_required(VERSION 3.21)\n{textwrap.dedent(lists)}\n")

    def read(self, name):
        return (self.root / name).read_text("utf-8")

    @property
    def text(self):
        return self.file.read_bytes().decode("utf-8-sig")

    @property
    def data(self):
        return tomllib.loads(self.text)

    def report(self, project):
        return json.loads((self.root / "dist" / project / "report.json").read_bytes())

    def pins(self, toolchain="t"):
        return self.data["lock"]["toolchain"][toolchain]

    def start(self, module, *words, **options):
        defaults = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(
            [*self.launcher, sys.executable, "-m", module, *map(str, words)],
            cwd=self.root,
            env={name: str(value) for name, value in (os.environ | self.env).items()},
            encoding="utf-8",
            errors="replace",
            **defaults | options,
        )

    def on_a_terminal(self, *words):
        """Start winchain on a real terminal, and return the pexpect child."""
        import pexpect  # Windows has none

        env = {name: str(value) for name, value in (os.environ | self.env | {"TERM": "dumb"}).items()}
        argv = ["-m", "winchain", *words]
        return pexpect.spawn(
            sys.executable, argv, cwd=self.root, env=env, encoding="utf-8", timeout=120, dimensions=(50, 200)
        )

    def run(self, module, *words, code=0, typed=""):
        process = self.start(module, *words, stdin=subprocess.PIPE)
        process.out, process.err = process.communicate(typed)
        process.all = process.out + process.err
        assert "Traceback (most" not in process.err, process.all
        assert process.returncode == code, process.all
        return process

    def winchain(self, *words, **options):
        return self.run("winchain", *words, **options)

    def invoke(self, *words, **options):
        return self.run("invoke", *words, **options)

    def nox(self, *words, **options):
        return self.run("nox", *words, **options)

    def json(self, *words, **options):
        return json.loads(self.winchain(*words, "--json", **options).out)

    def lock(self, *words, **options):
        return self.winchain("lock", "--offline", *words, **options)

    def refused(self, *words, code=2):
        """The message of a command that fails and leaves the file as it was."""
        before = self.file.read_bytes()
        message = self.winchain(*words, code=code).err
        assert self.file.read_bytes() == before
        return message
