"""Tables of calls in letters, as KASP laboratories, DArTag and EBS give them, either way round."""

import re
from collections import Counter
from itertools import chain

import numpy as np

from breedhouse.errors import InputError
from breedhouse.formats.genotypes.call_grid import Grid
from breedhouse.formats.genotypes.call_rows import Marker, assembled
from breedhouse.formats.genotypes.letters import (
    bases_in,
    complement,
    count_allele,
    has_bases,
    is_minus,
    letter_codes,
    shown_ploidy,
)
from breedhouse.genotypes.matrix import MISSING, Genotypes
from breedhouse.wording import counted

_CONTROL = re.compile(r"(?i)(ntc|blank|empty|water|h2o)[\W_]*[A-P]?[0-9]*")


def has_letters(grid: Grid) -> bool:
    """Whether more of the first calls are letters than numbers."""
    return sum(n * (has_bases(cell) - cell[-1:].isdigit()) for cell, n in Counter(grid.first_calls).items()) > 0


def read_letter_grid(grid: Grid) -> tuple[Genotypes, list[str]]:
    """The letters name the alleles, and the later in the alphabet is counted. Wells without DNA are no clones.

    Of alleles that are only called A and B, B is counted.
    """
    ploidy = shown_ploidy(grid.first_calls)
    is_ab = set("".join(filter(has_bases, grid.first_calls)).upper()) - set("/|: ") == set("AB")
    codes = letter_codes(
        ploidy, "Empty the cell if it is not a call, or delete the column if it has no calls", is_ab=is_ab
    )
    grid.require_header(codes.meaning)
    coded = np.frombuffer(bytes(chain.from_iterable(grid.coded_rows(codes))), np.uint8).reshape(len(grid.labels), -1)
    if 2 * sum(map(has_bases, grid.down)) > len(grid.down) > len(set(grid.down)):
        raise InputError("its first column has calls and not names", "Export it with its names", f"line {grid.line}")
    doubts: list[str] = []
    if _has_markers_in_rows(grid, coded, ploidy, doubts):
        samples = grid.across
        described = list(grid.described())
    else:
        samples = grid.down
        described = [(marker, {}) for marker in grid.markers_across()]
        coded = coded.T
    is_control = np.array([_is_control(name, own) for name, own in zip(samples, coded.T, strict=True)])
    if is_control.all():
        raise InputError("it has only control wells", "Export the file again, with its samples")
    if is_control.any():
        doubts.append(f"Control wells were left out: {counted(np.array(samples)[is_control])}.")
    calls = bytearray()
    markers = list[Marker]()
    for ((name, chrom, pos, _, _), about), own in zip(described, coded[:, ~is_control], strict=True):
        listed = about.get("alleles") or f"{about.get('ref', '')}/{about.get('alt', '')}"
        dosages, ref, alt, _ = count_allele(own.tobytes(), "A/C" if is_ab else listed, ploidy)
        if is_ab:
            ref = alt = None
        elif is_minus(about.get("strand", "")):
            ref, alt = complement(ref), complement(alt)
        calls += dosages
        markers.append((name, chrom, pos, ref, alt))
    return assembled(np.array(samples, object)[~is_control].tolist(), markers, calls, ploidy), doubts


def _has_markers_in_rows(grid: Grid, coded: np.ndarray, ploidy: int, doubts: list[str]) -> bool:
    """A SNP has two bases, and a clone has all four."""
    in_rows, in_columns = (
        np.mean([len(bases_in(line.tobytes(), ploidy)) > 2 for line in lines[:200]]) for lines in (coded, coded.T)
    )
    if not grid.about and min(in_rows, in_columns) < 0.1 and max(in_rows, in_columns) > 0.5:
        return bool(in_rows < in_columns)
    return grid.has_markers_in_rows(doubts)


def _is_control(name: str, coded: np.ndarray) -> bool:
    return name.upper() == "NTC" or bool(_CONTROL.fullmatch(name) and np.mean(coded == MISSING) > 0.5)
