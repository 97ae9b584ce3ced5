"""A container of the toolchain's image, one per project, whose own disk keeps the source and the build.

Files move only while it is stopped, because Hyper-V isolation allows nothing else. So each run is one
start of the container.
"""

import json
import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from docker.errors import APIError, NotFound
from docker.utils.socket import frames_iter

from winchain.agent.runner import environment
from winchain.components import python
from winchain.components import runner as runners_python
from winchain.config.model import Toolchain
from winchain.config.pins import Pin, digest
from winchain.errors import Failed, Refused
from winchain.files import manifests
from winchain.files.disk import read_state, write_json
from winchain.files.ledger import KEPT
from winchain.files.locks import exclusive
from winchain.lock.workspace import Workspace
from winchain.plan import Result
from winchain.store import places
from winchain.targets import shipping
from winchain.targets.images import context
from winchain.targets.images.build import Image
from winchain.targets.images.engine import Engine, explaining, failure
from winchain.targets.target import Job, Target
from winchain.terminal import say, size, warn

OWNER = "winchain.owner"
# https://learn.microsoft.com/virtualization/windowscontainers/deploy-containers/gpu-acceleration
_DIRECTX = "class/5B45201D-F2F2-4F3B-85BB-30FF1F953599"
_OUT_OF_MEMORY = (137, 0xC0000017, 0xC000012D)  # killed; STATUS_NO_MEMORY; STATUS_COMMITMENT_LIMIT


def owner_label(root: Path) -> str:
    return digest(shipping.owner(), str(root), length=12)


class Docker(Target):
    def __init__(self, name: str, address: str | None) -> None:
        self.name = name
        self.address = address

    def platform(self, wanted: Toolchain, pins: Mapping[str, Pin]) -> str:
        platform = context.platform_of(wanted, pins)
        self.engine = Engine.connect(self.address)
        self.engine.isolation(pins, wanted.container)
        return platform

    def _container(self, job: Job) -> "_Container":
        wanted, pins = job.selection.toolchain, job.selection.pins
        image = Image(self.engine, wanted, pins, context.describe(wanted, pins), job.workspace.config.tables.images)
        image.ensure(job.flags)
        self.image = image.name
        return _Container(image, job, job.scratch / f"on-{self.name}")

    def run(self, job: Job) -> Result:
        container = self._container(job)
        goes_on = "A build that had started keeps running in its container. Run the command again to follow it."
        with container.reserved(), explaining(f"Cannot run {job.selection.name} in its container", goes_on):
            container.prepare()
            return container.run()

    def shell(self, job: Job) -> int:
        cli = shutil.which("docker")
        if not cli:
            raise Refused("A prompt in a container needs the docker command.", "Install Docker's command line.")
        container = self._container(job)
        with container.reserved(), explaining("Cannot open the container"):
            container.prepare()
            return container.shell(cli)

    def clean(self, workspace: Workspace, images: bool) -> Iterator[str]:
        api, mine = Engine.connect(self.address).api, {"label": f"{OWNER}={owner_label(workspace.root)}"}
        with explaining("Cannot clean the engine"):
            for container in api.containers(all=True, filters=mine):
                _remove_container(api, container["Id"], places.work_root(workspace.root))
                yield f"container {container['Names'][0].lstrip('/')}"
            for volume in api.volumes(filters=mine)["Volumes"] or ():
                api.remove_volume(volume["Name"])
                yield f"volume {volume['Name']}"
            # An image that somebody derived from ours has our label too, but not our name.
            repository = workspace.config.tables.images.registry or "winchain"
            for image in api.images(filters={"label": context.LABEL}) if images else ():
                for tag in (tag for tag in image["RepoTags"] or () if tag.rpartition(":")[0] == repository):
                    try:
                        api.remove_image(tag)
                    except APIError as error:
                        warn(f"Kept {tag}: {error.explanation}")
                    else:
                        yield f"image {tag}"


def _put_files(api: Any, container: str, folder: str, paths: Sequence[Path]) -> None:
    with tempfile.TemporaryFile(dir=paths[0].parent) as archive:
        with tarfile.open(fileobj=archive, mode="w") as tar:
            for path in paths:
                tar.add(path, path.name)
                path.unlink()
        archive.seek(0)
        api.put_archive(container, folder, archive)


def _attach(api: Any, container: str, request: Mapping[str, object] | None) -> Any:
    """Attach to a container and then start it, so that no output is missed.

    Without a request, join the run that is going.
    """
    channel = api.attach_socket(container, {"stdin": int(bool(request)), "stdout": 1, "stderr": 1, "stream": 1})
    if request:
        api.start(container)
        getattr(channel, "_sock", channel).sendall(json.dumps(request).encode() + b"\n")
    return channel


def _remove_container(api: Any, container: str, work: Path) -> None:
    """Remove a container, after copying out any files that the user saved in it."""
    state = api.inspect_container(container)
    root = state["Config"]["Entrypoint"][-1].rpartition("/")[0]
    api.stop(container, timeout=0)
    places.prepare(work)
    (work / "runner.pyz").write_bytes(shipping.runner()[1])
    _put_files(api, container, root, [work / "runner.pyz"])
    with closing(_attach(api, container, {"do": "rescue"})) as channel:
        said = b"".join(block for _, block in frames_iter(channel, tty=False)).decode(errors="replace")
    name = state["Name"].lstrip("/")
    if api.wait(container)["StatusCode"]:
        raise Failed(
            f"Cannot tell whether {name} holds files of yours: {said}", f"To remove it anyway: docker rm {name}"
        )
    with suppress(NotFound):
        blocks, _ = api.get_archive(container, f"{root}/w/0/{KEPT}")
        saved = work / f"{KEPT}-{state['Id'][:12]}.tar"
        with saved.open("wb") as stream:
            stream.writelines(blocks)
        warn(f"{name} held files that may be yours. They are now in {saved}.")
    api.remove_container(container, force=True)


class _Container:
    def __init__(self, image: Image, job: Job, scratch: Path) -> None:
        self.image, self.job, self.scratch = image, job, scratch
        self.engine, self.api = image.engine, image.engine.api
        self.owner = owner_label(job.workspace.root)
        self.name = f"winchain-{job.selection.name}-{self.owner}"
        self.root = "C:/winchain" if image.context.system == "windows" else "/winchain"
        machines = job.machines(image.context.platform)
        folder, interpreter = runners_python.install(job.selection.pins, machines).folder, python.interpreter(machines)
        self.command = [f"{self.root}/tools/{folder}/{interpreter}", "-I", f"{self.root}/runner.pyz"]
        self.tail = b""

    def reserved(self) -> Any:
        return exclusive(self.scratch / "lock", f"Another run is using {self.name}.\nWait for it to end.")

    def _host_config(self) -> dict[str, Any]:
        settings, engine = self.image.wanted.container, self.engine
        config: dict[str, Any] = {"Memory": engine.memory(settings)}
        if engine.system == "windows":
            config["Isolation"] = engine.isolation(self.image.pins, settings)
            config |= {"CpuCount": engine.cpus(settings), "StorageOpt": {"size": settings.disk}}
            config |= {"Devices": [{"PathOnHost": _DIRECTX}]} if settings.gpu else {}
        else:
            config["NanoCpus"] = engine.cpus(settings) * 10**9
            config |= {"DeviceRequests": [{"Count": -1, "Capabilities": [["gpu"]]}]} if settings.gpu else {}
        if self.job.plan.environment.compiler_cache:  # outlives the container, which a new image replaces
            volume = {"Source": f"winchain-sccache-{self.owner}", "VolumeOptions": {"Labels": {OWNER: self.owner}}}
            config["Mounts"] = [{"Type": "volume", "Target": f"{self.root}/sccache", **volume}]
        return config

    def prepare(self) -> None:
        """Leave a stopped container that holds the runner, the plan and the source's changes."""
        config = self._host_config()
        made_for = digest(self.api.inspect_image(self.image.name)["Id"], config)
        state = None
        with suppress(NotFound):
            state = self.api.inspect_container(self.name)
        if state and state["Config"]["Labels"].get(OWNER) != self.owner:
            raise Refused(f"The container {self.name} is not winchain's.", "Rename or remove it.")
        if state and state["State"]["Running"]:
            say("An earlier run is still going in the container. Following it first.")
            self._stream(None)
        if state and state["Config"]["Labels"]["winchain.made-for"] != made_for:
            say("The image or its limits changed. Replacing the container.")
            _remove_container(self.api, self.name, places.work_root(self.job.workspace.root))
            state = None
        if not state:
            labels = {OWNER: self.owner, "winchain.made-for": made_for}
            streams = dict.fromkeys(("OpenStdin", "StdinOnce", "AttachStdin", "AttachStdout", "AttachStderr"), True)
            self.api.create_container_from_config(
                {"Image": self.image.name, "Entrypoint": self.command, "Labels": labels, "HostConfig": config}
                | streams,
                self.name,
            )
        plan, inbox = self.job.plan, self.scratch / "inbox.gz"
        listing, have = shipping.source_listing(self.job), {} if plan.clean else self._received()
        shipping.changes(listing, have).save(inbox, {"plan": plan, "base": manifests.fingerprint(have)})
        runner = self.scratch / "runner.pyz"
        runner.write_bytes(shipping.runner()[1])
        _put_files(self.api, self.name, self.root, [runner, inbox])
        write_json(self.scratch / "sent.json", listing.manifest())

    def _received(self) -> Mapping[str, str]:
        if not self._fetch("received.txt", mark := self.scratch / "received.txt"):
            return {}
        if manifests.fingerprint(sent := read_state(self.scratch / "sent.json")) == mark.read_text():
            return sent
        self._fetch("received.json", self.scratch / "sent.json")
        return read_state(self.scratch / "sent.json")

    def _fetch(self, name: str, into: Path) -> bool:
        try:
            blocks, _ = self.api.get_archive(self.name, f"{self.root}/w/0/{name}")
        except NotFound:
            return False
        with tempfile.TemporaryFile(dir=self.scratch) as archive:
            archive.writelines(blocks)
            archive.seek(0)
            with tarfile.open(fileobj=archive) as tar, into.open("wb") as stream:
                content = tar.extractfile(name)
                assert content
                shutil.copyfileobj(content, stream, 2**20)
        return True

    def _stream(self, request: Mapping[str, object] | None) -> int:
        try:
            with closing(_attach(self.api, self.name, request)) as channel:
                for _, block in frames_iter(channel, tty=False):
                    self.job.write(block)
                    self.tail = (self.tail + block)[-2000:]
            return int(self.api.wait(self.name)["StatusCode"])
        except KeyboardInterrupt:
            say("Stopping the container.")
            self.api.stop(self.name, timeout=2)
            raise

    def _collect(self, collect_only: bool) -> tuple[int, Result | None]:
        settings = self.image.wanted.container
        limits = {
            "WINCHAIN_MEMORY": self.engine.memory(settings),
            "WINCHAIN_CPUS": self.engine.cpus(settings),
        }
        variables = shipping.variables(self.job.plan, environment.NETWORK) | {k: str(v) for k, v in limits.items()}
        memo = self.scratch / "results.json"
        have = None if self.job.plan.command else shipping.results_manifest(self.job.results, memo)
        code = self._stream({"do": "container", "variables": variables, "have": have, "collect_only": collect_only})
        outbox = self.scratch / "outbox.gz"
        return code, shipping.unpack(outbox, self.job.results) if self._fetch(outbox.name, outbox) else None

    def run(self) -> Result:
        code, result = self._collect(collect_only=False)
        killed = self.api.inspect_container(self.name)["State"].get("OOMKilled") or code in _OUT_OF_MEMORY
        if not result:
            tail = self.tail.decode(errors="replace")
            with suppress(Failed):
                self._collect(collect_only=True)  # for the logs
            last = tail.strip().rpartition("\n")[2]
            result = Result("failed", str(failure(f"The container ended with exit code {code}", last)))
        if killed and result.status == "failed":
            limit = size(self.engine.memory(self.image.wanted.container))
            result.reason = (
                f"The container was killed (exit code {code}), most likely for using more than its {limit} of memory.\n"
                "Use fewer --jobs, or raise container.memory in the toolchain."
            )
        return result

    def shell(self, cli: str) -> int:
        with closing(_attach(self.api, self.name, {"do": "idle"})):
            passed = [f"--env={name}" for name in shipping.variables(self.job.plan, environment.NETWORK)]
            argv = [
                cli,
                "exec",
                "-it" if sys.stdin.isatty() else "-i",
                *passed,
                self.name,
                *self.command,
                "shell",
            ]
            try:
                return subprocess.call(argv, env=self.engine.cli_env)
            finally:
                self.api.stop(self.name, timeout=0)
