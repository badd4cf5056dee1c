"""The candidates for crossing, with their haplotypes."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from breedhouse.genotypes.matrix import Genotypes
from breedhouse.progeny.phasing import phase_clones


@dataclass(frozen=True)
class Parents:
    clones: np.ndarray
    places: pd.DataFrame
    """A row per marker, from `place_markers`."""
    calls: np.ndarray
    """uint8, markers × clones: hundredths of a dosage, without gaps."""
    phase: np.ndarray
    """int8, markers × clones: the first haplotype less the second."""
    has_dna: np.ndarray


def parents_of(genotypes: Genotypes, places: pd.DataFrame, phase: np.ndarray | None = None) -> Parents:
    """Every clone of a panel without gaps. It is phased from LD unless `phase` is given."""
    if phase is None:
        phase = phase_clones(genotypes.calls, places)
    return Parents(genotypes.clones, places, genotypes.calls, phase, np.ones(genotypes.n_clones, bool))
