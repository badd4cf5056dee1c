"""UNEAK's network filter (Lu et al. 2013): which tags are the two alleles of one SNP."""

from dataclasses import dataclass

import numpy as np

from breedhouse.gbs.tags import TagIndex, lengths_of
from breedhouse.graphs import linked_groups
from breedhouse.parallel import in_threads


@dataclass(frozen=True)
class Networks:
    is_error: np.ndarray
    """Per tag."""
    size: np.ndarray
    """Per tag, the tags in its network once the errors are gone."""
    pairs: np.ndarray
    """A row per network of two: the tag that sorts first, the other, and the offset at which they differ."""


def one_apart(tags: np.ndarray) -> np.ndarray:
    """Rows like those of `Networks.pairs`, for every two tags of one length that differ at exactly one base."""
    index, lengths = TagIndex(tags), lengths_of(tags)

    def differing_at(offset: int) -> np.ndarray:
        word, shift = offset // 32, np.uint64(62 - 2 * (offset % 32))
        bases, found = tags[:, word] >> shift & np.uint64(3), []
        for later in map(np.uint64, (1, 2, 3)):
            rows = np.flatnonzero((bases < later) & (lengths > offset))
            changed = tags.take(rows, axis=0)
            changed[:, word] ^= (bases[rows] ^ later) << shift
            others = index.rows_of(changed)
            hit = others >= 0
            found.append(np.column_stack([rows[hit], others[hit], np.full(hit.sum(), offset)]))
        return np.concatenate(found)

    return np.concatenate(in_threads(differing_at, range(64)))


def filter_networks(tags: np.ndarray, reads: np.ndarray, *, error_tolerance: float) -> Networks:
    """Drop the tags that are rare beside a neighbour. Of what stays linked, more than two are paralogues or repeats.

    An error is dropped with all of its links, or the same misreading of both alleles would pass as a second SNP.
    """
    edges = one_apart(tags)
    ends = edges[:, :2]
    is_error = np.zeros(len(tags), bool)
    is_error[ends[reads[ends] < error_tolerance * reads[ends].sum(axis=1, keepdims=True)]] = True
    edges = edges[~is_error[ends].any(axis=1)]
    network = linked_groups(len(tags), edges[:, 0], edges[:, 1])
    size = np.bincount(network)[network]
    return Networks(is_error, size, edges[size[edges[:, 0]] == 2])
