import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from breedhouse.trials.design import alpha
from breedhouse.trials.design.blocks import DesignError
from breedhouse.trials.design.options import DesignOptions
from breedhouse.trials.design.plan import field_plan


def plan(n_entries, n_checks=0, **settings):
    entries = [f"E{number}" for number in range(n_entries)]
    return field_plan(
        "d", entries, [f"C{number}" for number in range(n_checks)], DesignOptions(entries="e", **settings)
    )


def least_squares_efficiency(plots):
    """The variance of a difference without blocks over that with them, averaged over all pairs of clones."""
    clones, blocks = (pd.get_dummies(plots[name]).to_numpy(float) for name in ("clone", "block"))
    design = np.hstack([clones, blocks])
    n = clones.shape[1]
    covariance = np.linalg.pinv(design.T @ design, rcond=1e-10)[:n, :n]
    variances = np.add.outer(covariance.diagonal(), covariance.diagonal()) - 2 * covariance
    return 2 / (len(plots) / n) / variances[np.triu_indices(n, 1)].mean()


def test_an_alpha_design_of_100_entries_is_within_1_percent_of_the_bound():
    made = plan(100, kind="alpha", reps=3, block_size=10)
    assert made.efficiency_bound == pytest.approx(99 * 2 / (99 * 2 + 3 * 9))
    assert made.efficiency == pytest.approx(least_squares_efficiency(made.plots))
    assert made.efficiency > 0.99 * made.efficiency_bound
    assert (made.plots["row"] == made.plots["block"]).all()
    assert not made.plots.duplicated(["clone", "col"]).any()


def test_the_balanced_lattice_is_found():
    plots = plan(9, kind="alpha", reps=4, block_size=3).plots
    incidence = pd.crosstab(plots["clone"], plots["block"]).to_numpy()
    assert set((incidence @ incidence.T)[np.triu_indices(9, 1)]) == {1}


def test_the_change_by_a_swap_is_that_of_inverting_again():
    blocks = alpha.alpha_blocks(14, 3, 4, np.random.default_rng(0))
    inverse = alpha._inverse_information(blocks, 4)
    change = alpha._change_by_swap(inverse, blocks[1], 4)
    allowed = np.argwhere(np.isfinite(change))
    assert len(allowed) == (blocks[1][:, None] != blocks[1]).sum()
    for i, j in allowed:
        swapped = blocks.copy()
        swapped[1, [i, j]] = swapped[1, [j, i]]
        assert change[i, j] == pytest.approx(np.trace(alpha._inverse_information(swapped, 4) - inverse), abs=1e-9)


@pytest.mark.parametrize("kind", ["rcbd", "alpha", "augmented", "prep"])
@hypothesis_settings(max_examples=12)
@given(st.integers(3, 45), st.integers(1, 4), st.integers(2, 3), st.none() | st.integers(1, 12))
def test_every_clone_has_its_plots_and_every_plot_its_place(kind, n_entries, n_checks, reps, cols):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(alpha, "ARRAY_TRIES", 30)
        patch.setattr(alpha, "MAX_STEPS", 10)
        made = plan(n_entries, n_checks, kind=kind, reps=reps, cols=cols)
    plots = made.plots
    assert plots["plot"].tolist() == list(range(1, len(plots) + 1))
    assert not plots.duplicated(["row", "col"]).any()
    assert plots["col"].between(1, cols or len(plots)).all()
    assert (plots["is_check"] == plots["clone"].str.startswith("C")).all()
    assert plots["clone"].nunique() == n_entries + n_checks
    assert np.ptp(plots["block"].value_counts()) <= 1
    assert 0 < made.efficiency <= made.efficiency_bound + 1e-9
    in_block = pd.crosstab(plots["clone"], plots["block"])
    if kind in ("rcbd", "alpha"):
        assert (pd.crosstab(plots["clone"], plots["rep"]) == 1).all(axis=None)
        assert plots["rep"].max() == reps
        assert made.efficiency == pytest.approx(least_squares_efficiency(plots))
    else:
        is_doubled = kind == "augmented" and n_checks == 1
        assert (in_block.filter(like="C", axis=0) == (2 if is_doubled else 1)).all(axis=None)
        entries = in_block.filter(like="E", axis=0)
        assert entries.to_numpy().max() == 1
        assert (entries.sum(axis=1) > 1).sum() == (0 if kind == "augmented" else max(1, round(n_entries / 4)))


def test_partial_replication_evens_out_over_the_locations():
    plots = plan(40, kind="prep", locations=["a", "b", "c", "d"]).plots
    assert set(plots["clone"].value_counts()) == {5}


def test_a_plan_depends_on_the_seed_and_not_on_the_order_of_entries_or_on_later_locations():
    names = [f"E{number}" for number in range(20)]
    options = DesignOptions(entries="e", kind="alpha", locations=("a", "b"))
    first = field_plan("d", names, [], options).plots
    pd.testing.assert_frame_equal(first, field_plan("d", names[::-1], [], options).plots)
    pd.testing.assert_frame_equal(first[:40], plan(20, kind="alpha", locations="a").plots)
    assert first["clone"][:40].tolist() != first["clone"][40:].tolist()
    assert first["clone"][:40].tolist() != plan(20, kind="alpha", locations="a", seed=1).plots["clone"].tolist()


def test_each_clone_is_as_likely_in_each_plot():
    plots = plan(5, reps=5, locations=[f"site {number}" for number in range(60)]).plots
    counts = pd.crosstab(plots["clone"], plots["plot"] % 5).to_numpy()
    assert ((counts - 60) ** 2 / 60).sum() < 45  # Chi-squared with 16 degrees of freedom.


@pytest.mark.parametrize(
    ("counts", "settings", "said", "mended"),
    [
        (
            (40, 2),
            {"kind": "alpha", "block_size": 10},
            "`block_size` = 6 or 7 or 14; 38 or 48 entries",
            {"block_size": 7},
        ),
        ((40, 1), {"kind": "alpha", "block_size": 10}, "39 or 49 entries; no `block_size`", {"block_size": None}),
        ((50, 3), {"kind": "augmented", "block_size": 12}, "= 5 or 8 or 13; 45 or 54 entries", {"block_size": 13}),
        ((30, 0), {"reps": 3, "rows": 8, "cols": 10}, "`rows` = 9; `cols` = 12; or 10 fewer", {"cols": 12}),
        ((30, 0), {"kind": "augmented"}, "design needs checks", {"kind": "prep"}),
        ((30, 0), {"kind": "alpha", "reps": 1}, "2 to 10 replicates", {"kind": "rcbd"}),
        ((300, 0), {"reps": 100}, "the limits are 20,000", {"reps": 2}),
    ],
)
def test_a_plan_that_cannot_be_made_says_what_would_fit(counts, settings, said, mended):
    with pytest.raises(DesignError, match=re.escape(said)):
        plan(*counts, **settings)
    assert plan(*counts, **settings | mended).plots["clone"].nunique() == sum(counts)
