"""The pretreatments of Sousa et al. 2024. Spectra are rows, and every band is kept."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.polynomial import polynomial

from breedhouse.spectra.grid import segments

MIN_SLOPE = 1e-3
"""A spectrum that has nothing in common with the MSC reference is not divided by zero."""


def snv(spectra: np.ndarray) -> np.ndarray:
    """Standard normal variate: each spectrum gets mean 0 and standard deviation 1."""
    spread = spectra.std(axis=1, ddof=1, keepdims=True)
    return _centred(spectra) / np.where(spread > 0, spread, 1)


def detrend(spectra: np.ndarray, nm: np.ndarray) -> np.ndarray:
    """SNV, less a quadratic in the wavelength (Barnes et al. 1989)."""
    basis, _ = np.linalg.qr(np.vander((nm - nm.mean()) / nm.std(), 3))
    standard = snv(spectra)
    standard -= (standard @ basis) @ basis.T
    return standard


def savitzky_golay(spectra: np.ndarray, window: int, *, derivative: int = 0) -> np.ndarray:
    """A moving quadratic, or its slope per band. The bands at each end take that of the last whole window."""
    window = min(window, spectra.shape[1] - 1 + spectra.shape[1] % 2)
    if window < 3:
        return first_derivative(spectra) if derivative else spectra
    from scipy.ndimage import correlate1d  # Late: it is slow to import.

    weights = _quadratic_weights(window, derivative)
    half = window // 2
    filtered = correlate1d(spectra, weights[half], axis=1, output=np.float64)
    filtered[:, :half] = spectra[:, :window] @ weights[:half].T
    filtered[:, -half:] = spectra[:, -window:] @ weights[-half:].T
    return filtered


@cache
def _quadratic_weights(window: int, derivative: int) -> np.ndarray:
    """A row per band of a window: the weights that give the least-squares quadratic, or its slope, at that band."""
    bands = np.arange(window) - window // 2
    coefficients = np.linalg.pinv(polynomial.polyvander(bands, 2))
    return polynomial.polyval(bands, polynomial.polyder(coefficients, derivative)).T


def first_derivative(spectra: np.ndarray) -> np.ndarray:
    """The central difference per band."""
    return np.gradient(spectra, axis=1) if spectra.shape[1] > 1 else np.zeros_like(spectra)


@dataclass(frozen=True)
class Treated:
    """Pretreated spectra, but for the one thing that depends on the training set.

    MSC only multiplies each centred spectrum by a number, and adds a constant that no model sees. So the spectra are
    treated once, and a training set is just one scale per spectrum.
    """

    values: np.ndarray
    unsmoothed: np.ndarray | None = None
    """What MSC compares with its reference; None without MSC."""

    def references(self, counts: np.ndarray) -> np.ndarray:
        """The mean spectrum of each training set. A row of `counts` says how often a set holds each spectrum."""
        if self.unsmoothed is None:
            return np.zeros((len(counts), 0))
        return counts / counts.sum(axis=1, keepdims=True) @ self.unsmoothed

    def scales(self, references: np.ndarray) -> np.ndarray:
        """References × spectra."""
        if self.unsmoothed is None:
            return np.ones((len(references), len(self.values)))
        return _msc_scales(self.unsmoothed, references)


@dataclass(frozen=True)
class Pretreatment:
    name: str
    """Its steps, joined by underscores."""
    nm: np.ndarray
    joints: Sequence[float] = ()
    derivative_window: int = 11
    smoothing_window: int = 11

    def __call__(self, spectra: np.ndarray) -> Treated:
        steps: dict[str, Callable[[np.ndarray], np.ndarray]] = {
            "none": lambda x: x,
            "snv": snv,
            "detrend": lambda x: detrend(x, self.nm),
            "d1": lambda x: self._by_segment(first_derivative, x),
            "sg1": lambda x: self._by_segment(lambda s: savitzky_golay(s, self.derivative_window, derivative=1), x),
            "msc": _centred,
        }
        values = np.asarray(spectra, np.float64)
        for step in self.name.split("_"):
            values = steps[step](values)
        smoothed = self._by_segment(lambda s: savitzky_golay(s, self.smoothing_window), values)
        return Treated(smoothed, values if self.name.endswith("msc") else None)

    def _by_segment(self, function: Callable[[np.ndarray], np.ndarray], spectra: np.ndarray) -> np.ndarray:
        result = np.empty(spectra.shape)
        for bands in segments(self.nm, self.joints):
            result[:, bands] = function(spectra[:, bands])
        return result


def _centred(spectra: np.ndarray) -> np.ndarray:
    return spectra - spectra.mean(axis=1, keepdims=True)


def _msc_scales(centred: np.ndarray, references: np.ndarray) -> np.ndarray:
    squares = (references**2).sum(axis=1, keepdims=True)
    slopes = references @ centred.T / np.where(squares > 0, squares, 1)
    return 1 / np.where(np.abs(slopes) < MIN_SLOPE, MIN_SLOPE, slopes)
