"""Finds copies of a trial whose values were rescaled, rounded or corrected in a few cells.

A high correlation proves nothing, since a heritable trait has that between real trials. Most plots must agree as
closely as their last digit allows.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd

from breedhouse.parallel import spans

MAX_BITS = 12
"""Of the 64 bits of `by_rank`. About 6 differ where the ranks correlate at 0.95, and 32 where they are unrelated."""
MIN_PLOTS = 12
MIN_SHARE = 0.8
"""Of the plots, both copies must have this share, and this share must agree."""
MIN_FINE = 12
"""A trait with fewer different values is a score, which may agree between real trials."""
MIN_SCORES = 3
_PAIR = ["node_x", "node_y"]


def edited_copies(
    digests: pd.DataFrame, known: pd.DataFrame, values: Callable[[pd.DataFrame], pd.DataFrame]
) -> pd.DataFrame:
    """Pairs of trials, `node_x` and `node_y`, that are not yet `known`, with the `n_traits` that agree.

    More traits must agree than have one name and differ. Scores alone must be three, and then none may differ.
    `values` gives the node, trait, name and value of the plots of some rows of `digests`.
    """
    own = digests[digests["is_telling"] & digests["by_rank"].notna() & (digests["n_values"] >= MIN_PLOTS)]
    own = own.sort_values("n_values").drop_duplicates(["node", "trait"], keep="last")
    traits = own.groupby("node")["trait"].agg(set)
    skipped = {tuple(sorted(pair)) for pair in known[_PAIR].to_numpy()}

    def convincing(alike: pd.DataFrame) -> pd.DataFrame:
        kept = []
        for (x, y), pair in alike.groupby(_PAIR):
            n_alike = min(pair["trait_x"].nunique(), pair["trait_y"].nunique())
            n_differing = len(traits[x] & traits[y] - {*pair["trait_x"], *pair["trait_y"]})
            is_fine = pair[["n_distinct_x", "n_distinct_y"]].to_numpy().max() >= MIN_FINE
            is_enough = n_alike > n_differing if is_fine else n_alike >= MIN_SCORES and not n_differing
            kept += list(pair.index) * (is_enough and (x, y) not in skipped)
        return alike.loc[kept]

    # The digests suggest a few pairs, and only the plots of those are read.
    alike = convincing(_ranked_alike(own))
    if len(alike):
        plots = values(
            own[
                own["node"].isin(alike[_PAIR].to_numpy().ravel())
                & own["trait"].isin(alike[["trait_x", "trait_y"]].to_numpy().ravel())
            ]
        )
        plots = plots.assign(name=plots["name"].str.casefold()).dropna(subset=["name", "value"]).sort_values("value")
        turn = plots.groupby(["node", "trait", "name"]).cumcount()
        plots.index = pd.Index(plots["name"].factorize()[0] * len(plots) + turn)
        columns = dict(iter(plots.groupby(["node", "trait"])["value"]))
        agree = [
            _agree(columns[row.node_x, row.trait_x], columns[row.node_y, row.trait_y]) for row in alike.itertuples()
        ]
        alike = convincing(alike[agree])
    return alike.groupby(_PAIR, as_index=False).agg(n_traits=("trait_x", "nunique"))


def _ranked_alike(digests: pd.DataFrame) -> pd.DataFrame:
    """Pairs of rows of two trials with about as many values, and nearly the same ranks. Rows go by `n_values`."""
    bits, node = digests["by_rank"].to_numpy(np.int64).view(np.uint64), digests["node"].to_numpy()
    n_values, found = digests["n_values"].to_numpy(int), [np.empty((0, 2), int)]
    for rows in spans(len(digests), 256):
        end = np.searchsorted(n_values, n_values[rows][-1] / MIN_SHARE, side="right")
        found.append(rows.start + np.argwhere(np.bitwise_count(bits[rows, None] ^ bits[rows.start : end]) <= MAX_BITS))
    pairs = np.concatenate(found)
    pairs = pairs[(pairs[:, 0] < pairs[:, 1]) & (node[pairs[:, 0]] != node[pairs[:, 1]])]
    pairs = np.take_along_axis(pairs, np.argsort(node[pairs], axis=1), axis=1)
    x, y = (digests[["node", "trait", "n_distinct"]].take(side).reset_index(drop=True) for side in pairs.T)
    return x.add_suffix("_x").join(y.add_suffix("_y"))


def _agree(first: pd.Series, second: pd.Series) -> bool:
    """Whether most plots have y = bx, apart from rounding. A common value, such as 0, counts only as one plot."""
    x, y = (side.to_numpy(float) for side in first.align(second, join="inner"))
    if len(x) < max(MIN_PLOTS, MIN_SHARE * max(len(first), len(second))) or not (x * y > 0).any():
        return False
    factor = np.median(y[x * y > 0] / x[x * y > 0])
    for _ in range(3):
        misfit = np.abs(y - factor * x)
        is_close = (misfit <= 3 * np.median(misfit)) | (x == 0)
        if x[is_close].any():
            factor = x[is_close] @ y[is_close] / (x[is_close] @ x[is_close])
    fine, coarse = sorted([abs(factor) * _step(x), _step(y)])
    # Values with the same last digit were not rounded again, so they must be equal.
    allowed = (0.25 if fine > 0.95 * coarse else 0.55) * coarse + 1e-6 * np.abs(y)
    _, value, counts = np.unique(x, return_inverse=True, return_counts=True)
    return bool(np.average(np.abs(y - factor * x) <= allowed, weights=1 / counts[value]) >= MIN_SHARE)


def _step(values: np.ndarray) -> float:
    """What the values were rounded to: the largest step of which nearly all are multiples, or 0."""
    distinct = np.unique(values)
    steps = np.array([*np.outer(10.0 ** np.arange(-6, 5), [1, 5]).ravel(), *np.sort(np.diff(distinct))[:5]])
    multiples = distinct / steps[:, None]
    is_whole = (np.abs(multiples - np.rint(multiples)) < 0.01) & ((np.abs(multiples) > 0.5) | (distinct == 0))
    return float(steps[is_whole.mean(axis=1) >= MIN_SHARE].max(initial=0))
