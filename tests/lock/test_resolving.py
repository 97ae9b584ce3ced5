import pytest

from tests.support.user import REPOSITORY
from tests.support.web import sha256, zipped

PYTORCH = '\n[project.p]\nrecipe = "{}"\ntoolchain = "t"\nsource.path = "."\n'


def toolchain(user, text):
    return user.configure("[toolchain.t]\n" + text.replace("; ", "\n") + "\n")


def versions(user):
    return {name: pin["version"] for name, pin in user.pins().items()}


def test_this_repositorys_lock_is_current(user):
    assert "current" in user.configure((REPOSITORY / "toolchains.toml").read_bytes()).lock("--check").out


def test_a_clash_is_refused_with_a_fix_that_works(user):
    message = toolchain(user, 'vs = "17.14.*"; cuda = "12.1.*"').refused("lock", "--offline")
    assert "cuda 12.1.1" in message
    assert "toolset 14.44" in message
    assert 'Nearest set that works: cuda = "12.4.0"' in message
    assert 'Nearest set that works: vs = "17.9.7"' in message
    toolchain(user, 'vs = { version = "17.14.*", toolset = "14.39" }; cuda = "12.1.*"').lock()
    assert "Microsoft.VisualStudio.Component.VC.14.39.17.9.x86.x64" in user.pins()["vs"]["components"]


def test_a_wide_range_resolves_to_a_set_that_works(user):
    toolchain(user, 'vs = "17.*"; cuda = "12.1.*"; cudnn = "9.*"').lock()
    assert versions(user) == {"vs": "17.9.7", "cuda": "12.1.1", "cudnn": "9.28.1"}
    assert (user.pins()["vs"]["toolset"], user.pins()["cudnn"]["variant"]) == ("14.39", "cuda12")


@pytest.mark.parametrize(
    ("text", "rule"),
    [
        ('vs = "18.*"; cuda = "13.0.*"', "nvcc-msvc"),
        ('arch = "arm64"; vs = { version = "17.14.*", toolset = "14.29", sdk = "10.0.26100" }', "sdk-toolset"),
        ('platforms = ["win-arm64"]; vs = "16.11.*"', "arch"),
        ('vs = "17.11.*"; cuda = "12.3.*"; waive.nvcc-msvc = "tried"', "stl-cuda"),
        ('vs = "17.*"; cuda = "13.*"; cudnn = "8.*"', "cudnn-cuda"),
        ('vs = "18.*"; oneapi = "2025.1.*"', "oneapi-vs"),
        ('vs = "17.14.*"; oneapi = "2025.1.*"', "oneapi-vs"),
        ('oneapi = "2026.*"', "oneapi-needs-vs"),
        ('vs = "17.*"; apl = "*"', "arch"),
        (
            'vs = "17.*"; cuda = "13.*"' + PYTORCH.format("pytorch") + 'options.cuda-arch = ["6.1", "8.6"]',
            "cuda-arch",
        ),
        ('vs = "17.8.*"' + PYTORCH.format("pytorch") + 'version = "2.1.2"', "ice-pytorch-vec"),
        ('vs = "18.6.*"' + PYTORCH.format("pytorch") + 'version = "2.14.1"', "ice-pytorch-sleef"),
        (
            'vs = { version = "16.*", toolset = "14.27" }' + PYTORCH.format("onednn") + 'version = "1.6"',
            "ice-onednn",
        ),
    ],
)
def test_each_kind_of_rule_refuses_until_it_is_waived(user, text, rule):
    assert f"[{rule}]" in toolchain(user, text).refused("lock", "--offline")
    user.edit("[toolchain.t]\n", f'[toolchain.t]\nwaive.{rule} = "we patched it"\n')
    user.lock()


def test_a_compiler_fault_spares_other_versions_and_warns_when_unknown(user):
    assert "warning" not in toolchain(user, 'vs = "17.8.*"' + PYTORCH.format("pytorch") + 'version = "2.4"').lock().err
    assert "[ice-pytorch-vec]" in toolchain(user, 'vs = "17.8.*"' + PYTORCH.format("pytorch")).lock().err


def test_a_bump_moves_nothing_else(user):
    toolchain(user, 'vs = "17.12.*"; oneapi = "2026.0.0"; cuda = "12.6.3"').lock()
    for old, new in (('"17.12.*"', '"17.*"'), ('"2026.0.0"', '">=2026"'), ('"12.6.3"', '"12.*"')):
        user.edit(old, new)
    before = user.file.read_bytes()
    user.lock()
    assert user.file.read_bytes() == before
    allowed = {row["component"]: row["allowed"] for row in user.json("outdated", "--offline")["outdated"]}
    assert allowed == {"vs": "17.14.45", "oneapi": "2026.2.0.661", "cuda": "12.9.1"}
    assert "2026.0.0.193  2026.2.0.661" in user.invoke("lock", "--offline", "--bump", "oneapi").out
    assert versions(user) == {"vs": "17.12.18", "oneapi": "2026.2.0.661", "cuda": "12.6.3"}
    shown = user.lock("--bump", "cuda").out
    assert f"{sum(file['size'] for file in user.pins()['cuda']['files']) / 1e9:.1f} GB" in shown
    assert '13.5.0 is outside the range "12.*"' in shown


def test_a_bump_is_held_back_by_a_rule_or_moves_what_it_must(user):
    toolchain(user, 'vs = "17.*"; cuda = "12.1.*"').lock()
    shown = user.lock("--bump", "vs").out
    assert "17.14.45 is held back" in shown
    assert "[nvcc-msvc]" in shown
    user.edit('"12.1.*"', '"12.*"')
    user.lock("--bump", "vs")
    assert versions(user) == {"vs": "17.14.45", "cuda": "12.9.1"}


def test_to_rewrites_the_range_unless_the_result_clashes(user):
    toolchain(user, 'vs = "17.14.*"; cuda = { version = "12.8.0" } # ours; cudnn = "9.*"').lock()
    user.refused("lock", "--offline", "--bump", "cuda", "--to", "12.1.1")
    user.lock("--bump", "cuda", "--to", "13.*")
    assert 'cuda = { version = "13.*" } # ours' in user.text
    assert user.pins()["cudnn"]["variant"] == "cuda13"


def test_a_private_installer_and_an_unknown_cuda(user):
    url = "https://files.example.invalid/cuda.zip"
    toolchain(user, f'vs = "17.*"; cuda = {{ version = "14.0", url = "{url}", sha256 = "{sha256(b"").upper()}" }}')
    assert "[nvcc-unknown]" in user.lock().err
    assert user.pins()["cuda"]["files"] == [{"url": url, "sha256": sha256(b"")}]


def test_what_cannot_be_known_is_left_out_and_recorded_later(newcomer, mirror):
    wanted = (
        'windows = "ltsc2022"; vs = "17.*"; oneapi = { version = "2025.3.*", edition = "deep-learning-essentials" }'
    )
    assert "lacks the image's digest" in toolchain(newcomer, wanted).lock().err
    (installer,) = newcomer.pins()["oneapi"]["files"]
    assert "sha256" not in installer
    assert "digest" not in newcomer.pins()["windows"]
    mirror.mirror(installer["url"], content := zipped({"a": "b"}))
    mirror.mirror(
        "https://mcr.microsoft.com/v2/windows/servercore/manifests/ltsc2022",
        manifest := b'{"schemaVersion": 2}',
    )
    newcomer.lock()
    assert newcomer.pins()["oneapi"]["files"][0]["sha256"] == sha256(content)
    assert newcomer.pins()["windows"]["digest"] == f"sha256:{sha256(manifest)}"
    mirror.pages.clear()
    newcomer.refused("lock", "--offline", "--bump", "windows", code=1)


@pytest.mark.long
def test_packages_are_pinned_without_their_address_and_stored_once(user):
    user.configure('[toolchain.t]\nmkl = "2026.2.2"\npython = "3.12.*"\n[toolchain.u]\npython = "3.12.*"').lock()
    assert "://" not in user.text
    assert {"mkl", "mkl-devel", "mkl-include", "intel-openmp"} < {file["name"] for file in user.pins()["mkl"]["files"]}
    assert all(file["file"].endswith("win_amd64.whl") for file in user.pins()["mkl"]["files"])
    assert user.pins("u")["python"] == {"version": user.pins()["python"]["version"], "same-as": "t"}
    before = user.file.read_bytes()
    user.env |= {"https_proxy": "http://127.0.0.1:9", "no_proxy": ""}
    user.lock()
    assert user.file.read_bytes() == before


def test_the_users_own_index_and_channel_are_asked(newcomer, site):
    newcomer.env |= {"PIP_INDEX_URL": f"{site.url}/simple", "CONDA_CHANNEL_ALIAS": f"{site.url}/conda"}
    newcomer.env |= {"PIP_EXTRA_INDEX_URL": f"{site.url}/extra"}
    assert "no known release" in toolchain(newcomer, 'ninja = "1.*"').refused("lock")
    assert "conda channel" in toolchain(newcomer, 'python = "3.*"').refused("lock", code=1)
    assert {"simple", "extra", "conda"} == {path.split("/")[1] for path, _ in site.seen}


@pytest.mark.parametrize(
    "vs", ['{ version = "16.11.*", sdk = "10.0.22621" }', '{ version = "17.14.*", toolset = "14.29" }']
)
def test_an_old_toolset_cross_compiles_for_arm_with_an_sdk_that_suits_it(user, vs):
    toolchain(user, f'arch = "arm64"; platforms = ["win-64"]; vs = {vs}').lock()
    assert (user.pins()["vs"]["toolset"], user.pins()["vs"]["sdk"]) == ("14.29", "10.0.22621.0")
