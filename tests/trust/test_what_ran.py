"""The report says what really ran, and holds no secret."""

import pytest

from tests.support.repositories import commit
from tests.support.user import WAIT


@pytest.mark.linux
@pytest.mark.parametrize("damage", ["unlink", "truncate"])
@pytest.mark.long
def test_a_damaged_tool_is_named_by_doctor_and_installed_again(newcomer, damage):
    newcomer.scripted('ninja = "1.*"', build="import shutil; print(shutil.which('ninja'))").lock()
    newcomer.winchain("build", "app")
    program = next(newcomer.env["WINCHAIN_CACHE"].glob("tools/ninja-*/scripts/ninja"))
    whole = program.read_bytes()
    program.unlink() if damage == "unlink" else program.write_bytes(whole[:100])
    checks = newcomer.json("doctor", code=1)["checks"]
    assert [it["found"] for it in checks if it["check"] == "ninja"] == ["damaged"]
    assert str(program) in newcomer.winchain("build", "app").out
    assert program.read_bytes() == whole


def test_a_second_run_changes_nothing_of_the_first(user, tmp_path):
    def pin(text):
        revision = commit(tmp_path / "up", {"a": text})
        user.scripted(source=f'{{ git = "{(tmp_path / "up").as_uri()}", rev = "{revision}" }}', build=step).lock()

    go = tmp_path / "go"
    step = f"{WAIT.format(0)}\nimport os\nwhile not os.path.exists({str(go)!r}): time.sleep(0.05)\n"
    step += "print(open(os.environ['SOURCE'] + '/a').read().upper())"
    pin("first")
    with user.start("winchain", "build", "app") as first:
        try:
            assert "under way\n" in first.stdout
            pin("second")
            assert "Another run" in user.refused("build", "app")
            assert "Another run" in user.refused("shell", "app")
            assert "A run is using" in user.refused("clean")
        finally:
            go.touch()
        assert "FIRST" in first.stdout.read()
    assert user.report("app")["status"] == "passed"


def test_a_compiler_from_the_caller_is_recorded_as_drift(user):
    user.env["CC"] = "mine"
    assert "CC comes from the caller" in user.scripted(project='pass-env = ["CC"]').json("build", "app")["drift"][0]
