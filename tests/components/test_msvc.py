"""Locking and unpacking MSVC, with tiny packages. tests/msvc runs the real compiler."""

import csv
import json
import subprocess
import zipfile
from pathlib import Path

import pytest

import winchain.targets.installing
from tests.support import tools
from tests.support.msvc import KIT, TINY, TOOLSET, Microsoft, pack, write_tree
from tests.support.web import zipped
from winchain.components import toolchain
from winchain.errors import WinchainError
from winchain.lock.workspace import Workspace
from winchain.store import tools as store
from winchain.targets.installing import descriptions

COMPILER = "Tools.HostX64.TargetX64.base"
UNPACKED = {*TINY, "VC/Auxiliary/Build/vcvarsall.bat", "VC/Auxiliary/Build/vcvars64.bat"} - {
    f"{TOOLSET}/bin/Hostx64/x64/vctip.exe"
}


def locked(user, wanted='"14.44.*"', more=""):
    user.configure(f"[toolchain.t]\nmsvc = {wanted}\n{more}\n").lock()
    return user.pins()["msvc"]


def names(pin):
    return {file["name"] for file in pin["files"]}


@pytest.fixture
def packed(tmp_path):
    return pack(write_tree(tmp_path / "tree"), tmp_path / "packed")


@pytest.fixture
def microsoft(mirror):
    return Microsoft(mirror)


def install_of(user):
    wanted, pins = Workspace.open(user.root).toolchain_pins("t")
    site = toolchain.machines(wanted, "win-64")
    return toolchain.installs(pins, site)[0], pins, site


@pytest.fixture(params=["the store", pytest.param("install.ps1", marks=pytest.mark.linux)])
def unpack(request, newcomer, mirror, monkeypatch):
    """Returns the names of the installed files, and what went wrong."""
    root = newcomer.env["WINCHAIN_CACHE"]
    powershell = tools.powershell() if request.param == "install.ps1" else None

    def in_the_store(install, pins, site):
        monkeypatch.setenv("WINCHAIN_CACHE", str(root))
        monkeypatch.setenv("WINCHAIN_MIRROR", mirror.url)
        try:
            store.ensure(install, offline=True)
        except WinchainError as error:
            return str(error)
        return ""

    def by_the_script(install, pins, site):
        description = newcomer.write("msvc.json", descriptions.of_install(install, pins, site))
        script = Path(winchain.targets.installing.__file__).with_name("install.ps1")
        argv = descriptions.command("pwsh", script, description, "-Root", root, "-RetrySeconds", "0")
        env = powershell | {"WINCHAIN_MIRROR": mirror.url, "WINCHAIN_OFFLINE": "1"}
        done = subprocess.run(argv, env=env, capture_output=True, text=True)
        return done.stdout if done.returncode else ""

    def run():
        install, pins, site = install_of(newcomer)
        problem = (by_the_script if powershell else in_the_store)(install, pins, site)
        folder = root / "tools" / install.folder
        files = {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}
        # On Windows, where the script runs, the file system merges the two spellings.
        files = {name.replace("HostX64", "Hostx64") if powershell else name for name in files}
        return {name for name in files if not name.startswith(".winchain-")}, problem

    return run


def test_every_package_is_pinned_by_address_and_hash(user, shared):
    pin = locked(user)
    with (shared / "catalogs/msvc/msvc-14.44-14.52-x64.csv").open() as rows:
        compiler = {(row["url"], row["sha256"]) for row in csv.DictReader(rows) if row["toolset"].startswith("14.44")}
    with (shared / "catalogs/msvc/sdk-nuget.csv").open() as rows:
        sdk = {row["sha256"] for row in csv.DictReader(rows) if not row["package"].endswith("arm64")}
    assert compiler < {(file["url"], file["sha256"]) for file in pin["files"]}
    assert sdk == {file["sha256"] for file in pin["files"] if file["url"].endswith(".nupkg")}
    assert "asan.x64.base" in names(pin)


@pytest.mark.parametrize(
    ("more", "compilers", "target"),
    [
        ("", {"hostx64.targetx64"}, "x64"),
        ('arch = "x86"', {"hostx64.targetx86", "hostx64.targetx64"}, "x86"),
        ('arch = "arm64"', {"hostarm64.targetarm64"}, "arm64"),
        ('arch = "arm64"\nplatforms = ["win-64"]', {"hostx64.targetarm64", "hostx64.targetx64"}, "arm64"),
    ],
)
def test_only_the_packages_of_the_host_and_the_target_are_taken(user, more, compilers, target):
    found = names(locked(user, more=more))
    assert {name for name in found if name.startswith("tools.")} == {
        f"tools.{it}{part}.base" for it in compilers for part in ("", ".res")
    }
    libraries = {name for name in found if not name.startswith("tools.")}
    assert {f"crt.{target}.store.base", f"crt.redist.{target}.base", f"microsoft.windows.sdk.cpp.{target}"} < libraries
    assert all(target in name or "headers" in name or name.endswith(".cpp") for name in libraries)


def test_a_refresh_reads_microsofts_manifests_and_nuget(newcomer, microsoft, packed):
    before = locked(newcomer)
    microsoft.publish(packed)
    newcomer.lock("--bump", "msvc", "--refresh")
    pin = newcomer.pins()["msvc"]
    assert (before["version"], pin["version"], pin["sdk"]) == ("14.44.35228", "14.44.35300", "10.0.26100.9000")
    assert {file["url"] for file in pin["files"]} == set(microsoft.addresses.values())
    assert all(file["sha256"] for file in pin["files"])


def test_a_plain_bump_reads_them_too(newcomer, microsoft, packed):
    locked(newcomer)
    microsoft.publish(packed)
    newcomer.winchain("lock", "--bump", "msvc")
    assert newcomer.pins()["msvc"]["version"] == "14.44.35300"


def test_a_toolset_without_runtime_dlls_of_its_own_gets_the_default_ones(newcomer, microsoft, packed):
    runtime = {"CRT.Redist.X64.base": packed.pop("CRT.Redist.X64.base")}
    alias = {"Microsoft.VC.14.38.17.8.CRT.Redist.X64.base": "14.38.33135"}
    microsoft.packages.append({"id": "Microsoft.VisualCpp.CRT.Redist.X64", "dependencies": alias})
    microsoft.publish(runtime, "14.38.33135", prefix="14.38.17.8")
    microsoft.publish(packed, "14.39.33521", prefix="14.39.17.9")
    files = locked(newcomer, '"14.39.33521"')["files"]
    assert [file["version"] for file in files if "redist" in file["name"]] == ["14.38.33135"]


def test_an_sdk_that_nuget_lacks_is_refused(newcomer, microsoft, packed):
    microsoft.publish(packed)
    newcomer.configure('[toolchain.t]\nmsvc = { version = "14.44.*", sdk = "10.0.12345.0" }')
    assert "no NuGet package of SDK 10.0.12345.0" in newcomer.refused("lock", "--offline")


def lock_published(user, microsoft, packed):
    microsoft.publish(packed)
    locked(user, '{ version = "14.44.35300", sdk = "10.0.26100.9000" }')


def test_the_packages_unpack_to_the_tree_that_they_were_made_of(newcomer, microsoft, packed, unpack):
    lock_published(newcomer, microsoft, packed)
    assert unpack() == (UNPACKED, "")


def test_a_wrong_hash_installs_nothing(newcomer, microsoft, packed, unpack):
    lock_published(newcomer, microsoft, packed)
    microsoft.site.mirror(microsoft.addresses[COMPILER], zipped({"Contents/VC/other": "x"}))
    files, problem = unpack()
    assert (files, "and the lock says" in problem) == (set(), True)


def test_a_cut_download_installs_nothing(newcomer, microsoft, packed, unpack):
    lock_published(newcomer, microsoft, packed)
    whole = packed[COMPILER].read_bytes()
    microsoft.site.mirror(microsoft.addresses[COMPILER], lambda handler: handler.reply(200, whole, send=100))
    files, problem = unpack()
    assert (files, "Cannot get Microsoft.VC.14.44.17.14.Tools" in problem) == (set(), True)


@pytest.mark.parametrize("name", ["Contents/VC/../../../escaped", "Contents/VC/%2E%2E/%2E%2E/escaped", "../escaped"])
def test_a_package_that_reaches_outside_installs_nothing(newcomer, microsoft, packed, unpack, tmp_path, name):
    lock_published(newcomer, microsoft, packed | {"CRT.Redist.X64.base": zipped({name: "x"})})
    files, problem = unpack()
    assert (files, "leads out of its folder" in problem) == (set(), True)
    assert not list(tmp_path.rglob("escaped"))


def test_packages_without_cl_install_nothing(newcomer, microsoft, packed, unpack):
    lock_published(newcomer, microsoft, packed | {COMPILER: zipped({"Contents/VC/readme.txt": "x"})})
    files, problem = unpack()
    assert (files, "cl.exe. Nothing was installed" in problem) == (set(), True)


def test_a_mirror_and_the_sbom_hold_every_package(newcomer, microsoft, packed):
    lock_published(newcomer, microsoft, packed)
    assert len(newcomer.json("mirror", "copies", "--offline")["held"]) == len(packed)
    (component,) = newcomer.json("sbom", "t")["components"]
    listed = {part["externalReferences"][0]["url"] for part in component["components"] if part["hashes"]}
    assert listed == set(microsoft.addresses.values())


FOLDER = '{ version = "14.44.*", folder = "my msvc" }'


def test_a_folder_is_pinned_by_its_files_and_not_by_where_it_is(newcomer, tmp_path):
    write_tree(newcomer.root / "my msvc")
    pin = locked(newcomer, FOLDER)
    write_tree(tmp_path / "elsewhere", TINY | {"VC/Thumbs.db": "litter", "notes.txt": "not the tool's"})
    assert locked(newcomer, FOLDER.replace("my msvc", "../elsewhere"))["digest"] == pin["digest"]
    assert (pin["version"], pin["sdk"], "files" in pin) == ("14.44.35207", KIT, False)


@pytest.mark.parametrize("change", [{f"{TOOLSET}/include/vcruntime.h": "edited"}, {f"{TOOLSET}/include/new.h": ""}])
def test_a_changed_folder_is_refused_until_it_is_bumped(newcomer, monkeypatch, change):
    monkeypatch.setenv("WINCHAIN_CACHE", str(newcomer.env["WINCHAIN_CACHE"]))
    tree = write_tree(newcomer.root / "my msvc")
    locked(newcomer, FOLDER)
    first = store.ensure(install_of(newcomer)[0], offline=True)
    write_tree(tree, change)
    newcomer.lock()
    with pytest.raises(WinchainError, match="lock --bump msvc"):
        store.ensure(install_of(newcomer)[0], offline=True)
    newcomer.lock("--bump", "msvc")
    second = store.ensure(install_of(newcomer)[0], offline=True)
    ((name, text),) = change.items()
    assert (first != second, (second / name).read_text()) == (True, text)


@pytest.mark.parametrize(
    ("without", "wanted", "said"),
    [
        ("cl.exe", FOLDER, "has no cl.exe"),
        ("Windows Kits", FOLDER, "has no Windows SDK"),
        ("kernel32", FOLDER, "lacks Windows Kits/10/Lib/10.0.26100.0/um/x64/kernel32.lib"),
        ("nothing", FOLDER.replace("my msvc", "absent"), "is not a folder"),
        ("nothing", FOLDER.replace("14.44", "14.50"), "has MSVC 14.44.35207"),
        ("nothing", FOLDER + '\narch = "x86"', "cannot build for x86"),
    ],
)
def test_an_unfit_folder_is_refused(newcomer, without, wanted, said):
    write_tree(newcomer.root / "my msvc", {name: text for name, text in TINY.items() if without not in name})
    assert said in newcomer.configure(f"[toolchain.t]\nmsvc = {wanted}\n").refused("lock", "--offline")


@pytest.mark.parametrize(
    ("more", "rule"),
    [
        ('cuda = "12.1.*"', "nvcc-msvc"),
        ('oneapi = "2025.1.*"', "oneapi-vs"),
        ('vs = "17.*"', "one-compiler"),
        (
            '[project.p]\nrecipe = "cmake"\ntoolchain = "t"\nsource.path = "."\noptions.generator = "vs"',
            "msvc-without-msbuild",
        ),
    ],
)
def test_the_rules_hold_for_msvc(user, more, rule):
    message = user.configure(f'[toolchain.t]\nmsvc = "14.44.*"\n{more}\n').refused("lock", "--offline")
    assert ("msvc 14.44.35228" in message, f"[{rule}]" in message) == (True, True)


def test_a_clash_moves_msvc_to_a_release_that_works(user):
    assert locked(user, '"*"', 'cuda = "12.8.*"')["version"].startswith("14.44.")


@pytest.mark.parametrize("project", ["pytorch-xpu", "pytorch-cuda", "paddle-cpu", "marian-cpu"])
def test_a_recipe_has_the_same_steps_as_with_vs(user, project):
    def steps():
        return user.json("test", project, "--dry-run", "--on", "docker")["plan"]["steps"]

    user.winchain("init", "--recipe", project, "--offline")
    with_vs = steps()
    user.edit(next(line for line in user.text.splitlines() if line.startswith("vs = ")), 'msvc = "14.44.*"')
    user.lock()
    assert steps() == with_vs


@pytest.mark.linux
def test_the_licence_comes_before_any_download(newcomer, mirror):
    message = newcomer.like_repository().refused("test", "demo-msvc", "--offline", "--locked")
    assert ("msvc: https://visualstudio.microsoft.com/license-terms/" in message, mirror.seen) == (True, [])


def test_an_image_unpacks_the_packages(user):
    user.like_repository().winchain("image", "msvc", "--write-only")
    layer = json.loads(user.read("docker/windows/msvc/msvc.json"))
    assert (layer["kind"], len(layer["files"])) == ("archives", len(user.pins("msvc")["msvc"]["files"]))
    assert "ACCEPT_LICENSES=yes" in user.read("docker/windows/msvc/Dockerfile")


def test_an_image_cannot_take_a_folder(user):
    write_tree(user.root / "my msvc")
    user.like_repository().edit('\nmsvc = "14.44.*"', f"\nmsvc = {FOLDER}")
    user.lock()
    assert "only this machine has" in user.refused("image", "msvc", "--write-only")


def test_a_bump_takes_a_preview_only_if_the_version_names_it(newcomer, microsoft, packed):
    microsoft.packages.append({"id": "Microsoft.VC.Preview.Tools.HostX64.TargetX64", "version": "14.52.36615"})
    microsoft.publish(packed, "14.51.36000", prefix="14.51")
    microsoft.publish(packed, "14.52.36615", prefix="14.52")
    for wanted, version in (('"14.*"', "14.51.36000"), ('"14.52.*"', "14.52.36615")):
        newcomer.configure(f"[toolchain.t]\nmsvc = {wanted}\n").lock("--refresh")
        assert newcomer.pins()["msvc"]["version"] == version


def test_the_debug_runtime_is_found_wherever_the_sdk_has_it(newcomer, microsoft, packed, unpack):
    with zipfile.ZipFile(packed["microsoft.windows.sdk.cpp"], "a") as package:
        package.writestr("c/Redist/ucrt/DLLs/x64/ucrtbased.dll", "")
    optimiser = {
        "Premium.Tools.HostX64.TargetX64.base": zipped({f"Contents/{TOOLSET}/bin/Hostx64/x64/pgodb140.dll": ""})
    }
    microsoft.publish(packed | optimiser)
    newcomer.configure('[toolchain.t]\nmsvc = "14.44.*"\n').lock("--refresh")
    assert {f"Windows Kits/10/bin/{KIT}/x64/ucrt/ucrtbased.dll", f"{TOOLSET}/bin/Hostx64/x64/pgodb140.dll"} < unpack()[
        0
    ]
