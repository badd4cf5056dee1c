from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from breedhouse.genotypes.matrix import Genotypes
from breedhouse.selection.genes.calls import GeneError, find_marker, gene_calls, one_call_each
from breedhouse.selection.genes.options import GeneOptions
from breedhouse.selection.genes.progeny import carrier_shares


def copies(allele, ref, alt, dosages=(0, 1, 2, np.nan)):
    markers = pd.DataFrame({"marker": ["m"], "ref": [ref], "alt": [alt]})
    observed = Genotypes.from_dosages(np.array(dosages, float)[:, None], markers=markers)
    return gene_calls(observed, 0, GeneOptions(marker="m", allele=allele))["copies"].tolist()


def test_the_favourable_allele_is_counted_whichever_the_file_counts():
    assert copies("t", "G", "T") == copies("counted", None, None) == copies("T", None, "T") == [0, 1, 2]
    assert copies("G", "G", "T") == copies("other", None, None) == [2, 1, 0]
    assert (copies("G", "G", None, [0, 0]), copies("T", "G", None, [0, 0])) == ([2, 2], [0, 0])
    assert copies("T", "G", "T", [0.1, 0.5, 1.9]) == [0, 2]


@pytest.mark.parametrize(
    ("allele", "ref", "alt", "said"),
    [
        ("A", "G", "T", "other strand"),
        ("T", None, None, "names no"),
        ("counted", "G", "T", "Give one"),
        ("T", "G", "T,C", "more than"),
    ],
)
def test_an_allele_that_the_file_cannot_confirm_is_refused(allele, ref, alt, said):
    with pytest.raises(GeneError, match=said):
        copies(allele, ref, alt)


def test_a_gap_is_filled_only_for_a_clone_with_flanking_calls():
    dosages = np.zeros((3, 20))
    dosages[1:, 0] = dosages[2, 3:] = np.nan
    rows = gene_calls(
        Genotypes.from_dosages(dosages), 0, GeneOptions(marker="m0", allele="counted"), np.array([0, 1, 1])
    )
    assert rows[["clone", "copies", "is_imputed"]].to_numpy().tolist() == [["c0", 0, False], ["c1", 1, True]]


def test_a_marker_is_found_by_name_or_place_and_calls_that_disagree_give_none():
    markers = pd.DataFrame({"marker": ["snpME21", "12_500_G_T"], "chrom": [None, "12"], "pos": [None, 500]})
    assert [find_marker(markers, name) for name in ("SNPME21", "S12_500", "S12_501")] == [0, 1, None]
    calls = pd.DataFrame({"clone": list("aabb"), "copies": [0, 1, 0, 1], "is_imputed": [True, False, False, False]})
    kept, disputed = one_call_each(calls)
    assert (kept["copies"].tolist(), disputed) == ([1], ["b"])


@given(st.sampled_from([2, 4, 6]), st.data())
def test_shares_of_carriers_equal_a_count_of_all_gametes(ploidy, data):
    parents = [data.draw(st.integers(0, ploidy)) for _ in "fm"]
    gametes = [[sum(at < own for at in drawn) for drawn in combinations(range(ploidy), ploidy // 2)] for own in parents]
    progeny = np.array([a + b for a, b in product(*gametes)])
    calls = pd.DataFrame({"gene": "g", "clone": ["f", "m"], "copies": parents, "ploidy": ploidy})
    rows = carrier_shares(pd.DataFrame({"female": "f", "male": ["m", "untyped"]}), calls)
    assert rows.loc[0, ["carriers", "homozygous"]].tolist() == pytest.approx(
        [(progeny > 0).mean(), (progeny == ploidy).mean()]
    )
    np.testing.assert_equal(rows.at[1, "carriers"], 1 if min(gametes[0]) > 0 else np.nan)
