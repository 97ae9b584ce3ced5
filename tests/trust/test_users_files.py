"""winchain deletes or overwrites only what it wrote itself, and nobody has changed since."""

import json
import stat
import time

import pytest

from tests.support.repositories import commit, git
from tests.support.user import WAIT
from tests.support.web import sha256, zipped

MAKE = "import os; open(os.environ['OUT'] + '/a.bin', 'w').write('made')"
SHOW = (
    "import os; print(open(os.environ['SOURCE'] + '/a').read().upper()); open(os.environ['SOURCE'] + '/product', 'w')"
)
INSTALL = "project(p NONE)\ninstall(FILES a.txt DESTINATION share)"
IMAGE = "docker/windows/msvc"


def checkout(user, name="src"):
    return next(user.env.get("WINCHAIN_WORK", user.root / ".winchain").glob(f"**/app/{name}"))


def test_files_in_dist_outlive_builds_and_clean_and_git_still_sees_them(user):
    user.scripted(build=MAKE).append('[matrix.app]\nvs = ["17.14.*"]')
    user.lock()
    mine = ["dist/app/notes.txt", "dist/app/tests/mine.xml", "dist/app/logs/mine.log", "dist/matrix/plan.txt"]
    for name in mine:
        user.write(name, "mine")
    user.winchain("test", "app")
    user.winchain("build", "app", "--clean")
    user.winchain("matrix", "--report", code=1)
    assert "notes.txt" in user.winchain("clean").err
    left = {path.relative_to(user.root).as_posix() for path in user.root.glob("dist/**/[!.]*") if path.is_file()}
    assert left == set(mine)
    assert not list(user.root.glob("dist/*/.gitignore"))


@pytest.mark.parametrize("name", ["app/a.bin", "app/logs/build.log", "app/report.json"])
def test_a_file_in_the_way_stops_the_run_by_name(user, name):
    user.scripted(build=MAKE).write(f"dist/{name}", "mine")
    assert name.rpartition("/")[2] in user.refused("build", "app")
    assert user.read(f"dist/{name}") == "mine"


@pytest.mark.gcc
def test_an_edited_result_is_not_replaced_and_a_damaged_report_is_set_aside(user):
    user.with_cmake(INSTALL).write("src/a.txt", "made")
    user.winchain("build", "p")
    edited = user.write("dist/p/install/share/a.txt", "signed")
    for words in (("build", "p"), ("build", "p", "--clean")):
        assert str(edited) in user.refused(*words)
    user.winchain("clean")
    assert edited.read_text() == "signed"
    edited.unlink()
    user.winchain("build", "p")
    user.write("dist/p/report.json", "[1]")
    user.winchain("build", "p")
    assert user.read("dist/p/report.json.damaged-1") == "[1]"


def test_hand_written_files_in_an_images_folder_stay(user):
    user.like_repository().write(f"{IMAGE}/cuda.json", "mine")
    user.write(f"{IMAGE}/Dockerfile", "FROM mine")
    assert "Dockerfile" in user.refused("image", "msvc", "--write-only")
    (user.root / IMAGE / "Dockerfile").unlink()
    user.winchain("image", "msvc", "--write-only")
    user.winchain("image", "msvc", "--check")
    user.write(f"{IMAGE}/Dockerfile", edited := user.read(f"{IMAGE}/Dockerfile") + "RUN mine\n")
    user.refused("image", "msvc", "--write-only")
    assert (user.read(f"{IMAGE}/Dockerfile"), user.read(f"{IMAGE}/cuda.json")) == (edited, "mine")


@pytest.fixture(params=["git", "archive"])
def publish(request, user, tmp_path, site):
    """Publishes a source whose file `a` holds some text, and pins it."""

    def publish(text):
        if request.param == "git":
            source = f'{{ git = "{(tmp_path / "up").as_uri()}", rev = "{commit(tmp_path / "up", {"a": text})}" }}'
        else:
            site.pages["/a.zip"] = archive = zipped({"top/a": text})
            source = f'{{ url = "{site.url}/a.zip", sha256 = "{sha256(archive)}" }}'
        user.scripted(source=source, build=SHOW).lock()

    return publish


@pytest.fixture
def edited(user, publish):
    publish("first")
    user.winchain("build", "app")
    (checkout(user) / "a").write_text("edited")
    return checkout(user) / "a"


def test_an_edit_in_a_checkout_is_reported(user, edited):
    assert str(edited) in user.refused("build", "app", "--locked")
    report = user.json("build", "app")
    assert str(edited) in report["notes"][0]
    assert report["commit"] is None or report["commit"].endswith("-dirty")


def test_an_edit_in_a_checkout_is_not_lost(user, publish, edited):
    publish("second")
    assert str(edited) in user.refused("build", "app")
    assert str(edited) in user.winchain("clean").err
    assert edited.read_text() == "edited"


def test_a_checkout_moves_on_once_its_edit_is_undone(user, publish, edited):
    edited.write_text("first")
    publish("second")
    assert "SECOND" in user.winchain("build", "app", "--locked").out  # what the first build left there is no edit


def test_a_branch_in_a_checkout_outlives_clean(user, tmp_path):
    source = f'{{ git = "{(tmp_path / "up").as_uri()}", rev = "{commit(tmp_path / "up", {"a": "first"})}" }}'
    user.scripted(source=source).lock()
    user.winchain("build", "app")
    git(checkout(user), "branch", "mine")
    assert "refs/heads/mine" in user.winchain("clean").err
    assert git(checkout(user), "branch", "--list", "mine")


@pytest.mark.long
def test_clean_leaves_what_else_is_in_the_store(newcomer):
    store = newcomer.env["WINCHAIN_CACHE"]
    names = ["conda/envs/x/python", "files/tax.pdf", "tools/my-tool/run", "partial/draft", "repodata/1/a", "checked/b"]
    for name in names:
        newcomer.write(store / name, "mine")
    newcomer.scripted('ninja = "1.*"').lock()
    newcomer.winchain("build", "app")
    newcomer.winchain("clean", "--store")
    assert {path.relative_to(store).as_posix() for path in store.rglob("*") if path.is_file()} == set(names)


@pytest.mark.long
def test_a_schema_and_an_sbom_replace_only_their_own_kind(user):
    user.write("pyproject.toml", '[project]\nname = "a"\n')
    user.write("toolchains.schema.json", '{"mine": 1}')
    assert "toolchains.schema.json exists" in user.winchain("init", "--offline").out
    for name, words in (
        ("toolchains.schema.json", ["schema"]),
        ("bill.json", ["sbom", "host", "--output", "bill.json"]),
    ):
        user.write(name, '{"mine": 1}')
        assert name in user.refused(*words)
        (user.root / name).unlink()
        user.winchain(*words)
        user.winchain(*words)
        user.write(name, edited := json.dumps(json.loads(user.read(name)) | {"mine": 1}))
        user.refused(*words)
        assert user.read(name) == edited


@pytest.mark.linux
def test_presets_keep_a_link_a_mode_and_the_users_entries(user):
    real = user.write("elsewhere.json", json.dumps({"version": 6, "buildPresets": [{"name": "winchain-p fast"}]}))
    real.chmod(0o600)
    user.with_cmake("project(p NONE)", 'options.defines.A = "1"')
    (link := user.root / "src/CMakeUserPresets.json").symlink_to(real)
    user.winchain("presets", "p")
    user.edit('options.defines.A = "1"', 'options.defines.B = "2"')
    user.winchain("presets", "p")
    data = json.loads(real.read_text())
    assert (link.is_symlink(), stat.S_IMODE(real.stat().st_mode), data["version"]) == (True, 0o600, 6)
    assert [it["name"] for it in data["buildPresets"]] == ["winchain-p fast", "winchain-p", "winchain-p.debug"]
    assert {"A", "B"} & set(data["configurePresets"][0]["cacheVariables"]) == {"B"}
    data["configurePresets"][0]["cacheVariables"]["B"] = "mine"
    for changed, cause in ((data, '"winchain-p"'), ({"version": "3"}, '"version": 3')):
        real.write_text(json.dumps(changed))
        assert cause in user.refused("presets", "p")
        assert json.loads(real.read_text()) == changed


def kept(user, name):
    return [path.read_text() for path in user.root.parent.rglob(f"kept/**/{name}")]


@pytest.mark.parametrize("words", [("build", "app"), ("build", "app", "--clean"), ("clean",)])
def test_a_file_saved_in_a_build_folder_is_moved_out(user, words):
    user.scripted().winchain("build", "app")
    (checkout(user, "build") / "results.csv").write_text("mine")
    assert "kept" in user.winchain(*words).all
    user.winchain("clean")
    assert kept(user, "results.csv") == ["mine"]


def test_files_saved_after_a_kill_are_moved_out(user):
    user.scripted(build=WAIT.format(60))
    with user.start("winchain", "build", "app") as process:
        assert "under way\n" in process.stdout
        process.kill()
    time.sleep(0.05)  # a tick of the file system's clock
    (checkout(user, "build") / "mine.bin").write_text("mine")
    user.write("dist/app/mine.bin", "mine")
    user.scripted().winchain("build", "app", "--clean")
    assert kept(user, "mine.bin") == ["mine", "mine"]


def test_a_file_that_appears_in_a_checkout_during_a_build_outlives_clean(user, publish):
    publish("first")
    user.winchain("build", "app")
    user.winchain("clean")
    assert kept(user, "product") == [""]
