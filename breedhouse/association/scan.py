"""A mixed-model association scan, with the variances held at those of the model without markers (Kang et al. 2010).

    y = institute + marker·β + g + clone + environment + e

The model is that of `gblup` with one more term: an independent effect per clone. Without it, whatever the markers do
not explain of a clone counts as new evidence with every plot, and a miscall between two duplicates makes a peak.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import chdtri, erfc

from breedhouse.errors import NotEnoughDataError
from breedhouse.mixed.linalg import column_products
from breedhouse.parallel import spans
from breedhouse.prediction.genomic import GenomicFit, GenomicModel
from breedhouse.prediction.records import plot_values
from breedhouse.prediction.training import TrainingSet
from breedhouse.relationships.genomic import additive

WITHOUT_MARKERS = GenomicModel(plot_values, {"genetic": additive, "clone": None})
MARKERS_AT_ONCE = 2048
SMALLEST_P = 1e-300


@dataclass(frozen=True)
class Scan:
    markers: pd.DataFrame
    """Effect, standard error, p and q of each marker that varies among the clones with plots, by its row."""
    summary: dict[str, float]


def association_scan(training: TrainingSet, trait: str, *, alpha: float = 0.05) -> Scan:
    """Each marker in turn is a fixed effect, with a Wald test."""
    from scipy.stats import false_discovery_control  # Late: it is slow to import.

    fitted = WITHOUT_MARKERS.fit_trait(training, trait)
    if not fitted.converged:
        raise NotEnoughDataError("REML found no maximum, so no marker is tested.")
    markers = _marker_effects(fitted).dropna()
    if markers.empty:
        raise NotEnoughDataError("No marker varies among the clones that have values.")
    chi_square = (markers["effect"] / markers["standard_error"]).to_numpy() ** 2
    p = np.maximum(erfc(np.sqrt(chi_square / 2)), SMALLEST_P)
    threshold = alpha / len(markers)
    terms = ("genetic", "clone", "environment", "residual")
    summary = {
        "n_clones": len(fitted.trained),
        "n_markers": len(markers),
        **{f"var_{term}": fitted.mixed.variances.get(term, 0.0) for term in terms},
        "inflation": float(np.median(chi_square) / chdtri(1, 0.5)),
        "threshold": threshold,
        "n_significant": int((p < threshold).sum()),
    }
    return Scan(markers.assign(p_value=p, q_value=false_discovery_control(p), is_significant=p < threshold), summary)


def _marker_effects(fitted: GenomicFit) -> pd.DataFrame:
    """β = x′Py / x′Px, with the variance 1 / x′Px. Both are NaN where the intercepts leave nothing of the marker."""
    dosages = fitted.kinship.covariates
    score, information, squares = np.empty((3, len(dosages.names)))
    for rows in spans(len(dosages.names), MARKERS_AT_ONCE):
        columns = dosages.centred(rows, fitted.trained).T
        score[rows], information[rows] = fitted.mixed.added_effects("genetic", columns)
        squares[rows] = column_products(columns, columns)
    information[information * sum(fitted.mixed.variances.values()) <= 1e-8 * squares] = np.nan
    return pd.DataFrame({"effect": score / information, "standard_error": 1 / np.sqrt(information)})
