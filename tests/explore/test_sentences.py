"""The figures in the report's sentences."""

import pandas as pd
import pytest

from breedhouse.reports.html import page_html
from breedhouse.reports.page import Listing, Text
from breedhouse.reports.quantities import quantity
from breedhouse.reports.replay import replay_blocks


@pytest.mark.parametrize(
    ("value", "unit", "text"),
    [
        (15234.2, "kg/ha", "15,234\N{NO-BREAK SPACE}kg/ha"),
        (0.04212, None, "0.0421"),
        (-3, "1–5", "-3.00 (1–5)"),
        (0, None, "0.00"),
    ],
)
def test_a_quantity_has_its_unit_and_no_exponent(value, unit, text):
    assert quantity(value, unit) == text


def test_the_replay_tells_new_clones_from_retested_ones_and_compares_only_on_the_same_clones():
    found = [("retested", "merit", 200, 0.5), ("retested", "own_mean", 200, 0.4), ("retested", "gblup", 50, 0.9)]
    rows = pd.DataFrame([*found, ("new", "merit", 100, 0.05)], columns=["clones", "method", "n_clones", "ability"])
    rows = rows.assign(training="a", season="2020", slope=1.0, gain_of_best_fifth=-1234.5)
    blocks = list(replay_blocks(rows, "kg/ha"))
    _, retested, new = (block.text for block in blocks if isinstance(block, Text))
    assert "r = 0.50" in retested and "own earlier mean gave 0.40" in retested and "GBLUP" not in retested
    assert "1,234\N{NO-BREAK SPACE}kg/ha below" in retested
    assert "no better than chance" in new
    table = blocks[-1].rows.query("method == 'merit'")
    assert dict(table[["kind_of_clone", "n_clones"]].to_numpy()) == {"new": 100, "retested": 200}


def test_two_columns_of_one_name_are_refused_since_one_would_hide_the_other():
    with pytest.raises(ValueError, match="two columns"):
        page_html([Listing("any", pd.DataFrame([["new", 3]], columns=["clones", "clones"]))])
