"""One design and many responses, such as the wavelengths of a trial's spectra.

With Q the projection that removes the fixed factor, the eigenvalues λ of Z′QZ turn each response into independent
contrasts c of variance v = σ²e + λ·σ²u (Thompson and Shaw 1990, Biometrics 46:399). The deviance is Σ log v + c²/v and
a constant, and all responses are searched together.
"""

import numpy as np
from scipy.linalg import eigh

from breedhouse.errors import NotEnoughDataError
from breedhouse.mixed.linalg import column_products, cross, scaled_rows
from breedhouse.mixed.model import Term
from breedhouse.mixed.optimiser import Likelihood, maximise
from breedhouse.mixed.parameters import RESIDUAL_FLOOR


def reml_of_columns(responses: np.ndarray, fixed: np.ndarray, term: Term, *, min_freedom: int = 1) -> np.ndarray:
    """The variances of one independent term and of the residual, a row per response; NaN where it does not vary.

    Raises `NotEnoughDataError` unless each of the two has `min_freedom` degrees of freedom.
    """
    x, z = Term("fixed", fixed).z, term.z
    sizes = x.sum(axis=0)
    centred = responses - x @ scaled_rows(1 / sizes, x.T @ responses.astype(float))
    shared = x.T @ z
    eigenvalues, axes = eigh(cross(z, z) - cross(shared, scaled_rows(1 / sizes, shared)), driver="evd")
    kept = eigenvalues > 1e-8
    freedom = len(responses) - len(sizes)
    if min(kept.sum(), freedom - kept.sum()) < min_freedom:
        raise NotEnoughDataError(f"`{term.name}` and the residual each need {min_freedom} degrees of freedom.")

    totals = column_products(centred, centred)
    varies = totals > 1e-20 * column_products(responses, responses)
    unit = totals[varies, None] / freedom
    squares = cross(z.T @ centred[:, varies], axes[:, kept]) ** 2 / eigenvalues[kept] / unit
    # The contrasts within levels all have λ = 0, so they count as one with its multiplicity.
    squares = np.column_stack([squares, np.maximum(freedom - squares.sum(axis=1), 0)])
    counts = np.append(np.ones(kept.sum()), freedom - kept.sum())
    slopes = np.array([np.append(eigenvalues[kept], 0), np.ones(len(counts))])
    pairs = slopes[:, None] * slopes

    def evaluate(variances: np.ndarray, chosen: np.ndarray) -> Likelihood:
        inverse = 1 / np.einsum("bp,pc->bc", variances, slopes)
        scaled = squares[chosen] * inverse
        return Likelihood(
            (scaled - counts * np.log(inverse)).sum(axis=1),
            np.einsum("bc,pc->bp", inverse, counts * slopes),
            np.einsum("bc,pc->bp", scaled * inverse, slopes),
            np.einsum("bc,pqc->bpq", scaled * inverse * inverse, pairs),
        )

    start = np.full((len(squares), 2), 0.5)
    variances = np.full((len(totals), 2), np.nan)
    variances[varies] = unit * maximise(evaluate, start, start * [0, 2 * RESIDUAL_FLOOR]).parameters
    return variances
