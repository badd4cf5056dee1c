"""From a marker's calls to each clone's copies of the favourable allele."""

import re

import numpy as np
import pandas as pd

from breedhouse.errors import BreedhouseError
from breedhouse.genotypes.matrix import FULL, Genotypes, chromosome_name
from breedhouse.selection.genes.options import COUNTED, OTHER, GeneOptions

MAX_DOUBT = 0.25
"""A dosage that is further than this from a whole number gives no call."""
N_FLANKING = 25
MIN_FLANKING_CALLS = 10
"""An imputed call counts only if the clone has so many calls among the `N_FLANKING` markers to either side."""
CALL_COLUMNS = ["clone", "copies", "is_imputed", "ploidy"]
_PLACE = re.compile(r"(?i)(?:S|chr|chromosome)?_?([0-9]+)[_:]([0-9]{1,15})")


class GeneError(BreedhouseError):
    """The genotypes cannot give this gene's calls. Other genes do not depend on it."""


def find_marker(markers: pd.DataFrame, name: str) -> int | None:
    """The row of the marker with this name, or else of the only one at the place that the name gives."""
    found = np.flatnonzero(markers["marker"].str.casefold() == name.strip().casefold())
    if not len(found) and (place := _PLACE.fullmatch(name.strip())):
        is_there = markers["chrom"].eq(chromosome_name(place[1])) & markers["pos"].eq(int(place[2]))
        found = np.flatnonzero(is_there.fillna(False))
    return int(found[0]) if len(found) == 1 else None


def flanking_rows(markers: pd.DataFrame, row: int) -> np.ndarray:
    """The markers around one, on its chromosome. `markers` is in the genome's order."""
    near = np.arange(max(0, row - N_FLANKING), min(len(markers), row + N_FLANKING + 1))
    return near[markers["chrom"].iloc[near].eq(markers["chrom"].iloc[row]).fillna(False).to_numpy(bool) | (near == row)]


def gene_calls(observed: Genotypes, row: int, gene: GeneOptions, imputed: np.ndarray | None = None) -> pd.DataFrame:
    """The `CALL_COLUMNS` of each clone that has a call at the marker in `row`.

    `imputed` has that marker's dosages with the gaps filled. A gap is filled only where the clone's calls at the other
    markers of `observed`, which are then the flanking ones, can tell: three unlinked KASP markers cannot.
    """
    dosages = observed.take(markers=np.array([row])).dosages()[:, 0]
    is_gap = np.isnan(dosages)
    if imputed is not None:
        is_covered = (observed.calls <= FULL).sum(axis=0) >= MIN_FLANKING_CALLS
        dosages = np.where(is_gap & is_covered, imputed, dosages)
    whole = np.rint(dosages)
    is_called = np.abs(dosages - whole) <= MAX_DOUBT
    copies = whole if _is_counted(gene, observed.markers.iloc[row]) else observed.ploidy - whole
    columns = [observed.clones, copies, is_gap | (dosages != whole), observed.ploidy]
    return pd.DataFrame(dict(zip(CALL_COLUMNS, columns, strict=True)))[is_called].astype({"copies": int})


def _is_counted(gene: GeneOptions, marker: pd.Series) -> bool:
    """Whether the dosages count the favourable allele, and not the other."""
    ref, alt = (marker[side] if pd.notna(marker[side]) else None for side in ("ref", "alt"))
    if alt and "," in alt:
        raise GeneError(f"{marker['marker']} has more than two alleles ({ref}, {alt}). Name another marker.")
    if gene.allele in (COUNTED, OTHER):
        if ref and alt:
            raise GeneError(f"{marker['marker']} has the alleles {ref} and {alt}. Give one of them as `allele`.")
        return gene.allele == COUNTED
    if gene.allele in (ref, alt):
        return gene.allele == alt
    if ref and not alt:  # Every clone has only the other allele, so each dosage is 0.
        return True
    if ref:
        strand = "If your source gives the other strand, write the complement."
        raise GeneError(f"{marker['marker']} has the alleles {ref} and {alt}, and no {gene.allele}. {strand}")
    cause = f"counts {alt}, and does not name the other allele" if alt else "names no alleles"
    remedy = f'Write `allele = "{COUNTED}"` if the dosages count the favourable allele, or else `"{OTHER}"`.'
    raise GeneError(f"The file with {marker['marker']} {cause}. {remedy}")


def one_call_each(calls: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """From several panels' calls of one gene, in which observed calls win. Also the clones whose calls disagree."""
    best = calls[calls["is_imputed"] == calls.groupby("clone")["is_imputed"].transform("min")]
    is_disputed = best.groupby("clone")["copies"].transform("nunique") > 1
    return best[~is_disputed].drop_duplicates("clone"), sorted(set(best.loc[is_disputed, "clone"]))
