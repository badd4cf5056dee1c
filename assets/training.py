"""What a model is trained on, and the kinds of model that there are."""

from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd

from breedhouse.discovery import declared_in
from breedhouse.field.design import FACTORS
from breedhouse.field.stage_one import TRIAL
from breedhouse.genotypes.matrix import Genotypes
from breedhouse.prediction.model import Recipe
from breedhouse.prediction.options import ModelOptions
from breedhouse.prediction.traits import trait_plots
from resources.settings import Settings
from resources.site import JOINT
from resources.work import Work
from warehouse.declare import Table
from warehouse.tables.trials import OBSERVATIONS

PLOT_COLUMNS = (*TRIAL, *FACTORS, "trait", "value", "label", "file", "line")


@dataclass(frozen=True)
class Kind:
    """One value of `model`. Any module in `assets/model_kinds` may declare one."""

    name: str
    reads: tuple[Table, ...]
    """The tables that only this kind needs."""
    recipe: Callable[[Work], Recipe]
    """How to fit it on `work.key`. Raises `NotEnoughDataError` if it cannot be."""


def all_kinds() -> list[Kind]:
    return declared_in("assets.model_kinds", Kind)


def chosen_kinds(options: ModelOptions) -> list[Kind]:
    return [kind for kind in all_kinds() if options.kinds is None or kind.name in options.kinds]


def kind_tables() -> list[Table]:
    return [table for kind in all_kinds() for table in kind.reads]


def unused_by_kinds(settings: Settings) -> set[Table]:
    return set(kind_tables()) - {table for kind in chosen_kinds(settings.options(ModelOptions)) for table in kind.reads}


def training_plots(work: Work) -> pd.DataFrame:
    """The observations of the training set `work.key`, on genotyped clones or not."""
    return work.read(OBSERVATIONS, *PLOT_COLUMNS, **({} if work.key == JOINT else {"institute": work.key}))


def usable_traits(work: Work, panel: Genotypes) -> tuple[dict[str, pd.DataFrame], dict[str, str]]:
    """The plots of each trait that can be modelled on `work.key`, and the reason for each that cannot."""
    min_clones = work.options(ModelOptions, "min_clones").min_clones
    return trait_plots(training_plots(work), panel, min_clones, pooled=work.key == JOINT)
