"""What the records can and cannot tell. Every model passes through here, so degenerate data is judged in one place."""

from functools import cache

import numpy as np

from breedhouse.errors import NotEnoughDataError
from breedhouse.mixed.model import Model, Term

NEGLIGIBLE = 1e-7
"""A vector that keeps less than this share of its length is rounding error."""


def estimable_part(model: Model) -> tuple[Model, dict[str, str]]:
    """The model without what cannot be estimated, and the reason for each name that is left out.

    With Q the projection that removes the fixed effects, REML can tell variances apart only if their matrices Q·∂V·Q
    are linearly independent. That is tested on one random vector. Of two that are confounded the earlier stays, and the
    residual comes before all. Raises `NotEnoughDataError` if nothing can be estimated.
    """
    errors = () if model.known is None else [model.known]
    if not all(np.isfinite(values).all() for values in (model.y, *errors, *model.covariates.values())):
        raise NotEnoughDataError("Some values are missing or infinite.")
    if not len(model.y):
        raise NotEnoughDataError("There are no values.")
    left_out, covariates = {}, _Span()
    for name, values in model.covariates.items():
        if not covariates.add(model.within_fixed(values), _length(values)):
            left_out[name] = f"`{name}` does not vary, or only as the other fixed effects do."

    def contrasts(vector: np.ndarray) -> np.ndarray:
        return covariates.beyond(model.within_fixed(vector))

    if _length(contrasts(model.y)) <= 1e-13 * _length(model.y):
        raise NotEnoughDataError("The values leave no variation to estimate variances from.")
    probe = contrasts(_noise(len(model.y).bit_length())[: len(model.y)])
    seen, kept = _Span(), []
    for term in sorted(model.components, key=lambda term: term is not model.residual_term):
        image = contrasts(_variances_times(term, probe))
        if _length(image) <= NEGLIGIBLE * _length(probe):
            left_out[term.name] = f"The records that are compared with each other do not differ in `{term.name}`."
        elif seen.add(image, _length(image)):
            kept.append(f"`{term.name}`")
        else:
            left_out[term.name] = f"The records cannot separate `{term.name}` from {' and '.join(kept)}."
    return (model.without(*left_out) if left_out else model), left_out


def _variances_times(term: Term, vector: np.ndarray) -> np.ndarray:
    """∂V·vector, as all of the term's variances rise together."""
    return np.sum(term.derivatives_times(vector)[: term.n_strata], axis=0)


@cache
def _noise(bits: int) -> np.ndarray:
    return np.random.default_rng(0).normal(size=1 << bits)


def _length(vector: np.ndarray) -> float:
    return float(np.einsum("i,i->", vector, vector)) ** 0.5


class _Span:
    """An orthonormal basis, by Gram and Schmidt."""

    def __init__(self) -> None:
        self._basis: list[np.ndarray] = []

    def beyond(self, vector: np.ndarray) -> np.ndarray:
        for axis in self._basis:
            vector = vector - np.einsum("i,i->", axis, vector) * axis
        return vector

    def add(self, vector: np.ndarray, length: float) -> bool:
        """False if the vector, which had this length, lies in the span already."""
        new = self.beyond(vector)
        if _length(new) <= NEGLIGIBLE * length:
            return False
        self._basis.append(new / _length(new))
        return True
