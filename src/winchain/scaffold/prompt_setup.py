"""Sets a toolchain up for work by hand, with a Python environment of one's own and a PowerShell profile."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from winchain import terminal
from winchain.agent.runner import environment, processes
from winchain.agent.runner.environment import Shell
from winchain.errors import Failed, Refused
from winchain.quoting import powershell_text

# Add-Content keeps the file's encoding, and follows a link.
_APPEND = """
$ErrorActionPreference = 'Stop'
$old = ''
if (Test-Path -LiteralPath $PROFILE) { $old = [IO.File]::ReadAllText($PROFILE) }
if (-not $old.Contains($env:WINCHAIN_LINE)) {
    [IO.Directory]::CreateDirectory([IO.Path]::GetDirectoryName($PROFILE)) | Out-Null
    if ($old -and -not $old.EndsWith([string][char]10)) { Add-Content -LiteralPath $PROFILE -Value '' }
    Add-Content -LiteralPath $PROFILE -Value $env:WINCHAIN_LINE
}
$PROFILE
"""


def add_venv(shell: Shell) -> None:
    """Activate a virtual environment with the locked packages in `shell`. What the user installs there is kept."""
    if "python" not in shell.places:
        raise Refused(
            "--venv needs a locked Python.", 'Add python = "3.12.*" to the toolchain, and run `winchain lock`.'
        )
    folder = Path(shell.places["work"], f"venv-{Path(shell.places['python']).name[-8:]}")
    scripts, mark = folder / shell.places["scripts"], folder / "winchain-requirements.txt"
    wheels = shell.places.get("requirements", "")
    if not (mark.is_file() and mark.read_text("utf-8") == wheels):
        terminal.say(f"Making {folder}")
        commands = [["python", "-m", "venv", str(folder)]]
        if wheels:
            pip = [str(scripts / "python"), "-m", "pip", "--isolated", "install", "--no-index", "--no-deps"]
            commands.append([*pip, *shell.glob("@{requirements}/*.whl")])
        for argv in commands:
            code, said = processes.output(argv, shell.env, timeout=None)
            if code != 0:
                raise Failed(f"Cannot make {folder}:\n{said}", "Check the free disk.")
        mark.write_text(wheels, "utf-8")
    shell.env |= {"VIRTUAL_ENV": str(folder), "PATH": os.pathsep.join([str(scripts), shell.env["PATH"]])}
    for name in ("PIP_NO_INDEX", "PIP_FIND_LINKS", "PIP_CONFIG_FILE"):  # a project's, which keep pip off any index
        shell.env.pop(name, None)


def add_to_profile(root: Path, name: str, venv: bool) -> str:
    """Add a line to PowerShell's profile, and return its path.

    The line asks winchain each time, so a bump needs no edit.
    """
    powershell = shutil.which("pwsh") or shutil.which("powershell")
    if not powershell:
        raise Refused("There is no PowerShell on PATH.", 'In bash, put eval "$(winchain env NAME)" in ~/.bashrc.')
    command = f"& ({powershell_text(sys.executable)}) -m winchain env {powershell_text(name)} --shell powershell"
    line = (
        f"Push-Location -LiteralPath ({powershell_text(str(root))}); "
        f"{command} --offline{' --venv' if venv else ''} | Out-String | Invoke-Expression; Pop-Location"
    )
    env = environment.for_any_powershell(os.environ) | {"WINCHAIN_LINE": line}
    argv = [powershell, "-NoProfile", "-NonInteractive", "-Command", _APPEND]
    done = subprocess.run(argv, env=env, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode:
        raise Failed(f"Cannot write PowerShell's profile: {done.stderr.strip()}", f"Add this line yourself:\n{line}")
    profile = done.stdout.strip()
    terminal.say(f"New PowerShell prompts start with {name} active. To undo that, delete its line in {profile}.")
    return profile
