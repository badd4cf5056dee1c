"""Editing the settings keeps all that was not edited."""

import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from breedhouse.errors import InputError
from breedhouse.setup.editing import with_setting

TEXT = """# Our programme
top = 1
[traits.hcn]  # picrate
direction = "lower"  # bitter is bad

[indices.a]
weights = { hcn = -1 }

[traits.yield]
range = [0, 90]

[institutes.coast]
columns.clone = "id"
"""
KEYS = st.lists(st.sampled_from(["traits", "hcn", "indices", "a", "weights", "institutes", "coast", "columns", 'é."x']))
VALUES = st.one_of(st.text(max_size=5), st.integers(0, 9), st.just({"a b": [1, 2]}))


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.tuples(KEYS, VALUES), min_size=1, max_size=3))
def test_an_edit_changes_one_value_and_keeps_the_comments(edits):
    text, expected = TEXT, tomllib.loads(TEXT)
    for keys, value in edits:
        keys = [key for at, key in enumerate(keys[:4]) if key != "hcn" or at < 2]
        text, table = with_setting(text, [*keys, "new"], value), expected
        for key in keys:
            table = table.setdefault(key, {})
        table["new"] = value
    assert tomllib.loads(text) == expected
    assert all(comment in text for comment in ("# Our programme", "# picrate", "# bitter is bad"))


def test_none_removes_a_key_and_adds_no_table():
    assert tomllib.loads(with_setting(TEXT, ["indices", "a", "weights", "hcn"], None))["indices"]["a"]["weights"] == {}
    assert with_setting(TEXT, ["crosses", "n"], None) == TEXT


@pytest.mark.parametrize(("text", "cause"), [("[traits", "not valid TOML"), ("traits = 1", "is a value")])
def test_settings_that_cannot_be_edited_are_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        with_setting(text, ["traits", "hcn", "direction"], "lower")
