"""A random forest on genotypes, compiled.

A marker has only a few possible splits, so a node needs sums and no sorting. They are taken in 16-bit integers, for
sixteen markers at once. That makes a forest cheap enough to grow in every fold; a general one is not.
"""

import numpy as np
from numba import njit

WHOLE = 30_000
"""A node's weights are scaled to this sum, and so are its positive deviations. With rounding that fits 16 bits."""
PLACES = 1023
"""The low bits of a gain, which make room for the place of its marker in the run."""


@njit(cache=True, nogil=True)
def grow(
    codes: np.ndarray,
    rows: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    starts: np.ndarray,
    n_tried: int,
    n_limits: int,
    min_split: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The arrays of a `Forest`, with a tree for each row of `weights`, which is 0 for the `rows` that it did not draw.

    Node i tries `n_tried` markers from `starts[i]` on. One with fewer than `min_split` rows is a leaf.
    """
    marker = np.full(len(starts), -1, np.int32)
    limit = np.zeros(len(starts), np.uint8)
    first_child = np.zeros(len(starts), np.int32)
    value = np.zeros(len(starts))
    first = np.empty(len(starts), np.int32)
    end = np.empty(len(starts), np.int32)
    roots = np.zeros(len(weights), np.int32)
    parts = np.zeros((2, len(rows) + 3), np.int16)
    sums = np.empty((2, n_tried), np.int16)
    n_nodes = 0
    for tree in range(len(weights)):
        order = np.flatnonzero(weights[tree])
        node = roots[tree] = n_nodes
        first[node], end[node] = 0, len(order)
        n_nodes += 1
        while node < n_nodes:
            members = order[first[node] : end[node]]
            value[node], varies = _in_integers(members, y, weights[tree], parts)
            if varies and len(members) >= min_split:
                marker[node], limit[node] = _best_split(codes, rows, members, starts[node], n_limits, parts, sums)
            n_low = _put_low_first(members, codes[:, marker[node]], rows, limit[node]) if marker[node] >= 0 else 0
            if not 0 < n_low < len(members):  # The arrays have room only for splits that part the members.
                marker[node] = -1
            else:
                middle = first[node] + n_low
                first_child[node] = n_nodes
                first[n_nodes], end[n_nodes] = first[node], middle
                first[n_nodes + 1], end[n_nodes + 1] = middle, end[node]
                n_nodes += 2
            node += 1
    return marker[:n_nodes], limit[:n_nodes], first_child[:n_nodes], value[:n_nodes], roots


@njit(cache=True, nogil=True)
def leaf_sums(
    codes: np.ndarray,
    rows: np.ndarray,
    is_asked: np.ndarray,
    marker: np.ndarray,
    limit: np.ndarray,
    first_child: np.ndarray,
    value: np.ndarray,
    roots: np.ndarray,
) -> np.ndarray:
    found = np.zeros(len(rows))
    for place, row in enumerate(rows):
        for tree in range(len(roots)):
            if not is_asked[place, tree]:
                continue
            node = np.int64(roots[tree])
            while marker[node] >= 0:
                node = np.int64(first_child[node]) + (codes[row, marker[node]] > limit[node])
            found[place] += value[node]
    return found


@njit(cache=True, nogil=True, error_model="numpy")
def _in_integers(members: np.ndarray, y: np.ndarray, weights: np.ndarray, parts: np.ndarray) -> tuple[float, bool]:
    """The mean, and whether y varies. If so, `parts` gets the weights, and weighted deviations that sum to 0."""
    weight = 0.0
    mean = 0.0
    for member in members:
        weight += weights[member]
        mean += weights[member] * y[member]
    mean /= weight
    spread = 0.0
    for member in members:
        spread += weights[member] * abs(y[member] - mean)
    if spread <= 1e-9 * weight * abs(mean):  # Below this, the error of the mean would show in the integers.
        return mean, False
    total = 0.0
    for place, member in enumerate(members):
        parts[0, place] = max(1.0, np.rint(WHOLE / weight * weights[member]))
        before = total
        # The running sum is rounded, so that rounding errors do not add up.
        total = total + 2 * WHOLE / spread * weights[member] * (y[member] - mean)
        parts[1, place] = np.rint(total) - np.rint(before)
    parts[:, len(members) : len(members) + 3] = 0
    return mean, True


@njit(cache=True, nogil=True)
def _best_split(
    codes: np.ndarray,
    rows: np.ndarray,
    members: np.ndarray,
    start: int,
    n_limits: int,
    parts: np.ndarray,
    sums: np.ndarray,
) -> tuple[int, int]:
    """The marker and the limit. The marker is −1 if none of the run parts the members."""
    total = parts[0, : len(members)].sum()
    most = PLACES
    marker, best_limit = -1, 0
    for limit in range(n_limits):
        _sum_above(codes, rows, members, start, np.int8(limit), parts, sums)
        gain = _best_gain(sums[0], sums[1], total)
        if gain > most:
            most = gain
            marker, best_limit = start + PLACES - (gain & PLACES), limit
    return marker, best_limit


@njit(cache=True, nogil=True)
def _sum_above(
    codes: np.ndarray,
    rows: np.ndarray,
    members: np.ndarray,
    start: int,
    limit: np.int8,
    parts: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Per marker of the run, the weight and the deviations of the members above the limit, four at a time."""
    weights, deviations = sums[0], sums[1]
    weights[:] = 0
    deviations[:] = 0
    last = len(members) - 1
    for place in range(0, len(members), 4):
        a = codes[rows[members[place]], start:]
        b = codes[rows[members[min(place + 1, last)]], start:]
        c = codes[rows[members[min(place + 2, last)]], start:]
        d = codes[rows[members[min(place + 3, last)]], start:]
        wa, wb, wc, wd = parts[0, place], parts[0, place + 1], parts[0, place + 2], parts[0, place + 3]
        ya, yb, yc, yd = parts[1, place], parts[1, place + 1], parts[1, place + 2], parts[1, place + 3]
        for j in range(len(weights)):
            in_a, in_b = _mask(a[j], limit), _mask(b[j], limit)
            in_c, in_d = _mask(c[j], limit), _mask(d[j], limit)
            weights[j] += (in_a & wa) + (in_b & wb) + (in_c & wc) + (in_d & wd)
            deviations[j] += (in_a & ya) + (in_b & yb) + (in_c & yc) + (in_d & yd)


@njit(cache=True, nogil=True)
def _mask(code: np.uint8, limit: np.int8) -> np.int16:
    """All ones if the code is above the limit."""
    return np.int16(np.int16(limit - code) >> 15)


@njit(cache=True, nogil=True, error_model="numpy")
def _best_gain(weights: np.ndarray, deviations: np.ndarray, total: int) -> int:
    """The largest deviations² / (weight·(total − weight)), as bits that keep its order. Of equals, the first."""
    whole = np.float32(total)
    best = np.int32(0)
    for j in range(len(weights)):
        weight, deviation = np.float32(weights[j]), np.float32(deviations[j])
        gain = deviation * deviation / (weight * (whole - weight) + np.float32(1))
        best = max(best, np.int32((np.float32(gain).view(np.int32) | PLACES) - j))
    return int(best)


@njit(cache=True, nogil=True)
def _put_low_first(members: np.ndarray, codes: np.ndarray, rows: np.ndarray, limit: int) -> int:
    """Returns the number of members that are not above the limit."""
    n_low = 0
    for place in range(len(members)):
        if codes[rows[members[place]]] <= limit:
            members[place], members[n_low] = members[n_low], members[place]
            n_low += 1
    return n_low
