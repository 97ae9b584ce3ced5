import hashlib
import json
import shutil
import signal
import ssl

import pytest

from tests.support import tools
from tests.support.engine import Engine, hang_up, kill, starve
from tests.support.repositories import commit
from tests.support.user import WAIT
from winchain.targets.installing import descriptions

pytestmark = pytest.mark.linux
LIST = "import os; print('has', sorted(os.listdir(os.environ['SOURCE'])), open(os.environ['SOURCE'] + '/a').read())"


def project(user, windows="ltsc2022", extra="", **options):
    return user.with_python(f'windows = "{windows}"\n{extra}', **options)


@pytest.fixture
def engine(user, site, tmp_path):
    for tag in ("ltsc2019", "ltsc2022"):
        site.mirror(f"https://mcr.microsoft.com/v2/windows/servercore/manifests/{tag}", b'{"schemaVersion": 2}')
    with Engine(tmp_path / "engine").running() as server:
        user.env |= {"DOCKER_HOST": server.address, "WINCHAIN_MIRROR": site.url}
        yield server


def only(engine):
    (container,) = engine.containers.values()
    return container


@pytest.mark.slow
def test_the_demo_builds_in_an_image_that_install_ps1_really_fills(user, site, tmp_path):
    tools.serve_from_store(site, "portable")
    site.mirror(descriptions.LINUX_MICROMAMBA.url, tools.micromamba("linux-64").read_bytes())
    (only_powershell := tmp_path / "bin").mkdir()
    for name in ("pwsh", "chmod", "echo"):
        (only_powershell / name).symlink_to(shutil.which(name, path=tools.powershell()["PATH"]))
    with Engine(tmp_path / "engine", "linux", tools.powershell() | {"PATH": str(only_powershell)}).running() as engine:
        engine.base_account = "app"
        user.like_repository().env |= {"DOCKER_HOST": engine.address, "WINCHAIN_MIRROR": site.url}
        inside = user.json("build", "demo-container")
        assert "no work to do" in user.nox("-s", "build-demo-container").out
        proofs = user.json("prove", "portable-image")["proofs"]
    assert [(row["on"], row["status"]) for row in proofs if row["name"] == "mkl"] == [("docker", "passed")]
    assert (inside["on"], set(engine.installed)) == ("docker", {"gcc", "python", "mkl", "cmake", "ninja", "wine"})
    assert inside["sha256"] == user.json("build", "demo", "--on", "local")["sha256"]


def test_a_base_that_is_not_there_or_has_no_powershell(user, tmp_path):
    with Engine(tmp_path / "engine", "linux", {"PATH": str(tmp_path)}).running() as engine:
        user.like_repository().env["DOCKER_HOST"] = engine.address
        assert "Use a base image that has PowerShell" in user.refused("build", "demo-container")
        assert engine.containers == {}
        user.edit("mcr.microsoft.com/dotnet/sdk", "registry.example.invalid/none")
        user.lock("--bump", "linux")
        assert "Correct its name" in user.refused("build", "demo-container", code=1)


def test_the_compiler_cache_is_a_volume_that_clean_removes(user, engine):
    project(user, extra='sccache = "0.20.*"').json("configure", "app", code=2)  # this engine installs no sccache
    (volume,) = engine.volumes
    assert f"volume {volume}" in user.json("clean")["removed"]
    assert engine.volumes == {}


@pytest.mark.long
def test_phases_share_their_state_and_only_changes_travel(user, engine):
    project(user, "ltsc2019", build=LIST)
    commit(user.root / "src", {"a": "one", "b 中": "", "ignored": "", ".gitignore": "ignored"})
    assert "Sending 3 of 3 files" in user.winchain("configure", "app").out
    user.write("src/a", "two")
    (user.root / "src/b 中").unlink()
    done = user.winchain("build", "app")
    assert "Sending 1 of 2 files" in done.out
    assert "has ['.gitignore', 'a'] two" in done.out
    assert "Running configure again: a changed" in done.out
    shutil.rmtree(user.root / ".winchain")
    done = user.winchain("test", "app")
    assert "Sending 0 of 2 files" in done.out
    assert "configure  current" in done.out
    wanted = {"Isolation": "hyperv", "Memory": 12 * 2**30, "CpuCount": 2, "StorageOpt": {"size": "200GB"}}
    assert only(engine).config["HostConfig"] == wanted


def test_limits_and_the_gpu_follow_the_toolchain(user, engine):
    engine.build = 22631
    project(user, extra='container = { memory = "4GB", cpus = 1, gpu = true }').winchain("build", "app")
    config = only(engine).config["HostConfig"]
    assert (config["Isolation"], config["Memory"], config["CpuCount"]) == ("process", 2**32, 1)
    assert config["Devices"][0]["PathOnHost"].startswith("class/")
    user.edit("gpu = true", 'gpu = true, isolation = "hyperv"')
    assert "only with process isolation" in user.refused("build", "app")


def test_a_failure_brings_back_its_log_its_files_and_its_code_but_no_secret(user, engine):
    step = "import os; open(os.environ['OUT'] + '/a.bin', 'w'); print(os.environ['A_TOKEN'][::-1]); exit(42)"
    user.env["A_TOKEN"] = "s3cr3t-value"
    report = project(user, project='pass-env = ["A_TOKEN"]', test=step).json("test", "app", code=1)
    assert report["steps"][-1]["exit_code"] == only(engine).process.returncode == 42
    assert report["artifacts"] == {"files": ["a.bin"]}
    assert "eulav-t3rc3s" in (user.root / "dist/app/logs/test.log").read_text()
    kept = [path.read_bytes() for path in (only(engine).folder / "w").rglob("*") if path.is_file()]
    assert b"s3cr3t" not in b"".join(kept) + json.dumps(only(engine).config).encode()


@pytest.mark.parametrize("end", [starve, kill], ids=["the step", "the container"])
def test_running_out_of_memory(user, engine, end):
    engine.on_output = lambda container, block: b"under way" in block and end(container)
    assert "raise container.memory" in project(user, build=WAIT.format(99)).refused("build", "app", code=1)
    assert "under way" in (user.root / "dist/app/logs/build.log").read_text()


@pytest.mark.long
def test_a_lost_connection_loses_no_work(user, engine):
    def cut(container, block):
        if b"under way" in block:
            engine.faults["wait"] = "hang up"
            hang_up(container)

    engine.on_output = cut
    assert "keeps running in its container" in project(user, configure=WAIT.format(4)).refused("build", "app", code=1)
    engine.faults.clear()
    assert user.json("build", "app")["steps"][0]["status"] == "current"


def test_a_full_disk(user, engine):
    import resource

    project(user, build=LIST).write("src/a", bytes(3 * 2**20))
    engine.faults["put_archive"] = "write /winchain/inbox.tar.gz: no space left on device"
    assert "container.disk" in user.refused("build", "app", code=1)
    engine.faults.clear()
    engine.limits = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2**20, 2**20))
    assert "Free some disk" in user.refused("build", "app", code=1)
    engine.limits = None
    assert "Sending 1 of 1" in user.winchain("configure", "app").out
    assert (only(engine).folder / "w/0/src/a").stat().st_size == 3 * 2**20


def test_ctrl_c_stops_the_container(user, engine):
    default = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    process = project(user, build=WAIT.format(99)).start("winchain", "build", "app", preexec_fn=default)
    assert "under way\n" in process.stdout
    process.send_signal(signal.SIGINT)
    process.communicate()
    assert (process.returncode, only(engine).process.poll()) == (130, -9)


def test_clean_removes_only_what_winchain_made(user, engine):
    image = project(user).json("build", "app")["image"]
    engine.containers["theirs"] = type(only(engine))(name="theirs", labels={}, image=None)
    engine.images["derived:1"] = engine.images[image]
    mine = user.write("dist/mine/app.whl", "")
    user.winchain("clean")
    assert (list(engine.containers), image in engine.images) == (["theirs"], True)
    assert [path.name for path in (user.root / "dist").iterdir()] == [mine.parent.name]
    user.winchain("clean", "--images")
    assert image not in engine.images
    assert len(engine.images) == 2


@pytest.mark.skipif(not shutil.which("docker"), reason="needs the docker command")
@pytest.mark.parametrize("on", ["docker", "local"])
def test_shell_opens_a_prompt_with_the_environment(user, engine, on):
    project(user, project='env.MINE = "active"') if on == "docker" else user.scripted(project='env.MINE = "active"')
    user.write("src/a", "here")
    assert "active here" in user.winchain("shell", "app", "--on", on, typed="echo $MINE $(cat a); exit 3", code=3).out


def test_a_context_with_tls_reaches_a_remote_engine(user, engine, tls, authority, tmp_path):
    tls.verify_mode = ssl.CERT_REQUIRED
    authority.configure_trust(tls)
    name, client = hashlib.sha256(b"far").hexdigest(), authority.issue_cert("client.example.invalid")
    with Engine(tmp_path / "far", tls=tls).running() as far:
        endpoints = {"docker": {"Host": far.address, "SkipTLSVerify": False}}
        user.write(
            f"d/contexts/meta/{name}/meta.json",
            json.dumps({"Name": "far", "Metadata": {}, "Endpoints": endpoints}),
        )
        pems = {"ca": authority.cert_pem, "cert": client.cert_chain_pems[0], "key": client.private_key_pem}
        for file, pem in pems.items():
            user.write(f"d/contexts/tls/{name}/docker/{file}.pem", pem.bytes())
        user.write("d/config.json", "{}")
        user.env["DOCKER_CONFIG"] = user.root / "d"
        project(user).append('[host.far]\ndocker = "far"')
        user.winchain("build", "app", "--on", "far")
        user.env |= {"DOCKER_HOST": far.address, "DOCKER_TLS_VERIFY": 1}
        user.env["DOCKER_CERT_PATH"] = user.root / f"d/contexts/tls/{name}/docker"
        assert user.json("build", "app")["steps"][0]["status"] == "current"
    assert engine.calls == []


def test_run_gives_the_exit_code_from_a_container_and_leaves_the_results(user, engine):
    project(user, build="import os; open(os.environ['OUT'] + '/a.bin', 'w')").winchain(
        "build", "app", "--accept-licenses"
    )
    done = user.winchain("run", "app", "--", "python", "-c", "print('inside'); raise SystemExit(7)", code=7)
    assert done.out == "inside\n"
    assert user.report("app")["status"] == "passed"
    assert (user.root / "dist/app/a.bin").exists()
