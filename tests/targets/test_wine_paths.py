import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from winchain.targets import wine_paths

pytestmark = pytest.mark.linux


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("paths") / "My Projekt (ü)"
    folder.mkdir()
    (folder / "Main File.cpp").touch()
    return folder


def for_windows(path):
    return "Z:" + str(path).replace("/", "\\")


@pytest.mark.parametrize(
    ("printed", "shown"),
    [
        (r"{}\Main File.cpp(3): error C2065: 'a\b'", r"{}/Main File.cpp(3): error C2065: 'a\b'"),
        (r"{}\main file.cpp(3,7): note", "{}/Main File.cpp(3,7): note"),
        (r'cl -I"{0}" /Fo{0}\new\a.obj -DX=\"a\"', r'cl -I"{0}" /Fo{0}/new/a.obj -DX=\"a\"'),
        (r"XYZ:\not a path {}\gone.h and\so on", r"XYZ:\not a path {}/gone.h and\so on"),
    ],
)
def test_a_path_becomes_one_that_opens_here(folder, printed, shown):
    assert wine_paths.translated(printed.format(for_windows(folder))) == shown.format(folder)


@settings(derandomize=True, max_examples=50, database=None)
@given(st.lists(st.integers(0, 150), max_size=6))
def test_it_does_not_matter_where_the_output_is_cut(folder, cuts):
    whole = f"FAILED\r\n{for_windows(folder)}\\main file.cpp(3): error\r\nZ".encode() + b"\xff"
    blocks, edges = [], [0, *sorted(cuts), None]
    output = wine_paths.Output(blocks.append)
    for number in range(len(cuts) + 1):
        output.write(whole[edges[number] : edges[number + 1]])
    output.close()
    assert b"".join(blocks) == f"FAILED\n{folder}/Main File.cpp(3): error\nZ".encode() + b"\xff"
