"""A fault in a trial's layout costs only what it touches."""

import numpy as np
import pandas as pd
import pytest

from breedhouse.trials.analysis.stage_one import analyse_trials


def agreement(plots, truth):
    found = analyse_trials(plots)
    return np.corrcoef(found.means["mean"], truth[found.means["clone"]])[0, 1], found.trials.iloc[0]


@pytest.fixture(scope="module")
def field():
    rng = np.random.default_rng(5)
    truth, (row, col) = rng.normal(0, 2, 48), np.divmod(np.arange(96), 8)
    clone = np.concatenate([rng.permutation(48), rng.permutation(48)])
    value = 30 + truth[clone] + rng.normal(0, 3, 12)[row] + 0.8 * col + rng.normal(0, 0.7, 96)
    columns = {"plot": np.arange(96) + 101, "rep": row // 6, "row": row, "col": col, "clone": clone, "value": value}
    return pd.DataFrame(columns).astype({"plot": "str"}), truth


@pytest.mark.parametrize(("col", "named"), [(4, "120, 121."), (np.nan, "120."), (33, "120.")])
def test_one_wrong_coordinate_is_named_and_the_others_are_used(field, col, named):
    plots, truth = field
    correlation, trial = agreement(plots.assign(col=plots["col"].mask(plots["plot"] == "120", col)), truth)
    assert f"outside the field: {named}" in trial["message"]
    assert correlation > agreement(plots, truth)[0] - 0.02 > agreement(plots.drop(columns="col"), truth)[0] + 0.1


def test_coordinates_that_start_again_count_within_the_replicate(field):
    plots, truth = field
    correlation, trial = agreement(plots.assign(row=plots["row"] % 6), truth)
    assert trial["terms"] == "rep + row + col"
    assert correlation > 0.9


def test_a_rep_that_counts_plots_is_dropped_and_a_partly_measured_one_is_kept():
    rng = np.random.default_rng(2)
    truth = rng.normal(0, 2, 64)
    block = np.repeat(np.arange(6), 14)
    clone = np.concatenate([[0, 1, 2, 3, *range(4 + 10 * at, 14 + 10 * at)] for at in range(6)])
    value = truth[clone] + np.array([0, 9, -6, 4, 14, -3])[block] + rng.normal(0, 0.6, 84)
    plots = pd.DataFrame({"block": block, "clone": clone, "value": value})
    correlation, trial = agreement(plots.assign(rep=plots.groupby("clone").cumcount()), truth)
    assert correlation == pytest.approx(agreement(plots, truth)[0]) and correlation > 0.9
    assert "only numbers each clone's plots" in trial["message"]

    clone, block = np.concatenate([rng.permutation(64), rng.permutation(64)[:24]]), np.arange(88) // 8
    value = truth[clone] + rng.normal(0, 4, 11)[block] + 10 * (block > 7) + rng.normal(0, 0.6, 88)
    lattice = pd.DataFrame({"rep": block // 8, "block": block % 8, "clone": clone, "value": value})
    assert agreement(lattice, truth)[1]["terms"] == "rep + block"
