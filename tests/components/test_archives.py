"""archives.NAME: a vendor's archive as a component."""

import hashlib
import json
import subprocess

import pytest

from tests.support import tools

SHOW = "import os, shutil; print('FOUND', open(os.environ['SDK_ROOT'] + '/include/sdk.h').read(), shutil.which('tool'))"


def sdk(folder, name="sdk.zip", top="sdk-1.2", header="one"):
    """Packed by CMake, which also writes 7z."""
    for path, text in {"include/sdk.h": header, "bin/tool": "", "bin/tool.bat": "", "bin/python": ""}.items():
        (file := folder / "tree" / top / path).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        file.chmod(0o755)
    mode = {"zip": ["cf", "--format=zip"], "7z": ["cf", "--format=7zip"], "gz": ["czf"]}[name.rpartition(".")[2]]
    cmake = tools.cmake()
    members = [top] if top else ["include", "bin"]
    subprocess.run([cmake, "-E", "tar", mode[0], folder / name, *mode[1:], *members], cwd=folder / "tree", check=True)
    return folder / name


def entry(archive, more='path = ["bin"], env = { SDK_ROOT = "." }', version="1.2"):
    return f'archives.my-sdk = {{ version = "{version}", url = "{archive.as_uri()}", {more} }}'


@pytest.mark.parametrize(("name", "top"), [("sdk.zip", "sdk-1.2"), ("sdk.tar.gz", ""), ("sdk.7z", "sdk-1.2")])
def test_it_is_locked_activated_and_listed(user, tmp_path, name, top):
    archive = sdk(tmp_path, name, top)
    user.scripted(f'cmake = "4.*"\n{entry(archive)}' if "7z" in name else entry(archive), build=SHOW).winchain("lock")
    sha256 = hashlib.sha256(archive.read_bytes()).hexdigest()
    assert user.pins()["my-sdk"]["files"][0]["sha256"] == sha256
    said = user.winchain("build", "app", "--locked").out
    assert "FOUND one " in said and "one None" not in said
    assert user.report("app")["versions"]["my-sdk"] == "1.2"
    assert sha256 in json.dumps(user.json("sbom"))


def test_paths_may_start_with_the_top_folder_and_a_wrong_one_is_named(newcomer, tmp_path):
    newcomer.scripted(entry(sdk(tmp_path), 'env = { SDK_ROOT = "sdk-1.2" }'), build=SHOW).winchain("lock")
    assert "FOUND one" in newcomer.winchain("build", "app").out
    newcomer.edit('SDK_ROOT = "sdk-1.2"', 'SDK_ROOT = "sdk"')
    assert "new settings for my-sdk" in newcomer.refused("build", "app")
    newcomer.winchain("lock")
    assert 'has no "sdk". At its top it has: bin, include' in newcomer.winchain("build", "app", code=2).all
    assert any("my-sdk-1.2" in path or path.endswith("tools") for path in newcomer.json("clean", "--store")["removed"])


@pytest.mark.long
def test_cmake_finds_it_and_a_new_archive_configures_again(user, tmp_path):
    tools.need_gcc()
    user.cmake_lists("project(p NONE)\nfind_file(H sdk.h REQUIRED)\nfile(READ ${H} text)\nmessage(STATUS [${text}])")
    project = '[project.p]\nrecipe = "cmake"\ntoolchain = "host"\nsource.path = "src"'
    user.like_repository(project).edit("[toolchain.host]", f"[toolchain.host]\n{entry(sdk(tmp_path))}")
    user.edit('[matrix.demo-host]\ngcc = ["14.*", "15.2.*"]\ncmake = ["3.31.*", "4.*"]', "")
    user.lock()
    assert "[one]" in user.winchain("configure", "p").out
    user.edit(entry(tmp_path / "sdk.zip"), entry(sdk(tmp_path / "new", header="two"), version="1.3"))
    user.lock()
    assert "[two]" in user.winchain("configure", "p").out


def test_its_programs_do_not_shadow_the_locked_ones(user, tmp_path):
    user.scripted(f'python = "3.12.*"\n{entry(sdk(tmp_path))}', build="print('ran', 'it')").winchain("lock")
    assert "ran it" in user.winchain("build", "app").out


def test_it_is_mirrored(newcomer, site, tmp_path):
    site.pages["/sdk.zip"] = sdk(tmp_path).read_bytes()
    line = entry(tmp_path / "sdk.zip").replace(tmp_path.as_uri(), site.url)
    newcomer.scripted(line, build=SHOW).winchain("lock")
    newcomer.winchain("mirror", tmp_path / "mirror")
    site.pages.clear()
    newcomer.env |= {"WINCHAIN_CACHE": tmp_path / "another", "WINCHAIN_MIRROR": tmp_path / "mirror"}
    assert "FOUND one" in newcomer.winchain("build", "app", "--offline").out


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("my-sdk", "cmake", "already has a meaning"),
        ("my-sdk", "source", "already has a meaning"),
        ('"bin"', '"../bin"', "a folder inside the archive"),
        ('"bin"', '"C:/bin"', "a folder inside the archive"),
        ("SDK_ROOT", "Path", "would replace PATH"),
        ("path =", "paths =", 'Did you mean "path"'),
        ('version = "1.2", ', "", '"version" is missing'),
    ],
)
def test_mistakes_are_named(user, tmp_path, old, new, said):
    assert said in user.scripted(entry(tmp_path / "sdk.zip").replace(old, new)).refused("lock", "--offline")
