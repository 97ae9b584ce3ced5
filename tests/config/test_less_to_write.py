"""extends, matrix axes beyond components, and init --recipe."""

import tomllib

import pytest

from tests.support.user import REPOSITORY
from winchain.config import model
from winchain.config.text import Document

OURS = tomllib.loads((REPOSITORY / "toolchains.toml").read_text("utf-8"))
LARGE = [name for name, project in OURS["project"].items() if "path" not in project["source"]]
APP = '[project.app]\nrecipe = "cmake"\ntoolchain = "t"\nsource.path = "."\n'


def test_a_toolchain_inherits_overrides_adds_and_drops(user):
    user.configure("""
        [toolchain.a]
        windows = "ltsc2022"
        vs = { version = "17.*", toolset = "14.42" }
        cuda = "12.8.*"
        requirements = ["numpy<2", "six"]
        container.memory = "8GB"

        [toolchain.b]
        extends = "a"
        vs = "16.*"
        cuda = false
        requirements = ["NumPy>=2", "pytest"]
        container.cpus = 2
    """)
    child = model.load(Document.read(user.file)).toolchains["b"]
    wanted = {"windows": "ltsc2022", "vs": "16.*", "requirements": ["six", "NumPy>=2", "pytest"]}
    assert {name: want.value for name, want in child.wants.items()} == wanted
    assert (child.container.memory, child.container.cpus) == ("8GB", 2)
    assert "image-b" in user.nox("-l").out


@pytest.mark.parametrize(
    ("parent", "said"), [('"b"', "b -> a -> b"), ('"bb"', 'Did you mean "b"?'), ("1", "no toolchain 1")]
)
def test_a_wrong_parent_is_refused(user, parent, said):
    user.configure(f'[toolchain.b]\nextends = "a"\n[toolchain.a]\nextends = {parent}\n')
    assert said in user.refused("lock")


def test_a_bump_rewrites_an_inherited_range_where_it_is_asked_to(user):
    user.configure(
        '[toolchain.a]\nvs = { version = "17.12.*", toolset = "14.42" }\n[toolchain.b]\nextends = "a"\n'
    ).lock()
    assert "visualstudio/releases/2022/release-notes" in user.lock("--bump", "vs", "--to", "17.13.*").out
    assert user.data["toolchain"]["b"] == {"extends": "a"}
    user.lock("--bump", "vs", "--to", "17.14.*", "--toolchain", "b")
    assert user.data["toolchain"]["b"]["vs"] == {"version": "17.14.*", "toolset": "14.42"}
    assert [user.pins(name)["vs"]["version"][:5] for name in "ab"] == ["17.13", "17.14"]


@pytest.fixture
def varied(user):
    user.configure(f"""
[toolchain.t]
vs = "17.14.*"
cmake = "4.*"
ninja = "1.*"
{APP}
[matrix.app]
arch = ["x64", "arm64"]
build-type = ["Debug", "Release"]
defines.FAST = [true]
exclude = [{{ arch = "arm64", build-type = "Debug" }}]
""").lock()
    return user


def test_a_matrix_leaves_excluded_cells_out(varied):
    cells = {it["session"]: it["labels"] for it in varied.json("matrix")["include"]}
    assert cells == {
        "test-app-x64-debug-fast_true": ["windows"],
        "test-app-x64-release-fast_true": ["windows"],
        "test-app-arm64-release-fast_true": ["windows", "arm64"],
    }


def test_a_matrix_varies_options(varied):
    plan = varied.winchain("build", "app-x64-debug-fast_true", "--dry-run").out
    assert "-DCMAKE_BUILD_TYPE=Debug" in plan
    assert "-DFAST=ON" in plan


def test_a_matrix_varies_the_processor(varied):
    assert "vcvarsall.bat arm64" in varied.winchain("build", "app-arm64-release-fast_true", "--dry-run").out


def test_another_exclusion_makes_the_lock_stale(varied):
    varied.edit('build-type = "Debug" }', 'build-type = "Release" }')
    assert "stale" in varied.refused("lock", "--check")


@pytest.mark.parametrize(
    ("axes", "said"),
    [
        (
            'arc = ["x64"]',
            'unknown axis "arc".\nAn axis is a component, arch, torch, or an option of the recipe. Did you mean "arch"?',
        ),
        ('target = ["host"]', 'unknown axis "target"'),
        ('arch = ["mips"]', '"mips" is not allowed'),
        ('build-type = ["debug"]', 'Did you mean "Debug"?'),
        ('build-type = "Debug"', "is not a list"),
        ('arch = ["x64"]\nexclude = [{ arch = "arm64" }]', "is not on the axis arch"),
        ('arch = ["x64"]\nexclude = [{ vs = "17.*" }]', 'no axis "vs"'),
    ],
)
def test_a_wrong_axis_is_refused(user, axes, said):
    assert said in user.configure(f'[toolchain.t]\nvs = "17.*"\n{APP}[matrix.app]\n{axes}\n').refused(
        "lock", "--offline"
    )


@pytest.mark.parametrize("name", LARGE)
def test_init_writes_each_large_project_with_this_repositorys_pins(user, name):
    user.winchain("init", "--recipe", name, "--offline")
    user.lock("--check")
    toolchain = OURS["project"][name]["toolchain"]
    versions = {part: pin["version"] for part, pin in OURS["lock"]["toolchain"][toolchain].items()}
    assert user.json("test", name, "--dry-run")["versions"] == versions


def test_init_says_what_the_workflows_lack(user):
    assert "[ci]" in user.scripted().winchain("init", "--workflows").err
    assert "pytorch-xpu" in user.__class__(user.root / "empty").winchain("init", "--recipe", "pytorch", code=2).err
