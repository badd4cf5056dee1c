"""Finds files whose readings are of another kind than the instrument's others: absorbance, reflectance or percent."""

import numpy as np
import pandas as pd

OPPOSITE = -0.7
"""Absorbance is log(1 / reflectance), so their mean spectra correlate near −1. Two of one kind correlate near 1."""
MAX_RATIO = 20
"""Percent is 100 times a fraction. Samples in one unit differ far less."""


def odd_readings(sources: pd.Series, spectra: np.ndarray, has_reference: np.ndarray) -> dict[str, str]:
    """Why the scans of some `sources`, which are files or sheets, cannot be pooled with the others.

    The usual kind is that of most scans with reference values, so a model is applied to the kind that trained it.
    Without any such scans, it is that of most scans.
    """
    rows = sources.groupby(sources.to_numpy()).indices
    if len(rows) < 2:
        return {}
    means = np.array([spectra[own].mean(axis=0, dtype=float) for own in rows.values()])
    sizes = np.array([np.median(np.abs(spectra[own]).max(axis=1)) for own in rows.values()])
    is_opposite = np.corrcoef(means) < OPPOSITE
    is_larger = sizes[:, None] > MAX_RATIO * sizes
    is_odd = is_opposite | is_larger | is_larger.T
    votes = np.array([has_reference[own].sum() if has_reference.any() else len(own) for own in rows.values()])
    names, usual = list(rows), int(np.where(votes > 0, ~is_odd @ votes, 0).argmax())
    reasons = {}
    for at in np.flatnonzero(is_odd[usual]):
        cause = (
            f"Its spectra run opposite to those of {names[usual]}, as absorbance and reflectance do."
            if is_opposite[usual, at]
            else f"Its readings are on another scale than those of {names[usual]}, as percent and fractions are."
        )
        reasons[str(names[at])] = f"{cause} Export both in one unit, or give these scans an `instrument` of their own."
    return reasons
