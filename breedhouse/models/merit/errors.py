"""How the errors of several clones' values go together, as those of sibs and of neighbours in a trial do."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from breedhouse.models.merit.equations import Equations
from breedhouse.models.merit.shares import ADDITIVE_TERMS
from breedhouse.models.merit.targets import Target
from breedhouse.models.merit.variances import Variances, kernels_of
from breedhouse.prediction.records import records_of
from breedhouse.relationships.markers import Markers
from breedhouse.relationships.pedigree import ancestry_of
from breedhouse.relationships.population import Population
from breedhouse.trials.analysis.stage_one import TRIAL


class ErrorCorrelations:
    """Of one training set. `n_records` counts each clone's records of all traits, which share their relationships."""

    def __init__(self, n_records: pd.Series, markers: Markers | None, links: pd.DataFrame) -> None:
        self._n_records = n_records
        self._markers = markers
        self._links = links
        self._population: Population | None = None

    def covariance(self, pev: pd.Series, means: pd.DataFrame, stored: Mapping[str, float]) -> np.ndarray:
        """The correlations `among` the clones of `pev`, scaled so that it is their diagonal."""
        sd = np.sqrt(pev.to_numpy(float))
        return np.outer(sd, sd) * self.among(list(pev.index), means, stored)

    def among(self, clones: Sequence[str], means: pd.DataFrame, stored: Mapping[str, float]) -> np.ndarray:
        """Between some clones' clone values, from one trait's means and its rows of `variance_components`.

        They are those of the one-trait model, with the large loci as a part of the additive term.
        """
        population = self._population_with(clones)
        records = records_of(means.assign(number=means.groupby(TRIAL, dropna=False).ngroup()), population.clones)
        genetic = {term: stored.get(term, 0) for term in ("dominance", "rest")}
        genetic["additive"] = sum(stored.get(term, 0) for term in ADDITIVE_TERMS)
        error = stored.get("interaction" if records.known_error.any() else "residual", 0)
        equations = Equations(population, kernels_of(population), [(records, Variances(genetic, error))])
        distinct, places = np.unique(population.clones.get_indexer(clones), return_inverse=True)
        covariance = Target(equations, is_breeding=False).error_covariance(distinct)[np.ix_(places, places)]
        sd = np.sqrt(np.maximum(covariance.diagonal(), 1e-300))
        correlations = np.clip(covariance / np.outer(sd, sd), -1, 1)
        np.fill_diagonal(correlations, 1)
        return correlations

    def _population_with(self, clones: Sequence[str]) -> Population:
        """One in which each of them is a reference clone, or has no relatives."""
        if last := self._population:
            places = last.clones.get_indexer(clones)
            if (places >= 0).all() and (last.is_reference | ~last.is_related)[places].all():
                return last
        first = pd.Series(self._n_records.sum(), list(dict.fromkeys(clones)))
        n_records = self._n_records.add(first, fill_value=0)
        # Untested progeny are most of a large programme, and tell next to nothing of these errors.
        links, markers = ancestry_of(self._links, n_records.index), self._markers
        if markers:
            needed = np.flatnonzero(pd.Index(markers.clones, object).isin({*n_records.index, *links["parent"]}))
            markers = markers.of(needed) if len(needed) else None
        self._population = Population(n_records, markers, links)
        return self._population
