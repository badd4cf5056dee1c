"""The genomic relationship among a few candidates, who may be typed in other panels than the training set's."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from breedhouse.genotypes.kinship import additive
from breedhouse.genotypes.match import match_markers
from breedhouse.genotypes.matrix import MIN_COMPARED, Genotypes
from breedhouse.parallel import spans

MARKER_BLOCK = 2048


def relationship_among(clones: Sequence[str], panel: Genotypes, others: Iterable[Genotypes] = ()) -> np.ndarray:
    """G on the markers and frequencies of the imputed training `panel`.

    Each pair is compared on the markers that both have. Filling the others with the mean would make two sibs on a
    low-density panel look unrelated.
    """
    wanted, centre = pd.Index(clones), additive(panel).centre
    calls = np.zeros((panel.n_markers, len(wanted)), np.uint8)
    typed, source = [np.ones(panel.n_markers)], np.full(len(wanted), -1)
    at = panel.index.get_indexer(wanted)
    calls[:, at >= 0], source[at >= 0] = panel.calls[:, at[at >= 0]], 0
    held = ((other, other.index.isin(wanted[at < 0])) for other in others)
    # Matched whole: a few candidates could not orient a panel without alleles.
    matched = [(other.take(clones=own), match_markers(panel, other)) for other, own in held if own.any()]
    for other, match in sorted(matched, key=lambda pair: len(pair[1].in_a)):  # The panel that shares most wins.
        columns = wanted.get_indexer(other.clones)
        calls[np.ix_(match.in_a, columns)], source[columns] = match.oriented(other), len(typed)
        typed.append(np.isin(np.arange(panel.n_markers), match.in_a).astype(float))
    if (source < 0).any():
        raise ValueError(f"no panel has {wanted[source < 0][0]}")
    has, products = np.array(typed), np.zeros((len(wanted), len(wanted)))
    for rows in spans(panel.n_markers, MARKER_BLOCK):
        centred = (calls[rows] / panel.unit - centre[rows, None]) * has[source, rows].T
        products += centred.T @ centred
    scale = (has * centre * (1 - centre / panel.ploidy)) @ has.T
    too_few = has @ has.T < MIN_COMPARED
    scale[too_few] = np.sqrt(np.outer(scale.diagonal(), scale.diagonal()))[too_few]
    return products / scale[np.ix_(source, source)]
