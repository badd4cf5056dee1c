"""Reads any genotype file. The format comes from the content."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import NoReturn

import numpy as np

from breedhouse.errors import InputError
from breedhouse.formats import plink
from breedhouse.formats.call_grid import find_grid
from breedhouse.formats.call_rows import MAX_BYTES, place_in_name
from breedhouse.formats.dart import is_dart, read_dart
from breedhouse.formats.dosage import read_dosages
from breedhouse.formats.hapmap import is_hapmap, read_hapmap
from breedhouse.formats.letter_grid import has_letters, read_letter_grid
from breedhouse.formats.sheets import HEADER_WITHIN, stream_rows
from breedhouse.formats.streams import chunks
from breedhouse.formats.vcf import read_vcf
from breedhouse.genotypes.matrix import Genotypes

SIDE_FILES = (".tbi", ".csi", ".gzi", ".idx", ".log", ".nosex", ".md5")
"""Programs leave these beside genotypes."""
LETTERS = "table of letter calls"
DOSAGES = "dosage table"
"""What a table is taken for when it is none of the others."""


def read_genotypes(path: Path, *, keep_filtered: bool = False) -> tuple[Genotypes, list[str]]:
    """The calls as observed, and any doubts about them. `keep_filtered` is the setting of that name."""
    genotypes, doubts = recognise_genotypes(path, keep_filtered=keep_filtered)[1]()
    # Breedbase writes `name|id`.
    names = np.array([re.sub(r"(?<=.)\|[0-9]+$", "", name) for name in genotypes.clones], object)
    return _placed_by_name(replace(genotypes, clones=names)), doubts


def recognise_genotypes(
    path: Path, *, keep_filtered: bool = False
) -> tuple[str, Callable[[], tuple[Genotypes, list[str]]]]:
    """The name of the format, and the function that reads the file."""
    if refusal := plink.refusal_of_other_forms(path):
        # A .map on its own may be a genetic map.
        return DOSAGES if ".map" in path.suffixes else "PLINK", partial(_refuse, refusal)
    start = next(chunks(path, limit=MAX_BYTES, size=1 << 16), b"")
    if start.startswith(plink.MAGIC):
        return "PLINK bed", lambda: plink.read_plink(path)
    if start.startswith(b"BCF\x02"):
        raise InputError("it is BCF", "Write it as VCF with `bcftools view -Oz`")
    if re.search(rb"(?im)^[^\w#]*(##fileformat=VCF|#CHROM\s|##(contig|INFO|FORMAT)=)", start.replace(b"\0", b"")):
        return "VCF", lambda: read_vcf(path, keep_filtered=keep_filtered)
    rows = stream_rows(path, limit=MAX_BYTES)
    top = list(islice(rows, HEADER_WITHIN))
    if not top:
        raise InputError("it is empty", "Copy it again, or remove it")
    for at, row in enumerate(top):
        if is_hapmap(row[1]):
            return "HapMap", partial(read_hapmap, row, chain(top[at + 1 :], rows))
        if is_dart(row[1]):
            return "DArT", partial(read_dart, top[:at], row, chain(top[at + 1 :], rows))
    grid = find_grid(chain(top, rows))
    if has_letters(grid):
        return LETTERS, partial(read_letter_grid, grid)
    return DOSAGES, partial(read_dosages, grid)


def _refuse(refusal: InputError) -> NoReturn:
    raise refusal


def _placed_by_name(genotypes: Genotypes) -> Genotypes:
    """Markers without a position take the one in their name."""
    markers = genotypes.markers
    unplaced = markers[markers["pos"].isna()].fillna({"chrom": ""})
    places = zip(unplaced.index, unplaced["chrom"], map(place_in_name, unplaced["marker"]), strict=True)
    if found := [(row, chrom, pos) for row, given, (chrom, pos) in places if pos and given in ("", chrom)]:
        rows, chroms, positions = map(list, zip(*found, strict=True))
        markers.loc[rows, "chrom"], markers.loc[rows, "pos"] = chroms, positions
    return genotypes
