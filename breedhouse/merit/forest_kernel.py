"""A random forest on genotypes, compiled.

A marker has only two possible splits, so a node needs sums and no sorting, and a run of markers is summed with vector
instructions. That makes a forest cheap enough to grow in every fold; a general one is not.
"""

import numpy as np
from numba import njit


@njit(cache=True, nogil=True)
def tree_predictions(
    codes: np.ndarray,
    rows: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    starts: np.ndarray,
    n_tried: int,
    min_split: int,
    wanted: np.ndarray,
) -> np.ndarray:
    """Grow a tree on some rows of `codes`, and predict the `wanted` rows.

    Node i tries `n_tried` markers from `starts[i]` on. One with fewer than `min_split` rows is a leaf.
    """
    order = np.arange(len(rows))
    most = 2 * len(rows) + 1
    bounds = np.zeros((most, 2), np.int64)
    marker = np.full(most, -1)
    limit = np.zeros(most, np.int64)
    first_child = np.zeros(most, np.int64)
    value = np.zeros(most)
    sums = np.empty((4, n_tried), np.float32)
    bounds[0, 1] = len(rows)
    n_nodes = 1
    for node in range(most):
        if node == n_nodes:
            break
        members = order[bounds[node, 0] : bounds[node, 1]]
        weight = 0.0
        for member in members:
            weight += weights[member]
            value[node] += weights[member] * y[member]
        value[node] /= weight
        if len(members) < min_split:
            continue
        sums[:] = 0
        for member in members:
            run = codes[rows[member], starts[node] : starts[node] + n_tried]
            share = weights[member] / weight
            _add(run, np.float32(share), np.float32(share * (y[member] - value[node])), sums)
        best, limit[node] = _best_split(sums)
        if best < 0:
            continue
        marker[node] = starts[node] + best
        n_low = 0
        for place in range(len(members)):
            if codes[rows[members[place]], marker[node]] <= limit[node]:
                members[place], members[n_low] = members[n_low], members[place]
                n_low += 1
        first_child[node] = n_nodes
        bounds[n_nodes] = bounds[node]
        bounds[n_nodes + 1] = bounds[node]
        bounds[n_nodes, 1] = bounds[n_nodes + 1, 0] = bounds[node, 0] + n_low
        n_nodes += 2
    predicted = np.empty(len(wanted))
    for place, row in enumerate(wanted):
        node = 0
        while marker[node] >= 0:
            node = first_child[node] + (codes[row, marker[node]] > limit[node])
        predicted[place] = value[node]
    return predicted


@njit(cache=True, nogil=True, fastmath=True)
def _add(run: np.ndarray, share: np.float32, deviation: np.float32, sums: np.ndarray) -> None:
    """Per marker, the weight and the weighted deviations of the rows above each of the two limits."""
    for limit in range(2):
        shares, deviations = sums[2 * limit], sums[2 * limit + 1]
        for j in range(len(run)):
            is_above = np.float32(run[j] > limit)
            shares[j] += share * is_above
            deviations[j] += deviation * is_above


@njit(cache=True, nogil=True)
def _best_split(sums: np.ndarray) -> tuple[int, int]:
    """The marker and limit that explain most: deviations² / (share·(1 − share)). −1 if none parts the rows."""
    best, best_limit = -1, 0
    most = np.float32(1e-12)
    for limit in range(2):
        shares, deviations = sums[2 * limit], sums[2 * limit + 1]
        for j in range(len(shares)):
            balance = shares[j] * (np.float32(1) - shares[j])
            square = deviations[j] * deviations[j]
            if (square > most * balance) & (balance > np.float32(1e-4)):
                most = np.float32(1.0001) * square / balance  # Of splits that are alike but for rounding, the first.
                best, best_limit = j, limit
    return best, best_limit
