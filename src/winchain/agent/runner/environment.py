"""The clean environment that steps run in."""

from __future__ import annotations

import fnmatch
import glob
import os
import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from winchain.agent.runner import masking, processes
from winchain.errors import Refusal
from winchain.files import traversal
from winchain.plan import Environment, Probe

# What the operating system and its programs need. None of these chooses a compiler or a library.
_SYSTEM = """
    ALLUSERSPROFILE APPDATA COMMONPROGRAMFILES COMMONPROGRAMFILES(X86) COMMONPROGRAMW6432 COMPUTERNAME COMSPEC
    HOME HOMEDRIVE HOMEPATH LOCALAPPDATA LOGNAME NUMBER_OF_PROCESSORS OS PATHEXT PROCESSOR_ARCHITECTURE
    PROCESSOR_IDENTIFIER PROGRAMDATA PROGRAMFILES PROGRAMFILES(X86) PROGRAMW6432 PUBLIC SYSTEMDRIVE SYSTEMROOT
    TEMP TMP TMPDIR USER USERDOMAIN USERNAME USERPROFILE WINDIR
""".split()  # noqa: SIM905
NETWORK = ("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "ALL_PROXY")
CERTIFICATES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO")
_WSL_DRIVERS = "/usr/lib/wsl/lib"  # not on PATH over SSH (microsoft/WSL#8794)
# Intel's OpenMP stops with error #179 when it asks for the processors of a NUMA node, which Wine 10 does not tell.
UNDER_WINE = {"KMP_AFFINITY": "disabled"}
PLACEHOLDER = re.compile(r"@\{([\w-]+)\}")


def matching(variables: Mapping[str, str], patterns: Sequence[str]) -> dict[str, str]:
    wanted = re.compile("|".join(map(fnmatch.translate, patterns)), re.I)
    return {name: value for name, value in variables.items() if wanted.fullmatch(name)}


def for_any_powershell(variables: Mapping[str, str]) -> dict[str, str]:
    """Return the variables without PSModulePath.

    With version 7's, PowerShell 5.1 loses cmdlets (PowerShell/PowerShell#27774).
    """
    return {name: value for name, value in variables.items() if name.upper() != "PSMODULEPATH"}


def in_one_case(variables: Mapping[str, str]) -> dict[str, str]:
    """Return the variables with names in capitals.

    PowerShell 5.1 cannot list two names that differ only in case (PowerShell/PowerShell#6305). The value of the
    lower-case name wins, as it does for curl and Python.
    """
    return {name.upper(): variables[name] for name in sorted(variables)}


def passed(setup: Environment) -> dict[str, str]:
    """Return the caller's variables that a step gets."""
    return for_any_powershell(matching(os.environ, [*NETWORK, *CERTIFICATES, *setup.pass_env]))


def secrets(setup: Environment) -> masking.Secrets:
    """Return the values to mask: every passed value that the project does not call public, and any password in an address."""
    variables = passed(setup)
    public = matching(variables, [*NETWORK, *CERTIFICATES, *setup.public_env])
    hidden = [value for name, value in variables.items() if name not in public and not masking.names_files(value)]
    return masking.Secrets([*hidden, *masking.passwords_in(variables.values())])


def passed_inputs(patterns: Sequence[str]) -> dict[str, str]:
    """Return the caller's variables that can change a result. Proxies and certificates cannot."""
    variables = matching(os.environ, patterns)
    routes = matching(variables, [*NETWORK, *CERTIFICATES])
    return {name: variables[name] for name in sorted(variables) if name not in routes}


def is_under_wine() -> bool:
    return sys.platform == "win32" and "WINELOADER" in os.environ


def _system() -> dict[str, str]:
    env = {name: value for name, value in os.environ.items() if name.upper() in _SYSTEM}
    if sys.platform == "win32":
        below = ("System32", "", "System32/Wbem", "System32/WindowsPowerShell/v1.0")
        env["PATH"] = os.pathsep.join(str(Path(env["SYSTEMROOT"], folder)) for folder in below)
        if is_under_wine():
            env |= UNDER_WINE
    else:
        env |= {"PATH": "/usr/bin:/bin", "LANG": "C.UTF-8"}
    return env | {
        "VSLANG": "1033",
        "VSCMD_SKIP_SENDTELEMETRY": "1",
        "PYTHONUTF8": "1",
        "PYTHONNOUSERSITE": "1",
    }


@dataclass
class Shell:
    """The variables that steps run with, and the values of the placeholders in their commands."""

    places: dict[str, str]
    env: dict[str, str] = field(default_factory=_system)
    found: dict[str, str] = field(default_factory=dict)
    drift: list[str] = field(default_factory=list)
    supplied: dict[str, str] = field(default_factory=dict)
    without_wine: str = ""  # why there is no @{wine}

    @classmethod
    def at(cls, tools: Path, setup: Environment, places: Mapping[str, str]) -> Shell:
        windows = sys.platform == "win32"
        shell = cls({"exe": ".exe" if windows else "", "scripts": "Scripts" if windows else "bin", **places})
        programs = shell.get("PROGRAMFILES(X86)") or "C:/Program Files (x86)"
        shell.places["program-files-x86"] = Path(programs).as_posix()
        shell.places |= {name: (tools / folder).as_posix() for name, folder in setup.tools.items()}
        for name, pattern in setup.places.items():
            shell.places[name] = Path(max(shell.glob(pattern), default=shell.expand(pattern))).as_posix()
        return shell

    def get(self, name: str) -> str:
        return next((value for key, value in self.env.items() if key.upper() == name), "")

    def expand(self, text: str) -> str:
        return PLACEHOLDER.sub(lambda match: self.places.get(match[1], match[0]), text)

    def expand_natively(self, text: str) -> str:
        """Expand the text, with the system's own slashes after @{native-slashes}."""
        start, _, rest = text.partition("@{native-slashes}")
        return self.expand(start) + self.expand(rest).replace("/", os.sep)

    def glob(self, pattern: str) -> list[str]:
        """Return the paths that match.

        Wildcards inside a placeholder's value are plain text, as a folder may have [ in its name.
        """
        escaped = PLACEHOLDER.sub(lambda match: glob.escape(self.places.get(match[1], match[0])), pattern)
        return traversal.matching(escaped)

    def applies(self, text: str) -> bool:
        """Return False for an argument that names Wine where there is none.

        With an empty emulator, try_run would start the program itself.
        """
        return "wine" in self.places or "@{wine}" not in text

    def argv(self, words: Sequence[str]) -> list[str]:
        expanded = []
        for word in filter(self.applies, words):
            pattern = word.removeprefix("@{glob}")
            expanded += (pattern != word and self.glob(pattern)) or [self.expand(pattern)]
        return expanded

    def with_variables(self, variables: Mapping[str, str]) -> dict[str, str]:
        """Return the environment with these variables added.

        On Windows their names become capitals, as Python spells them there.
        """
        spell = str.upper if sys.platform == "win32" else str
        return self.env | {spell(name): self.expand(value) for name, value in variables.items()}

    def bare(self, passed: Sequence[str]) -> Shell:
        """Return the environment of a machine that has the locked Python, and nothing else of the toolchain."""
        shell, python = Shell(self.places), self.places.get("python")
        own = [entry for entry in self.env["PATH"].split(os.pathsep) if python and Path(entry).is_relative_to(python)]
        shell.env["PATH"] = os.pathsep.join([*own, shell.env["PATH"]])
        shell.env |= matching(self.env, [*NETWORK, *CERTIFICATES, *passed])
        return shell

    def has_gpu(self, kind: str) -> bool:
        if kind == "cuda":
            # The driver's tool belongs to the machine, so it is also looked for outside the toolchain's PATH.
            path = os.pathsep.join([self.get("PATH"), os.environ.get("PATH", ""), _WSL_DRIVERS])
            argv, sign, env = ["nvidia-smi", "-L"], "GPU 0", self.env | {"PATH": path}
        else:
            argv, sign, env = ["sycl-ls"], ":gpu", self.env
        try:
            return sign in processes.output(argv, env)[1]
        except OSError:
            return False

    def probe(self, probe: Probe) -> str | None:
        """Return the version that a probe finds, or None."""
        try:
            if probe.argv:
                text = processes.output(self.argv(probe.argv), self.env)[1]
            elif probe.file:
                text = "\n".join(Path(path).read_text("utf-8", "replace") for path in self.glob(probe.file))
            else:
                text = "\n".join(Path(path).as_posix() for path in self.glob(probe.path))
        except OSError:
            return None
        versions = re.findall(probe.pattern, text)
        return next((version for version in versions if agrees(version, probe)), versions[0] if versions else None)


def agrees(version: str | None, probe: Probe) -> bool:
    return f"{version}.".startswith(f"{probe.expect}.")


def note_drift(shell: Shell, difference: str, allowed: bool) -> None:
    if not allowed:
        raise Refusal(f"{difference}\nRun `winchain provision`, or pass --allow-drift to build with it anyway.")
    shell.drift.append(difference)
