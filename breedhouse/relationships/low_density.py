"""Codes at markers that some clones' panel lacks, from those that it has.

With M the tested clones' additive codes, s the markers that the seedlings have and z their codes there, every other
marker takes its ridge regression on those, in the dual form:

    ẑ = M·(Mₛ′Mₛ + λI)⁻¹·Mₛ′zₛ

A value that is linear in the markers is then the regression of the tested clones' values on the markers s.
"""

from dataclasses import replace

import numpy as np
from scipy import linalg

from breedhouse.genotypes.matrix import FULL
from breedhouse.genotypes.ploidy import unit_of
from breedhouse.parallel import spans
from breedhouse.relationships.markers import Markers
from breedhouse.relationships.products import marker_products

MAX_DONORS = 2048
RIDGE = 0.4
"""λ, as a share of the mean diagonal."""
AT_ONCE = 1024
PROXIES = 20
PROXY_RIDGE = 0.05


def with_sparse_clones_filled(tested: Markers, clones: Markers, least_coverage: float) -> Markers:
    """The clones that have less than this share of the markers get the others by `filled_by_regression`."""
    donors = tested.of(np.flatnonzero(tested.coverage == tested.coverage.max()))
    is_sparse = clones.coverage < min(least_coverage, tested.coverage.max())
    if not is_sparse.any():
        return clones
    calls = clones.calls.copy()
    for coverage in np.unique(clones.coverage[is_sparse]):
        group = np.flatnonzero(clones.coverage == coverage)
        calls[:, group] = filled_by_regression(donors, clones.of(group)).calls
    return replace(clones, calls=calls)


def filled_by_regression(tested: Markers, seedlings: Markers) -> Markers:
    """The seedlings all lack the same markers."""
    donors = _donors(tested, np.arange(len(tested.clones)))
    is_typed = seedlings.calls[:, 0] <= FULL
    shared, absent = np.flatnonzero(is_typed), np.flatnonzero(~is_typed)
    theirs, own = donors.at(shared), seedlings.at(shared)
    among = marker_products(len(shared), theirs.additive)
    links = marker_products(len(shared), theirs.additive, own.additive)
    among.flat[:: len(among) + 1] += RIDGE * (among.diagonal().mean() or 1.0)
    weights = linalg.solve(among, links, assume_a="pos").astype(np.float32)
    calls = seedlings.calls.copy()
    for part in spans(len(absent), AT_ONCE):
        lacking = absent[part]
        dosages = donors.additive(lacking) @ weights + tested.centre[lacking, None].astype(np.float32)
        calls[lacking] = np.rint(dosages.clip(0, tested.ploidy) * unit_of(tested.ploidy))
    return replace(seedlings, calls=calls)


def locus_codes(tested: Markers, clones: Markers, loci: np.ndarray) -> np.ndarray:
    """Additive codes, loci × clones. A clone that lacks a locus takes its regression on the markers most like it.

    To count a large locus as the mean would lose all of its effect: the other markers' term has given that up.
    """
    codes = clones.additive(loci) * np.sqrt(clones.coverage).astype(np.float32)
    is_lacking = clones.lacks(loci)
    for coverage in np.unique(clones.coverage[is_lacking]):
        group = np.flatnonzero(is_lacking & (clones.coverage == coverage))
        own = clones.of(group)
        donors = _donors(tested, np.flatnonzero(tested.coverage == 1))
        shared = np.flatnonzero(own.calls.max(axis=1) <= FULL)
        for row in np.flatnonzero(own.calls[loci].max(axis=1) > FULL):
            codes[row, group] = _by_proxies(donors, own, shared, loci[row])
    return codes


def _by_proxies(donors: Markers, clones: Markers, shared: np.ndarray, locus: int) -> np.ndarray:
    if not len(donors.clones) or not len(shared):
        return np.zeros(len(clones.clones))
    wanted = donors.additive(np.array([locus]))[0]
    likeness = np.empty(len(shared))
    for part in spans(len(shared), AT_ONCE):
        codes = donors.additive(shared[part])
        likeness[part] = np.abs(codes @ wanted) / np.linalg.norm(codes, axis=1).clip(1e-3)
    proxies = shared[np.argsort(-likeness.round(3), kind="stable")[:PROXIES]]
    theirs = donors.additive(proxies).astype(float)
    among = theirs @ theirs.T
    among.flat[:: len(among) + 1] += PROXY_RIDGE * (among.diagonal().mean() or 1.0)
    slopes = linalg.solve(among, theirs @ wanted, assume_a="pos")
    return slopes @ clones.additive(proxies) * np.sqrt(clones.coverage)


def _donors(tested: Markers, columns: np.ndarray) -> Markers:
    return tested.of(np.sort(np.random.default_rng(0).permutation(columns)[:MAX_DONORS]))
