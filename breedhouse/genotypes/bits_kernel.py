"""Compiled comparisons of two rows of bit planes: distances between clones, and LD between markers."""

from typing import Any

import numpy as np
from numba import njit, types
from numba.extending import intrinsic

SCREEN_WORDS = 16
SCREEN_RISK = 1e-9
"""The chance, at one look, of dismissing a pair that is within the limit."""


def _popcount(context: Any, word: Any) -> Any:
    return types.int64(types.uint64), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


ones: Any = intrinsic(_popcount)
"""The bits that are set in a word."""


@njit(cache=True, nogil=True, inline="always")
def _differences(planes: np.ndarray, a: int, b: int, start: int, stop: int) -> tuple[int, int]:
    """The alleles by which two clones differ, and the markers called in both."""
    different = shared = 0
    for w in range(np.uint64(start), np.uint64(stop)):
        both = planes[a, 0, w] & planes[b, 0, w]
        shared += ones(both)
        different += ones((planes[a, 1, w] ^ planes[b, 1, w]) & both)
        different += ones((planes[a, 2, w] ^ planes[b, 2, w]) & both)
    for plane in range(3, planes.shape[1]):
        for w in range(np.uint64(start), np.uint64(stop)):
            different += ones((planes[a, plane, w] ^ planes[b, plane, w]) & planes[a, 0, w] & planes[b, 0, w])
    return different, shared


@njit(cache=True, nogil=True)
def compare_clone(planes: np.ndarray, clone: int, first: int, limit: float) -> tuple[np.ndarray, np.ndarray]:
    """1 − IBS to every clone from `first` on, and the markers compared. NaN where there are none.

    With markers in random order, a pair is given up, as NaN, once Hoeffding's bound puts it beyond `limit`.
    """
    ploidy = planes.shape[1] - 1
    n_words = planes.shape[2]
    step = SCREEN_WORDS if limit < 1 else n_words
    distances, compared = np.empty(len(planes) - first), np.empty(len(planes) - first, np.int64)
    for other in range(first, len(planes)):
        different = shared = 0
        distance = np.nan
        for start in range(0, n_words, step):
            more_different, more_shared = _differences(planes, clone, other, start, min(start + step, n_words))
            different, shared = different + more_different, shared + more_shared
            if shared:
                distance = different / (ploidy * shared)
                if distance > limit and 2 * shared * (distance - limit) ** 2 > -np.log(SCREEN_RISK):
                    distance = np.nan
                    break
        distances[other - first], compared[other - first] = distance, shared
    return distances, compared


@njit(cache=True, nogil=True)
def squared_distances(planes: np.ndarray, others: np.ndarray, distances: np.ndarray) -> None:
    """Σ (x − y)² between some diploid clones without gaps, as rows, and some others."""
    for b in range(len(others)):
        low, high = others[b, 1], others[b, 2]
        for a in range(len(planes)):
            own_low, own_high = planes[a, 1], planes[a, 2]
            by_one = by_two = 0
            for w in range(len(low)):
                first, second = own_low[w] ^ low[w], own_high[w] ^ high[w]
                by_one += ones(first ^ second)
                by_two += ones(first & second)
            distances[a, b] = by_one + 4 * by_two


@njit(cache=True, nogil=True, inline="always")
def _r2(planes: np.ndarray, a: int, b: int, members: np.ndarray) -> tuple[float, int]:
    """The squared correlation of dosages among the members called at both markers, and their number."""
    n = a1 = a2 = b1 = b2 = products = 0
    for w in range(len(members)):
        both = planes[a, 0, w] & planes[b, 0, w] & members[w]
        x1, x2, y1, y2 = planes[a, 1, w] & both, planes[a, 2, w] & both, planes[b, 1, w] & both, planes[b, 2, w] & both
        n, a1, a2, b1, b2 = n + ones(both), a1 + ones(x1), a2 + ones(x2), b1 + ones(y1), b2 + ones(y2)
        products += ones(x1 & y1) + ones(x1 & y2) + ones(x2 & y1) + ones(x2 & y2)
    a_sum, a_squares = a1 + a2, a1 + 3 * a2
    b_sum, b_squares = b1 + b2, b1 + 3 * b2
    for plane in range(3, planes.shape[1]):  # A dosage's square grows by 2j − 1 at plane j.
        for w in range(len(members)):
            both = planes[a, 0, w] & planes[b, 0, w] & members[w]
            x, y = planes[a, plane, w] & both, planes[b, plane, w] & both
            a_sum += ones(x)
            b_sum += ones(y)
            a_squares += (2 * plane - 1) * ones(x)
            b_squares += (2 * plane - 1) * ones(y)
            products += ones(x & y)
            for lower in range(1, plane):
                products += ones(x & planes[b, lower, w]) + ones(y & planes[a, lower, w])
    spread = float(n * a_squares - a_sum**2) * float(n * b_squares - b_sum**2)
    return (float(n * products - a_sum * b_sum) ** 2 / spread if spread > 0 else np.nan), n


@njit(cache=True, nogil=True)
def pair_r2(planes: np.ndarray, a: np.ndarray, b: np.ndarray, members: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    r2, n = np.empty(len(a)), np.empty(len(a), np.int64)
    for pair in range(len(a)):
        r2[pair], n[pair] = _r2(planes, a[pair], b[pair], members)
    return r2, n


@njit(cache=True, nogil=True)
def prune(
    planes: np.ndarray, members: np.ndarray, earliest: np.ndarray, window: int, max_r2: float, min_clones: int
) -> np.ndarray:
    """Keep each marker unless it is in LD with one of the last `window` kept, no further back than its `earliest`."""
    kept, n_kept = np.empty(len(planes), np.int64), 0
    for marker in range(len(planes)):
        is_free = True
        for back in range(n_kept - 1, max(n_kept - window, 0) - 1, -1):
            if kept[back] < earliest[marker]:
                break
            r2, n = _r2(planes, marker, kept[back], members)
            if n >= min_clones and r2 > max_r2:
                is_free = False
                break
        if is_free:
            kept[n_kept] = marker
            n_kept += 1
    return kept[:n_kept]
