"""Following a message's remedy gives the right result."""

import pytest

from breedhouse.errors import InputError
from breedhouse.formats.io import delimited, text_file
from breedhouse.formats.io.sheets import read_sheets
from tests.sites import write

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("text", "remedy", "mended", "settings"),
    [
        ("clone,dm\n1,a,3\n", "start the header with an empty cell", ",clone,dm\n1,a,3\n", {}),
        ("clone,dm\na,3,0\n", "put the cell in quotes", 'clone,dm\na,"3,0"\n', {}),
        ("clone,dm\na,3,x\n", "give this column a header", "clone,dm,notes\na,3,x\n", {}),
        ("stock,dm\na,3\n", "name it in the settings", None, {"columns": {"clone": "stock"}}),
        ('clone,dm\na,"3,000"\n', "with a decimal point", "clone,dm\na,3.000\n", {}),
        ('clone,dm,notes\na,3,"open\n', "Close the quotation mark", 'clone,dm,notes\na,3,"open"\n', {}),
        (b"clone,dm,notes\na,3,\x9d\n", "give its `encoding`", None, {"encoding": "cp1250"}),
        (
            "clone,dm,dm\na,2,4\n",
            "number their headers and list both",
            "clone,dm1,dm2\na,2,4\n",
            {"traits": {"dm": {"columns": ["dm1", "dm2"]}}},
        ),
    ],
)
def test_following_a_refusal_s_remedy_gives_the_right_result(land, text, remedy, mended, settings):
    with pytest.raises(InputError, match=remedy):
        land(text)
    assert land(mended or text, **settings).seen("clone", "trait", "value") == [("a", "dm", 3)]


def test_a_code_page_is_shown_and_set(land):
    text = "clone,dm\nЗаря,3\n".encode("cp1251")
    assert "read as cp1252, which gives Çàðÿ" in land(text).message
    assert land(text, encoding="cp1251").seen("clone") == [("Заря",)]


def test_too_many_lines_are_refused_before_any_is_parsed(tmp_path, monkeypatch):
    monkeypatch.setattr(text_file, "MAX_LINES", 1_200_000)
    monkeypatch.setattr(delimited, "_rows", None)
    with pytest.raises(InputError, match="limit of 1,200,000 lines"):
        read_sheets(write(tmp_path, "any", "a,1\n" * 1_300_000))
