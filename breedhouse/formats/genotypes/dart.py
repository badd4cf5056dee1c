"""DArTseq and DArTag reports, with one row or two to a marker."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice, takewhile

import numpy as np
import pandas as pd

from breedhouse.errors import InputError
from breedhouse.formats.genotypes.call_rows import (
    SET_PLOIDY,
    SHOWING_ROWS,
    Codes,
    Marker,
    assembled,
    check_size,
    column_names,
    located,
    place_in_name,
    ploidy_of_rows,
)
from breedhouse.formats.genotypes.letters import call_code, complement, count_allele, has_bases, is_minus
from breedhouse.formats.io.delimited import Row
from breedhouse.genotypes.matrix import FULL, MISSING, Genotypes, ratio
from breedhouse.genotypes.ploidy import unit_of

_GAPS = dict.fromkeys(["-", "", "NA"], MISSING)
_PRESENCE = {"0": 0, "1": 1, **_GAPS}
_ONE_ROW = {**_PRESENCE, "2": 2}
_SCORES = "0 for the reference homozygote, 1 for the other homozygote and 2 for the heterozygote"
_REFERENCE_DOSES = "doses of the reference allele"
_CODINGS = {_SCORES: (0, 2, 1), _REFERENCE_DOSES: (2, 1, 0), "doses of the other allele": (0, 1, 2)}
"""The dosages that 0, 1 and 2 may stand for in a report with one row to a marker."""
_NOT_COUNTS = (
    "If this is the report of read counts, use the report of SNP calls instead. "
    "If it has a polyploid's dosages, keep only the markers' names and the samples' columns"
)
_SNP = re.compile(r"([0-9]+):([ACGT])>([ACGT])$")
_DARTAG_IDS = ("markername", "markerid")
_STATISTICS = re.compile(r"allelesequence.*|avgcount.*|oneratio.*|freqh(om|et).*|pic(ref|snp|alt)|avgpic|repavg")
_DESCRIPTIONS = re.compile(rf"{_STATISTICS.pattern}|(allele|clone|marker)(id|name)|callrate|chrom.*|snp(position)?")


def is_dart(cells: list[str]) -> bool:
    keys = {cell.strip().lower() for cell in cells[:100]}
    if "alleleid" in keys or ("cloneid" in keys and keys & {"allelesequence", "callrate", "reproducibility"}):
        return True
    return not keys.isdisjoint(_DARTAG_IDS) and any(map(_STATISTICS.fullmatch, keys))


class _Report:
    """The columns before the calls."""

    def __init__(self, keys: Sequence[str]) -> None:
        self._keys = keys
        self.is_dartag = not set(keys).isdisjoint(_DARTAG_IDS)
        self.at = {
            "id": self._find("alleleid", *_DARTAG_IDS, "cloneid"),
            "snp": self._find("snp"),
            "sequence": self._find("allelesequenceref", "allelesequence"),
            "other_sequence": self._find("allelesequence(alt|snp)"),
            "hom_ref": self._find("freqhomref"),
            "hets": self._find("freqhets"),
        }
        self.has_doses = keys[0] == "markerid" and self.at["sequence"] is None
        exact = self._find("snp_?chrompos.*", "chrompossnp.*")
        self.at["pos"] = self._find("chrompos.*") if exact is None else exact
        self.has_tag_places = exact is None and self.at["pos"] is not None and not self.is_dartag
        """In DArTseq, `ChromPos` alone is where the tag starts."""
        build = ".*"
        if self.at["pos"] is not None:
            build = re.escape(re.sub("^(snp_?chrompos|chrompos(snp|tag)?)", "", keys[self.at["pos"]]))
        self.at["chrom"] = self._find(f"chrom(?!pos){build}")
        self.at["strand"] = self._find(f"strand{build}")

    def _find(self, *patterns: str) -> int | None:
        return next((at for text in patterns for at, key in enumerate(self._keys) if re.fullmatch(text, key)), None)

    def cell(self, row: Row, role: str) -> str:
        column = self.at[role]
        return row[1][column].strip() if column is not None and column < len(row[1]) else ""

    def pair_key(self, row: Row) -> tuple[str, ...]:
        name = self.cell(row, "id")
        return name.split("|")[0], *(snp[0] for snp in _SNP.finditer(name))

    def is_snp_row(self, row: Row) -> bool:
        return bool(self.cell(row, "snp")) or self.cell(row, "id").lower().endswith("|alt")

    def marker(self, row: Row, reference: Row | None = None) -> Marker:
        """The alleles are given as the genome's plus strand has them, where the report names the strand."""
        name = re.sub(r"(?i)\|alt$", "", self.cell(row, "id"))
        chrom, pos = located(self.cell(row, "chrom"), self.cell(row, "pos"), row[0])
        if snp := _SNP.search(self.cell(row, "snp")) or _SNP.search(name):
            alleles: Sequence[str | None] = snp.group(2, 3)
            if pos and self.has_tag_places:
                pos += int(snp[1])
        elif reference:
            alleles = _difference(self.cell(reference, "sequence"), self.cell(row, "sequence"))
        else:
            alleles = _difference(self.cell(row, "sequence"), self.cell(row, "other_sequence"))
        if is_minus(self.cell(row, "strand")):
            alleles = [complement(allele) for allele in alleles]
        if chrom is None:
            chrom, pos = place_in_name(name)
        return name, chrom, pos, alleles[0], alleles[1]


def read_dart(
    above: Sequence[Row], header_row: Row, rows: Iterator[Row], ploidy: int | None = None
) -> tuple[Genotypes, list[str]]:
    """The SNP allele is counted. `above` holds the rows that start with `*`. Only a dose report has a `ploidy`."""
    keys = [cell.strip().lower() for cell in header_row[1]]
    if set(keys).isdisjoint(["snp", "alleleid", *_DARTAG_IDS]):
        cause = "it is a SilicoDArT report, which scores the presence of tags and is not SNP data"
        raise InputError(cause, "Use the SNP report from the same DArT order", f"line {header_row[0]}")
    first = _first_sample(above, keys, header_row[0])
    header = column_names(header_row, first)
    report = _Report(keys[:first])
    top = list(islice(rows, SHOWING_ROWS))
    start, rows = top[:2], chain(top, rows)
    is_paired = len(start) == 2 and report.pair_key(start[0]) == report.pair_key(start[1])
    doubts: list[str] = []
    if report.is_dartag:
        header[first:] = _sample_names(above, header, first, doubts)
    if any(has_bases(cell) for _, cells in start for cell in cells[first:]):
        genotypes = _in_letters(report, rows, header, first)
    elif is_paired or (start and "--" in report.cell(start[0], "id") and not report.cell(start[0], "snp")):
        genotypes = _in_two_rows(report, rows, header, first)
    elif report.has_doses and (copies := ploidy or ploidy_of_rows(top, first, doubts)) > 2:
        genotypes = _in_polyploid_doses(report, rows, header, first, copies)
        doubts.append(f"Its calls were read as {_REFERENCE_DOSES}.")
    else:
        genotypes = _in_one_row(report, rows, header, first, doubts)
    if report.has_tag_places:
        genotypes.markers["is_tag_place"] = genotypes.markers["pos"].notna()
        doubts.append("It gives the positions of tags and not of SNPs, so its markers match other files' by name only.")
    return genotypes, doubts


def _sample_names(above: Sequence[Row], header: list[str], first: int, doubts: list[str]) -> list[str]:
    """Where the header has DArT's own numbers for the samples, their names are in the last `*` row."""
    names = [cell.strip() for cell in above[-1][1][first : len(header)]] if above else []
    are_names = len(names) == len(header) - first and all(names) and 2 * len(set(names)) > len(names)
    if not (are_names and all(map(str.isdigit, header[first:]))):
        return header[first:]
    doubts.append(f"The samples' names were read from line {above[-1][0]}, as the header has DArT's own numbers.")
    return names


def _in_polyploid_doses(report: _Report, rows: Iterator[Row], header: list[str], first: int, ploidy: int) -> Genotypes:
    meaning = {str(dose): (ploidy - dose) * unit_of(ploidy) for dose in range(ploidy + 1)} | _GAPS
    codes = Codes(meaning.get, f"a dose from 0 to {ploidy}", SET_PLOIDY)
    calls = bytearray()
    markers = list[Marker]()
    for row in rows:
        calls += bytes(codes.of(row, header, first))
        check_size(len(calls))
        markers.append(report.marker(row))
    return assembled(header[first:], markers, calls, ploidy)


def _in_letters(report: _Report, rows: Iterator[Row], header: list[str], first: int) -> Genotypes:
    codes = Codes(call_code, "a call such as A:G", "Only diploid calls are read. Empty the cell if it is not a call")
    calls = bytearray()
    markers = list[Marker]()
    for row in rows:
        dosages, ref, alt, _ = count_allele(bytes(codes.of(row, header, first)), "")
        calls += dosages
        check_size(len(calls))
        markers.append((*report.marker(row)[:3], ref, alt))
    return assembled(header[first:], markers, calls)


def _in_two_rows(report: _Report, rows: Iterator[Row], header: list[str], first: int) -> Genotypes:
    codes = Codes(_PRESENCE.get, "a call (0, 1 or -)", _NOT_COUNTS)
    calls = bytearray()
    markers = list[Marker]()
    for reference in rows:
        has_reference = bytes(codes.of(reference, header, first))
        row = next(rows, (0, []))
        is_reversed = report.is_snp_row(reference) and not report.is_snp_row(row)
        if report.pair_key(row) != report.pair_key(reference) or is_reversed:
            cause = f"the reference row of {report.cell(reference, 'id')[:60]!r} is not followed by its SNP row"
            raise InputError(cause, "Use the report as DArT sent it, unsorted", f"line {reference[0]}")
        calls += _from_presence(has_reference, bytes(codes.of(row, header, first)))
        check_size(len(calls))
        markers.append(report.marker(row, reference))
    return assembled(header[first:], markers, calls)


def _in_one_row(report: _Report, rows: Iterator[Row], header: list[str], first: int, doubts: list[str]) -> Genotypes:
    codes = Codes(_ONE_ROW.get, "a call (0, 1, 2 or -)", SET_PLOIDY if report.has_doses else _NOT_COUNTS)
    scores = bytearray()
    markers = list[Marker]()
    tallies = []
    stated = []
    for row in rows:
        own = bytes(codes.of(row, header, first))
        scores += own
        check_size(len(scores))
        markers.append(report.marker(row))
        tallies.append([own.count(score) for score in range(3)])
        stated.append([report.cell(row, "hom_ref"), report.cell(row, "hets")])
    usual = _REFERENCE_DOSES if report.has_doses else _SCORES
    coding = _coding(np.array(tallies), pd.DataFrame(stated), usual) if markers else usual
    if report.is_dartag or coding != usual:
        doubts.append(f"Its calls were read as {coding}.")
    meaning = bytes(dosage * FULL // 2 for dosage in _CODINGS[coding]).ljust(256, bytes([MISSING]))
    return assembled(header[first:], markers, scores.translate(meaning))


def _coding(tallies: np.ndarray, stated: pd.DataFrame, usual: str) -> str:
    """The usual coding, unless another fits the report's own FreqHomRef and FreqHets far better."""
    shares = ratio(tallies, tallies.sum(axis=1, keepdims=True))
    frequencies = stated.apply(pd.to_numeric, errors="coerce").to_numpy(float)
    misfit = {
        name: np.nansum(np.abs(shares[:, [dosages.index(0), dosages.index(1)]] - frequencies))
        for name, dosages in _CODINGS.items()
    }
    best = min(misfit, key=misfit.__getitem__)
    return best if misfit[best] < misfit[usual] / 5 else usual


def _difference(reference: str, other: str) -> tuple[str | None, str | None]:
    """The two alleles, if the sequences differ at one base."""
    differing = [pair for pair in zip(reference.upper(), other.upper(), strict=False) if pair[0] != pair[1]]
    return differing[0] if len(differing) == 1 and set(differing[0]) <= set("ACGT") else (None, None)


def _first_sample(above: Sequence[Row], keys: Sequence[str], line: int) -> int:
    for _, cells in above:
        if stars := [i for i, cell in enumerate(cells) if cell.strip() == "*"]:
            return stars[-1] + 1
    if "repavg" in keys:
        return keys.index("repavg") + 1
    if not set(keys).isdisjoint(_DARTAG_IDS):
        return len(list(takewhile(_DESCRIPTIONS.fullmatch, keys)))
    cause = "the DArT report has neither its `*` rows nor a RepAvg column to show where the samples start"
    raise InputError(cause, "Use the report as DArT sent it", f"line {line}")


def _from_presence(reference: bytes, snp: bytes) -> bytes:
    has_reference, has_snp = np.frombuffer(reference, np.uint8), np.frombuffer(snp, np.uint8)
    dosages = np.array([[MISSING, FULL, MISSING], [0, FULL // 2, MISSING], [MISSING] * 3], np.uint8)
    return dosages[np.minimum(has_reference, 2), np.minimum(has_snp, 2)].tobytes()
