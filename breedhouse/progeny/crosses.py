"""The mean and spread of the progeny of many crosses, without a marker × marker matrix.

A gamete carries x/2 + s·z/2 at a marker, where x is the parent's dosage, s the difference of its two haplotypes, and
z = ±1 says which was passed on. Without interference, z at two markers c Morgans apart has the correlation ρ = e^(−2c)
(Haldane 1919). With effects a on the dosage and d on heterozygosity, an offspring of f and m deviates from its
family's mean by

    Σ z_f · s_f (a + d(1 − x_m))/2  +  Σ z_m · s_m (a + d(1 − x_f))/2  −  Σ z_f z_m · s_f s_m d/2.

The three sums are uncorrelated, and each has the variance Σᵢ Σⱼ uᵢ uⱼ ρᵢⱼ, with ρ² in the last. As ρ is a product over
intervals, Σᵢ<ⱼ uᵢ ρᵢⱼ follows from its value at the marker before. With d = 0 this is the variance of Lehermeier et al.
(2017). Wolfe et al. (2021) use dominance in cassava. Polyploids get only the means.

Two inbred parents give an F1 that does not vary, so the spread is that of the doubled haploids made from it. Each is
twice a gamete of the F1, whose s is (x_f − x_m)/2: four times that gamete's variance (Lehermeier et al. 2017). What is
still heterozygous in a parent adds its own gametic variance once with ρ and once with ρ².
"""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
import pandas as pd

from breedhouse.genotypes.matrix import heterozygosity
from breedhouse.genotypes.ploidy import unit_of
from breedhouse.parallel import in_threads, spans
from breedhouse.progeny.effects import Effects
from breedhouse.progeny.map_positions import is_mostly_placed, linkage_order
from breedhouse.progeny.parents import Parents

KEPT_SHARE = 0.05
INTENSITY = NormalDist().pdf(NormalDist().inv_cdf(1 - KEPT_SHARE)) / KEPT_SHARE
"""The mean of the best `KEPT_SHARE` of a standard normal distribution."""
MAX_LINE_HETEROZYGOSITY = 0.25
"""A parent is an inbred line if it has less than this share of the heterozygosity that random mating would give."""
MIN_EXPECTED = 10
"""Where fewer heterozygous markers are expected, a parent can lack them by chance."""
N_STAND_INS = 40
PAIR_BLOCK = 256
MARKER_BLOCK = 2048


@dataclass(frozen=True)
class CrossPredictions:
    """Each is pairs × traits. The first two are of the progeny's breeding values, the others of their clone values."""

    mean: np.ndarray
    sd: np.ndarray
    clone_mean: np.ndarray
    clone_sd: np.ndarray


def usefulness(mean: np.ndarray, sd: np.ndarray) -> np.ndarray:
    """The expected mean of a family's best 5 %."""
    return mean + INTENSITY * sd


def predict_crosses(parents: Parents, effects: Effects, pairs: np.ndarray) -> CrossPredictions:
    """`pairs` is n × 2, of positions in `parents.clones`.

    The SDs are NaN unless the parents are diploid and most markers have a place. A parent without DNA is taken to vary
    as the others do on average. Clone values in its crosses are given the variance of the gametes' breeding values.
    """
    pairs = np.asarray(pairs, np.int64).reshape(-1, 2)
    if len(effects.additive) != len(parents.calls):
        raise ValueError(f"there are effects of {len(effects.additive)} markers, and calls at {len(parents.calls)}")
    if pairs.size and not 0 <= pairs.min() <= pairs.max() < len(parents.clones):
        raise ValueError("a pair names a parent that is not there")
    used, indices = np.unique(pairs, return_inverse=True)
    females, males = np.ascontiguousarray(indices.reshape(-1, 2).T)
    mean, clone_mean = _means(parents.calls.take(used, axis=1), parents.ploidy, effects, females, males)
    if not (parents.ploidy == 2 and is_mostly_placed(parents.positions) and parents.has_dna.any()):
        return CrossPredictions(mean, np.full_like(mean, np.nan), clone_mean, np.full_like(mean, np.nan))
    variances = _family_variances(parents, inbred_lines(parents), effects, pairs) * _for_lacking_markers(
        parents, effects, pairs
    )
    sd, clone_sd = np.sqrt(variances.clip(0))
    return CrossPredictions(mean, sd, clone_mean, clone_sd)


def _family_variances(parents: Parents, is_line: np.ndarray, effects: Effects, pairs: np.ndarray) -> np.ndarray:
    """Of breeding values and of clone values: 2 × pairs × traits."""
    variance, clone_variance = _variances(parents, effects, pairs)
    if (of_lines := is_line[pairs].all(axis=1)).any():
        both = np.hstack([effects.additive, effects.additive + effects.slope])
        variance[of_lines], as_varieties = np.hsplit(_line_variances(parents, is_line, both, pairs[of_lines]), 2)
        # Dominance is estimated only where hybrids are tested, and there the variety is the F1 itself.
        clone_variance[of_lines] = np.where(effects.dominance.any(axis=0), clone_variance[of_lines], as_varieties)
    return np.stack([variance, clone_variance])


def _for_lacking_markers(parents: Parents, effects: Effects, pairs: np.ndarray) -> np.ndarray | float:
    """The factors that give back the variance which the parents' lacking markers hide.

    The same markers are hidden in some parents that have them all, and the loss in their crosses is measured.
    """
    if parents.lacks is None or not parents.lacks.any():
        return 1.0
    complete = np.flatnonzero(parents.has_dna & ~parents.lacks.any(axis=0))[:N_STAND_INS]
    if (n := len(complete)) < 2:
        return 1.0
    panel_of = pd.factorize(np.array([own.tobytes() for own in np.packbits(parents.lacks, axis=0).T], object))[0]
    lacks = parents.lacks[:, np.unique(panel_of, return_index=True)[1]].repeat(n, axis=1)
    copies = np.tile(complete, panel_of.max() + 1)
    means = parents.calls[:, complete].mean(axis=1, keepdims=True).round().astype(np.uint8)
    calls, phase = np.where(lacks, means, parents.calls[:, copies]), parents.phase[:, copies] * ~lacks
    stand_ins = Parents(parents.clones[copies], parents.positions, calls, phase, parents.has_dna[copies])
    kinds, kind_of = np.unique(panel_of[np.vstack([complete[:2], pairs])], axis=0, return_inverse=True)
    ring = np.column_stack([np.arange(n), np.roll(np.arange(n), n // 2)])
    found = _family_variances(
        stand_ins, inbred_lines(parents)[copies], effects, (n * kinds[:, None] + ring).reshape(-1, 2)
    )
    by_kind = found.reshape(2, len(kinds), n, -1).sum(axis=2)[:, kind_of.ravel()]
    whole, seen = by_kind[:, :1], by_kind[:, 1:]
    return np.divide(whole, seen, out=np.ones(seen.shape), where=seen > 0)


def inbred_lines(parents: Parents) -> np.ndarray:
    """Which diploid parents are inbred lines. One without DNA is taken for a line if most of the others are."""
    p = parents.calls.mean(axis=1, where=parents.has_dna) / 200
    by_marker = 2 * p * (1 - p)
    expected = by_marker.sum() - (0 if parents.lacks is None else by_marker @ parents.lacks)
    is_line = (np.count_nonzero(parents.phase, axis=0) < MAX_LINE_HETEROZYGOSITY * expected) & (
        expected >= MIN_EXPECTED
    )
    return np.where(parents.has_dna, is_line, is_line[parents.has_dna].mean() > 0.5)


def _means(
    calls: np.ndarray, ploidy: int, effects: Effects, females: np.ndarray, males: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """At ploidy k, two of an offspring's copies come from the same parent with the chance w = (k/2 − 1)/(k − 1).

    So without double reduction its heterozygosity is w(h_f + h_m)/2 + (1 − w)(x_f + x_m − 2 x_f x_m/k)/k on average.
    """
    same_parent = (ploidy / 2 - 1) / (ploidy - 1)
    across = (1 - same_parent) * 2 / ploidy
    n_parents = calls.shape[1]
    n_traits = effects.additive.shape[1]
    breeding = np.zeros((n_parents, n_traits)) - effects.origin
    linear = np.zeros((n_parents, n_traits)) + effects.offset
    products = np.zeros((len(females), n_traits))
    for rows in spans(len(calls), MARKER_BLOCK):
        dosages = calls[rows].T / unit_of(ploidy)
        breeding += dosages @ effects.additive[rows]
        linear += dosages @ (across * effects.dominance[rows] + effects.slope[rows])
        if same_parent:
            linear += same_parent * (heterozygosity(calls[rows], ploidy).T @ effects.dominance[rows])
        for trait in np.flatnonzero(effects.dominance[rows].any(axis=0)):
            products[:, trait] += _pair_products(dosages * effects.dominance[rows, trait], dosages, females, males)
    mean = (breeding[females] + breeding[males]) / 2
    return mean, mean + (linear[females] + linear[males] - across * 2 / ploidy * products) / 2


def _pair_products(left: np.ndarray, right: np.ndarray, females: np.ndarray, males: np.ndarray) -> np.ndarray:
    """Where there are many pairs to a parent, it is faster to multiply all parents with all."""
    if len(left) ** 2 <= 50 * len(females):
        return (left @ right.T)[females, males]
    blocks = spans(len(females), PAIR_BLOCK)
    return np.concatenate([(left[females[block]] * right[males[block]]).sum(axis=1) for block in blocks])


def _variances(parents: Parents, effects: Effects, pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    from breedhouse.progeny.crosses_kernel import clone_variances, gametic_variances  # Late: it loads the compiler.

    order, morgans = linkage_order(parents.positions)
    linkage = np.exp(-2 * morgans)
    phase = parents.phase[order]
    n_traits = effects.additive.shape[1]
    gametic = np.zeros((n_traits, len(parents.clones)))
    gametic_variances(phase, linkage, effects.additive[order], gametic)
    gametic[:, ~parents.has_dna] = gametic[:, parents.has_dna].mean(axis=1, keepdims=True)
    variance = gametic.T[pairs].sum(axis=1)
    if not (effects.dominance.any() or effects.slope.any()):
        return variance, variance.copy()

    calls = np.where(phase != 0, np.uint8(100), parents.calls[order])
    additive = (effects.additive + effects.slope)[order]
    dominance = effects.dominance[order]
    typed = np.flatnonzero(parents.has_dna[pairs].all(axis=1))
    clone_variance = variance.copy()

    def fill(block: slice) -> None:
        females, males = np.ascontiguousarray(pairs[typed[block]].T, np.uint32)
        found = np.zeros((n_traits, len(females)))
        clone_variances(phase, calls, linkage, additive, dominance, females, males, found)
        clone_variance[typed[block]] = found.T

    in_threads(fill, spans(len(typed), PAIR_BLOCK))
    return variance, clone_variance


def _line_variances(parents: Parents, is_line: np.ndarray, effects: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """Pairs × traits, among doubled haploids. A parent without DNA gives the average over the lines with DNA."""
    from breedhouse.progeny.crosses_kernel import gametic_variances

    order, morgans = linkage_order(parents.positions)
    linkage, ordered = np.exp(-2 * morgans), effects[order]

    def gametic(differences: np.ndarray, links: np.ndarray = linkage) -> np.ndarray:
        found = np.zeros((effects.shape[1], differences.shape[1]))
        gametic_variances(np.ascontiguousarray(differences, np.float32), links, ordered, found)
        return found.T

    typed, phase = is_line & parents.has_dna, parents.phase[order]
    dosages = parents.calls[order] / np.float32(100)
    dosages -= dosages[:, typed].mean(axis=1, keepdims=True)
    dosages[:, ~parents.has_dna] = 0
    own = gametic(phase) + gametic(phase, linkage**2)
    own[~parents.has_dna] = (own + gametic(dosages))[typed].mean(axis=0)
    blocks = (pairs[block].T for block in spans(len(pairs), PAIR_BLOCK))
    between = [gametic(dosages.take(females, axis=1) - dosages.take(males, axis=1)) for females, males in blocks]
    return np.concatenate(between) + own[pairs].sum(axis=1)
