"""Broad-sense heritability of every band of one trial."""

import numpy as np
import pandas as pd

from breedhouse.errors import NotEnoughDataError
from breedhouse.mixed import Term
from breedhouse.mixed.solvers.batched import reml_of_columns

MIN_DEGREES = 4
"""Degrees of freedom that clones and error each need."""
MAX_CLONES = 5000


def band_heritability(spectra: np.ndarray, clones: np.ndarray, blocks: np.ndarray) -> np.ndarray:
    """H² = σ²g / (σ²g + σ²e) by REML with fixed blocks and random clones (Sousa et al. 2024), from a spectrum per plot.

    A band that does not vary within blocks gets NaN.
    """
    clone, block = (pd.factorize(labels, use_na_sentinel=False)[0] for labels in (clones, blocks))
    if clone.max() >= MAX_CLONES:
        raise NotEnoughDataError(f"Heritability is left out for trials of more than {MAX_CLONES:,} clones.")
    try:
        genetic, residual = reml_of_columns(spectra, block, Term("clone", clone), min_freedom=MIN_DEGREES).T
    except NotEnoughDataError as reason:
        needs = "Heritability needs at least five clones, and several of them on more than one plot."
        raise NotEnoughDataError(needs) from reason
    return genetic / (genetic + residual)
