"""Diversity per marker, clone and group, and the frequency spectrum."""

from math import comb

import numpy as np
import pandas as pd

from breedhouse.diversity.counts import Counts
from breedhouse.genotypes.matrix import FULL, Genotypes, hard_calls, ratio, row_blocks

SPECTRUM_BINS = 20


def marker_diversity(genotypes: Genotypes, counts: Counts) -> pd.DataFrame:
    names = ("maf", "pi", "het_observed", "het_expected")
    values = {name: getattr(counts, name) for name in names} | {"call_rate": counts.n / genotypes.n_clones}
    return genotypes.markers.filter(["position", "marker"]).assign(**values)


def clone_diversity(genotypes: Genotypes, counts: Counts) -> pd.DataFrame:
    """Inbreeding is 1 − observed / expected heterozygosity over the clone's own calls, as in `vcftools --het`."""
    ploidy = genotypes.ploidy
    called, heterozygous, expected = np.zeros((3, genotypes.n_clones))
    pi = np.nan_to_num(counts.pi)
    for rows in row_blocks(genotypes.calls, 1 << 18):
        calls = genotypes.calls[rows]
        seen = calls <= FULL
        called += seen.view(np.uint8).sum(axis=0, dtype=np.uint32)
        expected += pi[rows] @ seen.astype(float)
        dosages = hard_calls(calls, ploidy)
        heterozygous += (dosages * (ploidy - dosages) * seen).sum(axis=0, dtype=np.int32) / comb(ploidy, 2)
    return pd.DataFrame(
        {
            "clone": genotypes.clones,
            "call_rate": called / genotypes.n_markers,
            "het_observed": ratio(heterozygous, called),
            "het_expected": ratio(expected, called),
            "inbreeding": 1 - ratio(heterozygous, expected),
        }
    )


def substitutions(markers: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Masks of the transitions and the transversions. A marker without named alleles is neither."""
    named = markers["ref"].isin(list("ACGT")) & markers["alt"].isin(list("ACGT"))
    same_ring = markers["ref"].isin(["A", "G"]) == markers["alt"].isin(["A", "G"])
    return (named & same_ring).to_numpy(), (named & ~same_ring).to_numpy()


def group_diversity(counts: Counts, clones: pd.DataFrame, kinds: tuple[np.ndarray, np.ndarray]) -> dict[str, float]:
    """Means over the markers at which the group has a call. `clones` holds its rows of `clone_diversity`."""
    varies = counts.minor > 0
    means = {name: pd.Series(getattr(counts, name)).mean() for name in ("maf", "pi", "het_observed", "het_expected")}
    return means | {
        "n_clones": len(clones),
        "n_markers": int(np.count_nonzero(counts.n)),
        "n_markers_missing": int(np.count_nonzero(counts.n == 0)),
        "n_polymorphic": int(varies.sum()),
        "call_rate": clones["call_rate"].mean(),
        "ts_tv": float(ratio(*(np.sum(kind & varies) for kind in kinds))),
        "inbreeding": clones["inbreeding"].mean(),
    }


def folded_spectrum(counts: Counts) -> pd.DataFrame:
    """The polymorphic markers by MAF, beside the number that neutrality expects: 1/i + 1/(n − i) for i of n copies.

    Gaps give each marker an n of its own, so the expectation is worked out for each n and summed.
    """
    varies = counts.minor > 0
    minor, copies = counts.minor[varies], counts.copies[varies]
    observed = np.bincount(-(-2 * SPECTRUM_BINS * minor // copies) - 1, minlength=SPECTRUM_BINS)
    n, n_markers = np.unique(copies, return_counts=True)
    harmonic = np.concatenate([[0], np.cumsum(1 / np.arange(1, copies.max(initial=1) + 1))])
    n, edges = n[:, None], np.arange(SPECTRUM_BINS + 1)
    upto = n * edges // (2 * SPECTRUM_BINS)
    # i and n − i are one class where they are equal, so the last edge holds exactly the whole.
    below = np.minimum(1, (harmonic[upto] + harmonic[n - 1] - harmonic[n - 1 - upto]) / harmonic[n - 1])
    limits = edges / (2 * SPECTRUM_BINS)
    neutral = n_markers @ np.diff(below, axis=1)
    return pd.DataFrame(
        {"maf_above": limits[:-1], "maf_up_to": limits[1:], "n_markers": observed, "n_neutral": neutral}
    )
