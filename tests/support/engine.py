"""A Docker Engine API server, after https://docs.docker.com/reference/api/engine/version/v1.44/.

An image or a container is a folder that stands for /winchain, and its processes are real ones on this machine.
As a Linux engine it really runs each RUN. As a Windows engine it only notes what each would install.
"""

import hashlib
import io
import json
import os
import re
import shutil
import signal
import struct
import subprocess
import sys
import tarfile
import tempfile
import threading
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import parse_qsl, unquote, urlsplit

import psutil
from dockerfile_parse import DockerfileParser

from tests.support.web import Handler, Server

PROXY_ARGUMENTS = {"HTTP_PROXY", "HTTPS_PROXY", "FTP_PROXY", "NO_PROXY", "ALL_PROXY"}


class Refusal(Exception):
    pass


def _clone(source, target):
    """Installed tools are shared with the layer that made them."""
    (target / "tools").mkdir(parents=True)
    for path in source.iterdir() if source else ():
        if path.is_file():
            shutil.copy(path, target)
    for tool in source.glob("tools/*/") if source else ():
        (target / "tools" / tool.name).symlink_to(tool.resolve())


def _labelled(things, query):
    wanted = json.loads(query.get("filters", "{}")).get("label", [])
    return [it for it in things if all(any(w in (k, f"{k}={v}") for k, v in it.labels.items()) for w in wanted)]


class Api(Handler):
    def handle_request(self):
        url = urlsplit(self.path)
        self.query, path = dict(parse_qsl(url.query)), re.sub(r"^/v[\d.]+", "", unquote(url.path))
        self.body = self.read_body()
        for pattern, method in ROUTES:
            if match := re.fullmatch(pattern, f"{self.command} {path}"):
                self.server.calls.append(method.__name__)
                try:
                    if fault := self.server.faults.get(method.__name__):
                        raise ConnectionResetError if fault == "hang up" else Refusal(500, fault)
                    answer = method(self, *match.groups())
                except Refusal as refusal:
                    answer = refusal.args[0], {"message": refusal.args[1]}
                if answer:
                    body = json.dumps(answer[1]).encode() if answer[0] != 204 and self.command != "HEAD" else b""
                    self.reply(answer[0], body, {"Content-Type": "application/json", "Api-Version": "1.44"})
                return
        self.reply(404, b'{"message": "page not found"}')

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = handle_request

    def read_body(self):
        body = tempfile.SpooledTemporaryFile(2**20)  # noqa: SIM115
        body.write(self.rfile.read(int(self.headers.get("Content-Length", 0))))
        while self.headers.get("Transfer-Encoding") == "chunked":
            length = int(self.rfile.readline(), 16)
            body.write(self.rfile.read(length))
            self.rfile.readline()
            if not length:
                break
        body.seek(0)
        return body

    def chunks(self, blocks, headers=None):
        self.send_response(200)
        for name, value in {"Transfer-Encoding": "chunked", **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        for block in blocks:
            data = block if isinstance(block, bytes) else json.dumps(block).encode() + b"\r\n"
            self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
        self.wfile.write(b"0\r\n\r\n")

    def hijack(self):
        self.wfile.write(
            b"HTTP/1.1 101 UPGRADED\r\nContent-Type: application/vnd.docker.multiplexed-stream\r\n"
            b"Connection: Upgrade\r\nUpgrade: tcp\r\n\r\n"
        )
        self.close_connection = True

    def feed(self, process):
        with suppress(OSError, ValueError):
            while block := self.rfile.read1():
                process.stdin.write(block)
        process.stdin.close()

    def find(self, kind, name):
        if name not in (things := getattr(self.server, kind)):
            raise Refusal(404, f"No such {kind[:-1]}: {name}")
        return things[name]

    def version(self):
        return 200, {"ApiVersion": "1.44", "Version": "25.0.0", "Os": self.server.system, "Arch": "amd64"}

    def info(self):
        engine = self.server
        return 200, {
            "OSType": engine.system,
            "OSVersion": f"10.0.{engine.build}",
            "NCPU": 2,
            "MemTotal": 2**34,
        }

    def inspect_image(self, name):
        return 200, {"Id": self.find("images", re.sub(r":[\w.-]+@", "@", name)).id}

    def list_images(self):
        images = self.server.images
        named = [(it, [name]) for name, it in images.items()]
        steps = [(it, None) for it in self.server.layers.values()] if self.query.get("all") == "1" else []
        return 200, [
            {"Id": it.id, "ParentId": getattr(it, "parent", ""), "Created": 0, "Labels": it.labels, "RepoTags": tags}
            for it, tags in (*named, *steps)
            if _labelled([it], self.query)
        ]

    def remove_image(self, name):
        if any(container.image is self.find("images", name) for container in self.server.containers.values()):
            raise Refusal(409, "conflict: a container is using its referenced image")
        del self.server.images[name]
        return 200, []

    def pull(self):
        tag, engine = self.query["tag"], self.server
        name = f"{self.query['fromImage']}{'@' if ':' in tag else ':'}{tag}"
        if name.startswith("registry.") and name not in engine.registry:
            raise Refusal(404, f"manifest for {name} not found: manifest unknown")
        engine.images[name] = engine.registry.get(name) or SimpleNamespace(id=name, folder=None, labels={})
        self.chunks([{"status": "Pull complete", "id": "0"}])

    def push(self, name):
        name, denied = f"{name}:{self.query['tag']}", self.server.faults.get("push stream")
        self.server.registry |= {} if denied else {name: self.find("images", name)}
        self.chunks([{"errorDetail": {"message": denied}, "error": denied} if denied else {"status": "Pushed"}])

    def build(self):
        self.server.builds.append(self.query)
        self.chunks(self.build_steps())

    def build_steps(self):
        engine, arguments = self.server, json.loads(self.query.get("buildargs", "{}"))
        with tarfile.open(fileobj=self.body) as tar:
            files = {member.name: tar.extractfile(member).read() for member in tar}
        parser = DockerfileParser(fileobj=io.BytesIO(files["Dockerfile"]))
        env = {name: value for name, value in arguments.items() if name.upper() in PROXY_ARGUMENTS}
        key, folder, labels, account = "", None, {}, engine.base_account
        for step in (step for step in parser.structure if step["instruction"] != "COMMENT"):
            verb, value = step["instruction"], step["value"]
            yield {"stream": f"Step : {verb} {value}\n"}
            if verb == "FROM" and value in engine.layers:
                key, folder, labels = value, engine.layers[value].folder, engine.layers[value].labels
                continue
            labels = labels | dict(re.findall(r'(\S+)="(.*?)"', value) if verb == "LABEL" else ())
            env |= {value: arguments[value]} if verb == "ARG" and value in arguments else {}
            account = value if verb == "USER" else account
            copied = files[value.split()[0]] if verb == "COPY" else arguments.get(value, "").encode()
            parent, key = key, hashlib.sha256(f"{key}{verb}{value}".encode() + copied).hexdigest()
            layer = engine.folder / key[:12]
            if key not in engine.layers:
                shutil.rmtree(layer, ignore_errors=True)
                _clone(folder, layer)
                if verb == "COPY":
                    (layer / value.split()[0]).write_bytes(copied)
                if verb == "RUN" and (problem := (yield from self.run_step(json.loads(value), layer, env, account))):
                    yield {"errorDetail": {"message": problem}, "error": problem}
                    return
                engine.layers[key] = SimpleNamespace(id=key, parent=parent, folder=layer, labels=labels)
            folder = layer
        engine.images[self.query["t"]] = engine.layers[key]
        yield {"aux": {"ID": f"sha256:{key}"}}

    def run_step(self, argv, layer, env, account):
        engine, description = self.server, json.loads((layer / argv[-1]).read_text())
        engine.installed.append(description["name"])
        if fault := engine.faults.get(f"RUN {description['name']}"):
            if fault == "hang up":
                raise ConnectionResetError
            return fault
        if account not in ("0", "root"):  # WORKDIR and COPY make files that belong to root
            return f"The command '{argv[0]}' returned a non-zero code: 1"
        if engine.system == "linux":
            done = subprocess.run(argv, cwd=layer, env=engine.env | env, capture_output=True, text=True, check=False)
            yield {"stream": done.stdout + done.stderr}
            return done.returncode and f"The command '{argv[0]}' returned a non-zero code: {done.returncode}"
        if folder := description["tools"].get(description["name"]):
            (layer / "tools" / folder).mkdir()
            (layer / "tools" / folder / ".winchain-installed").touch()
            for name in ("python", "python.exe") * (description["name"] == "python"):
                (layer / "tools" / folder / name).symlink_to(os.path.realpath(sys.executable))
        return None

    def create(self):
        engine, config = self.server, json.load(self.body)
        name = self.query.get("name") or f"c{len(engine.calls)}"
        if name in engine.containers:
            raise Refusal(409, "Conflict. The container name is already in use")
        image = self.find("images", re.sub(r":[\w.-]+@", "@", config["Image"]))
        _clone(image.folder, folder := Path(tempfile.mkdtemp(dir=engine.folder)))
        engine.containers[name] = SimpleNamespace(
            name=name,
            image=image,
            config=config,
            labels=config.get("Labels") or {},
            folder=folder,
            process=None,
        )
        for mount in config["HostConfig"].get("Mounts", ()):
            engine.volumes[mount["Source"]] = SimpleNamespace(
                name=mount["Source"], labels=mount["VolumeOptions"]["Labels"]
            )
        vars(engine.containers[name]).update(listeners=[], log=b"", started=threading.Event(), oom=False, pump=None)
        return 201, {"Id": name, "Warnings": []}

    def list_containers(self):
        return 200, [
            {"Id": it.name, "Names": [f"/{it.name}"]} for it in _labelled(self.server.containers.values(), self.query)
        ]

    def running(self, container):
        return bool(container.pump) and container.pump.is_alive()

    def inspect(self, name):
        container = self.find("containers", name)
        state = {"Running": self.running(container), "OOMKilled": container.oom}
        return 200, {
            "Id": name,
            "Name": f"/{name}",
            "State": state,
            "Config": container.config | {"Labels": container.labels, "Tty": False},
        }

    def spawn(self, container, argv, env=()):
        argv = [re.sub(r"^(C:)?/winchain", str(container.folder), word) for word in argv]
        if "AvailableFreeSpace" in argv[-1] and self.server.free_disk:
            argv = ["echo", str(self.server.free_disk)]
        env = self.server.env | dict(entry.split("=", 1) for entry in env or ())
        pipes = {
            "stdin": subprocess.PIPE,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.STDOUT,
            "bufsize": 0,
        }
        return subprocess.Popen(argv, cwd=container.folder, env=env, preexec_fn=self.server.limits, **pipes)

    def start(self, name):
        container = self.find("containers", name)
        try:
            container.oom, container.process = False, self.spawn(container, container.config["Entrypoint"])
        except FileNotFoundError as error:
            raise Refusal(
                400, f'OCI runtime create failed: exec: "{error.filename}": executable file not found in $PATH'
            ) from None

        def pump():
            while block := container.process.stdout.read(2**16):
                frame = struct.pack(">BxxxL", 1, len(block)) + block
                container.log += frame
                for listener in list(container.listeners):
                    with suppress(OSError):
                        listener.connection.sendall(frame)
                self.server.on_output(container, block)
            container.process.wait()
            container.started.clear()
            hang_up(container)

        container.pump = threading.Thread(target=pump, daemon=True)
        container.pump.start()
        container.started.set()
        return 204, None

    def attach(self, name):
        container, self.detached = self.find("containers", name), threading.Event()
        container.listeners.append(self)
        self.hijack()
        if self.query.get("stdin") == "1" and container.started.wait(30):
            self.feed(container.process)
        self.detached.wait()

    def wait(self, name):
        container = self.find("containers", name)
        container.pump.join()
        code = container.process.returncode
        return 200, {"StatusCode": code if code >= 0 else 128 - code}

    def logs(self, name):
        self.reply(200, self.find("containers", name).log)

    def stop(self, name):
        kill(container := self.find("containers", name))
        if container.pump:
            container.pump.join()
        return 204, None

    def remove(self, name):
        if self.running(self.find("containers", name)) and self.query.get("force", "").lower() not in (
            "1",
            "true",
        ):
            raise Refusal(409, "You cannot remove a running container")
        self.stop(name)
        shutil.rmtree(self.server.containers.pop(name).folder)
        return 204, None

    def inside(self, name):
        container = self.find("containers", name)
        if self.running(container) and container.config["HostConfig"].get("Isolation") == "hyperv":
            raise Refusal(500, "filesystem operations against a running Hyper-V container are not supported")
        path = Path(re.sub(r"^(C:)?/winchain", str(container.folder), self.query["path"]))
        if not path.exists():
            raise Refusal(404, f"Could not find the file {self.query['path']} in container {name}")
        return path

    def put_archive(self, name):
        with tarfile.open(fileobj=self.body) as tar:
            tar.extractall(self.inside(name), filter="data")
        return 200, None

    def get_archive(self, name):
        path = self.inside(name)
        with tempfile.TemporaryFile() as archive:
            with tarfile.open(fileobj=archive, mode="w") as tar:
                tar.add(path, path.name)
            archive.seek(0)
            self.chunks(iter(lambda: archive.read(2**20), b""), {"X-Docker-Container-Path-Stat": "e30="})

    def create_exec(self, name):
        self.server.execution = SimpleNamespace(container=self.find("containers", name), config=json.load(self.body))
        return 201, {"Id": "e"}

    def start_exec(self):
        execution = self.server.execution
        execution.process = self.spawn(execution.container, execution.config["Cmd"], execution.config.get("Env"))
        self.hijack()
        threading.Thread(target=self.feed, args=(execution.process,), daemon=True).start()
        while block := execution.process.stdout.read(2**16):
            self.wfile.write(struct.pack(">BxxxL", 1, len(block)) + block)

    def inspect_exec(self):
        return 200, {"Running": False, "ExitCode": self.server.execution.process.wait()}

    def volumes(self):
        return 200, {"Volumes": [{"Name": it.name} for it in _labelled(self.server.volumes.values(), self.query)]}

    def remove_volume(self, name):
        mounts = (it.config["HostConfig"].get("Mounts", ()) for it in self.server.containers.values())
        if any(mount["Source"] == name for each in mounts for mount in each):
            raise Refusal(409, f"remove {name}: volume is in use")
        del self.server.volumes[name]
        return 204, None


ROUTES = [
    (r"(?:GET|HEAD) /(?:version|_ping)", Api.version),
    (r"GET /info", Api.info),
    (r"GET /volumes", Api.volumes),
    (r"DELETE /volumes/(.+)", Api.remove_volume),
    (r"GET /images/json", Api.list_images),
    (r"GET /images/(.+)/json", Api.inspect_image),
    (r"POST /images/create", Api.pull),
    (r"POST /images/(.+)/push", Api.push),
    (r"DELETE /images/(.+)", Api.remove_image),
    (r"POST /build", Api.build),
    (r"GET /containers/json", Api.list_containers),
    (r"POST /containers/create", Api.create),
    (r"GET /containers/(.+)/json", Api.inspect),
    (r"GET /containers/(.+)/logs", Api.logs),
    (r"POST /containers/(.+)/start", Api.start),
    (r"POST /containers/(.+)/attach", Api.attach),
    (r"POST /containers/(.+)/wait", Api.wait),
    (r"POST /containers/(.+)/stop", Api.stop),
    (r"PUT /containers/(.+)/archive", Api.put_archive),
    (r"GET /containers/(.+)/archive", Api.get_archive),
    (r"POST /containers/(.+)/exec", Api.create_exec),
    (r"DELETE /containers/(.+)", Api.remove),
    (r"POST /exec/e/start", Api.start_exec),
    (r"GET /exec/e/json", Api.inspect_exec),
]


def hang_up(container):
    while container.listeners:
        listener = container.listeners.pop()
        with suppress(OSError):
            listener.connection.shutdown(2)
        listener.detached.set()


def starve(container):
    """The kernel ends the largest process, which is the step, and the runner lives on."""
    container.oom = True
    children = psutil.Process(container.process.pid).children()
    next(child for child in children if "runner.guard" not in " ".join(child.cmdline())).kill()


def kill(container):
    """A container's processes end together."""
    with suppress(psutil.NoSuchProcess):
        if container.process and container.process.poll() is None:
            top = psutil.Process(container.process.pid)
            for process in (top, *top.children(recursive=True)):
                process.send_signal(signal.SIGKILL)


class Engine(Server):
    def __init__(self, folder, system="windows", env=None, tls=None):
        super().__init__(Api, tls)
        folder.mkdir()
        self.folder, self.system, self.build = folder, system, 20348
        self.env = env or {"PATH": "/usr/bin:/bin"}
        self.free_disk = 10**12 if system == "windows" else None
        self.images, self.containers, self.registry, self.faults = {}, {}, {}, {}
        self.layers, self.installed, self.builds, self.calls = {}, [], [], []
        self.on_output = lambda container, block: None
        self.limits, self.volumes, self.base_account = None, {}, "root"
        self.address = f"tcp://127.0.0.1:{self.server_port}"
