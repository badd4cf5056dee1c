"""Quality control: which markers and clones are fit for use, with a reason for each that is not."""

import numpy as np
import pandas as pd

from breedhouse.genotypes.matrix import FULL, MISSING, QUALITY_TYPES, Genotypes, ratio, row_blocks
from breedhouse.genotypes.merge import QcStep
from breedhouse.genotypes.options import QcOptions
from breedhouse.genotypes.shared_gaps import mark_shared_gaps


def quality_control(
    genotypes: Genotypes, options: QcOptions, *, judge_clones: bool = True
) -> tuple[pd.DataFrame, pd.DataFrame, list[QcStep]]:
    """The clones and the markers, each with `left_out`, and the count of every step.

    A gap that a whole family or batch shares is not a missing call, so it costs neither clones nor markers.
    """
    genotypes = mark_shared_gaps(genotypes)
    markers = genotypes.markers.reindex(columns=list(dict.fromkeys([*genotypes.markers, *QUALITY_TYPES, "left_out"])))
    markers = markers.astype({"left_out": object})
    clones = pd.DataFrame({"clone": genotypes.clones, "left_out": None})
    steps: list[QcStep] = [("markers", reason, n) for reason, n in markers["left_out"].value_counts().items()]

    def leave_out(table: pd.DataFrame, failing: np.ndarray | pd.Series, reason: str) -> None:
        newly = table["left_out"].isna() & failing
        table.loc[newly, "left_out"] = reason
        steps.append(("markers" if table is markers else "clones", reason, int(newly.sum())))

    # A table of dosages names neither allele, or only the one that it counts.
    unnamed = markers["ref"].isna() & markers["alt"].isna()
    has_one_ref = markers["ref"].isin(list("ACGT")) | markers["ref"].isna()
    markers["is_snp"] = unnamed | (has_one_ref & markers["alt"].isin(list("ACGT")))
    leave_out(markers, ~markers["is_snp"], "not a biallelic SNP")
    if markers["filter"].notna().any() and not options.keep_filtered:
        leave_out(markers, markers["filter"].notna(), "failed the caller's filter")
    leave_out(markers, markers["depth"] <= options.min_depth, f"mean depth of {options.min_depth:g} or less")
    leave_out(markers, markers["score"] < options.min_score, f"imputation score below {options.min_score:g}")

    # Where no marker is deep enough for a model, clones are still judged, for the analyses that take shallow calls.
    judged = markers["left_out"].isna() if markers["left_out"].isna().any() else markers["is_snp"]
    called, typed = _per_chromosome(genotypes.calls, markers["chrom"], judged.to_numpy())
    clones["call_rate"] = ratio(called.sum(axis=0), typed.sum(axis=0))
    if judge_clones:
        limit = options.max_clone_missing + 1e-12
        reason = f"more than {options.max_clone_missing:.0%} of calls missing"
        leave_out(clones, ~(1 - clones["call_rate"] <= limit), reason)
        gappy = (typed[1:] >= options.min_chromosome_markers) & (1 - ratio(called[1:], typed[1:]) > limit)
        leave_out(clones, gappy.any(axis=0), f"{reason} on one chromosome")

    kept = genotypes.take(clones=clones["left_out"].isna().to_numpy())
    n_called, total = kept.counts()
    p = ratio(total, kept.ploidy * n_called)
    n_missing = np.concatenate(
        [(kept.calls[rows] == MISSING).view(np.uint8).sum(axis=1, dtype=np.uint32) for rows in row_blocks(kept.calls)]
    )
    markers["maf"], markers["call_rate"] = np.minimum(p, 1 - p), ratio(n_called, n_called + n_missing)
    enough = (1 - markers["call_rate"] <= options.max_marker_missing + 1e-12) & (n_called > 0)
    leave_out(markers, ~enough, f"more than {options.max_marker_missing:.0%} of calls missing")
    return clones, markers, steps


def _per_chromosome(calls: np.ndarray, chrom: pd.Series, judged: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Per chromosome and clone, the calls made and the markers typed. Row 0 is for unplaced markers and scaffolds."""
    largest = chrom.value_counts().index[:200]
    codes = largest.get_indexer(chrom) + 1
    called, missing = np.zeros((2, len(largest) + 1, calls.shape[1]), np.int64)
    for rows in row_blocks(calls):
        for code in np.unique(codes[rows]):
            block = calls[rows][(codes[rows] == code) & judged[rows]]
            called[code] += (block <= FULL).view(np.uint8).sum(axis=0, dtype=np.uint32)
            missing[code] += (block == MISSING).view(np.uint8).sum(axis=0, dtype=np.uint32)
    return called, called + missing
