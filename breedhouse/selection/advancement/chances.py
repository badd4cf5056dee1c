"""What the errors of the candidates' values leave open. Higher values are better here.

Given the data, true values are normal around their BLUPs, and their covariance C is that of the prediction errors.
"""

from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd
from scipy.special import ndtr

from breedhouse.models.merit.errors import JointErrors, TraitErrors
from breedhouse.parallel import spans

DRAWS_AT_ONCE = 100


def check_shares(is_check: np.ndarray) -> np.ndarray:
    """Each clone's share in the checks' mean."""
    return is_check / max(is_check.sum(), 1)


def against_checks(values: np.ndarray, errors: JointErrors, is_check: np.ndarray) -> pd.DataFrame:
    """The standard error of each clone's margin over the checks' mean, and the probability that it is above 0.

    With c the checks' shares in their mean, the margin's error variance is Cᵢᵢ − 2(Cc)ᵢ + c′Cc. The middle term
    matters: clones of one trial share the error of its mean, and relatives that of their family.
    """
    shares = check_shares(is_check)
    se = np.sqrt(np.maximum(errors.variances - 2 * errors.with_checks + shares @ errors.with_checks, 0))
    return pd.DataFrame({"se": se, "p_beats_checks": ndtr((values - shares @ values) / np.maximum(se, 1e-300))})


def rank_chances(values: np.ndarray, draws: np.ndarray, n: int) -> pd.DataFrame:
    """Each clone's probability of being among the best `n`, and the 80 % interval of its rank.

    `draws` is clones × draws of their errors. Each draw is used twice, once with each sign.
    """
    behind = (values.mean() - values).astype(np.float32)
    places = np.arange(1, len(values) + 1, dtype=np.int32)
    ranks = np.empty((len(values), 2, draws.shape[1]), np.int32)
    for block in spans(draws.shape[1], DRAWS_AT_ONCE):
        errors = np.ascontiguousarray(draws[:, block].T)
        found = np.empty(errors.shape, np.int32)
        for side, truth in enumerate((behind + errors, behind - errors)):
            np.put_along_axis(found, np.argsort(truth, axis=1), places, axis=1)
            ranks[:, side, block] = found.T
    by_clone = ranks.reshape(len(values), -1)
    by_clone.sort(axis=1)
    rank_from, rank_to = by_clone[:, np.round(np.array([0.1, 0.9]) * (by_clone.shape[1] - 1)).astype(int)].T
    return pd.DataFrame({"p_top": (by_clone <= n).mean(axis=1), "rank_from": rank_from, "rank_to": rank_to})


def criterion_errors(
    terms: pd.DataFrame,
    merit: pd.DataFrame,
    checks: pd.Index,
    correlations: pd.DataFrame,
    errors_of: Callable[[str], TraitErrors],
) -> JointErrors | None:
    """The errors of Σ coefficient × clone value, for the clones in `merit` by name. None if a PEV is unknown.

    `terms` has each trait's `coefficient`, `merit` has rows of that table, and `errors_of` takes a trait.
    """
    pevs = merit.pivot(index="clone", columns="trait", values="clone_pev")
    shares = check_shares(pevs.index.isin(checks))
    scales = error_scales(terms, merit, correlations)
    return summed_errors(errors_of(str(trait)).among(pevs[trait], shares).times(own) for trait, own in scales.items())


def error_scales(terms: pd.DataFrame, merit: pd.DataFrame, correlations: pd.DataFrame) -> pd.Series:
    """By trait, what its errors are multiplied by in those of the criterion. Empty if a PEV is unknown."""
    coefficients = terms[terms["coefficient"] != 0].set_index("trait")["coefficient"].sort_index()
    pevs = merit.pivot(index="clone", columns="trait", values="clone_pev")[coefficients.index].astype(float)
    if pevs.isna().any(axis=None):
        return coefficients[:0]
    reliabilities = merit.groupby("trait")["clone_reliability"].mean().fillna(0)
    factor = correlation_factor(coefficients * np.sqrt(pevs.mean()), reliabilities, correlations)
    return np.sqrt(factor) * coefficients.abs()


def summed_errors(parts: Iterable[JointErrors]) -> JointErrors | None:
    """Of independent parts. None if there are none."""
    total = None
    for part in parts:
        total = part if total is None else JointErrors(*map(np.add, total, part))
    return total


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
