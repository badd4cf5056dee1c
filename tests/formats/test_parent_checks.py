"""Relatives that could be taken for a parent, and parents that could be taken for strangers."""

import numpy as np
import pandas as pd
import pytest

from breedhouse.genotypes.matrix import Genotypes
from breedhouse.identity.pedigree import check_pedigree

N_CHROMOSOMES, PER_CHROMOSOME, N_FAMILIES = 18, 200, 30


def gamete(rng, parent):
    crossovers = np.cumsum(rng.random((N_CHROMOSOMES, PER_CHROMOSOME)) < 1.3 / PER_CHROMOSOME, axis=1)
    return np.where((crossovers + rng.integers(2, size=(N_CHROMOSOMES, 1))).ravel() % 2, *parent)


def statuses(rng, clones, recorded, *, dropout=0.0, is_mapped=True):
    """Of each family's `child`, with its `recorded` relative as the mother."""
    dosages = np.array([own.sum(axis=0) for own in clones.values()], float)
    dosages = np.where(
        (dosages == 1) & (rng.random(dosages.shape) < dropout), 2 * rng.integers(2, size=dosages.shape), dosages
    )
    at = np.arange(dosages.shape[1])
    markers = pd.DataFrame({"marker": at.astype(str), "chrom": (at // PER_CHROMOSOME).astype(str), "pos": at + 1})
    calls = Genotypes.from_dosages(dosages, list(clones), markers if is_mapped else None)
    links = [(f"child{n}", f"{relative}{n}", None) for n, relative in enumerate(recorded)]
    pedigree = pd.DataFrame(links, columns=["clone", "female_parent", "male_parent"])
    return check_pedigree(pedigree, [("a", calls)])["status"].tolist()


def families(rng, *, is_inbred=False):
    p, clones = rng.uniform(0.05, 0.5, N_CHROMOSOMES * PER_CHROMOSOME), {}
    for n in range(N_FAMILIES):
        mother, father = (rng.random((2, 2, len(p))) < p)[:, [0, 0 if is_inbred else 1]].astype(int)
        child, sib = (np.array([gamete(rng, mother), gamete(rng, father)]) for _ in range(2))
        child = np.array([gamete(rng, child)] * 2) if is_inbred else child
        clones |= {f"mother{n}": mother, f"father{n}": father, f"child{n}": child, f"sib{n}": sib}
    return clones


@pytest.mark.parametrize("dropout", [0, 0.02])
def test_a_full_sib_is_no_parent(dropout):
    rng = np.random.default_rng(0)
    found = statuses(rng, families(rng), ["mother"] * 6 + ["sib"] * 24, dropout=dropout)
    assert found[:6] == ["confirmed"] * 6
    assert found[6:].count("rejected") >= 23
    assert "confirmed" not in found[6:]


def test_sibs_are_known_by_their_stretches_where_no_true_parent_shows_the_error_rate():
    rng = np.random.default_rng(0)
    found = statuses(rng, families(rng), ["sib"] * N_FAMILIES)
    assert found.count("rejected") >= 25
    assert "confirmed" not in found


def test_a_parent_with_as_many_wrong_calls_as_a_sib_has_opposing_ones_is_confirmed():
    rng = np.random.default_rng(1)
    assert set(statuses(rng, families(rng), ["mother"] * N_FAMILIES, dropout=0.12)) == {"confirmed"}


def test_without_positions_a_sib_is_not_confirmed():
    rng = np.random.default_rng(2)
    found = statuses(rng, families(rng), ["mother"] * 20 + ["sib"] * 10, is_mapped=False)
    assert set(found[:20]) == {"confirmed"}
    assert "confirmed" not in found[20:]


def test_the_parent_of_an_inbred_line_is_not_rejected():
    rng = np.random.default_rng(3)
    assert set(statuses(rng, families(rng, is_inbred=True), ["mother"] * N_FAMILIES)) == {"untested"}


@pytest.mark.parametrize("is_mapped", [True, False])
@pytest.mark.parametrize("dropout", [0.2, 0.6])
@pytest.mark.parametrize("shallow", ["", "child2", ("child2", "mother2")], ids=["all", "children", "pairs"])
def test_low_depth_rejects_no_true_parent_and_still_a_stranger(shallow, dropout, is_mapped):
    rng = np.random.default_rng(4)
    clones = families(rng)
    clones |= {f"stranger{n}": clones[f"father{n + 1}"] for n in range(10)}
    rates = np.array([[dropout * name.startswith(shallow)] for name in clones])
    recorded = ["stranger"] * 10 + ["mother"] * 20
    found = statuses(rng, clones, recorded, dropout=rates, is_mapped=is_mapped)
    assert set(found[:10]) == {"rejected"}
    assert "rejected" not in found[10:]


def test_at_low_depth_most_sibs_are_still_rejected_and_none_confirmed():
    rng = np.random.default_rng(0)
    found = statuses(rng, families(rng), ["sib"] * N_FAMILIES, dropout=0.2)
    assert found.count("rejected") >= 22
    assert "confirmed" not in found


def test_a_parent_just_over_the_limit_is_untested_where_the_confirmed_ones_are_just_under_it():
    rng = np.random.default_rng(5)
    clones = families(rng)
    for n in range(N_FAMILIES):  # Wrong calls that leave no deficit of heterozygotes.
        child = clones[f"child{n}"]
        is_turned = (child[0] == child[1]) & (rng.random(child.shape[1]) < (0.052 if n else 0.07))
        clones[f"child{n}"] = np.where(is_turned, 1 - child, child)
    found = statuses(rng, clones, ["mother"] * N_FAMILIES)
    assert found[0] == "untested"
    assert "rejected" not in found
