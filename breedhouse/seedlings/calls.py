"""Seedlings' calls, treated as those of a landed file are, and then put at a model's markers."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from breedhouse.diversity.ibs import likely_duplicates
from breedhouse.errors import NotEnoughDataError
from breedhouse.genotypes.impute import fill_by_mean, impute
from breedhouse.genotypes.ld_knn import fill_by_ld_knn
from breedhouse.genotypes.match import Match, match_markers, mismatch_warnings
from breedhouse.genotypes.matrix import Genotypes, looks_diploid
from breedhouse.genotypes.merge import merge_files
from breedhouse.genotypes.options import ImputationOptions, QcOptions
from breedhouse.genotypes.ploidy import ploidy_name
from breedhouse.genotypes.qc import quality_control
from breedhouse.relationships.panels import ExternalPanel
from breedhouse.wording import counted

TWIN_MARKERS = 3000
"""Duplicates are sought on at most this many markers."""
MAX_IN_DOUBT = 0.25
"""Of the shared markers. A few families' frequencies are far from the programme's, and turn many markers wrongly."""


def checked(observed: Genotypes, qc: QcOptions, imputation: ImputationOptions) -> tuple[Genotypes, list[str]]:
    """The clones and markers that pass quality control, without gaps, and notes on the rest."""
    merged = merge_files({"the file": observed}, qc)
    notes = [f"{subject}: {message}" for subject, message in merged.warnings]
    clones, markers, steps = quality_control(_with_fixed_markers_unnamed(merged.genotypes), qc)
    for reason, names in clones.groupby("left_out")["clone"]:
        notes.append(f"Samples that are not scored, having {reason}: {counted(names)}.")
    if reasons := [f"{count:,} × {reason}" for unit, reason, count in steps if unit == "markers" and count]:
        notes.append(f"Markers that fail quality control: {'; '.join(reasons)}.")
    kept = merged.genotypes.take(
        markers=markers["left_out"].isna().to_numpy(), clones=clones["left_out"].isna().to_numpy()
    )
    if not kept.calls.size:
        raise NotEnoughDataError(" ".join(["Nothing passes quality control.", *notes, "The limits are under [qc]."]))
    imputer = partial(fill_by_ld_knn, neighbours=imputation.neighbours, linked_markers=imputation.linked_markers)
    filled, accuracy = impute(
        kept, fill_by_mean if imputation.method == "mean" else imputer, n_masked=imputation.masked_calls
    )
    if imputation.method == "beagle" and accuracy.n_imputed:
        notes.append("The gaps are filled by LD-kNN. Beagle runs only on files in landing/.")
    return filled, notes


def _with_fixed_markers_unnamed(genotypes: Genotypes) -> Genotypes:
    """So that they pass for SNPs: a family shows one allele where its parents agree, and the model has both."""
    markers = genotypes.markers
    is_fixed = markers["ref"].isin(list("ACGT")) & markers["alt"].isna()
    return replace(genotypes, markers=markers.assign(ref=markers["ref"].mask(is_fixed)))


@dataclass(frozen=True)
class Matched:
    """Seedlings beside the clones of one training set."""

    known: Genotypes
    seedlings: Genotypes
    match: Match

    @classmethod
    def of(cls, known: Genotypes, seedlings: Genotypes, least: int) -> "Matched":
        if seedlings.ploidy != known.ploidy:
            theirs, ours = ploidy_name(seedlings.ploidy), ploidy_name(known.ploidy)
            raise NotEnoughDataError(f"The seedlings are {theirs}, and its clones are {ours}.")
        if looks_diploid(seedlings):
            cause = f"Its clones are {ploidy_name(known.ploidy)}, but in the file no dosage is above 2"
            raise NotEnoughDataError(f"{cause}. Have the seedlings called at that ploidy.")
        matched = cls(known, seedlings, match_markers(known, seedlings))
        if (n_matched := len(matched.match.in_a)) < (needed := min(least, known.n_markers)):
            cause = f"Only {n_matched:,} of its {known.n_markers:,} markers match, and {needed:,} are needed."
            raise NotEnoughDataError(" ".join([cause, *matched.warnings]))
        if (n_doubtful := len(matched.match.doubtful)) > MAX_IN_DOUBT * (n_matched + n_doubtful):
            raise NotEnoughDataError(
                f"At {n_doubtful:,} of {n_matched + n_doubtful:,} markers the counted allele is in doubt, so none can "
                "be trusted. Use files that name their alleles, or add ten tested clones to this one."
            )
        return matched

    @property
    def warnings(self) -> list[str]:
        return mismatch_warnings(self.match, "the model")

    def calls(self) -> np.ndarray:
        """The seedlings' calls at all of the model's markers, counting its alleles."""
        panel = ExternalPanel("seedlings", self.seedlings.clones, self.match.in_a, self.match.oriented(self.seedlings))
        return panel.at_all_markers(self.known.n_markers)

    def duplicates(self, calls: np.ndarray, min_ibs: float, *others: np.ndarray) -> pd.DataFrame:
        """Among the seedlings and the known clones. Namesakes that are alike are one clone.

        `others` are some rows of the markers, and the names and calls of other clones there, to compare with instead.
        """
        rows, names, theirs = others or (np.arange(self.known.n_markers), self.known.clones, self.known.calls)
        shared = np.flatnonzero(np.isin(rows, self.match.in_a))
        shared = shared[:: max(1, -(-len(shared) // TWIN_MARKERS))]
        both = replace(
            self.known,
            clones=np.append(self.seedlings.clones, names),
            markers=self.known.markers.iloc[rows[shared]],
            calls=np.hstack([calls[rows[shared]], theirs[shared]]),
        )
        pairs = likely_duplicates(both, min_ibs=min_ibs)
        return pairs[pairs["clone_a"] != pairs["clone_b"]]
