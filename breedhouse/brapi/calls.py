"""A variant set's calls, gathered in any order and any of BrAPI's notations, and spelt as VCF spells them."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from breedhouse.brapi.errors import ServerError
from breedhouse.brapi.records import CallSet, Notation, Variant

MAX_CALLS = 500_000_000
_MAX_SPELLINGS = 1 << 16
_DOWNLOAD = "Download the set as VCF, and leave it out of `variant_sets`"
_UNKNOWN = ("", ".", "-", "?", "N", "NA")
_NUMBER = r"[0-9]+\.?[0-9]*"


def alleles_of(variant: Variant) -> list[str]:
    """REF, then each ALT."""
    alternates = ",".join(variant.alternate_bases or variant.old_alternate_bases)
    return [variant.reference_bases or ".", *(alternates or ".").split(",")]


def letters_in(genotype: str, notation: Notation) -> set[str]:
    """The alleles that a call spells out, in capitals. Indices and dosages have none."""
    alleles = set(_split(genotype, notation)) - {*_UNKNOWN, notation.unknown_string}
    return {allele.upper() for allele in alleles if not re.fullmatch(_NUMBER, allele)}


def _split(genotype: str, notation: Notation) -> list[str]:
    return re.split("|".join(map(re.escape, [notation.sep_phased, notation.sep_unphased, ","])), genotype)


class Calls:
    """Variants × call sets. Each cell is the number of its spelling; 0 is a call that has not come."""

    def __init__(self, variants: Sequence[Variant], call_sets: Sequence[CallSet], place: str) -> None:
        if len(variants) * len(call_sets) > MAX_CALLS:
            raise ServerError(place, f"the set has more than the limit of {MAX_CALLS:,} calls", _DOWNLOAD)
        self._place = place
        self._variants = variants
        self.row_of = {variant.id: row for row, variant in enumerate(variants)}
        self._columns_of = {call_set.id: [column] for column, call_set in enumerate(call_sets)}
        self.call_set_ids = [call_set.id for call_set in call_sets]
        """Of each column."""
        self._notation: Notation | None = None
        self._known: dict[tuple[tuple[str, str], tuple[str, ...]], int] = {}
        self._alleles = [tuple(alleles_of(variant)) for variant in variants]
        self.codes = np.zeros((len(variants), len(call_sets)), np.uint16)
        self._spellings = [("./.", ".")]
        self._code_of: dict[tuple[str, str], int] = {}
        self._has_pairs = False
        self._has_bare_numbers = False

    def add(
        self, variant_id: str, call_set_ids: Sequence[str], cells: Sequence[tuple[str, str]], notation: Notation
    ) -> None:
        """Some of one variant's calls, each a genotype and perhaps a dosage."""
        row, columns = self._located(variant_id, call_set_ids)
        if self.codes[row, columns].any():
            raise ServerError(self._place, f"a call at {variant_id!r} comes twice, so the pages overlap")
        codes = {cell: self._code_at(row, cell, notation) for cell in set(cells)}
        self.codes[row, columns] = [codes[cell] for cell in cells]

    def add_replicate(self, variant_id: str, call_set_id: str, cell: tuple[str, str], notation: Notation) -> None:
        """One call from Breedbase, where a clone that was typed twice has two under one id.

        The second goes into a further column, as in Breedbase's own VCF.
        """
        row, _ = self._located(variant_id, [call_set_id])
        columns = self._columns_of[call_set_id]
        column = next((column for column in columns if not self.codes[row, column]), None)
        if column is None:
            columns.append(column := len(self.call_set_ids))
            self.call_set_ids.append(call_set_id)
            self.codes = np.pad(self.codes, ((0, 0), (0, 1)))
        self.codes[row, column] = self._code_at(row, cell, notation)

    def _located(self, variant_id: str, call_set_ids: Sequence[str]) -> tuple[int, list[int]]:
        try:
            return self.row_of[variant_id], [self._columns_of[call_set_id][0] for call_set_id in call_set_ids]
        except KeyError as error:
            raise ServerError(self._place, f"calls come for {error}, which the set does not list") from None

    def _code_at(self, row: int, cell: tuple[str, str], notation: Notation) -> int:
        """Within one reply, a call is parsed once for all the variants that have the same alleles."""
        if notation is not self._notation:
            self._notation, self._known = notation, {}
        key = (cell, self._alleles[row])
        if key not in self._known:
            self._known[key] = self._code(self._spelt(*cell, self._variants[row], notation))
        return self._known[key]

    def lines(self) -> Iterator[bytes]:
        """For each variant, FORMAT and the calls."""
        if self._has_pairs and self._has_bare_numbers:
            cause = "some calls are pairs of alleles and others single numbers, which may be alleles or dosages"
            raise ServerError(self._place, cause, _DOWNLOAD)
        spellings = self._with_whole_homozygotes()
        if all(dosage == "." for _, dosage in spellings):
            keys = b"GT"
            cells = [genotype for genotype, _ in spellings]
        elif self._has_pairs:
            keys = b"GT:DS"
            cells = [":".join(spelling) for spelling in spellings]
        else:
            keys = b"DS"
            cells = [dosage for _, dosage in spellings]
        encoded = np.array([cell.encode() for cell in cells], object)
        for codes in self.codes:
            yield b"\t".join([keys, *encoded[codes]])

    def _with_whole_homozygotes(self) -> list[tuple[str, str]]:
        """A server may write a homozygote as one allele. It has as many as the set's other calls, or else two."""
        called = (re.split("[/|]", genotype) for genotype, _ in self._spellings if "." not in genotype)
        ploidy = max([2, *map(len, called)])
        return [("/".join([gt] * ploidy) if re.fullmatch(r"[0-9.]+", gt) else gt, ds) for gt, ds in self._spellings]

    def _code(self, spelling: tuple[str, str]) -> int:
        if spelling not in self._code_of:
            if len(self._spellings) == _MAX_SPELLINGS:
                raise ServerError(self._place, f"the calls take more than {_MAX_SPELLINGS:,} different values")
            self._code_of[spelling] = len(self._spellings)
            self._spellings.append(spelling)
        return self._code_of[spelling]

    def _spelt(self, genotype: str, dosage: str, variant: Variant, notation: Notation) -> tuple[str, str]:
        """GT and DS. A number on its own is Breedbase's dosage, unless the reply says that homozygotes are short."""
        dosage = f"{float(dosage):.2f}" if re.fullmatch(_NUMBER, dosage) else "."
        if genotype == notation.unknown_string or genotype in _UNKNOWN:
            return "./.", dosage
        if re.fullmatch(_NUMBER, genotype) and notation.expand_homozygotes is not False:
            self._has_bare_numbers = True
            return "./.", f"{float(genotype):.2f}"
        indices = [self._index(allele, variant, notation) for allele in _split(genotype, notation)]
        self._has_pairs |= set(indices) != {"."}
        is_phased = notation.sep_phased in genotype and notation.sep_unphased not in genotype
        return ("|" if is_phased else "/").join(indices), dosage

    def _index(self, allele: str, variant: Variant, notation: Notation) -> str:
        alleles = [known.upper() for known in alleles_of(variant)]
        if allele in (notation.unknown_string, "."):
            return "."
        if re.fullmatch(r"[0-9]{1,3}", allele):
            return allele
        if allele.upper() in alleles:
            return str(alleles.index(allele.upper()))
        if allele in _UNKNOWN:
            return "."
        cause = f"a call at {variant.id!r} has {allele[:20]!r}, which is not an allele of this variant"
        raise ServerError(self._place, cause, _DOWNLOAD)
