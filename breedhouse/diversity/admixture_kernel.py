"""The compiled passes over the calls that the admixture model needs. Their inner loops run over the clones."""

import numpy as np
from numba import njit

GAP = 3
"""Calls are 0, 1, 2 or this."""
_ZERO, _ONE, _TWO = np.float32(0), np.float32(1), np.float32(2)


@njit(cache=True, nogil=True)
def _aligned(n_rows: int, n: int) -> np.ndarray:
    """Zeros whose rows start on cache lines. A vector that lies across two lines takes twice as long to load."""
    room = np.zeros(n_rows * n + 16, np.float32)
    start = (64 - np.int64(room.ctypes.data) % 64) // 4
    return room[start : start + n_rows * n].reshape(n_rows, n)


@njit(cache=True, nogil=True)
def _aligned_copy(q: np.ndarray) -> np.ndarray:
    copy = _aligned(len(q), q.shape[1])
    for k in range(len(q)):
        for i in range(q.shape[1]):
            copy[k, i] = q[k, i]
    return copy


@njit(cache=True, nogil=True, fastmath=True, inline="always")
def _expect(f: np.ndarray, q: np.ndarray, marker: int, h: np.ndarray) -> None:
    """Each clone's own allele frequency at one marker."""
    in_fours = len(q) // 4 * 4
    for i in range(len(h)):
        h[i] = _ZERO
    for k in range(0, in_fours, 4):
        f0, f1, f2, f3 = f[marker, k], f[marker, k + 1], f[marker, k + 2], f[marker, k + 3]
        q0, q1, q2, q3 = q[k], q[k + 1], q[k + 2], q[k + 3]
        for i in range(len(h)):
            h[i] += f0 * q0[i] + f1 * q1[i] + f2 * q2[i] + f3 * q3[i]
    for k in range(in_fours, len(q)):
        f0, q0 = f[marker, k], q[k]
        for i in range(len(h)):
            h[i] += f0 * q0[i]


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def em_pass(calls: np.ndarray, f: np.ndarray, q: np.ndarray, new_f: np.ndarray) -> np.ndarray:
    """One EM step. Fills `new_f`, and returns the likelihood's gradient in `q`, by which EM multiplies it.

    For a dosage g, b = (2 − g) / (1 − h) and d = g / h − b. Markers go four at a time, so that a component's
    proportions and gradient are fetched once for all four. The last is repeated with no weight to fill its four.
    """
    n, last = calls.shape[1], len(calls) - 1
    q, h, b, d = _aligned_copy(q), _aligned(1, n)[0], _aligned(4, n), _aligned(4, n)
    b0, b1, b2, b3 = b[0], b[1], b[2], b[3]
    d0, d1, d2, d3 = d[0], d[1], d[2], d[3]
    gradient, sum_of_b = _aligned(len(q), n), _aligned(1, n)[0]
    for first in range(0, len(calls), 4):
        for j in range(4):
            marker, counts = min(first + j, last), _ONE if first + j <= last else _ZERO
            _expect(f, q, marker, h)
            row, own_b, own_d = calls[marker], b[j], d[j]
            for i in range(n):
                weight = (counts if row[i] != GAP else _ZERO) / (h[i] * (_ONE - h[i]))
                dosage = np.float32(row[i])
                own_b[i] = (_TWO - dosage) * h[i] * weight
                own_d[i] = (dosage - _TWO * h[i]) * weight
        for i in range(n):
            sum_of_b[i] += b0[i] + b1[i] + b2[i] + b3[i]
        m0, m1, m2, m3 = first, min(first + 1, last), min(first + 2, last), min(first + 3, last)
        for k in range(len(q)):
            f0, f1, f2, f3 = f[m0, k], f[m1, k], f[m2, k], f[m3, k]
            own_q, own_gradient = q[k], gradient[k]
            s0 = s1 = s2 = s3 = t0 = t1 = t2 = t3 = _ZERO
            for i in range(n):
                x = own_q[i]
                s0, s1, s2, s3 = s0 + d0[i] * x, s1 + d1[i] * x, s2 + d2[i] * x, s3 + d3[i] * x
                t0, t1, t2, t3 = t0 + b0[i] * x, t1 + b1[i] * x, t2 + b2[i] * x, t3 + b3[i] * x
                own_gradient[i] += f0 * d0[i] + f1 * d1[i] + f2 * d2[i] + f3 * d3[i]
            # Backwards, so that the last marker's own value is written after those of its repeats.
            new_f[m3, k] = _share(f3, s3 + t3, t3)
            new_f[m2, k] = _share(f2, s2 + t2, t2)
            new_f[m1, k] = _share(f1, s1 + t1, t1)
            new_f[m0, k] = _share(f0, s0 + t0, t0)
    for k in range(len(q)):
        for i in range(n):
            gradient[k, i] += sum_of_b[i]
    return gradient


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy", inline="always")
def _share(f: np.floating, a: np.floating, b: np.floating) -> np.floating:
    total = f * a + (_ONE - f) * b
    return f * a / total if total > 0 else f


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def log_likelihood(calls: np.ndarray, f: np.ndarray, q: np.ndarray) -> float:
    """Without the binomial coefficients. Probabilities are multiplied up, so that few logarithms are taken."""
    n = calls.shape[1]
    q, h, products, total = _aligned_copy(q), _aligned(1, n)[0], np.ones(n), 0.0
    for marker in range(len(calls)):
        _expect(f, q, marker, h)
        row = calls[marker]
        for i in range(n):
            both = (h[i] if row[i] > 0 else _ONE - h[i]) * (h[i] if row[i] > 1 else _ONE - h[i])
            products[i] *= both if row[i] != GAP else _ONE
        if marker % 24 == 23 or marker == len(calls) - 1:  # Each factor is above 1e-12.
            for i in range(n):
                total += np.log(products[i])
                products[i] = 1
    return total
