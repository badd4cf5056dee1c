"""Fills gaps, and measures how well on calls that were hidden for the purpose."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from breedhouse.errors import NotEnoughDataError
from breedhouse.genotypes.matrix import FIXED_IN_FAMILY, FULL, MISSING, Genotypes, hard_calls, row_blocks
from breedhouse.genotypes.shared_gaps import mark_shared_gaps

Imputer = Callable[[Genotypes], Genotypes]
"""Returns new calls without gaps. It may drop markers, but keeps their order."""


@dataclass(frozen=True)
class Accuracy:
    n_imputed: int = 0
    n_masked: int = 0
    concordance: float | None = None
    concordance_of_mean: float | None = None
    r2: float | None = None


def mean_calls(genotypes: Genotypes) -> np.ndarray:
    return np.rint(np.nan_to_num(genotypes.frequencies()) * (genotypes.ploidy * genotypes.unit)).astype(np.uint8)


def fill_by_mean(genotypes: Genotypes) -> Genotypes:
    calls, means = genotypes.calls.copy(), mean_calls(genotypes)
    for rows in row_blocks(calls):
        np.copyto(calls[rows], means[rows, None], where=calls[rows] > FULL)
    return replace(genotypes, calls=calls)


def impute(genotypes: Genotypes, imputer: Imputer, *, n_masked: int = 10000) -> tuple[Genotypes, Accuracy]:
    """The masked calls are imputed in the same pass as the real gaps, and then put back.

    A marker that was removed from a family gets its mean there, whatever the imputer: it then separates no sibs.
    """
    if not genotypes.calls.size:
        raise NotEnoughDataError("No marker passed quality control: see `qc_steps`.")
    called, _ = genotypes.counts()
    if called.sum() == genotypes.calls.size:
        return genotypes, Accuracy()
    drawn = np.random.default_rng(0).integers(genotypes.calls.size, size=min(n_masked, called.sum() // 100))
    rows, columns = np.divmod(np.unique(drawn), genotypes.n_clones)
    truth = genotypes.calls[rows, columns]
    rows, columns, truth = (values[truth <= FULL] for values in (rows, columns, truth))
    numbered = genotypes.markers.assign(row=np.arange(len(called)))
    masked = replace(genotypes, markers=numbered, calls=mark_shared_gaps(genotypes).calls.copy())
    masked.calls[rows, columns] = MISSING
    means, filled = mean_calls(masked), imputer(masked)

    survivors = filled.markers["row"].to_numpy()
    for block in row_blocks(filled.calls):
        own = survivors[block]
        np.copyto(filled.calls[block], means[own, None], where=masked.calls[own] == FIXED_IN_FAMILY)
    alive = np.isin(rows, survivors)
    at, truth = (np.searchsorted(survivors, rows[alive]), columns[alive]), truth[alive]
    guess = filled.calls[at]
    filled.calls[at] = truth
    accuracy = Accuracy(int(filled.calls.size - called[survivors].sum()), len(truth))
    if len(truth) > 1 and np.ptp(truth) and np.ptp(guess):
        whole = hard_calls(truth, genotypes.ploidy)
        accuracy = replace(
            accuracy,
            concordance=float(np.mean(hard_calls(guess, genotypes.ploidy) == whole)),
            concordance_of_mean=float(np.mean(hard_calls(means[rows[alive]], genotypes.ploidy) == whole)),
            r2=float(np.corrcoef(guess, truth)[0, 1] ** 2),
        )
    return replace(filled, markers=filled.markers.drop(columns="row")), accuracy
