"""Cuts tables into chunks, so that the browser opens one small chunk for one clone or one trial."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from breedhouse.reports.packing import Columns
from breedhouse.reports.page import Data

ROWS_PER_SHARD = 8000
DIGITS = 5


def sharded(
    name: str, directory: pd.DataFrame, key: Sequence[str], frames: Mapping[str, pd.DataFrame]
) -> Iterator[Data]:
    """`directory` has a row per subject, which `key` names in it and in each frame. `shards.js` reads them back.

    The chunk `name` is the directory with each subject's `shard`. In the shards, the key gives way to `at`: the
    subject's place in the directory. A subject's rows keep their order.
    """
    placed = {}
    for label, rows in frames.items():
        rows = rows.drop(columns=list(key)).assign(at=places_in(directory, rows, key))
        placed[label] = rows[rows["at"] >= 0].sort_values("at", kind="stable")
    sizes = np.sum([np.bincount(rows["at"], minlength=len(directory)) for rows in placed.values()], axis=0)
    _, starts, shards = np.unique((sizes.cumsum() - sizes) // ROWS_PER_SHARD, return_index=True, return_inverse=True)
    yield Data(name, directory.assign(shard=shards))
    edges = {label: np.searchsorted(rows["at"], [*starts, len(directory)]) for label, rows in placed.items()}
    columns = {label: Columns.of(rows, DIGITS) for label, rows in placed.items()}
    for shard in range(len(starts)):
        own = {label: whole.rows(*edges[label][shard : shard + 2]) for label, whole in columns.items()}
        yield Data(f"{name}/{shard}", own)


def places_in(directory: pd.DataFrame, rows: pd.DataFrame, key: Sequence[str]) -> np.ndarray:
    """For each of `rows`, the number of the directory's row with its key, or −1."""
    if rows.empty or directory.empty:
        return np.full(len(rows), -1)
    return pd.MultiIndex.from_frame(directory[list(key)]).get_indexer(pd.MultiIndex.from_frame(rows[list(key)]))
