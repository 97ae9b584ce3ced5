import itertools
import json
import random
import signal
import socket
import ssl
import time

import pytest
import requests

from tests.agent.test_steps import AWKWARD, FAMILY, assert_gone, pids_in
from tests.support import tools
from tests.support.repositories import commit
from tests.support.user import seeds
from tests.support.windows import pretend_installed, program
from tests.support.wsman import WinRM
from winchain.store.network import SystemTrust

pytestmark = pytest.mark.linux
# Counts its own runs, writes a long log, and turns the source into an artifact.
BUILD = """
import os, shutil, time
open("../../../runs", "a").write("x")
for line in range(4000):
    print(line, "=" * 60, flush=True)
    time.sleep(0.1 if line % 1000 == 0 else 0)
shutil.copy(os.environ["SOURCE"] + "/data", os.environ["OUT"] + "/data.bin")
"""
LOG = "".join(f"{line} {'=' * 60}\n" for line in range(4000))


def project(user, lab, toolchain="", host=None, **options):
    """The host has a Python already, which spares each test its upload."""
    if "[host.lab1]" not in user.with_python(toolchain, **options).text:
        user.append(lab.table(**host or {}))
    pretend_installed(user.root, "t", "linux-64", lab.root / "tools")
    return user


@pytest.mark.slow
def test_the_demo_is_built_and_tested_on_a_host_that_has_nothing(user, lab, site):
    lab.root = lab.folder / "root根"
    tools.serve_from_store(site, "host")
    user.like_repository(lab.table()).env["WINCHAIN_MIRROR"] = site.url
    done = user.invoke("test", "demo-host", "--on", "lab1")
    assert "Sending Python 3.12" in done.out
    assert "5 passed, 0 failed" in done.out
    assert (user.root / "dist/demo-host/install/bin/ridge-tests").stat().st_mode & 0o100
    assert not any("python" in path for path, _ in site.seen), "the host downloaded Python itself"
    again = user.winchain("build", "demo-host", "--on", "lab1").out
    assert "Sending 0 of 4 files" in again
    assert "no work to do" in again
    proofs = user.json("prove", "host", "--on", "lab1,local")["proofs"]
    assert [(row["on"], row["status"]) for row in proofs] == [("lab1", "passed")] * 4 + [("local", "passed")] * 4
    assert lab.shells == {}


def test_awkward_words_and_names_arrive_unchanged_and_secrets_stay_out(user, lab):
    show = "import json, os, sys; print(json.dumps([sys.argv[1:], sorted(os.listdir(os.environ['SOURCE']))]), os.environ['A_TOKEN'])"
    project(user, lab, project='pass-env = ["A_TOKEN"]', build=show, words=AWKWARD).env["A_TOKEN"] = "s3cr3t-value"
    for name in (names := sorted(word for word in AWKWARD if word)):
        user.write(f"src/{name}", "")
    done = user.winchain("build", "app", "--on", "lab1")
    assert f"{json.dumps([AWKWARD, names])} ***" in done.out
    files = [
        path for top in (user.root, lab.root / "w", lab.root / "jobs") for path in top.rglob("*") if path.is_file()
    ]
    everything = b"".join(path.read_bytes() for path in files) + f"{done.all}{lab.command_lines}".encode()
    assert b"p4ss" not in everything
    assert b"s3cr3t" not in everything


@pytest.mark.parametrize("seed", seeds(10, quick=1))
def test_the_build_ends_once_whatever_breaks(user, lab, seed):
    """Five seeded points in each of ten builds: before or after a request takes effect, the shell, or the client."""
    chance = random.Random(seed)
    project(user, lab, host={"auth": "basic"}, build=BUILD).write("src/data", data := chance.randbytes(400_000))
    kinds = ["cut before", "cut after", "drop shells", "kill"]
    points = {point: chance.choice(kinds) for point in chance.sample(range(2, 58), 5)}
    counter, client = itertools.count(), None

    def trouble(verb):
        # Deleting the shell is the client's last word, after which there is no build left to disturb.
        kind = verb != "Delete" and points.pop(next(counter), None)
        if kind == "kill":
            client.kill()
        return kind

    lab.trouble = trouble
    while not client or client.returncode == -9:
        client = user.start("winchain", "build", "app", "--on", "lab1")
        out, err = client.communicate()
    assert client.returncode == 0, out + err
    assert points == {}, "the build ended before every point was reached"
    assert (lab.root / "runs").read_text() == "x"
    assert LOG in out
    assert out.count("\n0 ====") == 1
    assert (user.root / "dist/app/logs/build.log").read_text().endswith(LOG)
    assert (user.root / "dist/app/data.bin").read_bytes() == data


@pytest.mark.long
def test_jobs_are_listed_attached_to_and_cancelled(user, lab):
    gate = lab.folder / "gate"
    wait = (
        f"import os, time\nprint('under', 'way', flush=True)\nwhile not os.path.exists({str(gate)!r}): time.sleep(.1)"
    )
    client = project(user, lab, build=wait + "\nopen(os.environ['OUT'] + '/a.bin', 'w')").start(
        "winchain", "build", "app", "--on", "lab1"
    )
    assert "under way\n" in client.stdout
    client.send_signal(signal.SIGHUP)
    client.communicate()
    (job,) = user.json("jobs", "--on", "lab1, lab1,")["jobs"]
    assert (job["project"], job["state"]) == ("app", "running")
    assert "Another job is using" in user.refused("build", "app", "--on", "lab1", "--jobs", "1")
    gate.touch()
    assert "under way" in user.winchain("jobs", "--attach", job["id"]).out
    assert (user.root / "dist/app/a.bin").exists()
    client = project(user, lab, build=FAMILY).start("winchain", "build", "app", "--on", "lab1")
    pids = pids_in(client.stdout)
    user.winchain("jobs", "--cancel", user.json("jobs")["jobs"][-1]["id"])
    client.communicate()
    assert client.returncode == 130
    assert_gone(pids)


@pytest.mark.long
def test_stopping_the_client_cancels_its_job(user, lab):
    client = project(user, lab, build=FAMILY).start("winchain", "build", "app", "--on", "lab1")
    pids = pids_in(client.stdout)
    time.sleep(1.2)  # past one of the service's time-outs
    client.terminate()
    assert "Cancelled job" in client.communicate()[0]
    assert_gone(pids)


@pytest.mark.long
def test_several_hosts_at_once_where_users_share_no_folder_and_a_dead_host_fails_alone(user, lab):
    project(user, lab, build="import os; open(os.environ['OUT'] + '/a.bin', 'w').write(os.getcwd())")
    user.env |= {"WINCHAIN_PASSWORD": lab.users["second"]}
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        user.append(
            lab.table("lab2", user="second") + lab.table("dead", winrm=f"https://127.0.0.1:{unused.getsockname()[1]}")
        )
        done = user.winchain("build", "app", "--on", "lab1,lab2,dead", "--json", code=1)
    assert [(run["on"], run["status"]) for run in json.loads(done.out)["runs"]] == [
        ("lab1", "passed"),
        ("lab2", "passed"),
        ("dead", "failed"),
    ]
    assert "[lab2] ==> build" in done.err
    assert "[dead] error: No WinRM service answers" in done.err
    assert len({path.read_text() for path in user.root.glob("dist/app/on-*/a.bin")}) == 2
    user.winchain("clean", "--on", "lab1")
    assert len(list(lab.root.glob("w/*"))) == 1


@pytest.mark.long
def test_a_host_can_clone_for_itself(user, lab, tmp_path):
    commit(tmp_path / "upstream", {"a": "cloned"})
    source = f'{{ git = "{(tmp_path / "upstream").as_uri()}", rev = "main" }}'
    show = "import os; print(open(os.environ['SOURCE'] + '/a').read().upper())"
    project(user, lab, 'git = "2.55.*"', {"clone": True}, source=source, build=show)
    done = user.winchain("build", "app", "--on", "lab1")
    assert "CLONED" in done.out
    assert "Sending" not in done.out


@pytest.mark.parametrize(
    ("host", "password", "expected"),
    [
        ({}, "p4ss-wrong", "rejected the credentials of builder"),
        ({"auth": "basic"}, "p4ss-wrong", "rejected the credentials of builder"),
        ({}, "", "There is no password for builder"),
        ({"ca": None}, "p4ss-Builder", "is not trusted"),
        ({"user": "guest"}, "p4ss-Guest", "lacks the right to open a shell"),
        ({"winrm": "http://127.0.0.1:9"}, "p4ss-Builder", "allow-plain-text"),
        ({"auth": "certificate"}, "", "needs certificate and key"),
        ({"auth": "kerberos"}, "", '"kerberos" extra'),
        ({"auth": "credssp"}, "p4ss-Builder", '"credssp" extra'),
    ],
)
def test_each_obstacle_has_its_own_message(user, lab, host, password, expected):
    user.env |= {
        "WINCHAIN_PASSWORD_LAB1": password,
        "PYTHON_KEYRING_BACKEND": "keyring.backends.null.Keyring",
    }
    message = user.scripted().configure(user.text + lab.table(**host)).refused("build", "app", "--on", "lab1")
    assert expected in message
    assert "p4ss" not in message


def test_client_certificates_and_plain_text_when_asked_for(user, lab, tls, authority):
    tls.verify_mode = ssl.CERT_OPTIONAL
    authority.configure_trust(tls)
    client = authority.issue_cert("builder@example.invalid")
    pem = user.write("client.pem", client.private_key_and_cert_chain_pem.bytes())
    user.env["WINCHAIN_PASSWORD"] = lab.users["builder"]
    with WinRM(lab.folder, lab.env, None).running() as plain:
        user.scripted().append(lab.table(auth="certificate", user=None, certificate=pem, key=pem))
        user.append(lab.table("plain", winrm=plain.url, auth="basic", **{"allow-plain-text": True}))
        assert {row["host"] for row in user.json("doctor", "--on", "lab1,plain")["checks"]} == {
            "lab1",
            "plain",
        }


def test_a_patience_that_is_no_number_is_refused(user, lab):
    project(user, lab).env["WINCHAIN_RECONNECT_SECONDS"] = "10m"
    assert "Set it to a number" in user.refused("build", "app", "--on", "lab1")


def test_a_program_that_ends_before_its_input_is_sent_is_heard(user, lab):
    project(user, lab, host={"auth": "basic"})
    lab.launch = lambda *_: (["sh", "-c", "echo blocked by a virus scanner >&2; exit 5"], lab.folder)
    lab.trouble = lambda verb: time.sleep(0.2) if verb == "Send" else None
    message = user.refused("build", "app", "--on", "lab1", code=1)
    assert "blocked by a virus scanner" in message
    assert "Reconnecting" not in message


def test_the_client_offers_to_send_its_certificate_after_the_handshake():
    _, pool = SystemTrust().build_connection_pool_key_attributes(requests.Request("GET", "https://h").prepare(), True)
    assert pool["ssl_context"].post_handshake_auth


@pytest.mark.long
def test_results_and_edits_that_are_not_winchains_stay(user, lab):
    project(user, lab, host={"auth": "basic"}, build="import os; open(os.environ['OUT'] + '/a.bin', 'w')")
    user.write("src/a.c", "")
    user.write("dist/app/notes.txt", "mine")
    user.winchain("build", "app", "--on", "lab1")
    (edited,) = lab.root.glob("w/*/src/a.c")
    edited.write_text("edited")
    assert str(edited) in user.refused("build", "app", "--on", "lab1", "--clean")
    assert (edited.read_text(), user.read("dist/app/notes.txt")) == ("edited", "mine")


@pytest.mark.long
def test_a_silent_build_is_waited_for_and_a_stuck_command_is_not(user, lab):
    project(user, lab, build="import time; time.sleep(12)").env["WINCHAIN_SILENCE_SECONDS"] = 8
    assert user.json("build", "app", "--on", "lab1")["status"] == "passed"
    program(lab.folder / "stuck/powershell", "import time; time.sleep(60)")
    lab.env["PATH"] = f"{lab.folder / 'stuck'}:{lab.env['PATH']}"
    user.env["WINCHAIN_SILENCE_SECONDS"] = 1
    assert "neither answered" in user.refused("doctor", "--on", "lab1", code=1)
