"""A step that installs Python packages into a virtual environment, unless it has them from an earlier run."""

from __future__ import annotations

import tomllib
import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path

from winchain.agent import BadResult
from winchain.agent.actions.handler import Handler
from winchain.agent.reuse.venvs import Venvs
from winchain.agent.runner import environment
from winchain.agent.runner.context import Ending
from winchain.agent.runner.environment import Shell
from winchain.agent.runner.masking import Masked
from winchain.files.disk import remove
from winchain.files.manifests import fingerprint, sha256_of
from winchain.plan import USUAL_BACK_END, Step
from winchain.plan.actions import InstallPackages

_ONLY_THESE_AGAIN = ("--no-deps", "--force-reinstall", "--no-cache-dir")  # both pip and uv know these


def _build_requirements(project: Path) -> list[str]:
    path = project / "pyproject.toml"
    try:
        settings = tomllib.loads(path.read_text("utf-8-sig")) if path.is_file() else {}
        return list(map(str, settings.get("build-system", {}).get("requires", USUAL_BACK_END)))
    except (ValueError, AttributeError, TypeError) as error:
        raise BadResult(f"cannot read {path}: {error}.\nCorrect that file") from None


def _needs_of(wheel: str) -> list[str]:
    """Return the wheel's name and the lines of its metadata that decide what is installed with it."""
    if not zipfile.is_zipfile(wheel):
        raise BadResult(f"{wheel} is no wheel, because it is not a zip file.\nLook in the log of the step that made it")
    with zipfile.ZipFile(wheel) as archive:
        names = [name for name in archive.namelist() if name.count("/") == 1 and name.endswith(".dist-info/METADATA")]
        lines = [line for name in names for line in archive.read(name).decode(errors="replace").splitlines()]
    return [Path(wheel).name, *(line for line in lines if line.startswith("Requires-"))]


def provide(step: Step, shell: Shell, venvs: Venvs, run: Callable[[Sequence[str]], Ending]) -> Ending:
    """Bring the step's environment up to date, with `run` to start each command."""
    action = step.action
    assert isinstance(action, InstallPackages)
    venv, install, create = Path(shell.expand(action.venv)), shell.argv(step.argv), shell.argv(action.create)
    packages = shell.argv(action.packages)
    packages += _build_requirements(Path(shell.expand(action.project))) if action.project else []
    wheels = shell.glob(action.wheels) if action.wheels else []
    sources = environment.matching(shell.env, ["PIP_*"])
    wanted = fingerprint({"": repr([create, install, packages, sources, list(map(_needs_of, wheels))])})
    own, old = [sha256_of(Path(wheel)) for wheel in wheels], venvs.installed(venv)
    if (old.get("wanted"), old.get("own")) == (wanted, own):
        return Ending("current")
    venvs.forget(venv)
    if old.get("wanted") == wanted:
        commands = [[*install, *_ONLY_THESE_AGAIN, *wheels]]
    else:
        remove(venv)
        commands = [create, [*install, *packages, *wheels]] if packages or wheels else [create]
    for command in commands:
        ending = run(command)
        if not ending.passed:
            return ending
    venvs.record(venv, wanted=wanted, own=own)
    return Ending()


class PackagesHandler(Handler[InstallPackages]):
    def carry_out(self, log: Masked, same_settings: bool) -> Ending:
        context = self.context
        return provide(self.step, self.shell, context.venvs, lambda argv: context.start(self.step, argv, log))
