"""Whether samples that bear one name in two sets of calls are one clone."""

import numpy as np
import pandas as pd

from breedhouse.genotypes.matrix import MIN_COMPARED, identity_by_state
from breedhouse.parallel import spans

MIN_WITNESSES = 5
"""This many pairs of samples are needed to learn a usual distance from them."""
_CLONES_AT_ONCE = 64
_SAMPLED_CLONES = 20
_SAMPLED_MARKERS = 5000


def compare_samples(
    first: np.ndarray, first_names: pd.Index, second: np.ndarray, second_names: pd.Index, *, min_ibs: float, ploidy: int
) -> pd.DataFrame:
    """Status, n_calls and ibs for each name in both sets. The calls are markers × clones, at the same markers.

    Two platforms differ even on one clone, so the distance 1 − IBS that is allowed depends on them. With u the median
    distance between different clones across the sets, and e that between namesakes within u / 2, it is
    e + (1 − min_ibs), up to u / 2. With too few namesakes to give e it is u / 4: a selfed offspring lies at about
    0.3 u, and a parent or full sib beyond 0.5 u. It is never less than 1 − min_ibs.
    """
    names = first_names.intersection(second_names)
    compared = []
    for some in spans(len(names), _CLONES_AT_ONCE):
        ones = np.asfortranarray(first.take(first_names.get_indexer(names[some]), axis=1))
        others = np.asfortranarray(second.take(second_names.get_indexer(names[some]), axis=1))
        compared += [identity_by_state(one, other, ploidy) for one, other in zip(ones.T, others.T, strict=True)]
    rows = pd.DataFrame(compared, names, ["ibs", "n_calls"]).astype({"ibs": float, "n_calls": int})
    is_judged = rows["n_calls"] >= MIN_COMPARED
    least_ibs = min_ibs
    if (rows["ibs"][is_judged] < min_ibs).any():
        unrelated = _usual_distance(first, first_names, second, second_names, ploidy)
        distances = 1 - rows["ibs"][is_judged]
        errors = distances[distances < unrelated / 2]
        allowed = unrelated / 4
        if len(errors) >= MIN_WITNESSES:
            allowed = min(errors.median() + 1 - min_ibs, unrelated / 2)
        least_ibs = min(min_ibs, 1 - allowed)
    return rows.assign(status=np.select([~is_judged, rows["ibs"] >= least_ibs], ["name_only", "confirmed"], "conflict"))


def _usual_distance(
    first: np.ndarray, first_names: pd.Index, second: np.ndarray, second_names: pd.Index, ploidy: int
) -> float:
    """The median of 1 − IBS between different clones of the two sets; 0 if there are too few."""
    markers = slice(None, None, 1 + len(first) // _SAMPLED_MARKERS)
    compared = [
        identity_by_state(first[markers, one], second[markers, other], ploidy)
        for one in range(0, len(first_names), 1 + len(first_names) // _SAMPLED_CLONES)
        for other in range(0, len(second_names), 1 + len(second_names) // _SAMPLED_CLONES)
        if first_names[one] != second_names[other]
    ]
    distances = [1 - ibs for ibs, n_calls in compared if n_calls >= MIN_COMPARED]
    return float(np.median(distances)) if len(distances) >= MIN_WITNESSES else 0.0
