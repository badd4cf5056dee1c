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
