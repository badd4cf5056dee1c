"""Cross-validation of any predictor. A fold is a new fit without the tested plots."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from breedhouse.errors import NotEnoughDataError
from breedhouse.parallel import Mapper, attempts, light
from breedhouse.prediction.protocol import Fitted, FoldValues
from breedhouse.prediction.validation.ability import Tested, correlation, mean_and_sd, over_folds
from breedhouse.prediction.validation.folds import Fold

SCHEME = ["trait", "scheme"]
POOLED = "predictive_ability_pooled"


class Split(NamedTuple):
    """One trait's folds. They flag the rows of `plots`, where a clone that is not tested has a `clone_index` of −1."""

    plots: pd.DataFrame
    folds: Sequence[Fold]


def cross_validate(
    fitted: Fitted, splits: Mapping[str, Split], mapper: Mapper = map
) -> tuple[pd.DataFrame, list[tuple[str, str]]]:
    """Each fold's tested clones with their values, and (trait, reason) for each fold that could not be fitted.

    Folds that train on the same plots share one fit, as `forward` and `forward_new` do.
    """
    pairs = [(trait, fold) for trait, split in splits.items() for fold in split.folds]
    alike: dict[tuple[str, bytes, bool], list[Fold]] = defaultdict(list)
    for trait, fold in sorted(pairs, key=_order_of_work):
        alike[trait, np.packbits(fold.train).tobytes(), fold.refits_variances].append(fold)
    tasks = [(trait, folds) for (trait, _, _), folds in alike.items()]
    predicted: dict[str, list[Prediction]] = defaultdict(list)
    failures = []
    names = [f"{trait}, fold {folds[0].name} of {folds[0].scheme}" for trait, folds in tasks]
    predict = light(partial(_predict, fitted), when=fitted.is_light)
    for (trait, folds), found in attempts(mapper, predict, tasks, names):
        if isinstance(found, NotEnoughDataError):
            failures += [(trait, f"Fold {fold.name} of {fold.scheme} is left out. {found}") for fold in folds]
        else:
            predicted[trait] += [Prediction(fold, *found) for fold in folds]
    rows = [rows_of_folds(trait, splits[trait].plots, own) for trait, own in predicted.items()]
    return pd.concat(rows, ignore_index=True) if rows else pd.DataFrame(), failures


def _order_of_work(pair: tuple[str, Fold]) -> tuple[str, str, str]:
    """New fits go fold by fold, so that traits with the same plots share a decomposition.

    Folds that keep the variances go trait by trait, since they share an inverse.
    """
    trait, fold = pair
    return "" if fold.refits_variances else trait, fold.scheme, fold.name


def _predict(fitted: Fitted, task: tuple[str, list[Fold]]) -> FoldValues:
    return fitted.predict_folds(*task)


class Prediction(NamedTuple):
    fold: Fold
    gebv: pd.Series
    refits_variances: bool
    keeps_trial_means: bool


def rows_of_folds(trait: str, plots: pd.DataFrame, predictions: Sequence[Prediction]) -> pd.DataFrame:
    """The folds' tested clones with their GEBVs. `predicted` adds their institute's level in the training plots.

    A clone without a value has 0.
    """
    institute, institutes = plots["institute"].factorize()
    (clone, clones), values = plots["clone"].factorize(), plots["value"].to_numpy(float)
    is_typed = plots["clone_index"].to_numpy() >= 0
    gebvs = np.nan_to_num([one.gebv.reindex(clones).to_numpy(float) for one in predictions])
    levels = np.empty((len(predictions), len(institutes)))
    for number, one in enumerate(predictions):
        used = one.fold.train & is_typed
        counts = np.bincount(institute[used], minlength=len(institutes))
        sums = np.bincount(institute[used], values[used] - gebvs[number, clone[used]], len(institutes))
        known = sums[counts > 0] / counts[counts > 0]
        levels[number] = known.mean() if len(known) else np.nan
        levels[number, counts > 0] = known
    tested = pd.concat([one.fold.tested for one in predictions], ignore_index=True)
    fold = np.repeat(np.arange(len(predictions)), [len(one.fold.tested) for one in predictions])
    gebv = gebvs[fold, clones.get_indexer(tested["clone"])]
    return tested.assign(
        gebv=gebv,
        predicted=gebv + levels[fold, institutes.get_indexer(tested["institute"])],
        refits_variances=np.array([one.refits_variances for one in predictions])[fold],
        keeps_trial_means=np.array([one.keeps_trial_means for one in predictions])[fold],
        trait=trait,
        scheme=np.array([one.fold.scheme for one in predictions])[fold],
        fold=np.array([one.fold.name for one in predictions])[fold],
    )


def summarise(predictions: pd.DataFrame, h2_plot: Mapping[str, float]) -> tuple[pd.DataFrame, ...]:
    """The measures per fold, per scheme, and per scheme and institute. `h2_plot` is each trait's `h2_phenotypic`."""
    tested = Tested.of(predictions)
    predicted = predictions["predicted"].to_numpy(float)
    observed = tested.phenotype + predictions["intercept"].to_numpy(float)
    refits = predictions["refits_variances"].to_numpy(bool)
    h2_of_institute = predictions["h2_plot"].to_numpy(float)
    institute_names = predictions["institute"].to_numpy(object)
    by_scheme: dict[tuple[str, str], dict[str, np.ndarray]] = defaultdict(dict)
    for (trait, scheme, fold), at in sorted(predictions.groupby([*SCHEME, "fold"]).indices.items()):
        by_scheme[trait, scheme][fold] = at

    def of_fold(at: np.ndarray) -> dict[str, Any]:
        """The pooled ability is across institutes, with their intercepts left in on both sides."""
        found = tested.only(at).measures()
        is_pooled = np.ptp(tested.institute[at]) > 0
        return found | {POOLED: correlation(predicted[at], observed[at]) if is_pooled else found["predictive_ability"]}

    folds, schemes, institutes = [], [], []
    for (trait, scheme), members in by_scheme.items():
        key = {"trait": trait, "scheme": scheme}
        own = [of_fold(at) for at in members.values()]
        folds += [key | found | {"fold": fold} for fold, found in zip(members, own, strict=True)]
        rows = np.sort(np.concatenate(list(members.values())))
        whole = {POOLED: mean_and_sd([found[POOLED] for found in own])[0], "refits_variances": bool(refits[rows].all())}
        schemes.append(key | _published(over_folds(own, scheme), h2_plot[trait]) | whole)
        for first in rows[np.unique(institute_names[rows], return_index=True)[1]]:
            theirs = [at[tested.institute[at] == tested.institute[first]] for at in members.values()]
            is_alone = sum(map(len, theirs)) == len(rows)
            summary = over_folds(own if is_alone else [tested.only(at).measures() for at in theirs if len(at)], scheme)
            institutes.append(key | {"institute": institute_names[first]} | _published(summary, h2_of_institute[first]))
    by_fold = pd.DataFrame(folds).drop(columns=["freedom", "without_family"])
    return by_fold, pd.DataFrame(schemes), pd.DataFrame(institutes)


def _published(summary: dict[str, float], h2_plot: float) -> dict[str, float]:
    return summary | {"accuracy_published": summary["predictive_ability"] / np.sqrt(h2_plot) if h2_plot else np.nan}
