from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from breedhouse.errors import NotEnoughDataError
from breedhouse.genotypes.matrix import MISSING, Genotypes, flip
from breedhouse.linkage.blocks import block_bounds, ld_blocks
from breedhouse.linkage.blocks_kernel import SCRATCH, d_prime_bounds
from breedhouse.linkage.haplotypes import haplotypes
from breedhouse.linkage.options import BlockOptions
from breedhouse.simulate.programme import simulate_programme
from tests.prediction.data import panel_of
from tests.prediction.plink import as_set, read_blocks, run_blocks, write_bed
from tests.sites import program

PANEL = panel_of(3)
MEMBERS = ld_blocks(PANEL)
OTHER_LIMITS = {"strong_low": 0.7, "strong_high": 0.95, "recombination_high": 0.85, "strong_share": 0.9, "max_kb": 50}
OTHER_FLAGS = (
    "--blocks-strong-lowci 0.7 --blocks-strong-highci 0.95 --blocks-recomb-highci 0.85 --blocks-inform-frac 0.9"
)


@pytest.mark.parametrize(
    ("n_clones", "missing", "limits"),
    [(200, 0, {}), (130, 0.2, {}), (30, 0.15, {}), (20, 0, {}), (90, 0.05, OTHER_LIMITS)],
)
def test_blocks_are_those_of_plink(tmp_path, n_clones, missing, limits):
    program("plink1.9")
    sizes = {"n_clones": n_clones, "n_phenotyped": n_clones, "n_markers": 6000, "n_chromosomes": 2}
    panel = simulate_programme(seed=n_clones, institutes="a", seasons="1", missing=missing, **sizes).genotypes["a"]
    write_bed(panel, tmp_path / "panel")
    run_blocks(tmp_path / "panel", *(f"{OTHER_FLAGS} --blocks-max-kb 50".split() if limits else ()))
    theirs, ours = read_blocks(tmp_path / "panel"), as_set(block_bounds(ld_blocks(panel, BlockOptions(**limits))))
    assert len(theirs) > 100
    assert max(len(theirs - ours), len(ours - theirs)) <= 0.01 * len(theirs)


def naive_bounds(n00, n01, n10, n11, h):
    total = n00 + n01 + n10 + n11 + 2 * h
    p, q = (n00 + n01 + h) / total, (n00 + n10 + h) / total

    def likelihood(f00):
        a, b, c, d = np.maximum([f00, p - f00, q - f00, 1 - p - q + f00], 1e-10)
        return n00 * np.log(a) + n01 * np.log(b) + n10 * np.log(c) + n11 * np.log(d) + h * np.log(a * d + b * c)

    ends = max(0, p + q - 1), min(p, q)
    peaks = [likelihood(np.linspace(p * q, end, 5001)).max() for end in ends]
    surface = np.exp(likelihood(np.linspace(p * q, ends[np.argmax(peaks)], 101)) - max(peaks))
    lower, upper = (np.argmax(s.cumsum() > 0.05 * s.sum()) for s in (surface, surface[::-1]))
    return max(lower - 1, 0), min(101 - upper, 100), abs(peaks[0] - peaks[1])


def test_the_short_cuts_change_no_bound():
    rng, settled = np.random.default_rng(0), 0
    for _ in range(400):
        counts = tuple(
            np.floor(rng.dirichlet(np.full(5, 0.5)) * rng.choice([30, 300, 3000])) + np.array([1, 0, 0, 1, 0])
        )
        *expected, lead = naive_bounds(*counts)
        found = d_prime_bounds(tuple(map(float, counts)), 90, np.zeros(SCRATCH))
        settled += found == (0, 0)
        assert lead < 1e-4 or (expected[1] < 90 if found == (0, 0) else list(found) == expected), counts
    assert 50 < settled < 350


@given(st.integers(0, 1000))
def test_blocks_and_haplotypes_do_not_depend_on_the_counted_allele(seed):
    calls = PANEL.calls.copy()
    flip(calls, np.random.default_rng(seed).random(len(calls)) < 0.5)
    flipped = replace(PANEL, calls=calls)
    assert ld_blocks(flipped).equals(MEMBERS)
    assert (haplotypes(flipped, MEMBERS).calls == haplotypes(PANEL, MEMBERS).calls).all()


def test_order_fractions_gaps_and_unplaced_markers_leave_the_blocks_alone():
    rng = np.random.default_rng(1)
    calls = np.clip(PANEL.calls + rng.integers(-40, 40, PANEL.calls.shape), 0, 200).astype(np.uint8)
    calls = np.vstack([calls, calls[:5]])
    markers = pd.concat([PANEL.markers, pd.DataFrame({"marker": list("vwxyz")})], ignore_index=True)
    noisy = Genotypes(np.append(PANEL.clones, "empty"), markers, np.c_[calls, np.full(len(calls), MISSING, np.uint8)])
    shuffled = noisy.take(markers=rng.permutation(noisy.n_markers), clones=rng.permutation(noisy.n_clones))
    assert as_set(block_bounds(ld_blocks(shuffled))) == as_set(block_bounds(MEMBERS))


def test_markers_without_positions_have_no_blocks():
    with pytest.raises(NotEnoughDataError, match="position"):
        ld_blocks(Genotypes.from_dosages(PANEL.dosages()))


def test_a_haplotype_is_1_for_any_minor_allele():
    dosages = np.array([[0, 2, 0], [0, 2, 1], [1, 2, 0], [0, 1.2, 0], [0.4, 1.6, 0]])
    members = pd.DataFrame({"marker": ["m0", "m1", "m2"], "block": [1, 1, 2]})
    coded = haplotypes(Genotypes.from_dosages(dosages), members)
    assert (coded.calls / 100).tolist() == [[0, 0, 1, 1, 0], [0, 1, 0, 0, 0]]
    assert coded.scale == pytest.approx(0.4 * 0.6 + 0.2 * 0.8)
    # Another panel is coded by the training panel's minor allele, and only in the blocks that it has whole.
    blocks, calls = coded.recode(np.array([0, 2]), np.array([[0, 200, 200], [200, 200, 0]], np.uint8))
    assert (blocks.tolist(), calls.tolist()) == ([1], [[100, 100, 0]])
