"""Planting within a budget of plots and the material at hand."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from breedhouse.trials.design.blocks import DesignError
from breedhouse.trials.design.material import plots_at_hand
from breedhouse.trials.design.options import DesignOptions
from breedhouse.trials.design.plan import field_plan

ENTRIES = [f"E{number:02}" for number in range(60)]
FAMILIES = {entry: number % 5 for number, entry in enumerate(ENTRIES)}


def plots_of(entries=ENTRIES, checks=("C1", "C2"), material=None, locations="ABCD", **given):
    options = DesignOptions(entries="e", locations=tuple(locations), **given)
    return field_plan("d", entries, checks, options, material=material, families=FAMILIES).plots


def test_the_budget_is_spent_on_equal_trials_that_share_the_families_and_a_few_entries():
    plots = plots_of(max_plots=200)
    assert plots.groupby("location").size().tolist() == [50] * 4
    assert set(plots.groupby(["location", "clone"]).size()) == {2}
    locations = plots.groupby("clone")["location"].nunique()
    assert locations[["C1", "C2"]].tolist() == [4, 4]
    assert locations[ENTRIES].value_counts().to_dict() == {1: 34, 2: 23, 4: 3}
    entries = plots[~plots["is_check"]].drop_duplicates(["location", "clone"])
    by_family = pd.crosstab(entries["clone"].map(FAMILIES), entries["location"])
    assert (by_family.max(axis=1) - by_family.min(axis=1)).max() <= 2
    pd.testing.assert_frame_equal(plots, plots_of(ENTRIES[::-1], max_plots=200))


def test_a_budget_and_material_that_suffice_change_nothing():
    pd.testing.assert_frame_equal(plots_of(max_plots=496, material=dict.fromkeys(ENTRIES, 8)), plots_of())


@settings(max_examples=25)
@given(
    kind=st.sampled_from(["rcbd", "augmented", "prep"]),
    n_locations=st.integers(2, 6),
    budget=st.none() | st.integers(170, 500),
    seed=st.integers(0, 99),
)
def test_no_plan_exceeds_the_budget_or_a_clones_material(kind, n_locations, budget, seed):
    material = pd.Series(np.random.default_rng(seed).integers(0, 12, 60), ENTRIES)
    plots = plots_of(material=material.to_dict(), locations="ABCDEF"[:n_locations], kind=kind, max_plots=budget)
    used = plots.loc[~plots["is_check"], "clone"].value_counts()
    assert len(plots) <= (budget or np.inf)
    assert (used <= material[used.index]).all()
    assert set(used.index) == set(material.index[material >= (2 if kind == "rcbd" else 1)])
    assert plots[plots["is_check"]].groupby("location")["clone"].nunique().tolist() == [2] * n_locations
    assert not plots.duplicated(["trial", "row", "col"]).any()


def test_in_a_sparse_alpha_design_the_block_size_is_an_upper_limit():
    plots = plots_of(ENTRIES[:20], locations="AB", kind="alpha", block_size=5, max_plots=66)
    assert len(plots) == 66
    assert set(plots.groupby(["location", "block"]).size()) == {4, 5}
    assert set(plots.groupby(["location", "rep", "clone"]).size()) == {1}


def test_a_budget_that_is_too_small_names_the_least_that_fits():
    with pytest.raises(DesignError, match="What would fit: `max_plots` = 136"):
        plots_of(max_plots=135)
    assert len(plots_of(max_plots=136)) == 136


def test_unlinked_locations_and_a_check_without_material_are_refused():
    with pytest.raises(DesignError, match="No clone would link"):
        plots_of(checks=(), max_plots=120)
    with pytest.raises(DesignError, match="C1 needs 8 plots, and has material for 7"):
        plots_of(material={"C1": 7})


@pytest.mark.parametrize(
    ("clones", "attribute", "values", "said"),
    [
        ("ab", "plots", ["4", "many"], "line 3: `plots` is 'many'"),
        ("ab", "plots", ["4", "-1"], "line 3"),
        ("ab", "plots", ["1,000", "2"], "line 2"),
        ("aa", "plots", ["4", "2"], "lines 2 and 3: a is listed twice"),
        ("ab", "stakes", ["4", "2"], "no filled column `plots`"),
    ],
)
def test_a_table_of_material_that_is_unclear_is_refused(clones, attribute, values, said):
    records = pd.DataFrame({"line": [2, 3], "clone": list(clones), "attribute": attribute, "value": values})
    with pytest.raises(DesignError, match=f"stakes.csv.*{said}"):
        plots_at_hand(records, "stakes.csv")
