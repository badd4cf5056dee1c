"""The recommended answer: a breeding value and a clone value for every clone, and how far each is to be trusted."""

from collections import defaultdict

import numpy as np
import pandas as pd

from breedhouse.errors import NotEnoughDataError
from breedhouse.formats.packed import packed
from breedhouse.merit.analysis import Analysis
from breedhouse.merit.lists import UNINFORMED, Evidence, joined, ranked, same_as
from breedhouse.merit.nirs import SAMPLE, nirs_means
from breedhouse.merit.population import Population
from breedhouse.merit.records import COLUMNS
from breedhouse.merit.reference import reference_of
from breedhouse.merit.validation import Split, validate
from breedhouse.prediction.options import MERIT_MODEL, ModelOptions
from breedhouse.prediction.training import text_problem
from breedhouse.trials.analysis.design import FACTORS
from breedhouse.trials.analysis.stage_one import TRIAL
from breedhouse.trials.options import TraitOptions
from breedhouse.validation.options import ValidationOptions
from breedhouse.wording import JOINT
from breedhouse_assets.framework.define import table_asset
from breedhouse_assets.framework.step import Rows
from breedhouse_assets.merit_inputs import INPUT_TABLES, accepted_links, read_markers
from breedhouse_assets.training import (
    FOLD_TABLES,
    PER_ANY_TRAINING,
    chosen_traits,
    folds_of,
    held_out_table,
    own_rows,
)
from breedhouse_resources.engine.work import Work
from breedhouse_warehouse.declare import Table
from breedhouse_warehouse.tables import merit as t
from breedhouse_warehouse.tables.diversity import DUPLICATES
from breedhouse_warehouse.tables.field import TRIAL_MEANS
from breedhouse_warehouse.tables.genotypes import PANEL_CLONES
from breedhouse_warehouse.tables.identity import CLONE_MATCHES, CLONE_NAMES, CLONES, PEDIGREE_CHECKS
from breedhouse_warehouse.tables.merit_fits import MERIT_FITS, MERIT_REFERENCES
from breedhouse_warehouse.tables.nirs import NIRS_MODELS, NIRS_PREDICTIONS, NIRS_VALIDATION
from breedhouse_warehouse.tables.trials import OBSERVATIONS
from breedhouse_warehouse.tables.validation import MERIT_HELD_OUT
from breedhouse_warehouse.validate import matrix_column


@table_asset(
    *(t.MERIT_ESTIMATES, t.MERIT_VARIANCES, t.TRAIT_CORRELATIONS, t.MERIT_PREDICTORS, t.MERIT_EFFECTS, MERIT_HELD_OUT),
    *(MERIT_REFERENCES, MERIT_FITS),
    reads=[OBSERVATIONS, NIRS_MODELS, NIRS_PREDICTIONS, NIRS_VALIDATION, *INPUT_TABLES, *FOLD_TABLES],
    per=PER_ANY_TRAINING,
)
def fit_merit(work: Work) -> Rows:
    """Fits every trait on one training set's trials, scores every clone, and validates the whole procedure."""
    plots = _numeric_plots(work)
    means = work.read(TRIAL_MEANS, *COLUMNS, **own_rows(work.key))
    means = means[means["trait"].isin(list(plots))]
    traits = [trait for trait, own in plots.items() if work.key != JOINT or own["institute"].nunique() > 1]
    if not traits or means.empty:
        return {}
    panel, markers, unused = read_markers(work, work.key, means["clone"])
    for reason in unused:
        work.skip(work.key, reason)
    duplicates = work.distinct(DUPLICATES, "clone_a", "clone_b")
    of_spectra = _nirs_means(work, means)
    analysis = Analysis(
        pd.concat([means, of_spectra], ignore_index=True) if len(of_spectra) else means,
        markers,
        accepted_links(work)[0],
        duplicates={*duplicates["clone_a"], *duplicates["clone_b"]},
        auxiliary={*of_spectra["trait"], *plots} - set(traits),
        refit_below=work.options(ModelOptions, "refit_below").refit_below,
        mapper=work.map,
    )
    for subject, message in analysis.notes:
        work.skip(f"{subject} (merit)", message)

    rows: dict[Table, list[pd.DataFrame]] = defaultdict(list)
    if reference := reference_of(analysis.population):
        rows[MERIT_REFERENCES].append(_packed_row(reference, panel=panel))
    splits = {}
    for trait, result in analysis.results(work.map):
        if isinstance(result, NotEnoughDataError):
            work.skip(f"{trait} (merit)", str(result))
            continue
        splits[trait] = _split(work, analysis.population, trait, plots[trait])
        for note in result.notes:
            work.skip(f"{trait} (merit)", note)
        rows[t.MERIT_ESTIMATES].append(result.values.assign(trait=trait))
        rows[t.MERIT_VARIANCES].append(result.variances.assign(trait=trait, model=MERIT_MODEL))
        rows[t.MERIT_PREDICTORS].append(result.predictors.assign(trait=trait))
        rows[t.MERIT_EFFECTS].append(result.effects.assign(trait=trait, panel=panel))
        if reference:
            rows[MERIT_FITS].append(_packed_row(result.fit, trait=trait))
    rows[MERIT_HELD_OUT].append(_validate(work, analysis, splits, duplicates))
    return {**rows, t.TRAIT_CORRELATIONS: analysis.correlations()}


def _packed_row(content: object, **columns: str | None) -> pd.DataFrame:
    return pd.DataFrame({**columns, "content": matrix_column(np.frombuffer(packed(content), np.uint8)[None])})


def _numeric_plots(work: Work) -> dict[str, pd.DataFrame]:
    """By trait."""
    columns = dict.fromkeys([*TRIAL, *FACTORS, "trait", "value", "label", "file", "line"])
    observations = work.read(OBSERVATIONS, *columns, **own_rows(work.key), **chosen_traits(work))
    plots = {}
    for trait in chosen_traits(work).get("trait", []):
        if work.distinct(OBSERVATIONS, "trait", trait=trait).empty:
            work.skip(trait, "No trial has this trait. Correct its name in `traits` under [model].")
    for trait, own in observations.groupby("trait"):
        if problem := text_problem(trait, own, own):
            work.skip(f"{trait} (merit)", problem)
        else:
            plots[trait] = own.drop(columns=["trait", "label", "file", "line"]).reset_index(drop=True)
    return plots


def _nirs_means(work: Work, means: pd.DataFrame) -> pd.DataFrame:
    """From the regressions that beat chance: validation's predictions for their own plots, and theirs for the rest."""
    columns = ["instrument", "target", *SAMPLE, "clone", "predicted_value"]
    new = work.read(NIRS_PREDICTIONS, *columns, is_training=False, is_outside=False, **own_rows(work.key))
    validated = work.read(NIRS_VALIDATION, *columns, **own_rows(work.key))
    useful = work.read(NIRS_MODELS, "instrument", "target", beats_chance=True)
    return nirs_means(pd.concat([new, validated]).merge(useful), means)


def _validate(work: Work, analysis: Analysis, splits: dict[str, Split], duplicates: pd.DataFrame) -> pd.DataFrame:
    options = work.options(ValidationOptions)
    held_out, failures = validate(
        analysis,
        splits,
        duplicates if options.keep_duplicates_together else duplicates[:0],
        always_refit=bool(options.refit_variances),
        mapper=work.map,
    )
    for trait, reason in failures:
        work.skip(f"{trait} (merit)", reason)
    plots = {trait: split.plots for trait, split in splits.items()}
    return held_out_table(work, held_out.assign(model=MERIT_MODEL), plots)


def _split(work: Work, population: Population, trait: str, plots: pd.DataFrame) -> Split:
    """The clones of the training set's panel are tested, as by the other models.

    Where those are too few, all with DNA or relatives are. Without such clones only the latest season can be foretold.
    """
    options = work.options(ValidationOptions)
    typed = work.read(PANEL_CLONES, "clone", panel=work.key, left_out=None)["clone"]
    least = work.options(ModelOptions, "min_clones").min_clones
    for clones in (typed, population.clones[population.is_related]):
        if (is_tested := plots["clone"].isin(clones)).any() and plots["clone"][is_tested].nunique() >= least:
            schemes = options.schemes
            break
    else:
        is_tested = plots["clone"].notna()
        schemes = tuple(scheme for scheme in options.schemes if scheme == "forward")
    plots = plots.assign(clone_index=is_tested.astype(int) - 1)
    return Split(plots, folds_of(work, f"merit of {trait}", plots, schemes))


@table_asset(
    t.MERIT,
    t.CLONE_INSTITUTES,
    reads=[
        *(t.MERIT_ESTIMATES, MERIT_HELD_OUT, TRIAL_MEANS, DUPLICATES),
        *(CLONES, CLONE_NAMES, CLONE_MATCHES, PEDIGREE_CHECKS),
    ],
)
def rank_merit(work: Work) -> Rows:
    """Ranks the clones as parents and as varieties, and marks duplicates and what validation speaks against."""
    options = work.named_options(TraitOptions, "direction", "classes")
    institutes = _clone_institutes(work)
    homes = work.read(CLONES, "clone", "institute").set_index("clone")["institute"]
    homes = homes.combine_first(institutes.groupby("clone")["institute"].first())
    twins = same_as(work.distinct(DUPLICATES, "clone_a", "clone_b"))
    of_identity = _doubts_of_identity(work)
    trained_on = work.distinct(TRIAL_MEANS, "trait", "institute").groupby("trait")["institute"].agg(set)
    members = {institute: pd.Index(own) for institute, own in institutes.groupby("institute")["clone"]}

    lists = []
    for trait, of_trait in work.read(t.MERIT_ESTIMATES).groupby("trait"):
        evidence = Evidence(work.read(MERIT_HELD_OUT, trait=trait), JOINT)
        n_plots = of_trait.groupby("training")["n_plots"].sum()
        recommended = JOINT if JOINT in n_plots else n_plots.idxmax()
        for training, values in of_trait.groupby("training"):
            rows = ranked(values, options.get(trait) or TraitOptions())
            is_own = members.get(training, pd.Index([])).get_indexer(rows["clone"]) >= 0
            rows["institute"] = rows["clone"].map(homes).mask(is_own, training).fillna(training)
            of_validation = pd.Series(None, rows.index, dtype="str")
            rows["fails_validation"] = False
            sources = trained_on[trait] if training == JOINT else {training}
            for institute, untested in rows[(rows["n_plots"] == 0) & (rows["doubt"] != UNINFORMED)].groupby(
                "institute"
            ):
                caution, fails = evidence.judge(training, institute, is_trained_on=institute in sources)
                of_validation[untested.index] = caution
                rows.loc[untested.index, "fails_validation"] = fails
            rows["caution"] = joined(of_validation, rows.pop("doubt"), rows["clone"].map(of_identity))
            lists.append(rows.assign(same_as=rows["clone"].map(twins), is_recommended=training == recommended))
    return {t.MERIT: lists, t.CLONE_INSTITUTES: institutes}


def _clone_institutes(work: Work) -> pd.DataFrame:
    named = work.distinct(CLONE_NAMES, "clone", "institute", "source")
    is_held = named["source"] != "germplasm"
    return named.loc[is_held | ~named["clone"].isin(named["clone"][is_held]), ["clone", "institute"]].drop_duplicates()


def _doubts_of_identity(work: Work) -> pd.Series:
    """By clone."""
    rejected = work.distinct(PEDIGREE_CHECKS, "clone", status="rejected")["clone"]
    conflicts = work.distinct(CLONE_MATCHES, "clone", status="conflict")["clone"]
    doubts = dict.fromkeys(rejected, "Its DNA rejects a recorded parent, so it may be mislabelled.")
    doubts |= dict.fromkeys(conflicts, "Two institutes' DNA of this name differs, so it may be two clones.")
    return pd.Series(doubts, dtype="str")
