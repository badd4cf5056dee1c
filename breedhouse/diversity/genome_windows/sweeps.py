"""Ranks the windows of a comparison by how much they look like a sweep."""

import numpy as np
import pandas as pd

MIN_RANKED = 10
"""Fewer windows give no background to stand out from."""
LEAST_VARIANCE = 0.25
"""Of a window with very many markers, as a share of the variance of all windows."""


def rank_sweeps(windows: pd.DataFrame, names: tuple[str, str], min_markers: int) -> pd.DataFrame:
    """`sweep_score`, `sweep_rank` and `swept_in` for the windows with enough markers.

    A sweep in the first group raises F_ST, lowers its diversity and lengthens its haplotypes. With z for a window's
    distance from the mean of all, in standard deviations of windows with as many markers,

        score = (z(F_ST) + |z(π_b − π_a) + z(XP-EHH)|) / 3,

    and the sign within the bars names the group. Without XP-EHH the mean is of the other two.
    """
    ranked = windows[(windows["n_markers"] >= min_markers) & windows["fst"].notna()]
    if len(ranked) < MIN_RANKED:
        return pd.DataFrame()
    towards_first = _z(ranked["pi_b"] - ranked["pi_a"], ranked["n_markers"])
    n_signs = 2
    if "xpehh" in ranked and ranked["xpehh"].notna().any():
        towards_first += _z(ranked["xpehh"], ranked["n_markers"])
        n_signs = 3
    score = (_z(ranked["fst"], ranked["n_markers"]) + towards_first.abs()) / n_signs
    rank = score.round(9).rank(ascending=False, method="first")
    return pd.DataFrame({"sweep_score": score, "sweep_rank": rank, "swept_in": np.where(towards_first > 0, *names)})


def _z(values: pd.Series, n_markers: pd.Series) -> pd.Series:
    """A window without a value counts as average.

    Windows with few markers vary most, and would fill the top of the list. So the variance is taken to be a + b / n,
    and is fitted to the squared distances.
    """
    from scipy.optimize import nnls  # Late: it is slow to import.

    apart, design = values - values.mean(), np.column_stack([np.ones(len(values)), 1 / n_markers])
    is_known = apart.notna().to_numpy()
    variances = design @ nnls(design[is_known], apart[is_known].to_numpy() ** 2)[0]
    return (apart / np.sqrt(np.maximum(variances, LEAST_VARIANCE * apart.var()))).fillna(0)
