"""What the vendors' own docs ask of a lock for Windows."""

import pytest

from tests.support.web import sha256, zipped
from winchain.components import python, toolchain
from winchain.components.releases import indexed
from winchain.config.pins import Pin
from winchain.config.versions import series
from winchain.lock.workspace import Workspace
from winchain.store import tools

ARM = '[toolchain.t]\narch = "arm64"\nplatforms = ["win-arm64"]\npython = "3.13.15"\n'


@pytest.mark.parametrize(("cuda", "part"), [("11.7.1", "cuda_nvprof"), ("11.8.0", "cuda_profiler_api")])
def test_every_cuda_has_the_part_with_the_profilers_header(user, cuda, part):
    user.configure(f'[toolchain.t]\nvs = "16.11.*"\ncuda = "{cuda}"').lock()
    assert [file["name"] for file in user.pins()["cuda"]["files"] if "prof" in file["name"]] == [part]


@pytest.mark.parametrize(
    ("wants", "rule"),
    [
        ('vs = "16.11.*"\ncuda = "11.8.*"\ncudnn = "8.*"', "[cudnn-zlib]"),
        ('vs = "17.*"\nwindows = "ltsc2019"', "[vs-base]"),
    ],
)
def test_a_doubtful_pair_is_warned_of(user, wants, rule):
    assert rule in user.configure(f"[toolchain.t]\n{wants}").lock().err
    sound = wants.replace('"8.*"', '"9.*"').replace("ltsc2019", "ltsc2022")
    assert rule not in user.configure(f"[toolchain.t]\n{sound}").lock().err


def test_python_for_arm_is_unpacked_and_takes_the_place_of_a_locked_installer(newcomer, site, monkeypatch):
    address = python.Python.feed.file("3.13.15").url
    assert "the SHA-256 of pythonarm64" in newcomer.configure(ARM).lock().err
    newcomer.edit(f'"{address}"', f'"https://example.invalid/python-3.13.15-arm64.exe", sha256 = "{"0" * 64}"')
    assert "in place of its installer" in newcomer.winchain("lock", "--check").err
    package = zipped({"tools/python.exe": "", "tools/libs/python313.lib": "", "pythonarm64.nuspec": ""})
    site.mirror(address, package)
    newcomer.env["WINCHAIN_MIRROR"] = site.url
    assert newcomer.lock().err == ""
    assert [file["sha256"] for file in newcomer.pins()["python"]["files"]] == [sha256(package)]
    monkeypatch.setenv("WINCHAIN_CACHE", str(newcomer.env["WINCHAIN_CACHE"]))
    wanted, pins = Workspace.open(newcomer.root).toolchain_pins("t")
    (install,) = toolchain.installs(pins, toolchain.machines(wanted, "win-arm64"))
    folder = tools.ensure(install, offline=True)
    assert {path.name for path in folder.glob("[a-z]*")} == {"python.exe", "libs"}


def test_an_incomplete_lock_says_what_it_lacks_and_why(user):
    user.configure('[toolchain.t]\nvs = "17.*"\nwindows = "ltsc2022"\n[ci]\ninstall = "."').lock()
    again = user.lock()
    assert "still lacks" in again.out
    assert "lacks the image's digest" in again.err and "--offline forbids" in again.err
    assert "still lacks" in user.winchain("lock", "--check").out
    assert "or says why it cannot" in user.winchain("init", "--workflows").err


def test_a_wheel_is_configured_with_the_locked_visual_studio_and_icx_without_sccache(user):
    user.like_repository('[project.w]\nrecipe = "wheel"\ntoolchain = "cpu"\nsource.path = "."')
    env = user.json("build", "w", "--dry-run")["plan"]["environment"]["env"]
    assert (env["CMAKE_GENERATOR_TOOLSET"], env["CMAKE_GENERATOR_INSTANCE"]) == ("v143,version=14.42", "@{vs}")
    user.edit("sccache = false\n", "")
    user.lock()
    fronts = {name: user.json("build", name, "--dry-run")["plan"]["cl_front"] for name in ("w", "sycl", "pytorch-xpu")}
    assert fronts == {"w": "on-path", "sycl": "none", "pytorch-xpu": "launcher"}


@pytest.mark.parametrize(
    ("toolset", "cuda", "rules"),
    [
        ("14.33", "11.5.2", []),
        ("14.34", "11.5.2", ["stl-cuda"]),
        ("14.34", "11.6.0", []),
        ("14.40", "12.5.0", ["cuda-12.5.0-msvc"]),
        ("14.40", "12.5.1", []),
        ("14.51", "13.1.0", ["nvcc-msvc", "stl-cuda"]),
        ("14.51", "13.2.0", []),
    ],
)
def test_the_floors_of_msvcs_library(user, toolset, cuda, rules):
    rules_of = Workspace.open(user.configure('[toolchain.t]\nmsvc = "*"\ncuda = "*"').root).rules("t")
    assert [rule.id for rule in rules_of.clashes({"cuda": Pin(cuda), "msvc": Pin(f"{toolset}.0")})] == rules


def test_the_index_has_each_series_of_visual_studio_2026_and_of_oneapi():
    assert {series(pin.version) for pin in indexed("vs")} >= {f"18.{minor}" for minor in range(13)}
    toolkits = {series(pin.version) for pin in indexed("oneapi") if pin.edition == "toolkit"}
    assert toolkits >= {"2025.1", "2025.2", "2025.3"}
