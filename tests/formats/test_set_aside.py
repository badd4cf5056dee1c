"""Values that are set aside, excluded or doubted, each with its reason."""

import pytest
from pydantic import ValidationError

from breedhouse.trials.options import ExclusionOptions, InstituteOptions, TrialOptions
from tests.formats.plot_sheets import sheet

pytestmark = pytest.mark.slow


def test_text_among_numbers_is_set_aside_by_cell_and_labels_bring_it_back(land):
    text = sheet("plot,clone,starch", "1,a,20 %", "2,b,2l.5", "3,c,22|24", "4,d,rotten", "5,e,#NULL!", "6,f,21")
    found = land(text)
    assert found.seen("clone", "value") == [("a", 20), ("c", 23), ("f", 21)]
    assert "2 set aside: text among the numbers of starch ('2l.5' for b on plot 2, line 3, column 3;" in found.message
    mended = land(text, traits={"starch": {"labels": {"2l.5": 21.5, "rotten": "missing"}}})
    assert ("b", 21.5) in mended.seen("clone", "value")
    assert "text among" not in mended.message


def test_a_number_that_cannot_be_meant_is_set_aside_unless_a_range_holds_it(land):
    rows = [f"{n},c{n},{value}" for n, value in enumerate([*range(20, 45), 3100, "1e15"])]
    found = land(sheet("plot,clone,kg", *rows))
    assert found.observations["value"].max() == 3100
    assert "far too large for kg (1e+15 for c26 on plot 26, line 28" in found.message
    assert "(3100 for c25 on plot 25" in found.message
    allowed = land(sheet("plot,clone,kg", *rows), traits={"kg": {"range": (0, 1e15)}})
    assert (len(allowed.observations), allowed.message) == (27, "")


def test_clones_named_like_statistics_are_clones(land):
    assert land(sheet("clone,cm", "SD40,1", "CV-3,2", "LSD 0.05,3", "CV (%),4")).seen("clone") == [("CV-3",), ("SD40",)]


@pytest.mark.parametrize(
    ("exclusion", "left"),
    [
        ({"plot": 1, "trial": "ayt*"}, {"kg": 2, "cm": 2, "half": 2}),
        ({"trial": "PYT", "trait": "cm"}, {"kg": 3, "cm": 2, "half": 3}),
        ({"trait": "half", "clone": "a"}, {"kg": 3, "cm": 3, "half": 1}),
        ({"column": "CM"}, {"kg": 3, "half": 3}),
    ],
)
def test_exclusions_leave_out_with_their_reason(land, exclusion, left):
    text = sheet("trial,plot,clone,kg,cm", "AYT-1,1,a,2,5", "AYT-1,2,b,4,6", "PYT,1,a,6,7")
    found = land({"a": text, "b": text}, traits={"half": {"formula": "kg / 2"}}, exclusions={"x": exclusion})
    assert found.observations["trait"].value_counts().to_dict() == left
    assert "excluded by [exclusions.x]: why" in found.message


def test_a_recorded_value_that_its_formula_contradicts_is_reported(land):
    text = sheet("trial,clone,kg,t_ha", "A,a,10,5.1", "A,b,20,10", "B,a,10,11.5", "B,b,20,23", "B,c,8,4")
    traits = {"t_ha": {"formula": "kg / 2"}}
    [found] = land(text, traits=traits).plots.stacked("disagreements").itertuples()
    assert (found.trial, found.n_plots, found.n_differing, found.ratio) == ("B", 3, 2, 2.3)
    by_formula = land(text, traits=traits, exclusions={"x": {"column": "t_ha"}}).observations
    assert by_formula.loc[by_formula["trait"] == "t_ha", "value"].tolist() == [5, 10, 5, 10, 4]


@pytest.mark.parametrize(
    "make",
    [
        lambda: TrialOptions(unit_factor=1e12),
        lambda: InstituteOptions(encoding="utf-16"),
        lambda: InstituteOptions(encoding="rot13"),
        lambda: ExclusionOptions(reason="everything"),
        lambda: ExclusionOptions(reason="r", column="a", trial="b"),
        lambda: ExclusionOptions(trial="b"),
    ],
)
def test_settings_that_cannot_be_meant(make):
    with pytest.raises(ValidationError):
        make()
