"""Components and recipes that the user writes in Python."""

import pytest

from tests.components.test_archives import SHOW, sdk
from tests.test_manual import blocks

RECIPE = """
import sys
from dataclasses import dataclass, field
from winchain import Recipe, Step, Work

@dataclass(frozen=True)
class Options:
    names: list[str] = field(default_factory=list)
    ratios: list[float] = field(default_factory=list)
    scale: float = 1.0
    rest: list = field(default_factory=list)
    word: str = ""

def work(build):
    return Work([Step("show", [sys.executable, "-c", "import sys; print(*sys.argv[1:])", repr(build.options), WORD])])

WORD = "@{at}{source}"
RECIPE = Recipe(Options, work)
"""


@pytest.fixture
def author(user, site, tmp_path):
    """Has the manual's module, and a site with its two releases."""
    for version in ("1.2", "2.0"):
        site.pages[f"/sdk-{version}.zip"] = sdk(tmp_path / version, header=version).read_bytes()
    user.write("my_components.py", blocks("plugins.md", "python")[0].replace("https://downloads.example", site.url))
    return user


def test_the_manuals_archive_locks(author, site):
    author.configure(blocks("plugins.md", "toml")[0].replace("https://downloads.example", site.url)).winchain("lock")
    assert author.pins("mine")["sdk"]["files"][0]["sha256"]


@pytest.mark.long
def test_the_resolver_searches_it_and_a_bump_moves_it(author):
    author.scripted(build=SHOW).edit("[toolchain.t]", blocks("plugins.md", "toml")[1].replace("mine", "t"))
    author.winchain("lock")
    assert "FOUND 1.2" in author.winchain("build", "app").out
    assert "2.0 is held back" in author.winchain("lock", "--bump", "sdk").out
    assert "sdk >=2 needs cmake >=4 [sdk-needs]" in author.refused("lock", "--bump", "sdk", "--to", "2.*")
    author.edit('"3.31.*"', '"4.*"')
    author.winchain("lock", "--bump", "sdk")
    assert "FOUND 2.0" in author.winchain("build", "app").out
    author.winchain("schema")
    assert '"#/definitions/sdk"' in author.read("toolchains.schema.json")


@pytest.mark.long
def test_another_installed_version_is_drift_and_a_licence_is_asked_for(author):
    module = author.read("my_components.py")
    author.write(
        "my_components.py", module.replace("needs=", 'version_command=["cmake", "--version"], licence="terms", needs=')
    )
    author.scripted('target = "host"\nsdk = "1.*"\ncmake = "3.31.*"').append('[components]\nsdk = "my_components:SDK"')
    author.env["WINCHAIN_CACHE"] = author.root / "store"
    author.winchain("lock")
    assert "sdk: terms" in author.refused("build", "app")
    assert "sdk is 3.31" in author.refused("build", "app", "--accept-licenses")


def test_entry_points_offer_both_kinds(author, tmp_path):
    installed = tmp_path / "site-packages"
    (installed / "team-1.dist-info").mkdir(parents=True)
    (installed / "team-1.dist-info/METADATA").write_text("Name: team\nVersion: 1")
    points = "[winchain.components]\nsdk = my_components:SDK\n[winchain.recipes]\nhello = my_recipes:RECIPE"
    (installed / "team-1.dist-info/entry_points.txt").write_text(points)
    (author.root / "my_components.py").rename(installed / "my_components.py")
    (installed / "my_recipes.py").write_text(RECIPE.replace("WORD])])", 'WORD], "test")])'))
    author.env["PYTHONPATH"] = installed
    author.scripted().edit("scripted:RECIPE", "hello")
    author.append('[matrix.app]\nsdk = ["1.*", "2.*"]')
    author.winchain("lock")
    assert [cell["status"] for cell in author.json("matrix", "--run")["cells"]] == ["passed", "left out"]
    (installed / "my_recipes.py").write_text(RECIPE)
    assert author.json("matrix", "--report", code=1)["cells"][0]["status"] == "stale"


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ('"cmake"', '"cmak"', 'Did you mean "cmake"'),
        ('">=4"', '"newest"', "is not a range"),
        ('["bin"]', '"bin"', "is not a list"),
        ("SDK = ", "OTHER = ", "is not a winchain.Plugin"),
        ("return [", "return 1 / 0 or [", "ZeroDivisionError at my_components.py"),
    ],
)
def test_mistakes_in_a_plugin_are_named(author, old, new, said):
    author.write("my_components.py", author.read("my_components.py").replace(old, new))
    author.configure('[components]\nsdk = "my_components:SDK"\n[toolchain.t]\nsdk = "1.*"')
    assert said in author.refused("lock", code=1 if "Zero" in said else 2)


def test_a_recipes_options_may_be_lists_and_floats(user):
    user.scripted(names=["a"], ratios=[0.5, 2], scale=1e-3, rest=[1.5, "b", [True]]).write("scripted.py", RECIPE)
    said = "\nOptions(names=['a'], ratios=[0.5, 2.0], scale=0.001, rest=[1.5, 'b', [True]], word='') @{source}"
    assert said in user.winchain("build", "app").out.replace("\r", "")
    user.edit("0.001", '"1"')
    assert "is not a number" in user.refused("build", "app")


def test_a_mistyped_placeholder_is_refused_and_the_users_other_text_is_not(user):
    user.scripted(word="@{nothing} HEAD@{1}").write("scripted.py", RECIPE)
    assert "@{nothing} HEAD@{1}" in user.winchain("build", "app").out
    user.edit("@{nothing}", "@{sorce}")
    assert 'Did you mean "source"' in user.refused("build", "app")
    user.scripted().write("scripted.py", RECIPE.replace("@{at}{source}", "@{nothing}"))
    assert "there is no placeholder @{nothing}" in user.refused("build", "app", "--dry-run")
