"""A trained model as plain numbers, and its predictions."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import expit, softmax

from breedhouse.parallel import spans
from breedhouse.spectra.cooking import class_responses
from breedhouse.spectra.knn import knn_votes
from breedhouse.spectra.pls import fit_pls
from breedhouse.spectra.pretreat import Pretreatment
from breedhouse.spectra.ridge import fit_ridge
from breedhouse.spectra.search import TIME, Candidate, Outcome

DOMAIN_COMPONENTS = 10
SPECTRA_AT_ONCE = 2000


@dataclass(frozen=True)
class Model:
    pretreatment: Pretreatment
    algorithm: str
    tuning: int
    classes: tuple[str, ...]
    parts: dict[str, np.ndarray]
    """Matrices of 32-bit numbers, by name. `nirs_model_parts` describes them."""

    def with_parts(self, **parts: ArrayLike) -> "Model":
        added = {name: np.atleast_2d(part).astype(np.float32) for name, part in parts.items()}
        return replace(self, parts=self.parts | added)

    def predict(self, spectra: np.ndarray) -> pd.DataFrame:
        """For spectra on the model's grid: `distance`, and `predicted_value` or `predicted_class`.

        A classifier adds a column per class, named by its place in `classes`, with that class's probability.
        """
        blocks = spans(len(spectra), SPECTRA_AT_ONCE)
        return pd.concat([self._predict(spectra[rows]) for rows in blocks], ignore_index=True)

    def _predict(self, spectra: np.ndarray) -> pd.DataFrame:
        parts = {name: part.astype(np.float64) for name, part in self.parts.items()}
        treated = self.pretreatment(spectra)
        x = treated.values * treated.scales(parts.get("msc_reference", np.zeros((1, 0)))).T - parts["centre"]
        if "coefficients" in parts:
            responses = x @ parts["coefficients"].T + parts["intercepts"]
        else:
            y = np.eye(len(self.classes))[parts["neighbour_classes"][0].astype(int)]
            responses = knn_votes(x, parts["neighbours"], parts["neighbour_counts"][0], y, self.tuning)
        distance = (_distances(x, parts["domain_axes"], parts["domain_spreads"]) / parts["domain_limits"]).max(axis=1)
        if "shortest" in parts and not self.classes:
            responses = np.maximum(responses, parts["shortest"])
        if not self.classes:
            return pd.DataFrame({"distance": distance, "predicted_value": responses[:, 0]})
        if self.algorithm == TIME:
            by_limit = expit(parts["odds"][:, 0] + responses * parts["odds"][:, 1])
            probabilities = np.diff(by_limit, prepend=0, append=1)
            responses = class_responses(responses[:, 0], parts["cuts"][0])
        else:
            probabilities = softmax(responses @ parts["calibration"][:, 1:].T + parts["calibration"][:, 0], axis=1)
        called = np.array(self.classes)[responses.argmax(axis=1)]
        return pd.DataFrame(probabilities).assign(distance=distance, predicted_class=called)


def fit_model(
    spectra: np.ndarray,
    outcome: Outcome,
    counts: np.ndarray,
    pretreatment: Pretreatment,
    candidate: Candidate,
    unseen: np.ndarray,
) -> tuple[Model, np.ndarray]:
    """The model, and each band's importance from 0 to 100.

    `unseen` holds the response to each spectrum of a model that had not seen its clone. It sets the probabilities.
    """
    treated = pretreatment(spectra)
    sets = counts[None].astype(np.float64)
    reference = treated.references(sets)
    x = treated.values * treated.scales(reference).T
    centre = np.average(x, axis=0, weights=counts)
    x -= centre
    parts = {"centre": centre} | _domain(x) | ({"msc_reference": reference} if reference.size else {})
    if candidate.algorithm == "pls":
        fits = fit_pls(x, outcome.y, sets, np.ones_like(sets), candidate.tuning)
        parts |= {"coefficients": fits.coefficients[0], "intercepts": fits.y_means}
        importance = np.abs(fits.coefficients[0]).mean(axis=0) * x.std(axis=0)
    elif candidate.algorithm == "ridge":
        coefficients, intercepts = fit_ridge(x, outcome.truth, np.array([candidate.tuning]))
        parts |= {"coefficients": coefficients, "intercepts": intercepts}
        importance = np.abs(coefficients[0]) * x.std(axis=0)
    else:
        parts |= {"neighbours": x, "neighbour_counts": counts, "neighbour_classes": outcome.truth}
        between = ((outcome.y.T * counts) @ x) ** 2 / (outcome.y.T @ counts)[:, None]
        importance = between.sum(axis=0) / np.maximum(counts @ x**2, np.finfo(float).tiny)
    if outcome.classes:
        parts["calibration"] = _calibration(unseen, outcome.truth)
    model = Model(pretreatment, candidate.algorithm, candidate.tuning, outcome.classes, {}).with_parts(**parts)
    return model, 100 * importance / (importance.max() or 1)


def _calibration(responses: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Classes × (intercept, slopes) of a logistic regression. Votes and PLS responses are no probabilities."""
    from sklearn.linear_model import LogisticRegression  # Late: it is slow to import.

    # A tenth of the default penalty, set through the weights because its parameter differs between versions.
    fit = LogisticRegression(max_iter=1000).fit(responses, truth, sample_weight=np.full(len(truth), 10.0))
    terms = np.column_stack([fit.intercept_, fit.coef_])
    return np.vstack([np.zeros_like(terms), terms]) if len(terms) == 1 else terms


def _domain(x: np.ndarray) -> dict[str, np.ndarray]:
    """The space that the training spectra span, and how far 99 % of them lie within it and off it."""
    from sklearn.utils.extmath import randomized_svd

    n_components = max(1, min(DOMAIN_COMPONENTS, len(x) // 10, x.shape[1] // 2))
    _, singular, axes = randomized_svd(x, n_components, n_iter=3, random_state=0)
    least = 1e-5 * singular[0] / np.sqrt(len(x)) or 1.0  # Rounding errors are no spread.
    spreads = np.maximum(singular / np.sqrt(len(x)), least)
    limits = np.maximum(np.quantile(_distances(x, axes, spreads), 0.99, axis=0), [1, least])
    return {"domain_axes": axes, "domain_spreads": spreads, "domain_limits": limits}


def _distances(x: np.ndarray, axes: np.ndarray, spreads: np.ndarray) -> np.ndarray:
    """Spectra × (Mahalanobis distance within the space, Euclidean distance from it)."""
    scores = x @ axes.T
    return np.column_stack([np.linalg.norm(scores / spreads, axis=1), np.linalg.norm(x - scores @ axes, axis=1)])
