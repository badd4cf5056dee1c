"""Codes for "not measured", known ranges, dates as values, and copies of a trial with the wrong names."""

import numpy as np
import pandas as pd
import pytest

from breedhouse.trials.cleaning.sound_copy import repeatability

N = 12


def field(trial="T", seed=0, **columns):
    rng = np.random.default_rng(seed)
    plots = pd.DataFrame({"trial": trial, "rep": np.repeat([1, 2, 3], N), "plot": range(1, 3 * N + 1)})
    plots["clone"] = [f"c{i}" for i in range(N)] * 3
    value = np.tile(30 + np.arange(N), 3) + rng.normal(0, 0.8, 3 * N).round(2)
    return plots.assign(**{name: make(value.copy()) for name, make in columns.items()})


def with_cells(at, code):
    def make(value):
        value[at] = code
        return value

    return make


def csv(*frames):
    return pd.concat(frames).to_csv(index=False)


@pytest.mark.parametrize(
    ("trait", "at", "code", "n_aside"),
    [
        ("firmness", slice(2 * N, None), 0, N),
        ("firmness", slice(3), -9, 3),
        ("firmness", slice(20), 999, 20),
        ("firmness", slice(2), -999.9, 2),
        ("starch", slice(3), 0, 3),
        ("root_yield", slice(None), 0, 3 * N),
        ("root_yield", slice(3), 0, 0),
        ("firmness", slice(2), 99, 0),
        ("mosaic_incidence", slice(None), 0, 0),
        ("mosaic_incidence", slice(N + 8), 0, 0),
    ],
)
def test_codes_are_set_aside_and_real_values_are_not(land, trait, at, code, n_aside):
    found = land(csv(field(**{trait: with_cells(at, code)}), field("U", 1, **{trait: np.copy})))
    assert found.set_aside["value"].tolist() == [code] * n_aside
    assert len(found.observations) == 6 * N - n_aside
    assert ("a code for a missing value" in found.message) == bool(n_aside)


def test_labels_keep_a_code_and_a_centred_trait_has_none(land):
    zeros = csv(field(firmness=with_cells(slice(N), 0)))
    assert land(zeros, traits={"firmness": {"labels": {"0": 0}}}).set_aside.empty
    assert land(csv(field(change=lambda value: (value - 35).round()))).set_aside.empty


def test_a_known_range_drops_a_slip_but_no_trial_in_another_unit(land):
    trait = "dry matter (%)"
    found = land(csv(field(**{trait: with_cells(0, 312)}), field("per mille", 1, **{trait: lambda value: 10 * value})))
    assert found.set_aside[["trial", "value"]].to_numpy().tolist() == [["T", 312]]


@pytest.mark.parametrize(
    "spell",
    [
        lambda dates: dates.strftime("%Y%m%d"),
        lambda dates: dates.strftime("%Y-%m-%d"),
        lambda dates: dates.strftime("%d/%m/%Y"),
        lambda dates: (dates - pd.Timestamp("1899-12-30")).days,
    ],
)
def test_dates_are_days_after_planting(land, spell):
    days = np.arange(55, 55 + 3 * N)
    plots = field().assign(
        planting_date="2019-11-01", silking_date=spell(pd.Timestamp("2019-11-01") + pd.to_timedelta(days, "D"))
    )
    found = land(csv(plots), traits={"age": {"formula": "silking_date - planting_date"}})
    for trait in ("silking_date", "age"):
        assert found.observations.loc[found.observations["trait"] == trait, "value"].tolist() == days.tolist()
    unplanted = land(csv(plots.drop(columns="planting_date")))
    assert unplanted.observations["value"].tolist() == (days - 55).tolist()
    assert "Add a column `planting_date`" in unplanted.message


def test_a_date_before_planting_is_set_aside(land):
    found = land("clone,planting_date,bloom\na,2020-03-01,2020-05-01\nb,2020-03-01,2002-05-03\n")
    assert found.seen("clone", "value") == [("a", 61)]
    assert "a date before planting" in found.message


def scrambled(plots, trial):
    return plots.assign(
        trial=trial, clone=np.random.default_rng(3).permutation(plots["clone"]), plot=plots["plot"] + 100
    )


@pytest.mark.parametrize("wrong", ["A", "Z"])
def test_of_two_copies_the_one_that_agrees_with_itself_stays_unless_it_is_excluded(land, wrong):
    right = field("M", weight=np.copy)
    both = csv(right, scrambled(right, wrong))
    assert set(land(both).observations["trial"]) == {"M"}
    assert set(land(both, exclusions={"x": {"trial": wrong}}).observations["trial"]) == {"M"}
    assert set(land(both, exclusions={"x": {"trial": "M"}}).observations["trial"]) == {wrong}


def test_of_two_unreplicated_copies_the_one_that_agrees_with_other_trials_stays(land):
    right = field("M", weight=lambda value: value + np.repeat([0, 12, 24], N)).assign(clone=range(3 * N), rep=1)
    later = right.assign(trial="later", weight=right["weight"] + np.random.default_rng(1).normal(size=3 * N))
    assert set(land(csv(right, scrambled(right, "A"), later)).observations["trial"]) == {"M", "later"}


def test_repeatability_is_the_intraclass_correlation():
    rng = np.random.default_rng(0)
    name = rng.integers(0, 2000, 6000)
    plots = pd.DataFrame({"name": name, "value": rng.normal(0, 3**0.5, 2000)[name] + rng.normal(size=6000)})
    assert repeatability(plots) == pytest.approx(0.75, abs=0.02)
