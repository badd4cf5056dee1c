"""What the errors of the candidates' values leave open. Higher values are better here.

Given the data, true values are normal around their BLUPs, and their covariance C is that of the prediction errors.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.special import ndtr

N_DRAWS = 4000
MAX_CORRELATED = 3000
"""With more entries, their errors are assumed to be independent."""


def against_checks(values: np.ndarray, covariance: np.ndarray, is_check: np.ndarray) -> pd.DataFrame:
    """Each clone's margin over the checks' mean, its standard error, and the probability that it is above 0.

    With c the checks' shares in their mean, the margin's error variance is Cᵢᵢ − 2(Cc)ᵢ + c′Cc. The middle term
    matters: clones of one trial share the error of its mean, and relatives that of their family. A vector stands for
    a diagonal C.
    """
    shares = is_check / is_check.sum()
    is_diagonal = covariance.ndim == 1
    with_checks = covariance * shares if is_diagonal else covariance @ shares
    own = covariance if is_diagonal else covariance.diagonal()
    se = np.sqrt(np.maximum(own - 2 * with_checks + shares @ with_checks, 0))
    margin = values - shares @ values
    return pd.DataFrame({"margin": margin, "se": se, "p_beats_checks": ndtr(margin / np.maximum(se, 1e-300))})


def rank_chances(values: np.ndarray, covariance: np.ndarray, n: int) -> pd.DataFrame:
    """Each clone's probability of being among the best `n`, and the 80 % interval of its rank, from seeded draws."""
    errors = np.random.default_rng(0).standard_normal((N_DRAWS // 2, len(values)))
    if covariance.ndim == 1:
        errors *= np.sqrt(covariance)
    else:
        variances, axes = np.linalg.eigh(covariance)  # The symmetric root is unique, and exists where C is singular.
        errors = errors @ ((axes * np.sqrt(np.maximum(variances, 0))) @ axes.T)
    ranks = np.empty((N_DRAWS, len(values)), np.int32)
    for draw, error in enumerate(errors):
        ranks[2 * draw, np.argsort(-values - error)] = np.arange(len(values)) + 1
        ranks[2 * draw + 1, np.argsort(-values + error)] = np.arange(len(values)) + 1
    rank_from, rank_to = np.quantile(ranks, [0.1, 0.9], axis=0, method="nearest")
    return pd.DataFrame({"p_top": (ranks <= n).mean(axis=0), "rank_from": rank_from, "rank_to": rank_to})


def criterion_errors(
    coefficients: pd.Series,
    pevs: pd.DataFrame,
    reliabilities: pd.Series,
    correlations: pd.DataFrame,
    covariance_of: Callable[[str], np.ndarray],
) -> np.ndarray:
    """The error covariance of Σ coefficient × clone value; only its diagonal if the clones are too many.

    `pevs` is clones × traits, and `covariance_of` gives one trait's error covariance among those clones.
    """
    factor = correlation_factor(coefficients * np.sqrt(pevs.mean()), reliabilities, correlations)
    if len(pevs) > MAX_CORRELATED:
        return factor * (pevs @ coefficients**2).to_numpy()
    parts = (coefficient**2 * covariance_of(trait) for trait, coefficient in coefficients.items())
    return factor * sum(parts, np.zeros((len(pevs), len(pevs))))


def correlation_factor(spreads: pd.Series, reliabilities: pd.Series, correlations: pd.DataFrame) -> float:
    """By how much correlated traits multiply an index's error variance. `spreads` is each trait's weight × √PEV.

    A BLUP of reliability r errs by (1 − r) × the true value less r × the error of the data. So two traits' errors
    correlate at ρg √((1 − r₁)(1 − r₂)) + ρe √(r₁r₂). `correlations` has rows of `trait_correlations`.
    """
    known = correlations[correlations["trait_a"].isin(spreads.index) & correlations["trait_b"].isin(spreads.index)]
    apart = float(np.sum(spreads**2))
    shared = 0.0
    for a, b, genetic, residual in known[["trait_a", "trait_b", "genetic", "residual"]].fillna(0).to_numpy():
        first, second = reliabilities[[a, b]].clip(0, 1)
        correlation = genetic * np.sqrt((1 - first) * (1 - second)) + residual * np.sqrt(first * second)
        shared += 2 * correlation * spreads[a] * spreads[b]
    # Correlations that were estimated pair by pair may claim that errors cancel altogether.
    return max(1 + shared / apart, 0.1) if apart > 0 else 1.0
