from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from breedhouse.gbs.calls import call_genotypes, call_pairs, inbreeding_of_reads, marker_name, pair_tags
from breedhouse.gbs.count import count_tags
from breedhouse.gbs.enzymes import reverse_complement
from breedhouse.gbs.library import judge_library
from breedhouse.gbs.network import filter_networks, one_apart
from breedhouse.gbs.options import GbsOptions
from breedhouse.gbs.placement import place_markers
from breedhouse.gbs.tags import pack
from tests.gbs.twins import pieces

TAG = "TGCAG" + "ACTTAGTCAT" * 2 + "GATCATTAGC" * 3 + "GATTACAGT"


def changed(*changes, tag=TAG):
    for at, base in changes:
        tag = tag[:at] + base + tag[at + 1 :]
    return tag


edits = st.lists(st.tuples(st.sampled_from([0, 9, 31, 32, 40, 63]), st.sampled_from("ACGT")), max_size=2)


@given(st.lists(st.tuples(edits, st.sampled_from([40, 41, 64])), min_size=10, max_size=60))
def test_tags_one_apart_are_those_that_comparing_all_finds(variants):
    tags = sorted({changed(*changes)[:length] for changes, length in variants})
    expected = set()
    for (i, a), (j, b) in combinations(enumerate(tags), 2):
        if len(a) == len(b) and len(differ := [at for at in range(len(a)) if a[at] != b[at]]) == 1:
            expected.add((i, j, *differ))
    assert sorted(map(tuple, one_apart(pack(tags)).tolist())) == sorted(expected)


def test_errors_go_before_networks_are_judged():
    snp, misread, other = (10, "C"), (30, "G"), (40, "G")
    tags = pack([TAG, changed(snp), changed(misread), changed(snp, misread), changed(other)])
    found = filter_networks(tags, np.array([970, 800, 6, 5, 29]), error_tolerance=0.03)
    assert found.pairs.tolist() == [[1, 0, 10]]
    assert list(found.is_error) == [False, False, True, True, True]
    found = filter_networks(tags, np.array([970, 800, 6, 5, 31]), error_tolerance=0.03)
    assert (len(found.pairs), found.size[0]) == (0, 3)


@pytest.mark.parametrize("error", [0.002, 0.01, 0.2])
def test_a_call_is_the_likeliest_genotype(error):
    ref, alt = np.mgrid[:40, :40].astype(np.uint16)
    likelihoods = [p**alt * (1 - p) ** ref for p in (error, 0.5, 1 - error)]
    expected = np.where(ref + alt < 4, 255, 100 * np.argmax(likelihoods, axis=0))
    assert (call_genotypes(ref, alt, min_reads=4, error=error) == expected).all()


@pytest.mark.parametrize("depth", [1, 10])
def test_inbreeding_from_reads_does_not_depend_on_depth(depth):
    rng = np.random.default_rng(0)
    outbred, inbred = rng.binomial(2, 0.3, 20_000) / 2, rng.binomial(1, 0.3, 20_000)
    shares = np.stack([outbred, inbred, np.full(20_000, 0.5), np.full(20_000, 0.1)])
    reads = rng.poisson(depth, shares.shape)
    alt = rng.binomial(reads, shares)
    assert inbreeding_of_reads(reads - alt, alt) == pytest.approx([0, 1, -1, -1], abs=0.05)


def test_wells_of_one_sample_are_pooled_and_others_count_for_nothing():
    barcodes, other, third = ["AACT", "GGTAC", "TTCA", "CATG"], changed((10, "C")), changed((20, "C"))
    reads = ["AACT" + TAG] * 2 + ["GGTAC" + other] * 5 + ["TTCA" + TAG] * 3
    buckets = list(count_tags(pieces(reads + ["CATG" + third] * 50), barcodes).buckets)
    piece = [(np.array([0, 0, 1, -1]), bucket) for bucket in buckets]
    options = GbsOptions(min_call_reads=3)
    found = call_pairs([piece], pair_tags([piece], options).pairs, np.array(["a", "b"], object), options)
    assert found.genotypes.markers[["marker", "ref", "alt"]].to_numpy().tolist() == [
        [marker_name(other, TAG), "C", "G"]
    ]
    assert found.depths.tolist() == [[[5, 0]], [[2, 3]]]
    assert found.genotypes.calls.tolist() == [[100, 200]]


def test_marker_names_never_change():
    assert marker_name(TAG, changed((10, "T"))) == "TP00334d2e036218"


def test_blanks_and_failed_wells_are_judged_against_their_own_lane():
    wells = [("a", 1000), ("Blankenberg", 1000), ("c", 50), ("Blank_H12", 5), (None, 200), ("EMPTY", 0)]
    barcodes = pd.DataFrame(
        [("one", *well) for well in wells] + [("two", "c", 50)], columns=["file", "sample", "reads"]
    )
    barcodes = barcodes.assign(barcode=list("ABCDEFG"), good_reads=barcodes["reads"], reads_with_n=0, short_reads=0)
    files = pd.DataFrame({"file": ["one", "two"], "lane": ["L1", "L2"], "reads": [4510, 100]})
    library = judge_library(files, barcodes.assign(plate="p", plate_row=None, plate_column=None), GbsOptions())
    assert list(library.wells["status"]) == [
        "passed",
        "passed",
        "failed",
        "blank",
        "blank_with_reads",
        "blank",
        "passed",
    ]
    assert library.lanes[["good_share", "n_samples", "n_failed"]].to_numpy().tolist() == [[0.5, 3, 1], [0.5, 1, 0]]


@pytest.mark.parametrize(
    ("mapped", "place"),
    [
        ([(TAG, "1", 5)], ["1", 5]),
        ([(changed((10, "T")), "1", 5)], ["1", 5]),
        ([(changed((10, "K")), "1", 5)], ["1", 5]),
        ([(TAG[:40], "1", 5)], ["1", 5]),
        ([(reverse_complement("ACGTAC" + TAG + "GGA"), "1", 5)], ["1", 5]),
        ([(TAG, "1", 5), (changed((10, "T")), "1", 6)], ["1", 5.5]),
        ([(TAG, "1", 5), (TAG, "2", 5)], None),
        ([(TAG, "1", 5), (TAG, "1", 50)], None),
        ([(changed((50, "G")), "1", 5)], None),
    ],
    ids=range(9),
)
def test_markers_take_the_place_of_a_matching_tag(mapped, place):
    pairs = pd.DataFrame({"marker": ["m"], "ref_tag": TAG, "alt_tag": changed((10, "T"))})
    placed = place_markers(pairs, pd.DataFrame(mapped, columns=["sequence", "linkage_group", "cm"]))
    assert placed.to_numpy().tolist() == ([["m", *place]] if place else [])
