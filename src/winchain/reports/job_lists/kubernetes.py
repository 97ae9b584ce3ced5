"""One Job per cell, in the cell's own image, for a cluster's Windows nodes."""

from collections.abc import Sequence
from typing import Any

from winchain.components import python, toolchain, windows
from winchain.config.model import Config
from winchain.errors import Refused, Unreachable
from winchain.lock import gaps
from winchain.reports.job_lists.cells import Cell
from winchain.reports.job_lists.formats import allowed_name, requirement
from winchain.store import git
from winchain.terminal import warn, without_secrets


def _origin(config: Config) -> tuple[str, str, str]:
    """Return the repository, its commit, and the folder of toolchains.toml in it."""
    asked = (("remote", "get-url", "origin"), ("rev-parse", "HEAD"), ("rev-parse", "--show-prefix"))
    try:
        address, commit, prefix = (git.run(*words, cwd=config.root).strip() for words in asked)
    except Unreachable:
        raise Refused(
            "The Jobs clone this repository, which has no origin or no commit.", "Commit, and push it."
        ) from None
    return without_secrets(address).replace("***@", "") if address.startswith("http") else address, commit, prefix


def _job(cell: Cell, config: Config, address: str, commit: str, prefix: str) -> dict[str, Any]:
    selection = cell.selection
    if not (cell.image and "git" in selection.pins and config.tables.images.registry):
        raise Refused(
            f"{cell.name} cannot run in a cluster.",
            'Its toolchain needs windows and git = "*", and toolchains.toml needs [images] with a registry.',
        )
    image = cell.image_context()
    missing = gaps.in_pins(selection.pins, image.platform)
    if missing:
        raise Refused(
            f"The image of {cell.name} has no final name: {next(iter(missing.values()))}.",
            "Run `winchain lock` while connected.",
        )
    machines = toolchain.machines(selection.toolchain, image.platform)
    drive = "C:" if machines.on_windows else ""
    tools = {install.name: f"{drive}/winchain/tools/{install.folder}" for install in image.installs}
    interpreter, client = (
        f"{tools['python']}/{python.interpreter(machines)}",
        f"{tools['git']}/{'cmd' if drive else 'bin'}/git",
    )
    clone, limits = f"{drive}/j/r", selection.toolchain.container
    env = {"WINCHAIN_CACHE": f"{drive}/winchain", "WINCHAIN_WORK": f"{drive}/w", "PYTHONPATH": f"{drive}/j/p"}
    env["PATH"] = client.rpartition("/")[0] + (";C:/Windows/System32" if drive else ":/usr/bin:/bin")

    def container(name: str, *argv: str, folder: str = f"{clone}/{prefix}") -> dict[str, Any]:
        return {
            "name": name,
            "image": f"{config.tables.images.registry}:{image.tag}",
            "command": [word.replace("$", "$$") for word in argv],
            "workingDir": folder,
            "env": [{"name": key, "value": value} for key, value in env.items()],
            "envFrom": [{"secretRef": {"name": "winchain", "optional": True}}],
            "volumeMounts": [{"name": "job", "mountPath": f"{drive}/j"}],
        }

    test = container("test", interpreter, "-m", "winchain", "test", cell.name, "--on", "local", "--locked", "--json")
    memory = (limits.memory or "16G").upper().replace(" ", "").removesuffix("B") + "i"
    test["resources"] = {"limits": {"memory": memory, "cpu": str(limits.cpus or 4)}}
    test["env"] += [
        {"name": name, "valueFrom": {"resourceFieldRef": {"resource": resource}}}
        for name, resource in (("WINCHAIN_MEMORY", "limits.memory"), ("WINCHAIN_CPUS", "limits.cpu"))
    ]
    # A Windows container's own disk has 20 GB: https://kubernetes.io/docs/concepts/storage/windows-storage/
    volumes: list[dict[str, Any]] = [{"name": "job", "emptyDir": {}}, {"name": "work", "emptyDir": {}}]
    test["volumeMounts"].append({"name": "work", "mountPath": env["WINCHAIN_WORK"]})
    claim = config.tables.ci.results_claim
    if claim:
        volumes.append({"name": "results", "persistentVolumeClaim": {"claimName": claim}})
        test["volumeMounts"].append({"name": "results", "mountPath": f"{clone}/{prefix}dist"})
    nodes = {"kubernetes.io/os": image.system} | {
        f"winchain/{allowed_name(need, r'[^A-Za-z0-9-]', '-', 63)}": "true" for need in cell.needs
    }
    if drive:
        nodes["node.kubernetes.io/windows-build"] = f"10.0.{windows.build_of(selection.pins['windows'].version)}"
    pod = {
        "restartPolicy": "Never",
        "os": {"name": image.system},
        "nodeSelector": nodes,
        "volumes": volumes,
        "initContainers": [
            container("clone", client, "clone", "--no-checkout", "--", address, clone, folder=f"{drive}/j"),
            container("checkout", client, "checkout", "--detach", commit, folder=clone),
            container("submodules", client, "submodule", "update", "--init", "--recursive", folder=clone),
            container(
                "install", interpreter, "-m", "pip", "install", "--target", env["PYTHONPATH"], requirement(config)
            ),
        ],
        "containers": [test],
    }
    metadata = {
        "name": allowed_name(f"{commit[:7]}-{cell.name}", r"[^a-z0-9-]", "-", 63),
        "labels": {"app.kubernetes.io/managed-by": "winchain"},
    }
    return {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": metadata,
        "spec": {"backoffLimit": 0, "template": {"spec": pod}},
    }


def jobs(cells: Sequence[Cell], config: Config, images: bool) -> dict[str, Any]:
    origin = _origin(config)
    if not config.tables.ci.results_claim:
        warn('The results will only be in each pod\'s log. To keep them, add results-claim = "NAME" to [ci].')
    return {"apiVersion": "v1", "kind": "List", "items": [_job(cell, config, *origin) for cell in cells]}
