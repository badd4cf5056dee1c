from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from breedhouse.errors import BreedhouseError
from breedhouse.genotypes.impute import fill_by_mean
from breedhouse.genotypes.matrix import Genotypes
from breedhouse.relationships.across_panels import relationship_among
from breedhouse.selection.crosses.integer_program import _Model
from breedhouse.selection.crosses.mating import plan_matings
from breedhouse.selection.index import SelectionError
from breedhouse.selection.options import CrossOptions
from breedhouse.simulate.selection import recurrent_selection

pytestmark = pytest.mark.slow


def candidates(seed, n):
    """Families of about four, whose merit runs in the family."""
    rng = np.random.default_rng(seed)
    family = rng.integers(n // 4 + 1, size=n)
    genes = (rng.normal(size=(n, 60))[family] + rng.normal(size=(n, 60)) + 0.3) / np.sqrt(120)
    return genes @ rng.normal(size=60), genes @ genes.T


def every_plan(worth, g, options, allowed, required=()):
    """The worth and group coancestry of each."""
    pairs = [pair for pair in combinations(range(len(g)), 2) if allowed[pair] and pair not in required]
    plans = np.array([[*plan, *required] for plan in combinations(pairs, options.n - len(required))])
    uses = (plans.reshape(len(plans), -1, 1) == np.arange(len(g))).sum(axis=1)
    obeys = uses.max(axis=1) <= options.max_uses
    shares = uses[obeys] / (2 * options.n)
    return worth[plans[obeys, :, 0], plans[obeys, :, 1]].mean(axis=1), ((shares @ g) * shares).sum(axis=1) / 2


def test_small_plans_are_those_of_an_exhaustive_search():
    options = CrossOptions(n=3, max_uses=2)
    for seed in range(15):
        merit, g = candidates(seed, 9)
        plan = plan_matings(merit, g, options)
        means, coancestries = every_plan((merit + merit[:, None]) / 2, g, options, g < options.close_kin)
        assert plan.best.worth == pytest.approx(means.max())
        assert plan.most_diverse.coancestry == pytest.approx(coancestries.min())
        assert plan.chosen.worth == pytest.approx(means[coancestries <= plan.limit].max())
        assert plan.gap == 0


@pytest.mark.parametrize("seed", range(12))
def test_the_best_plan_is_found_for_any_worth_any_barred_pairs_and_any_scale(seed):
    """Odd seeds have a required cross, and every third a G with a negative eigenvalue."""
    rng = np.random.default_rng(seed)
    options = CrossOptions(n=4, max_uses=2)
    _, g = candidates(seed, 9)
    if seed % 3 == 0:
        g -= 0.5 * np.eye(9)
    worth = rng.normal(size=(9, 9)) * 10.0 ** (2 * seed - 12)
    worth += worth.T
    allowed = np.triu(rng.random((9, 9)) < 0.6, 1)
    allowed |= allowed.T
    required = [(2, 7)] if seed % 2 else []
    plan = plan_matings(worth, g, options, allowed=allowed, required=np.array(required, int).reshape(-1, 2))
    worths, coancestries = every_plan(worth, g, options, allowed, required)
    assert plan.best.worth == pytest.approx(worths.max(), abs=0, rel=1e-9)
    assert plan.chosen.worth == pytest.approx(worths[coancestries <= plan.limit + 1e-12].max(), abs=0, rel=1e-9)
    assert set(required) <= set(map(tuple, plan.chosen.pairs.tolist()))


def test_the_stated_gap_covers_what_a_longer_search_finds():
    for seed, (count, n, max_uses) in enumerate([(30, 8, 4), (30, 6, 2), (14, 22, 22)]):
        merit, g = candidates(seed, count)
        quick, long = (plan_matings(merit, g, CrossOptions(n=n, max_uses=max_uses, max_gap=gap)) for gap in (1, 0))
        assert quick.chosen.worth - 1e-9 <= long.chosen.worth <= quick.chosen.worth + quick.gap + 1e-9
        assert long.gap <= quick.gap + 1e-9


def test_a_plan_may_be_all_required_crosses():
    plan = plan_matings(*candidates(0, 9), CrossOptions(n=2), required=np.array([[8, 1], [3, 4]]))
    assert plan.chosen.pairs.tolist() == [[1, 8], [3, 4]]


@given(st.integers(0, 999), st.integers(1, 12), st.integers(1, 5), st.sampled_from([0, 0.3, 0.5, 1]))
@pytest.mark.slow
def test_every_plan_obeys_the_rules(seed, n, max_uses, share):
    merit, g = candidates(seed, 30)
    plan = plan_matings(merit, g, CrossOptions(n=n, max_uses=max_uses, coancestry_share=share, max_gap=0.3))
    for pairs in (one.pairs for one in (plan.chosen, plan.best, *plan.frontier)):
        assert len({frozenset(pair) for pair in pairs}) == len(pairs) == n
        assert (g[pairs[:, 0], pairs[:, 1]] < 0.4).all()
        assert np.bincount(pairs.ravel()).max() <= max_uses
    shares = np.bincount(plan.chosen.pairs.ravel(), minlength=30) / (2 * n)
    assert (shares @ merit, shares @ g @ shares / 2) == pytest.approx((plan.chosen.worth, plan.chosen.coancestry))
    assert plan.chosen.coancestry <= plan.limit + 1e-9
    assert plan.chosen.worth >= max(one.worth for one in plan.frontier if one.coancestry <= plan.limit + 1e-13) - 1e-9


def test_a_clone_is_not_crossed_with_its_duplicate_whatever_the_settings():
    g = np.array([[1.0, 1, 0], [1, 1, 0], [0, 0, 1]])
    plan = plan_matings(np.array([5.0, 5, 0]), g, CrossOptions(n=2, close_kin=9, coancestry_share=1))
    assert sorted(map(sorted, plan.chosen.pairs.tolist())) == [[0, 2], [1, 2]]


def test_a_plan_is_found_where_taking_the_best_first_would_block_it():
    allowed = np.zeros((4, 4), bool)
    allowed[[0, 0, 1], [1, 2, 3]] = True
    plan = plan_matings(np.array([4.0, 3, 2, 1]), np.eye(4), CrossOptions(n=2, max_uses=1), allowed=allowed | allowed.T)
    assert plan.chosen.pairs.tolist() == [[0, 2], [1, 3]]


@pytest.mark.parametrize(
    ("n_candidates", "options", "said"),
    [
        (1, {}, "the 1 candidates allow 0"),
        (9, {"max_uses": 1}, "the 9 candidates allow 4"),
        (30, {"close_kin": -5}, "allow 0"),
        (30, {"max_coancestry": 0.001}, "the lowest is 0.0"),
    ],
)
def test_limits_that_no_plan_meets_say_what_is_possible(n_candidates, options, said):
    with pytest.raises(SelectionError, match=said):
        plan_matings(*candidates(0, n_candidates), CrossOptions(**options))


def test_clones_of_a_sparse_panel_are_compared_on_the_markers_that_they_have(programme):
    whole = programme.genotypes["highland"]
    panel = Genotypes.from_dosages(np.nan_to_num(whole.dosages(), nan=1), whole.clones, whole.markers)
    rows, p = np.arange(0, panel.n_markers, 3), panel.frequencies()
    swapped = panel.markers.iloc[rows].rename(columns={"ref": "alt", "alt": "ref"})
    other = Genotypes.from_dosages(2 - panel.dosages()[:2, rows], ["x", "y"], swapped)
    g = relationship_among([*panel.clones[:2], "y", "x"], panel, [other])
    for block, used in ((g[:2, :2], slice(None)), (g[:1:-1, :1:-1], rows), (g[:2, :1:-1], rows)):
        centred = (panel.dosages() - 2 * p)[:2, used]
        np.testing.assert_allclose(
            block,
            centred @ centred.T / np.sum(2 * p * (1 - p), where=np.isin(np.arange(len(p)), np.arange(len(p))[used])),
        )


@pytest.mark.slow
def test_over_five_cycles_the_plan_keeps_more_diversity_than_crossing_the_best():
    def outcome(share):
        options = CrossOptions(n=10, candidates=60, coancestry_share=share, max_gap=0.1)
        return np.mean(
            [recurrent_selection(seed, options, n_progeny=100, n_markers=300).iloc[-1] for seed in range(4)], axis=0
        )

    (gain, _, diversity), (best_gain, _, best_diversity) = outcome(0.5), outcome(1)
    assert diversity > best_diversity + 0.05
    assert gain > 0.9 * best_gain


def test_a_few_candidates_from_a_panel_without_alleles_are_oriented_by_the_whole_panel(programme):
    whole = fill_by_mean(programme.genotypes["coast"])
    panel, wanted = whole.take(clones=np.arange(40)), whole.clones[[0, 50, 51, 52]]
    panel = panel.take(markers=panel.maf() >= 0.05)
    swapped = np.arange(whole.n_markers)[:, None] % 2 == 0
    unnamed = Genotypes(
        whole.clones, whole.markers.assign(ref=None, alt=None), np.where(swapped, 200 - whole.calls, whole.calls)
    )
    assert np.allclose(
        relationship_among(wanted, panel, [unnamed]), relationship_among(wanted, panel, [whole]), atol=0.02
    )


def test_an_option_that_the_solver_does_not_know_is_an_error():
    with pytest.raises(BreedhouseError, match="refused the option no_such_option"):
        _Model(2, 0, 1, (1, 1)).set(no_such_option=True)


def test_a_variable_that_is_made_whole_twice_is_whole():
    model = _Model(1, 0, 1, (0, 1))
    column = model.add_columns(np.zeros((1, 1)), 1, 0, 2.5)
    model.make_whole(np.append(column, column))
    assert model.solve()[column] == 2
