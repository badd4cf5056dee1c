"""To and from scikit-allel's `GenotypeArray`: variants × samples × ploidy alleles, with −1 for a missing one."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from breedhouse.errors import BreedhouseError
from breedhouse.genotypes.matrix import MISSING, Genotypes, hard_calls, row_blocks
from breedhouse.genotypes.ploidy import MAX_PLOIDY, unit_of


def from_allel(
    array: Any, clones: Sequence[str] | None = None, markers: pd.DataFrame | Sequence[str] | None = None
) -> Genotypes:
    """From a `GenotypeArray` of any ploidy, or a NumPy array of its shape. Allele 1 is counted.

    A call is a gap if any of its alleles is missing. `clones` and `markers` are as for `Genotypes.from_dosages`.
    """
    alleles = np.asarray(array)
    if alleles.ndim != 3 or alleles.dtype.kind not in "iu" or not 2 <= alleles.shape[2] <= MAX_PLOIDY:
        raise BreedhouseError(
            f"A GenotypeArray holds whole numbers, as variants × samples × 2 to {MAX_PLOIDY} alleles. "
            f"This is {alleles.dtype} of the shape {alleles.shape}. For dosages, use `Genotypes.from_dosages`."
        )
    n_markers, n_clones, ploidy = alleles.shape
    if len(rows := np.flatnonzero(alleles.max(axis=(1, 2), initial=0) > 1)):
        raise BreedhouseError(
            f"{len(rows):,} variants have an allele above 1, first the one at index {rows[0]}. "
            "Keep the others, with `array.count_alleles().max_allele() <= 1`."
        )
    for names, count, what in ((clones, n_clones, "clones"), (markers, n_markers, "markers")):
        if names is not None and len(names) != count:
            raise BreedhouseError(f"`{what}` names {len(names):,}, and the array has {count:,}.")
    calls = np.empty((n_markers, n_clones), np.uint8)
    for block in row_blocks(calls):
        copies = alleles[block].sum(axis=2, dtype=np.uint8)
        calls[block] = np.where((alleles[block] < 0).any(axis=2), MISSING, copies * unit_of(ploidy))
    described = Genotypes.from_dosages(np.empty((0, n_markers)), markers=markers).markers
    named = Genotypes.from_dosages(np.empty((n_clones, 0)), clones).clones
    return Genotypes(named, described, calls, ploidy)


def to_allel(genotypes: Genotypes) -> Any:
    """A `GenotypeArray`, unphased. An imputed dosage is rounded to the nearest whole one."""
    import allel  # Late: it is slow to import.

    ploidy = genotypes.ploidy
    of_dosage = np.arange(ploidy) >= ploidy - np.arange(ploidy + 1)[:, None]
    alleles = np.vstack([of_dosage, np.full(ploidy, -1)]).astype(np.int8)
    return allel.GenotypeArray(alleles[hard_calls(genotypes.calls, ploidy)])
