"""From trial sheets to observations."""

import pandas as pd

from breedhouse.formats.trials.digests import digest_trials
from breedhouse.formats.trials.reader import read_trials, trial_name_of
from breedhouse.formats.trials.scales import is_scale_table
from breedhouse.spectra.options import NirsOptions
from breedhouse.spectra.targets import traits_with_text
from breedhouse.trials.cleaning.derived import PLOT_INPUTS
from breedhouse.trials.cleaning.exclusions import mention, of_institute
from breedhouse.trials.cleaning.formula import names_in
from breedhouse.trials.cleaning.notes import disagreement_notes
from breedhouse.trials.cleaning.observations import KNOWN, ROW, to_observations
from breedhouse.trials.cleaning.reasons import OUTSIDE
from breedhouse.trials.cleaning.sound_copy import keep_sound_copies
from breedhouse.trials.cleaning.traits import odd_units
from breedhouse.trials.cleaning.twins import find_twins
from breedhouse.trials.options import ExclusionOptions, InstituteOptions, TraitOptions, TrialOptions
from breedhouse_assets.files.landing import FILE_CHECKS, Landed, Reading, read_landed
from breedhouse_assets.files.scales import scale_reading, with_server_ranges
from breedhouse_assets.framework.define import table_asset
from breedhouse_assets.framework.partitions import per_institute, per_season
from breedhouse_assets.framework.step import Rows
from breedhouse_resources.engine.work import Work
from breedhouse_warehouse.tables import trials as t
from breedhouse_warehouse.tables.identity import CLONE_NAMES
from breedhouse_warehouse.tables.scales import TRAIT_SCALES
from breedhouse_warehouse.tables.traits import TRAIT_NAMES, TRAITS

READ = (t.PLOT_RECORDS, t.PLOT_VALUES, t.TRAIT_HEADERS, t.TRIAL_SYNONYMS, t.TRIAL_PARENTS, t.TRIAL_DIGESTS)


@table_asset(t.TRIAL_FILES, *READ, TRAIT_SCALES, per=per_institute("trials"), checks=FILE_CHECKS)
def read_trial_files(work: Work) -> Rows:
    """Reads an institute's trial sheets. One file may span many seasons, so the seasons are only known after this."""
    own = work.options_for(InstituteOptions, work.key, "columns", "encoding")
    headers = {name: trait.columns for name, trait in work.named_options(TraitOptions, "columns").items()}
    exclusions = of_institute(work.named_options(ExclusionOptions, "institute", "column", "reason"), work.key)
    exclusions = {name: exclusion for name, exclusion in exclusions.items() if exclusion.column}

    def read(landed: Landed) -> Reading:
        if is_scale_table(landed.path):
            return scale_reading(landed)
        found = read_trials(
            landed.path,
            season=landed.folder,
            trial=trial_name_of(landed.file),
            columns=own.columns,
            traits=headers,
            exclusions=exclusions,
            encoding=own.encoding,
        )
        digests = digest_trials(found.rows, found.values)
        frames = (found.rows, found.values, found.traits, found.synonyms, found.parents, digests)
        return Reading(dict(zip(READ, frames, strict=True)), found.rows_read, found.doubts)

    tables = (*READ, TRAIT_SCALES)
    return read_landed(work, "trials", t.TRIAL_FILES, tables, read, depends_on=lambda _: (own, headers, exclusions))


@table_asset(
    t.REPEATED_TRIALS,
    reads=[t.TRIAL_DIGESTS, t.PLOT_RECORDS, t.PLOT_VALUES],
    checks={
        "trials_have_one_institute": "No trial is in the folders of two institutes.",
        "copies_agree": "No two copies of a trial put its values on other clones and plots.",
    },
)
def find_repeated_trials(work: Work) -> Rows:
    """Finds the trials that have landed twice, under different names or seasons."""

    def plots(institute: str, traits: list[str]) -> pd.DataFrame:
        rows = work.read(t.PLOT_RECORDS, *ROW, "season", "trial", "location", "name", institute=institute, problem=None)
        return rows.merge(work.read(t.PLOT_VALUES, *ROW, "trait", "value", institute=institute, trait=traits))

    digests = work.read(t.TRIAL_DIGESTS)
    twins = find_twins(digests, plots)
    if not twins["has_same_clones"].all():
        twins = keep_sound_copies(twins, digests, plots, work.named_options(ExclusionOptions))
    for twin in twins[(twins["institute"] == twins["same_institute"]) & twins["has_same_plots"].eq(False)].itertuples():
        message = f"It has the values of {twin.same_trial} ({twin.same_season}) under other clones, and is not used."
        work.warn("copies_agree", f"{twin.trial} ({twin.institute}, {twin.season})", message)
    for twin in twins[twins["institute"] != twins["same_institute"]].itertuples():
        other = f"{twin.same_trial} ({twin.same_institute}, {twin.same_season})"
        message = f"It has the values of {other}, so the joint models count it twice. Leave one out under [exclusions]."
        work.warn("trials_have_one_institute", f"{twin.trial} ({twin.institute}, {twin.season})", message)
    return {t.REPEATED_TRIALS: twins}


@table_asset(
    *(t.OBSERVATIONS, t.SET_ASIDE, t.TRIAL_SUMMARY, t.FILE_NOTES, t.FORMULA_DISAGREEMENTS),
    reads=[
        t.PLOT_RECORDS,
        t.PLOT_VALUES,
        t.TRAIT_HEADERS,
        t.REPEATED_TRIALS,
        TRAIT_SCALES,
        CLONE_NAMES,
        TRAITS,
        TRAIT_NAMES,
    ],
    per=per_season(t.PLOT_RECORDS),
    checks={
        "values_are_in_range": "Every value lies within its trait's `range`.",
        "values_can_be_meant": "Numeric traits have no text, and no value is far larger than the rest of its trial.",
        "formulas_agree": "Recorded values agree with their trait's `formula`.",
    },
)
def check_plots(work: Work) -> Rows:
    """Gives each plot its clone, keeps the newest copy of each trial, checks each value and derives traits.

    Whatever is not stored is listed in `set_aside`.
    """
    institute, name = work.part["institute"], work.part["season"]
    traits = work.named_options(TraitOptions, "range", "labels", "formula")
    names = work.distinct(t.TRAIT_HEADERS, "trait", institute=institute)["trait"].tolist()
    renamed = dict(work.read(TRAIT_NAMES, name=names).to_numpy())
    at_home = {"institute": institute, "same_institute": institute}
    arriving = work.read(t.REPEATED_TRIALS, same_season=name, **at_home)
    twins = pd.concat([arriving, work.read(t.REPEATED_TRIALS, season=name, **at_home)]).drop_duplicates()
    seasons = sorted({name, *arriving["season"]})
    own = {"institute": institute, "season": seasons if len(seasons) > 1 else name}
    season = to_observations(
        work.read(t.PLOT_RECORDS, **own),
        work.read(t.PLOT_VALUES, *ROW, "column_number", "trait", "value", "label", **own),
        clones=work.distinct(CLONE_NAMES, "name", "clone", source="trials", **own).set_index("name")["clone"],
        traits=with_server_ranges(work, traits, renamed),
        known=work.read(TRAITS, *KNOWN, trait=sorted({*names, *renamed.values()})),
        renamed=renamed,
        exclusions=of_institute(work.named_options(ExclusionOptions), institute),
        keeps_text=traits_with_text(work.options(NirsOptions, "categorical", "cooking_minutes", "coarse_minutes")),
        twins=(name, twins),
    )
    for file, message in season.warnings:
        work.warn("values_can_be_meant", file, message)
    for file, message in disagreement_notes(season.disagreements):
        work.warn("formulas_agree", file, message)
    outside = season.set_aside[season.set_aside["reason"].str.startswith(OUTSIDE)].astype(
        {"trait": "str", "trial": "str"}
    )
    for trait, values in outside.groupby("trait"):
        trial, count = next(iter(values["trial"].value_counts().items()))
        stored = season.summary.loc[(season.summary["trait"] == trait) & (season.summary["trial"] == trial), "n_values"]
        hint = f" So are most of those of the trial {trial}, which may use another unit." * bool(
            count > max(2, stored.sum())
        )
        work.warn("values_are_in_range", trait, f"Values outside the range: {len(values):,}. See `set_aside`.{hint}")
    return {
        t.OBSERVATIONS: season.observations,
        t.SET_ASIDE: season.set_aside,
        t.TRIAL_SUMMARY: season.summary,
        t.FILE_NOTES: season.notes,
        t.FORMULA_DISAGREEMENTS: season.disagreements,
    }


@table_asset(
    t.ODD_UNITS,
    reads=[t.TRIAL_SUMMARY, t.TRIAL_FILES, t.FILE_NOTES],
    checks={
        "units_agree": "No trial's values look like another unit than the trait's other trials use.",
        "formulas_have_inputs": "Every name in a formula is a trait.",
        "exclusions_apply": "Every exclusion leaves something out.",
    },
)
def compare_trials(work: Work) -> Rows:
    """Looks for trials whose values are on another scale than the rest, such as grams for kilograms."""
    summary = work.read(t.TRIAL_SUMMARY)
    odd = odd_units(summary, factor=work.options(TrialOptions).unit_factor)
    for row in odd.itertuples():
        medians = f"the median is {row.median:.4g}, against {row.usual_median:.4g} elsewhere"
        where = f"In {row.trial} ({row.institute}, {row.season})"
        work.warn("units_agree", row.trait, f"{where} {medians}. Check whether it uses another unit.")
    traits = work.named_options(TraitOptions, "formula")
    known = {*traits, *PLOT_INPUTS, *summary["trait"]}
    for trait, options in traits.items() if len(summary) else ():
        if options.formula and (unknown := [name for name in names_in(options.formula) if name not in known]):
            work.warn("formulas_have_inputs", trait, f"Its formula uses {', '.join(unknown)}, which no trial has.")
    _warn_of_idle_exclusions(work)
    return {t.ODD_UNITS: odd}


def _warn_of_idle_exclusions(work: Work) -> None:
    """A misspelt name would otherwise leave bad values in the analysis without a word."""
    for name in work.named_options(ExclusionOptions):
        messages = pd.concat(work.distinct(table, "message")["message"] for table in (t.TRIAL_FILES, t.FILE_NOTES))
        if not any(mention(name) in message for message in messages.dropna()):
            advice = "Check its spelling against `observations`, and that no other exclusion covers it."
            work.warn("exclusions_apply", name, f"[exclusions.{name}] leaves nothing out. {advice}")
