"""Connects to a Docker engine, checks what it can run, and explains its errors in plain words."""

import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import docker
import requests
import urllib3
from docker.errors import APIError, DockerException

from winchain.components import windows
from winchain.config.model import ContainerSettings
from winchain.config.pins import Pin
from winchain.errors import Failed, Refused, Unreachable
from winchain.store.network import reason
from winchain.terminal import without_secrets

if sys.platform == "win32":
    from pywintypes import error as PipeError  # what the SDK's named pipe raises. It is no OSError
else:
    PipeError = BrokenPipeError

_ACCESS_DENIED = 5
FULL_DISK = re.compile(r"no space left on device|not enough space on the disk|\(0x70\)|WinError 112", re.I)
SEE_LOG = "The output above, and the engine's log, say more."
MORE_DISK = (
    "Free some disk on the engine's machine (`winchain clean --images`). For the size of a container's own disk, "
    'raise container.disk in the toolchain, and for image builds "storage-opts": ["size=200GB"] in daemon.json.'
)


def failure(what: str, message: str, fix: str = SEE_LOG) -> Failed:
    return Failed(f"{what}: {without_secrets(message.strip())}", MORE_DISK if FULL_DISK.search(message) else fix)


def _reason(error: Exception) -> str:
    if isinstance(error, PipeError) and error.strerror:
        return str(error.strerror).rstrip(". ")
    return reason(error)


def _is_denied(error: Exception) -> bool:
    return getattr(error, "winerror", None) == _ACCESS_DENIED or "PermissionError" in repr(error)


@contextmanager
def explaining(
    what: str, on_loss: str = "Check the engine and the network, and run the command again.", fix: str = SEE_LOG
) -> Iterator[None]:
    try:
        yield
    except APIError as error:
        raise failure(what, str(error.explanation or error), fix) from None
    except (
        requests.RequestException,
        urllib3.exceptions.HTTPError,
        ConnectionError,
        PipeError,
        DockerException,
    ) as error:
        raise Unreachable(f"{what}: the connection to the engine was lost ({_reason(error)}).", on_loss) from None


def checked(what: str, events: Iterable[Mapping[str, Any]], fix: str = SEE_LOG) -> Iterator[Mapping[str, Any]]:
    """Yield the events, and raise an error among them.

    A build, a pull and a push report failure inside their stream, after a status of 200.
    """
    for event in events:
        if "error" in event or "errorDetail" in event:
            raise failure(what, event.get("error") or event["errorDetail"]["message"], fix)
        yield event


def size_of(text: str) -> int:
    return int(re.sub(r"\D", "", text)) * 2 ** (30 if "g" in text.lower() else 20)


@dataclass(frozen=True)
class Engine:
    api: docker.APIClient
    info: Mapping[str, Any]
    cli_env: Mapping[str, str]  # points the docker command at the same engine

    @classmethod
    def connect(cls, address: str | None = None) -> "Engine":
        """Connect to an address or a context. Without one, use the engine that the docker command would."""
        variable = "DOCKER_HOST" if address and "://" in address else "DOCKER_CONTEXT"
        env = dict(os.environ)
        if address:
            env = {k: v for k, v in env.items() if k not in ("DOCKER_HOST", "DOCKER_CONTEXT")} | {variable: address}
        try:
            # With a version given, the SDK makes no request before the connection is set up below.
            api = docker.from_env(environment=env, version="1.44", timeout=60, use_ssh_client=True).api
            api.trust_env = False  # the user's proxy is for the internet, and REQUESTS_CA_BUNDLE would override ca.pem
            api._version = api.version(api_version=False)["ApiVersion"]  # type: ignore[attr-defined]
            info = api.info()
        except (DockerException, requests.RequestException, OSError, PipeError) as error:
            where = address or env.get("DOCKER_HOST") or env.get("DOCKER_CONTEXT") or "this machine"
            if _is_denied(error):
                group = "docker-users" if sys.platform == "win32" else "docker"
                raise Refused(
                    f"This account may not use the Docker engine at {where}.",
                    f"Add it to the group {group}, and log in again. Or build with --on local.",
                ) from None
            raise Refused(
                f"No Docker engine answers at {where}: {_reason(error)}.",
                "Start Docker, or set DOCKER_HOST or a context to an engine elsewhere, or build with --on local.",
            ) from None
        api.timeout = None  # type: ignore[assignment]  # an installer or a linker is silent for many minutes
        return cls(api, info, env)

    @property
    def system(self) -> str:
        return str(self.info["OSType"])

    def isolation(self, pins: Mapping[str, Pin], settings: ContainerSettings) -> str | None:
        """Return the isolation to use, or refuse an image that this engine cannot run, by hcsshim's CheckHostAndContainerCompat."""
        wanted = "windows" if "windows" in pins else "linux"
        if self.system != wanted:
            raise Refused(
                f"The Docker engine runs {self.system.title()} containers, and this image is {wanted.title()}.",
                f'In Docker Desktop choose "Switch to {wanted.title()} containers", or set DOCKER_HOST to such an engine.',
            )
        if wanted == "linux":
            return None
        image = windows.build_of(tag := pins["windows"].version)
        host = int(re.findall(r"\d{5}", self.info.get("OSVersion") or self.info["KernelVersion"])[0])
        if image > host:
            fitting = [name for name, build in windows.BUILDS.items() if build <= host]
            raise Refused(
                f"The image {tag} (build {image}) is newer than the engine's Windows (build {host}).",
                f'Set windows = "{fitting[-1]}" and lock, or use a newer host.' if fitting else "Use a newer host.",
            )
        earlier = max((build for build in windows.BUILDS.values() if build < host), default=host)
        shares_kernel = image == host or (host > windows.BUILDS["ltsc2022"] and image >= earlier)
        isolation = settings.isolation or ("process" if shares_kernel else "hyperv")
        if isolation == "process" and not shares_kernel:
            raise Refused(f"Build {host} cannot run {tag} with process isolation.", "Remove container.isolation.")
        if settings.gpu and isolation == "hyperv":
            raise Refused(
                "Windows passes a GPU only with process isolation.", "Use the host's own image, or --on HOST."
            )
        return isolation

    def memory(self, settings: ContainerSettings) -> int:
        """Return a container's memory in bytes.

        Hyper-V isolation would start with 1 GB, and has no page file to fall back on.
        """
        return size_of(settings.memory) if settings.memory else int(self.info["MemTotal"] * 0.75) >> 21 << 21

    def cpus(self, settings: ContainerSettings) -> int:
        return min(settings.cpus or self.info["NCPU"], int(self.info["NCPU"]))
