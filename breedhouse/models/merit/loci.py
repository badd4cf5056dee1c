"""Loci too large for a model in which every marker has the same small variance. They get a term of their own."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import chdtri

from breedhouse.mixed.linalg import product
from breedhouse.models.merit.equations import Equations
from breedhouse.relationships.kernels import CovarianceKernel
from breedhouse.relationships.low_density import locus_codes

MAX_LOCI = 5
SHORTLIST = 100
FALSE_ALARMS = 0.05
"""The chance that a trait without any large locus is given one."""


@dataclass(frozen=True, eq=False)
class LargeLoci(CovarianceKernel):
    """As H, from a few markers alone."""

    markers: np.ndarray
    sds: np.ndarray
    """What each marker's code is multiplied by, in proportion to the size of its effect."""
    codes: np.ndarray
    """Clones × loci, after that."""
    imputation_residual: CovarianceKernel
    variance: float
    """A first guess, from the sizes of their effects."""

    @cached_property
    def diagonal(self) -> np.ndarray:
        return (self.codes**2).sum(axis=1) + self.imputation_residual.diagonal

    def add_to(self, out: np.ndarray, rows: np.ndarray, columns: np.ndarray, scales: np.ndarray) -> None:
        out += product(self.codes[columns] * scales[:, None], self.codes[rows].T).T
        self.imputation_residual.add_to(out, rows, columns, scales)


def find_loci(equations: Equations) -> LargeLoci | None:
    """Forward selection in the mixed model, with Bonferroni's threshold (Segura et al. 2012, Nat Genet 44:825)."""
    population = equations.population
    markers = population.markers
    if markers is None or not equations.variances.genetic["additive"] or not equations.variances.is_split:
        return None
    sizes = population.additive_effects(equations.weights("additive")) ** 2 / markers.expected_heterozygosity
    shortlist = _largest(np.nan_to_num(sizes), min(SHORTLIST, len(sizes)))
    codes = population.imputed(markers.additive(shortlist)).astype(float)
    scores, information = equations.added_effects(codes[equations.related])
    least = 1e-3 * information.diagonal() + 1e-300
    chosen, squared_effects = [], []
    for _ in range(MAX_LOCI):
        left = information.diagonal()
        statistics = np.where(left > least, scores**2 / np.maximum(left, least), 0)
        best = int(np.argmax(statistics.round(6)))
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
    codes = codes[:, chosen]
    if markers.external_panels:
        codes = population.imputed(locus_codes(markers, markers, loci)).astype(float)
    variance = float(np.mean(codes[population.typed] ** 2, axis=0) @ squared_effects)
    sds = np.sqrt(np.array(squared_effects) / variance)
    return LargeLoci(loci, sds, codes * sds, population.imputation_residual, variance)


def _largest(sizes: np.ndarray, count: int) -> np.ndarray:
    """Their places, the largest first. Of equals, the first."""
    places = np.flatnonzero(sizes >= np.partition(sizes, -count)[-count])
    return places[np.argsort(-sizes[places], kind="stable")[:count]]
