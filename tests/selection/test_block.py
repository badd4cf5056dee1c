import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from breedhouse.relationships.pedigree import ancestry_of
from breedhouse.relationships.single_step import single_step_relationship
from breedhouse.selection.crosses.block import choose_candidates, crossing_block, genotype_names, possible_parents
from breedhouse.selection.crosses.flowering import can_pollinate, read_flowering
from breedhouse.selection.crosses.kinship import candidate_relationships, hidden_relationship, pooled_links
from breedhouse.selection.crosses.mating import TooFewCrossesError, plan_matings
from breedhouse.selection.crosses.reasons import seeds_per_cross, why_planned
from breedhouse.selection.crosses.relaxations import relaxations
from breedhouse.selection.index import SelectionError
from breedhouse.selection.options import CrossOptions
from tests.selection.test_mating import candidates


def flowering_of(**clones):
    rows = [
        ("f.csv", line, clone, *cell) for line, (clone, own) in enumerate(clones.items(), 2) for cell in own.items()
    ]
    flowering, warnings = read_flowering(pd.DataFrame(rows, columns=["file", "line", "clone", "attribute", "value"]))
    return can_pollinate(flowering, pd.Index([*clones, "unlisted"])), " ".join(message for _, message in warnings)


def during(start, end):
    return {"flowering_start": start, "flowering_end": end}


def block_of(g, can=None, **rules):
    names = pd.Index([f"c{i}" for i in range(len(g))])
    return crossing_block(
        names, g, 0 * g - 9, np.ones(g.shape, bool) if can is None else can, **{"genotypes": {}} | rules
    )


def test_sex_and_flowers_say_who_can_pollinate_whom():
    can, said = flowering_of(a={"sex": "Male-sterile"}, b={"sex": "M"}, c={"flowers": "Não"})
    assert can.astype(int).tolist() == [[0, 1, 0, 1], [0, 0, 0, 0], [0, 0, 0, 0], [0, 1, 0, 1]]
    assert said == ""


@pytest.mark.parametrize(
    "times",
    [
        ["8", "12", "12", "20,5", "21", "30"],
        ["2024-11-01", "2025-01-10", "2025-01-10 00:00:00", "2025-02-01", "2025-02-02", "2025-03-01"],
        ["November", "jan", "Jan", "March", "April", "Oct"],
    ],
)
def test_only_clones_that_flower_together_can_be_crossed(times):
    can, said = flowering_of(a=during(*times[:2]), b=during(*times[2:4]), c=during(*times[4:]))
    assert can.astype(int).tolist() == [[1, 1, 0, 1], [1, 1, 0, 1], [0, 0, 1, 1], [1, 1, 1, 1]]
    assert said == ""


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ({"flowers": "purple"}, "Line 3: `flowers` is 'purple' for b. Write yes or no."),
        (during("03/04/2024", "45500"), "a date as YYYY-MM-DD"),
        (during("20", "10"), "`flowering_end` is before `flowering_start`"),
        (during("May", "June"), "given as months and as numbers"),
    ],
)
def test_a_cell_that_cannot_be_read_is_named_and_bars_nothing(cells, expected):
    can, said = flowering_of(a=during("1", "2"), b=cells)
    assert can.all()
    assert expected in said


def test_a_genotype_is_one_candidate_and_a_rule_holds_under_any_of_its_names():
    genotypes = genotype_names(pd.DataFrame({"clone_a": ["c0", "x"], "clone_b": ["x", "y"]}))
    ranked = ["c0", "y", "c1", "x", "c2", "c3"]
    assert choose_candidates(ranked, 3, genotypes=genotypes, required=[]) == ["c0", "c1", "c2"]
    assert choose_candidates(ranked, 2, genotypes=genotypes, required=["x", "c3"]) == ["x", "c1", "c3"]
    rules = {"forbidden": [("c1", "y")], "released": [("x", "c2"), ("gone", "c1")], "required": [("c2", "c1")]}
    pairs = block_of(np.eye(3), genotypes=genotypes, **rules).pair_table(CrossOptions()).fillna("")
    assert pairs[["female", "male", "barred"]].to_numpy().tolist() == [
        ["c0", "c1", "forbidden"],
        ["c0", "c2", "released"],
        ["c2", "c1", ""],
    ]
    with pytest.raises(SelectionError, match="one genotype"):
        block_of(np.eye(3), genotypes=genotypes, required=[("x", "y")])


def test_a_required_cross_that_cannot_be_made_says_why():
    with pytest.raises(SelectionError, match="only the other direction"):
        block_of(np.eye(2), np.array([[False, True], [False, False]]), required=[("c1", "c0")])
    with pytest.raises(SelectionError, match="`max_uses = 2` would allow"):
        plan_matings(*candidates(0, 9), CrossOptions(n=3, max_uses=1), required=np.array([[0, 1], [0, 2]]))
    with pytest.raises(ValidationError, match="both `required` and `forbidden`"):
        CrossOptions(required=[("a", "b")], forbidden=[("b", "a")])


@settings(max_examples=12)
@given(st.integers(0, 999), st.integers(4, 10), st.integers(1, 3), st.sampled_from([-0.05, 0.1, 0.4]))
def test_each_way_out_works_and_none_nearer_does(seed, count, max_uses, close_kin):
    merit, g = candidates(seed, 20)
    options = CrossOptions(n=8, candidates=count, max_uses=max_uses, close_kin=close_kin, coancestry_share=1, max_gap=1)

    def works(**settings):
        eased = options.model_copy(update=settings)
        try:
            pairs = plan_matings(
                merit[: eased.candidates], g[: eased.candidates, : eased.candidates], eased
            ).chosen.pairs
        except TooFewCrossesError:
            return False
        assert len({frozenset(pair) for pair in pairs.tolist()}) == len(pairs) == eased.n
        assert (pairs[:, 0] != pairs[:, 1]).all() and pairs.max() < eased.candidates
        assert np.bincount(pairs.ravel()).max() <= eased.max_uses
        assert (g[pairs[:, 0], pairs[:, 1]] <= eased.close_kin).all()
        return True

    if not works():
        steps = {"n": 1, "max_uses": -1, "candidates": -1, "close_kin": -0.01}
        said = relaxations(block_of(g), options)
        ways = re.findall(r"`(\w+) = (\S+)`", said)
        assert ways or "No single setting" in said
        for name, text in ways:
            nearest = float(text) if name == "close_kin" else int(text)
            assert works(**{name: nearest})
            assert not works(**{name: nearest + steps[name]})


def test_flowering_is_named_where_it_binds():
    only_one_male = np.zeros((6, 6), bool)
    only_one_male[:, 0] = True
    said = relaxations(block_of(np.eye(6), only_one_male), CrossOptions(n=5))
    assert all(way in said for way in ("`max_uses = 5`", "flower together", "`n = 4`"))


def test_the_pedigree_gives_mrodes_matrix_and_markers_reach_a_clone_without_dna():
    """Mrode (2014), example 2.1, with a loop beside it."""
    links = [("3", "1"), ("3", "2"), ("4", "1"), ("5", "4"), ("5", "3"), ("6", "5"), ("6", "2"), ("x", "y"), ("y", "x")]
    names = [*"123456x"]
    sound = pooled_links(pd.DataFrame(links, columns=["clone", "parent"]).assign(role=range(len(links))), {}, [])
    a = pd.DataFrame(single_step_relationship(ancestry_of(sound, ["6", "x"]), names), names, names)
    assert a.loc["6"].tolist() == pytest.approx([0.25, 0.625, 0.5625, 0.3125, 0.6875, 1.125, 0])
    g = pd.DataFrame([[1.1, 0.3], [0.3, 0.9]], ["3", "4"], ["3", "4"])
    inverse = np.linalg.inv(a)
    inverse[2:4, 2:4] += np.linalg.inv(g) - np.linalg.inv(a.iloc[2:4, 2:4])
    np.testing.assert_allclose(
        single_step_relationship(ancestry_of(sound, names), names, g), np.linalg.inv(inverse), atol=1e-12
    )


def test_offspring_of_one_genotype_under_two_names_are_sibs():
    rows = [("x", "female", "p"), ("x", "male", "q"), ("y", "female", "p2"), ("y", "male", "q")]
    links = pooled_links(pd.DataFrame(rows, columns=["clone", "role", "parent"]), {"p": "p", "p2": "p"}, ["x", "y"])
    assert single_step_relationship(ancestry_of(links, ["x", "y"]), ["x", "y"])[0, 1] == pytest.approx(0.5)


def test_the_sheet_says_where_nothing_is_known_of_a_parents_kin():
    block = block_of(np.array([[1, 0.1, 0], [0.1, 1, 0], [0, 0, 1]]))
    options = CrossOptions(n=3)
    plan = plan_matings(np.array([3.0, 2, 1]), block.g, options)
    merits = pd.DataFrame({"a": [3, 0, 0], "b": [0, 3, 0]}, block.clones)
    reasons = why_planned(block.pair_table(options).assign(is_planned=True), block, plan, merits, None)
    assert reasons[0] == "Both parents are among the best. The female excels in a. The male excels in b."
    assert reasons[1].endswith("so counted as an average relative: c2.")


def test_wider_families_get_more_of_the_same_total_of_seeds():
    assert seeds_per_cross(np.array([1.0, 2, 3]), 100).tolist() == [50, 100, 150]
    assert seeds_per_cross(np.array([1.0, np.nan]), 70).tolist() == [70, 70]


def test_a_parent_of_unknown_origin_is_an_average_relative_and_so_is_not_favoured():
    """Three families of inbred lines with DNA, two strangers, and a child of one of each. All have equal values."""
    typed = [f"line {number}" for number in range(12)]
    clones = [*typed, "stranger", "other", "child"]
    family = np.arange(12) // 4
    g = pd.DataFrame(0.15 + 0.2 * (family[:, None] == family) + 1.5 * np.eye(12), typed, typed)
    links = pd.DataFrame({"clone": "child", "parent": ["line 0"]})
    a, h, hidden = candidate_relationships(clones, links, set(typed), lambda names: g.loc[names, names], 2)
    whole, average = h + hidden, 0.15 + 0.2 * 3 / 11
    assert whole[12, :12].mean() == pytest.approx(average, rel=0.03)
    assert whole[12, 13] == pytest.approx(average, rel=0.06)
    assert whole[12, 12] == pytest.approx(1.85, rel=0.03)
    assert whole[14, 4:12].mean() == pytest.approx((0.15 + average) / 2, rel=0.03)
    assert not hidden[:12, :12].any()
    block = crossing_block(pd.Index(clones), h, a, np.ones(h.shape, bool), genotypes={}, hidden=hidden)
    options = CrossOptions(n=1, coancestry_share=0)
    plan = plan_matings(np.zeros(15), 2 * block.coancestry, options, allowed=block.allowed(options))
    assert not {12, 13} & set(plan.most_diverse.pairs.ravel())


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.integers(1, 9))
def test_unknown_ancestors_leave_the_relationships_positive_semidefinite(seed, n):
    rng = np.random.default_rng(seed)
    codes = rng.normal(rng.normal(), size=(n, 5))
    h = codes @ codes.T
    assert np.linalg.eigvalsh(h + hidden_relationship(h, rng.choice([0, 0.5, 1], n))).min() > -1e-9


@pytest.mark.parametrize(("n_known", "has_guess"), [(25, False), (5, True)])
def test_a_clones_own_sample_is_no_second_parent_and_a_guess_is_one_only_for_lack_of_others(n_known, has_guess):
    known = [f"clone {number}" for number in range(n_known)]
    names = ["plate...clone 0", "plate...other", "guess", *known, "culled"]
    ranking = pd.DataFrame({"rank": [*range(len(names) - 1), None], "reliability": 0.4}, names)
    ranking.loc[["guess", "clone 1"], "reliability"] = 0.01, np.nan
    likely = pd.Series({"plate...clone 0": "clone 0", "plate...other": "culled"})
    assert possible_parents(ranking[::-1], likely).tolist() == ["plate...other", *["guess"] * has_guess, *known]
