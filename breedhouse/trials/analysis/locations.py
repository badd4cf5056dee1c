"""Which clone suits which location, and which locations rank clones alike.

    mean in a location and season = that environment + clone at the location + clone × season + e

A clone's values at the locations have the covariance ΛΛ′ + Ψ (Smith, Cullis and Thompson 2001, Biometrics 57:1138),
with as many factors as AIC supports. Stage one gives Var(e). This model takes the clones as unrelated. So the part of a
clone's values that follows its mean over all locations is then taken from `merit`, which knows its relatives and its
cohort:

    value at location l = BLUP + βₗ·(clone value − mean of its BLUPs)        β = Σw / w′Σw

Here Σ is the covariance above, and w has each location's share of the records.

Σ is itself estimated, and poorly so at a location with few clones. Each PEV therefore gets twice the variance that the
error of Σ gives to the BLUP (Kackar and Harville 1984; Prasad and Rao 1990).
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from breedhouse.errors import NotEnoughDataError
from breedhouse.graphs import linked_groups
from breedhouse.mixed import FactorAnalytic, Fit, Model, Residual, Term, Unstructured, reml, solve
from breedhouse.mixed.covariances import Covariance
from breedhouse.parallel import blas_threads
from breedhouse.trials.analysis.stability import MIN_REPEATS, main_effects

MIN_SHARED = 10
"""A location takes part if it shares this many clones with another."""
MAX_LOCATIONS = 30
MAX_FACTORS = 3
MAX_RECORDS = 12_000
"""The covariances are estimated from a seeded sample of clones that has about this many means. All get values."""
ALIKE = 0.7
"""Every two locations of a group have at least this genetic correlation."""
TOLERANCE = 0.005


@dataclass(frozen=True)
class Places:
    values: pd.DataFrame
    """Per location and clone, tested there or not."""
    correlations: pd.DataFrame
    """Per pair of locations, in both orders."""
    locations: pd.DataFrame
    left_out: list[str]
    """The locations that share too few clones, are beyond `MAX_LOCATIONS`, or whose set could not be fitted."""


def analyse_places(means: pd.DataFrame, merit: pd.DataFrame | None = None) -> Places:
    """`means` is stage one's for one institute and trait, and `merit` has `clone_value` and `clone_pev` by clone.

    Sets of locations that share no clones are fitted apart.
    """
    means = means[means["variance"].notna() & (means["location"] != "")]
    parts: list[Places] = []
    refusals = []
    for linked in _linked_locations(means):
        n_groups = parts[-1].locations["location_group"].max() if parts else 0
        try:
            parts.append(_compare(means[means["location"].isin(linked)], merit, n_groups))
        except NotEnoughDataError as reason:
            refusals.append(reason)
    if not parts:
        raise refusals[0]
    locations = pd.concat([part.locations for part in parts], ignore_index=True)
    return Places(
        pd.concat([part.values for part in parts], ignore_index=True),
        pd.concat([part.correlations for part in parts], ignore_index=True),
        locations,
        left_out=sorted(set(means["location"].unique()) - set(locations["location"])),
    )


def _compare(means: pd.DataFrame, merit: pd.DataFrame | None, n_earlier_groups: int) -> Places:
    with blas_threads(1):
        records = _by_season(means)
        n_factors, estimated = _best_order(_sample(records))
        fit = solve(
            _model(records, Unstructured(), has_seasons=estimated.model.residual is not None), estimated.covariances
        )
        blups, pevs = fit.blup("clone"), fit.pev("clone")
        precisions = 1 / (records["variance"] + fit.variances.get("season", 0))
        table = precisions.groupby([records["clone"], records["location"]]).sum().unstack(fill_value=0).to_numpy()
        # With D the precisions of a clone's records, its errors have the covariance (I + ΣD)⁻¹Σ.
        unexplained = np.linalg.inv(np.eye(table.shape[1]) + fit.covariances["clone"] * table[:, None, :])
        of_covariances = _error_from_covariances(estimated, fit, unexplained)

    n_trials = means.groupby(["clone", "location"]).size().unstack(fill_value=0)
    if merit is not None and (own := merit.reindex(n_trials.index))["clone_pev"].gt(0).all():
        blups, pevs = _with_merit(estimated, records, unexplained, blups, pevs, own)
    pevs = pevs + 2 * of_covariances
    variances = estimated.covariances["clone"].diagonal()
    sd = np.sqrt(np.where(variances > 1e-6 * variances.max(), variances, np.nan))
    correlation = np.clip(estimated.covariances["clone"] / np.outer(sd, sd), -1, 1)
    values = pd.MultiIndex.from_product([n_trials.index, n_trials.columns]).to_frame(index=False)
    values = values.assign(
        value=blups.ravel(),
        pev=pevs.ravel(),
        reliability=np.nan_to_num(1 - pevs / sd**2).clip(0, 1).ravel(),
        n_trials=n_trials.to_numpy().ravel(),
    )
    grown = (n_trials > 0).to_numpy(float)
    pairs = pd.MultiIndex.from_product([n_trials.columns] * 2, names=["location_a", "location_b"]).to_frame(index=False)
    pairs = pairs.assign(correlation=correlation.ravel(), n_shared=(grown.T @ grown).astype(int).ravel())
    locations = records.groupby("location").agg(n_clones=("clone", "nunique"), n_seasons=("season", "nunique"))
    locations = locations.assign(
        location_group=n_earlier_groups + _groups(correlation),
        sd_genetic=np.sqrt(variances),
        n_factors=n_factors,
        var_season=estimated.variances.get("season", np.nan),
    )
    return Places(values, pairs[pairs["location_a"] != pairs["location_b"]], locations.reset_index(), [])


def _error_from_covariances(estimated: Fit, fit: Fit, unexplained: np.ndarray) -> np.ndarray:
    """The variance of the BLUPs of clones × locations. An error E in Σ moves a clone's by (I + ΣD)⁻¹·E·Z′Py."""
    term, (n_clones, size, _) = fit.model.terms[0], unexplained.shape
    weights = np.zeros((n_clones, size))
    weights[term.levels, term.strata] = fit.weights("clone")
    entry = estimated.model.terms[0].sigma(np.arange(size * (size + 1) // 2)).astype(int)
    of_entries = estimated.sampling_covariance[entry[:, None, :, None], entry[None, :, None, :]]
    moved = np.tensordot(weights[:, :, None] * weights[:, None, :], of_entries)
    return np.sum((unexplained @ moved) * unexplained, axis=2).clip(0)


def _with_merit(
    fit: Fit, records: pd.DataFrame, unexplained: np.ndarray, blups: np.ndarray, pevs: np.ndarray, merit: pd.DataFrame
) -> tuple[np.ndarray, np.ndarray]:
    """The values and PEVs of clones × locations, by the second equation above."""
    sigma, shares = fit.covariances["clone"], records.groupby("location").size().to_numpy() / len(records)
    slopes = sigma @ shares / (shares @ sigma @ shares)
    with_mean = unexplained @ (sigma @ shares)
    of_mean = (with_mean @ shares)[:, None]
    of_deviations = np.maximum(pevs - 2 * slopes * with_mean + slopes**2 * of_mean, 0)
    shift = merit["clone_value"].to_numpy() - merit["clone_value"].mean() - blups @ shares
    left = np.minimum(merit["clone_pev"].to_numpy()[:, None] / of_mean, 1)
    pevs = (
        of_deviations + 2 * left * slopes * (with_mean - slopes * of_mean) + slopes**2 * merit[["clone_pev"]].to_numpy()
    )
    return blups + np.outer(shift, slopes), np.maximum(pevs, 0)


def _linked_locations(means: pd.DataFrame) -> list[pd.Index]:
    """The sets of locations that shared clones connect, the largest first."""
    cells = means[["clone", "location"]].drop_duplicates()
    cells = cells[cells.duplicated("clone", keep=False)]
    most_linked = cells.groupby("location").size().nlargest(MAX_LOCATIONS).index
    grown = cells[cells["location"].isin(most_linked)].assign(n=1.0).set_index(["clone", "location"])["n"]
    table = grown.unstack(fill_value=0.0)
    first, second = np.nonzero(np.triu(table.to_numpy().T @ table.to_numpy() >= MIN_SHARED, 1))
    if not len(first):
        raise NotEnoughDataError(f"No two locations share {MIN_SHARED} clones in weighted trials.")
    groups = linked_groups(table.shape[1], first, second)
    sizes = np.bincount(groups)
    return [table.columns[groups == group] for group in np.argsort(-sizes, kind="stable") if sizes[group] > 1]


def _by_season(means: pd.DataFrame) -> pd.DataFrame:
    """One mean per clone, location and season: two trials of one season share its weather."""
    level = np.zeros(len(means))
    if (means.groupby(["location", "season"])["number"].nunique() > 1).any():
        level = main_effects(means).fixed_effects[means["number"].factorize(sort=True)[0]]
    weighted = means.assign(weight=1 / means["variance"], total=(means["mean"] - level) / means["variance"])
    sums = weighted.groupby(["clone", "location", "season"], as_index=False)[["weight", "total"]].sum()
    return sums.assign(mean=sums["total"] / sums["weight"], variance=1 / sums["weight"])


def _sample(records: pd.DataFrame) -> pd.DataFrame:
    """Whole clones. Each location keeps some that link it to others."""
    if len(records) <= MAX_RECORDS:
        return records
    clone = records["clone"].factorize()[0]
    lot = np.random.default_rng(0).random(clone.max() + 1)[clone]
    cells = records.assign(lot=lot).drop_duplicates(["clone", "location"])
    linking = cells[cells.duplicated("clone", keep=False)].sort_values("lot", kind="stable")
    needed = linking.groupby("location").head(5 * MIN_SHARED)["clone"]
    return records[(lot < MAX_RECORDS / len(records)) | records["clone"].isin(needed)]


def _model(records: pd.DataFrame, covariance: Covariance, *, has_seasons: bool) -> Model:
    clone, location = (records[name].factorize(sort=True)[0] for name in ("clone", "location"))
    return Model(
        records["mean"].to_numpy(),
        fixed=records.groupby(["location", "season"]).ngroup().to_numpy(),
        terms=[Term("clone", clone, across=location, covariance=covariance)],
        known=records["variance"].to_numpy(),
        residual=Residual("season") if has_seasons else None,
    )


def _best_order(records: pd.DataFrame) -> tuple[int, Fit]:
    """Factors are added while AIC falls, and while there are fewer parameters than covariances."""
    has_seasons = records.duplicated(["clone", "location"]).sum() >= MIN_REPEATS
    size = records["location"].nunique()
    best: tuple[int, Fit] | None = None
    for order in range(1, MAX_FACTORS + 1):
        if order > 1 and (size - order) ** 2 < size + order:
            break
        covariance = FactorAnalytic(order) if size > 2 else Unstructured()
        start = _with_some_variance(best[1]) if best else None
        fit = reml(_model(records, covariance, has_seasons=has_seasons), start=start, tolerance=TOLERANCE)
        if "clone" in fit.left_out or (best and fit.aic >= best[1].aic):
            break
        if fit.converged:
            best = order, fit
    if best is None:
        raise NotEnoughDataError("REML found no maximum for the covariances between locations.")
    if not best[1].covariances["clone"].max() > 1e-6 * records["variance"].median():
        raise NotEnoughDataError("The clones differ at no location by more than their errors.")
    return best


def _with_some_variance(fit: Fit) -> dict[str, np.ndarray]:
    """A start in which every location has a genetic variance, and so correlations."""
    sigma = fit.covariances["clone"]
    assert fit.model.known is not None
    return fit.covariances | {"clone": sigma + 0.01 * np.median(fit.model.known) * np.eye(len(sigma))}


def _groups(correlation: np.ndarray) -> np.ndarray:
    """By complete linkage; 1 is the largest. A location at which clones do not differ stands alone."""
    from scipy.cluster.hierarchy import fcluster, linkage  # Late: it is slow to import.

    distances = 1 - np.nan_to_num(correlation)[np.triu_indices(len(correlation), 1)]
    groups = pd.factorize(fcluster(linkage(distances, "complete"), 1 - ALIKE, "distance"))[0]
    return np.argsort(np.argsort(-np.bincount(groups), kind="stable"))[groups] + 1
