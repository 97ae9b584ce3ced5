"""Gets an image onto an engine: the one that is there, else the registry's, else a new build."""

import base64
import io
import json
import os
import re
import shutil
import tarfile
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from docker.errors import APIError, NotFound
from docker.utils import parse_repository_tag

from winchain.agent.runner import environment, masking
from winchain.components import COMPONENTS
from winchain.config.model import Images, Toolchain
from winchain.config.pins import Pin
from winchain.errors import Failed, Refused
from winchain.flags import Flags
from winchain.targets.images.context import LABEL, LAYER_LABEL, ImageContext
from winchain.targets.images.engine import MORE_DISK, SEE_LOG, Engine, checked, explaining
from winchain.targets.installing import descriptions, licences
from winchain.terminal import say, to_screen, warn

_ABSENT = re.compile(r"manifest unknown|not found|does not exist|name unknown", re.I)
_NO_PROGRAM = re.compile(r"executable file not found|cannot find the file specified", re.I)  # runc's, and Windows'
_FREE = "(New-Object IO.DriveInfo (Get-Location).Drive.Root).AvailableFreeSpace"


def name_of(images: Images, context: ImageContext) -> str:
    return f"{images.registry or 'winchain'}:{context.tag}"


@dataclass(frozen=True)
class Image:
    engine: Engine
    wanted: Toolchain
    pins: Mapping[str, Pin]
    context: ImageContext
    images: Images

    @property
    def name(self) -> str:
        return name_of(self.images, self.context)

    def ensure(self, flags: Flags) -> str:
        """Get the image onto the engine, and return where it came from: local, pulled or built."""
        isolation = self.engine.isolation(self.pins, self.wanted.container)
        if self._has(self.name):
            return "local"
        licences.require(self.pins, flags.accept_licenses)
        self._check_host_disk()
        if self.images.registry:
            try:
                self._pull(self.name)
            except Failed as error:
                if not _ABSENT.search(error.cause):
                    raise Failed(error.cause, "Run `docker login`, or remove images.registry to build here.") from None
            else:
                return "pulled"
        if not self._has(self.context.base):
            self._pull(self.context.base, "Correct its name, or check the engine's network and `docker login`.")
        self._check_container_disk(isolation)
        self._build(isolation, flags.offline)
        return "built"

    def push(self) -> None:
        for name in self.pins:
            if not COMPONENTS[name].redistributable:
                warn(
                    f"{self.name} holds {name}, whose licence forbids passing it on ({COMPONENTS[name].licence}). "
                    "Keep the registry private."
                )
        with explaining(what := f"Cannot push {self.name}"):
            events = self.engine.api.push(*parse_repository_tag(self.name), stream=True, decode=True)
            _show(checked(what, events))

    def _has(self, name: str) -> bool:
        with explaining(f"Cannot look for {name}"), suppress(NotFound):
            return bool(self.engine.api.inspect_image(name))
        return False

    def _pull(self, name: str, fix: str = SEE_LOG) -> None:
        say(f"Pulling {name}")
        repository, tag = parse_repository_tag(name)
        if "@" in name:
            repository = parse_repository_tag(repository)[0]
        with explaining(what := f"Cannot pull {name}", fix=fix):
            _show(checked(what, self.engine.api.pull(repository, tag, stream=True, decode=True), fix))

    def _too_small(self, what: str, free: int) -> None:
        # The largest installer is on the disk twice, packed and unpacked, beside all that is installed.
        if free < (needed := self.context.gigabytes * 1.3) * 1e9:
            raise Refused(
                f"{what} has {free / 1e9:.0f} GB free, and this image needs about {needed:.0f} GB.", MORE_DISK
            )

    def _check_host_disk(self) -> None:
        folder = Path(self.engine.info.get("DockerRootDir", ""))
        if not (self.engine.api.base_url.startswith("http+docker://local") and folder.is_absolute()):
            return
        if folder.drive:  # on Windows, only administrators may look into the folder itself
            folder = Path(folder.anchor)
        with suppress(OSError):
            self._too_small(str(folder), shutil.disk_usage(folder).free)

    def _check_container_disk(self, isolation: str | None) -> None:
        """Refuse if a build container's disk is too small. Only daemon.json sets that, so a test container is asked."""
        api = self.engine.api
        with explaining("Cannot start the base image"):
            argv = [self.context.powershell, "-NoProfile", "-Command", _FREE]
            probe = api.create_container(
                self.context.base, entrypoint=argv, host_config=api.create_host_config(isolation=isolation)
            )["Id"]
            try:
                api.start(probe)
                api.wait(probe)
                free = api.logs(probe, stderr=False).strip()
            except APIError as error:
                if not _NO_PROGRAM.search(str(error.explanation)):
                    raise
                free = b""
            finally:
                api.remove_container(probe, force=True)
        if not free.isdigit():
            raise Refused(f"{self.context.base} cannot run {argv[0]}.", "Use a base image that has PowerShell.")
        self._too_small("A build container's disk", int(free))

    def _remaining(self) -> dict[str, str]:
        """Return the files for the layers that the engine lacks.

        Its own cache would drop all layers after any change to the script.
        """
        layers = self.context.layers
        with explaining("Cannot list the engine's images"):
            listed = self.engine.api.images(all=True, filters={"label": LAYER_LABEL})
        for count in range(len(layers), 0, -1):
            # Later steps inherit the label, and so does an image that somebody derived from a finished one.
            labelled = [image for image in listed if image["Labels"][LAYER_LABEL] == layers[count - 1].key]
            ids = {image["Id"] for image in labelled}
            first = [image for image in labelled if image["ParentId"] not in ids and LABEL not in image["Labels"]]
            if first:
                say(f"Keeping the layers up to {layers[count - 1].title}")
                return self.context.files_on(min(first, key=lambda image: image["Created"])["Id"], layers[count:])
        return self.context.files

    def _build(self, isolation: str | None, offline: bool) -> None:
        archive = io.BytesIO()
        with tarfile.open(fileobj=archive, mode="w") as tar:
            for name, text in self._remaining().items():
                member = tarfile.TarInfo(name)
                content = text.encode()
                member.size = len(content)
                tar.addfile(member, io.BytesIO(content))
        proxies = environment.matching(os.environ, environment.NETWORK)
        windows = self.context.system == "windows"
        if windows:  # the SDK would add Docker's configured proxies in both cases
            configured = self.engine.api._proxy_configs.get_environment()  # type: ignore[attr-defined]
            proxies = environment.in_one_case(configured) | environment.in_one_case(proxies)
        addresses = descriptions.addresses(self.context.installs, offline)
        hidden = "winchain:" + base64.b64encode(json.dumps(addresses).encode()).decode()
        output = masking.Masked(
            masking.Secrets([hidden, *masking.passwords_in((proxies | addresses).values())]), to_screen
        )
        say(f"Building {self.name}")
        with explaining(what := f"Cannot build {self.name}"):
            events = self.engine.api.build(
                fileobj=io.BytesIO(archive.getvalue()),
                custom_context=True,
                tag=self.name,
                buildargs={"ACCEPT_LICENSES": "yes", "FTP_PROXY": hidden, **proxies},
                use_config_proxy=not windows,
                isolation=isolation,
                container_limits={"memory": self.engine.memory(self.wanted.container)},
                rm=True,
                forcerm=True,
                decode=True,
            )
            for event in checked(what, events):
                output.write(event.get("stream", "").encode())
        output.close()
        if not self._has(self.name):
            raise Failed(f"The engine ended the build of {self.name} early.", "Run the command again.")


def _show(events: Iterable[Mapping[str, Any]]) -> None:
    """Print each layer's state when it changes, without the flood of progress bars."""
    states: dict[str, str] = {}
    for event in events:
        status = event.get("status")
        if status and states.get(layer := event.get("id", "")) != status:
            states[layer] = status
            say(f"{layer}: {status}" if layer else status)
