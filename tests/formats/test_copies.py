"""A trial that has landed twice counts once, and two real trials never count as one."""

import numpy as np
import pandas as pd
import pytest

from tests.formats.plot_sheets import KG, sheet, trial

pytestmark = pytest.mark.slow


def field(seed, name, *, error=1.0):
    """30 clones in two replicates. Only the errors depend on the seed."""
    effects = np.tile(np.random.default_rng(0).normal(0, 3, (30, 2)), (2, 1))
    values = effects + np.array([25, 35]) + np.random.default_rng(seed).normal(0, error, (60, 2))
    plots = {"trial": name, "plot": range(60), "clone": [f"c{n % 30}" for n in range(60)]}
    return pd.DataFrame(plots | {"kg": values[:, 0].round(2), "cm": values[:, 1].round(2)})


def corrected(values):
    return values.mask(values.index.isin([3, 17, 41]), values * 10)


@pytest.mark.parametrize(
    "edit",
    [lambda v: v * 1000, lambda v: v.round(), corrected, lambda v: corrected((v * 2.2046).round(1)).drop([5, 6])],
    ids=["rescaled", "rounded", "corrected", "all of these"],
)
def test_a_renamed_copy_with_every_trait_edited_counts_once(land, edit):
    first = field(1, "A")
    again = first.assign(trial="B", kg=edit(first["kg"]), cm=edit(first["cm"])).sample(frac=1, random_state=0)
    found = land({"a": first.to_csv(index=False), "b": again.to_csv(index=False)})
    assert (len(found.observations), found.observations["trial"].nunique()) == (120, 1)


@pytest.mark.parametrize(("error", "digits"), [(0.05, 2), (0.4, 0), (0.1, 1)])
def test_real_trials_of_a_very_heritable_trait_stay_apart(land, error, digits):
    plots = pd.concat(field(seed, f"T{seed}", error=error) for seed in range(1, 7)).round(digits)
    assert land(plots.to_csv(index=False)).observations["trial"].nunique() == 6


def test_letter_case_splits_no_trial_unless_both_have_the_same_plots(land):
    header = "trial,plot,clone,kg"
    found = land({"a": sheet(header, "Pyt,1,a,1", "Pyt,2,b,2"), "b": sheet(header, "PYT,3,a,3")})
    assert set(found.seen("trial")) == {("Pyt",)}
    both = land(sheet(header, "Pyt,1,a,1", "PYT,1,b,3"))
    assert both.seen("trial") == [("PYT",), ("Pyt",)]
    assert "stay apart" in both.message


@pytest.mark.parametrize("clone", ["c", "TMS-c"])
def test_a_trial_under_another_name_and_season_counts_once(land, clone):
    again = trial(2021, "B", [f"{kg},{n}" for n, kg in enumerate(KG)], "kg,cm", clone)
    found = land({"a": '"Date of Download: 2022-01-01"\n' + trial(2020, "A", KG), "b": again})
    assert set(found.seen("season", "trial")) == {("2020", "A")}
    assert found.observations["plot_id"].nunique() == 8
    assert found.observations["trait"].value_counts().to_dict() == {"kg": 8, "cm": 8}
    assert "'B' of 2021 has the values of 'A' of 2020, so it counts once" in found.message


def test_the_same_values_under_other_names_count_once(land):
    values = [round(n**1.5, 2) for n in range(24)]
    found = land({"a": trial(2020, "A", values), "b": trial(2020, "B", values[::-1], clone="x")})
    assert (set(found.seen("trial")), len(found.observations), len(found.set_aside)) == ({("A",)}, 24, 24)
    assert "under other clones and plots, so only that one counts" in found.message


def test_trials_that_share_only_a_numbering_are_two(land):
    numbered = [[f"{n},{2.5 * n},{kg + add}" for n, kg in enumerate(KG)] for add in (0, 1)]
    found = land(
        {"a": trial(2020, "A", numbered[0], "stake,east,kg"), "b": trial(2020, "B", numbered[1], "stake,east,kg")}
    )
    assert len(found.observations) == 48
