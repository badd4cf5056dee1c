"""What holds for any trial sheet."""

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from breedhouse.errors import InputError
from breedhouse.formats.trials.reader import read_trials
from tests.formats.plot_sheets import sheet
from tests.sites import write

pytestmark = pytest.mark.slow

CELLS = ["", "NA", "1", "2.5", "30", "7%", "3|5", "4..1", "dead", "1e15", "0"]


ROWS = st.lists(
    st.tuples(
        *(st.sampled_from(own) for own in (["t", "T", "u"], ["", "1", "2"], ["a", "b", "", "Total"], CELLS, CELLS))
    ),
    min_size=1,
    max_size=10,
)


def generated(rows, header="trial,plot,clone,x,y"):
    return sheet(header, *(",".join(row) for row in rows))


@settings(max_examples=12)
@given(ROWS, ROWS)
def test_cells_read_are_cells_stored_plus_cells_set_aside(land, first, second):
    files = {"a": first, "b": second}
    try:
        found = land({name: generated(rows) for name, rows in files.items()}, traits={"y": {"range": (1, 9)}})
    except InputError as refusal:
        assert "tells them apart" in refusal.cause
        return
    filled = [
        (name, line, trait)
        for name, rows in files.items()
        for line, row in enumerate(rows, 2)
        for trait, cell in zip("xy", row[3:], strict=True)
        if cell not in ("", "NA")
    ]
    aside = found.set_aside.dropna(subset="trait")
    both = pd.concat([found.observations, aside])[["file", "line", "trait"]]
    assert sorted(map(tuple, both.to_numpy().tolist())) == filled
    assert all(reason in found.message for reason in aside["reason"])


@settings(max_examples=12)
@given(ROWS, st.sampled_from(["water", "treatment", "MAP", "date", "plant", "rep", "site", "notes"]), st.data())
def test_adding_a_column_never_merges_plots(land, tmp_path, rows, header, data):
    rows = [
        ("t", plot, clone if clone in ("a", "b") else "c", str(n), "") for n, (_, plot, clone, *_) in enumerate(rows)
    ]
    more = [(*row, data.draw(st.sampled_from(["", "1", "2", "dry"]))) for row in rows]
    before = read_trials(write(tmp_path, "plots.csv", generated(rows)), season="2020").rows["first_line"]
    try:
        after = land(generated(more, f"trial,plot,clone,x,y,{header}"))
    except InputError as refusal:
        assert f"{header!r} tells them apart" in refusal.cause
        return
    assert (before.groupby(after.files["plots.csv"].rows["first_line"]).nunique() == 1).all()
    assert after.observations["plot_id"].nunique() >= before.nunique()
