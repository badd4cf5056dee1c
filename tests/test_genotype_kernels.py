"""The short cuts of the compiled loops over calls, each against the plain way."""

from itertools import combinations, product

import numpy as np
import pytest

from breedhouse.genotypes.bits import pack
from breedhouse.genotypes.ld_knn_kernel import fill_gaps
from breedhouse.genotypes.orient_kernel import posterior_odds
from breedhouse.linkage.blocks_kernel import SCRATCH, candidate_runs, d_prime_bounds
from breedhouse.progeny.phasing_kernel import neighbours_of
from breedhouse_warehouse import packing


@pytest.mark.parametrize(("n_linked", "k"), [(1, 1), (3, 5), (9, 5), (4, 60)])
def test_a_gap_gets_the_weighted_mean_of_the_first_nearest_donors(n_linked, k):
    rng = np.random.default_rng(n_linked)
    calls = rng.choice(np.array([0, 100, 100, 130, 200, 255], np.uint8), (12, 50))
    rows, clones, means = np.arange(12), np.arange(50), np.full(12, 77, np.uint8)
    best = np.array([rng.permutation(np.delete(rows, row))[:n_linked] for row in rows])
    linked, filled, expected = np.where(calls > 200, np.uint8(77), calls), calls.copy(), calls.copy()
    fill_gaps(calls, filled, means, clones, rows, calls, rows, linked, best, k)
    for row, clone in np.argwhere(calls > 200):
        known, donors = best[row][calls[best[row], clone] <= 200], np.flatnonzero(calls[row] <= 200)
        distances = np.abs(linked[known][:, donors].astype(int) - calls[known, clone, None]).sum(axis=0)
        nearest = np.argsort(distances, kind="stable")[:k]
        weights = 1 / (100 + distances[nearest])
        mean = sum(weights * calls[row, donors[nearest]]) / sum(weights)
        expected[row, clone] = int(mean + 0.5) if len(known) else 77
    np.testing.assert_array_equal(filled, expected)


@pytest.mark.parametrize("backwards", [False, True])
def test_neighbours_are_next_to_each_other_when_sorted_by_all_blocks_so_far(backwards):
    blocks = np.random.default_rng(0).choice(np.array([0, 7, 255], np.uint8), (5, 12))
    for block, found in enumerate(neighbours_of(blocks, backwards)):
        order = np.lexsort(blocks[block:][::-1] if backwards else blocks[: block + 1])
        mirrored = np.pad(order, 2, mode="reflect")
        np.testing.assert_array_equal(found[order], mirrored[np.arange(12)[:, None] + [1, 3, 0, 4]])


def test_the_odds_of_a_flip_are_those_of_a_sum_over_all_flips():
    rng = np.random.default_rng(0)
    prior, links = rng.normal(0, 2, 9), rng.normal(0, 2, (9, 3)) * (np.arange(9)[:, None] > np.arange(3))
    signs = np.array(list(product([1, -1], repeat=9)))
    alike = sum((signs * np.roll(signs, 1 + k, axis=1)) @ links[:, k] for k in range(3))
    weights = np.exp((signs @ prior + alike) / 2)
    expected = np.log(weights @ (signs > 0) / (weights @ (signs < 0)))
    np.testing.assert_allclose(posterior_odds(prior, links), expected, atol=1e-5)


@pytest.mark.parametrize("share", [0.6, 0.95])
def test_no_run_is_lost_by_giving_up_a_marker_or_by_remembering_bounds(share):
    rng = np.random.default_rng(1)
    haplotypes = (np.cumsum(rng.random((40, 2, 120)) < rng.choice([0, 0, 0.02, 0.3], (40, 1, 1)), axis=0) % 2).astype(
        int
    )
    dosages, pos = (haplotypes ^ rng.integers(2, size=(2, 120))).sum(axis=1), np.arange(40) * 1000
    planes = np.stack([pack(dosages == dosage) for dosage in range(3)], axis=1)
    bounds = {}
    for a, b in combinations(range(40), 2):
        n = np.bincount(3 * dosages[a] + dosages[b], minlength=9).astype(float)
        counts = 2 * n[0] + n[1] + n[3], 2 * n[2] + n[1] + n[5], 2 * n[6] + n[3] + n[7], 2 * n[8] + n[5] + n[7], n[4]
        bounds[a, b] = d_prime_bounds(tuple(map(float, counts)), 90, np.zeros(SCRATCH))
    expected = set()
    for (a, b), (low, high) in bounds.items():
        if 4 <= b - a <= 15 and low >= 70 and high >= 98:
            lows, highs = np.array([bounds[pair] for pair in combinations(range(a, b + 1), 2)]).T
            strong, recombined = np.sum((lows > 70) & (highs >= 98)), np.sum(highs < 90)
            if strong + recombined >= 6 and strong > share * (strong + recombined) + 1e-9:
                expected.add((a, b))
    runs = candidate_runs(planes, pos, 15_000, 70, 98, 90, share)
    assert expected
    assert {(a, b) for a, b in runs.tolist() if b - a >= 4} == expected


def test_rows_are_packed_and_unpacked_a_few_at_a_time(monkeypatch):
    monkeypatch.setattr(packing, "_AT_ONCE", 30)
    matrix = np.random.default_rng(0).choice(np.array([0, 100, 100, 200, 1, 255], np.uint8), (20, 13))
    others, codes = (np.frombuffer(b"".join(blobs.to_pylist()), np.uint8) for blobs in packing.packed(matrix))
    blocks = [block for _, block in packing.unpacked(others, codes.reshape(20, 4))]
    assert len(blocks) > 1
    np.testing.assert_array_equal(np.concatenate(blocks), matrix)
    with pytest.raises(packing.UnevenError):
        list(packing.unpacked(others[1:], codes.reshape(20, 4)))
