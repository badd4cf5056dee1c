"""From trial sheets to observations."""

from breedhouse.formats.trials import read_trials
from breedhouse.trials.cleaning.formula import names_in
from breedhouse.trials.cleaning.observations import OUTSIDE, PLOT_SIZES, to_observations
from breedhouse.trials.cleaning.traits import common_names, odd_units
from breedhouse.trials.options import InstituteOptions, TraitOptions, TrialOptions
from breedhouse_assets.framework.define import table_asset
from breedhouse_assets.framework.partitions import per_institute, per_season
from breedhouse_assets.framework.step import Rows
from breedhouse_assets.landing import FILE_CHECKS, Landed, Reading, read_landed
from breedhouse_resources.engine.work import Work
from breedhouse_warehouse.tables import trials as t
from breedhouse_warehouse.tables.identity import CLONE_NAMES

READ = (t.PLOT_RECORDS, t.PLOT_VALUES, t.TRAIT_HEADERS, t.TRIAL_SYNONYMS)


@table_asset(t.TRIAL_FILES, *READ, per=per_institute("trials"), checks=FILE_CHECKS)
def read_trial_files(work: Work) -> Rows:
    """Reads an institute's trial sheets. One file may span many seasons, so the seasons are only known after this."""
    columns = work.options_for(InstituteOptions, work.key, "columns").columns
    headers = {name: trait.columns for name, trait in work.named_options(TraitOptions, "columns").items()}

    def read(landed: Landed) -> Reading:
        below_season = landed.file.split("/", 4 if landed.folder else 3)[-1]
        found = read_trials(landed.path, season=landed.folder, trial=below_season, columns=columns, traits=headers)
        frames = (found.rows, found.values, found.traits, found.synonyms)
        return Reading(dict(zip(READ, frames, strict=True)), found.rows_read, found.doubts)

    return read_landed(work, "trials", t.TRIAL_FILES, READ, read, depends_on=lambda _: (columns, headers))


@table_asset(
    *(t.OBSERVATIONS, t.SET_ASIDE, t.TRIAL_SUMMARY),
    reads=[t.PLOT_RECORDS, t.PLOT_VALUES, t.TRAIT_HEADERS, CLONE_NAMES],
    per=per_season(t.PLOT_RECORDS),
    checks={"values_are_in_range": "Every value lies within its trait's `range`."},
)
def check_plots(work: Work) -> Rows:
    """Gives each plot its clone, keeps the newest copy of each trial, checks each value and derives traits.

    Whatever is not stored is listed in `set_aside`.
    """
    traits = work.named_options(TraitOptions, "range", "labels", "formula")
    with_ids = work.distinct(t.TRAIT_HEADERS, "institute", "trait", "ontology_id", has_id=True)
    season = to_observations(
        work.read(t.PLOT_RECORDS, **work.part),
        work.read(t.PLOT_VALUES, "file", "sheet", "line", "column_number", "trait", "value", "label", **work.part),
        clones=work.read(CLONE_NAMES, "name", "clone", source="trials", **work.part).set_index("name")["clone"],
        traits=traits,
        renamed=common_names(with_ids, traits),
    )
    outside = season.set_aside[season.set_aside["reason"].str.startswith(OUTSIDE)].astype(
        {"trait": "str", "trial": "str"}
    )
    for trait, own in outside.groupby("trait"):
        trial, count = next(iter(own["trial"].value_counts().items()))
        stored = season.summary.loc[(season.summary["trait"] == trait) & (season.summary["trial"] == trial), "n_values"]
        hint = f" So are most of those of the trial {trial}, which may use another unit." * bool(
            count > max(2, stored.sum())
        )
        work.warn("values_are_in_range", trait, f"{len(own):,} values are outside the range: see `set_aside`.{hint}")
    return {t.OBSERVATIONS: season.observations, t.SET_ASIDE: season.set_aside, t.TRIAL_SUMMARY: season.summary}


@table_asset(
    t.ODD_UNITS,
    reads=[t.TRIAL_SUMMARY],
    checks={
        "units_agree": "No trial's values look like another unit than the trait's other trials use.",
        "formulas_have_inputs": "Every name in a formula is a trait.",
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
    known = {*traits, *PLOT_SIZES, *summary["trait"]}
    for trait, options in traits.items() if len(summary) else ():
        if options.formula and (unknown := [name for name in names_in(options.formula) if name not in known]):
            work.warn("formulas_have_inputs", trait, f"Its formula uses {', '.join(unknown)}, which no trial has.")
    return {t.ODD_UNITS: odd}
