"""Reads what stage one needs, alike for the trials' own tables and for the models."""

from typing import Any

import pandas as pd

from breedhouse.trials.analysis.options import TrialAnalysisOptions
from breedhouse.trials.analysis.trait_rules import PLOT, with_trait_rules
from breedhouse_assets.checked_data.traits import modelled_traits
from breedhouse_resources.engine.work import Work
from breedhouse_warehouse.tables.trials import OBSERVATIONS

SETTINGS = ("spatial", "outlier_limit", "drop_outliers", "keep", "covariates", "min_residual_df")


def plots_for_stage_one(work: Work, *columns: str, **where: Any) -> tuple[pd.DataFrame, TrialAnalysisOptions]:
    """Some columns of the modelled traits' `observations`, with `may_drop` and `covariate`; and the settings."""
    options = work.options(TrialAnalysisOptions, *SETTINGS)
    needed = [
        "institute",
        "trial",
        "clone",
        "trait",
        "value",
        "label",
        "season",
        "location",
        *(PLOT if options.covariates else []),
    ]
    traits = modelled_traits(work, **where)
    with_covariates = sorted({*traits, *options.covariates.values()})
    observations = work.read(OBSERVATIONS, *dict.fromkeys([*columns, *needed]), **where, trait=with_covariates)
    observations = with_trait_rules(observations, options)
    if with_covariates != traits:
        observations = observations[observations["trait"].isin(traits)].reset_index(drop=True)
    return observations, options
