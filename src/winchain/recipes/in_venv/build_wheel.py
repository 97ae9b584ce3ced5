"""Builds a project's wheel with its own back end, in an environment that has the requirements of pyproject.toml.

A back end may ask for more once it runs. Those go into the folder --extra, so that the environment stays as it is.
It runs in a project's build environment, under any Python from 3.9.
"""

from __future__ import annotations

import argparse
import importlib
import os
import subprocess
import sys
from pathlib import Path


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser()
    for name in ("source", "output", "front-end", "extra"):
        parser.add_argument(f"--{name}")
    parser.add_argument("--setting", action="append", default=[])
    parser.add_argument("install", nargs="+", help="the command that installs packages")
    return parser.parse_args()


def _settings(pairs: list[str]) -> dict[str, str | list[str]]:
    """Return the settings as pip passes them: a key that is repeated has a list."""
    found: dict[str, list[str]] = {}
    for key, _, value in (pair.partition("=") for pair in pairs):
        found.setdefault(key, []).append(value)
    return {key: values[0] if len(values) == 1 else values for key, values in found.items()}


def _put_first(variable: str, folder: Path) -> None:
    os.environ[variable] = os.pathsep.join(filter(None, (str(folder), os.environ.get(variable))))


def main() -> None:
    given = _parse()
    _put_first("PATH", Path(sys.executable).parent)
    installed = list(sys.path)
    sys.path.insert(0, given.front_end)
    build = importlib.import_module("build")
    importlib.import_module("packaging.requirements")
    sys.path[:] = installed  # so that the front end's own packages meet no requirement
    settings = _settings(given.setting)
    try:
        builder = build.ProjectBuilder(given.source)
        asked = sorted(builder.get_requires_for_build("wheel", settings))
        lacking = [requirement for requirement in asked if any(build.check_dependency(requirement))]
        if lacking:
            subprocess.run([*given.install, "--target", given.extra, *lacking], check=True)
            _put_first("PYTHONPATH", Path(given.extra))
            _put_first("PATH", Path(given.extra, "bin"))
        builder.build("wheel", given.output, settings)
    except (build.BuildException, build.BuildBackendException) as error:
        sys.exit(f"{getattr(getattr(error, 'exception', None), 'traceback', '')}The back end failed: {error}")
    except subprocess.CalledProcessError:
        sys.exit(f"The back end asks for {', '.join(lacking)}. Add that to the toolchain's requirements.")


if __name__ == "__main__":
    main()
