"""PLINK 1 binary files: a .bed, with its markers in a .bim and its samples in a .fam."""

import re
import shlex
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np

from breedhouse.errors import InputError
from breedhouse.formats.genotypes.call_rows import Marker, check_size, located, marker_table
from breedhouse.formats.io.sheets import MAX_BYTES
from breedhouse.formats.io.text import WINDOWS
from breedhouse.formats.io.text_file import TextFile
from breedhouse.genotypes.match import UNNAMED
from breedhouse.genotypes.matrix import FULL, MISSING, Genotypes, row_blocks

MAGIC = b"\x6c\x1b"
COMPANIONS = (".bim", ".fam")
_OTHER_FORMS = {
    **dict.fromkeys([".ped", ".map"], ("PLINK text (.ped and .map)", "plink --file")),
    **dict.fromkeys([".tped", ".tfam"], ("transposed PLINK text (.tped and .tfam)", "plink --tfile")),
    **dict.fromkeys([".pgen", ".pvar", ".psam"], ("PLINK 2 (.pgen, .pvar and .psam)", "plink2 --pfile")),
}
_TOGETHER = "Put the .bed, .bim and .fam in one folder, with the same name"


def read_plink(path: Path, encoding: str = WINDOWS) -> tuple[Genotypes, list[str]]:
    """A1 is counted. It is not always ALT, which does no harm: files are merged by their alleles."""
    from bed_reader import open_bed

    markers = [_marker(line, *fields) for line, fields in _fields(path.with_suffix(".bim"), encoding)]
    samples = sample_names([(family, name) for _, (family, name, *_) in _fields(path.with_suffix(".fam"), encoding)])
    check_size(len(markers) * len(samples))
    with path.open("rb") as raw:
        if raw.read(3) != MAGIC + b"\x01":
            raise InputError(
                "the .bed is compressed, or in PLINK's old order", "Write it again with `plink --make-bed`"
            )
    if (size := path.stat().st_size) != (expected := 3 + len(markers) * -(-len(samples) // 4)):
        cause = (
            f"it has {size:,} bytes, but the {len(markers):,} markers and {len(samples):,} samples need {expected:,}"
        )
        raise InputError(cause, "Copy the .bed, .bim and .fam again, from one export")
    calls = np.empty((len(markers), len(samples)), np.uint8)
    with open_bed(path, iid_count=len(samples), sid_count=len(markers), num_threads=1) as bed:
        for rows in row_blocks(calls):
            counts = bed.read(np.s_[:, rows], dtype="int8").T
            calls[rows] = np.where(counts < 0, np.uint8(MISSING), counts.view(np.uint8) * (FULL // 2))
    return Genotypes(np.array(samples, object), marker_table(markers), calls), []


def sample_names(people: Sequence[tuple[str, str]]) -> list[str]:
    """From each sample's family and name. A name that returns in another family is another individual."""
    families = Counter(name for _, name in set(people))
    return [name if families[name] == 1 else f"{family}_{name}" for family, name in people]


def refusal_of_other_forms(path: Path) -> InputError | None:
    """For a file of PLINK's that is not read: the command that makes a .bed of it."""
    plain = Path(path.name.removesuffix(".gz"))
    if plain.suffix.lower() not in _OTHER_FORMS:
        return None
    form, command = _OTHER_FORMS[plain.suffix.lower()]
    stem = shlex.quote(plain.stem)
    command = f"{command} {stem} --chr-set 95 --allow-extra-chr --make-bed --out {stem}"
    return InputError(f"it is {form}", f"Run `{command}` elsewhere, and use the .bed, .bim and .fam instead")


def check_companion(path: Path) -> None:
    """A .bim or .fam is read through its .bed."""
    if not (bed := path.with_suffix(".bed")).is_file():
        raise InputError(f"{bed.name} is missing", _TOGETHER)


def _fields(path: Path, encoding: str) -> list[tuple[str, list[str]]]:
    """Each line's place and its six fields."""
    if not path.is_file():
        raise InputError(f"{path.name} is missing", _TOGETHER)
    found = []
    lines = (line for piece in TextFile(path, limit=MAX_BYTES, legacy=encoding) for line in piece.splitlines())
    for number, line in enumerate(lines, 1):
        place = f"{path.name}, line {number}"
        fields = line.strip().split("\t") if line.strip().count("\t") == 5 else line.split()
        if len(fields) == 6:
            found.append((place, fields))
        elif fields:
            raise InputError(f"the line has {len(fields)} fields, not 6", "Export it again", place)
    if not found:
        raise InputError(f"{path.name} is empty", "Copy it again")
    return found


def _marker(place: str, chrom: str, name: str, _: str, pos: str, a1: str, a2: str) -> Marker:
    try:
        chromosome, position = located(chrom, pos, 0)
    except InputError as error:
        raise InputError(error.cause, error.remedy, place) from None
    if name == ".":
        name = f"S{chromosome}_{position}" if position else UNNAMED + place.split()[-1]
    return name, chromosome, position, *_alleles(a1, a2)


@lru_cache
def _alleles(a1: str, a2: str) -> tuple[str | None, str | None]:
    """REF and ALT. Alleles called 1 and 2, or A and B, say nothing of the bases."""
    is_named = all(re.fullmatch(r"[ACGT]+|[0.ID*-]", allele.upper()) for allele in (a1, a2))
    ref, alt = (allele.upper() if is_named and allele not in ("0", ".") else None for allele in (a2, a1))
    return ref, alt
