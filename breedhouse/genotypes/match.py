"""Finds the markers that two sets of genotypes share, and which of them count the other allele."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from breedhouse.genotypes.matrix import MARKER_COLUMNS, MARKER_TYPES, Genotypes, flip
from breedhouse.genotypes.orient import orient

UNNAMED = "unnamed_"
"""Readers start a name with this where a file gives none. Such names match nothing."""
MIN_JUDGED = 20
"""With fewer pairs of markers, nothing is concluded about the files' strands or genome builds."""
_COMPLEMENT = {"A": "T", "C": "G", "G": "C", "T": "A"}


@dataclass(frozen=True)
class Match:
    in_a: np.ndarray
    """Rows of the first set, ascending."""
    in_b: np.ndarray
    flipped: np.ndarray
    irreconcilable: np.ndarray
    """Rows of the second set that stand where a marker of the first does, and cannot be merged with it."""
    doubtful: np.ndarray
    """Rows of the second set that name no alleles, or whose partner does not, and that could not be oriented."""
    is_other_build: bool = False
    """True if the alleles at shared positions differ so often that none of those positions is trusted."""

    def oriented(self, b: Genotypes) -> np.ndarray:
        """The second set's calls at the shared markers, counting the first set's alleles."""
        calls = b.calls[self.in_b]
        flip(calls, self.flipped, b.ploidy)
        return calls


def match_markers(a: Genotypes, b: Genotypes) -> Match:
    """Match on chromosome, position and alleles; by name where either has no position.

    Where the alleles do not tell which one is counted, the calls must: see `orient`. Dosages of two ploidies
    cannot be compared, so such sets share no marker.
    """
    if a.ploidy != b.ploidy:
        none = np.empty(0, int)
        return Match(none, none, np.empty(0, bool), none, none)
    pairs = _candidates(a, b)
    direct = _sign(pairs, pairs["ref_y"], pairs["alt_y"])
    reverse = _sign(pairs, pairs["ref_y"].map(_COMPLEMENT), pairs["alt_y"].map(_COMPLEMENT))
    unnamed = (pairs[["ref_x", "alt_x"]].isna().all(axis=1) | pairs[["ref_y", "alt_y"]].isna().all(axis=1)).to_numpy()
    # Two files that name only the allele they count cannot show that different ones belong to one SNP.
    unnamed = unnamed | (pairs[["ref_x", "ref_y"]].isna().all(axis=1).to_numpy() & (direct == 0))
    are_bases = pairs[["ref_x", "alt_x", "ref_y", "alt_y"]].isin(list(_COMPLEMENT)).all(axis=1).to_numpy()
    # By chance, alleles fit on one strand or the other at under half of the positions.
    fits = pd.Series((direct != 0) | (reverse != 0))[are_bases].groupby(pairs["row_y"]).any()
    is_other_build = len(fits) >= MIN_JUDGED and fits.mean() < 0.6
    one_way = are_bases & ((direct != 0) != (reverse != 0))
    if (reverse[one_way] != 0).sum() > 0.2 * one_way.sum():
        # The strands differ, as DArT's tags do from a genome. A/T and C/G then say nothing.
        unnamed = unnamed | (are_bases & (direct != 0) & (reverse != 0))
        if one_way.sum() >= MIN_JUDGED:
            direct = np.where(one_way, direct + reverse, direct)
    pairs = pairs.assign(sign=np.where(unnamed, 0, direct), is_renamed=pairs["marker_x"] != pairs["marker_y"])
    good = pairs[(unnamed | (direct != 0)) & (not is_other_build)].sort_values(["is_renamed", "row_x", "row_y"])
    good = good.drop_duplicates("row_x").drop_duplicates("row_y").sort_values("row_x")
    in_a, in_b, signs = (good[column].to_numpy(int, copy=True) for column in ("row_x", "row_y", "sign"))
    # An array may assay one position twice. Where no alleles are named, the second assay is a marker of its own.
    is_second_assay = unnamed & pairs["is_renamed"].to_numpy(bool) & (not is_other_build)
    irreconcilable = np.setdiff1d(pairs["row_y"].to_numpy(int)[~is_second_assay], in_b)
    if not signs.all():
        order = a.markers.iloc[in_a].reset_index(drop=True).sort_values(["chrom", "pos"], kind="stable").index
        signs[order] = orient(a, b, in_a[order], in_b[order], signs[order])
    sure = signs != 0
    return Match(in_a[sure], in_b[sure], signs[sure] < 0, irreconcilable, in_b[~sure], bool(is_other_build))


def tag_places(markers: pd.DataFrame) -> np.ndarray:
    """Whether each marker's position is only that of its tag: good for ordering markers, but not for matching them."""
    return markers.reindex(columns=["is_tag_place"])["is_tag_place"].isin([True]).to_numpy(bool, copy=True)


def _candidates(a: Genotypes, b: Genotypes) -> pd.DataFrame:
    """Pairs of rows that may be one marker."""
    types = MARKER_TYPES | {"pos": "float"}
    sides = [g.markers[list(MARKER_COLUMNS)].astype(types).assign(row=np.arange(g.n_markers)) for g in (a, b)]
    for side, genotypes in zip(sides, (a, b), strict=True):
        side.loc[tag_places(genotypes.markers), "pos"] = np.nan
    left, right = (side[~side["marker"].str.startswith(UNNAMED)].drop_duplicates("marker") for side in sides)
    by_name = left.merge(right, on="marker").assign(marker_x=lambda p: p["marker"], marker_y=lambda p: p["marker"])
    placed = by_name.dropna(subset=["pos_x", "pos_y"])
    if len(placed) >= MIN_JUDGED and (placed["pos_x"] != placed["pos_y"]).mean() > 0.5:
        return by_name  # The same markers on another genome build.
    left, right = (side.dropna(subset="pos").groupby(["chrom", "pos"], dropna=False).head(8) for side in sides)
    return pd.concat([left.merge(right, on=["chrom", "pos"]), by_name.drop(placed.index)], ignore_index=True)


def _sign(pairs: pd.DataFrame, ref: pd.Series, alt: pd.Series) -> np.ndarray:
    """1 where the first set has these alleles, −1 where it has them swapped. A fixed marker may name only one."""

    def agree(as_ref: pd.Series, as_alt: pd.Series) -> np.ndarray:
        equal = [(pairs["ref_x"] == as_ref).to_numpy(bool), (pairs["alt_x"] == as_alt).to_numpy(bool)]
        unknown = [
            (pairs["ref_x"].isna() | as_ref.isna()).to_numpy(),
            (pairs["alt_x"].isna() | as_alt.isna()).to_numpy(),
        ]
        return (equal[0] & (equal[1] | unknown[1])) | (equal[1] & unknown[0])

    ref, alt = ref.astype("str"), alt.astype("str")
    return np.where(agree(ref, alt), 1, np.where(agree(alt, ref), -1, 0))


def mismatch_warnings(match: Match, other: str) -> list[str]:
    """What a user should know about the markers that a match left out. `other` names the first set."""
    messages = []
    if match.is_other_build:
        cause = f"Its alleles differ from those of {other} at many shared positions, as on another genome build"
        messages.append(f"{cause}, so all {len(match.irreconcilable):,} are left out. Lift it over to the same build.")
    elif len(match.irreconcilable):
        messages.append(f"{len(match.irreconcilable):,} markers have other alleles than in {other}, and are left out.")
    if len(match.doubtful):
        shared = len(match.doubtful) + len(match.in_b)
        cause = f"At {len(match.doubtful):,} of {shared:,} markers shared with {other} the counted allele is in doubt"
        messages.append(f"{cause}, so they are left out. To keep them, use files that name their alleles.")
    return messages
