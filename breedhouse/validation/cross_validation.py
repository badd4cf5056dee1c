"""Cross-validation of any predictor. A fold is a new fit without the tested plots."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from breedhouse.errors import NotEnoughDataError
from breedhouse.parallel import Mapper, attempts
from breedhouse.prediction.protocol import Predictor, Variances
from breedhouse.prediction.training import TrainingSet
from breedhouse.validation.ability import ability, correlation, over_folds
from breedhouse.validation.folds import Fold

SCHEME = ["trait", "scheme"]


@dataclass(frozen=True)
class _Task:
    trait: str
    folds: list[Fold]
    """They train on the same plots, as `forward` and `forward_new` do, so one fit serves them."""
    variances: Variances | None


def cross_validate(
    predictor: Predictor,
    training: TrainingSet,
    folds: Mapping[str, list[Fold]],
    whole_variances: Mapping[str, Variances] | None = None,
    mapper: Mapper = map,
) -> tuple[pd.DataFrame, list[tuple[str, str]]]:
    """Each fold's tested clones with their GEBVs, and (trait, reason) for each fold that could not be fitted.

    A fold that does not refit the variances takes its trait's `whole_variances`. If there are none, it does refit.
    """
    # Fold by fold, so that traits with the same plots share a decomposition.
    pairs = sorted(((trait, fold) for trait in folds for fold in folds[trait]), key=lambda t: (t[1].scheme, t[1].name))
    tasks: dict[tuple[str, bytes, bool], _Task] = {}
    for trait, fold in pairs:
        held = None if fold.refits_variances else (whole_variances or {}).get(trait)
        key = trait, np.packbits(fold.train).tobytes(), held is None
        tasks.setdefault(key, _Task(trait, [], held)).folds.append(fold)
    predicted, failures = [], []
    for task, result in attempts(mapper, partial(_predict, predictor, training), tasks.values()):
        if isinstance(result, NotEnoughDataError):
            failures += [(task.trait, f"Fold {f.name} of {f.scheme} is left out. {result}") for f in task.folds]
        else:
            predicted += result
    return pd.concat(predicted, ignore_index=True) if predicted else pd.DataFrame(), failures


def _predict(predictor: Predictor, training: TrainingSet, task: _Task) -> list[pd.DataFrame]:
    flags = task.folds[0].train
    fitted = predictor.fit(training, task.trait, flags, task.variances)
    if not fitted.converged:
        raise NotEnoughDataError("REML found no maximum.")
    gebv = pd.Series(fitted.predict(training.grown), training.grown.clones)
    plots = training.plots[task.trait]
    return [held_out_rows(task.trait, f, plots, gebv, refits_variances=task.variances is None) for f in task.folds]


def held_out_rows(
    trait: str, fold: Fold, plots: pd.DataFrame, gebv: pd.Series, *, refits_variances: bool
) -> pd.DataFrame:
    """A fold's tested clones with their GEBVs. `predicted` adds their institute's level in the training plots."""
    typed = plots.loc[fold.train & (plots["clone_index"] >= 0), ["institute", "clone", "value"]]
    levels = (typed["value"] - typed["clone"].map(gebv).fillna(0)).groupby(typed["institute"]).mean()
    own = fold.tested["clone"].map(gebv).fillna(0)
    predicted = own + fold.tested["institute"].map(levels).fillna(levels.mean())
    about = {"trait": trait, "scheme": fold.scheme, "fold": fold.name}
    return fold.tested.assign(gebv=own, predicted=predicted, refits_variances=refits_variances, **about)


def summarise(predictions: pd.DataFrame, h2_plot: Mapping[str, float]) -> tuple[pd.DataFrame, ...]:
    """The measures per fold, per scheme, and per scheme and institute. `h2_plot` is each trait's `h2_phenotypic`."""
    folds, schemes, institutes = [], [], []
    for (trait, scheme), rows in predictions.groupby(SCHEME):
        key = {"trait": trait, "scheme": scheme}
        own = [
            key | ability(tested) | {"fold": fold, "predictive_ability_pooled": _pooled(tested)}
            for fold, tested in rows.groupby("fold")
        ]
        pooled = pd.Series([fold["predictive_ability_pooled"] for fold in own]).mean()
        folds += own
        whole = {"predictive_ability_pooled": pooled, "refits_variances": bool(rows["refits_variances"].all())}
        schemes.append(key | _published(over_folds(own), h2_plot[trait]) | whole)
        for institute, theirs in rows.groupby("institute"):
            summary = over_folds([ability(tested) for _, tested in theirs.groupby("fold")])
            institutes.append(key | {"institute": institute} | _published(summary, theirs["h2_plot"].iloc[0]))
    return pd.DataFrame(folds).drop(columns="freedom"), pd.DataFrame(schemes), pd.DataFrame(institutes)


def _pooled(tested: pd.DataFrame) -> float:
    """Across institutes, with their intercepts left in on both sides."""
    if tested["institute"].nunique() == 1:
        return ability(tested)["predictive_ability"]
    return correlation(tested["predicted"].to_numpy(), (tested["phenotype"] + tested["intercept"]).to_numpy())


def _published(summary: dict[str, float], h2_plot: float) -> dict[str, float]:
    return summary | {"accuracy_published": summary["predictive_ability"] / np.sqrt(h2_plot) if h2_plot else np.nan}
