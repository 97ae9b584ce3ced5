import pytest

from tests.support.web import sha256, zipped


def configure(user, components, recipe, more=""):
    text = f'[toolchain.t]\nplatforms = ["win-64"]; {components}\n[project.p]\nrecipe = "{recipe}"\ntoolchain = "t"'
    return user.configure(f'{text}\nsource.path = "."\n{more}\n'.replace("; ", "\n"))


@pytest.mark.parametrize(
    ("components", "fails", "works", "rule"),
    [
        ('vs = "17.9.*"; python = "3.9.*"', "2.9.0", "2.8.0", "pytorch-python"),
        ('vs = "17.9.*"; cuda = "12.1.*"; cudnn = "9.*"', "2.2.2", "2.4.1", "pytorch-cudnn"),
        ('vs = "17.9.*"; cuda = "11.8.*"', "2.9.0", "2.7.1", "pytorch-cuda"),
        ('vs = "17.9.*"; cuda = "12.4.*"', "2.14.1", "2.6.0", "pytorch-cuda"),
        ('vs = "17.9.*"; cuda = "13.0.*"', "2.8.0", "2.9.0", "pytorch-cuda"),
    ],
)
def test_a_release_is_refused_where_its_neighbour_is_not(user, components, fails, works, rule):
    assert f"[{rule}]" in configure(user, components, "pytorch", f'version = "{fails}"').refused("lock")
    assert "[pytorch-" not in configure(user, components, "pytorch", f'version = "{works}"').lock().all
    assert "[pytorch-" not in configure(user, components, "cmake", f'version = "{fails}"').lock().all


def test_a_range_resolves_to_what_the_release_takes(user):
    configure(user, 'vs = "17.9.*"; cuda = "12.1.*"; cudnn = "*"', "pytorch", 'version = "2.2.2"').lock()
    assert user.pins()["cudnn"]["version"] == "8.9.7"


def test_what_is_only_untested_gets_a_warning(user):
    said = configure(user, 'vs = "17.9.*"; cuda = "12.4.*"', "pytorch", 'version = "2.3.1"').lock().all
    assert "PyTorch 2.3.* is tested only with cuda >=11.8,<12.2 [pytorch-untested]" in said


def test_an_old_cmake_is_refused_only_for_the_visual_studio_generator(user):
    components = 'vs = "18.*"; cmake = "3.31.*"'
    assert "[cmake-generator]" in configure(user, components, "cmake", 'options.generator = "vs"').refused("lock")
    assert "[cmake-generator]" not in configure(user, components, "cmake").lock().all


@pytest.mark.parametrize(("cmake", "warned"), [("3.31.6", True), ("3.31.10", False), ("4.0.2", True), ("4.1.0", False)])
def test_a_cmake_that_misses_headers_of_cuda_13_gets_a_warning(user, cmake, warned):
    said = configure(user, f'vs = "17.14.*"; cuda = "13.0.*"; cmake = "{cmake}"', "cmake").lock().all
    assert ("[cmake-cuda]" in said) == warned


@pytest.mark.parametrize(("ninja", "warned"), [("1.11.1.4", False), ("1.13.0", True), ("1.13.2", False)])
def test_the_ninja_that_breaks_large_links_gets_a_warning(user, ninja, warned):
    said = configure(user, f'vs = "17.14.*"; ninja = "{ninja}"', "cmake").lock().all
    assert ("[ninja-link]" in said) == warned


def test_pypis_torch_for_windows_cannot_build_a_cuda_extension(user):
    components = 'vs = "17.14.*"; cuda = "12.8.*"; python = "3.12.*"; requirements = ["torch==2.9.0"]'
    assert "[torch-without-cuda]" in configure(user, components, "wheel").lock().all


def test_an_extensions_cuda_has_to_be_torchs(user, site):
    name = "torch-2.9.0+cu128"
    metadata = "Metadata-Version: 2.1\nName: torch\nVersion: 2.9.0+cu128\n"
    wheel = zipped({f"{name}.dist-info/METADATA": metadata})
    file = f"{name}-cp312-cp312-win_amd64.whl"
    page = f'<a href="/{file}#sha256={sha256(wheel)}" data-core-metadata="true">{file}</a>'.encode()
    site.pages["/simple/torch/"] = lambda it: it.reply(200, page, {"Content-Type": "text/html"})
    site.pages[f"/{file}.metadata"] = metadata.encode()
    components = 'vs = "17.14.*"; cuda = "{}"; python = "3.12.*"; requirements = ["torch"]'
    user.env |= {"PIP_INDEX_URL": f"{site.url}/simple", "PIP_EXTRA_INDEX_URL": ""}
    assert 'Use cuda = "12.*"' in configure(user, components.format("13.0.*"), "wheel").refused("lock")
    assert "[torch-" not in configure(user, components.format("12.8.*"), "wheel").lock().all


@pytest.mark.parametrize(
    ("recipe", "release", "tested", "untested"),
    [
        ("onednn", "3.7.3", 'vs = "17.14.*"', 'vs = "18.*"'),
        ("paddle", "3.0.0", 'vs = "17.9.*"; cuda = "12.6.*"', 'vs = "17.9.*"; cuda = "12.9.*"'),
        ("paddle", "3.3.1", 'vs = "17.9.*"; cuda = "13.0.*"', 'vs = "17.9.*"; cuda = "13.2.*"'),
    ],
)
def test_the_other_projects_have_tables_too(user, recipe, release, tested, untested):
    assert "-untested]" not in configure(user, tested, recipe, f'version = "{release}"').lock().all
    assert f"[{recipe}-untested]" in configure(user, untested, recipe, f'version = "{release}"').lock().all


@pytest.mark.parametrize(
    ("fails", "works", "rule"),
    [
        ('vs = "17.10.*"; cuda = "11.7.*"', 'vs = "17.9.*"; cuda = "11.7.*"', "nvcc-msvc"),
        ('vs = "18.*"; cuda = "13.1.*"', 'vs = "18.*"; cuda = "13.2.*"', "nvcc-msvc"),
        ('vs = "16.7.*"', 'vs = { version = "16.7.*", toolset = "14.26" }', "ice-onednn"),
    ],
)
def test_the_index_can_name_old_and_new_clashes(user, fails, works, rule):
    assert f"[{rule}]" in configure(user, fails, "onednn", 'version = "1.5.0"').refused("lock")
    assert f"[{rule}]" not in configure(user, works, "onednn", 'version = "1.5.0"').lock().all


@pytest.mark.parametrize(("recipe", "old", "known"), [("pytorch", "1.13.1", "2.0.1"), ("onednn", "3.1", "3.7")])
def test_a_release_from_before_the_table_is_named_as_that(user, recipe, old, known):
    file = (
        f'[toolchain.t]\nvs = "17.*"\n[project.p]\nrecipe = "{recipe}"\ntoolchain = "t"\nsource.path = "."\nversion = '
    )
    assert "knows nothing of this release" in user.configure(f'{file}"{old}"').lock().err
    assert "knows nothing" not in user.configure(f'{file}"{known}"').lock().err
