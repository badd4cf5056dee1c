"""Compiled confidence bounds of D′, and the runs of markers that could be LD blocks."""

import numpy as np
from numba import njit

from breedhouse.genotypes.bits_kernel import ones

STEPS = 100
"""D′ is taken in hundredths, and so are its bounds."""
TAIL = 0.05
NEGLIGIBLE = 1e-100
"""A likelihood ratio is held above this, since the processor is slow with the very smallest numbers."""
_ROW = 128
"""Room for the steps and a few more, so that the vector loops have no remainder."""
SCRATCH = 6 * _ROW
_REMEMBERED = 1 << 13
"""Markers in full LD repeat each other's counts, so the bounds of this many recent counts are kept."""


@njit(cache=True, nogil=True)
def _haplotypes(planes: np.ndarray, a: int, b: int) -> tuple[float, float, float, float, float]:
    """The counts of haplotypes 00, 01, 10 and 11 whose phase is plain, and of double heterozygotes."""
    n00 = n01 = n10 = n11 = unphased = 0
    for word in range(planes.shape[2]):
        a0, a1, a2 = planes[a, 0, word], planes[a, 1, word], planes[a, 2, word]
        b0, b1, b2 = planes[b, 0, word], planes[b, 1, word], planes[b, 2, word]
        n00 += ones(a0 & b0) + ones(a0 & (b0 | b1) | a1 & b0)
        n01 += ones(a0 & b2) + ones(a0 & (b2 | b1) | a1 & b2)
        n10 += ones(a2 & b0) + ones(a2 & (b0 | b1) | a1 & b0)
        n11 += ones(a2 & b2) + ones(a2 & (b2 | b1) | a1 & b2)
        unphased += ones(a1 & b1)
    return float(n00), float(n01), float(n10), float(n11), float(unphased)


@njit(cache=True, nogil=True, inline="always")
def _chances(p: float, q: float, f00: float) -> tuple[float, float, float, float, float]:
    """Of each kind that `_haplotypes` counts. `p` and `q` are the two markers' frequencies of allele 0."""
    f01, f10, f11 = max(p - f00, 1e-10), max(q - f00, 1e-10), max(1 - p - q + f00, 1e-10)
    f00 = max(f00, 1e-10)
    return f00, f01, f10, f11, f00 * f11 + f01 * f10


@njit(cache=True, nogil=True, error_model="numpy")
def _log_ratio(counts: tuple, p: float, q: float, f00: float, other_f00: float) -> float:
    """The logarithm of the likelihood at `f00` over that at the other."""
    chances, others = _chances(p, q, f00), _chances(p, q, other_f00)
    total = 0.0
    for kind in range(5):
        if counts[kind]:
            total += counts[kind] * np.log(chances[kind] / others[kind])
    return total


@njit(cache=True, nogil=True)
def _peaks(counts: tuple, total: float) -> tuple[float, float]:
    """The lowest and the highest f00 at which the likelihood can peak: the outer roots of Hill's (1974) cubic."""
    f00, f01, f10, f11, h = (
        counts[0] / total,
        counts[1] / total,
        counts[2] / total,
        counts[3] / total,
        counts[4] / total,
    )
    # x is the part of h that is in the phase 00/11: x³ + ax² + bx + c = 0.
    a = (f00 + f11 - f01 - f10 - 3 * h) / 2
    b = (f00 * f11 + f01 * f10 + h * (f01 + f10 - f00 - f11 + h)) / 2
    c = -h * f00 * f11 / 2
    q, r = (a * a - 3 * b) / 9, (2 * a**3 - 9 * a * b + 27 * c) / 54
    if r * r < q**3 * (1 + 1e-9):
        angle = np.arccos(min(1.0, max(-1.0, r / np.sqrt(q**3))))
        low, high = -2 * np.sqrt(q) * np.cos(angle / 3), -2 * np.sqrt(q) * np.cos((angle + 2 * np.pi) / 3)
    else:
        u = -np.sign(r) * np.cbrt(abs(r) + np.sqrt(max(r * r - q**3, 0.0)))
        low = high = u + q / u if u else 0.0
    return f00 + min(max(low - a / 3, 0.0), h), f00 + min(max(high - a / 3, 0.0), h)


@njit(cache=True, nogil=True, error_model="numpy")
def _fill_surface(counts: tuple, p: float, q: float, step: float, best: float, scratch: np.ndarray) -> None:
    """Into the first row of `scratch`, the likelihood at each step of D′ over that at the `best` f00.

    It is a product of whole powers. Squaring and multiplying all steps at once is many times faster than logarithms.
    """
    at_best = _chances(p, q, best)
    for i in range(_ROW):
        chances = _chances(p, q, p * q + step * min(i, STEPS))
        for kind in range(5):
            scratch[(1 + kind) * _ROW + i] = chances[kind] * (1 / at_best[kind])
        scratch[i] = 1
    bit = 1
    while 2 * bit <= max(counts):
        bit *= 2
    while bit:
        for i in range(_ROW):
            value = max(scratch[i], NEGLIGIBLE) ** 2
            for kind in range(5):
                factor = scratch[(1 + kind) * _ROW + i]
                value *= factor if int(counts[kind]) & bit else 1.0
            scratch[i] = value
        bit //= 2


@njit(cache=True, nogil=True)
def d_prime_bounds(counts: tuple, recombined: int, scratch: np.ndarray) -> tuple[int, int]:
    """The 5 % and 95 % points of the likelihood of |D′| (Wall and Pritchard 2003), rounded outwards.

    Where the upper one is surely below `recombined`, both are given as 0. A pair that does not vary has (0, STEPS).
    `scratch` has the length `SCRATCH`.
    """
    n00, n01, n10, n11, unphased = counts
    total = n00 + n01 + n10 + n11 + 2 * unphased
    if not (0 < n00 + n01 + unphased < total and 0 < n00 + n10 + unphased < total):
        return 0, STEPS
    p, q = (n00 + n01 + unphased) / total, (n00 + n10 + unphased) / total
    low, high = _peaks(counts, total)
    best = high if high == low or _log_ratio(counts, p, q, high, low) > 0 else low
    if best >= p * q:
        step, furthest = (min(p, q) - p * q) / STEPS, high
    else:
        step, furthest = (max(0.0, p + q - 1) - p * q) / STEPS, low
    # Beyond its last peak the likelihood only falls, which settles most pairs in two evaluations.
    if (furthest - p * q) / step < recombined - 1:
        near_peak, at_limit = p * q + step * np.rint((best - p * q) / step), p * q + step * (recombined - 1)
        if _log_ratio(counts, p, q, at_limit, near_peak) < np.log(TAIL / (STEPS + 2 - recombined)):
            return 0, 0
    _fill_surface(counts, p, q, step, best, scratch)
    surface = scratch[: STEPS + 1]
    tail = TAIL * surface.sum()
    if tail < NEGLIGIBLE:  # With very many clones the peak can fall between two steps.
        surface[int(np.rint((best - p * q) / step))] = 1
        tail = TAIL
    lower, mass = 0, surface[0]
    while mass <= tail:
        lower += 1
        mass += surface[lower]
    upper, mass = STEPS, surface[STEPS]
    while mass <= tail:
        upper -= 1
        mass += surface[upper]
    return max(lower - 1, 0), min(upper + 1, STEPS)


@njit(cache=True, nogil=True)
def candidate_runs(
    planes: np.ndarray, pos: np.ndarray, max_bp: int, strong_low: int, strong_high: int, recombined: int, share: float
) -> np.ndarray:
    """(first, last) of each run of one chromosome's markers that passes Gabriel's test.

    `planes` is markers × dosage × words, with a bit per clone. A marker is given up as a first one, and its pairs
    are no longer judged, once its run would fail even if all pairs still to come were strong.
    """
    # Per first marker, its run's pairs so far: strong by the rule for short runs, strong, and recombined.
    inside = np.zeros((len(pos), 3), np.int64)
    scratch, added = np.zeros(SCRATCH), np.zeros(3, np.int64)
    recent = np.zeros((_REMEMBERED, 7))
    runs = []
    earliest = beyond = 0
    for last in range(len(pos)):
        while earliest < last:
            while beyond < len(pos) and pos[beyond] - pos[earliest] <= max_bp:
                beyond += 1
            to_come = (beyond - last) * (beyond + last - 1 - 2 * earliest) // 2
            at_best = max(inside[earliest, 0], inside[earliest, 1]) + to_come
            if beyond > last and at_best >= share * (at_best + inside[earliest, 2]):
                break
            earliest += 1
        added[0] = added[1] = added[2] = 0
        for first in range(last - 1, earliest - 1, -1):
            span, size = pos[last] - pos[first], last - first + 1
            counts, mixed, is_known = _haplotypes(planes, first, last), 0, True
            for count in counts:
                mixed = 389 * mixed + int(count)
            slot = mixed % _REMEMBERED
            for kind in range(5):
                is_known &= recent[slot, kind] == counts[kind]
                recent[slot, kind] = counts[kind]
            if not (is_known and mixed):
                recent[slot, 5], recent[slot, 6] = d_prime_bounds(counts, recombined, scratch)
            low, high = recent[slot, 5], recent[slot, 6]
            added[0] += high >= strong_high and low > 50
            added[1] += high >= strong_high and low > strong_low
            added[2] += high < recombined
            for kind in range(3):
                inside[first, kind] += added[kind]
            if high < strong_high or low < strong_low:
                continue
            if size == 2:
                passes = span <= 20_000 and low > 80
            else:
                strong = inside[first, 0 if size < 5 else 1]
                informative = strong + inside[first, 2]
                enough = informative >= 3 and span <= 30_000 if size == 3 else informative >= 6
                passes = enough and strong > share * informative + 1e-9
            if passes:
                runs.append((first, last))
    found = np.empty((len(runs), 2), np.int64)
    for row, (first, last) in enumerate(runs):
        found[row, 0], found[row, 1] = first, last
    return found


@njit(cache=True, nogil=True)
def free_runs(runs: np.ndarray, n_markers: int) -> np.ndarray:
    """Which of the runs, taken in turn, overlap none that was taken before."""
    is_taken = np.zeros(n_markers, np.bool_)
    is_free = np.zeros(len(runs), np.bool_)
    for row in range(len(runs)):
        own = is_taken[runs[row, 0] : runs[row, 1] + 1]
        if not own.any():
            own[:] = True
            is_free[row] = True
    return is_free
