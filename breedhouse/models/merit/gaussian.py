"""Kernel regression, for epistasis and for the closest relatives (de los Campos et al. 2010, Genet Res 92:295).

With d² the squared distance between two clones' markers over its mean, K = exp(−d²). What is more local than that is
left to the residual, whose variance is estimated.
"""

from dataclasses import dataclass

import numpy as np

from breedhouse.mixed import Kernel, Model, Term, reml
from breedhouse.mixed.linalg import Cholesky, product
from breedhouse.models.merit.forms import inverse_diagonal
from breedhouse.models.merit.variances import TOLERANCE
from breedhouse.parallel import spans

MAX_REML_CLONES = 1000
ROWS = 512


def similarities(distances: np.ndarray) -> np.ndarray:
    """K from d²."""
    return np.exp(-distances)


@dataclass(frozen=True, eq=False)
class Gaussian:
    """A new clone gets `constant` + similarities(its squared distances to the `clones` / `unit`)·`weights`."""

    clones: np.ndarray
    weights: np.ndarray
    unit: float
    constant: float

    def predict(self, additive: Kernel, wanted: np.ndarray) -> np.ndarray:
        predicted = np.full(len(wanted), self.constant)
        for part in spans(len(wanted), ROWS):
            distances = _distances(additive, wanted[part], self.clones)
            predicted[part] += product(similarities(distances / self.unit), self.weights)
        return predicted


class GaussianKernel:
    """On the means `y` of some clones with DNA, whose error variances are known."""

    def __init__(self, additive: Kernel, clones: np.ndarray, y: np.ndarray, errors: np.ndarray) -> None:
        self._clones = clones
        self._y = y - y.mean()
        self._centre = y.mean()
        self._errors = errors
        distances = _distances(additive, clones, clones)
        self._unit = float(distances.mean()) or 1.0
        distances /= self._unit
        self._matrix = similarities(distances)

    def estimate_variances(self, *, errors_are_known: bool) -> tuple[float, float]:
        """Of the kernel, and of what it leaves beyond the errors. With one value a clone, that is below 0."""
        at = np.sort(np.argsort(self._errors, kind="stable")[:MAX_REML_CLONES])
        term = Term("kernel", np.arange(len(at)), self._matrix[np.ix_(at, at)])
        model = Model(self._y[at], terms=[term], known=self._errors[at] if errors_are_known else None)
        found = reml(model, tolerance=TOLERANCE).variances
        return found.get("kernel", 0.0), found["residual"] - (0 if errors_are_known else self._errors.min())

    def fit(self, variances: tuple[float, float]) -> tuple[Gaussian, np.ndarray]:
        """Also predicts each clone from the others: y − (V⁻¹y)ᵢ / V⁻¹ᵢᵢ."""
        kernel, rest = variances
        of_mean = self._y.var()
        matrix = kernel * self._matrix
        matrix += of_mean
        matrix.flat[:: len(matrix) + 1] += self._errors + rest
        factor = Cholesky(matrix)
        weights = factor.solve(self._y)
        fitted = Gaussian(self._clones, kernel * weights, self._unit, float(self._centre + of_mean * weights.sum()))
        return fitted, self._centre + self._y - weights / inverse_diagonal(factor)


def _distances(additive: Kernel, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    distances = additive.block(rows, columns)
    distances *= -2
    distances += additive.diagonal[rows, None]
    distances += additive.diagonal[columns]
    return np.maximum(distances, 0, out=distances)
