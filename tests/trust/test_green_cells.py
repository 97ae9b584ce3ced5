"""A cell is green only if every stage passed, whole, on today's inputs."""

import shutil

import pytest

from tests.support.repositories import commit, git
from tests.support.user import WAIT, User

CHECK = "import os; s = os.environ['SOURCE']; open(s + '/product', 'w'); exit(open(s + '/a').read().strip() != 'good')"
MATRIX = '[matrix.app]\nninja = ["1.*"]'


def matrix(user, **keys):
    user.scripted('ninja = "1.*"', 'pass-env = ["FLAVOUR"]', **{"test": CHECK} | keys).append(MATRIX)
    user.write("src/a", "good\n")
    user.lock()
    return user.json("matrix")["include"][0]["session"].removeprefix("test-")


def status(user, *words):
    """Of the only cell. The report exits with 0 exactly when that is green."""
    done = user.start("winchain", "matrix", "--report", "--json", *words)
    out, err = done.communicate()
    found = out.partition('"status": "')[2].partition('"')[0]
    assert done.returncode == (found != "passed"), err
    return found


@pytest.mark.long
def test_only_a_whole_test_run_counts(user):
    cell = matrix(user)
    assert status(user) == "not run"
    shutil.copytree(user.root / "src", user.root / "other")
    runs = {
        ("configure",): "incomplete",
        ("build",): "incomplete",
        ("test", "--filter=x"): "incomplete",
        ("test", "--source=other"): "stale",
        ("test",): "passed",
    }
    for (phase, *flags), expected in runs.items():
        user.winchain(phase, cell, *flags)
        assert status(user) == expected
    whole = user.read(f"dist/{cell}/report.json")
    for damaged in (whole[:200], "[1]", '{"status": "passed"}', whole.replace('"steps": [', '"steps": [1, ')):
        user.write(f"dist/{cell}/report.json", damaged)
        assert status(user) == "unreadable"


@pytest.mark.linux
@pytest.mark.long
def test_each_input_outdates_a_cell_until_it_is_as_it_was(user):
    matrix(user)
    (user.root / "src/link").symlink_to(user.write("outside", "1"))
    user.write("helper.py", "")
    user.write("scripted.py", user.read("scripted.py") + "import helper\n")
    commit(user.root, {".gitignore": "ignored\nproduct\n__pycache__", "src/ignored": "1"})
    user.winchain("matrix", "--run")
    for name in ("src/a", "src/ignored", "outside", "scripted.py", "helper.py"):
        before = user.read(name)
        user.write(name, before + "# changed")
        assert status(user) == "stale", name
        user.write(name, before)
    user.env["FLAVOUR"] = "mint"
    assert status(user) == "stale"
    del user.env["FLAVOUR"]
    commit(user.root)
    assert status(user) == "passed"


@pytest.mark.long
def test_a_bump_of_the_source_outdates_a_cell(user, tmp_path):
    commit(tmp_path / "up", {"a": "good"})
    matrix(user, source=f'{{ git = "{(tmp_path / "up").as_uri()}", rev = "main" }}')
    user.winchain("matrix", "--run")
    commit(tmp_path / "up", {"a": "bad"})
    user.lock("--bump", "app")
    assert status(user) == "stale"
    assert user.json("matrix", "--failed", code=1)["cells"][0]["status"] == "failed"


def test_a_report_from_another_machine_holds_for_its_commit(user, tmp_path):
    matrix(user)
    commit(user.root, {".gitignore": "__pycache__"})
    git(tmp_path, "clone", "--config=core.autocrlf=true", user.root, "builder")
    builder = User(tmp_path / "builder")
    builder.env = user.env | {"FLAVOUR": "mint"}
    builder.winchain("matrix", "--run")
    shutil.copytree(builder.root / "dist", user.root / "dist", ignore=shutil.ignore_patterns(".*"))
    assert status(user) == "passed"
    commit(user.root, {"src/a": "bad"})
    assert status(user) == "stale"


@pytest.mark.long
def test_a_killed_run_and_a_refusal_leave_no_earlier_green(user):
    cell = matrix(user, test=f"import os\nif os.path.exists(os.environ['OUT'] + '/wait'): {WAIT.format(60)}")
    user.winchain("test", cell)
    user.refused("test", cell, "--jobs=0")
    assert status(user) == "refused"
    user.winchain("test", cell)
    user.edit("[project.app]", "[project.app")
    user.refused("test", cell)
    assert user.report(cell)["status"] == "refused"
    user.edit("[project.app\n", "[project.app]\n")
    user.winchain("test", cell)
    user.write(f"dist/{cell}/wait", "")
    with user.start("winchain", "test", cell) as process:
        assert "under way\n" in process.stdout
        process.kill()
    assert status(user) == "not run"


def chosen(user):
    return len(user.json("matrix", "--changed-since=HEAD")["include"])


@pytest.mark.linux
def test_changed_since_follows_links(user):
    matrix(user)
    (user.root / "src/link").symlink_to("../outside")
    user.edit("pass-env", "inputs = []\npass-env")
    commit(user.root, {"outside": "1"})
    user.write("outside", "2")
    assert chosen(user) == 1


def test_changed_since_follows_variables(user):
    matrix(user)
    commit(user.root)
    user.env["FLAVOUR"] = "mint"
    assert chosen(user) == 1
    del user.env["FLAVOUR"]
    user.edit('["FLAVOUR"]', '["OTHER"]')
    assert chosen(user) == 1


def test_the_report_follows_changed_since(user):
    matrix(user)
    commit(user.root)
    assert "No cell has changed" in user.winchain("matrix", "--report", "--changed-since=HEAD").out


def test_no_matrix_is_said(user):
    assert "[matrix.PROJECT]" in user.scripted().winchain("matrix", "--format=github").err
    assert "no matrix" in user.refused("matrix", "--report")


def test_changed_since_chooses_a_cell_that_git_cannot_tell_about(user):
    matrix(user)
    user.edit("pass-env", "inputs = []\npass-env")
    commit(user.root)
    assert chosen(user) == 0
    user.write(".git/index", "damaged")
    assert chosen(user) == 1
