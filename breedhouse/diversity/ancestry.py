"""Ancestry for every K: cross-validation error, Evanno's ΔK, and components that keep their numbers as K grows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from breedhouse.diversity.admixture import (
    LOOSE,
    Admixture,
    Likelihood,
    guess_proportions,
    leading_axes,
    project,
    thinned,
)
from breedhouse.diversity.frames import long_form
from breedhouse.diversity.options import AncestryOptions, DiversityOptions
from breedhouse.diversity.usable import sample_of
from breedhouse.errors import NotEnoughDataError
from breedhouse.genotypes.matrix import FULL, MISSING, Genotypes, hard_calls
from breedhouse.parallel import Mapper, light

CLONES_PER_COMPONENT = 3


@dataclass(frozen=True)
class Ancestry:
    clones: np.ndarray
    fits: list[Admixture]
    """For K = 1, 2, …, with every clone's proportions."""
    summary: pd.DataFrame
    """A row per K."""

    @property
    def chosen(self) -> Admixture:
        return self.fits[self.summary["is_chosen"].argmax()]

    def proportions(self) -> pd.DataFrame:
        """k, clone, component, proportion."""
        shares = (fit.proportions / fit.proportions.sum(axis=1, keepdims=True, dtype=float) for fit in self.fits)
        return pd.concat(long_form(self.clones, q, "component", "proportion").assign(k=q.shape[1]) for q in shares)

    def groups(self, genotypes: Genotypes) -> Iterator[tuple[int, Genotypes]]:
        """Each component of the chosen K, with the clones whose largest it is. Nothing where that K is 1."""
        q = self.chosen.proportions
        for component in range(q.shape[1]) if q.shape[1] > 1 else ():
            yield component + 1, genotypes.take(clones=q.argmax(axis=1) == component)


@dataclass(frozen=True)
class _Run:
    """The panel with some calls hidden. Neither the fit nor its start sees them."""

    likelihood: Likelihood
    axes: np.ndarray
    seed: list[int]
    n_hidden: int
    saturated: float
    """The log-likelihood of the hidden calls if each were predicted exactly."""


def estimate_ancestry(
    genotypes: Genotypes, options: AncestryOptions, general: DiversityOptions, *, mapper: Mapper = map
) -> Ancestry:
    """The markers should be common and pruned for LD. They are thinned here."""
    everyone = thinned(genotypes, options.max_markers)
    sample = sample_of(everyone.n_clones, general)
    fitted = everyone.take(clones=sample)
    ks = range(1, max(1, min(options.max_k, len(sample) // CLONES_PER_COMPONENT)) + 1)
    runs = [_masked_run(fitted, options.masked, ks[-1], [general.seed, run]) for run in range(options.runs)]
    others = np.setdiff1d(np.arange(everyone.n_clones), sample)
    fit_k = light(partial(_fit_k, Likelihood(fitted), runs, everyone.take(clones=others)))
    results = list(mapper(fit_k, ks[::-1]))[::-1]  # The slowest first, so that the cores end together.
    order = np.argsort(np.concatenate([sample, others]))
    fits = [replace(fit, proportions=fit.proportions[order]) for fit, _ in results]
    summary = pd.DataFrame([row for _, row in results]).assign(k=ks, n_clones=len(sample), n_markers=fitted.n_markers)
    summary["delta_k"] = delta_k(summary["run_mean"].to_numpy(), summary["run_sd"].to_numpy())
    by_delta = options.choose_by == "delta_k" and summary["delta_k"].notna().any()
    summary["is_chosen"] = summary.index == (summary["delta_k"].idxmax() if by_delta else summary["cv_error"].idxmin())
    return Ancestry(genotypes.clones, aligned(fits), summary)


def delta_k(means: np.ndarray, sds: np.ndarray) -> np.ndarray:
    """Evanno et al. 2005: |L(K+1) − 2 L(K) + L(K−1)| / sd(K). An sd below the runs' own precision counts as that."""
    bends = np.full(len(means), np.nan)
    bends[1:-1] = np.abs(np.diff(means, 2))
    return bends / np.maximum(sds, LOOSE * np.abs(means))


def aligned(fits: Sequence[Admixture]) -> list[Admixture]:
    """Each component takes the number of the one at K − 1 with which it shares most ancestry. The new one is last."""
    from scipy.optimize import linear_sum_assignment

    result = [fits[0]]
    for fit in fits[1:]:
        _, heirs = linear_sum_assignment(result[-1].proportions.T @ fit.proportions, maximize=True)
        result.append(fit.reordered(np.concatenate([heirs, np.setdiff1d(np.arange(len(heirs) + 1), heirs)])))
    return result


def _masked_run(genotypes: Genotypes, share: float, max_k: int, seed: list[int]) -> _Run:
    draws = np.random.default_rng(seed).random(genotypes.calls.shape, np.float32)
    hidden = (draws < share) & (genotypes.calls <= FULL)
    if not hidden.any():
        raise NotEnoughDataError("There are too few calls to hide some for cross-validation.")
    masked = replace(genotypes, calls=np.where(hidden, np.uint8(MISSING), genotypes.calls))
    saturated = np.count_nonzero(hard_calls(genotypes.calls[hidden]) == 1) * np.log(0.25)
    return _Run(Likelihood(masked), leading_axes(masked, max_k - 1, seed[0]), seed, int(hidden.sum()), saturated)


def _fit_k(whole: Likelihood, runs: Sequence[_Run], others: Genotypes, k: int) -> tuple[Admixture, dict[str, float]]:
    """Every run is fitted from its own start. The best of them is then finished on all calls.

    The proportions are those of the fitted clones, and then of the `others`, which are projected.
    """

    def fit_run(run: _Run) -> Admixture:
        start = run.likelihood.start_from(guess_proportions(run.axes, k, run.seed))
        return run.likelihood.maximise(start, tolerance=LOOSE)

    fits = [fit_run(run) for run in runs]
    values = pd.Series([whole.at(fit) for fit in fits])
    errors = pd.Series(
        2 * (run.saturated - (value - fit.log_likelihood)) / run.n_hidden
        for run, fit, value in zip(runs, fits, values, strict=True)
    )
    best = whole.maximise(fits[values.argmax()])
    row = {"log_likelihood": best.log_likelihood, "converged": best.converged}
    row |= {"run_mean": values.mean(), "run_sd": values.std(), "cv_error": errors.mean(), "cv_error_sd": errors.std()}
    return replace(best, proportions=np.concatenate([best.proportions, project(others, best.frequencies)])), row
