"""One trait's variances, by REML.

The clones with DNA or relatives tell the genetic terms apart. The others often come from another stage of the
programme, so they have a genetic variance of their own.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from breedhouse.errors import NotEnoughDataError
from breedhouse.mixed import Fit, Model, Residual, Term, reml
from breedhouse.models.merit.shares import ADDITIVE_TERMS, WithPrior
from breedhouse.prediction.records import Records
from breedhouse.relationships.kernels import CovarianceKernel, KernelSum
from breedhouse.relationships.population import Population

MIN_RELATED = 20
MIN_UNRELATED = 30
MAX_REML_CLONES = 2000
"""More hardly move the variances, and the cost grows with their cube."""
MAX_REML_TRIALS = 400
"""The same holds for trials. The largest are taken."""
TOLERANCE = 1e-4
"""Of the deviance. The variances are then within a hundredth of a standard error of REML's."""
ROUGH_TOLERANCE = 0.04
"""Within a fifth, which is enough where only predictions are wanted."""
NEGLIGIBLE = 1e-3
"""Of the records' variance. Under the prior on its shares, a genetic variance can near 0 but not reach it."""


@dataclass(frozen=True)
class Variances:
    genetic: Mapping[str, float]
    """By term: `additive`, and any of `large_loci`, `dominance` and `rest`."""
    error: float
    """Of a record, beyond its known error: the clone × trial interaction, or all of it where nothing is known."""
    unrelated: float | None = None
    """The genetic variance among clones with neither DNA nor relatives, if it is not `total`."""
    standard_errors: dict[str, float] = field(default_factory=dict)
    left_out: Mapping[str, str] = field(default_factory=dict)
    is_split: bool = True
    """False if nothing tells the additive variance from the other genetic ones."""
    is_assumed: bool = False
    """True if nothing tells the genetic variance from the error."""

    @property
    def total(self) -> float:
        return sum(self.genetic.values())

    @property
    def additive(self) -> float:
        return sum(self.genetic.get(term, 0) for term in ADDITIVE_TERMS)


def kernels_of(population: Population, loci: CovarianceKernel | None = None) -> dict[str, CovarianceKernel]:
    kernels = {
        "additive": population.additive,
        "large_loci": loci,
        "dominance": population.dominance,
        "rest": population.rest,
    }
    return {term: kernel for term, kernel in kernels.items() if kernel}


def estimate(records: Records, population: Population) -> Variances:
    """From nothing but the records."""
    if not records.spread:
        raise NotEnoughDataError("No two clones of one trial differ.")
    plain = _of_unrelated_clones(records)
    if len(_of_related(records, population).clones) >= MIN_RELATED:
        terms = kernels_of(population)
        start = max(plain.total, records.spread / 20)
        shares = {term: start / len(terms) for term in terms}
        with suppress(NotEnoughDataError):
            found = estimate_again(records, population, replace(plain, genetic=shares), terms)
            alone = records.where(~population.is_related[records.clone])
            if len(alone.clones) >= MIN_UNRELATED and not (own := _of_unrelated_clones(alone)).is_assumed:
                return replace(found, unrelated=own.total)
            return found
    return plain


def estimate_again(
    records: Records, population: Population, start: Variances, terms: Mapping[str, CovarianceKernel]
) -> Variances:
    """A variance for each of the `terms`."""
    fit = _fit(_of_related(records, population), terms, {**start.genetic, "error": start.error}, population)
    if "additive" in fit.left_out or not fit.converged:
        raise NotEnoughDataError(fit.left_out.get("additive", "REML found no maximum."))
    found = replace(_variances_of(fit), unrelated=start.unrelated)
    if found.total < NEGLIGIBLE * records.spread:
        unknown = dict.fromkeys(found.genetic, np.nan)
        return replace(
            found, genetic=dict.fromkeys(found.genetic, 0.0), standard_errors=found.standard_errors | unknown
        )
    return found


def estimate_sum(
    records: Records, population: Population, held: Variances, terms: Mapping[str, CovarianceKernel]
) -> Variances:
    """As `estimate_again`, but cheaply: all terms but the large loci keep their proportions."""
    shares = {term: variance for term, variance in held.genetic.items() if term != "large_loci"}
    if not held.is_split or not (total := sum(shares.values())):
        return estimate(records, population) if held.total else held
    joined: dict[str, CovarianceKernel] = {"sum": KernelSum([(shares[term] / total, terms[term]) for term in shares])}
    if "large_loci" in terms:
        joined["large_loci"] = terms["large_loci"]
    start = {**held.genetic, "sum": total, "error": held.error}
    found = _variances_of(_fit(_of_related(records, population), joined, start, population, ROUGH_TOLERANCE))
    genetic = dict(found.genetic)
    change = genetic.pop("sum", 0) / total
    return replace(held, genetic=genetic | {term: change * share for term, share in shares.items()}, error=found.error)


def _of_related(records: Records, population: Population) -> Records:
    clones, counts = np.unique(records.clone[population.is_reference[records.clone]], return_counts=True)
    return records.where(np.isin(records.clone, population.most_informative(clones, counts, MAX_REML_CLONES)))


def _of_unrelated_clones(records: Records) -> Variances:
    """With one genetic term. If even that cannot be estimated, half of the variance is taken to be genetic."""
    with suppress(NotEnoughDataError):
        if "additive" in (fit := _fit(records, {"additive": None}, {})).variances:
            return replace(_variances_of(fit), is_split=False)
    return Variances({"additive": records.spread / 2}, records.spread / 2, is_split=False, is_assumed=True)


def _fit(
    records: Records,
    terms: Mapping[str, CovarianceKernel | None],
    start: Mapping[str, float],
    population: Population | None = None,
    tolerance: float = TOLERANCE,
) -> Fit:
    """Where no clone is in two trials, but the errors are known, the interaction is a part of the clone's own term."""
    if not len(records.y):
        raise NotEnoughDataError("No record is left.")
    if len(sizes := np.bincount(records.fixed)) > MAX_REML_TRIALS:
        lot = np.random.default_rng(0).permutation(len(sizes))
        records = records.where(np.isin(records.fixed, np.lexsort([lot, -sizes])[:MAX_REML_TRIALS]))
    covariates = {}
    if population:
        covariates = {"inbreeding": population.inbreeding, "share_of_dna": population.share_of_dna}
    is_known = bool(records.known_error.any())
    model = Model(
        records.y,
        records.fixed,
        [Term(term, records.clone, None if term == "rest" else kernel) for term, kernel in terms.items()],
        records.known_error if is_known else None,
        {name: values[records.clone] for name, values in covariates.items() if np.ptp(values[records.clone]) > 1e-3},
        Residual("error") if records.has_repeated_clones or not is_known else None,
    )
    inside = {term: max(variance, records.spread / 100) for term, variance in start.items()}
    fit = reml(model, start=inside, solver=WithPrior, tolerance=tolerance)
    if records.is_replicated or fit.variances["error"] > fit.standard_errors["error"].item():
        return fit
    return reml(model, start=inside, solver=partial(WithPrior, guards_error=True), tolerance=tolerance)


def _variances_of(fit: Fit) -> Variances:
    genetic = dict(fit.variances)
    error = genetic.pop("error", 0.0)
    errors = {term: fit.standard_errors[term].item() for term in fit.variances}
    left_out = {term: reason for term, reason in fit.left_out.items() if term in ("dominance", "rest")}
    return Variances(genetic, error, standard_errors=errors, left_out=left_out)
