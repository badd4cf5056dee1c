"""Merges one institute's genotype files into one panel."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from breedhouse.genotypes.match import Match, match_markers, mismatch_warnings, tag_places
from breedhouse.genotypes.matrix import (
    FULL,
    MIN_COMPARED,
    NOT_TYPED,
    QUALITY_TYPES,
    Genotypes,
    genome_order,
    identity_by_state,
    row_blocks,
    take_columns,
)
from breedhouse.genotypes.namesakes import compare_samples
from breedhouse.genotypes.options import QcOptions
from breedhouse.genotypes.ploidy import ploidy_name

BLOCK = 1 << 23
"""The calls that are merged at a time."""
QcStep = tuple[str, str, int]
"""The unit, the reason, and how many were left out."""
Conflicts = list[tuple[str, float]]
"""Clones whose samples differ, with their IBS."""


@dataclass(frozen=True)
class Merged:
    genotypes: Genotypes
    steps: list[QcStep]
    warnings: list[tuple[str, str]]
    """Subject and message."""
    origins: np.ndarray | None = None
    """Joint panel: the institute that each clone's calls come from."""
    sources: pd.DataFrame = field(default_factory=pd.DataFrame)
    """Joint panel: each marker's position in each institute's panel, and whether it was flipped."""


def names_alleles(genotypes: Genotypes) -> bool:
    return bool(genotypes.markers["ref"].notna().mean() > 0.5)


def merge_files(files: Mapping[str, Genotypes], options: QcOptions) -> Merged:
    """Every marker and clone of every file. Samples of one clone fill each other's gaps where they agree.

    The first file that names its alleles says which one is counted. The ploidy is that of most samples, and a file of
    another stays out, with a warning.
    """
    merged: Genotypes | None = None
    irreconcilable = doubtful = 0
    files, warnings = _of_one_ploidy(files)
    for file in sorted(files, key=lambda name: not names_alleles(files[name])):
        genotypes, conflicts = _one_sample_each(files[file], options.duplicate_ibs)
        if merged is not None:
            match = match_markers(merged, genotypes)
            irreconcilable, doubtful = irreconcilable + len(match.irreconcilable), doubtful + len(match.doubtful)
            warnings += [(file, message) for message in mismatch_warnings(match, "the other files")]
            if not len(match.in_a) and not match.is_other_build and _overlap(merged, genotypes):
                cause = "It shares no marker with the other files on its chromosomes"
                warnings.append((file, f"{cause}. Check that they use the same genome build."))
            genotypes, across = _absorbed(merged, genotypes, match, options)
            conflicts += across
        merged = genotypes
        for clone, ibs in conflicts:
            cause = f"Its samples differ (IBS {ibs:.2f}, in {file}), so one is mislabelled"
            warnings.append((clone, f"{cause}. The one with most calls is used."))
    assert merged is not None
    merged = merged.take(markers=genome_order(merged.markers))
    repeat = merged.markers.groupby("marker").cumcount()
    names = merged.markers["marker"].mask(repeat > 0, merged.markers["marker"] + "#" + (repeat + 1).astype(str))
    steps = [("markers", "alleles differ between files", irreconcilable)] if len(files) > 1 else []
    steps += [("markers", "the counted allele of a file is in doubt", doubtful)] if doubtful else []
    return Merged(replace(merged, markers=merged.markers.assign(marker=names)), steps, warnings)


def _of_one_ploidy(files: Mapping[str, Genotypes]) -> tuple[dict[str, Genotypes], list[tuple[str, str]]]:
    n_samples = Counter[int]()
    for genotypes in files.values():
        n_samples[genotypes.ploidy] += genotypes.n_clones
    ploidy = max(sorted(n_samples), key=n_samples.__getitem__)
    warnings = []
    for file, genotypes in files.items():
        if genotypes.ploidy != ploidy:
            cause = f"It is left out: it is {ploidy_name(genotypes.ploidy)}, and most samples are {ploidy_name(ploidy)}"
            remedy = "Put each ploidy in a separate institute folder, or set `ploidy` under [institutes.<name>]"
            warnings.append((file, f"{cause}. A panel has one ploidy. {remedy}."))
    return {file: genotypes for file, genotypes in files.items() if genotypes.ploidy == ploidy}, warnings


def _overlap(a: Genotypes, b: Genotypes) -> bool:
    """Whether the second set brings new clones, typed in stretches of the genome that the first covers."""
    first, second = (g.markers.dropna(subset="pos").groupby("chrom")["pos"].agg(["min", "max"]) for g in (a, b))
    first, second = first.align(second, join="inner", axis=0)
    is_interleaved = ((first["min"] < second["max"]) & (second["min"] < first["max"])).any()
    return bool(is_interleaved and not b.index.isin(a.clones).all())


def _absorbed(a: Genotypes, b: Genotypes, match: Match, options: QcOptions) -> tuple[Genotypes, Conflicts]:
    """Both sets in one matrix, its clones sorted by name."""
    new = np.setdiff1d(np.arange(b.n_markers), np.concatenate([match.in_b, match.irreconcilable, match.doubtful]))
    clones = pd.Index(np.union1d(a.clones, b.clones))
    from_a, from_b = clones.get_indexer(a.clones), clones.get_indexer(b.clones)
    calls = np.full((a.n_markers + len(new), len(clones)), NOT_TYPED, np.uint8)
    for rows in row_blocks(calls[: a.n_markers], BLOCK):
        calls[rows] = _widened(a.calls[rows], from_a, len(clones))

    # Where one file has a marker in good quality and the other does not, only the good calls are used.
    poor_a, poor_b = _is_poor(a.markers, options)[match.in_a], _is_poor(b.markers, options)[match.in_b]
    shared = match.oriented(b)
    shared[poor_b & ~poor_a] = NOT_TYPED
    calls[match.in_a[poor_a & ~poor_b]] = NOT_TYPED

    conflicts, outvoted = [], []
    if len(shared) >= MIN_COMPARED and b.index.isin(a.clones).any():
        earlier = take_columns(calls[match.in_a], from_a)
        compared = compare_samples(earlier, a.index, shared, b.index, min_ibs=options.duplicate_ibs, ploidy=a.ploidy)
        for clone, ibs in compared.loc[compared["status"] == "conflict", "ibs"].items():
            conflicts.append((str(clone), ibs))
            column = b.index.get_loc(clone)
            if (calls[:, from_b[column]] <= FULL).sum() >= (b.calls[:, column] <= FULL).sum():
                outvoted.append(column)
            else:
                calls[:, from_b[column]] = NOT_TYPED
    shared[:, outvoted] = NOT_TYPED
    for rows in row_blocks(shared, BLOCK):
        calls[match.in_a[rows]] = _filled(calls[match.in_a[rows]], _widened(shared[rows], from_b, len(clones)))
    added = calls[a.n_markers :]
    for rows in row_blocks(added, BLOCK):
        added[rows] = _widened(b.calls[new[rows]], from_b, len(clones))
    added[:, from_b[outvoted]] = NOT_TYPED
    markers = pd.concat([_described(a, b, match, poor_a & ~poor_b), b.markers.iloc[new]], ignore_index=True)
    return Genotypes(clones.to_numpy(object), markers, calls, a.ploidy), conflicts


def _widened(calls: np.ndarray, places: np.ndarray, width: int) -> np.ndarray:
    """With its columns at `places`, and the others not typed. Gathering is several times faster than scattering."""
    others = np.setdiff1d(np.arange(width), places, assume_unique=True)
    padded = np.hstack([calls, np.full((len(calls), len(others)), NOT_TYPED, np.uint8)])
    return take_columns(padded, np.argsort(np.concatenate([places, others]), kind="stable"))


def _is_poor(markers: pd.DataFrame, options: QcOptions) -> np.ndarray:
    quality = markers.reindex(columns=list(QUALITY_TYPES)).astype(QUALITY_TYPES)
    has_failed = quality["filter"].notna() & (not options.keep_filtered)
    return ((quality["depth"] <= options.min_depth) | (quality["score"] < options.min_score) | has_failed).to_numpy()


def _described(a: Genotypes, b: Genotypes, match: Match, is_replaced: np.ndarray) -> pd.DataFrame:
    """The first set's markers, with what only the second knows: a place, an allele, or the quality of better calls."""
    columns = list(dict.fromkeys([*a.markers, *QUALITY_TYPES, "is_tag_place"]))
    markers = a.markers.reindex(columns=columns).reset_index(drop=True).astype(QUALITY_TYPES)
    theirs = b.markers.reindex(columns=markers.columns).iloc[match.in_b].set_axis(match.in_a)
    ref, alt = theirs["ref"].astype("str"), theirs["alt"].astype("str")
    theirs = theirs.assign(ref=ref.mask(match.flipped, alt), alt=alt.mask(match.flipped, ref))
    # A SNP's own place is better than its tag's, and that is better than none.
    is_tag_place = tag_places(markers)
    takes_place = theirs["pos"].notna().to_numpy() & (
        markers["pos"].isna().to_numpy()[match.in_a] | (is_tag_place[match.in_a] & ~tag_places(theirs))
    )
    is_tag_place[match.in_a[takes_place]] = tag_places(theirs)[takes_place]
    markers["is_tag_place"] = is_tag_place
    for column in ("chrom", "pos"):
        markers[column] = markers[column].mask(markers.index.isin(match.in_a[takes_place]))
    for column in ("chrom", "pos", "ref", "alt"):
        markers[column] = markers[column].astype("Int64" if column == "pos" else "str").fillna(theirs[column].dropna())
    for column, kind in QUALITY_TYPES.items():
        markers.loc[match.in_a[is_replaced], column] = theirs[column].astype(kind)[is_replaced]
    return markers


def _filled(best: np.ndarray, other: np.ndarray) -> np.ndarray:
    takes_other = (best == NOT_TYPED) | ((best > FULL) & (other <= FULL))
    return best + (other - best) * takes_other  # Bytes wrap round, and this is far faster than `np.where`.


def _one_sample_each(genotypes: Genotypes, min_ibs: float) -> tuple[Genotypes, Conflicts]:
    """A column per clone, sorted by name."""
    names, first, clone_of, repeats = np.unique(genotypes.clones.astype(str), True, True, True)
    single = genotypes.take(clones=first)
    conflicts = []
    for clone in np.flatnonzero(repeats > 1):
        samples = np.ascontiguousarray(genotypes.calls[:, clone_of == clone].T)
        best, *others = samples[np.argsort((samples > FULL).sum(axis=1), kind="stable")]
        for other in others:
            ibs, n_calls = identity_by_state(best, other, genotypes.ploidy)
            if n_calls >= MIN_COMPARED and ibs < min_ibs:
                conflicts.append((str(names[clone]), ibs))
            else:
                best = _filled(best, other)
        single.calls[:, clone] = best
    return single, conflicts
