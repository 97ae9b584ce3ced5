"""A host, over WinRM and over SSH, whose cmd.exe, PowerShell 7, micromamba, Python, CMake and Ninja are Windows programs."""

import shlex
import shutil
import uuid
from contextlib import contextmanager
from types import SimpleNamespace

import psutil
import pytest

from tests.agent.test_steps import assert_gone
from tests.support import tools
from tests.support.sshd import Sshd
from tests.support.user import SCRIPT_RECIPE, WAIT
from tests.support.wsman import WinRM
from winchain.store import downloads
from winchain.targets.installing import descriptions

pytestmark = pytest.mark.wine
# Wine hands standard error even to a detached process, and a job would keep that pipe open.
LATE_ERRORS = ("sh", "-c", '"$@" 2>errors-$$; code=$?; cat errors-$$ >&2; exit $code', "-")


@contextmanager
def over_winrm(prefix, user, folder, tls, authority):
    with WinRM(folder, prefix.env, tls).running() as host:
        host.launch = lambda line, folder: (
            [*LATE_ERRORS, *prefix.argv(f"cmd.exe /C {line}", folder or "C:\\")],
            host.folder,
        )
        user.env["WINCHAIN_PASSWORD"] = host.users["builder"]
        yield f"winrm = '{host.url}'\nuser = 'builder'\nca = '{authority.file}'"
        host.drop_shells()


@contextmanager
def over_ssh(prefix, user, folder, *_):
    """OpenSSH for Windows starts its default shell as cmd.exe /c "COMMAND", in the folder where SFTP puts files."""
    variables = [
        f"{name}={value}" for name, value in prefix.env.items() if name.startswith(("WINE", "POWERSHELL", "LANG"))
    ]
    start = shlex.join(["env", *variables, *LATE_ERRORS, *map(str, prefix.argv("", f"Z:{folder}")[:-1])])
    (script := folder.with_suffix(".sh")).write_text(
        'case "$SSH_ORIGINAL_COMMAND" in *sftp-server*) exec $SSH_ORIGINAL_COMMAND;; esac\n'
        f'cd {folder}; exec {start} "cmd.exe /c \\"$SSH_ORIGINAL_COMMAND\\""'
    )
    with Sshd(folder, f"ForceCommand sh {script}").running() as sshd:
        yield f"ssh = 'lab'\nssh-config = '{sshd.config}'"


@pytest.fixture(params=[over_winrm, over_ssh])
def lab(request, prefix, user, site, tmp_path, tls, authority):
    name = f"a r00t {uuid.uuid4().hex[:4]}"
    tools.serve_from_store(site, "msvc", "python", "mkl", "cmake", "ninja", platform="win-64")
    site.pages[f"/{downloads.mirror_path(descriptions.MICROMAMBA)}"] = tools.micromamba("win-64").read_bytes()
    user.env["WINCHAIN_MIRROR"] = site.url
    with request.param(prefix, user, tmp_path / "lab", tls, authority) as keys:
        yield SimpleNamespace(root=prefix.c / name, table=f"[host.lab]\n{keys}\nroot = 'C:\\{name}'\n")
    shutil.rmtree(prefix.c / name, ignore_errors=True)


def a_job_outlives_its_caller_and_can_be_cancelled(user):
    user.write("scripted.py", SCRIPT_RECIPE)
    wait = WAIT.format(777)
    user.append(
        f'[project.slow]\nrecipe = "scripted:RECIPE"\ntoolchain = "t"\nsource.path = "src"\noptions.build = "{wait}"'
    )
    with user.start("winchain", "build", "slow", "--on", "lab") as process:
        assert "under way\n" in process.stdout
        process.kill()
    (job,) = (job for job in user.json("jobs", "--on", "lab")["jobs"] if job["state"] == "running")
    (step,) = (it for it in psutil.process_iter(["cmdline"]) if "time.sleep(777)" in " ".join(it.info["cmdline"] or ()))
    user.winchain("jobs", "--on", "lab", "--cancel", job["id"])
    assert_gone([step.pid])


def test_provision_and_then_the_demo_with_what_it_installed(lab, user, demo_with_msvc):
    demo_with_msvc(user).append(lab.table)
    user.winchain("provision", "t", "--on", "lab", "--yes")
    checks = {row["check"]: row["status"] for row in user.json("doctor", "t", "--on", "lab")["checks"]}
    assert {checks[name] for name in ("msvc", "python", "mkl", "cmake", "ninja", "long paths", "pending restart")} == {
        "ok"
    }
    assert user.json("test", "app", "--on", "lab")["tests"] == {"passed": 5, "failed": 0, "skipped": 0}
    assert "no work to do" in user.winchain("build", "app", "--on", "lab").out
    a_job_outlives_its_caller_and_can_be_cancelled(user)
    assert user.json("clean", "--on", "lab")["removed"]
    assert not list(lab.root.glob("w/*/build"))
