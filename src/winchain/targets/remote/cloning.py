"""The steps by which a host with `clone = true` gets a git source for itself."""

from winchain.plan import Step
from winchain.store import git
from winchain.targets.target import Job


def steps(job: Job) -> list[Step]:
    address, pin = job.selection.project.source.git or "", job.selection.source
    assert pin and pin.commit
    if "git" not in job.selection.pins or not (git.is_remote(address) or "://" in address):
        raise job.selection.project.place.refuse(
            "a host with clone = true needs git in the toolchain, and a git address that it can reach.",
            'Add git = "*" to the toolchain, or remove clone from the host.',
        )
    commands = {
        "git-init": ["init", "--quiet"],
        "git-origin": ["config", "remote.origin.url", address],
        "git-fetch": ["fetch", "--depth=1", "--no-recurse-submodules", "origin", pin.commit],
        "git-checkout": ["-c", "core.autocrlf=false", "checkout", "--force", "--detach", pin.commit],
        "git-submodules": ["-c", "core.autocrlf=false", "submodule", "update", "--init", "--recursive", "--force"],
    }
    return [
        Step(
            name,
            ["git", *argv],
            "configure",
            "@{source}",
            {"GIT_TERMINAL_PROMPT": "0"},
            "on-change",
            remove=[f"@{{source}}/.git/{lock}.lock" for lock in ("index", "shallow", "config", "HEAD")],  # after a kill
            makes=["@{source}/.git"],
        )
        for name, argv in commands.items()
    ]
