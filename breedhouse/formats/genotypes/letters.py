"""Calls written as bases: `AG`, `A:G` or one IUPAC letter, and for a polyploid a letter to each copy, as in `AAAG`."""

import re
from collections.abc import Iterable
from functools import lru_cache, partial
from itertools import combinations, product
from typing import NamedTuple

from breedhouse.formats.genotypes.call_rows import ONE_PLOIDY, Codes, usual_ploidy
from breedhouse.formats.io import cells
from breedhouse.genotypes.matrix import MISSING
from breedhouse.genotypes.ploidy import MAX_PLOIDY, ploidy_name, unit_of

_GAPS = "+-"
_IUPAC = {"R": "AG", "Y": "CT", "S": "CG", "W": "AT", "K": "GT", "M": "AC", "0": "+-"}
_PAIRS = ["".join(pair) for pair in product("ACGT" + _GAPS, repeat=2)]
_NO_CALL = re.compile(
    r"00|[NX?.][ACGTNX?.-]|[ACGT][NX?.]|UNCALL(ABLE|ED)|UNUSED|MISSING|BAD|DUPE|OVER|SHORT|EMPTY|NTC|FAIL(ED)?"
    r"|NO[ _]?(CALL|AMP)|UNDETERMINED|INVALID"
)
_INDEL = re.compile(r"([ACGT]+|INS|DEL|-)[:/|]([ACGT]+|INS|DEL|-)")
_COPIES = re.compile(r"[ABCGT]+|[ABCGT]([/|: ][ABCGT])+")
_SEPARATORS = re.compile(r"[/|: ]")
_COMPLEMENT = str.maketrans("ACGT", "TGCA")


class Counted(NamedTuple):
    calls: bytes
    ref: str | None
    alt: str | None
    has_unlisted: bool
    """True if the calls have a letter that the file's list of alleles lacks."""


def shown_ploidy(calls: Iterable[str]) -> int:
    """Of some of a file's cells. `NA`, `BAD` and the like show none."""
    letters = (cell.strip().upper() for cell in calls)
    return usual_ploidy(len(_SEPARATORS.sub("", call)) for call in letters if _COPIES.fullmatch(call)) or 2


def letter_codes(ploidy: int, remedy: str, *, is_ab: bool = False) -> Codes:
    """`is_ab` is for alleles that are only called A and B. They are coded as A and C."""
    example = ("A" * (ploidy - 1)) + ("B" if is_ab else "G")
    expected = f"a {ploidy_name(ploidy)} call such as {example}"
    return Codes(partial(_ab_code if is_ab else call_code, ploidy=ploidy), expected, f"{remedy}. {ONE_PLOIDY}")


def call_code(cell: str, ploidy: int = 2) -> int | None:
    """A number for the call's letters; `MISSING` for no call or part of one, and None for anything else."""
    return _pair_code(cell) if ploidy == 2 else _polyploid_code(cell, ploidy)


def _ab_code(cell: str, ploidy: int) -> int | None:
    if re.fullmatch(r"(?i)[AB/|: ]+", cell):
        return call_code(cell.upper().replace("B", "C"), ploidy)
    return MISSING if call_code(cell, ploidy) == MISSING else None


def _polyploid_code(cell: str, ploidy: int) -> int | None:
    letters = _SEPARATORS.sub("", cell.upper())
    if len(letters) == ploidy and set(letters) <= set("ACGT"):
        alleles = set(letters)
        return _calls(ploidy).index("".join(sorted(alleles if len(alleles) > 2 else letters)))
    is_partial = len(letters) == ploidy and re.fullmatch(r"[ACGTNX?.-]+|0+", letters)
    return MISSING if is_partial or set(letters) == {"-"} or _pair_code(cell) == MISSING else None


@lru_cache
def _calls(ploidy: int) -> list[str]:
    """Each code's letters. A polyploid call of three or four bases is no SNP's, so each base stands in it once."""
    if ploidy == 2:
        return _PAIRS
    of_two = {a * n + b * (ploidy - n) for a, b in combinations("ACGT", 2) for n in range(ploidy + 1)}
    return [*sorted(of_two), *map("".join, combinations("ACGT", 3)), "ACGT"]


def _pair_code(cell: str) -> int | None:
    letters = _SEPARATORS.sub("", cell.upper())
    letters = _IUPAC.get(letters, letters * 2 if len(letters) == 1 else letters)
    if letters in _PAIRS:
        return _PAIRS.index(letters)
    if _INDEL.fullmatch(cell.upper()):
        return _PAIRS.index(_GAPS)
    return MISSING if _NO_CALL.fullmatch(letters) or cell.lower() in cells.MISSING else None


def has_bases(cell: str) -> bool:
    """Whether a cell is a call in letters, of any ploidy."""
    return bool(re.fullmatch(rf"(?i)[ABCGT]([/|: ]?[ABCGT]){{0,{MAX_PLOIDY - 1}}}|[RYSWKM]", cell.strip()))


def bases_in(codes: bytes, ploidy: int) -> set[str]:
    return _alleles_in(codes, ploidy) - set(_GAPS)


def _alleles_in(codes: bytes, ploidy: int) -> set[str]:
    letters = _calls(ploidy)
    return {allele for code in set(codes) - {MISSING} for allele in letters[code]}


def count_allele(codes: bytes, listed: str, ploidy: int = 2) -> Counted:
    """One marker's dosages from its `call_code`s. The second of the `listed` alleles is counted, or else the later.

    A dash is an allele only where the list has one. Elsewhere it is a missing call.
    """
    named = re.findall("[ACGT+-]", re.sub(r"NA|(?<=^[ACGT])-(?=[ACGT]$)", "", listed.strip().upper()))
    if set(named).isdisjoint(_GAPS) or len(set(named)) < 2:
        codes = codes.translate(_without_gaps(ploidy))
        named = [allele for allele in named if allele not in _GAPS]
    seen = sorted(_alleles_in(codes, ploidy))
    alleles = list(dict.fromkeys([*named, *seen]))
    if len(named) > 1 and len(alleles) > 2 and len(seen) == 2:  # The calls are biallelic, whatever the list says.
        alleles = sorted(seen, key=lambda allele: (allele != named[0]) + (allele == named[1]))
    calls = codes.translate(_dosages(alleles[1] if len(alleles) > 1 else "N", ploidy))
    has_unlisted = len(named) > 1 and not set(seen) <= set(named)
    return Counted(calls, alleles[0] if alleles else None, ",".join(alleles[1:]) or None, has_unlisted)


def complement(allele: str | None) -> str | None:
    """Single bases as the other strand has them."""
    return allele and allele.translate(_COMPLEMENT)


def is_minus(strand: str) -> bool:
    return strand.strip().lower() in ("-", "\u2212", "-1", "minus", "reverse")


@lru_cache
def _without_gaps(ploidy: int) -> bytes:
    kept = (code if set(call).isdisjoint(_GAPS) else MISSING for code, call in enumerate(_calls(ploidy)))
    return bytes(kept).ljust(256, bytes([MISSING]))


@lru_cache
def _dosages(alt: str, ploidy: int) -> bytes:
    calls = (call.count(alt) * unit_of(ploidy) if len(call) == ploidy else MISSING for call in _calls(ploidy))
    return bytes(calls).ljust(256, bytes([MISSING]))
