"""VCF, plain or compressed. Written here because htslib refuses Breedbase's repeated sample names."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pandas as pd

from breedhouse.errors import InputError
from breedhouse.formats.genotypes.call_rows import (
    CUT_SHORT,
    MAX_BYTES,
    ONE_PLOIDY,
    SET_PLOIDY,
    SHOWING_ROWS,
    check_size,
    usual_ploidy,
)
from breedhouse.formats.genotypes.vcf_dosages import counting_alt
from breedhouse.formats.io.text import WINDOWS
from breedhouse.formats.io.text_file import TextFile
from breedhouse.genotypes.match import UNNAMED
from breedhouse.genotypes.matrix import MARKER_COLUMNS, MARKER_TYPES, Genotypes, chromosome_name
from breedhouse.genotypes.ploidy import ploidy_name, unit_of
from breedhouse.wording import first_few

MAX_TRANSPOSED_BYTES = 2 << 30
_FIXED = re.compile(rb"(?:[^\t\n]*\t){9}")
_SCORE = re.compile(r"(?:^|;)([AD]?R2|INFO)=([0-9]*\.?[0-9]+(?:[eE][+-]?[0-9])?)")
_FREQUENCY = re.compile(r"(?:^|;)AF=([0-9]*\.?[0-9]+(?:[eE][+-]?[0-9]{1,2})?)")
_NO_FAILURE = {"", ".", "0", "NA", "PASS", "GENOTYPED", "GENOTYPED_ONLY", "TYPED", "TYPED_ONLY", "IMPUTED"}
"""Minimac writes in FILTER where a marker's calls come from."""
_UNLESS_KEPT = "unless `keep_filtered = true` is set under [qc]"
_HALF_A_CALL = re.compile(rb"\t[0-9.][/|][0-9.][^\t\n]*\t[0-9]\Z")
_CALLED = re.compile(rb"[/|]?[0-9]+([/|][0-9]+)+")
_PROBLEMS = {
    1: ("the line has fewer calls than there are samples", CUT_SHORT),
    2: ("the line has more calls than there are samples", "Export the file again"),
    3: ("the genotype is not of the form 0/1", "Export the file again"),
    4: ("the genotype is not {name}, but the file is read as {name}", ONE_PLOIDY),
    5: (
        "the dosage is not a number from 0 to {ploidy}",
        f"{SET_PLOIDY}. If GT and DS have different ploidies, export only one of them",
    ),
    6: ("the call has more parts than FORMAT names", "Export the file again"),
    7: ("GT is a lone number that names no allele of ALT", "If GT holds dosages, write DS for GT in the FORMAT column"),
}


def read_vcf(
    path: Path, *, keep_filtered: bool = False, encoding: str = WINDOWS, ploidy: int | None = None
) -> tuple[Genotypes, list[str]]:
    """The calls and any doubts. DS wins over GT, except where it counts the other allele or has a shorter scale.

    A call that failed its filter (FT) is missing, unless `keep_filtered`. A marker's FILTER is left to quality control.
    The ploidy is that which GT shows, or else `ploidy`, or else 2.
    """
    from breedhouse.formats.genotypes import vcf_kernel as kernel  # Late: it loads the compiler.

    unread = ("FT",) if keep_filtered else ()
    genotypes, tally = _read(path, unread, encoding, ploidy or 2)
    doubts = []
    if tally[kernel.HIGH_GT, 0] and not tally[kernel.HIGH_DS, 0]:
        genotypes, tally = _read(path, (*unread, "DS"), encoding, ploidy or 2)
        scale = "1, even where GT is 1/1" if genotypes.ploidy == 2 else "2, even where GT is"
        doubts.append(f"No DS is above {scale}, so GT was used.")
    if count := tally[kernel.BY_GT, 0]:
        doubts.append(f"At {count:,} markers DS contradicts GT, so GT was used.")
    for kind, fate in (
        (kernel.HAPLOID, "are haploid, and were read as homozygous"),
        (kernel.WITH_SURPLUS, "have more parts than FORMAT names, so only their GT was used"),
        (kernel.UNLISTED, "name an allele that ALT lacks, and were read as missing"),
        (kernel.FAILED, f"failed the caller's filter (FT), and are missing {_UNLESS_KEPT}"),
    ):
        count, line, sample = tally[kind]
        if count:
            doubts.append(f"{count:,} calls {fate}. The first: line {line}, sample {genotypes.clones[sample]!r}.")
    if len(failed := genotypes.markers["filter"].dropna()) and not keep_filtered:
        cause = f"{len(failed):,} markers failed the caller's filter ({first_few(failed.unique(), 3)})"
        doubts.append(f"{cause}, and are left out {_UNLESS_KEPT}.")
    has_gt, stated = (genotypes.markers.pop(column).to_numpy() for column in ("has_gt", "stated"))
    return genotypes if has_gt.any() else counting_alt(genotypes, stated.astype(float), doubts), doubts


def _read(path: Path, unread: tuple[str, ...], encoding: str, ploidy: int) -> tuple[Genotypes, np.ndarray]:
    """The calls without the FORMAT keys in `unread`, and the kernel's tally of odd ones."""
    from breedhouse.formats.genotypes.vcf_kernel import N_TALLIES, parse_calls, parse_plain

    samples, line, pieces = header_and_body(path, encoding)
    calls = bytearray()
    markers: list[tuple[object, ...]] = []
    depths = []
    tally = np.zeros((N_TALLIES, 3), np.int64)
    for piece in pieces:
        described, layout, line = _scan(piece, line, samples, unread)
        if not markers:
            ploidy = _shown_ploidy(piece, layout) or ploidy
        if len(layout) * len(samples) > len(piece):  # Not even a byte a call: do not allocate for it.
            layout = layout[: np.argmax(layout[:, 2] - layout[:, 1] < len(samples) - 1) + 1]
        block, depth = np.empty((len(layout), len(samples)), np.uint8), np.full(len(layout), np.nan)
        text, is_read = np.frombuffer(piece, np.uint8), np.zeros(len(layout), bool)
        if ploidy == 2:
            parse_plain(text, layout, block, is_read)
        if len(rows := np.flatnonzero(~is_read)):
            problem, row, sample = parse_calls(text, layout, rows, ploidy, unit_of(ploidy), block, depth, tally)
            if problem:
                place = f"line {layout[row, 0]}" + (f", sample {samples[sample]!r}" if problem > 2 else "")
                cause, remedy = _PROBLEMS[problem]
                raise InputError(cause.format(ploidy=ploidy, name=ploidy_name(ploidy)), remedy, place)
        if not piece.endswith(b"\n") and _HALF_A_CALL.search(piece[-1000:]):
            raise InputError("the file ends in the middle of a call", CUT_SHORT, f"line {line}")
        calls += block.data
        check_size(len(calls))
        markers += described
        depths.append(depth)
    if not markers:
        raise InputError("it has a header and no markers", "Export the file again", f"line {line}")
    table = pd.DataFrame(markers, columns=[*MARKER_COLUMNS, "score", "filter", "has_gt", "stated"]).assign(
        depth=np.concatenate(depths)
    )
    table = table.astype(MARKER_TYPES | {"score": "float", "filter": "str"})
    matrix = np.frombuffer(calls, np.uint8).reshape(len(table), len(samples))
    return Genotypes(np.array(samples, object), table, matrix, ploidy), tally


def _shown_ploidy(piece: bytes, layout: np.ndarray) -> int | None:
    """That of most calls on the first line that has any."""
    for _, start, stop, _, gt_at, *_ in layout[layout[:, 4] >= 0][:SHOWING_ROWS]:
        genotypes = (b"".join(call.split(b":")[gt_at : gt_at + 1]) for call in piece[start:stop].split(b"\t"))
        if ploidy := usual_ploidy(len(re.findall(rb"[0-9]+", gt)) for gt in genotypes if _CALLED.fullmatch(gt)):
            return ploidy
    return None


def header_and_body(path: Path, encoding: str) -> tuple[list[str], int, Iterator[bytes]]:
    """The sample names, the number of their line, and the lines after it in pieces."""
    pieces = TextFile(path, limit=MAX_BYTES, legacy=encoding).in_utf8()
    samples, line, rest = _header(pieces)
    if not samples:
        pieces = _transposed(TextFile(path, limit=MAX_TRANSPOSED_BYTES, legacy=encoding).in_utf8())
        samples, line, rest = _header(pieces)
    return samples, line, chain([rest], pieces)


def _header(pieces: Iterator[bytes]) -> tuple[list[str], int, bytes]:
    """The sample names, the number of their line, and what follows it in its piece. No names if it is transposed."""
    line = 0
    for piece in pieces:
        start = 0
        while start < len(piece):
            end = piece.find(b"\n", start) + 1 or len(piece)
            text, start, line = piece[start:end].strip(b"\r\n "), end, line + 1
            if text.upper().startswith(b"#CHROM"):
                if re.match(rb"#CHROM\t(?!POS(\t|$))", text.upper()):
                    return [], line, b""
                samples = [name.strip() for name in text.decode().split("\t")[9:]]
                if not samples or not all(samples):
                    remedy = "Export the file with its samples, separated by tabs"
                    raise InputError("the #CHROM line lacks sample names", remedy, f"line {line}")
                return samples, line, piece[end:]
            if text and not text.startswith(b"#"):
                raise InputError("it is not VCF: data comes before a #CHROM line", "Export it as VCF", f"line {line}")
    raise InputError("it is empty or has no #CHROM line", "Copy or export the file again")


def _transposed(pieces: Iterator[bytes]) -> Iterator[bytes]:
    """Breedbase's transposed VCF, which has a line per sample, as ordinary VCF."""
    lines = (line for piece in pieces for line in piece.splitlines())
    rows = [(number, line) for number, line in enumerate(lines, 1) if line.strip() and not line.startswith(b"##")]
    if len(rows) < 2 or not rows[1][1].upper().startswith(b"POS\t"):
        raise InputError("POS does not follow #CHROM", "Export the file again", f"line {rows[0][0]}")
    width = rows[0][1].count(b"\t")
    for number, line in rows:
        if line.count(b"\t") != width:
            raise InputError("the line is not as long as the #CHROM line", CUT_SHORT, f"line {number}")
    columns = zip(*(re.finditer(rb"(?:^|(?<=\t))[^\t]*", line) for _, line in rows), strict=False)
    while batch := list(islice(columns, 1 + 100_000 // len(rows))):
        yield b"".join(b"\t".join(cell[0] for cell in column) + b"\n" for column in batch)


def _scan(
    piece: bytes, line: int, samples: list[str], unread: tuple[str, ...]
) -> tuple[list[tuple[object, ...]], np.ndarray, int]:
    """Each line's marker, and its layout: its number, where its calls start and end, its ALT alleles, `_fields`."""
    markers, layout, start = [], [], 0
    while start < len(piece):
        end, line = piece.find(b"\n", start) + 1 or len(piece), line + 1
        stop = end
        while stop > start and piece[stop - 1] in b"\r\n":
            stop -= 1
        if (fixed := _FIXED.match(piece, start, stop)) and piece[start] != ord("#"):
            chrom, pos, name, ref, alt, _, filters, info, keys, _ = fixed[0].decode().split("\t")
            fields = _fields(keys, unread)
            if max(fields[:2]) < 0:
                raise InputError(f"FORMAT {keys[:40]!r} has neither GT nor DS", "Export genotypes", f"line {line}")
            if not (pos == "." or (pos.isascii() and pos.isdigit() and len(pos) < 16)):
                raise InputError(f"the position {pos[:40]!r} is not a whole number", "Export it again", f"line {line}")
            marker = _marker(chrom, 0 if pos == "." else int(pos), name, ref, alt, info, line)
            stated = _FREQUENCY.search(info) if fields[0] < 0 else None
            markers.append((*marker, _failed_filters(filters), fields[0] >= 0, float(stated[1]) if stated else None))
            layout.append((line, fixed.end(), stop, alt.count(",") + 1, *fields))
        elif piece.startswith(b"#CHROM", start):
            if [name.strip() for name in piece[start:stop].decode().strip().split("\t")[9:]] != samples:
                cause = "a second #CHROM line names other samples, as if two files had been joined"
                raise InputError(cause, "Add the files separately", f"line {line}")
        elif piece[start:stop].strip() and piece[start] != ord("#"):
            raise InputError("the line has fewer than ten columns", CUT_SHORT, f"line {line}")
        start = end
    return markers, np.array(layout, np.int64).reshape(-1, 10), line


@lru_cache
def _fields(keys: str, unread: tuple[str, ...]) -> tuple[int, ...]:
    """Where GT, DS, DP, AD and FT stand in a call, and how many parts it may have. DS alone is always read."""
    listed = keys.split(":")
    read = set(listed) - set(unread)
    if "GT" not in listed and "DS" in listed:
        read.add("DS")
    return *(listed.index(key) if key in read else -1 for key in ("GT", "DS", "DP", "AD", "FT")), len(listed)


@lru_cache
def _failed_filters(filters: str) -> str | None:
    return ";".join(name for name in filters.split(";") if name.strip().upper() not in _NO_FAILURE) or None


def _marker(chrom: str, pos: int, name: str, ref: str, alt: str, info: str, line: int) -> tuple[object, ...]:
    place = chromosome_name(chrom)
    if name in (".", ""):
        name = f"S{place}_{pos}" if place and pos else f"{UNNAMED}{line}"
    score = None
    if "R2=" in info or "INFO=" in info:
        score = min(map(float, dict(_SCORE.findall(info)).values()), default=None)
    return name, place, pos if place and pos else None, _allele(ref), _allele(alt), score


def _allele(text: str) -> str | None:
    return None if text in (".", "", "NA") else text.upper()
