"""Finds the locked Visual Studio, and calls its and oneAPI's scripts once."""

from __future__ import annotations

import hashlib
import json
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from winchain.agent.runner import processes
from winchain.agent.runner.environment import Shell, note_drift
from winchain.errors import Refusal
from winchain.files.disk import read_state, write_json
from winchain.plan import VS_YEARS, Msvc

# Paths arrive in variables, so cmd.exe never parses them as part of this text.
_CALL = (
    '@call "%WINCHAIN_SCRIPT%" %WINCHAIN_ARGUMENTS%\r\n'
    "@if errorlevel 1 exit /b 1\r\n"
    '@"%WINCHAIN_PYTHON%" -I -c "import json,os;print(json.dumps(dict(os.environ)))"\r\n'
)


@dataclass(frozen=True)
class Instance:
    path: Path
    version: str
    toolsets: Sequence[str]

    def has(self, toolset: str) -> bool:
        return any(name.startswith(toolset + ".") for name in self.toolsets)


def instances(shell: Shell) -> list[Instance]:
    """Return the installed Visual Studios, newest first."""
    vswhere = shell.expand("@{program-files-x86}/Microsoft Visual Studio/Installer/vswhere.exe")
    if not Path(vswhere).is_file():
        return []
    # Without -all, one that awaits a restart is hidden, as it may be for good in an image.
    code, text = processes.output([vswhere, "-all", "-products", "*", "-sort", "-format", "json", "-utf8"], shell.env)
    if code != 0:
        raise Refusal(f"vswhere failed: {text}\nRepair the Visual Studio Installer.")
    return [
        Instance(
            path := Path(entry["installationPath"]),
            entry["catalog"]["productDisplayVersion"].split()[0],
            sorted(folder.name for folder in path.glob("VC/Tools/MSVC/*") if (folder / "bin").is_dir()),
        )
        for entry in json.loads(text)
        if "catalog" in entry  # a broken installation may have none
    ]


def sdks(shell: Shell) -> list[str]:
    return [Path(path).parent.name for path in shell.glob("@{program-files-x86}/Windows Kits/10/Include/*/um")]


def closest(found: Sequence[Instance], wanted: Msvc) -> Instance | None:
    usable = [instance for instance in found if instance.toolsets]
    return max(
        usable, key=lambda instance: (instance.has(wanted.toolset), instance.version == wanted.version), default=None
    )


def activate(shell: Shell, wanted: Msvc, scripts: Sequence[str], cache: Path, allow_drift: bool) -> None:
    instance = closest(instances(shell), wanted)
    if not instance:
        raise Refusal(
            f"Visual Studio {wanted.version} with C++ is not installed on this machine.\n"
            "Run `winchain provision`, or build with --on docker."
        )
    arguments = [wanted.arch]
    if instance.version != wanted.version:
        note_drift(shell, f"Visual Studio is {instance.version}, and the lock says {wanted.version}.", allow_drift)
    if wanted.sdk in sdks(shell):
        arguments.append(wanted.sdk)
    else:
        note_drift(shell, f"Windows SDK {wanted.sdk} is not installed.", allow_drift)
    if instance.has(wanted.toolset):
        arguments.append(f"-vcvars_ver={wanted.toolset}")
    else:
        note_drift(shell, f"Toolset {wanted.toolset} is not in {instance.path}.", allow_drift)
    shell.places["vs"] = instance.path.as_posix()
    shell.found["vs"] = instance.version
    year = VS_YEARS.get(instance.version.partition(".")[0])
    if year:
        shell.env[f"VS{year}INSTALLDIR"] = str(instance.path)  # oneAPI's scripts look only in the usual place
    calls = [(instance.path / "VC/Auxiliary/Build/vcvarsall.bat", " ".join(arguments))]
    call(shell, scripts, cache, calls, instance)


def call(
    shell: Shell, scripts: Sequence[str], cache: Path, first: Sequence[tuple[Path, str]] = (), studio: object = None
) -> None:
    """Call batch files, and take over the variables that they set. The result is kept until they or `studio` change."""
    calls = [*first, *((Path(shell.expand(script)), "") for script in scripts)]
    for script, _ in calls:
        if not script.is_file():
            raise Refusal(f"{script} is missing.\nRun `winchain provision` to install the locked version.")
    facts = (shell.env, studio, [(script, words, script.stat().st_mtime_ns) for script, words in calls])
    key = hashlib.sha256(repr(facts).encode()).hexdigest()
    known = read_state(cache / "activated.json")
    if known.get("key") != key:
        known = {"key": key, "env": _call(shell, calls, cache)}
        write_json(cache / "activated.json", known)
    shell.env = known["env"]


def _call(shell: Shell, calls: Sequence[tuple[Path, str]], cache: Path) -> dict[str, str]:
    cache.mkdir(parents=True, exist_ok=True)
    (cache / "call.bat").write_bytes(_CALL.encode())
    env = shell.env
    for script, arguments in calls:
        given = {"WINCHAIN_SCRIPT": str(script), "WINCHAIN_ARGUMENTS": arguments or " "}
        argv = [shell.get("COMSPEC") or "cmd", "/d", "/c", ".\\call.bat"]
        code, text = processes.output(argv, env | given | {"WINCHAIN_PYTHON": sys.executable}, timeout=600, cwd=cache)
        said, _, last = text.rpartition("\n")
        # vcvarsall.bat reports some failures only in words.
        if code != 0 or "[ERROR:" in said or not last.startswith("{"):
            shown = said if last.startswith("{") else text
            raise Refusal(f"{script} failed:\n{shown}\nRun `winchain doctor` on this machine.")
        env = {name: value for name, value in json.loads(last).items() if not name.startswith("WINCHAIN_")}
    return env
