"""Rows that may be about one plot: treatments, times and plants."""

import pytest

from breedhouse.errors import InputError
from breedhouse.formats.trials.reader import read_trials
from tests.formats.plot_sheets import advice, sheet, two_levels
from tests.sites import write

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("levels", [("nitrogen", 0, 90), ("shade", "full", ""), ("field", "east", "west")])
def test_a_column_that_tells_rows_apart_is_named_and_each_remedy_works(land, levels):
    text = two_levels(*levels)
    with pytest.raises(InputError, match=f"{levels[0]!r} tells them apart") as refusal:
        land(text)
    apart = land(text, columns=advice(refusal.value, "treatment"))
    assert apart.seen("value") == [(11,), (12,), (31,), (32,)]
    assert apart.observations["plot_id"].nunique() == 4
    assert apart.observations["trial"].nunique() == 2
    in_time = land(text, columns=advice(refusal.value, "time"))
    assert in_time.observations.groupby("trait")["value"].sum().sort_values().tolist() == [23, 63]
    assert land(text, columns=advice(refusal.value, "subsample")).seen("trait", "value") == [("kg", 21), ("kg", 22)]


def test_treatments_and_instances_are_trials_in_one_file_or_several(land):
    expected = [("T-dry", 11), ("T-dry", 12), ("T-wet", 31), ("T-wet", 32)]
    text = two_levels("Tratamento", "dry", "wet")
    header, *rows = text.splitlines()
    assert land(text).seen("trial", "value") == expected
    assert land({"a": sheet(header, *rows[:2]), "b": sheet(header, *rows[2:])}).seen("trial", "value") == expected
    assert land(two_levels("Occurrence Name", "T-dry", "T-wet")).seen("trial", "value") == expected
    factor = land(two_levels("ManagementFactor:Mulch", "", 1))
    assert set(factor.seen("trial", "treatment")) == {("T-untreated", "untreated"), ("T-Mulch", "Mulch")}
    entries = land(sheet("trial,trt,clone,kg", "T,1,a,5", "T,2,b,6", "T,3,c,7"))
    assert (set(entries.seen("trial")), entries.message) == ({("T",)}, "")


def test_a_plot_number_with_two_clones_names_the_column_that_tells_them_apart(land):
    text = sheet("farm,plot,clone,kg", "x,1,a,1", "x,2,b,2", "y,1,b,3", "y,2,a,4")
    mended = land(text, columns=advice(land(text).message, "treatment"))
    assert mended.seen("trial", "value") == [("plots-x", 1), ("plots-x", 2), ("plots-y", 3), ("plots-y", 4)]


def test_times_are_kept_apart_until_the_settings_join_them(land):
    ages = two_levels("WAP", 4, 12)
    assert land(ages).seen("trait", "value")[::2] == [("kg_wap_12", 31), ("kg_wap_4", 11)]
    joined = land(ages, traits={"weight": {"columns": ["kg_wap_4", "kg_wap_12"]}})
    assert joined.seen("trait", "value") == [("weight", 21), ("weight", 22)]
    for dates in (
        two_levels("date", "13/01/2021", "20/06/2021"),
        sheet("plot,clone,kg", *(f'{n},c{n},"1{n},2021-01-13 10:00:00|3{n},2021-06-20 09:00:00"' for n in (1, 2))),
    ):
        assert land(dates).seen("trait", "value")[::2] == [("kg", 31), ("kg_2021_01_13", 11)]
    assert land(two_levels("date", "2021-01-13", "2021-01-15")).seen("trait", "value") == [("kg", 21), ("kg", 22)]


def test_a_plot_that_is_weighed_again_on_an_unclear_date_leaves_the_trait_its_name(tmp_path):
    rows = [f"{plot},c{plot},0{5 + plot // 5}/03/2024,{plot % 2},{10 + plot}" for plot in range(10)]
    path = write(tmp_path, "plots.csv", sheet("plot,clone,date,occurrence,kg", *rows, "2,c2,06/03/2024,,13"))
    counts = read_trials(path, season="2024").values["trait"].value_counts()
    assert counts[counts > 0].to_dict() == {"occurrence": 10, "kg": 10, "kg_05_03_2024": 1}


def test_plants_fill_a_plot_without_a_value_of_its_own(land):
    rows = ["a,plot,P1,3,,9", "a,plant,P1_plant_1,,100,1", "a,plant,P1_plant_2,,120,1", "b,plant,P2_plant_1,,90,"]
    found = land(sheet("clone,observationLevel,observationUnitName,row,cm,kg", *rows))
    assert found.seen("plot_name", "trait", "value") == [("P1", "cm", 110), ("P1", "kg", 9), ("P2", "cm", 90)]
    assert found.observations["plot_id"].nunique() == 2
