"""Reads any genotype file. The format comes from the content."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from pathlib import Path

import numpy as np

from breedhouse.errors import InputError
from breedhouse.formats.genotypes import plink
from breedhouse.formats.genotypes.call_grid import find_grid
from breedhouse.formats.genotypes.call_rows import MAX_BYTES, ONE_PLOIDY, SETTING, place_in_name
from breedhouse.formats.genotypes.dart import is_dart, read_dart
from breedhouse.formats.genotypes.dosage import read_dosages
from breedhouse.formats.genotypes.hapmap import is_hapmap, read_hapmap
from breedhouse.formats.genotypes.letter_grid import has_letters, read_letter_grid
from breedhouse.formats.genotypes.vcf import read_vcf
from breedhouse.formats.genotypes.vcf_dosages import BREEDBASE_ID
from breedhouse.formats.io.delimited import Row
from breedhouse.formats.io.sheets import HEADER_WITHIN, encoding_doubt, stream_rows
from breedhouse.formats.io.streams import chunks
from breedhouse.formats.io.text import WINDOWS
from breedhouse.formats.io.text_file import TextFile
from breedhouse.formats.io.workbook import is_workbook
from breedhouse.genotypes.matrix import Genotypes, coded_as_diploids, looks_diploid
from breedhouse.genotypes.ploidy import MAX_PLOIDY, ploidy_name
from breedhouse.identity.non_clones import NO_ENTRY
from breedhouse.wording import counted

SIDE_FILES = (".tbi", ".csi", ".gzi", ".idx", ".log", ".nosex", ".md5")
"""Programs leave these beside genotypes."""
BED = "PLINK bed"
VCF = "VCF"
LETTERS = "table of letter calls"
DOSAGES = "dosage table"
"""What a table is taken for when it is none of the others."""
_VCF_LINE = re.compile(rb"(?im)^[^\w#]*(##fileformat=VCF|#CHROM\s|##(contig|INFO|FORMAT)=)")


def read_genotypes(
    path: Path,
    *,
    keep_filtered: bool = False,
    encoding: str = WINDOWS,
    ploidy: int | None = None,
    unless_shown: int | None = None,
) -> tuple[Genotypes, list[str]]:
    """The calls as observed, and any doubts about them.

    Without a `ploidy`, a file that does not show its own has that of `unless_shown`. The other arguments are the
    settings of those names.
    """
    if ploidy is not None and not 2 <= ploidy <= MAX_PLOIDY:
        raise InputError(f"a ploidy of {ploidy} cannot be read", f"Give one from 2 to {MAX_PLOIDY}")
    if refusal := plink.refusal_of_other_forms(path):
        raise refusal
    about_workbook: list[str] = []
    form, assumed = format_by_start(path), ploidy or unless_shown
    if form == BED:
        genotypes, doubts = plink.read_plink(path, encoding)
    elif form == VCF:
        genotypes, doubts = read_vcf(path, keep_filtered=keep_filtered, encoding=encoding, ploidy=assumed)
    else:
        _, read = _table_reader(stream_rows(path, limit=MAX_BYTES, encoding=encoding, doubts=about_workbook), assumed)
        genotypes, doubts = read()
    if ploidy and ploidy != genotypes.ploidy:
        raise _other_ploidy(genotypes.ploidy, ploidy)
    genotypes = _without_strays(genotypes, doubts)
    doubts += _ploidy_doubts(genotypes)
    about_names = _encoding_doubts(path.with_suffix(".fam") if form == BED else path, genotypes.clones, encoding)
    names = np.array([BREEDBASE_ID.sub("", name) for name in genotypes.clones], object)
    return _placed_by_name(replace(genotypes, clones=names)), [*doubts, *about_workbook, *about_names]


def genotype_format(path: Path, encoding: str) -> str:
    """The name of the file's format."""
    if plink.refusal_of_other_forms(path):
        return DOSAGES if ".map" in path.suffixes else "PLINK"  # A .map on its own may be a genetic map.
    return format_by_start(path) or _table_reader(stream_rows(path, limit=MAX_BYTES, encoding=encoding), None)[0]


def format_by_start(path: Path) -> str | None:
    """`BED` or `VCF`, which the first bytes show. None for a table."""
    start = next(chunks(path, limit=MAX_BYTES, size=1 << 16), b"")
    if start.startswith(plink.MAGIC):
        return BED
    if start.startswith(b"BCF\x02"):
        raise InputError("it is BCF", "Write it as VCF with `bcftools view -Oz`")
    return VCF if _VCF_LINE.search(start.replace(b"\0", b"")) else None


def _table_reader(rows: Iterator[Row], ploidy: int | None) -> tuple[str, Callable[[], tuple[Genotypes, list[str]]]]:
    """The name of a table's format, and the function that reads its calls."""
    top = list(islice(rows, HEADER_WITHIN))
    if not top:
        raise InputError("it is empty", "Copy it again, or remove it")
    for at, row in enumerate(top):
        if is_hapmap(row[1]):
            return "HapMap", partial(read_hapmap, row, chain(top[at + 1 :], rows))
        if is_dart(row[1]):
            return "DArT", partial(read_dart, top[:at], row, chain(top[at + 1 :], rows), ploidy)
    grid = find_grid(chain(top, rows))
    if has_letters(grid):
        return LETTERS, partial(read_letter_grid, grid)
    return DOSAGES, partial(read_dosages, grid, ploidy)


def _other_ploidy(shown: int, given: int) -> InputError:
    cause = f"its calls are {ploidy_name(shown)}, but `ploidy` is {given}"
    remedy = f"Correct {SETTING}, or put the file in a separate institute folder"
    return InputError(cause, f"{remedy}. Calls are never converted to another ploidy")


def _without_strays(genotypes: Genotypes, doubts: list[str]) -> Genotypes:
    """Leaves out blank wells and means, and samples that are coded as diploids among polyploids."""
    is_no_clone = np.array([bool(re.fullmatch(NO_ENTRY, name.lower())) for name in genotypes.clones])
    if is_no_clone.any() and not is_no_clone.all():
        doubts.append(f"Samples that are blanks or totals were left out: {counted(genotypes.clones[is_no_clone])}.")
        genotypes = genotypes.take(clones=~is_no_clone)
    if (is_diploid := coded_as_diploids(genotypes)).any():
        doubts.append(
            f"Samples that look like diploids were left out: {counted(genotypes.clones[is_diploid], 20)}. Their dosage "
            f"is never above 2, but that of the other samples often is. {ONE_PLOIDY}."
        )
    return genotypes.take(clones=~is_diploid)


def _ploidy_doubts(genotypes: Genotypes) -> list[str]:
    if not looks_diploid(genotypes):
        return []
    cause = f"It was read as {ploidy_name(genotypes.ploidy)}, but no dosage is above 2"
    return [f"{cause}. If the clones are polyploid, call their genotypes again. If not, correct {SETTING}."]


def _encoding_doubts(path: Path, samples: np.ndarray, encoding: str) -> list[str]:
    """Shows the names that a wrong `encoding` would garble."""
    odd = [name for name in samples if not name.isascii()]
    if not odd or is_workbook(path):
        return []
    text = TextFile(path, limit=MAX_BYTES, legacy=encoding)
    next((piece for piece in text if not piece.isascii()), None)
    return [] if text.is_unicode else [encoding_doubt(encoding, odd)]


def _placed_by_name(genotypes: Genotypes) -> Genotypes:
    """Markers without a position take the one in their name."""
    markers = genotypes.markers
    unplaced = markers[markers["pos"].isna()].fillna({"chrom": ""})
    places = zip(unplaced.index, unplaced["chrom"], map(place_in_name, unplaced["marker"]), strict=True)
    if found := [(row, chrom, pos) for row, given, (chrom, pos) in places if pos and given in ("", chrom)]:
        rows, chroms, positions = map(list, zip(*found, strict=True))
        markers.loc[rows, "chrom"], markers.loc[rows, "pos"] = chroms, positions
    return genotypes
