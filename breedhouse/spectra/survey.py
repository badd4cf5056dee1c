"""Describes an instrument's spectra."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

MIN_PLOTS = 10


def band_summary(spectra: np.ndarray, nm: np.ndarray) -> pd.DataFrame:
    low, median, high = np.quantile(spectra, [0.05, 0.5, 0.95], axis=0)
    return pd.DataFrame({"nm": nm, "low": low, "median": median, "high": high})


def pca_by_range(spectra: np.ndarray, nm: np.ndarray, limits: Sequence[float]) -> Iterator[pd.DataFrame]:
    """For each range of bands, every spectrum's first two components. Each band is standardised first."""
    from sklearn.utils.extmath import randomized_svd  # Late: it is slow to import.

    ranges = np.searchsorted(np.asarray(limits) + 0.1, nm)
    for number in np.unique(ranges) if len(spectra) >= MIN_PLOTS else ():
        bands = np.flatnonzero((ranges == number) & (np.ptp(spectra, axis=0) > 0))
        if len(bands) >= 3:
            standard = spectra[:, bands] - spectra[:, bands].mean(axis=0)
            standard /= standard.std(axis=0, ddof=1)
            left, singular, _ = randomized_svd(standard, 2, random_state=0)
            shares = singular**2 / (len(bands) * (len(spectra) - 1))
            common = {"from_nm": nm[bands[0]], "to_nm": nm[bands[-1]], "pc1_share": shares[0], "pc2_share": shares[1]}
            yield pd.DataFrame(left * singular, columns=["pc1", "pc2"]).assign(**common)
