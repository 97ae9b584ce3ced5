"""`package`, with a real compiler and a real signer."""

import json
import subprocess
import zipfile

import pefile
import pytest

from tests.recipes.test_wheels import extension
from tests.support import small_projects
from tests.support.msvc import init
from tests.support.signer import Signer
from tests.support.web import sha256

pytestmark = [pytest.mark.linux, pytest.mark.long]


def contents(folder):
    return {path.name: sha256(path.read_bytes()) for path in folder.iterdir()}


def unzipped(path, into):
    with zipfile.ZipFile(path) as archive:
        archive.extractall(into)
    return into


def test_only_what_passed_is_packaged_and_twice_alike(user, tmp_path):
    init(small_projects.write(user, "Makefile", small_projects.MAKEFILE))
    user.set("my-project", 'options.test = [["./app.exe"]]', 'version = "1.2"')
    assert "not run" in user.refused("package", "my-project")
    user.winchain("build", "my-project")
    assert "without the tests" in user.refused("package", "my-project")
    user.winchain("test", "my-project")
    user.invoke("package", "my-project")
    folder, stem = user.root / "dist/my-project/package", "my-project-1.2-windows-x64"
    first = contents(folder)
    assert set(first) == {"SHA256SUMS", *(stem + end for end in (".zip", "-symbols.zip", ".cdx.json", ".intoto.json"))}
    subprocess.run(["sha256sum", "--check", "SHA256SUMS"], cwd=folder, check=True)
    subjects = json.loads((folder / f"{stem}.intoto.json").read_bytes())["subject"]
    assert {"name": f"{stem}.zip", "digest": {"sha256": first[f"{stem}.zip"]}} in subjects
    result = unzipped(folder / f"{stem}.zip", tmp_path / "result") / stem
    assert (result / "licenses/my-project/LICENSE").is_file() and (result / "licenses/gcc/COPYING3").is_file()
    assert pefile.PE(result / "bin/app.exe").FILE_HEADER.NumberOfSymbols == 0
    assert (
        b"answer.cpp" in (unzipped(folder / f"{stem}-symbols.zip", tmp_path) / stem / "bin/app.exe.debug").read_bytes()
    )
    user.winchain("package", "my-project")
    assert contents(folder) == first

    extra = user.write("dist/my-project/install/bin/extra.dll", "")
    assert "not as they were tested" in user.refused("package", "my-project")
    extra.unlink()
    user.write("answer.h", "#define ANSWER 41\n")
    assert "the source's files" in user.refused("package", "my-project")
    user.winchain("test", "my-project", code=1)
    assert "has not passed" in user.refused("package", "my-project")


@pytest.mark.slow
def test_a_wheel_is_small_and_its_copy_is_signed(user, tmp_path):
    signer, wheel = Signer(tmp_path / "signer"), "fast-1-cp312-cp312-win_amd64.whl"
    user.env["WINCHAIN_WINE"] = ""
    extension(user).winchain("test", "fast-windows")
    built = contents(user.root / "dist/fast-windows/wheels")
    assert (user.root / "dist/fast-windows/wheels" / wheel).stat().st_size < 1.5e6
    user.set("fast-windows", 'sign = ["true", "@{file}"]')
    assert "left no signature" in user.refused("package", "fast-windows", code=1)
    user.set("fast-windows", signer.setting).winchain("package", "fast-windows")
    signed = unzipped(user.root / "dist/fast-windows/package" / wheel, tmp_path / "signed")
    binaries = [*signed.rglob("*.pyd"), *signed.rglob("*.dll")]
    assert len(binaries) > 1 and all(map(signer.verifies, binaries))
    assert contents(user.root / "dist/fast-windows/wheels") == built


def test_a_linux_program_runs_from_its_zip(user, tmp_path):
    init(small_projects.write(user, "meson.build", small_projects.MESON))
    user.winchain("test", "answer-host")
    user.winchain("package", "answer-host")
    result = unzipped(user.root / "dist/answer-host/package/answer-host-linux-x64.zip", tmp_path)
    (program := next(result.glob("*/bin/app"))).chmod(0o755)
    assert subprocess.run([program], env={}, check=False).returncode == 0
    assert b".symtab" not in program.read_bytes()
