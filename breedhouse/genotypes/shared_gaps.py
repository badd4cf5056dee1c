"""Tells the gaps that a whole family or batch shares from the calls that the laboratory lost.

Shared gaps say nothing about the quality of a marker or a clone. They have two causes. A batch was typed for fewer
markers, and then its gaps can be imputed from linked markers. Or each family's fixed markers were removed, and then
imputing from other families would invent segregation.
"""

from dataclasses import replace

import numpy as np

from breedhouse.genotypes.bits import count, pack
from breedhouse.genotypes.matrix import FIXED_IN_FAMILY, FULL, MISSING, NOT_TYPED, Genotypes

MIN_GROUP = 20
MIN_SHARED = 10
"""A group lacks at least this many markers, and at least 2 % of them."""
MAX_COMPARED = 2048
"""Groups are found on this many markers, evenly spread."""
MAX_FAILURES = 100
"""The search ends when this many clones in a row belong to no group."""


def mark_shared_gaps(genotypes: Genotypes) -> Genotypes:
    """Where a whole group lacks a marker, `MISSING` becomes `FIXED_IN_FAMILY` or `NOT_TYPED`.

    A marker with fewer than `MIN_GROUP` calls is left as it is. Without groups, the calls are not copied.
    """
    groups = _groups(genotypes.calls)
    if not groups:
        return genotypes
    calls, has_calls = genotypes.calls.copy(), genotypes.counts()[0] >= MIN_GROUP
    segregates = [_segregates_everywhere(genotypes.take(clones=group)) for group in groups]
    for group, is_family in zip(groups, segregates, strict=True):
        lacked = np.flatnonzero(has_calls & (calls.take(group, axis=1).min(axis=1) > FULL))
        # A single such group may be a batch on a small array, whose markers were chosen for being common.
        calls[np.ix_(lacked, group)] = FIXED_IN_FAMILY if is_family and sum(segregates) > 1 else NOT_TYPED
    return replace(genotypes, calls=calls)


def _groups(calls: np.ndarray) -> list[np.ndarray]:
    """Sets of `MIN_GROUP` or more clones that all lack the same markers, which other clones have."""
    compared = calls[:: 1 + len(calls) // MAX_COMPARED]
    gaps = pack(np.ascontiguousarray((compared == MISSING).T))
    n_gaps, least = count(gaps), max(MIN_SHARED, len(compared) // 50)
    is_free, groups, failures = n_gaps >= least, [], 0
    for clone in np.random.default_rng(0).permutation(np.flatnonzero(is_free)):
        if not is_free[clone]:
            continue
        if failures == MAX_FAILURES or is_free.sum() < MIN_GROUP:
            break
        n_both = count(gaps & gaps[clone])
        likeness = np.where(is_free, n_both / (n_gaps + n_gaps[clone] - n_both), -1)
        shared = np.bitwise_and.reduce(gaps[np.argsort(-likeness, kind="stable")[:MIN_GROUP]])
        n_shared, n_lacked = count(shared), count(gaps & shared)
        # A clone that also lacks most other markers belongs to a batch with still fewer, or has failed.
        is_member = is_free & (n_lacked >= 0.99 * n_shared) & (2 * (n_gaps - n_lacked) <= len(compared) - n_shared)
        others = n_lacked[n_lacked < 0.99 * n_shared]
        if n_shared >= least and is_member.sum() >= MIN_GROUP and others.sum() < 0.8 * n_shared * len(others):
            groups.append(np.flatnonzero(is_member))
            is_free, failures = is_free & ~is_member, 0
        else:
            failures += 1
    return groups


def _segregates_everywhere(group: Genotypes) -> bool:
    """Whether hardly any marker that the group has is fixed or rare in it. In a family, about half would be."""
    maf = group.maf()
    return bool(np.sum(maf < 0.1) < 0.1 * np.sum(maf >= 0))
