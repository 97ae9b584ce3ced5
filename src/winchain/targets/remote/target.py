"""The target for a host, which carries out plans as detached jobs."""

import secrets
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from winchain import terminal
from winchain.agent.runner import environment
from winchain.components import python, runner, toolchain
from winchain.components.facts import MachineFacts
from winchain.config.model import Host, Toolchain
from winchain.config.pins import Pin, digest
from winchain.config.versions import within
from winchain.errors import Refused
from winchain.files.disk import read_state, write_json
from winchain.files.ledger import Ledger, listed
from winchain.files.locks import exclusive
from winchain.files.manifests import Listing
from winchain.lock.workspace import Workspace
from winchain.plan import Plan, Result
from winchain.store import trees
from winchain.targets import shipping
from winchain.targets.installing import descriptions, licences, steps
from winchain.targets.remote import cloning
from winchain.targets.remote.runner import RemoteRunner
from winchain.targets.remote.ssh import Ssh
from winchain.targets.remote.transport import Transport, Write
from winchain.targets.remote.with_powershell import WithPowerShell
from winchain.targets.remote.with_sh import WithSh
from winchain.targets.target import Job, Target
from winchain.toolchain.description import Machines


def _transport(name: str, host: Host, root: Path) -> Transport:
    if host.ssh:
        return Ssh(name, host, root)
    from winchain.targets.remote.winrm import WinRM  # pywinrm is slow to load

    return WinRM(name, host, root)


class Remote(Target):
    runner: RemoteRunner  # once the host is known to have a Python

    def __init__(self, name: str, host: Host, root: Path) -> None:
        self.name, self.root, self.clones = name, root, host.clone
        self.transport = _transport(name, host, root)

    def close(self) -> None:
        self.transport.close()

    @property
    def owner(self) -> str:
        return f"{self.transport.user()} as {shipping.owner()}"

    @cached_property
    def _setup(self) -> WithPowerShell | WithSh:
        return WithPowerShell(self.transport) if self.transport.has_powershell() else WithSh(self.transport)

    @cached_property
    def facts(self) -> MachineFacts:
        return self._setup.facts(everything=False)

    def examine(self) -> MachineFacts:
        """Return the host's facts, including those that only doctor and provision need."""
        self.facts = self._setup.facts(everything=True)
        return self.facts

    def platform(self, wanted: Toolchain, pins: Mapping[str, Pin]) -> str:
        return self.facts.platform

    def shell(self, job: Job) -> int:
        raise Refused("winchain opens no prompt on a host.", "Log in there, and run `winchain shell --on local`.")

    def clean(self, workspace: Workspace, images: bool) -> Iterator[str]:
        for folder, kept in self.ask("clean", owner=self.owner):
            if kept:
                terminal.warn(f"Kept these files on {self.name}, which may be yours:{listed(Path(), kept)}")
            yield f"{folder} on {self.name}"

    def _use_python(self, folder: str) -> None:
        name, code = shipping.runner()
        if name not in self.facts.runners:
            self._setup.place(self.facts, {name: code})
            self.facts = replace(self.facts, runners=[name])
        machines = Machines(self.facts.platform)
        path = f"tools/{folder}/{python.interpreter(machines)}"
        self.runner = RemoteRunner(
            self.transport, self.facts.root, path.replace("/", "\\") if machines.on_windows else path
        )

    def ask(self, verb: str, **request: object) -> list[Any]:
        """Send a request to the runner, with any Python that the host has.

        A host that winchain has never built on gives no answers.
        """
        folders = [
            folder
            for folder in self.facts.tools
            if folder.startswith("python-") and within(folder.split("-")[1], runner.VERSIONS)
        ]
        if not folders:
            return []
        self._use_python(folders[-1])
        return list(self.runner.ask(verb, **request))

    def install(
        self,
        changes: steps.Installation,
        offline: bool,
        scratch: Path,
        out: Ledger,
    ) -> Result:
        """Install the runner's Python first, and with that the others."""
        pins, machines = changes.pins, changes.machines
        interpreter = runner.install(pins, machines)
        others = [install for install in changes.installs if install != interpreter]
        brought = [other for other in others if other.tree or not self._setup.downloads_itself]
        downloaded = [other for other in others if other not in brought]
        for install in (install for install in (interpreter, *brought) if install.folder not in self.facts.tools):
            size = sum(file.size or 0 for file in install.files)
            title = "Python" if install is interpreter else install.name
            terminal.say(f"Sending {title} {install.version}" + (f" ({terminal.size(size)})" if size else ""))
            self._setup.install_from_store(self.facts, install, pins, machines, offline)
        self._use_python(interpreter.folder)
        if not (downloaded or changes.commands):
            return Result()
        plan = steps.plan(replace(changes, installs=downloaded), self.facts)
        nothing = partial(Listing, scratch, (), scratch / "nothing.json")
        return self._job(plan, nothing, descriptions.addresses(downloaded, offline), scratch, out)

    def run(self, job: Job) -> Result:
        pins, machines = job.selection.pins, job.machines(self.facts.platform)
        scratch = job.scratch / f"on-{self.name}"
        plan = job.plan if job.source else replace(job.plan, steps=[*cloning.steps(job), *job.plan.steps])
        with exclusive(scratch / "lock", f"Another run of this project is using {self.name}.\nWait for it to end."):
            unpackable = [install for install in toolchain.installs(pins, machines) if install.kind != "installer"]
            for install in unpackable:
                if install.tree:
                    trees.verify(install.tree, install.name)
            absent = [install for install in unpackable if install.folder not in self.facts.tools]
            licences.require((install.name for install in absent), job.flags.accept_licenses)
            result = self.install(steps.Installation(absent, pins, machines), job.flags.offline, scratch, job.results)
            if result.status != "passed":
                return result
            source = partial(shipping.source_listing, job)
            return self._job(plan, source, shipping.variables(plan), scratch, job.results, job.write, job.facts.state)

    def _job(
        self,
        plan: Plan,
        source: Callable[[], Listing],
        variables: Mapping[str, str],
        scratch: Path,
        out: Ledger,
        write: Write = terminal.to_screen,
        state: str = "",
    ) -> Result:
        """Run a plan as a job.

        Its name is saved before the host hears it, so that the same request always finds it again.
        """
        pending = scratch / f"{plan.project}.pending"
        request = digest(plan, state, environment.passed_inputs(plan.variables), length=32)
        known = read_state(pending)
        again = known.get("request") == request
        if not again:
            write_json(pending, known := {"request": request, "id": secrets.token_hex(4)})
        name = known["id"]
        try:
            if again and any(job["id"] == name and job["state"] != "waiting" for job in self.runner.ask("jobs")):
                terminal.say(f"Picking up job {name} on {self.name}, which this same request started.")
            else:
                self._start(name, plan, source, variables, scratch)
            result = self.attach(name, scratch, out, write, with_files=not plan.command)
        except KeyboardInterrupt as interrupt:
            if interrupt.args != ("SIGHUP",):  # a closed terminal leaves the build running
                self.cancel(name)
                pending.unlink()
            raise
        pending.unlink()
        return result

    def _start(
        self, name: str, plan: Plan, source: Callable[[], Listing], variables: Mapping[str, str], scratch: Path
    ) -> None:
        work = digest(self.owner, str(self.root), plan.project)
        facts = {
            "id": name,
            "owner": self.owner,
            "project": plan.project,
            "work": work,
            "phase": "run" if plan.command else plan.steps[-1].phase if plan.steps else "build",
            "artifacts": plan.artifacts,
            "source": self.runner.send(source, work, scratch / f"{plan.project}.sent", plan.clean),
        }
        self.runner.ask("start", facts=facts, plan=plan, variables=variables)
        terminal.say(f"Started job {name} on {self.name}.")

    def attach(
        self, name: str, scratch: Path, out: Ledger, write: Write = terminal.to_screen, with_files: bool = True
    ) -> Result:
        self.runner.stream(write, do="follow", job=name)
        have = shipping.results_manifest(out, scratch / "results.json") if with_files else None
        packed = self.runner.ask("results", job=name, have=have)
        self.runner.fetch(packed, outbox := scratch / "outbox.gz")
        result = shipping.unpack(outbox, out)
        assert result
        return result

    def cancel(self, name: str) -> None:
        self.close()  # the interrupted request has left the connection in an unknown state
        if any(job["id"] == name for job in self.runner.ask("jobs")):
            self.runner.ask("cancel", job=name)
            terminal.say(f"Cancelled job {name} on {self.name}.")
