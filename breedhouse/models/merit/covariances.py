"""Σ between the traits of some equations, from each trait's variances and the correlations."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from breedhouse.models.merit.shares import ADDITIVE_TERMS
from breedhouse.models.merit.variances import Variances


@dataclass(frozen=True)
class Correlations:
    additive: np.ndarray
    other: np.ndarray
    """Of dominance and the rest."""
    error: np.ndarray
    """Of one clone in one trial."""

    def sigmas(self, traits: Sequence[Variances], terms: Iterable[str]) -> dict[str, np.ndarray]:
        """For each term. Only the first trait's large loci have a term; a helper's are additive."""
        sigmas = {}
        for term in terms:
            variances = np.array([own.genetic.get(term, 0) for own in traits], float)
            if term in ADDITIVE_TERMS:
                variances[1:] = [own.additive if term == "additive" else 0 for own in traits[1:]]
            correlation = self.additive if term == "additive" else self.other
            sigmas[term] = correlation * np.sqrt(np.outer(variances, variances))
        return sigmas

    def unrelated_sigmas(self, traits: Sequence[Variances]) -> tuple[np.ndarray, np.ndarray]:
        """Of an unrelated clone's breeding values, and of the rest of its clone values."""
        totals = np.array([own.total if own.unrelated is None else own.unrelated for own in traits])
        shares = np.array([own.additive / own.total if own.total else 0 for own in traits])
        additive = np.sqrt(totals * shares)
        other = np.sqrt(totals * np.maximum(1 - shares, 0))
        return self.additive * np.outer(additive, additive), self.other * np.outer(other, other)


ONE_TRAIT = Correlations(np.eye(1), np.eye(1), np.eye(1))
