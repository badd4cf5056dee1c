"""Calls written as bases: `AG`, `A:G`, or one IUPAC letter."""

import re
from functools import lru_cache
from itertools import product
from typing import NamedTuple

from breedhouse.formats import cells
from breedhouse.genotypes.matrix import FULL, MISSING

_GAPS = "+-"
_IUPAC = {"R": "AG", "Y": "CT", "S": "CG", "W": "AT", "K": "GT", "M": "AC", "0": "+-"}
_PAIRS = ["".join(pair) for pair in product("ACGT" + _GAPS, repeat=2)]
_NO_CALL = re.compile(
    r"00|[NX?.][ACGTNX?.-]|[ACGT][NX?.]|UNCALL(ABLE|ED)|UNUSED|MISSING|BAD|DUPE|OVER|SHORT|EMPTY|NTC|FAIL(ED)?"
    r"|NO[ _]?(CALL|AMP)|UNDETERMINED|INVALID"
)
_INDEL = re.compile(r"([ACGT]+|INS|DEL|-)[:/|]([ACGT]+|INS|DEL|-)")
_COMPLEMENT = str.maketrans("ACGT", "TGCA")


class Counted(NamedTuple):
    calls: bytes
    ref: str | None
    alt: str | None
    has_unlisted: bool
    """True if the calls have a letter that the file's list of alleles lacks."""


def pair_code(cell: str) -> int | None:
    """A number for the call's two letters; `MISSING` for no call or half of one, and None for anything else."""
    letters = re.sub(r"[/|: ]", "", cell.upper())
    letters = _IUPAC.get(letters, letters * 2 if len(letters) == 1 else letters)
    if letters in _PAIRS:
        return _PAIRS.index(letters)
    if _INDEL.fullmatch(cell.upper()):
        return _PAIRS.index(_GAPS)
    return MISSING if _NO_CALL.fullmatch(letters) or cell.lower() in cells.MISSING else None


def has_bases(cell: str) -> bool:
    """Whether a cell is a call in letters, of any ploidy."""
    return bool(re.fullmatch(r"(?i)[ACGT]([/|: ]?[ACGT]){0,7}|[RYSWKM]", cell.strip()))


def bases_in(pairs: bytes) -> set[str]:
    return {allele for code in set(pairs) - {MISSING} for allele in _PAIRS[code]} - set(_GAPS)


def count_allele(pairs: bytes, listed: str) -> Counted:
    """One marker's dosages from its `pair_code`s. The second of the `listed` alleles is counted, or else the later.

    A dash is an allele only where the list has one. Elsewhere it is a missing call.
    """
    named = re.findall("[ACGT+-]", re.sub(r"NA|(?<=^[ACGT])-(?=[ACGT]$)", "", listed.strip().upper()))
    if set(named).isdisjoint(_GAPS) or len(set(named)) < 2:
        pairs = pairs.translate(_without_gaps())
        named = [allele for allele in named if allele not in _GAPS]
    seen = sorted({allele for code in set(pairs) - {MISSING} for allele in _PAIRS[code]})
    alleles = list(dict.fromkeys([*named, *seen]))
    if len(named) > 1 and len(alleles) > 2 and len(seen) == 2:  # The calls are biallelic, whatever the list says.
        alleles = sorted(seen, key=lambda allele: (allele != named[0]) + (allele == named[1]))
    calls = pairs.translate(_dosages(alleles[1] if len(alleles) > 1 else "N"))
    has_unlisted = len(named) > 1 and not set(seen) <= set(named)
    return Counted(calls, alleles[0] if alleles else None, ",".join(alleles[1:]) or None, has_unlisted)


def complement(allele: str | None) -> str | None:
    """Single bases as the other strand has them."""
    return allele and allele.translate(_COMPLEMENT)


def is_minus(strand: str) -> bool:
    return strand.strip().lower() in ("-", "\u2212", "-1", "minus", "reverse")


@lru_cache
def _without_gaps() -> bytes:
    kept = (code if set(pair).isdisjoint(_GAPS) else MISSING for code, pair in enumerate(_PAIRS))
    return bytes(kept).ljust(256, bytes([MISSING]))


@lru_cache
def _dosages(alt: str) -> bytes:
    return bytes(pair.count(alt) * FULL // 2 for pair in _PAIRS).ljust(256, bytes([MISSING]))
