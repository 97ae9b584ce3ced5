import json
import tomllib

import jsonschema
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support.user import REPOSITORY
from winchain.cli import lock
from winchain.config.text import Document
from winchain.errors import Failed

FILE = '# mine\n[toolchain.t]\nvs = "17.*"   # why\ncuda = "12.1.*"\n'


def test_notepads_file_gives_the_same_pins_and_keeps_its_marks(user):
    user.configure(FILE).lock("--bump", "cuda", "--to", "12.8.*")
    clean = user.file.read_bytes()
    user.configure(b"\xef\xbb\xbf" + FILE.replace("\n", "\r\n").encode()).lock("--bump", "cuda", "--to", "12.8.*")
    assert user.file.read_bytes() == b"\xef\xbb\xbf" + clean.replace(b"\n", b"\r\n")


def test_a_table_added_below_the_lock_moves_above_it(user):
    user.configure(FILE).lock()
    user.append('# second\n[toolchain.u]\nvs = "16.*"\n')
    user.lock()
    assert user.text.index("# second\n[toolchain.u]") < user.text.index("[lock.")
    assert user.pins("u")["vs"]["toolset"] == "14.29"


def test_a_header_inside_a_string_is_text(user):
    note = 'waive.arch = """\n[lock.toolchain.t.vs]\n# no comment"""\n'
    user.configure(FILE + note).lock()
    assert user.text.startswith(FILE + note)
    assert user.data["toolchain"]["t"]["waive"]["arch"] == "[lock.toolchain.t.vs]\n# no comment"


def test_an_edit_made_meanwhile_is_not_overwritten(user):
    old = Document.read(user.configure(FILE).file)
    user.append("# meanwhile")
    with pytest.raises(Failed, match="changed while"):
        old.with_parts(old.head(), "[lock.x]\n").replace(old)
    assert user.text.endswith("# meanwhile")
    assert not list(user.root.glob("*.tmp"))


comments = st.text(st.characters(exclude_categories=("Cc", "Cs", "Zl", "Zp", "Zs")), max_size=12).map("#<{}>".format)
ranges = {"vs": ["17.*", ">=17.8,<18", "*"], "cuda": ["12.*", "12.1.*", ">=12.4"], "cudnn": ["9.*", "*"]}


@settings(max_examples=60, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck), database=None)
@given(st.data())
def test_any_lock_and_bump_keeps_comments_and_is_idempotent(user, monkeypatch, data):
    notes = data.draw(st.lists(comments, min_size=9, max_size=9))
    lines = [notes[0], f"[toolchain.t] {notes[1]}"]
    for number, (name, choices) in enumerate(ranges.items()):
        form = data.draw(st.sampled_from(['{} = "{}"', "{}='{}'", '{} = {{ version = "{}" }}', '{}.version = "{}"']))
        lines += [
            notes[2 + number],
            f"{form.format(name, data.draw(st.sampled_from(choices)))}  {notes[5 + number]}",
        ]
    newline = data.draw(st.sampled_from(["\n", "\r\n"]))
    user.configure((data.draw(st.sampled_from(["", "\ufeff"])) + newline.join(lines)).encode())
    monkeypatch.chdir(user.root)
    lock.lock(offline=True)
    assert user.text.startswith(newline.join(lines))
    user.edit("[lock.toolchain.t.vs]", f"{notes[8]}{newline}[lock.toolchain.t.vs]")
    for name in data.draw(st.lists(st.sampled_from(list(ranges)), min_size=1, max_size=3)):
        to = data.draw(st.none() | st.sampled_from(ranges[name]))
        lock.lock(name, to, offline=True)
        once = user.file.read_bytes()
        lock.lock(name, to, offline=True)
        lock.lock(offline=True)
        assert user.file.read_bytes() == once
        assert all(user.text.count(note) >= notes.count(note) for note in notes)
        assert "\n" not in user.text.replace(newline, "")
        lock.lock(check=True)


def test_the_schema_is_current_and_agrees_with_the_reader(user):
    user.configure("").winchain("schema")
    schema = json.loads((user.root / "toolchains.schema.json").read_text())
    assert schema == json.loads((REPOSITORY / "toolchains.schema.json").read_text()), "run `winchain schema`"
    validator = jsonschema.Draft7Validator(schema)
    validator.check_schema(schema)
    validator.validate(tomllib.loads((REPOSITORY / "toolchains.toml").read_text()))
    project = '[project.a]\nrecipe = "cmake"\ntoolchain = "t"\nsource.path = "."\n'
    for wrong in (
        "[toolchain.t]\ncuda = 12.10",
        '[toolchain.t]\ncuad = "12"',
        project + "options.tagets = []",
    ):
        assert not validator.is_valid(tomllib.loads(wrong))
