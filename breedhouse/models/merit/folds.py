"""One fold of merit's whole procedure.

A fold looks for large loci, grows the forest and weighs the predictors anew. The tested clones lose their records of
*every* trait, as a seedling has none. What is kept from the whole fit is stage one, which takes clones as fixed, the
correlations between traits, and the proportions between the variances.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from breedhouse.errors import NotEnoughDataError
from breedhouse.models.merit.model import TraitModel
from breedhouse.models.merit.scores import Scores
from breedhouse.prediction.protocol import FoldValues
from breedhouse.prediction.records import Records
from breedhouse.prediction.validation.folds import Fold, in_time
from breedhouse.trials.analysis.stage_one import TRIAL, with_trial_columns

if TYPE_CHECKING:
    from breedhouse.models.merit.analysis import Analysis

MAX_REFIT_CLONES = 1000
"""With more related clones a fold holds the sum of the variances too."""
MAX_REFIT_TRIALS = 500
"""With more trials as well, a fold that hides only clones holds the trials' effects, which are most of its cost."""


class Plots(NamedTuple):
    """The number of each plot's trial, and its record; −1 where it has none."""

    trial: np.ndarray
    record: np.ndarray


def locate_plots(analysis: "Analysis", trait: str, plots: pd.DataFrame) -> Plots:
    population, records = analysis.population, analysis.models[trait].records
    trial = with_trial_columns(plots)[TRIAL].merge(analysis.trials, how="left")["number"].fillna(-1).to_numpy(int)
    clone = population.clones.get_indexer(plots["clone"])
    cells = np.where(clone >= 0, trial * population.size + clone, -1)
    return Plots(trial, pd.Index(records.level * population.size + records.clone).get_indexer(cells))


def predict_folds(analysis: "Analysis", trait: str, folds: Sequence[Fold]) -> FoldValues:
    population, whole, plots, first = analysis.population, analysis.models[trait], analysis.plots[trait], folds[0]
    is_small = population.is_reference[whole.records.clones].sum() <= MAX_REFIT_CLONES
    refits = bool((analysis.repeats_stage_one or is_small) and first.refits_variances)
    has_many_trials = len(np.unique(whole.records.level)) > MAX_REFIT_TRIALS
    holds_trials = has_many_trials and not refits and first.scheme in ("kfold", "leave_cluster_out")
    hidden_trials = _hidden_trials(first, analysis.trials, plots.trial)
    wanted = np.concatenate([population.clones.get_indexer(fold.tested["clone"]) for fold in folds])
    wanted = np.unique(wanted[wanted >= 0])

    def records_of(model: TraitModel) -> Records:
        if holds_trials:
            return replace(model.records, y=model.records.y - model.trial_effects, is_adjusted=True)
        return model.records

    is_kept = np.isin(np.arange(len(whole.records.y)), plots.record[first.train])
    records = records_of(whole).where(is_kept & ~np.isin(whole.records.level, hidden_trials))
    if not records.spread:
        raise NotEnoughDataError("No two clones of one trial are left to differ.")
    genotype = analysis.genotype.factorize()[0]
    is_hidden = np.isin(genotype, genotype[np.setdiff1d(wanted, records.clones)])
    others = {}
    for name in analysis.partners(trait):
        theirs = records_of(analysis.models[name])
        others[name] = theirs.where(~is_hidden[theirs.clone] & ~np.isin(theirs.level, hidden_trials))
    fitted = whole.fitted_again(population, records, refits=refits)
    values = Scores(*fitted, analysis.secondary(trait, others), wanted, analysis.has_duplicate).clone_values()
    return FoldValues(pd.Series(values, population.clones[wanted]), refits, keeps_trial_means=True)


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
