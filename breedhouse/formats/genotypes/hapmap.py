"""HapMap, with a letter to each copy, or for a diploid one IUPAC letter to a call."""

import re
from collections.abc import Iterator
from itertools import chain, islice

from breedhouse.formats.genotypes.call_rows import SHOWING_ROWS, Marker, assembled, check_size, column_names, located
from breedhouse.formats.genotypes.letters import complement, count_allele, is_minus, letter_codes, shown_ploidy
from breedhouse.formats.io.delimited import Row
from breedhouse.genotypes.match import UNNAMED
from breedhouse.genotypes.matrix import Genotypes

FIRST_SAMPLE = 11
_LATER_COLUMNS = re.compile(r"assembly.*|center|(prot|assay|panel)(lsid)?|qccode")


def is_hapmap(cells: list[str]) -> bool:
    """A table that starts alike and lacks the columns from `strand` to `QCcode` is a grid of letters."""
    keys = [re.sub(r"\W", "", cell).lower() for cell in cells[:FIRST_SAMPLE]]
    has_all_columns = len(keys) == FIRST_SAMPLE and len(list(filter(_LATER_COLUMNS.fullmatch, keys[5:]))) >= 3
    return keys[:2] in (["rs", "alleles"], ["rsid", "alleles"]) and has_all_columns


def read_hapmap(header_row: Row, rows: Iterator[Row]) -> tuple[Genotypes, list[str]]:
    """The second of a marker's `alleles` is counted. Alleles are stored as the plus strand has them."""
    header = column_names(header_row, FIRST_SAMPLE)
    top = list(islice(rows, SHOWING_ROWS))
    ploidy = shown_ploidy(cell for _, cells in top for cell in cells[FIRST_SAMPLE : FIRST_SAMPLE + 200])
    codes = letter_codes(ploidy, "Export the file again as HapMap")
    calls = bytearray()
    markers = list[Marker]()
    n_unlisted = n_minus = 0
    for row in chain(top, rows):
        coded = bytes(codes.of(row, header, FIRST_SAMPLE))
        line = row[0]
        name, listed, chrom, pos, strand = row[1][:5]
        dosages, ref, alt, has_unlisted = count_allele(coded, listed, ploidy)
        calls += dosages
        check_size(len(calls))
        n_unlisted += has_unlisted
        if is_minus(strand):
            ref, alt = complement(ref), complement(alt)
            n_minus += 1
        markers.append((name.strip() or f"{UNNAMED}{line}", *located(chrom, pos, line), ref, alt))
    doubts = []
    if n_unlisted:
        doubts.append(
            f"At {n_unlisted:,} markers the calls have letters that `alleles` lacks; the calls' own letters are used."
        )
    if n_minus:
        doubts.append(f"At {n_minus:,} markers `strand` is minus, so their alleles were complemented.")
    return assembled(header[FIRST_SAMPLE:], markers, calls, ploidy), doubts
