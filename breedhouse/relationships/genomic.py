"""The genomic relationship G = MM′ / (k·Σpq) at ploidy k (VanRaden 2008), computed only where it is needed.

M holds each clone's covariates less their means in the training panel. With x a stored call less 100 and o the mean on
that scale, a cell of MM′ is Σxx′ − Σxo − Σx′o + Σoo. The first sum is of small integers, so float32 gives it exactly.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from breedhouse.errors import NotEnoughDataError
from breedhouse.genotypes.bits import clone_planes, count
from breedhouse.genotypes.matrix import Genotypes, row_blocks
from breedhouse.mixed import Kernel
from breedhouse.mixed.linalg import indicators, mirrored, product
from breedhouse.parallel import in_threads, spans
from breedhouse.relationships.products import marker_products

MANY_CLONES = 300
"""From so many, whole diploid calls are multiplied by counting bits. The sums are the same."""


def _unchanged(markers: np.ndarray, calls: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return markers, calls


@dataclass(frozen=True)
class Covariates:
    """The columns of M, stored as rows of calls without gaps: markers, or anything coded like them."""

    names: np.ndarray
    calls: np.ndarray
    centre: np.ndarray
    """The training panel's mean of each, as a dosage."""
    scale: float
    """What MM′ is divided by."""
    recode: Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]] = _unchanged
    """From other clones' calls at some rows of the training genotypes, to the covariates they have and their calls."""
    unit: int = 100
    """The call that stands for 1."""

    def centred(self, rows: slice = slice(None), clones: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Part of M′, as floats."""
        centred = self.calls[rows][:, clones] / self.unit
        centred -= self.centre[rows, None]
        return centred

    def of_clones(self, clones: np.ndarray) -> "Covariates":
        """At some sorted positions. The means stay those of the whole panel."""
        return self if len(clones) == self.calls.shape[1] else replace(self, calls=self.calls.take(clones, axis=1))


def additive(genotypes: Genotypes) -> Covariates:
    """Dosages, centred on the panel's own frequencies."""
    ploidy = genotypes.ploidy
    unit = genotypes.unit
    p = genotypes.calls.sum(axis=1, dtype=np.uint32) / (ploidy * unit * max(1, genotypes.n_clones))
    if not (scale := float(ploidy * np.sum(p * (1 - p)))):
        raise NotEnoughDataError("No marker that varies passed quality control.")
    return Covariates(genotypes.markers["marker"].to_numpy(object), genotypes.calls, ploidy * p, scale, unit=unit)


class Kinship(Kernel):
    """G among the clones of `covariates`."""

    def __init__(self, covariates: Covariates) -> None:
        self.covariates = covariates

    @property
    def n_levels(self) -> int:
        return self.covariates.calls.shape[1]

    @property
    def n_covariates(self) -> int:
        """Those that the clones have."""
        return len(self.covariates.names)

    @property
    def rank(self) -> int:
        return len(self.covariates.names)

    @property
    def diagonal(self) -> np.ndarray:
        squares, shifts = self._moments
        return np.maximum(squares - 2 * shifts + np.sum(self._offset**2), 0) / self._divisor

    def block(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        block = self.matrix[rows]
        return block if np.array_equal(columns, np.arange(block.shape[1])) else block.take(columns, axis=1)

    def among(self, levels: np.ndarray) -> np.ndarray:
        return self.matrix if np.array_equal(levels, np.arange(self.n_levels)) else self.block(levels, levels)

    def factor(self, levels: np.ndarray) -> np.ndarray:
        factor = self.covariates.centred(clones=levels)
        factor /= np.sqrt(self.covariates.scale)
        return factor

    def times(self, values: np.ndarray, levels: np.ndarray) -> np.ndarray:
        if 2 * self.rank < len(levels):
            return super().times(values, levels)
        return product(self.matrix, indicators(levels, self.matrix.shape[1]).T @ values)

    def covariate_effects(self, clones: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """M′·weights / scale: the effects m for which M·m = G·weights."""
        calls, spread = self.covariates.calls, np.bincount(clones, weights, self.n_levels)
        sums = np.concatenate([np.einsum("ij,j->i", calls[rows], spread) for rows in row_blocks(calls)])
        return (sums / self.covariates.unit - self.covariates.centre * weights.sum()) / self.covariates.scale

    @cached_property
    def matrix(self) -> np.ndarray:
        calls = self.covariates.calls
        if self.n_levels >= MANY_CLONES and _are_whole(calls):
            products = _products_of_whole_calls(clone_planes(calls, 2), len(calls))
        else:
            products = marker_products(self.n_covariates, lambda rows: _shifted(calls[rows]))
        return self._centred(products, self._moments[1])

    def _centred(self, products: np.ndarray, column_shifts: np.ndarray) -> np.ndarray:
        products -= self._moments[1][:, None]
        products -= column_shifts - np.sum(self._offset**2)
        products /= self._divisor
        return products

    @property
    def _divisor(self) -> float:
        return self.covariates.unit**2 * self.covariates.scale

    @cached_property
    def _offset(self) -> np.ndarray:
        return self.covariates.unit * self.covariates.centre - 100

    @cached_property
    def _moments(self) -> tuple[np.ndarray, np.ndarray]:
        """Per clone, Σxx and Σxo."""
        from breedhouse.relationships.genomic_kernel import moments  # Late: it loads the compiler.

        return moments(self.covariates.calls, self._offset)


class CrossKinship(Kinship):
    """G between other clones, as rows, and those of `trained`.

    They are some `columns` of `calls`, which holds some `rows` of the covariates. The rest count as the training mean.
    """

    def __init__(self, trained: Covariates, rows: np.ndarray, calls: np.ndarray, columns: np.ndarray) -> None:
        super().__init__(replace(trained, names=trained.names[rows], calls=calls, centre=trained.centre[rows]))
        self._trained = trained
        self._rows = rows
        self._columns = columns

    @property
    def n_levels(self) -> int:
        return len(self._columns)

    @property
    def rank(self) -> int:
        return len(self._trained.names)

    def factor(self, levels: np.ndarray) -> np.ndarray:
        factor = np.zeros((self.rank, len(levels)))
        factor[self._rows] = super().factor(self._columns[levels])
        return factor

    def factor_of_columns(self, levels: np.ndarray) -> np.ndarray:
        return Kinship(self._trained).factor(levels)

    @cached_property
    def matrix(self) -> np.ndarray:
        from breedhouse.relationships.genomic_kernel import moments  # Late: it loads the compiler.

        calls, trained, rows = self.covariates.calls, self._trained.calls, self._rows
        if trained.shape[1] >= MANY_CLONES and _are_whole(calls) and _are_whole(trained):
            planes = clone_planes(calls, 2)[self._columns]
            products = _products_of_whole_calls(planes, len(rows), clone_planes(trained, 2, rows))
        else:
            products = marker_products(
                len(rows),
                lambda part: _shifted(calls[part].take(self._columns, axis=1)),
                lambda part: _shifted(trained[rows[part]]),
            )
        offset = np.bincount(rows, self._offset, len(trained)).astype(float)
        return self._centred(products, moments(trained, offset)[1])

    @cached_property
    def _moments(self) -> tuple[np.ndarray, np.ndarray]:
        squares, shifts = Kinship(self.covariates)._moments
        return squares[self._columns], shifts[self._columns]


def _shifted(calls: np.ndarray) -> np.ndarray:
    return np.subtract(calls, np.float32(100), dtype=np.float32)


def _are_whole(calls: np.ndarray) -> bool:
    blocks = (calls[rows] for rows in row_blocks(calls, 1 << 19))
    return all(((block == 0) | (block == 100) | (block == 200)).all() for block in blocks)


def _products_of_whole_calls(planes: np.ndarray, n_markers: int, others: np.ndarray | None = None) -> np.ndarray:
    """Σxx′ = (Σxx + Σx′x′ − Σ(x − x′)²) / 2. Without `others` it is symmetric, at half the cost."""
    from breedhouse.genotypes.bits_kernel import squared_distances  # Late: it loads the compiler.

    columns = planes if others is None else others
    products = np.zeros((len(planes), len(columns)))
    of_rows, of_columns = (n_markers - count(own[:, 1] ^ own[:, 2]) for own in (planes, columns))

    def fill(rows: slice) -> None:
        wanted = slice(rows.stop if others is None else None)
        squared_distances(planes[rows], columns[wanted], products[rows])
        products[rows, wanted] = (of_rows[rows, None] + of_columns[wanted] - products[rows, wanted]) * (100**2 / 2)

    in_threads(fill, spans(len(planes), 64))
    return mirrored(products) if others is None else products
