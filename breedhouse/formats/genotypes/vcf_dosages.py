"""Which allele a VCF's `DS` counts, where there is no `GT` to show it.

The specification says ALT, but Breedbase counted REF before 2022, and such files are still in use.
"""

import re
from dataclasses import replace

import numpy as np

from breedhouse.genotypes.matrix import Genotypes, flip

MIN_STATED = 20
"""This many markers with an `AF` far from a half show the counted allele."""
MIN_MARKERS = 100
"""With fewer, the calls' own frequencies show nothing."""
BREEDBASE_ID = re.compile(r"(?<=.)\|[0-9]+$")
"""Breedbase writes a sample as `name|id`."""


def counting_alt(genotypes: Genotypes, stated: np.ndarray, doubts: list[str]) -> Genotypes:
    """`stated` is the frequency of ALT that each marker's INFO gives. The calls may be changed in place.

    Without it, ALT is usually the rarer allele. A file in which it is not may count REF, or be far from the reference
    genome. Its alleles are then unnamed, so that the calls decide when it is merged.
    """
    own = genotypes.frequencies()
    agrees = ((own > 0.5) == (stated > 0.5))[(np.abs(own - 0.5) > 0.1) & (np.abs(stated - 0.5) > 0.1)]
    if len(agrees) >= MIN_STATED and not 0.1 < agrees.mean() < 0.9:
        if agrees.mean() < 0.5:
            flip(genotypes.calls, np.ones(genotypes.n_markers, bool), genotypes.ploidy)
            doubts.append("Its AF shows that DS counts REF, so the dosages were changed to count ALT.")
        return genotypes
    is_major = own[np.abs(own - 0.5) > 0.1] > 0.5
    share = is_major.mean() if len(is_major) >= MIN_MARKERS else 0.5
    is_from_breedbase = all(map(BREEDBASE_ID.search, genotypes.clones))
    if share < (0.35 if is_from_breedbase else 0.7):
        return genotypes
    sign = "It comes from Breedbase" if is_from_breedbase else "DS mostly counts the more common allele"
    doubts.append(
        f"{sign}, and there is no GT. So DS may count REF, and the file is read without the names of its alleles. "
        "To keep them, export it with GT."
    )
    alleles = genotypes.markers[["ref", "alt"]]
    unnamed = alleles.mask(alleles.isin(list("ACGT")).all(axis=1), axis=0)
    return replace(genotypes, markers=genotypes.markers.assign(ref=unnamed["ref"], alt=unnamed["alt"]))
