"""Inbreeding from a pedigree, compiled."""

import heapq

import numpy as np
from numba import njit


@njit(cache=True, nogil=True)
def inbreeding(parents: np.ndarray, order: np.ndarray, ploidy: int) -> tuple[np.ndarray, np.ndarray]:
    """F and the Mendelian variance D of each clone, from 1 + (k − 1)F = Σ L²·D over its ancestors.

    That is Meuwissen and Luo's (1992) method. In `order`, parents come before their offspring.
    """
    size = len(order)
    place = np.argsort(order)
    f = np.zeros(size)
    mendelian = np.ones(size)
    shares = np.zeros(size)
    for clone in order:
        for parent in parents[clone]:
            if parent >= 0:
                mendelian[clone] -= (1 + f[parent]) / 4
        if parents[clone].min() < 0:
            # Only the two or more copies from the known parent can be identical by descent.
            known = max(parents[clone, 0], parents[clone, 1])
            if known >= 0:
                f[clone] = f[known] * (ploidy - 2) / (4 * (ploidy - 1))
            continue
        shares[clone] = 1.0
        waiting = [-place[clone]]
        total = 0.0
        while waiting:
            ancestor = order[-heapq.heappop(waiting)]
            for parent in parents[ancestor]:
                if parent >= 0:
                    if shares[parent] == 0:
                        heapq.heappush(waiting, -place[parent])
                    shares[parent] += shares[ancestor] / 2
            total += shares[ancestor] ** 2 * mendelian[ancestor]
            shares[ancestor] = 0.0
        f[clone] = (total - 1) / (ploidy - 1)
    return f, mendelian
