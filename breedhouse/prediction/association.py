"""A mixed-model association scan, with the variances held at those of the model without markers (Kang et al. 2010).

The model is that of `gblup` with one more term: an independent effect per clone. Without it, whatever the markers do
not explain of a clone counts as new evidence with every plot, and a miscall between two duplicates makes a peak.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
from scipy.optimize import minimize_scalar
from scipy.special import chdtrc, chdtri

from breedhouse.prediction.gblup import plot_records
from breedhouse.prediction.kinship import Kinship
from breedhouse.prediction.mixed import MixedModel, mixed_model
from breedhouse.prediction.posterior import Posterior
from breedhouse.prediction.records import Records
from breedhouse.prediction.reml import Estimate

SMALLEST_P = 1e-300


@dataclass(frozen=True)
class Scan:
    markers: pd.DataFrame
    """Effect, standard error, p and q of each marker that varies among the clones with plots, by its row."""
    summary: dict[str, float]


def association_scan(
    kinship: Kinship, plots: pd.DataFrame, *, environment: Sequence[str] = ("trial", "rep"), alpha: float = 0.05
) -> Scan | str:
    """Each marker in turn is a fixed effect, with a Wald test. Returns the reason instead, if none can be tested."""
    from scipy.stats import false_discovery_control  # Late: it is slow to import.

    plots = plots[plots["clone_index"] >= 0]
    if not (plots.groupby("institute")["value"].nunique() > 1).any():
        return "Every plot of an institute has the same value."
    records, _ = plot_records(plots, environment)
    model = mixed_model(records, kinship)
    best, clone_ratio = _fit(model, records)
    if not best.converged:
        return "REML found no maximum, so no marker is tested."
    effect, error = Posterior(kinship, model.with_clone_term(clone_ratio).sums_at(best), best).marker_tests(kinship)
    markers = pd.DataFrame({"effect": effect, "standard_error": error}).dropna()
    if markers.empty:
        return "No marker varies among the clones that have values."
    chi_square = (markers["effect"] / markers["standard_error"]).to_numpy() ** 2
    p, threshold = np.maximum(chdtrc(1, chi_square), SMALLEST_P), alpha / len(markers)
    summary = {
        "n_clones": len(records.clones),
        "n_markers": len(markers),
        "var_genetic": best.genetic_ratio * best.var_residual,
        "var_clone": clone_ratio * best.var_residual,
        "var_environment": best.environment_ratio * best.var_residual,
        "var_residual": best.var_residual,
        "inflation": float(np.median(chi_square) / chdtri(1, 0.5)),
        "threshold": threshold,
        "n_significant": int((p < threshold).sum()),
    }
    return Scan(markers.assign(p_value=p, q_value=false_discovery_control(p), is_significant=p < threshold), summary)


def _fit(model: MixedModel, records: Records) -> tuple[Estimate, float]:
    """REML, with the clones' own variance sought between none and all of the variance between clones.

    Each value costs a decomposition, and the tests barely feel it, so it is found to a twentieth of that range.
    """

    @cache
    def at(ratio: float) -> Estimate:
        return model.with_clone_term(ratio).estimate()

    ratio = 0.0
    if records.is_replicated and (most := mixed_model(records, None).estimate().genetic_ratio):
        with np.errstate(invalid="ignore"):
            found = minimize_scalar(lambda r: at(r).deviance, bounds=(0, most), options={"xatol": most / 20})
        ratio = min(0.0, float(found.x), key=lambda r: at(r).deviance)
    return at(ratio), ratio
