"""Cross-validation of merit's whole procedure, on the folds of the other models.

A fold looks for large loci, grows the forest and weighs the predictors anew. The tested clones lose their records of
*every* trait, as a seedling has none. What is kept from the whole fit is stage one, which takes clones as fixed, the
correlations between traits, and the proportions between the variances.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from breedhouse.errors import NotEnoughDataError
from breedhouse.merit.analysis import Analysis
from breedhouse.merit.model import Scores, fit_trait
from breedhouse.parallel import Mapper, attempts
from breedhouse.trials.analysis.stage_one import TRIAL
from breedhouse.validation.cross_validation import held_out_rows
from breedhouse.validation.folds import Fold, genotypes_of, in_time

MAX_REFIT_CLONES = 1000
"""With more related clones a fold holds the sum of the variances too."""


def validate(
    analysis: Analysis,
    trait: str,
    plots: pd.DataFrame,
    folds: Sequence[Fold],
    duplicates: pd.DataFrame,
    *,
    kernel_variances: tuple[float, float] | None = None,
    always_refit: bool = False,
    mapper: Mapper = map,
) -> tuple[pd.DataFrame, list[str]]:
    """Each fold's tested clones with their clone values as `gebv`, and why any fold is left out.

    The folds flag the rows of `plots`. `duplicates` has clone_a and clone_b.
    """
    population = analysis.population
    numbers = analysis.means[[*TRIAL, "number"]].drop_duplicates()
    trial = plots[TRIAL].fillna("").merge(numbers, how="left")["number"].fillna(-1).to_numpy(int)
    clone = population.clones.get_indexer(plots["clone"])
    genotype = genotypes_of(population.clones.to_series(), duplicates).factorize()[0]
    is_small = population.is_informant[analysis.models[trait].records.clones].sum() <= MAX_REFIT_CLONES
    together: dict[bytes, list[Fold]] = {}
    for fold in folds:
        together.setdefault(np.packbits(fold.train).tobytes(), []).append(fold)
    predict = partial(
        _predict, analysis, trait, numbers, trial, clone, genotype, kernel_variances, is_small or always_refit
    )
    rows, failures = [], []
    for alike, found in attempts(mapper, predict, together.values()):
        if isinstance(found, NotEnoughDataError):
            failures += [f"Fold {fold.name} of {fold.scheme} is left out. {found}" for fold in alike]
        else:
            values, refits = found
            rows += [held_out_rows(trait, fold, plots, values, refits_variances=refits) for fold in alike]
    return pd.concat(rows, ignore_index=True) if rows else pd.DataFrame(), failures


def _predict(
    analysis: Analysis,
    trait: str,
    trials: pd.DataFrame,
    trial: np.ndarray,
    clone: np.ndarray,
    genotype: np.ndarray,
    kernel_variances: tuple[float, float] | None,
    may_refit: bool,
    folds: Sequence[Fold],
) -> tuple[pd.Series, bool]:
    """`trial` and `clone` are per plot, and `genotype` per clone."""
    population, whole, train = analysis.population, analysis.models[trait], folds[0].train
    records = whole.records
    cells = trial * population.size + clone
    records = records.where(np.isin(records.trial * population.size + records.clone, cells[train & (clone >= 0)]))
    hidden_trials = _hidden_trials(folds[0], trials, trial)
    records = records.where(~np.isin(records.trial, hidden_trials))
    if not records.spread:
        raise NotEnoughDataError("No two clones of one trial are left to differ.")
    wanted = population.clones.get_indexer(pd.concat([fold.tested["clone"] for fold in folds]).unique())
    wanted = np.unique(wanted[wanted >= 0])
    is_hidden = np.isin(genotype, genotype[np.setdiff1d(wanted, records.clone)])
    others = {
        name: model.records.where(~is_hidden[model.records.clone] & ~np.isin(model.records.trial, hidden_trials))
        for name, model in analysis.models.items()
    }
    refits = may_refit and folds[0].refits_variances
    fitted = fit_trait(population, records, whole.polygenic, "sum" if refits else "nothing")
    scores = Scores(*fitted, analysis.helpers(trait, others), wanted, analysis.has_duplicate, kernel_variances)
    return pd.Series(scores.clone.value, population.clones[wanted]), refits


def _hidden_trials(fold: Fold, trials: pd.DataFrame, trial_of_plot: np.ndarray) -> np.ndarray:
    """The numbers of those that no trait may use: an unseen institute's, or all from the tested season on."""
    is_hidden = trials["number"].isin(np.setdiff1d(trial_of_plot[~fold.train], trial_of_plot[fold.train]))
    if fold.scheme == "leave_institute_out":
        is_hidden |= trials["institute"] == fold.name
    elif fold.scheme in ("forward", "forward_new"):
        for institute, seasons in trials[is_hidden].groupby("institute")["season"]:
            first = min(map(in_time, seasons))
            is_hidden |= (trials["institute"] == institute) & np.array([in_time(s) >= first for s in trials["season"]])
    return trials.loc[is_hidden, "number"].to_numpy()
