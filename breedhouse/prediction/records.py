"""Records, and the sums that a mixed model needs of them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from breedhouse.prediction.tridiagonal import gram


@dataclass(frozen=True)
class Records:
    """y = Xb + Zg + Wu + e, with each design matrix given as a level per record, numbered from 0 without gaps."""

    y: np.ndarray
    clone: np.ndarray
    """Positions in the panel; these may have gaps."""
    fixed: np.ndarray
    environment: np.ndarray | None = None
    weights: np.ndarray | None = None
    """Var(e) is σ²e / weight."""

    @cached_property
    def clones(self) -> np.ndarray:
        """Each position once, in order."""
        return np.flatnonzero(np.bincount(self.clone))

    @property
    def n_levels(self) -> int:
        return 0 if self.environment is None else int(self.environment.max()) + 1

    @property
    def is_replicated(self) -> bool:
        return len(self.y) > len(self.clones)

    @cached_property
    def means(self) -> np.ndarray:
        """Per fixed level. Taking them out changes no estimate, and keeps a large mean from costing precision."""
        weighted = self.y if self.weights is None else self.weights * self.y
        return np.bincount(self.fixed, weighted) / np.bincount(self.fixed, self.weights)

    def clone_columns(self) -> sparse.csr_array:
        """Z."""
        return indicators(np.searchsorted(self.clones, self.clone))

    def fixed_columns(self) -> sparse.csr_array:
        """[X y], with y less its `means`."""
        centred = sparse.csr_array((self.y - self.means[self.fixed])[:, None])
        return sparse.hstack([indicators(self.fixed), centred], format="csr")


@dataclass(frozen=True)
class Sums:
    """Records collapsed to a row per clone: `by_clone` = `root`·g + noise, for each column of C = [W X y].

    With N the clones' weights, `root` is N^½ and `by_clone` is N^-½ Z′C.
    """

    records: Records
    root: np.ndarray
    by_clone: np.ndarray
    within: np.ndarray
    """The part of C′C that the clones' rows do not hold."""
    noise: np.ndarray | None = None
    """The covariance of the noise over σ²e, in its lower triangle. None for I."""

    @classmethod
    def of(cls, records: Records) -> "Sums":
        weights = np.ones(len(records.y)) if records.weights is None else records.weights
        levels = [] if records.environment is None else [indicators(records.environment)]
        design = sparse.hstack([*levels, records.fixed_columns()], format="csr")
        weighted, z = sparse.diags_array(weights) @ design, records.clone_columns()
        root = np.sqrt(weights @ z)
        by_clone = (z.T @ weighted).toarray(order="C") / root[:, None]
        return cls(records, root, by_clone, (design.T @ weighted).toarray() - gram(by_clone))

    @property
    def n_levels(self) -> int:
        """The columns of W in C."""
        return len(self.within) - len(self.records.means) - 1

    @cached_property
    def total(self) -> np.ndarray:
        """C′C."""
        return self.within + gram(self.by_clone)

    def with_clone_term(self, ratio: float) -> tuple["Sums", float]:
        """The sums once an independent effect per clone, of variance `ratio`·σ²e, has joined the noise.

        The second value is to be added to any deviance that is computed from them.
        """
        kept = 1 / np.sqrt(1 + ratio * self.root**2)
        scaled = replace(self, root=self.root * kept, by_clone=self.by_clone * kept[:, None])
        return scaled, float(-2 * np.log(kept).sum())


def indicators(levels: np.ndarray) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(levels)), levels, np.arange(len(levels) + 1)))
