"""What the crossing sheet says of each planned cross: how many seeds to aim for, and why it is there."""

import numpy as np
import pandas as pd

from breedhouse.selection.crosses.block import Block
from breedhouse.selection.crosses.mating import MatingPlan

WIDE = 0.75
"""A spread above this quantile of all pairs' is called wide."""
NOTABLE = 0.25
"""A parent excels in a trait if it is this many genetic SDs better than the average candidate."""


def seeds_per_cross(sd: np.ndarray, average: int) -> np.ndarray:
    """In proportion to each family's spread, between half and twice the average; alike where spreads are unknown.

    The best of N seedlings is about sd × √(2 ln N) above their mean, so one more seed adds about sd / N to it, and the
    sum over families is greatest where N ∝ sd.
    """
    if not (np.isfinite(sd).all() and sd.any()):
        return np.full(len(sd), average)
    shares = (sd / sd.mean()).clip(0.5, 2)
    ends = np.round(np.cumsum(shares) / shares.mean() * average)
    return np.diff(ends, prepend=0).clip(1).astype(int)


def why_planned(
    crosses: pd.DataFrame, block: Block, plan: MatingPlan, merits: pd.DataFrame, spread: str | None
) -> list[str]:
    """For the planned rows of `crosses`.

    `merits` is candidates × traits, in genetic SDs and signed so that higher is better. `spread` names the column of
    the SD that the criterion rewards, if it rewards one.
    """
    among_best = set(block.clones[plan.best.pairs.ravel()])
    uses = np.bincount(plan.chosen.pairs.ravel(), minlength=len(block.clones))
    others = uses - np.diag(uses)
    kinship = pd.Series((others * block.coancestry).sum(axis=1) / others.sum(axis=1), block.clones)
    is_outsider = kinship <= np.median(np.repeat(kinship.to_numpy(), uses))
    has_no_kin = pd.Series(np.count_nonzero(block.g, axis=1) == 1, block.clones)
    is_outsider &= ~has_no_kin
    ahead = merits - merits.mean()
    wide = crosses[spread].quantile(WIDE) if spread else np.inf
    reasons = []
    for cross in crosses[crosses["is_planned"]].to_dict("records"):
        parents = [cross["female"], cross["male"]]
        parts = ["Required in the settings."] if cross["is_required"] else [_role(parents, among_best, is_outsider)]
        if spread and cross[spread] > wide:
            parts.append("Its progeny vary widely.")
        if len(merits.columns) > 1:
            parts.append(_strengths(ahead.loc[parents]))
        if unknown := [parent for parent in parents if has_no_kin[parent]]:
            parts.append(f"No DNA or pedigree, so counted as an average relative: {' and '.join(unknown)}.")
        reasons.append(" ".join(filter(None, parts)))
    return reasons


def _role(parents: list[str], among_best: set[str], is_outsider: pd.Series) -> str:
    added = [parent for parent in parents if parent not in among_best]
    if not added:
        return "Both parents are among the best."
    if outsiders := [parent for parent in added if is_outsider[parent]]:
        return f"Keeps diversity: the other parents are not close relatives of {' and '.join(outsiders)}."
    return f"Keeps diversity: {' and '.join(added)} instead of using the best parents more often."


def _strengths(ahead: pd.DataFrame) -> str:
    """`ahead` has the female's row, then the male's."""
    best = [row.idxmax() if row.max() > NOTABLE else None for _, row in ahead.iterrows()]
    if best[0] == best[1]:
        return f"Both excel in {best[0]}." if best[0] else ""
    return " ".join(
        f"The {role} excels in {trait}." for role, trait in zip(("female", "male"), best, strict=True) if trait
    )
