"""Steps for Python builds: virtual environments from the locked wheels, and pytest."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from winchain.components.python import abi_version, interpreter
from winchain.errors import Refused
from winchain.plan import VENVS, Step
from winchain.plan.actions import InstallPackages, Run
from winchain.recipes import helpers
from winchain.recipes.recipe import Build
from winchain.store.tools import ToolInstall

WHEELS = "@{out}/wheels"
FOR_BUILD, FOR_TESTS = f"{VENVS}/build-env", f"{VENVS}/test-env"
OWN = "@{build}/build-env"  # of a large project, whose build and whose user may install more into it
_QUIET_UV = ("--no-config", "--no-progress", "--color=never", "--no-python-downloads")


def python(folder: str) -> str:
    return f"{folder}/@{{scripts}}/python@{{exe}}"


def _locked_python(build: Build[object]) -> str:
    """Return its path, because an environment's own Python may come first on PATH, and cannot delete itself."""
    return f"@{{python}}/{interpreter(build.machines)}"


def script(name: str) -> str:
    return Path(__file__).with_name("in_venv").joinpath(f"{name}.py").read_text("utf-8")


def alone(folder: str, *names: str) -> list[str]:
    """Return pytest's arguments for running files without a project's own settings.

    Without --confcutdir it would read every folder above.
    """
    settings = ["--noconftest", "-c", "@{null}", "--rootdir", "@{build}", "--confcutdir", folder]
    return [*settings, *(f"{folder}/{name}" for name in names)]


def pip_env(build: Build[object]) -> dict[str, str]:
    """Return the variables with which pip sees the locked wheels and nothing else."""
    env = {"PIP_DISABLE_PIP_VERSION_CHECK": "1", "PIP_NO_INPUT": "1"}
    if "requirements" in build.versions:
        # An address, because pip splits this variable at spaces.
        env |= {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": "@{requirements-url}", "PIP_CONFIG_FILE": "@{null}"}
    return env


def create_own(build: Build[object], packages: Sequence[str]) -> list[Step]:
    """Return the steps that make the environment `OWN`."""
    commands = {
        "build-env": [_locked_python(build), "-m", "venv", "--clear", OWN],
        "build-env-packages": [python(OWN), "-m", "pip", "install", "--no-compile", "--progress-bar=off", *packages],
    }
    return [Step(name, argv, "configure", rerun="on-change", makes=[python(OWN)]) for name, argv in commands.items()]


def tools(build: Build[object]) -> list[ToolInstall]:
    """Return the recipe's own tools that `installer` needs."""
    return [helpers.uv(build.machines.platform)] if "requirements" in build.versions else []


def with_uv(program: str, interpreter: str, wheels: str) -> list[str]:
    """Return the command that links packages from a folder of wheels into an environment, through one cache."""
    sources = ["--no-index", f"--find-links={wheels}", f"--cache-dir={VENVS}/cache", "--link-mode=hardlink"]
    return [program, "pip", "install", *_QUIET_UV, f"--python={interpreter}", *sources]


def with_pip(locked_python: str, interpreter: str) -> list[str]:
    """Return the command for a toolchain without locked packages. Only pip knows the user's settings for an index."""
    return [
        locked_python,
        "-B",
        "-m",
        "pip",
        f"--python={interpreter}",
        "install",
        "--no-compile",
        "--progress-bar=off",
    ]


def installer(build: Build[object], folder: str) -> list[str]:
    if "requirements" in build.versions:
        return with_uv("@{uv}/scripts/uv@{exe}", python(folder), "@{requirements-url}")
    return with_pip(_locked_python(build), python(folder))


def empty(locked_python: str, folder: str) -> list[str]:
    return [locked_python, "-B", "-m", "venv", "--without-pip", folder]


def for_build(build: Build[object], project: str, packages: Sequence[str]) -> Step:
    """Return the step that gives `FOR_BUILD` these packages, and the build requirements of the project in that folder."""
    action = InstallPackages(FOR_BUILD, empty(_locked_python(build), FOR_BUILD), packages, project=project)
    return Step("build-env", installer(build, FOR_BUILD), "configure", action=action)


def pip_for_tests(build: Build[object], library: str) -> str:
    """Return the requirement for the locked pip, or else for the one that comes in that standard library."""
    is_locked = "requirements" in build.pins and any(file.name == "pip" for file in build.pins["requirements"].files)
    return (
        "pip" if is_locked or "requirements" not in build.pins else f"@{{glob}}{library}/ensurepip/_bundled/pip-*.whl"
    )


def for_tests(build: Build[object], packages: Sequence[str]) -> Step:
    """Return the step that gives `FOR_TESTS` the wheels that were built, these packages and pip, and nothing else."""
    library = (
        "@{python}/Lib" if build.machines.on_windows else f"@{{python}}/lib/python{abi_version(build.pins['python'])}"
    )
    wanted = [*packages, pip_for_tests(build, library)]
    action = InstallPackages(FOR_TESTS, empty(_locked_python(build), FOR_TESTS), wanted, f"{WHEELS}/*.whl")
    return Step("test-env", installer(build, FOR_TESTS), "test", essential=True, action=action)


def as_a_user(build: Build[object], step: Step) -> Step:
    """Return the step without the toolchain's variables, whose PATH would hide a DLL that the wheel lacks."""
    return replace(step, action=Run(without_toolchain=True, venv=FOR_TESTS), env={**build.env, **step.env})


def lacking(build: Build[object], needed: Iterable[str], because: str) -> Refused | None:
    """Return a refusal if the locked wheels do not meet these requirements. pip would say so only after the build."""
    if "requirements" not in build.pins:
        return None
    locked = {canonicalize_name(file.name or ""): file.version or "" for file in build.pins["requirements"].files}
    unmet = [
        f'"{requirement}"'
        for requirement in map(Requirement, needed)
        if not (
            (version := locked.get(canonicalize_name(requirement.name))) and requirement.specifier.contains(version)
        )
    ]
    fix = "Put that in the toolchain's requirements, and run `winchain lock`."
    return build.refuse(f"{because} needs {', '.join(unmet)}.", fix) if unmet else None


def pytest(
    build: Build[object], name: str, folder: str, arguments: Sequence[str], only: str | None, timeout: int | None
) -> Step:
    """Return a step that runs pytest outside the source, whose package would otherwise hide the installed one."""
    junit = f"tests/{name}.xml"
    argv = [python(folder), "-m", "pytest", f"--junitxml=@{{out}}/{junit}"]
    argv += ["-o", f"cache_dir=@{{work}}/{name}-cache"]
    argv += [*(["-v", "-rA"] if build.verbose else []), *(["--last-failed"] if build.failed_tests else [])]
    return Step(
        name,
        [*argv, *arguments, *(("-k", only) if only else ())],
        "test",
        cwd="@{build}/run",
        env={"PYTHONDONTWRITEBYTECODE": "1"},
        junit=junit,
        makes=[f"@{{out}}/{junit}"],  # without it, nothing shows that a test ran
        timeout=timeout,
        action=Run(venv=folder),
    )


def pass_env(build: Build[object]) -> list[str]:
    return [] if "requirements" in build.versions else ["PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "PIP_CERT"]


def unpinned(build: Build[object]) -> str | None:
    return None if "requirements" in build.versions else "the toolchain has no `requirements` to lock Python packages"
