"""Writes genotypes as HapMap, with a letter to each copy."""

from pathlib import Path

import numpy as np

from breedhouse.formats.io.writing import opened, tabbed
from breedhouse.genotypes.matrix import Genotypes, hard_calls

_COLUMNS = ("rs#", "alleles", "chrom", "pos", "strand", "assembly#", "center", "protLSID", "assayLSID", "panelLSID")


def write_hapmap(path: Path, genotypes: Genotypes) -> None:
    """Of SNPs whose alleles are named. Dosages are rounded."""
    markers = genotypes.markers.fillna({"chrom": "0", "pos": 0})
    ploidy = genotypes.ploidy
    with opened(path) as out:
        out.write(tabbed(*_COLUMNS, "QCcode", *genotypes.clones) + b"\n")
        for m, calls in zip(markers.itertuples(), genotypes.calls, strict=True):
            letters = [m.ref * (ploidy - dosage) + m.alt * dosage for dosage in range(ploidy + 1)]
            cells = np.array([f"\t{call}" for call in (*letters, "N" * ploidy)], f"S{ploidy + 1}")
            fixed = tabbed(m.marker, f"{m.ref}/{m.alt}", m.chrom, int(m.pos), "+", *["NA"] * 6)
            out.write(fixed + cells[hard_calls(calls, ploidy)].tobytes() + b"\n")
