"""Finds out, marker by marker, whether two sets of calls count the same allele, without the alleles' names."""

from typing import NamedTuple

import numpy as np

from breedhouse.genotypes.matrix import FULL, Genotypes, row_blocks, take_columns
from breedhouse.parallel import spans

MAX_CLONES = 500
"""Evidence comes from at most this many clones of each set, evenly spread."""
MIN_VOTES = 3
"""Shared clones decide where this many more of their homozygous calls speak for one reading than for the other."""
NEIGHBOURS = 8
"""A marker is tied to this many on either side, by the sign of its LD with them."""
DECISIVE, DECISIVE_IF_DISTANT = 4.0, 8.0
"""Log odds at which frequency and LD together settle a marker. Between distant sets they are often overstated."""
DISTANT, CLOSE = 0.25, 0.55
"""The correlation of two sets' minor allele frequencies."""
CONTRARY = 6.0
"""Log odds at which a marker's own frequency vetoes what its neighbours say."""
FREQUENCY_WEIGHT, LD_WEIGHT = 1.5, 3.0
"""Chosen on cassava, maize and simulated panels whose alleles are known."""
_CAP, _CERTAIN, _WINDOW = 8.0, 25.0, 100


class _Markers(NamedTuple):
    n_called: np.ndarray
    sums: np.ndarray
    """Of dosages from −1 to 1."""
    scores: np.ndarray
    """Markers × clones. Each row has a mean of 0 and a length of 1, with 0 in the gaps."""


def orient(a: Genotypes, b: Genotypes, in_a: np.ndarray, in_b: np.ndarray, known: np.ndarray) -> np.ndarray:
    """For each pair of rows, 1 if both count one allele, −1 if they count opposite ones, and 0 if in doubt.

    `known` has the same meaning, for the pairs that their alleles settle. Rows should be in genome order.
    """
    signs = np.where(known != 0, known, _by_shared_clones(a, b, in_a, in_b))
    if signs.all() or not a.n_clones or not b.n_clones:
        return signs
    from breedhouse.genotypes.orient_kernel import posterior_odds  # Late: it loads the compiler.

    first, second = (_standardised(g, rows) for g, rows in ((a, in_a), (b, in_b)))
    frequency, likeness = _frequency_odds(first, second, a.ploidy)
    links, redundancy = _linkage(first.scores, second.scores, a.markers["chrom"].factorize()[0][in_a])
    # Markers in strong LD drift together, so their frequencies count once between them.
    prior = np.where(signs != 0, _CERTAIN * signs, FREQUENCY_WEIGHT * frequency / redundancy)
    odds = posterior_odds(prior, LD_WEIGHT * links)
    is_vetoed = frequency * np.sign(odds) <= -CONTRARY
    likely, signs = (
        np.where((signs == 0) & (np.abs(odds) >= least) & ~is_vetoed, np.sign(odds), signs).astype(int)
        for least in (DECISIVE, np.interp(likeness, [DISTANT, CLOSE], [DECISIVE_IF_DISTANT, DECISIVE]))
    )
    # Files from one pipeline count alike throughout. Only markers that frequency cannot settle show that: two files
    # that each count their own minor allele agree at all the others.
    telling = likely[(np.abs(frequency) < 1) & (likely != 0) & (known == 0)]
    if len(telling) >= 20 and min(abs(telling.mean()), abs(likely[likely != 0].mean())) >= 0.98:
        signs[(signs == 0) & ~is_vetoed] = np.sign(telling.mean())
    return signs


def _spread(columns: np.ndarray) -> np.ndarray:
    return columns[:: -(-len(columns) // MAX_CLONES) or 1]


def _centred(genotypes: Genotypes, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Dosages from −1 to 1, so that counting the other allele changes their sign. NaN for gaps."""
    codes = np.arange(256, dtype=np.float32)
    middle = genotypes.ploidy * genotypes.unit / 2
    return np.where(codes > FULL, np.float32("nan"), codes / middle - 1)[genotypes.calls[np.ix_(rows, columns)]]


def _standardised(genotypes: Genotypes, rows: np.ndarray) -> _Markers:
    columns, middle = _spread(np.arange(genotypes.n_clones)), genotypes.ploidy * genotypes.unit / 2
    n_called, sums = np.empty((2, len(rows)), np.float32)
    scores = np.empty((len(rows), len(columns)), np.float32)
    for some in row_blocks(scores, 1 << 17):
        calls, block = take_columns(genotypes.calls[rows[some]], columns), scores[some]
        is_called = (calls <= FULL).astype(np.float32)
        np.multiply(calls, is_called, out=block)
        n_called[some], sums[some] = np.einsum("ij->i", is_called), np.einsum("ij->i", block)
        block -= is_called * (sums[some] / n_called[some].clip(1))[:, None]
        block /= np.sqrt(np.einsum("ij,ij->i", block, block)).clip(1e-3 * middle)[:, None]
    return _Markers(n_called.astype(float), sums.astype(float) / middle - n_called, scores)


def _whole(centred: np.ndarray, ploidy: int) -> np.ndarray:
    """At the nearest whole dosages."""
    half = ploidy / 2
    return (np.rint(centred * half - half % 1) + half % 1) / half


def _by_shared_clones(a: Genotypes, b: Genotypes, in_a: np.ndarray, in_b: np.ndarray) -> np.ndarray:
    names, mine, theirs = np.intersect1d(a.clones.astype(str), b.clones.astype(str), return_indices=True)
    if not len(names):
        return np.zeros(len(in_a), int)
    first = _whole(_centred(a, in_a, _spread(mine)), a.ploidy)
    second = _whole(_centred(b, in_b, _spread(theirs)), b.ploidy)
    # Being heterozygous does not depend on the counted allele, so it shows which namesakes are the same clone.
    differences = np.nansum(np.abs(np.abs(first) - np.abs(second)), axis=0)
    is_same = differences <= 0.15 * np.isfinite(first + second).sum(axis=0)
    votes = np.sign(np.nan_to_num(first * second))[:, is_same]
    lead, cast = votes.sum(axis=1), np.abs(votes).sum(axis=1)
    return np.where((np.abs(lead) >= MIN_VOTES) & (np.abs(lead) >= 0.7 * cast), np.sign(lead), 0).astype(int)


def _frequency_odds(first: _Markers, second: _Markers, ploidy: int) -> tuple[np.ndarray, float]:
    """Log odds that the allele is the same, if frequencies drift normally on the arcsine scale.

    Also the correlation of the two sets' minor allele frequencies.
    """
    angles = [np.arcsin(own.sums / (own.n_called + 0.5)) for own in (first, second)]
    sampling = sum(1 / (ploidy * own.n_called + 0.5) for own in (first, second))
    # Minor allele frequencies need no orientation. They understate drift, and its tails are long: hence the margin.
    drift = 1.5 * np.mean((np.abs(angles[0]) - np.abs(angles[1])) ** 2)
    odds = np.clip(2 * angles[0] * angles[1] / (np.maximum(drift, sampling) + 0.01), -_CAP, _CAP)
    minor = np.abs(np.sin(angles))
    return odds, float(np.corrcoef(minor)[0, 1]) if np.ptp(minor, axis=1).all() else 0.0


def _linkage(first: np.ndarray, second: np.ndarray, chromosome: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each marker's r with each of the markers before it in one set, times that in the other, where both are clear.

    Also the sum of the sizes of those products in a wide window: how many markers say the same.
    """
    links, redundancy = np.zeros((len(first), NEIGHBOURS)), np.zeros(len(first))
    for rows in spans(len(first), _WINDOW):
        # A window is compared with itself and the one before, which gets its sums with this one here too.
        near = slice(max(0, rows.start - _WINDOW), rows.stop)
        product = (chromosome[rows, None] == chromosome[near]).astype(np.float32)
        for scores in (first, second):
            r = scores[rows] @ scores[near].T
            product *= r * (np.abs(r) > np.float32(max(0.15, 2.5 / np.sqrt(scores.shape[1]))))
        sizes, n_before = np.abs(product), rows.start - near.start
        sizes *= sizes > 0.1
        redundancy[rows] += sizes.sum(axis=1)
        redundancy[near.start : rows.start] += sizes[:, :n_before].sum(axis=0)
        own = np.arange(len(product))[:, None]
        before = own + n_before - 1 - np.arange(NEIGHBOURS)
        links[rows] = product[own, before.clip(0)] * (before >= 0)
    return links, redundancy.clip(1)
