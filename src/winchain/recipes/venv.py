"""Steps for Python builds: virtual environments from the locked wheels, and pytest."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from winchain.components.python import interpreter
from winchain.errors import Refused
from winchain.plan import Step
from winchain.plan.actions import Run
from winchain.recipes.recipe import Build

WHEELS = "@{out}/wheels"


def python(environment: str) -> str:
    return f"@{{build}}/{environment}/@{{scripts}}/python@{{exe}}"


def alone(folder: str, *names: str) -> list[str]:
    """Files for pytest, without a project's own settings. Without --confcutdir it would read every folder above them."""
    settings = ["--noconftest", "-c", "@{null}", "--rootdir", "@{build}", "--confcutdir", folder]
    return [*settings, *(f"{folder}/{name}" for name in names)]


def pip_env(build: Build[object]) -> dict[str, str]:
    """Makes pip, and the pip inside an isolated build, see the locked wheels and nothing else."""
    env = {"PIP_DISABLE_PIP_VERSION_CHECK": "1", "PIP_NO_INPUT": "1"}
    if "requirements" in build.versions:
        # An address, because pip splits this variable at spaces.
        env |= {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": "@{requirements-url}", "PIP_CONFIG_FILE": "@{null}"}
    return env


def create(build: Build[object], name: str, phase: str, packages: Sequence[str]) -> list[Step]:
    """Return the steps that make a fresh environment. For the tests it is made again each time."""
    # By its path, because the environment's own Python may come first on PATH, and cannot delete itself.
    locked = f"@{{python}}/{interpreter(build.machines)}"
    install = [python(name), "-m", "pip", "install", "--no-compile", "--progress-bar=off", *packages]
    commands = {name: [locked, "-m", "venv", "--clear", f"@{{build}}/{name}"]}
    commands |= {f"{name}-packages": install} if packages else {}
    if phase == "test":
        return [
            Step(label, argv, "test", essential=True, action=Run(is_set_up=True)) for label, argv in commands.items()
        ]
    return [Step(label, argv, "configure", rerun="on-change", makes=[python(name)]) for label, argv in commands.items()]


def as_a_user(build: Build[object], step: Step) -> Step:
    """Without the toolchain's variables, whose PATH would hide a DLL that the wheel lacks."""
    return replace(step, action=Run(without_toolchain=True), env={**build.env, **step.env})


def lacking(build: Build[object], needed: Iterable[str], because: str) -> Refused | None:
    """Requirements that the locked wheels do not meet. pip would say so only after the build."""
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
    build: Build[object], name: str, environment: str, arguments: Sequence[str], only: str | None, timeout: int | None
) -> Step:
    """Runs outside the source, whose package would otherwise be imported in place of the installed one."""
    junit = f"tests/{name}.xml"
    argv = [python(environment), "-m", "pytest", f"--junitxml=@{{out}}/{junit}"]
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
    )


def pass_env(build: Build[object]) -> list[str]:
    return [] if "requirements" in build.versions else ["PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "PIP_CERT"]


def unpinned(build: Build[object]) -> str | None:
    return None if "requirements" in build.versions else "the toolchain has no `requirements` to lock Python packages"
