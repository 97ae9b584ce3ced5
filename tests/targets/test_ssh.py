"""SSH hosts, against a real sshd."""

import itertools
import json
import os
import random
import shutil
import signal

import pytest

from tests.agent.test_steps import AWKWARD, FAMILY, assert_gone, pids_in
from tests.recipes.test_libraries import needing
from tests.recipes.test_wheels import extension, wheel_of
from tests.support import tools
from tests.support.repositories import commit
from tests.support.sshd import Relay, Sshd, new_key, program
from tests.support.user import User, seeds
from tests.support.windows import pretend_installed
from tests.targets.test_winrm import BUILD, LOG

pytestmark = pytest.mark.linux
NAMES = "import json, os, sys; print(json.dumps([sys.argv[1:], sorted(os.listdir(os.environ['SOURCE']))]), os.environ['A_TOKEN'])"


@pytest.fixture
def sshd(user, tmp_path, request):
    settings = ""
    if getattr(request, "param", "").startswith("powershell"):
        # Like 5.1 behind OpenSSH for Windows, this PowerShell never gets what is sent to its standard input.
        variables = " ".join(f"{name}={value}" for name, value in tools.powershell().items())
        shell = f'env {variables} pwsh -NoProfile -c "$SSH_ORIGINAL_COMMAND"'
        sftp = "exit 1" if request.param == "powershell whose sftp does not start" else "$SSH_ORIGINAL_COMMAND"
        cases = f"*sftp-server*) {sftp};; *EncodedCommand*) {shell} </dev/null;; *) {shell};;"
        settings = f'ForceCommand case "$SSH_ORIGINAL_COMMAND" in {cases} esac'
    if getattr(request, "param", "") == "stuck":
        settings = "ForceCommand sleep 20"
    if getattr(request, "param", "") == "chatty":
        settings = 'ForceCommand printf "Welcome!"; eval "$SSH_ORIGINAL_COMMAND"'
    user.env["WINCHAIN_RECONNECT_SECONDS"] = 20
    if not (shutil.which("ssh") and shutil.which("sftp")):
        user.env["PATH"] = f"{os.environ['PATH']}:{program('ssh').parent}"
    with Sshd(
        tmp_path / "sshd", settings, sftp=getattr(request, "param", "") != "powershell without sftp"
    ).running() as server:
        yield server


def project(user, sshd, **options):
    """The host has a Python already, which spares each test its upload."""
    if "[host.lab1]" not in user.with_python(**options).text:
        user.append(sshd.table())
    pretend_installed(user.root, "t", "linux-64", sshd.root / "tools")
    return user


@pytest.mark.long
def test_the_demo_is_provisioned_proved_built_and_tested_on_a_host_that_has_nothing(user, sshd):
    sshd.root = sshd.folder / "winchain"
    user.like_repository(sshd.table())
    if not os.geteuid():  # then its home is that folder, and the default root will do
        user.edit(f'root = "{sshd.root}"', "")

    def status():
        return {row["check"]: row["status"] for row in user.json("doctor", "host", "--on", "lab1")["checks"]}

    assert status()["gcc"] == "warn"
    assert "Sending gcc 15.2" in user.invoke("provision", "host", "--on", "lab1", "--yes").out
    assert set(status().values()) == {"ok"}
    assert [row["status"] for row in user.json("prove", "host", "--on", "lab1")["proofs"]] == ["passed"] * 4
    assert "5 passed, 0 failed" in user.nox("-s", "test-demo-host", "--", "--on", "lab1").out
    assert (user.root / "dist/demo-host/install/bin/ridge-tests").stat().st_mode & 0o100
    again = user.winchain("build", "demo-host", "--on", "lab1").out
    assert "Sending 0 of 4 files" in again
    assert "no work to do" in again
    user.winchain("clean", "--on", "lab1")
    assert list(sshd.root.glob("w/*")) == []


@pytest.mark.parametrize("sshd", ["sh", "powershell", "chatty"], indirect=True)
def test_awkward_words_and_names_arrive_unchanged_under_each_shell(user, sshd):
    project(user, sshd, project='pass-env = ["A_TOKEN"]', build=NAMES, words=AWKWARD).env["A_TOKEN"] = "s3cr3t-value"
    for name in (names := sorted(word for word in AWKWARD if word)):
        user.write(f"src/{name}", bytes(range(256)))
    assert f"{json.dumps([AWKWARD, names])} ***" in user.winchain("build", "app", "--on", "lab1").out
    files = [
        path for top in (user.root, sshd.root / "w", sshd.root / "jobs") for path in top.rglob("*") if path.is_file()
    ]
    assert b"s3cr3t" not in b"".join(path.read_bytes() for path in files)


@pytest.mark.long
@pytest.mark.parametrize("sshd", ["powershell"], indirect=True)
def test_powershell_gets_python_by_sftp_through_a_cut_and_nothing_stays_behind(user, sshd):
    sshd.root, sent, points = sshd.folder / "winchain", [0], [5_000_000]
    user.with_python().append(sshd.table())

    def trouble(block, to_server):
        sent[0] += len(block) if to_server else 0
        return points and sent[0] >= points[0] and points.pop(0) and "cut"

    with Relay(sshd.port, trouble).running() as relay:
        user.edit('ssh = "lab"', f'ssh = "lab:{relay.port}"')
        assert "Sending Python" in user.winchain("build", "app", "--on", "lab1").out
    assert points == []
    assert list(sshd.folder.glob("winchain-*")) == []


@pytest.mark.parametrize("sshd", ["powershell without sftp", "powershell whose sftp does not start"], indirect=True)
def test_a_host_without_sftp_is_told_what_to_add(user, sshd):
    assert "Subsystem sftp" in project(user, sshd).refused("doctor", "--on", "lab1")


@pytest.mark.parametrize("sshd", ["stuck"], indirect=True)
def test_a_host_that_says_nothing_is_given_up(user, sshd):
    project(user, sshd).env["WINCHAIN_SILENCE_SECONDS"] = 1
    assert "neither answered nor taken input for 1 seconds" in user.refused("doctor", "--on", "lab1", code=1)


@pytest.mark.long
def test_a_silent_build_is_waited_for(user, sshd):
    project(user, sshd, build="import time; time.sleep(7)").env["WINCHAIN_SILENCE_SECONDS"] = 4
    assert user.json("build", "app", "--on", "lab1")["status"] == "passed"


@pytest.mark.parametrize("seed", seeds(10, quick=1))
def test_the_build_ends_once_however_the_connection_is_cut(user, sshd, seed):
    """Five seeded cuts in each of ten builds: in the upload, in the log and in the results."""
    chance = random.Random(seed)
    project(user, sshd, build=BUILD).write("src/data", data := chance.randbytes(400_000))
    points, counter = sorted(chance.sample(range(30_000, 1_000_000), 5)), itertools.count()
    passed = [0]

    def trouble(block, _):
        passed[0] += len(block)
        return points and passed[0] >= points[0] and points.pop(0) and ("cut", "vanish")[next(counter) % 2]

    with Relay(sshd.port, trouble).running() as relay:
        sshd.reach_at(relay.port)
        out = user.winchain("build", "app", "--on", "lab1").out
    assert points == [], "the build ended before every point was reached"
    assert (sshd.root / "runs").read_text() == "x"
    assert LOG in out
    assert out.count("\n0 ====") == 1
    assert (user.root / "dist/app/data.bin").read_bytes() == data


@pytest.mark.long
def test_a_large_file_goes_on_where_it_was_cut(user, sshd):
    project(user, sshd, build=BUILD).write("src/data", data := random.Random(0).randbytes(40_000_000))
    sent, points = [0], [15_000_000, 30_000_000]

    def trouble(block, to_server):
        sent[0] += len(block) if to_server else 0
        return points and sent[0] >= points[0] and points.pop(0) and "vanish"

    with Relay(sshd.port, trouble).running() as relay:
        sshd.reach_at(relay.port)
        user.winchain("configure", "app", "--on", "lab1")
    assert next(sshd.root.glob("w/*/src/data")).read_bytes() == data
    assert points == []
    assert sent[0] < 1.3 * len(data)


@pytest.mark.long
def test_ctrl_c_cancels_the_job_and_a_closed_terminal_leaves_it_running(user, sshd):
    client = project(user, sshd, build=FAMILY).start("winchain", "build", "app", "--on", "lab1")
    pids = pids_in(client.stdout)
    client.send_signal(signal.SIGHUP)
    client.communicate()
    assert [job["state"] for job in user.json("jobs")["jobs"]] == ["running"]
    client = user.start("winchain", "build", "app", "--on", "lab1", process_group=0)
    assert pids_in(client.stdout) == pids
    os.killpg(client.pid, signal.SIGINT)
    assert "Cancelled job" in client.communicate()[0]
    assert client.returncode == 130
    assert_gone(pids)


def test_files_are_changed_removed_and_turned_into_folders_and_links(user, sshd):
    def copy():
        user.winchain("configure", "app", "--on", "lab1")
        (source,) = sshd.root.glob("w/*/src")
        return {str(it.relative_to(source)): it.is_file() and it.read_text() for it in source.rglob("*")}

    project(user, sshd)
    for name in ("a", "b/c", "d"):
        user.write(f"src/{name}", name)
    assert copy() == {"a": "a", "b": False, "b/c": "b/c", "d": "d"}
    shutil.rmtree(user.root / "src")
    user.write("src/a/e", "new")
    (user.root / "src/b").symlink_to("a/e")
    assert copy() == {"a": False, "a/e": "new", "b": "new"}


def test_a_jump_host_and_a_port_in_the_address(user, sshd):
    sshd.reach_at(1, f"Host jump\nPort {sshd.port}\nHost lab\nProxyJump jump")
    project(user, sshd).edit('ssh = "lab"', f'ssh = "lab:{sshd.port}"')
    user.winchain("build", "app", "--on", "lab1")
    assert (sshd.folder / "log").read_text().count("Accepted publickey") == 2


def test_each_obstacle_has_its_own_message(user, sshd):
    def message(code=2):
        return user.refused("build", "app", "--on", "lab1", code=code)

    project(user, sshd)
    known = (sshd.folder / "known_hosts").read_text()
    sshd.reach_at(sshd.port, "StrictHostKeyChecking no")
    (sshd.folder / "known_hosts").write_text("")
    assert "is unknown" in message()
    (sshd.folder / "known_hosts").write_text(f"lab {new_key(sshd.folder / 'other')}")
    assert "has changed" in message()
    (sshd.folder / "known_hosts").write_text(known)
    (sshd.folder / "authorized_keys").write_text("")
    assert "ssh-add" in message()
    sshd.reach_at(1)
    assert "No SSH server answers" in message(code=1)
    sshd.reach_at(1, "NoSuchOption yes")
    assert "cannot read its settings" in message()
    sshd.config.unlink()
    assert "is not a file" in message()
    user.edit('ssh = "lab"', 'ssh = "-oProxyCommand=a"')
    assert "is not user@address" in message()
    assert not (sshd.root / "jobs").exists()


def test_run_gives_the_exit_code_from_a_host_and_leaves_the_results(user, sshd):
    project(user, sshd, build="import os; open(os.environ['OUT'] + '/a.bin', 'w')").winchain("build", "app")
    user.write("src/note", "hello")
    program = "print(open('note').read()); raise SystemExit(7)"
    assert user.winchain("run", "app", "--on", "lab1", "--", "python", "-c", program, code=7).out == "hello\n"
    assert (user.root / "dist/app/a.bin").exists()


@pytest.mark.slow
def test_a_needed_project_and_a_windows_wheel_build_on_a_host(user, sshd):
    sshd.root = sshd.folder / "winchain"
    needing(user).append(sshd.table())
    user.edit('mkl = "2026.*"', "")
    user.lock()
    assert user.json("test", "p", "--on", "lab1")["tests"]["passed"] == 1
    other = extension(User(user.root.parent / "other"))
    other.env = user.env
    other.append(sshd.table())
    other.winchain("build", "fast-windows", "--on", "lab1")
    assert any("licenses/gcc" in name for name in wheel_of(other, "fast-windows")[1].namelist())
    assert list(sshd.root.glob("tools/gcc-*/licenses/libwinpthread-*"))


@pytest.mark.long
def test_clean_keeps_what_was_edited_on_the_host(user, sshd):
    project(user, sshd).write("src/a.c", "sent")
    user.winchain("build", "app", "--on", "lab1")
    (source,) = sshd.root.glob("w/*/src")
    for name in ("a.c", "new.c"):
        (source / name).write_text("mine")
    assert "new.c" in user.refused("build", "app", "--on", "lab1")
    assert "Kept these files on lab1" in user.winchain("clean", "--on", "lab1").err
    assert [path.read_text() for path in sshd.root.glob("w/*/kept/*/*.c")] == ["mine", "mine"]
    user.winchain("build", "app", "--on", "lab1")


def test_a_host_gets_linked_files_and_an_ignored_one_only_on_request(user, sshd):
    show = "import os; s = os.environ['SOURCE']; print(sorted(os.listdir(s)), open(s + '/link').read())"
    (project(user, sshd, build=show).root / "src/link").symlink_to(user.write("outside", "linked"))
    commit(user.root / "src", {".gitignore": "local.h", "local.h": ""})
    done = user.winchain("build", "app", "--on", "lab1")
    assert "['.gitignore', 'link'] linked" in done.out
    assert "local.h" in done.err and "local.h" in user.report("app")["notes"][-1]
    project(user, sshd, project='inputs = ["local.h"]', build=show)
    assert "'local.h']" in user.winchain("build", "app", "--on", "lab1").out
