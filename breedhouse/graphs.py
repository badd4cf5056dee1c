"""Groups of things that links join: duplicates, copies of a plot or a scan, and tags that are one base apart."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components


def linked_groups(n_items: int, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """A number per item, shared by all that a chain of links joins. Link i joins `first[i]` and `second[i]`."""
    links = coo_array((np.ones(len(first), bool), (first, second)), shape=(n_items, n_items))
    return connected_components(links, directed=False)[1]


def cycles(n_items: int, start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """A number per item, shared by all that lead to each other. Link i leads from `start[i]` to `end[i]`."""
    links = coo_array((np.ones(len(start), bool), (start, end)), shape=(n_items, n_items))
    return connected_components(links, connection="strong")[1]
