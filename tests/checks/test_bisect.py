import pytest

from winchain.checks.bisect import Answer, search
from winchain.errors import Failed


@pytest.mark.gcc
@pytest.mark.long
def test_cmake_4_is_found_to_refuse_an_old_project(user):
    user.write("src/CMakeLists.txt", "cmake_minimum_required(VERSION 3.0)\nproject(old NONE)")
    user.like_repository('[project.old]\nrecipe = "cmake"\ntoolchain = "host"\nsource = { path = "src" }')
    before = user.file.read_bytes()
    words = ("bisect", "old", "--component", "cmake", "--good", "3.31.*", "--bad", "4.0.*", "--phase", "configure")
    answer = user.json(*words)
    assert (answer["last_good"][:5], answer["first_bad"], answer["rule"]) == ("3.31.", "4.0.0", 'cmake = "<4.0.0"')
    again = user.invoke(*words).all
    assert "Trying" not in again
    assert answer["rule"] in again
    assert user.file.read_bytes() == before


def test_releases_that_clash_are_skipped_and_named():
    verdicts = dict(zip("abcdefg", ["good", "skip", "good", "skip", "skip", "bad", "bad"], strict=True))
    assert search(list(verdicts), {}, verdicts.get) == Answer("c", "f", ["d", "e"])


def test_a_wrong_end_is_reported():
    with pytest.raises(Failed, match="b was given as bad, and it passes"):
        search(["a", "b"], {}, lambda _: "good")
