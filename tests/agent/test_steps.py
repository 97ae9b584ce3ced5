import json
import os
import shutil
import signal
import sys
import time

import psutil
import pytest

from tests.support.windows import program
from winchain.agent.runner.masking import Masked, Secrets

AWKWARD = [
    "two words",
    '"q"',
    "it's",
    "%PATH%",
    "^&|<>",
    "$HOME",
    "`id`",
    "中文",
    "",
    "back\\",
    "*",
    "@{nothing}",
]
FAMILY = """
import os, subprocess, sys, time
sleep = [sys.executable, "-c", "import time; time.sleep(120)"]
children = [subprocess.Popen(sleep), subprocess.Popen(sleep, start_new_session=True)]
print("pids", os.getpid(), *(child.pid for child in children), flush=True)
time.sleep(120)
"""


def statuses(report):
    return {step["name"]: step["status"] for step in report["steps"]}


def assert_gone(pids):
    for _ in range(100):
        alive = [p for p in psutil.process_iter(["status"]) if p.pid in pids and p.info["status"] != "zombie"]
        if not alive:
            return
        time.sleep(0.05)
    raise AssertionError(alive)


def pids_in(lines):
    return next([int(word) for word in line.split()[1:]] for line in lines if line.startswith("pids"))


@pytest.mark.linux
@pytest.mark.skipif(bool(shutil.which("nvidia-smi")), reason="there is a real driver")
def test_a_gpu_is_seen_when_the_drivers_tool_is_only_on_the_callers_path(user):
    user.scripted().write("scripted.py", user.read("scripted.py").replace("timeout=", 'gpu="cuda", timeout='))
    assert statuses(user.json("test", "app", code=1))["test"] == "skipped"
    tool = program(user.root / "driver/nvidia-smi", "print('GPU 0: NVIDIA H200')")
    user.env["PATH"] = f"{tool.parent}{os.pathsep}{os.environ['PATH']}"
    assert statuses(user.json("test", "app"))["test"] == "passed"


def test_the_callers_environment_stays_out(user):
    dump = "import json, os; json.dump(dict(os.environ), open(os.environ['OUT'] + '/env.bin', 'w'))"
    user.scripted(project='env = { MINE = "@{build}/x" }\npass-env = ["WANTED"]', build=dump)
    user.env |= {"CC": "evil", "CONDA_PREFIX": "conda", "CXXFLAGS": "-O0", "WANTED": "yes", "PATH": user.root}
    user.winchain("build", "app")
    env = json.loads((user.root / "dist/app/env.bin").read_text())
    assert not {"CC", "CONDA_PREFIX", "CXXFLAGS"} & set(env)
    assert str(user.root) not in env["PATH"]
    assert env["WANTED"] == "yes"
    assert env["MINE"].endswith("/app/build/x")


def test_arguments_arrive_unchanged(user):
    user.scripted(build="import json, sys; print(json.dumps(sys.argv[1:]))", words=AWKWARD)
    assert json.dumps(AWKWARD) in user.winchain("build", "app").out


def test_secrets_reach_no_output_and_no_file(user):
    user.env |= {"MY_TOKEN": "s3cr3t-value", "HTTPS_PROXY": "http://me:pr0xy-pass@127.0.0.1:9"}
    user.scripted(project='pass-env = ["MY_TOKEN"]', build="import os; print(dict(os.environ))")
    shown = user.winchain("build", "app").all
    assert "'MY_TOKEN': '***'" in shown
    kept = b"".join(path.read_bytes() for path in user.root.rglob("*") if path.is_file())
    assert not [secret for secret in ("s3cr3t-value", "pr0xy-pass") if secret.encode() in shown.encode() + kept]


def test_a_secret_split_between_blocks_is_masked():
    blocks = []
    masked = Masked(Secrets(["secret"]), blocks.append)
    for byte in b"a secret, a sec":
        masked.write(bytes([byte]))
    masked.close()
    assert b"".join(blocks) == b"a ***, a sec"


def test_a_failure_keeps_its_code_and_log_and_stops_the_run(user):
    report = user.scripted(build="print('why'); raise SystemExit(7)").json("test", "app", code=1)
    assert statuses(report) == {"configure": "passed", "build": "failed"}
    assert report["steps"][1]["exit_code"] == 7
    assert (user.root / "dist/app/logs/build.log").read_text().endswith("why\n")
    user.nox("-s", "test-app", code=1)


def test_configure_runs_again_only_after_a_change(user):
    assert statuses(user.scripted().json("configure", "app")) == {"configure": "passed"}
    assert statuses(user.json("build", "app", "--jobs", "7"))["configure"] == "current"
    assert statuses(user.scripted(words=["new"]).json("build", "app"))["configure"] == "passed"
    assert statuses(user.scripted(project='env.A = "1"', words=["new"]).json("build", "app"))["configure"] == "passed"
    assert statuses(user.json("build", "app", "--clean"))["configure"] == "passed"


def test_a_time_out_ends_the_whole_tree(user):
    done = user.scripted(build=FAMILY, timeout=3).winchain("build", "app", code=1)
    assert "ran past 3 s" in done.err
    assert_gone(pids_in(done.out.splitlines()))


@pytest.mark.linux
@pytest.mark.parametrize("words", [("nox", "-s", "build-app"), ("invoke", "build", "app")])
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_output_is_live_and_ctrl_c_ends_the_whole_tree(user, words, stop):
    default = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731 - a background job ignores it
    process = user.scripted(build=FAMILY).start(*words, preexec_fn=default)
    pids = pids_in(process.stdout)
    assert "Another run is using" in user.refused("build", "app")
    process.send_signal(stop)
    assert "Traceback" not in process.communicate()[1]
    assert process.returncode == 130
    assert_gone(pids)


def test_a_server_left_behind_does_not_hold_the_run(user):
    leave = f"import subprocess; print('pids', subprocess.Popen([{sys.executable!r}, '-c', 'import time; time.sleep(999)']).pid)"
    assert_gone(pids_in(user.scripted(build=leave).winchain("build", "app").out.splitlines()))


def test_a_dry_run_touches_nothing(user):
    user.scripted(build="print('x')")
    plan = json.loads(user.nox("-s", "test-app", "--", "--dry-run", "--json").out)["plan"]
    assert [step["name"] for step in plan["steps"]] == ["configure", "build", "test"]
    assert not (user.root / "dist").exists()
    assert not (user.root / ".winchain").exists()


def test_powershell_7s_modules_reach_no_step(user):
    user.env["PSModulePath"] = "seven"
    step = "import os; print([name for name in os.environ if name.upper() == 'PSMODULEPATH'])"
    assert "\n[]\n" in user.scripted(project='pass-env = ["PSModulePath"]', build=step).winchain("build", "app").out
