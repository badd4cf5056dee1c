"""Stands in for the second fit that a landed panel with few of the markers gets.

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
from breedhouse.merit.markers import Markers
from breedhouse.parallel import spans

MAX_DONORS = 2048
RIDGE = 0.4
"""λ, as a share of the mean diagonal."""
AT_ONCE = 1024


def filled_by_regression(tested: Markers, seedlings: Markers) -> Markers:
    """The seedlings all lack the same markers."""
    donors = tested.of(np.sort(np.random.default_rng(0).permutation(len(tested.clones))[:MAX_DONORS]))
    is_typed = seedlings.calls[:, 0] <= FULL
    shared, absent = np.flatnonzero(is_typed), np.flatnonzero(~is_typed)
    theirs, own = donors.at(shared), seedlings.at(shared)
    among = np.zeros((len(donors.clones), len(donors.clones)))
    links = np.zeros((len(donors.clones), len(own.clones)))
    for rows in spans(len(shared), AT_ONCE):
        codes = theirs.additive(rows)
        among += codes.T @ codes
        links += codes.T @ own.additive(rows)
    among.flat[:: len(among) + 1] += RIDGE * (among.diagonal().mean() or 1.0)
    weights = linalg.solve(among, links, assume_a="pos").astype(np.float32)
    calls = seedlings.calls.copy()
    for part in spans(len(absent), AT_ONCE):
        lacking = absent[part]
        dosages = donors.additive(lacking) @ weights + tested.centre[lacking, None].astype(np.float32)
        calls[lacking] = np.rint(dosages.clip(0, tested.ploidy) * unit_of(tested.ploidy))
    return replace(seedlings, calls=calls)
