"""Wine's pins, and where its files come from. tests/recipes/test_wine.py runs it."""

import json
import lzma
import subprocess
from pathlib import Path

import pytest

import winchain.targets.installing
from tests.support import tools
from tests.support.web import sha256
from winchain.agent.services import wine_packages
from winchain.components import toolchain, wine
from winchain.errors import Refusal
from winchain.lock.workspace import Workspace
from winchain.store import debian
from winchain.targets.installing import descriptions

VERSION = "1:10.0~repack-9"


def path_of(name):
    return f"pool/main/w/wine/{name}_10.0~repack-9_amd64.deb"


@pytest.fixture
def mirror_of_debian(newcomer, mirror):
    """Its packages hold their own names."""
    paragraphs = (
        f"Package: {name}\nVersion: {VERSION.removeprefix('1:') if name == 'libwine' else VERSION}\n"
        f"Description: one\n two\nFilename: {path_of(name)}\nSize: {len(name)}\nSHA256: {sha256(name.encode())}\n"
        for name in ("other", *wine.NAMES)
    )
    packed = lzma.compress("\n".join(paragraphs).encode())
    release = f"Version: 13.99\nSHA256:\n {sha256(packed)} {len(packed)} main/binary-amd64/Packages.xz\n"
    mirror.pages["/d/dists/trixie/Release"] = release.encode()
    mirror.pages["/d/dists/trixie/main/binary-amd64/Packages.xz"] = packed
    mirror.pages |= {f"/d/{path_of(name)}": name.encode() for name in wine.NAMES}
    newcomer.env[debian.VARIABLE] = f"{mirror.url}/d/"
    newcomer.configure('[toolchain.t]\nwine = "10.*"\nplatforms = ["linux-64"]\n').lock()
    return mirror


def replaced_by_debian(mirror, name):
    del mirror.pages[f"/d/{path_of(name)}"]
    builds = [{"architecture": "arm64", "hash": "a" * 40}, {"architecture": "amd64", "hash": "b" * 40}]
    mirror.mirror(
        f"{debian.SNAPSHOTS}/mr/binary/{name}/1%3A10.0~repack-9/binfiles", json.dumps({"result": builds}).encode()
    )
    mirror.mirror(f"{debian.SNAPSHOTS}/file/{'b' * 40}", name.encode())


def test_a_bump_pins_the_mirrors_packages_and_not_its_address(newcomer, mirror_of_debian):
    newcomer.winchain("lock", "--bump", "wine")
    pin = newcomer.pins()["wine"]
    assert pin["version"] == "10.0+deb13.99"
    assert {file["sha256"] for file in pin["files"]} == {sha256(name.encode()) for name in wine.NAMES}
    assert "127.0.0.1" not in newcomer.text


def test_a_list_that_the_release_does_not_name_is_not_believed(newcomer, mirror_of_debian):
    mirror_of_debian.pages["/d/dists/trixie/main/binary-amd64/Packages.xz"] = lzma.compress(b"Package: wine64\n")
    assert "its Release does not name" in newcomer.refused("lock", "--bump", "wine", "--refresh", code=1)


def test_a_file_that_debian_has_replaced_comes_from_its_archive(newcomer, mirror_of_debian):
    newcomer.winchain("lock", "--bump", "wine")
    replaced_by_debian(mirror_of_debian, "wine64")
    assert newcomer.json("mirror", "copies", "--offline")["missing"] == []
    assert newcomer.read(f"copies/debian/{path_of('wine64')}") == "wine64"


@pytest.mark.linux
def test_an_image_gets_them_from_the_mirror_and_from_the_archive(newcomer, mirror_of_debian, tmp_path):
    newcomer.winchain("lock", "--bump", "wine")
    replaced_by_debian(mirror_of_debian, "wine64")
    wanted, pins = Workspace.open(newcomer.root).toolchain_pins("t")
    install = wine.packages(pins["wine"])
    text = descriptions.of_install(install, pins, toolchain.machines(wanted, "linux-64"))
    description = newcomer.write("wine.json", text.replace("https://", f"{mirror_of_debian.url}/"))
    script = Path(winchain.targets.installing.__file__).with_name("install.ps1")
    argv = descriptions.command("pwsh", script, description, "-Root", tmp_path, "-RetrySeconds", "0")
    subprocess.run(argv, env=tools.powershell() | {debian.VARIABLE: f"{mirror_of_debian.url}/d"}, check=True)
    assert {path.read_text() for path in (tmp_path / "tools" / install.folder).glob("*.deb")} == set(wine.NAMES)


def test_the_sbom_names_debians_packages(user):
    components = {it["name"]: it for it in user.like_repository().json("sbom", "portable")["components"]}
    assert "pkg:deb/debian/wine64@10.0~repack-6?arch=amd64" in [it["purl"] for it in components["wine"]["components"]]


@pytest.mark.linux
def test_a_package_that_is_none_leaves_nothing_unpacked(tmp_path):
    (tmp_path / "packages").mkdir()
    (tmp_path / "packages/wine64.deb").write_text("<html>")
    with pytest.raises(Refusal, match="it is no Debian package"):
        wine_packages.program(tmp_path / "packages")
    assert [path.name for path in tmp_path.iterdir() if path.is_dir()] == ["packages"]


def test_off_debian_the_packages_come_from_its_main_mirror(newcomer, mirror_of_debian, tmp_path):
    for path, content in list(mirror_of_debian.pages.items()):
        mirror_of_debian.mirror(debian.MAIN_MIRROR + path.removeprefix("/d"), content)
    newcomer.winchain("lock", "--bump", "wine")
    newcomer.env |= {debian.VARIABLE: "", "PATH": tmp_path}  # which has no apt
    assert newcomer.json("mirror", "copies", "--offline")["missing"] == []
    assert not [seen for seen in mirror_of_debian.seen if "snapshot" in str(seen)]
