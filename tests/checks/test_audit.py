import re
import shutil
import subprocess
import zipfile

import pytest

from tests.support import tools

TORCH, PADDLE, NUMPY = "torch==2.14.1", "paddlepaddle==3.3.1", "numpy==2.5.5"


def errors(report):
    return {it["rule"]: it["message"] for it in report["findings"] if it["severity"] == "error"}


@pytest.fixture
def link(user):
    def link(name, imports=(), delayed=(), exports=("f",)):
        """A real binary that imports "dll:symbol" from each of `imports` and `delayed`."""
        folder = user.root / "scratch"
        symbols, libraries = [], []
        for number, wanted in enumerate([*imports, *delayed]):
            dll, symbol = wanted.split(":")
            user.write("scratch/a.def", f'LIBRARY "{dll}"\nEXPORTS\n{symbol}\n')
            kind = "-y" if wanted in delayed else "-l"
            subprocess.run([tools.mingw("dlltool"), "-d", "a.def", kind, f"{number}.a"], cwd=folder, check=True)
            symbols.append(symbol)
            libraries.append(f"{number}.a")
        body = "{" + "".join(f"{it}();" for it in symbols) + "return 0;}"
        code = "".join(f"int {it}(void);" for it in symbols)
        code += "".join(f"__declspec(dllexport) int {it}(void){body}" for it in (*exports, "main"))
        user.write("scratch/a.c", code)
        out = user.write(f"out/{name}", "")
        flags = [] if name.endswith(".exe") else ["-shared"]
        subprocess.run([tools.mingw("gcc"), "a.c", *flags, "-o", out, *libraries], cwd=folder, check=True)
        return out

    return link


def test_paddle_has_two_openmp_runtimes(user):
    message = errors(user.json("audit", tools.windows_wheel(PADDLE), code=1))["openmp-mixed"]
    assert re.search(r"libiomp5md.dll.*mkldnn.dll -> VCOMP140.DLL", message, re.I)


def test_numpy_is_sound(user):
    assert not errors(user.json("audit", tools.windows_wheel(NUMPY)))


def test_torch_is_sound(user):
    torch = user.json("audit", tools.windows_wheel(TORCH))
    assert not errors(torch)
    assert {it["compiler"] for it in torch["binaries"] if it["path"].endswith("torch_cpu.dll")} == {"14.42.34444"}


@pytest.mark.parametrize("requirement", [TORCH, PADDLE, NUMPY])
@pytest.mark.long
def test_imports_agree_with_objdump(user, requirement):
    wheel = tools.windows_wheel(requirement)
    found = user.json("audit", wheel, "--waive", "openmp-mixed")["binaries"]
    with zipfile.ZipFile(wheel) as archive:
        names = [name for name in archive.namelist() if name.endswith((".dll", ".pyd", ".exe"))]
        assert len(names) == len(found) > 10
        for name in names:
            (imports,) = (it["imports"] for it in found if it["path"].endswith(name))
            file = archive.extract(name, user.root / "x")
            dump = subprocess.check_output([tools.mingw("objdump"), "-p", file])
            assert set(re.findall(rb"DLL Name: (\S+)", dump)) == {it.encode() for it in imports}, name
    shutil.rmtree(user.root / "x")


def test_openmp_through_a_delay_import_but_not_across_programs(user, link):
    link("libgomp-1.dll", exports=["GOMP_barrier"])
    link("gnu.dll", ["libgomp-1.dll:GOMP_barrier"], exports=["g"])
    link("one.exe", ["gnu.dll:g"])
    link("two.exe", ["vcomp140.dll:_vcomp_fork"])
    assert not errors(user.json("audit", "out"))
    link("both.exe", ["vcomp140.dll:_vcomp_fork"], delayed=["gnu.dll:g"])
    assert "gnu.dll (delayed) -> libgomp-1.dll" in errors(user.json("audit", "out", code=1))["openmp-mixed"]
    assert "waived" in user.winchain("audit", "out", "--waive", "openmp-mixed:both.exe").out
    assert "openmp-mixed" in user.winchain("audit", "out", "--waive", "openmp-mixd", code=2).err


@pytest.mark.long
def test_openmp_across_wheels(user, link):
    with zipfile.ZipFile(user.root / "a-1-cp312-cp312-win_amd64.whl", "w") as wheel:
        wheel.write(link("a.pyd", ["vcomp140.dll:_vcomp_fork"]), "a.pyd")
    assert not errors(user.json("audit", wheel.filename))
    together = user.json("audit", wheel.filename, "--also", tools.windows_wheel(TORCH))["findings"]
    assert [it["severity"] for it in together if it["rule"] == "openmp-mixed"] == ["warning"]
    with zipfile.ZipFile(wheel.filename, "w") as wheel:
        wheel.write(link("a.pyd", ["libomp140.x86_64.dll:g"]), "a.pyd")
    assert "#15" in errors(user.json("audit", wheel.filename, tools.windows_wheel(TORCH), code=1))["openmp-mixed"]


@pytest.mark.long
def test_an_old_msvcp140_is_an_error_only_beside_code_that_it_crashes(user):
    old, new = tools.windows_wheel("pyarrow==17.0.0"), tools.windows_wheel("optree==0.19.0")
    assert [it["severity"] for it in user.json("audit", old)["findings"]] == ["warning"]
    assert "optree/_C" in errors(user.json("audit", old, new, code=1))["vc-runtime-old"]
    for wheel in (old, new):
        shutil.unpack_archive(wheel, user.root / "venv/Lib/site-packages", "zip")
    assert list(errors(user.json("audit", "venv", code=1))) == ["vc-runtime-old"]


@pytest.mark.long
def test_two_copies_of_intels_openmp(user):
    wheels = tools.windows_wheel("ctranslate2==4.6.0"), tools.windows_wheel(TORCH)
    assert not errors(user.json("audit", wheels[0]))
    assert list(errors(user.json("audit", *wheels, code=1))) == ["openmp-duplicate"]


def test_what_only_a_plug_in_or_a_companion_package_needs_is_a_warning(user, link):
    link("plugins/sql.dll", ["helper.dll:f"], exports=[])
    link("helper.dll", ["oci.dll:g"])
    assert [it["severity"] for it in user.json("audit", "out")["findings"]] == ["warning"]
    link("app.exe", ["helper.dll:f"], exports=[])
    assert "oci.dll" in errors(user.json("audit", "out", code=1))["dll-missing"]
    with zipfile.ZipFile(user.root / "w-1-py3-none-win_amd64.whl", "w") as wheel:
        wheel.write(link("w.pyd", ["binder.abi3.dll:g"]), "w.pyd")
        wheel.writestr("w-1.dist-info/METADATA", "Name: w\nRequires-Dist: binder\n")
    assert "may come from binder" in user.winchain("audit", wheel.filename).out


def test_what_a_program_imports_in_vain_is_named(user, link):
    link("old.dll")
    link("app.exe", ["OLD.dll:newer", "absent.dll:a", "api-ms-win-core-synch-l1-2-0.dll:c"])
    found = errors(user.json("audit", "out", code=1))
    assert set(found) == {"symbol-missing", "dll-missing"}
    assert "newer" in found["symbol-missing"]
    assert "absent.dll" in found["dll-missing"]


def test_a_debug_runtime_is_an_error_only_in_a_release(user, link):
    link("app.exe", ["vcruntime140d.dll:b", "absent.dll:a"])
    assert "crt-mixed" in errors(user.json("audit", "out", code=1))
    assert "crt-mixed" not in errors(user.json("audit", "out", "--debug-build", code=1))


def test_another_machine_and_another_linker(user, link):
    with zipfile.ZipFile(user.root / "a-1-cp313-cp313-win_arm64.whl", "w") as wheel:
        wheel.write(link("a.pyd"), "a.pyd")
    assert "is x64, not arm64" in errors(user.json("audit", wheel.filename, code=1))["arch-mismatch"]
    user.like_repository()
    assert not errors(user.json("audit", "out", "--project", "demo"))
    assert "toolset 14.44" in errors(user.json("audit", "out", "--project", "demo-msvc", code=1))["toolchain-drift"]


def test_bundled_dlls_are_listed_and_not_blamed(user):
    findings = user.like_repository().json("audit", tools.windows_wheel(TORCH), "--project", "pytorch-cpu")["findings"]
    assert any(it["severity"] == "info" and "uv.dll (14.16)" in it["message"] for it in findings)


def test_a_dll_from_an_archive_of_the_toolchain_is_expected(user, link, tmp_path):
    with zipfile.ZipFile(archive := tmp_path / "sdk.zip", "w") as packed:
        packed.write(link("Sdk.dll", exports=["g"]), "sdk-1/bin/Sdk.dll")
    copy = f"import os, shutil; shutil.copy({str(link('a.exe', ['sdk.dll:g']))!r}, os.environ['OUT'])"
    user.scripted(f'archives.sdk = {{ version = "1", url = "{archive.as_uri()}" }}', build=copy).lock()
    user.write("scripted.py", user.read("scripted.py").replace("*.bin", "*.exe"))
    (finding,) = user.json("build", "app")["audit"]
    assert (finding["severity"], "from the toolchain's sdk" in finding["message"]) == ("warning", True)


def test_a_finding_fails_the_build_until_it_is_waived(user, link):
    user.write(
        "src/CMakeLists.txt", "cmake_minimum_required(VERSION 3.21)\nproject(p NONE)\ninstall(FILES a.exe TYPE BIN)"
    )
    shutil.copy(link("a.exe", ["absent.dll:a"]), user.root / "src")
    user.like_repository('[project.p]\nrecipe = "cmake"\ntoolchain = "portable"\nsource = { path = "src" }\n')
    assert "absent.dll" in user.winchain("build", "p", code=1).all
    user.append('waive = { dll-missing = "the installer brings it" }')
    assert user.json("build", "p")["audit"][0]["severity"] == "waived"


def test_damaged_files_get_a_message(user, link):
    whole = link("a.dll").read_bytes()
    for length in (0, 2, 70, 300, 1500, 5000):
        assert "not a whole Windows binary" in user.winchain("audit", user.write("b.dll", whole[:length]), code=2).err
    with zipfile.ZipFile(path := user.root / "a.whl", "w", zipfile.ZIP_DEFLATED) as wheel:
        wheel.writestr("a.dll", whole)
    sound = path.read_bytes()
    for damaged in (sound[:-30], sound[:100] + bytes(50) + sound[150:]):
        assert "is not a whole" in user.winchain("audit", user.write("a.whl", damaged), code=2).err
    with zipfile.ZipFile(path, "w") as wheel:
        wheel.writestr("a.dll", whole)
        wheel.filelist[0].file_size = 10**11
    assert "The limits are" in user.winchain("audit", path, code=2).err


@pytest.mark.gcc
def test_an_unreadable_binary_is_an_error_and_the_others_are_still_audited(user, link):
    link("a.exe", ["gone.dll:g"])
    user.write("out/empty.dll", "")
    assert set(errors(user.json("audit", "out", code=1))) == {"unreadable", "dll-missing"}
    user.with_cmake("project(p NONE)\ninstall(DIRECTORY ../out DESTINATION .)")
    assert {"unreadable", "dll-missing"} <= {it["rule"] for it in user.json("build", "p", code=1)["audit"]}


@pytest.mark.gcc
@pytest.mark.parametrize(("requirement", "code"), [("mkl", 0), ("mkl; sys_platform == 'linux'", 1), ("six", 1)])
def test_a_wheels_dll_is_in_it_or_in_a_requirement(user, link, requirement, code):
    with zipfile.ZipFile(user.root / "w-1-py3-none-win_amd64.whl", "w") as wheel:
        wheel.write(link("w.pyd", ["mkl_rt.3.dll:g"]), "w.pyd")
        wheel.writestr("w-1.dist-info/METADATA", f"Name: w\nRequires-Dist: {requirement}\n")
    found = errors(user.like_repository().json("audit", wheel.filename, "--project", "demo", code=code))
    assert list(found) == ["dll-missing"] * code
