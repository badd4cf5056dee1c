"""Merit without some of its plots, for a fold or a replayed season.

A fold uses the trait's own records alone, and looks for large loci anew. The trials' adjusted means are kept, since
stage one takes clones as fixed. A fold that hides a season or an institute estimates everything else again. One that
hides some clones keeps the variances and the trials' weights of the whole fit, which it would hardly move.
"""

import numpy as np
import pandas as pd

from breedhouse.models.merit import solution
from breedhouse.models.merit.data import TraitData
from breedhouse.models.merit.model import TraitModel, fit_trait, with_large_loci
from breedhouse.models.merit.solution import Solution
from breedhouse.models.merit.terms import Terms
from breedhouse.prediction.protocol import FoldValues
from breedhouse.prediction.validation.folds import Fold
from breedhouse.trials.analysis.stage_one import TRIAL, with_trial_columns


def records_of_plots(data: TraitData, plots: pd.DataFrame, clones: pd.Index) -> np.ndarray:
    """Each plot's record; −1 where it has none."""
    trial = pd.MultiIndex.from_frame(data.trials[TRIAL]).get_indexer(
        pd.MultiIndex.from_frame(with_trial_columns(plots)[TRIAL])
    )
    clone = clones.get_indexer(plots["clone"])
    cells = np.where((clone >= 0) & (trial >= 0), trial * len(clones) + clone, -1)
    return pd.Index(data.records.level * len(clones) + data.records.clone).get_indexer(cells)


def predict_folds(
    terms: Terms, whole: TraitModel, records: np.ndarray, fold: Fold, *, always_refits: bool
) -> FoldValues:
    """The clone values of all clones that have records. `records` is from `records_of_plots`."""
    is_kept = np.isin(np.arange(len(whole.data.trial)), records[fold.train])
    if fold.scheme == "leave_institute_out":  # The fold itself knows only the clones with DNA.
        is_kept &= (whole.data.trials["institute"] != fold.name).to_numpy()[whole.data.records.level]
    refits = always_refits or fold.scheme not in ("kfold", "leave_cluster_out")
    equations = None
    if refits:
        model = fit_trait(terms, whole.data.where(is_kept), is_rough=True)
    else:
        model, equations = with_large_loci(terms, whole.on_some_records(is_kept))
    solved = Solution(terms, model, equations or model.equations(terms), tolerance=solution.ROUGH_TOLERANCE)
    clones, population = whole.data.records.clones, terms.population
    clones = clones[(population.is_related | solved.has_records)[clones]]
    values = solved.values(solved.names, of_everyone=False)[0]
    return FoldValues(pd.Series(values[clones], population.clones[clones]), refits, keeps_trial_means=True)
