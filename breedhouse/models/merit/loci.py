"""Loci too large for a model in which every marker has the same small variance. They get a term of their own."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri

from breedhouse.mixed.factored.equations import Equations
from breedhouse.relationships.low_density import locus_codes
from breedhouse.relationships.population import Population

MAX_LOCI = 5
SHORTLIST = 100
FALSE_ALARMS = 0.05
"""The chance that a trait without any large locus is given one."""


@dataclass(frozen=True, eq=False)
class LargeLoci:
    markers: np.ndarray
    sds: np.ndarray
    """What each marker's code is multiplied by, in proportion to the size of its effect."""
    codes: np.ndarray
    """Clones × loci, after that. Their squares sum to 1 in the average reference clone."""
    variance: float
    """A first guess, from the sizes of their effects."""


def find_loci(population: Population, equations: Equations, y: np.ndarray) -> LargeLoci | None:
    """Forward selection in the mixed model, with Bonferroni's threshold (Segura et al. 2012, Nat Genet 44:825)."""
    markers, layout = population.markers, equations.layout
    if markers is None or population.core is None:
        return None
    x = equations.projected(y[:, None])[:, 0]
    sizes = population.additive_effects(layout.of_clones @ x) ** 2 / markers.expected_heterozygosity
    shortlist = np.argsort(-np.round(sizes / (sizes.max() or 1), 4), kind="stable")[:SHORTLIST]
    codes = population.on_everyone(population.imputed(markers.additive(shortlist).T))[layout.clone]
    scores, information = x @ codes, codes.T @ equations.projected(codes)
    least = 1e-3 * np.abs(information.diagonal()) + 1e-6
    chosen, squared_effects = [], []
    for _ in range(MAX_LOCI):
        left = information.diagonal()
        statistics = np.where(left > least, scores**2 / np.maximum(left, least), 0)
        best = int(np.argmax(statistics > (1 - 1e-3) * statistics.max()))
        if statistics[best] < chdtri(1, FALSE_ALARMS / len(markers.names)):
            break
        chosen.append(best)
        squared_effects.append((statistics[best] - 1) / left[best])
        slopes = information[best] / left[best]
        scores = scores - slopes * scores[best]
        information = information - np.outer(slopes, information[best])
    if not chosen:
        return None
    loci = shortlist[chosen]
    of_typed = locus_codes(population.core.markers, markers, loci).T.astype(float)
    variance = float(np.mean(of_typed[population.reference] ** 2, axis=0) @ squared_effects)
    sds = np.sqrt(np.array(squared_effects) / variance)
    return LargeLoci(loci, sds, population.on_everyone(population.imputed(of_typed * sds)), variance)
