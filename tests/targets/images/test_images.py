import io
import json
import shutil
import socket

import pytest
from dockerfile_parse import DockerfileParser

from tests.support.engine import Engine
from tests.support.user import REPOSITORY

XPU = 'windows = "ltsc2022"\nvs = "17.14.*"\noneapi = "2026.0.0"'


@pytest.fixture
def engine(user, mirror, tmp_path):
    mirror.mirror("https://mcr.microsoft.com/v2/windows/servercore/manifests/ltsc2022", b'{"schemaVersion": 2}')
    del user.env["WINCHAIN_CACHE"]
    with Engine(tmp_path / "engine").running() as server:
        user.with_python(XPU).env |= {"DOCKER_HOST": server.address, "WINCHAIN_ACCEPT_LICENSES": "vs,oneapi"}
        yield server


def test_the_committed_folder_is_current_and_all_parse(user):
    user.configure((REPOSITORY / "toolchains.toml").read_bytes())
    shutil.copytree(REPOSITORY / "docker", user.root / "docker")
    user.invoke("image", "xpu", "--check")
    user.invoke("image", "--write-only")
    user.invoke("image", "--check")
    for folder in (folders := list((user.root / "docker/windows").iterdir())):
        parser = DockerfileParser(fileobj=io.BytesIO((folder / "Dockerfile").read_bytes()))
        assert parser.baseimage.startswith("mcr.microsoft.com/windows/servercore:")
        assert (parser.labels.get("winchain.pin.vs") or parser.labels["winchain.pin.msvc"]).startswith("1")
        for step in parser.structure:
            assert step["instruction"] in ("COMMENT", "FROM", "ARG", "WORKDIR", "COPY", "RUN", "LABEL")
            assert step["instruction"] != "RUN" or (folder / json.loads(step["value"])[-1]).is_file()
    user.write(f"docker/windows/{folders[0].name}/vs.json", "{}")
    assert "is stale" in user.refused("image", "--check", code=1)


def test_writing_needs_no_engine_and_gives_the_same_bytes(user, engine):
    def written():
        user.nox("-s", "image-t", "--", "--write-only")
        return {path.name: path.read_bytes() for path in (user.root / "docker/windows/t").iterdir()}

    first = written()
    shutil.rmtree(user.root / "docker")
    assert written() == first
    assert b"servercore:ltsc2022@sha256:" in first["Dockerfile"]
    assert b"LongPathsEnabled" in first["long-paths.json"]
    assert engine.calls == []


@pytest.mark.linux
class TestWithAnEngine:
    def test_layers_are_ordered_shared_and_survive_a_bump(self, user, engine):
        first = user.json("image", "t", "--offline")
        assert engine.installed == ["long-paths", "vs", "oneapi", "python"]
        assert engine.images[first["image"]].labels["winchain.pin.oneapi"] == "2026.0.0.193"
        assert (engine.builds[0]["isolation"], int(engine.builds[0]["memory"])) == ("process", 12 * 2**30)
        assert (first["origin"], user.json("image", "t")["origin"]) == ("built", "local")
        user.lock("--bump", "oneapi", "--to", "2026.*")
        assert user.json("image", "t")["image"] != first["image"]
        assert engine.installed[4:] == ["oneapi", "python"]
        user.append('[toolchain.u]\nwindows = "ltsc2022"\nvs = "17.14.*"\npython = "3.12.*"')
        user.lock()
        user.winchain("image", "u")
        assert engine.installed[6:] == ["python"]

    def test_an_upgrade_of_winchain_keeps_the_layers_whose_installation_is_the_same(self, user, engine):
        first = user.json("image", "t", "--offline")["image"]
        user.upgrade()
        assert user.json("image", "t").items() >= {"image": first, "origin": "local"}.items()
        user.lock("--bump", "oneapi", "--to", "2026.*")
        user.winchain("image", "t")
        assert engine.installed[4:] == ["oneapi", "python"]
        user.upgrade(descriptions='REVISIONS["conda"] += 1')
        user.winchain("image", "t")
        assert engine.installed[6:] == ["python"]

    def test_proxies_and_mirrors_change_no_layer_and_no_file(self, user, engine):
        user.env |= {"HTTPS_PROXY": "http://me:hunter2@127.0.0.1:9"}
        shown = user.winchain("image", "t").all
        assert "hunter2" in engine.builds[0]["buildargs"]
        written = "".join(path.read_text() for path in (user.root / "docker/windows/t").iterdir())
        assert "hunter2" not in shown + written
        assert "127.0.0.1" not in written
        engine.images.clear()
        del user.env["HTTPS_PROXY"], user.env["WINCHAIN_MIRROR"]
        user.winchain("image", "t", "--offline")
        assert len(engine.installed) == 4

    def test_an_image_is_pushed_and_then_pulled(self, user, engine):
        assert "needs a registry" in user.refused("image", "t", "--push")
        user.append('[images]\nregistry = "registry.example.invalid/team/winchain"')
        engine.faults["push stream"] = "denied: requested access to the resource is denied"
        assert "denied" in user.refused("image", "t", "--push", code=1)
        engine.faults.clear()
        assert list(engine.registry) == [] and [user.json("image", "t", "--push")["image"]] == list(engine.registry)
        engine.images.clear()
        assert user.json("image", "t")["origin"] == "pulled"

    def test_pushing_microsofts_compiler_says_that_it_may_not_be_passed_on(self, user, engine):
        user.append('[images]\nregistry = "registry.example.invalid/team/winchain"')
        assert "whose licence forbids passing it on" in user.winchain("image", "t", "--push").err

    def test_licences_are_accepted_once(self, user, engine):
        del user.env["WINCHAIN_ACCEPT_LICENSES"]
        assert "--accept-licenses" in user.refused("image", "t")
        assert engine.builds == []
        user.winchain("image", "t", "--accept-licenses")
        engine.images.clear()
        user.winchain("image", "t")

    @pytest.mark.parametrize(
        ("fault", "expected"),
        [
            ("The command 'powershell' returned a non-zero code: 1", "non-zero code: 1"),
            (
                "hcsshim::ImportLayer failed in Win32: There is not enough space on the disk. (0x70)",
                "storage-opts",
            ),
            ("hang up", "connection to the engine was lost"),
        ],
    )
    def test_a_failure_inside_the_build_stream(self, user, engine, fault, expected):
        engine.faults["RUN oneapi"] = fault
        assert expected in user.refused("image", "t", code=1)
        engine.faults.clear()
        user.winchain("image", "t")
        assert engine.installed.count("vs") == 1

    @pytest.mark.parametrize(
        ("change", "expected"),
        [
            ({"system": "linux"}, "Switch to Windows containers"),
            ({"build": 19045}, 'Set windows = "ltsc2019"'),
            ({"free_disk": 20 * 10**9}, "storage-opts"),
        ],
    )
    def test_an_unfit_engine_is_refused_before_the_build(self, user, engine, change, expected):
        vars(engine).update(change)
        assert expected in user.refused("build", "app")
        assert engine.builds == []

    def test_no_engine_and_arm64(self, user, engine):
        with socket.socket() as unused:
            unused.bind(("127.0.0.1", 0))
            user.env["DOCKER_HOST"] = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
            assert "No Docker engine answers" in user.refused("build", "app")
        user.configure('[toolchain.t]\narch = "arm64"\nwindows = "ltsc2022"\nvs = "17.*"').lock()
        assert "--on HOST" in user.refused("image", "t")
