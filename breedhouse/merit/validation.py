"""Cross-validation of merit's whole procedure, on the folds of the other models.

A fold looks for large loci, grows the forest and weighs the predictors anew. The tested clones lose their records of
*every* trait, as a seedling has none. What is kept from the whole fit is stage one, which takes clones as fixed, the
correlations between traits, and the proportions between the variances.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from breedhouse.errors import NotEnoughDataError
from breedhouse.merit.analysis import Analysis
from breedhouse.merit.model import TraitModel
from breedhouse.merit.records import Records
from breedhouse.merit.scores import Scores
from breedhouse.parallel import Mapper, attempts, light
from breedhouse.trials.analysis.stage_one import TRIAL
from breedhouse.validation.cross_validation import held_out_rows
from breedhouse.validation.folds import Fold, genotypes_of, in_time

MAX_REFIT_CLONES = 1000
"""With more related clones a fold holds the sum of the variances too."""
MAX_REFIT_TRIALS = 500
"""With more trials as well, a fold that hides only clones holds the trials' effects, which are most of its cost."""


class Split(NamedTuple):
    """One trait's folds, which flag the rows of `plots`."""

    plots: pd.DataFrame
    folds: Sequence[Fold]


class Validation(NamedTuple):
    held_out: pd.DataFrame
    """Each fold's tested clones, with their clone values as `gebv`."""
    failures: list[tuple[str, str]]
    """(trait, why a fold is left out)."""


@dataclass(frozen=True, eq=False)
class _Task:
    """One fit, for the folds that train on the same plots."""

    trait: str
    is_kept: np.ndarray
    """Per record of the trait."""
    hidden_trials: np.ndarray
    wanted: np.ndarray
    refits: bool
    holds_trials: bool


def validate(
    analysis: Analysis,
    splits: Mapping[str, Split],
    duplicates: pd.DataFrame,
    *,
    always_refit: bool = False,
    mapper: Mapper = map,
) -> Validation:
    """`splits` are by trait, and `duplicates` has clone_a and clone_b."""
    clones = analysis.population.clones
    tasks = {
        task: alike
        for trait, split in splits.items()
        for task, alike in _tasks(analysis, trait, split, always_refit=always_refit)
    }
    genotype = genotypes_of(clones.to_series(), duplicates).factorize()[0]
    predict = light(partial(_predict, analysis, genotype), when=analysis.population.is_light)
    rows, failures = [], []
    for task, found in attempts(mapper, predict, tasks):
        for fold in tasks[task]:
            if isinstance(found, NotEnoughDataError):
                failures.append((task.trait, f"Fold {fold.name} of {fold.scheme} is left out. {found}"))
            else:
                plots, values = splits[task.trait].plots, pd.Series(found, clones[task.wanted])
                rows.append(held_out_rows(task.trait, fold, plots, values, refits_variances=task.refits))
    return Validation(pd.concat(rows, ignore_index=True) if rows else pd.DataFrame(), failures)


def _tasks(analysis: Analysis, trait: str, split: Split, *, always_refit: bool) -> Iterator[tuple[_Task, list[Fold]]]:
    population, records, trials = analysis.population, analysis.models[trait].records, analysis.trials
    trial = split.plots[TRIAL].fillna("").merge(trials, how="left")["number"].fillna(-1).to_numpy(int)
    clone = population.clones.get_indexer(split.plots["clone"])
    cells = np.where(clone >= 0, trial * population.size + clone, -1)
    record = pd.Index(records.trial * population.size + records.clone).get_indexer(cells)
    may_refit = always_refit or population.is_informant[records.clones].sum() <= MAX_REFIT_CLONES
    has_many_trials = len(np.unique(records.trial)) > MAX_REFIT_TRIALS
    together: dict[bytes, list[Fold]] = {}
    for fold in split.folds:
        together.setdefault(np.packbits(fold.train).tobytes(), []).append(fold)
    for alike in together.values():
        first = alike[0]
        hidden_trials = _hidden_trials(first, trials, trial)
        is_kept = np.isin(np.arange(len(records.y)), record[first.train]) & ~np.isin(records.trial, hidden_trials)
        wanted = np.concatenate([population.clones.get_indexer(fold.tested["clone"]) for fold in alike])
        refits = bool(may_refit and first.refits_variances)
        holds_trials = has_many_trials and not refits and first.scheme in ("kfold", "leave_cluster_out")
        yield _Task(trait, is_kept, hidden_trials, np.unique(wanted[wanted >= 0]), refits, holds_trials), alike


def _predict(analysis: Analysis, genotype: np.ndarray, task: _Task) -> np.ndarray:
    """The wanted clones' values. `genotype` is per clone."""

    def records_of(model: TraitModel) -> Records:
        if task.holds_trials:
            return replace(model.records, y=model.records.y - model.trial_effects, is_adjusted=True)
        return model.records

    whole = analysis.models[task.trait]
    records = records_of(whole).where(task.is_kept)
    if not records.spread:
        raise NotEnoughDataError("No two clones of one trial are left to differ.")
    is_hidden = np.isin(genotype, genotype[np.setdiff1d(task.wanted, records.clones)])
    others = {}
    for name in analysis.partners(task.trait):
        theirs = records_of(analysis.models[name])
        others[name] = theirs.where(~is_hidden[theirs.clone] & ~np.isin(theirs.trial, task.hidden_trials))
    fitted = whole.fitted_again(analysis.population, records, refits=task.refits)
    return Scores(*fitted, analysis.helpers(task.trait, others), task.wanted, analysis.has_duplicate).clone_values()


def _hidden_trials(fold: Fold, trials: pd.DataFrame, trial_of_plot: np.ndarray) -> np.ndarray:
    """The numbers of those that no trait may use: an unseen institute's, or all from the tested season on."""
    is_hidden = trials["number"].isin(np.setdiff1d(trial_of_plot[~fold.train], trial_of_plot[fold.train]))
    if fold.scheme == "leave_institute_out":
        is_hidden |= trials["institute"] == fold.name
    elif fold.scheme in ("forward", "forward_new"):
        for institute, seasons in trials[is_hidden].groupby("institute")["season"]:
            first = min(map(in_time, seasons))
            is_hidden |= (trials["institute"] == institute) & np.array([in_time(s) >= first for s in trials["season"]])
    return trials["number"].to_numpy()[is_hidden.to_numpy()]
