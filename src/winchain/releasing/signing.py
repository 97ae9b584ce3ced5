"""Runs the project's signing command on each Windows binary that has no signature yet."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from winchain.agent.finishing import pe
from winchain.agent.runner import environment, machine
from winchain.agent.runner.environment import Shell
from winchain.errors import Failed
from winchain.files.disk import rename
from winchain.lock.workspace import Selection
from winchain.plan import Environment
from winchain.releasing.archives import files_in
from winchain.store import places
from winchain.terminal import without_secrets

_LOCKED = "@{signtool}"


def _locked_signtool(selection: Selection) -> str | None:
    provided = selection.provided(machine.platform()) if sys.platform == "win32" else None
    if not (provided and provided.sdk_tools):
        fix = "Package on Windows with msvc or vs, or sign with another program, such as osslsigncode."
        raise (selection.project.place / "sign").refuse(f"{_LOCKED} is a program of the locked Windows SDK.", fix)
    return shutil.which("signtool", path=Shell.at(places.tools(), provided.environment, {}).expand(provided.sdk_tools))


def _program(selection: Selection, root: Path) -> str:
    project = selection.project
    named = project.sign[0]
    path = root / named if os.path.dirname(named) else named  # noqa: PTH120
    found = _locked_signtool(selection) if named == _LOCKED else shutil.which(path)
    if not found:
        raise (project.place / "sign").refuse(f"there is no program {named}.", "Put it on PATH, or give its path.")
    return str(found)


def sign(folder: Path, selection: Selection, root: Path) -> list[str]:
    """Sign a folder's binaries, and return their names.

    The command gets the caller's own environment, which leads to the key.
    """
    project = selection.project
    binaries = [path for path in files_in(folder) if path.suffix.lower() in pe.SUFFIXES and not pe.is_signed(path)]
    for path in binaries:
        signed = path.with_name(f"winchain-signed-{path.name}")
        shell = Shell({"file": str(path), "signed": str(signed), "at": "@"})
        argv = [_program(selection, root), *map(shell.expand, project.sign[1:])]
        done = subprocess.run(argv, cwd=root, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False)
        if signed.exists():
            shutil.copymode(path, signed)
            rename(signed, path)
        if done.returncode or not pe.is_signed(path):
            secrets = environment.secrets(Environment(pass_env=project.passed, public_env=project.public_env))
            said = without_secrets(secrets.mask(done.stdout.decode(errors="replace").strip()))
            ending = f"ended with exit code {done.returncode}" if done.returncode else "left no signature"
            raise Failed(
                f"The signing command {ending} for {path.name}. Nothing was packaged.\n{said}".strip(),
                "It has to sign @{file} in place, or write the signed file to @{signed}.",
            )
    return [path.relative_to(folder).as_posix() for path in binaries]
