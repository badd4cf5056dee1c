"""Ranks the windows of a comparison by how much they look like a sweep."""

import numpy as np
import pandas as pd

MIN_RANKED = 10
"""Fewer windows give no background to stand out from."""


def rank_sweeps(windows: pd.DataFrame, names: tuple[str, str], min_markers: int) -> pd.DataFrame:
    """`sweep_score`, `sweep_rank` and `swept_in` for the windows with enough markers.

    A sweep in the first group raises F_ST, lowers its diversity and lengthens its haplotypes. With z for a window's
    distance from the mean of all, in their standard deviations,

        score = (z(F_ST) + |z(π_b − π_a) + z(XP-EHH)|) / 3,

    and the sign within the bars names the group. Without XP-EHH the mean is of the other two.
    """
    ranked = windows[(windows["n_markers"] >= min_markers) & windows["fst"].notna()]
    if len(ranked) < MIN_RANKED:
        return pd.DataFrame()
    towards_first = _z(ranked["pi_b"] - ranked["pi_a"])
    n_signs = 2
    if "xpehh" in ranked and ranked["xpehh"].notna().any():
        towards_first += _z(ranked["xpehh"])
        n_signs = 3
    score = (_z(ranked["fst"]) + towards_first.abs()) / n_signs
    rank = score.round(9).rank(ascending=False, method="first")
    return pd.DataFrame({"sweep_score": score, "sweep_rank": rank, "swept_in": np.where(towards_first > 0, *names)})


def _z(values: pd.Series) -> pd.Series:
    """A window without a value counts as average."""
    return ((values - values.mean()) / values.std()).fillna(0)
