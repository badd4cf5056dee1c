"""A field's smooth trend as random terms: a tensor-product P-spline (Rodríguez-Álvarez et al. 2018).

    trend(r, c) = plane(r, c, rc) + f(r) + f(c) + c·f(r) + r·f(c) + f(r, c)

The B-splines are cubic, with a segment per two rows or columns and a penalty on second differences. In the penalty's
eigenvectors, with eigenvalues λ, the coefficients are independent: of variance σ²/λ in a curve, and σ²/(λr + λc) in
f(r, c). Each of the six parts has its own σ². The plane is random too, so that the likelihood can be compared with that
of a model without the surface, and so that a few checks cannot tilt it far.

λ grows with the fourth power of the frequency. The roughest eigenvectors of a large field thus have next to no
variance, and are left out.
"""

from functools import lru_cache

import numpy as np

from breedhouse.trials.analysis.coordinates import in_steps

MIN_PLOTS = 30
MAX_CURVES = 16
"""Per curve. The first that is left out has 1/16,000 of the variance of the smoothest."""
LEAST_PATCHES = 64
MOST_PATCHES = 400
PLOTS_PER_PATCH = 20
"""f(r, c) keeps an eigenvector per so many plots, within those limits."""


def surface_designs(places: np.ndarray) -> dict[str, np.ndarray]:
    """The design of each part, from the plots' rows and columns. A part's σ² is its mean variance per plot.

    A plot with an unknown column takes the mean of its row, and the other way round; with neither, that of the field.
    """
    is_placed = ~np.isnan(places).any(axis=0)
    if is_placed.all():
        return _designs(places)
    shares_line = (places[:, ~is_placed, None] == places[:, None, is_placed]).any(axis=0)
    weights = shares_line / np.maximum(shares_line.sum(axis=1, keepdims=True), 1)
    back = np.argsort(np.argsort(~is_placed, kind="stable"))
    return {name: np.vstack([part, weights @ part])[back] for name, part in _designs(places[:, is_placed]).items()}


def _designs(places: np.ndarray) -> dict[str, np.ndarray]:
    (row, by_row, of_rows), (col, by_col, of_cols) = _axis(places[0]), _axis(places[1])
    row_curve = (by_row / np.sqrt(of_rows))[:, :MAX_CURVES]
    col_curve = (by_col / np.sqrt(of_cols))[:, :MAX_CURVES]
    penalties = np.add.outer(of_rows, of_cols)
    n_patches = np.clip(len(row) // PLOTS_PER_PATCH, LEAST_PATCHES, MOST_PATCHES)
    i, j = np.unravel_index(np.argsort(penalties, axis=None, kind="stable")[:n_patches], penalties.shape)
    parts = {
        "plane": np.hstack([row, col, row * col]),
        "f(row)": row_curve,
        "f(col)": col_curve,
        "col·f(row)": col * row_curve,
        "row·f(col)": row * col_curve,
        "f(row, col)": by_row[:, i] * by_col[:, j] / np.sqrt(penalties[i, j]),
    }
    centred = {name: part - part.mean(axis=0) for name, part in parts.items() if part.any()}
    return {name: part * np.sqrt(len(part) / np.sum(part**2)) for name, part in centred.items()}


def _axis(places: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Per plot, its place from −1 to 1 and the penalised eigenvectors there, the smoothest first; and their λ."""
    distinct, at = np.unique(in_steps(places), return_inverse=True)
    line, curves, penalties = _basis(distinct.tobytes())
    return line[at, None], curves[at], penalties


@lru_cache(256)
def _basis(steps: bytes) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    from scipy.interpolate import BSpline  # Late: it is slow to import.

    distinct = np.frombuffer(steps)
    line = 2 * distinct / distinct[-1] - 1 if len(distinct) > 1 else distinct
    if len(distinct) < 4:
        return line, np.empty((len(line), 0)), np.empty(0)
    n_segments = (round(distinct[-1]) + 2) // 2
    splines = BSpline.design_matrix((line + 1) / 2 * n_segments, np.arange(-3.0, n_segments + 4), 3)
    differences = np.diff(np.eye(n_segments + 3), 2, axis=0)
    penalties, vectors = np.linalg.eigh(differences.T @ differences)
    return line, splines @ vectors[:, 2:], penalties[2:]
