"""One trait's values, from all markers and all records, and from the secondary traits where it has no records.

The equations hold only the leading features of each kernel. They are the preconditioner of conjugate gradients on the
whole covariance V, so the values are exact. With x = Py, each term's values are σ²·K·Z′x.
"""

from collections.abc import Collection, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from breedhouse.mixed.factored.equations import Equations
from breedhouse.mixed.factored.errors import Errors
from breedhouse.mixed.factored.iteration import conjugate_gradients
from breedhouse.models.merit.model import TraitModel
from breedhouse.models.merit.terms import LOCUS_TERMS, NON_ADDITIVE_KERNELS, PASSED_ON, WITHIN_GROUPS, Terms

TOLERANCE = 1e-5
ROUGH_TOLERANCE = 1e-2


class SecondaryTraits(NamedTuple):
    """Other traits, each with only its records of the clones and trials that lack the first."""

    models: Sequence[TraitModel] = ()
    additive: np.ndarray = np.eye(1)
    """The correlations between all of the traits, the first among them."""
    other: np.ndarray = np.eye(1)
    """Of dominance, epistasis and the rest."""


class Solution:
    """Values are in the trait's unit, as differences from the mean of the clones with records."""

    def __init__(
        self,
        terms: Terms,
        model: TraitModel,
        equations: Equations,
        secondary: SecondaryTraits | None = None,
        tolerance: float = TOLERANCE,
    ) -> None:
        self.terms = terms
        self.model = model
        self.equations = equations
        self._secondary = secondary or SecondaryTraits()
        self._models = [model, *self._secondary.models]
        self._equations = [equations, *(other.equations(terms) for other in self._secondary.models)]
        self._ends = np.cumsum([len(own.data.trial) for own in self._models])[:-1]
        y = np.concatenate([own.parameters.scaled_records(own.data) for own in self._models])
        self._sums = self._by_clone(conjugate_gradients(self._times_v, self._projected, y, tolerance))

    @property
    def names(self) -> list[str]:
        """Of the terms of the clone value."""
        return list(self.equations.structure.terms)

    @property
    def passed_on(self) -> list[str]:
        return [name for name in self.names if name in PASSED_ON]

    def weights(self, term: str) -> np.ndarray:
        """Per clone, such that the term's values are its kernel times these."""
        parameters = self.model.parameters
        return self._weights(term, 0, self._sums) * parameters.unit * parameters.has_variance

    def values(self, names: Collection[str], *, of_everyone: bool = True) -> tuple[np.ndarray, float]:
        """The sum of some terms per clone; and the mean over the clones with records, which has been taken from it."""
        structure = self.equations.structure
        parts = (self.terms.times(structure, name, self.weights(name), of_everyone=of_everyone) for name in names)
        values = sum(parts, np.zeros(structure.size))
        level = float(values[self.equations.layout.recorded].mean())
        return values - level, level

    def errors(self, names: Collection[str]) -> Errors:
        return Errors(self.equations, self.model.parameters.of(names))

    def with_secondary_records(self, pev: np.ndarray, prior: np.ndarray) -> np.ndarray:
        """The PEVs, in the model's unit, where a clone's most telling secondary trait counts as one more record."""
        precision = np.zeros(len(pev))
        for correlation, other in zip(self._secondary.additive[0, 1:], self._equations[1:], strict=True):
            model = self._models[self._equations.index(other)]
            weights = np.bincount(other.layout.clone, 1 / other.noise, len(pev)) * model.parameters.genetic_variance
            explained = correlation**2 * weights / (1 + weights)
            precision = np.maximum(precision, explained / (1 - explained))
        return pev / (1 + precision * np.minimum(pev / np.maximum(prior, 1e-12), 1))

    @cached_property
    def has_records(self) -> np.ndarray:
        """Per clone, of this trait or a secondary one."""
        recorded = np.concatenate([own.layout.recorded for own in self._equations])
        return np.isin(np.arange(self.equations.structure.size), recorded)

    def _by_clone(self, x: np.ndarray) -> np.ndarray:
        parts = zip(self._equations, np.split(x, self._ends), strict=True)
        return np.array([own.layout.of_clones @ part for own, part in parts])

    def _weights(self, term: str, trait: int, sums: np.ndarray) -> np.ndarray:
        correlations = np.eye(len(sums))
        if term in WITHIN_GROUPS and term not in LOCUS_TERMS:
            is_other = term in (*NON_ADDITIVE_KERNELS, "rest")
            correlations = self._secondary.other if is_other else self._secondary.additive
        sds = np.sqrt([own.parameters.variances.get(term, 0) for own in self._models])
        return np.einsum("t,ti", sds[trait] * correlations[trait] * sds, sums)

    def _times_v(self, x: np.ndarray) -> np.ndarray:
        sums, images = self._by_clone(x), []
        for trait, (own, part) in enumerate(zip(self._equations, np.split(x, self._ends), strict=True)):
            structure, layout = own.structure, own.layout
            of_clones = sum(
                self.terms.times(structure, term, self._weights(term, trait, sums), of_everyone=False)
                for term in structure.terms
            )
            image = own.noise * part + np.asarray(of_clones)[layout.clone]
            for name in layout.interactions:
                image += own.variances[name] * layout.interaction_times(name, part)
            images.append(image)
        return np.concatenate(images)

    def _projected(self, residuals: np.ndarray) -> np.ndarray:
        parts = zip(self._equations, np.split(residuals, self._ends), strict=True)
        return np.concatenate([own.projected(part[:, None])[:, 0] for own, part in parts])
