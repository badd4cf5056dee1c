"""Writes genotypes as VCF."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from breedhouse.formats.io.writing import opened, tabbed
from breedhouse.genotypes.matrix import Genotypes, hard_calls, row_blocks

Depths = Callable[[slice], np.ndarray]
"""For some markers, the reads of (REF, ALT) × markers × clones; -1 where they are unknown."""


def write_vcf(path: Path, genotypes: Genotypes, *, dosages: bool = False, depths: Depths | None = None) -> None:
    """GT; DS if `dosages`; AD and DP if there are `depths`. The same calls give the same bytes."""
    ploidy = genotypes.ploidy

    def cell(code: int, dosage: int) -> str:
        if code > ploidy * genotypes.unit:
            return "\t" + "/".join("." * ploidy) + (":." if dosages else "")
        gt = "/".join("0" * (ploidy - dosage) + "1" * dosage)
        return f"\t{gt}:{code / genotypes.unit:.2f}" if dosages else f"\t{gt}"

    rounded = hard_calls(np.arange(256), ploidy).tolist()
    cells = np.array([cell(code, dosage).encode() for code, dosage in enumerate(rounded)])
    markers = genotypes.markers.fillna({"chrom": "0", "pos": 0, "ref": ".", "alt": "."})
    fields = "GT" + ":DS" * dosages + ":AD:DP" * bool(depths)
    fixed = [
        tabbed(m.chrom, int(m.pos), m.marker, m.ref, m.alt, ".", "PASS", ".", fields) for m in markers.itertuples()
    ]
    header = [b"##fileformat=VCFv4.2", *(b"##contig=<ID=%s>" % tabbed(chrom) for chrom in markers["chrom"].unique())]
    header += [b'##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">']
    header += [b'##FORMAT=<ID=DS,Number=A,Type=Float,Description="Dosage of ALT">'] * dosages
    header += [b'##FORMAT=<ID=AD,Number=R,Type=Integer,Description="Reads of each allele">'] * bool(depths)
    header += [b'##FORMAT=<ID=DP,Number=1,Type=Integer,Description="Reads">'] * bool(depths)
    header += [tabbed("#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT", *genotypes.clones), b""]
    with opened(path) as out:
        out.write(b"\n".join(header))
        for rows in row_blocks(genotypes.calls, 1 << 19):
            block = cells[genotypes.calls[rows]]
            block = np.strings.add(block, _depth_cells(*depths(rows))) if depths else block
            lines = zip(fixed[rows], block, strict=True)
            out.write(b"".join(start + calls.tobytes().replace(b"\0", b"") + b"\n" for start, calls in lines))


def _depth_cells(ref: np.ndarray, alt: np.ndarray) -> np.ndarray:
    kinds, kind_of = np.unique(ref.astype(np.int64) << 32 | alt, return_inverse=True)
    pairs = (divmod(kind, 1 << 32) for kind in kinds.tolist())
    return np.array([b":.:." if r < 0 else b":%d,%d:%d" % (r, a, r + a) for r, a in pairs], "S")[kind_of]
