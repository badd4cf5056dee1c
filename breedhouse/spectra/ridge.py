"""Ridge regression on standardised bands (Hoerl and Kennard 1970): b = (X′X + λI)⁻¹X′y.

It shrinks smoothly where PLS takes whole components, so its tuning is steadier on a small calibration set. One
eigendecomposition of a training set serves every penalty.
"""

import numpy as np

from breedhouse.spectra.pretreat import Treated
from breedhouse.spectra.splits import Splits

STEPS = np.arange(1, 29)
"""The tunings. Step k has the penalty λ = bands × 10^(1 − k/4), so a higher step fits more closely, as in PLS."""
MAX_RANK = 400
"""With more plots and more bands than this, a decomposition for each training set takes too long."""


def fit_ridge(x: np.ndarray, y: np.ndarray, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Coefficients (steps × bands) and an intercept for each step, for the bands as they are given."""
    centre, spread = x.mean(axis=0), x.std(axis=0)
    spread[spread <= 1e-9 * spread.max()] = np.inf  # Rounding errors are no spread.
    standard, centred = (x - centre) / spread, y - y.mean()
    penalties = x.shape[1] * 10 ** (1 - steps[:, None] / 4)
    if len(x) < x.shape[1]:
        values, vectors = np.linalg.eigh(standard @ standard.T)
        coefficients = (centred @ vectors / (values + penalties)) @ vectors.T @ standard
    else:
        values, vectors = np.linalg.eigh(standard.T @ standard)
        coefficients = (centred @ standard @ vectors / (values + penalties)) @ vectors.T
    coefficients /= spread
    return coefficients, y.mean() - coefficients @ centre


def ridge_responses(treated: Treated, y: np.ndarray, splits: Splits, steps: np.ndarray) -> np.ndarray:
    """Steps × tests × 1. A regression is never oversampled, so a training set holds a spectrum once."""
    result = np.empty((len(steps), len(splits.tested), 1))
    for at, scales in enumerate(treated.scales(treated.references(splits.counts.astype(np.float64)))):
        x, trains, tests = treated.values * scales[:, None], splits.counts[at] > 0, splits.split == at
        coefficients, intercepts = fit_ridge(x[trains], y[trains, 0], steps)
        result[:, tests, 0] = coefficients @ x[splits.tested[tests]].T + intercepts[:, None]
    return result
