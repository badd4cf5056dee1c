"""Kernel regression, for epistasis and for the closest relatives (de los Campos et al. 2010, Genet Res 92:295).

With d² the squared distance between two clones' markers over its mean, K is the mean of exp(−h·d²) at three bandwidths.
"""

import numpy as np

from breedhouse.mixed import Kernel, Model, Term, reml
from breedhouse.mixed.linalg import Cholesky, product
from breedhouse.parallel import spans

BANDWIDTHS = (0.2, 1.0, 5.0)
MAX_REML_CLONES = 1000
ROWS = 2048


class GaussianKernel:
    """On the means `y` of some clones with DNA, whose error variances are known."""

    def __init__(self, additive: Kernel, clones: np.ndarray, y: np.ndarray, errors: np.ndarray) -> None:
        self._additive = additive
        self._clones = clones
        self._y = y - y.mean()
        self._centre = y.mean()
        self._errors = errors
        distances = self._distances(clones)
        self._unit = float(distances.mean()) or 1.0
        self._matrix = self._similarities(distances)

    def estimate_variances(self, *, errors_are_known: bool) -> tuple[float, float]:
        """Of the kernel, and of what it leaves beyond the errors. With one value a clone, that is below 0."""
        at = np.sort(np.argsort(self._errors, kind="stable")[:MAX_REML_CLONES])
        term = Term("kernel", np.arange(len(at)), self._matrix[np.ix_(at, at)])
        found = reml(Model(self._y[at], terms=[term], known=self._errors[at] if errors_are_known else None)).variances
        return found.get("kernel", 0.0), found["residual"] - (0 if errors_are_known else self._errors.min())

    def predict(self, variances: tuple[float, float], wanted: np.ndarray) -> np.ndarray:
        """A clone that it is trained on is predicted from the others: y − (V⁻¹y)ᵢ / V⁻¹ᵢᵢ."""
        kernel, rest = variances
        of_mean = self._y.var()
        precision = Cholesky(kernel * self._matrix + of_mean + np.diag(self._errors + rest)).inverse()
        weights = product(precision, self._y)
        predicted = np.zeros(self._additive.n_levels)
        others = np.setdiff1d(wanted, self._clones)
        for part in spans(len(others), ROWS):
            links = kernel * self._similarities(self._distances(others[part])) + of_mean
            predicted[others[part]] = product(links, weights)
        predicted[self._clones] = self._y - weights / precision.diagonal()
        return self._centre + predicted[wanted]

    def _distances(self, rows: np.ndarray) -> np.ndarray:
        diagonal = self._additive.diagonal
        return np.maximum(
            diagonal[rows, None] + diagonal[self._clones] - 2 * self._additive.block(rows, self._clones), 0
        )

    def _similarities(self, distances: np.ndarray) -> np.ndarray:
        total = np.zeros(distances.shape)
        for bandwidth in BANDWIDTHS:
            total += np.exp(distances * (-bandwidth / self._unit))
        return total / len(BANDWIDTHS)
