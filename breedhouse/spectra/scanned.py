"""One instrument's scans on one grid, and the plots that they belong to."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from breedhouse.graphs import linked_groups
from breedhouse.identity.duplicates import genotypes_of
from breedhouse.identity.names import name_key
from breedhouse.spectra.placing import SAMPLE

COPY_TOLERANCE = 1e-3
"""Two scans are copies if they differ by less than this share of the usual difference between scans."""
COPY_DIRECTIONS, COPY_NEIGHBOURS = 16, 32


@dataclass(frozen=True)
class Scanned:
    nm: np.ndarray
    spectra: np.ndarray
    """Scans × bands."""
    plot_of: np.ndarray
    """Each scan's row of `plots`."""
    plots: pd.DataFrame
    """`SAMPLE`, plot, clone, rep, block, `n_scans` and `is_outlier`."""
    duplicates: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=["clone_a", "clone_b"], dtype="str"))
    """Pairs of clones that their DNA shows to be one. They need not be scanned: a chain may lead through them."""

    @classmethod
    def of(cls, scans: pd.DataFrame, spectra: np.ndarray, nm: np.ndarray) -> "Scanned":
        """An outlying scan is left out, unless its plot has no other. Then the plot is an outlier."""
        is_kept = (~scans["is_outlier"] | scans.groupby(SAMPLE)["is_outlier"].transform("all")).to_numpy()
        by_plot = scans[is_kept].groupby(SAMPLE)
        plots = by_plot[["plot", "clone", "rep", "block", "is_outlier"]].first().assign(n_scans=by_plot.size())
        return cls(nm, spectra if is_kept.all() else spectra[is_kept], by_plot.ngroup().to_numpy(), plots.reset_index())

    @cached_property
    def means(self) -> np.ndarray:
        """Plots × bands."""
        shares = 1 / np.bincount(self.plot_of)[self.plot_of]
        return sparse.csr_array((shares, (self.plot_of, np.arange(len(shares))))) @ self.spectra

    @cached_property
    def groups(self) -> np.ndarray:
        """A number per plot that keeps together what must not be split: a clone, its duplicates, and copies of a scan.

        Samples without a clone go by their own name.
        """
        names = self.plots["clone"].fillna(self.plots["sample"]).map(name_key)
        named = pd.factorize(genotypes_of(names, self.duplicates.map(name_key)), sort=True)[0]
        return linked_groups(named.max() + 1, *named[self.plot_of[self.copies]].T)[named]

    @cached_property
    def copies(self) -> np.ndarray:
        """Pairs of scans of different plots that are the same but for rounding, as when a set is landed twice."""
        from scipy.spatial import KDTree

        directions = np.random.default_rng(0).normal(size=(len(self.nm), COPY_DIRECTIONS)).astype(np.float32)
        sketch = (self.spectra - self.spectra.mean(axis=0)) @ directions
        # A few neighbours link all copies of a scan, and many equal scans cannot make the pairs run away.
        limit = COPY_TOLERANCE * np.median(np.linalg.norm(sketch - np.median(sketch, axis=0), axis=1))
        _, nearest = KDTree(sketch).query(sketch, k=COPY_NEIGHBOURS, distance_upper_bound=max(limit, 1e-9))
        scan, at = np.nonzero(nearest < len(sketch))
        pairs = np.column_stack([scan, nearest[scan, at]])
        return pairs[self.plot_of[pairs[:, 0]] != self.plot_of[pairs[:, 1]]]

    def doubts(self) -> Iterator[str]:
        """What keeps the plots from being split by clone with certainty."""
        if count := self.plots["clone"].isna().sum():
            yield (
                f"{count} samples have no clone, so each counts as a clone of its own. If some are the same clone, "
                "the models will look more accurate than they are. Add a `clone` column."
            )
        if len(self.copies):
            plots = self.plot_of[self.copies]
            first, second = (f"{row.sample!r} of {row.trial}" for row in self.plots.iloc[plots[0]].itertuples())
            yield (
                f"{len(np.unique(plots))} plots have a scan that another has too, such as {first} and {second}. They "
                "are never tested against each other, but they count twice in training. Remove the copies."
            )
