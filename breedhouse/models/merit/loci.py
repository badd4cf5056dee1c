"""Loci too large for a model in which every marker has the same small variance. They get a term of their own."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from breedhouse.mixed.factored.equations import Equations
from breedhouse.relationships.low_density import locus_codes
from breedhouse.relationships.markers import Markers
from breedhouse.relationships.population import Population

MAX_LOCI = 5
SHORTLIST = 100
FALSE_ALARMS = 0.05
"""The chance that a trait without any large locus is given one, and that an additive locus is given dominance."""
LENIENCY = 30
"""A locus whose p-value is within this factor of the threshold may still pass together with its dominance."""


class _Tests(NamedTuple):
    """Of some candidates; 0 for those that were not selected."""

    statistics: np.ndarray
    squared_effects: np.ndarray
    """Less the error's share in them."""


@dataclass(frozen=True, eq=False)
class LargeLoci:
    """The mappings have the term `large_loci`, and `locus_dominance` if a heterozygote is not halfway."""

    markers: np.ndarray
    sds: Mapping[str, np.ndarray]
    """What each marker's code is multiplied by, in proportion to the size of its effect."""
    codes: Mapping[str, np.ndarray]
    """Clones × loci, after that. Their squares sum to 1 in the average reference clone."""
    variances: Mapping[str, float]
    """First guesses, from the sizes of their effects."""


def find_loci(population: Population, equations: Equations, y: np.ndarray) -> LargeLoci | None:
    """Forward selection in the mixed model, with Bonferroni's threshold (Segura et al. 2012, Nat Genet 44:825)."""
    markers, layout = population.markers, equations.layout
    if markers is None or population.core is None:
        return None
    weights = layout.of_clones @ equations.projected(y[:, None])[:, 0]
    shortlist = _largest(population.additive_effects(weights) ** 2 / markers.expected_heterozygosity)
    codes = _of_everyone(population, "large_loci", markers.additive(shortlist).T)
    level = FALSE_ALARMS / len(markers.names)
    additive = _selected(weights @ codes, equations.information_of_clones(codes), LENIENCY * level)
    if not (chosen := np.flatnonzero(additive.statistics)).size:
        return None
    dominance = _Tests(*np.zeros((2, len(chosen))))
    if "dominance" in population.core.scales:
        deviations = _of_everyone(population, "locus_dominance", markers.dominance(shortlist[chosen]).T)
        both = np.hstack([codes[:, chosen], deviations])
        information = equations.information_of_clones(both)
        slopes = np.linalg.lstsq(information[: len(chosen), : len(chosen)], information[: len(chosen), len(chosen) :])[
            0
        ]
        beyond_additive = np.vstack([-slopes, np.eye(len(chosen))])
        information = beyond_additive.T @ information @ beyond_additive
        dominance = _selected(weights @ both @ beyond_additive, information, FALSE_ALARMS)
    statistics = additive.statistics[chosen]
    is_large = (statistics > chdtri(1, level)) | (statistics + dominance.statistics > chdtri(2, level))
    if not is_large.any():
        return None
    loci = shortlist[chosen[is_large]]
    of_typed = codes_at_loci(population.core.markers, markers, loci)
    squares = {"large_loci": additive.squared_effects[chosen], "locus_dominance": dominance.squared_effects}
    squares = {term: own[is_large] for term, own in squares.items() if own[is_large].any()}
    variances = {
        term: float(np.mean(of_typed[term][population.reference] ** 2, axis=0) @ own) for term, own in squares.items()
    }
    sds = {term: np.sqrt(own / variances[term]) for term, own in squares.items()}
    return LargeLoci(
        loci, sds, {term: _of_everyone(population, term, of_typed[term] * own) for term, own in sds.items()}, variances
    )


def codes_at_loci(core: Markers, clones: Markers, loci: np.ndarray) -> dict[str, np.ndarray]:
    """For each term, clones × loci."""
    codes = {"large_loci": locus_codes(core, clones, loci), "locus_dominance": clones.dominance(loci)}
    return {term: own.T.astype(float) for term, own in codes.items()}


def _largest(sizes: np.ndarray) -> np.ndarray:
    """The first of the markers by size. Those that differ only by rounding keep their order."""
    keys = -np.round(sizes / (sizes.max() or 1), 4)
    last = min(SHORTLIST, len(keys)) - 1
    candidates = np.flatnonzero(keys <= np.partition(keys, last)[last])
    return candidates[np.argsort(keys[candidates], kind="stable")[:SHORTLIST]]


def _of_everyone(population: Population, term: str, of_typed: np.ndarray) -> np.ndarray:
    """The pedigree gives a clone without DNA its expected dosage. It says nothing of dominance."""
    codes = population.on_everyone(population.imputed(of_typed))
    return codes if term == "large_loci" else codes * population.has_dna[:, None]


def _selected(scores: np.ndarray, information: np.ndarray, level: float) -> _Tests:
    """The best candidate is taken, given those before it, for as long as it is significant at `level`."""
    least = 1e-3 * np.abs(information.diagonal()) + 1e-6
    found = _Tests(*np.zeros((2, len(scores))))
    for _ in range(MAX_LOCI):
        left = information.diagonal()
        statistics = np.where(left > least, scores**2 / np.maximum(left, least), 0)
        best = int(np.argmax(statistics > (1 - 1e-3) * statistics.max()))
        if statistics[best] < chdtri(1, level):
            break
        found.statistics[best] = statistics[best]
        found.squared_effects[best] = (statistics[best] - 1) / left[best]
        slopes = information[best] / left[best]
        scores = scores - slopes * scores[best]
        information = information - np.outer(slopes, information[best])
    return found
