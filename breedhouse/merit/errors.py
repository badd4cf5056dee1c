"""How the errors of several clones' values go together, as those of sibs and of neighbours in a trial do."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from breedhouse.merit.equations import Equations
from breedhouse.merit.markers import Markers
from breedhouse.merit.population import Population
from breedhouse.merit.records import records_of
from breedhouse.merit.shares import ADDITIVE_TERMS
from breedhouse.merit.targets import Target
from breedhouse.merit.variances import Variances, kernels_of
from breedhouse.trials.analysis.stage_one import TRIAL


def error_correlations(
    means: pd.DataFrame,
    markers: Markers | None,
    links: pd.DataFrame,
    stored: Mapping[str, float],
    clones: Sequence[str],
) -> np.ndarray:
    """Between the clone values of some clones, from one trait's means and its rows of `variance_components`.

    They are those of the one-trait model, with the large loci as a part of the additive term.
    """
    counts = means["clone"].value_counts().add(pd.Series(len(means), list(dict.fromkeys(clones))), fill_value=0)
    population = Population(counts, markers, links)
    records = records_of(means.assign(number=means.groupby(TRIAL, dropna=False).ngroup()), population.clones)
    genetic = {term: stored.get(term, 0) for term in ("dominance", "rest")}
    genetic["additive"] = sum(stored.get(term, 0) for term in ADDITIVE_TERMS)
    error = stored.get("interaction" if records.known.any() else "residual", 0)
    equations = Equations(population, kernels_of(population), [(records, Variances(genetic, error))])
    distinct, places = np.unique(population.clones.get_indexer(clones), return_inverse=True)
    covariance = Target(equations, is_breeding=False).error_covariance(distinct)[np.ix_(places, places)]
    sd = np.sqrt(np.maximum(covariance.diagonal(), 1e-300))
    correlations = np.clip(covariance / np.outer(sd, sd), -1, 1)
    np.fill_diagonal(correlations, 1)
    return correlations
