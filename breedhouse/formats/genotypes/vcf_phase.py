"""The phase of a VCF's heterozygous calls. The file must be one that `read_vcf` accepts."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from breedhouse.formats.genotypes.vcf import header_and_body
from breedhouse.progeny.packing import pack_phase, unpack_phase

MIN_JUDGED = 200
"""With this many phased calls, all of one order, the bars are taken for a converter's habit."""
CALLS_AT_ONCE = 1 << 18
_PHASED = re.compile(rb"\|(?:(?<=0\|)1|(?<=1\|)0)")


def read_phase(path: Path) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """The markers that have phase, as rows of `read_vcf`'s result; their packed phase; and any doubts.

    Where PS divides a sample's chromosome into phase sets, only the largest is kept: nothing relates it to the others.
    """
    n_samples, lines = _data_lines(path)
    rows = []
    packed = []
    phase_sets = []
    has_sets = False
    chromosomes: dict[bytes, int] = {}
    n_phased = balance = 0
    with_bars = ((row, line) for row, line in enumerate(lines) if b"|" in line and _PHASED.search(line))
    while batch := list(islice(with_bars, 1 + CALLS_AT_ONCE // n_samples)):
        signs, sets = _parse([line for _, line in batch], n_samples)
        phased, in_sets = np.flatnonzero(signs.any(axis=1)), np.count_nonzero(sets, axis=1)
        packed.append(pack_phase(signs)[phased])
        n_phased += int(np.count_nonzero(signs))
        balance += int(signs.sum(dtype=np.int64))
        has_sets |= bool(in_sets[phased].any())
        for at in phased.tolist():
            row, line = batch[at]
            rows.append(row)
            chromosome = chromosomes.setdefault(line[: line.index(b"\t")], len(chromosomes))
            phase_sets.append((chromosome, sets[at].copy() if in_sets[at] else None))
    nothing = np.empty(0, np.int64), np.empty((0, 0), np.uint8)
    if not rows:
        return *nothing, []
    if n_phased >= MIN_JUDGED and abs(balance) == n_phased:
        return *nothing, ["Every heterozygous call has its alleles in the same order, so it is not read as phase."]
    matrix = np.concatenate(packed)
    dropped = _keep_largest_sets(matrix, phase_sets, n_samples) if has_sets else 0
    doubt = f"{dropped:,} of {n_phased:,} phased calls lie outside their chromosome's largest phase set (PS)"
    return np.array(rows), matrix, [f"{doubt}, and are phased again."] if dropped else []


def _data_lines(path: Path) -> tuple[int, Iterator[bytes]]:
    samples, _, pieces = header_and_body(path, "latin_1")  # No name is used, and this encoding reads any byte.
    lines = (line for piece in pieces for line in piece.split(b"\n"))
    return len(samples), (line for line in lines if line and not line.isspace() and not line.startswith(b"#"))


def _parse(lines: list[bytes], n_samples: int) -> tuple[np.ndarray, np.ndarray]:
    from breedhouse.formats.genotypes.vcf_phase_kernel import parse_phase  # Late: it loads the compiler.

    signs = np.zeros((len(lines), n_samples), np.int8)
    sets = np.zeros(signs.shape, np.int32)
    for line, own_signs, own_sets in zip(lines, signs, sets, strict=True):
        *_, listed, calls = line.split(b"\t", 9)
        keys = listed.split(b":")
        gt_at, ps_at = (keys.index(key) if key in keys else -1 for key in (b"GT", b"PS"))
        parse_phase(np.frombuffer(calls, np.uint8), gt_at, ps_at, own_signs, own_sets)
    return signs, sets


def _keep_largest_sets(packed: np.ndarray, phase_sets: list[tuple[int, np.ndarray | None]], n_samples: int) -> int:
    """Clear the other sets in place, and count their calls. Calls without PS are one set, as the standard has it."""
    dropped = 0
    no_sets = np.zeros(n_samples, np.int32)
    for rows in pd.DataFrame({"chrom": [chrom for chrom, _ in phase_sets]}).groupby("chrom").indices.values():
        signs = unpack_phase(packed[rows], np.arange(n_samples))
        sets = np.array([no_sets if phase_sets[row][1] is None else phase_sets[row][1] for row in rows])
        for sample in np.flatnonzero(signs.any(axis=0)):
            is_phased = signs[:, sample] != 0
            labels, sizes = np.unique(sets[is_phased, sample], return_counts=True)
            signs[sets[:, sample] != labels[sizes.argmax()], sample] = 0
            dropped += int(sizes.sum() - sizes.max())
        packed[rows] = pack_phase(signs)
    return dropped
