"""The mixed model's values as effects of markers, for predicting crosses."""

import numpy as np
import pandas as pd

from breedhouse.models.merit.equations import Equations
from breedhouse.models.merit.loci import LargeLoci


def marker_effects(equations: Equations, loci: LargeLoci | None) -> pd.DataFrame:
    """The columns of `merit_effects`. Inbreeding depression is an equal effect of every heterozygous marker."""
    population = equations.population
    markers = population.markers
    if markers is None or not population.has_dna[equations.related].any():
        return pd.DataFrame()
    additive = population.additive_effects(equations.weights("additive"))
    if loci:
        additive[loci.markers] += loci.sds * (equations.weights("large_loci") @ loci.codes)
    deviations = np.zeros(len(additive))
    heterosis = 0.0
    if population.dominance:
        deviations = population.dominance_effects(equations.weights("dominance"))
        heterosis = -equations.covariate_effect("inbreeding") / markers.expected_heterozygosity.sum()
    effects = {
        "marker": markers.names,
        "additive": additive,
        "clone_additive": additive - deviations * markers.heterozygosity_slope,
        "dominance": deviations + heterosis,
        "mean_dosage": markers.centre,
        "mean_heterozygosity": markers.expected_heterozygosity,
    }
    return pd.DataFrame(effects)
