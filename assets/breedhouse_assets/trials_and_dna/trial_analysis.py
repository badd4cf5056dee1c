"""The analysis of each trial, and of how trials and clones interact."""

from collections import defaultdict

import pandas as pd

from breedhouse.trials.analysis.design import FACTORS
from breedhouse.trials.analysis.links import connectivity, trial_links
from breedhouse.trials.analysis.options import TrialAnalysisOptions
from breedhouse.trials.analysis.stability import interaction_and_stability
from breedhouse.trials.analysis.stage_one import TRIAL, analyse_trials
from breedhouse.trials.analysis.stages import trial_stages
from breedhouse.trials.analysis.trait_rules import rules_without_effect
from breedhouse.trials.analysis.trial import TrialFit
from breedhouse.wording import counted
from breedhouse_assets.framework.define import table_asset
from breedhouse_assets.framework.partitions import per_institute
from breedhouse_assets.framework.step import Rows
from breedhouse_assets.trials_and_dna.stage_one import plots_for_stage_one
from breedhouse_assets.trials_and_dna.trial_fits import fit_rows, stored_fits
from breedhouse_resources.engine.work import Work
from breedhouse_warehouse.declare import Table
from breedhouse_warehouse.tables.field import (
    GXE_VARIANCE,
    STABILITY,
    TRIAL_ANALYSIS,
    TRIAL_FITS,
    TRIAL_LINKS,
    TRIAL_MEANS,
    TRIAL_PLOTS,
)
from breedhouse_warehouse.tables.traits import TRAITS
from breedhouse_warehouse.tables.trials import OBSERVATIONS


@table_asset(
    *(TRIAL_ANALYSIS, TRIAL_MEANS, TRIAL_PLOTS, TRIAL_FITS, TRIAL_LINKS, GXE_VARIANCE, STABILITY),
    reads=[OBSERVATIONS, TRAITS],
    per=per_institute("trials"),
    checks={
        "trials_are_replicated": "Every trial has enough repeated clones for an error variance of its own.",
        "trials_are_connected": "Shared clones connect all of an institute's trials.",
        "trials_are_sound": "No trial is suspect, or without any signal.",
        "trait_rules_apply": "The traits, trials and clones that [trial_analysis] names are in the trials.",
    },
)
def analyse_field_trials(work: Work) -> Rows:
    """Fits each trait in each trial on its own, then compares the trials through the clones that they share."""
    observations, options = plots_for_stage_one(
        work, *TRIAL, *FACTORS, "plot", "trial_type", "file", "sheet", "line", **work.part
    )
    observations = observations.dropna(subset="value")
    for trait, message in rules_without_effect(observations, options):
        work.warn("trait_rules_apply", trait, message)
    _warn_of_unknown_names(work, options)
    min_trials = work.options(TrialAnalysisOptions, "min_trials_for_stability").min_trials_for_stability
    known = stored_fits(work)
    stages = trial_stages(observations)
    traits = sorted(observations["trait"].unique())
    of_health = set(work.distinct(TRAITS, "trait", trait=traits, is_health=True)["trait"])
    fits: dict[str, TrialFit] = {}
    rows: dict[Table, list[pd.DataFrame]] = defaultdict(list)
    for trait, plots in observations.groupby("trait"):
        found = analyse_trials(plots, options, known, work.map)
        fits |= found.fits
        trials, names = found.trials.join(connectivity(found.means)), found.trials[TRIAL[1:]]
        trials = trials.join(stages, on=TRIAL)
        trials["covariate"] = trials["covariate_slope"].notna().map({True: options.covariates.get(trait), False: None})
        links = trial_links(found.means).join(names, on="number").join(names.add_prefix("other_"), on="other")
        used = found.plots.assign(expected_value=found.plots["value"].where(found.plots["unknown_variance"] > 0))
        tables = {TRIAL_ANALYSIS: trials, TRIAL_MEANS: found.means, TRIAL_PLOTS: used, TRIAL_LINKS: links}
        with work.skipping(f"{trait} (stability)"):
            variances, clones = interaction_and_stability(found.means, min_trials=min_trials)
            tables |= {GXE_VARIANCE: pd.DataFrame([variances]), STABILITY: clones}
        for table, frame in tables.items():
            rows[table].append(frame.filter([column.name for column in table.columns]).assign(trait=trait))
        _warn(work, trait, trials, is_health=trait in of_health)
    return {**rows, TRIAL_FITS: fit_rows(work, fits)}


def _warn(work: Work, trait: str, trials: pd.DataFrame, *, is_health: bool) -> None:
    if len(weak := trials[trials["var_residual"].isna() & (trials["design"] == "unreplicated")]):
        advice = "Repeat some check clones in every block. The report's page Trials says how each was used."
        work.warn("trials_are_replicated", trait, f"Trials without replicates: {_named(weak)}. {advice}")
    # A disease shows no differences where it did not strike, which is no fault of the trial.
    if len(poor := trials[trials["verdict"].isin(["suspect"] if is_health else ["suspect", "no signal"])]):
        advice = "The report's page Trials says what to check."
        work.warn("trials_are_sound", trait, f"Trials that are suspect or show no signal: {_named(poor)}. {advice}")
    if len(apart := trials[trials["linked_group"] > 1]):
        advice = "Only markers compare their clones with the others'. Grow the same checks in every trial."
        work.warn("trials_are_connected", trait, f"No clone links these to the other trials: {_named(apart)}. {advice}")


def _warn_of_unknown_names(work: Work, options: TrialAnalysisOptions) -> None:
    """The settings are for all institutes, so a name is unknown only if none of them has it."""
    if not (traits := sorted({*options.drop_outliers, *options.keep, *options.covariates})):
        return
    known = work.distinct(OBSERVATIONS, "trait", "trial", trait=traits).groupby("trait")["trial"].agg(set)
    advice = "Under [trial_analysis], write names as `trial_analysis` has them."
    for trait in traits:
        if trait not in known:
            work.warn("trait_rules_apply", trait, f"No trial has this trait. {advice}")
        elif unknown := sorted(set(options.keep.get(trait, {})) - known[trait]):
            work.warn("trait_rules_apply", trait, f"No trial called {counted(unknown, 3)} has it. {advice}")


def _named(trials: pd.DataFrame) -> str:
    """The latest first."""
    return counted((trials["trial"] + " of " + trials["season"])[::-1], 3)
