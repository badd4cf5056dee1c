import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from breedhouse.selection.releases.moves import moves_by_trait, moves_by_trial

CLONES = [f"c{number}" for number in range(12)]


def index_of(weights, values):
    """Its terms, its values as `gebv`, and its ranking, which leaves out the first clone."""
    terms = pd.DataFrame({"trait": list(weights), "weight": list(weights.values())})
    terms = terms.assign(sd_genetic=2.0, model="merit", model_training="x")
    gebv = (
        values.stack().rename("gebv").rename_axis(["clone", "trait"]).reset_index().assign(model="merit", training="x")
    )
    value = (values[list(weights)] @ pd.Series(weights) / 2).rename("value").rename_axis("clone")
    return terms, gebv, value.to_frame().assign(rank=value[1:].rank(ascending=False))


@settings(max_examples=8)
@given(seed=st.integers(0, 99), weights=st.sampled_from([{"a": 2, "b": -1}, {"a": 1, "c": 2}, {"b": -3}]))
def test_the_traits_parts_add_up_and_each_is_worth_its_places(seed, weights):
    rng = np.random.default_rng(seed)
    then = pd.DataFrame(rng.normal(size=(12, 3)), CLONES, list("abc"))
    released_terms, released, before = index_of({"a": 2, "b": -1}, then[:-1])
    terms, gebv, ranking = index_of(weights, then + rng.normal(size=(12, 3)))
    moves = moves_by_trait(terms, released_terms, gebv, released, ranking.reset_index())
    change = (ranking["value"] - before["value"]).dropna()
    pd.testing.assert_series_equal(
        moves.groupby("clone")["change"].sum()[change.index], change - change.mean(), check_names=False
    )
    for row in moves.itertuples():
        undone = ranking["value"][1:].sub(pd.Series({row.clone: row.change}), fill_value=0).rank(ascending=False)
        assert row.places == pytest.approx(undone[row.clone] - ranking["rank"][row.clone], nan_ok=True)


def test_a_common_shift_and_larger_weights_move_nothing_and_a_new_weight_is_named():
    values = pd.DataFrame(np.random.default_rng(0).normal(size=(12, 2)), CLONES, list("ab"))
    released_terms, released, _ = index_of({"a": 2, "b": -1}, values)
    terms, gebv, ranking = index_of({"a": 20, "b": -10}, values + 5)
    moves = moves_by_trait(terms, released_terms, gebv, released, ranking.reset_index())
    np.testing.assert_allclose(moves[["change", "from_weight", "places"]].dropna(), 0, atol=1e-12)
    terms, gebv, ranking = index_of({"a": 1, "b": -2}, values)
    moves = moves_by_trait(terms, released_terms, gebv, released, ranking.reset_index())
    assert moves["change"].abs().min() > 0
    np.testing.assert_allclose(moves["from_weight"], moves["change"])


def test_the_trials_effects_add_up_to_the_mixed_models_update_for_unrelated_clones():
    """In complete trials of equal precision, the trials' levels are the same either way."""
    rng = np.random.default_rng(1)
    released = pd.DataFrame({"clone": CLONES, "clone_value": rng.normal(size=12)})
    released = released.assign(trait="a", clone_pev=0.8, breeding_pev=0.5)
    later = pd.DataFrame({"trial": np.repeat(["t", "u"], 12), "clone": CLONES * 2, "variance": np.repeat([1, 3], 12)})
    later = later.assign(institute="x", season="1", location="", trait="a", n_plots=2, mean=rng.normal(30, 2, 24))
    x, z = np.repeat(np.eye(2), 12, axis=0), np.tile(np.eye(12), (2, 1))
    inverse = np.linalg.inv(0.8 * z @ z.T + np.diag(later["variance"]))
    projection = inverse - inverse @ x @ np.linalg.solve(x.T @ inverse @ x, x.T @ inverse)
    update = 0.5 * z.T @ projection @ (later["mean"] - z @ released["clone_value"]).to_numpy()
    effects = moves_by_trial(later, released).groupby("clone")["effect"].sum()
    np.testing.assert_allclose(effects[CLONES], update)
