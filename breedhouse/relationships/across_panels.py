"""G among a few clones that may be typed in different panels, such as the candidates for crossing."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from breedhouse.genotypes.matrix import MIN_COMPARED, Genotypes
from breedhouse.relationships.genomic import additive
from breedhouse.relationships.panels import ExternalPanel, external_panels
from breedhouse.relationships.products import marker_products


def relationship_among(clones: Sequence[str], panel: Genotypes, others: Iterable[Genotypes] = ()) -> np.ndarray:
    """G on the markers and frequencies of the imputed training `panel`. It is NaN for a clone that no panel has there.

    Each pair is compared on the markers that both have. Filling the others with the mean would make two sibs on a
    low-density panel look unrelated.
    """
    wanted, centre = pd.Index(clones), additive(panel).centre
    own = panel.take(clones=panel.index.isin(wanted))
    holders = {str(number): other for number, other in enumerate(others) if other.index.isin(wanted).any()}
    sources = [ExternalPanel("", own.clones, np.arange(panel.n_markers), own.calls)]
    sources += external_panels(panel, holders, 0, wanted.to_numpy(object))[0]
    calls = np.zeros((panel.n_markers, len(wanted)), np.uint8)
    has, source = np.zeros((len(sources) + 1, panel.n_markers)), np.full(len(wanted), -1)
    for number, one in enumerate(sources):
        columns = wanted.get_indexer(one.clones)
        calls[np.ix_(one.shared, columns)], source[columns], has[number, one.shared] = one.calls, number, 1

    def codes(rows: slice) -> np.ndarray:
        return (calls[rows] / panel.unit - centre[rows, None]) * has[source, rows].T

    scale = (has * centre * (1 - centre / panel.ploidy)) @ has.T
    too_few = has @ has.T < MIN_COMPARED
    scale[too_few] = np.sqrt(np.outer(scale.diagonal(), scale.diagonal()))[too_few]
    with np.errstate(invalid="ignore"):
        return marker_products(panel.n_markers, codes) / scale[np.ix_(source, source)]
