"""What tests/targets and tests/targets/images check against the test server, against dockerd."""

import base64
import json
import signal

import pytest

from tests.support.dockerd import REGISTRY, until
from tests.support.user import WAIT, User
from winchain.config.pins import File

pytestmark = pytest.mark.engine


@pytest.fixture
def app(user, dockerd, join):
    def make(extra="", base=None, **options):
        user.with_python(f'linux = "{base or dockerd.base}"\nplatforms = ["linux-64"]\n{extra}', **options)
        dockerd.serve([File(**file) for pin in user.pins().values() for file in pin.get("files", ())])
        return join(user)

    return make


def states(dockerd):
    return dockerd.docker("ps", "--all", "--format={{.State}}").split()


def test_the_demo_is_the_same_from_a_container_and_a_bump_rebuilds_one_layer(user, dockerd, join, tmp_path):
    local = user.like_repository().json("build", "demo")
    bumped = User(tmp_path / "bumped").like_repository()
    bumped.lock("--bump", "ninja", "--to", "1.11.*", "--toolchain", "portable-image")
    dockerd.serve([File(**file) for file in bumped.pins("portable-image")["ninja"]["files"]])
    assert "Installing gcc" in join(user).nox("-s", "build-demo-container").out
    inside = user.json("test", "demo-container")
    assert (inside["on"], inside["status"], inside["sha256"]) == ("docker", "passed", local["sha256"])
    assert "no work to do" in user.nox("-s", "build-demo-container").out
    shown = join(bumped).invoke("image", "portable-image").out
    assert [line.split()[1] for line in shown.splitlines() if line.startswith("Installing")] == ["ninja"]


def test_an_upgrade_of_winchain_keeps_the_layers_whose_installation_is_the_same(app, dockerd):
    user = app('ninja = "1.11.*"')
    first = user.json("image", "t")["image"]
    dockerd.docker("build", "--tag=derived", "-", input=f"FROM {first}\nRUN rm -r /winchain/tools")
    user.upgrade(descriptions='REVISIONS["archives"] += 1')
    shown = user.winchain("build", "app").out
    assert [line.split()[1] for line in shown.splitlines() if line.startswith("Installing")] == ["ninja"]


def test_push_pull_and_clean(app, dockerd):
    user = app()
    user.edit("[toolchain.t]", f'[images]\nregistry = "{REGISTRY}/team/winchain"\n[toolchain.t]')
    pushed = user.json("image", "t", "--push")
    assert pushed["origin"] == "built"
    user.winchain("build", "app")
    dockerd.docker("create", "--name=theirs", dockerd.base, "true")
    assert f"image {pushed['image']}" in user.json("clean", "--images")["removed"]
    assert dockerd.docker("ps", "--all", "--format={{.Names}}").split() == ["theirs"]
    dockerd.docker("rm", "theirs")
    assert user.json("image", "t")["origin"] == "pulled"
    user.winchain("build", "app")


def test_a_registry_that_is_down_and_a_base_that_is_not_there(app):
    user = app(base=f"{REGISTRY}/none:1")
    assert "Correct its name" in user.refused("build", "app", code=1)
    user.edit("[toolchain.t]", '[images]\nregistry = "127.0.0.1:5001/winchain"\n[toolchain.t]')
    assert "connection refused" in user.refused("build", "app", code=1)


def test_a_base_without_powershell(app, dockerd):
    dockerd.add_base("bare:1", "ENV PATH=/nowhere")
    assert "Use a base image that has PowerShell" in app(base="bare:1").refused("build", "app")
    assert states(dockerd) == []


def test_a_base_with_its_own_user_and_command(app, dockerd):
    dockerd.add_base("odd:1", "USER nobody", 'ENTRYPOINT ["false"]', 'CMD ["shell"]')
    app(base="odd:1").winchain("build", "app")


def test_no_secret_reaches_the_image_or_the_container(app, dockerd):
    step = "import os; open(os.environ['OUT'] + '/a.bin', 'w'); print(os.environ['A_TOKEN'][::-1]); exit(42)"
    user = app('ninja = "1.*"', project='pass-env = ["A_TOKEN"]', test=step)
    user.env |= {"A_TOKEN": "s3cr3t-value", "HTTPS_PROXY": "http://me:s3cr3t-word@127.0.0.1:9"}
    report = user.json("test", "app", code=1)
    assert (report["steps"][-1]["exit_code"], report["artifacts"]) == (42, {"files": ["a.bin"]})
    assert "eulav-t3rc3s" in (user.root / "dist/app/logs/test.log").read_text()
    (container,) = dockerd.docker("ps", "--all", "--quiet").split()
    layers = dockerd.docker("images", "--all", "--quiet").split()
    kept = dockerd.docker("inspect", container, *layers) + dockerd.docker("history", "--no-trunc", report["image"])
    assert "s3cr3t" not in kept
    assert "FTP_PROXY" not in kept


def test_ctrl_c_stops_the_container_and_the_next_run_goes_on(app, dockerd):
    user = app(build=WAIT.format(99))
    process = user.start("winchain", "build", "app", preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    assert "under way\n" in process.stdout
    process.send_signal(signal.SIGINT)
    process.communicate()
    assert (process.returncode, states(dockerd)) == (130, ["exited"])
    assert user.json("configure", "app")["steps"][0]["status"] == "current"


def test_ctrl_c_in_an_image_build_leaves_no_container(app, dockerd):
    user = app('cmake = "4.0.*"')
    process = user.start("winchain", "image", "t", preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    assert any(line.startswith("Installing cmake") for line in process.stdout)
    process.send_signal(signal.SIGINT)
    assert ("Traceback" in process.communicate()[1], process.returncode) == (False, 130)
    until(lambda: not states(dockerd), "the build's container to go")


def test_a_run_outlives_its_caller(app):
    user = app(configure=WAIT.format(5))
    with user.start("winchain", "build", "app") as process:
        assert "under way\n" in process.stdout
        process.kill()
    done = user.winchain("build", "app")
    assert "Following it first" in done.out
    assert "configure  current" in done.out


def test_running_out_of_memory(app):
    user = app('container = { memory = "512MB" }', build="print('under way', flush=True); b'x' * 2**32")
    assert "raise container.memory" in user.refused("build", "app", code=1)
    assert "under way" in (user.root / "dist/app/logs/build.log").read_text()
    user.edit("2**32", "2; exit(3)")
    assert "raise container.memory" not in user.refused("build", "app", code=1)


def test_a_silent_step_and_a_large_result(app):
    step = "import os, time; time.sleep(70); open(os.environ['OUT'] + '/a.bin', 'wb').write(os.urandom(2**26))"
    user = app(build=step)
    user.winchain("build", "app")
    assert (user.root / "dist/app/a.bin").stat().st_size == 2**26


def test_the_compiler_cache_is_a_volume_that_clean_removes(app, dockerd):
    user = app('sccache = "0.11.*"')
    user.winchain("build", "app")
    (volume,) = dockerd.docker("volume", "ls", "--quiet").split()
    assert f"volume {volume}" in user.json("clean")["removed"]


def test_a_prompt(app, dockerd):
    user = app(project='env.MINE = "active"')
    user.write("src/a", "here")
    assert "active here" in user.winchain("shell", "app", typed="echo $MINE $(cat a); exit 3", code=3).out
    assert states(dockerd) == ["exited"]


def test_the_written_folder_builds_with_plain_docker(app, dockerd):
    user = app()
    image = user.json("image", "t")["image"]
    mirror = base64.b64encode(json.dumps({"WINCHAIN_MIRROR": dockerd.env["WINCHAIN_MIRROR"]}).encode()).decode()
    dockerd.docker(
        "build", "--no-cache", "--tag=plain", f"--build-arg=FTP_PROXY=winchain:{mirror}", user.root / "docker/linux/t"
    )
    plain, ours = json.loads(dockerd.docker("inspect", "plain", image))
    assert plain["Config"]["Labels"] == ours["Config"]["Labels"]
