"""The genomic relationship matrix of a panel, or of a sample of it, for people to look at."""

from dataclasses import replace

import numpy as np

from breedhouse.errors import NotEnoughDataError
from breedhouse.genotypes.matrix import Genotypes
from breedhouse.relationships.genomic import Kinship, additive


def kinship_matrix(imputed: Genotypes, sample: np.ndarray, *, min_markers: int) -> np.ndarray:
    """The G of the models between the clones at the positions `sample`, centred on the whole panel."""
    if imputed.n_markers < min_markers:
        raise NotEnoughDataError(
            f"{imputed.n_markers} common markers passed quality control and were imputed; this needs {min_markers}."
        )
    return Kinship(replace(additive(imputed), calls=imputed.take(clones=sample).calls)).matrix
