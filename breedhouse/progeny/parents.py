"""The candidates for crossing, with their haplotypes."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from breedhouse.genotypes.matrix import Genotypes
from breedhouse.progeny.phasing import phase_clones


@dataclass(frozen=True)
class Parents:
    clones: np.ndarray
    positions: pd.DataFrame
    """A row per marker, from `place_markers`."""
    calls: np.ndarray
    """uint8, markers × clones: as in `Genotypes`, without gaps."""
    phase: np.ndarray
    """int8, markers × clones: the first haplotype less the second. It is 0 throughout in polyploids."""
    has_dna: np.ndarray
    ploidy: int = 2
    lacks: np.ndarray | None = None
    """Markers × clones: True where a clone was typed on a panel without that marker. Its call is then the mean."""


def parents_of(genotypes: Genotypes, positions: pd.DataFrame, phase: np.ndarray | None = None) -> Parents:
    """Every clone of a panel without gaps. Diploids are phased from LD unless `phase` is given."""
    if genotypes.ploidy != 2:
        phase = np.zeros(genotypes.calls.shape, np.int8)
    elif phase is None:
        phase = phase_clones(genotypes.calls, positions)
    return Parents(
        genotypes.clones, positions, genotypes.calls, phase, np.ones(genotypes.n_clones, bool), genotypes.ploidy
    )
