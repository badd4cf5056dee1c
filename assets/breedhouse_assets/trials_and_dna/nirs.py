"""NIRS: per instrument and target, a model that is chosen and scored on new clones, and a prediction for every plot."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

import pandas as pd

from breedhouse.errors import NotEnoughDataError
from breedhouse.parallel import attempts, light
from breedhouse.spectra.field_traits import FieldSpectra
from breedhouse.spectra.grid import grid_name
from breedhouse.spectra.heritability import band_heritability
from breedhouse.spectra.instruments import compare_instruments
from breedhouse.spectra.options import TRAINING_OPTIONS, NirsOptions
from breedhouse.spectra.placing import SAMPLE, is_among
from breedhouse.spectra.predictions import predict_plots
from breedhouse.spectra.survey import band_summary, pca_by_range
from breedhouse.spectra.training import Trainer
from breedhouse.traits.table import MODELLED
from breedhouse_assets.framework.define import table_asset
from breedhouse_assets.framework.partitions import Partitions
from breedhouse_assets.framework.step import Rows
from breedhouse_assets.trials_and_dna.nirs_storage import MODEL_TABLES, model_rows, scans_of, stored_model
from breedhouse_resources.engine.work import Work
from breedhouse_warehouse.declare import Table
from breedhouse_warehouse.tables.diversity import DUPLICATES
from breedhouse_warehouse.tables.field import TRIAL_MEANS
from breedhouse_warehouse.tables.nirs import (
    NIRS_CLONES,
    NIRS_CONFUSION,
    NIRS_IMPORTANCE,
    NIRS_INSTRUMENTS,
    NIRS_LEFT_OUT,
    NIRS_METRICS,
    NIRS_MODELS,
    NIRS_PREDICTIONS,
    NIRS_ROC,
    NIRS_TRAIT_PLOTS,
    NIRS_TRAITS,
    NIRS_VALIDATION,
)
from breedhouse_warehouse.tables.spectra import (
    NIRS_REFERENCES,
    SPECTRA,
    SPECTRAL_BANDS,
    SPECTRAL_GRIDS,
    SPECTRAL_HERITABILITY,
    SPECTRAL_PCA,
)
from breedhouse_warehouse.tables.traits import TRAITS

PER_INSTRUMENT = Partitions(
    ("instrument",),
    ("instrument",),
    (SPECTRA,),
    lambda work: [(name,) for name in work.distinct(SPECTRA, "instrument", problem=None)["instrument"]],
)
SCORE_TABLES = (NIRS_METRICS, NIRS_CONFUSION, NIRS_ROC, NIRS_VALIDATION, NIRS_LEFT_OUT, NIRS_IMPORTANCE)
MAX_LIGHT_READINGS = 5_000_000
"""With more, the copies that pretreatments make are too large to hold once per core."""
NO_REFERENCES = (
    "None of its scans has a reference value. Add `cooking_time` for scanned plots, or list other traits in `targets` "
    "under [nirs]. Another instrument's model is never used; if it is the same device, give both one `instrument` name."
)


@table_asset(
    *MODEL_TABLES,
    *SCORE_TABLES,
    reads=[SPECTRA, SPECTRAL_GRIDS, NIRS_REFERENCES, DUPLICATES],
    per=PER_INSTRUMENT,
    checks={
        "models_beat_chance": "Every model does better than chance on clones that it has not seen.",
        "training_plots_are_known": "Every training plot has a clone, and scans of its own.",
    },
)
def train_nirs(work: Work) -> Rows:
    """Tries every pretreatment and algorithm on the plots with reference values, and keeps the best for each target."""
    scanned, _ = scans_of(work, has_reference=True)
    if scanned is None:
        raise NotEnoughDataError(NO_REFERENCES)
    scanned = replace(scanned, duplicates=work.distinct(DUPLICATES, "clone_a", "clone_b"))
    references = work.read(NIRS_REFERENCES, institute=list(scanned.plots["institute"].unique()))
    references = references.merge(scanned.plots[SAMPLE])
    for doubt in scanned.doubts():
        work.warn("training_plots_are_known", work.key, doubt)
    trainer = Trainer(scanned, references, work.options(NirsOptions, *TRAINING_OPTIONS))
    targets = list(references["target"].unique())
    for target in work.options(NirsOptions, "targets").targets:
        if target not in targets:
            work.skip(target, "No plot that this instrument scanned has a value for it.")
    scores: dict[Table, list[dict[str, Any]]] = defaultdict(list)
    models: dict[Table, list[pd.DataFrame]] = defaultdict(list)
    is_light = scanned.spectra.size <= MAX_LIGHT_READINGS
    for target, trained in trainer.train_all(lambda train, own: work.map(light(train, when=is_light), own)).items():
        for reason in trained.skipped:
            work.skip(target, reason)
        if trained.model is None:
            continue
        [summary] = trained.tables["models"]
        if not summary["beats_chance"]:
            score = f"{summary['score']:.2f}, and chance {summary['chance']:.2f}"
            work.warn("models_beat_chance", target, f"On new clones it scores {score}. Do not select on it.")
        for table in SCORE_TABLES:
            scores[table] += [row | {"target": target} for row in trained.tables[table.name.removeprefix("nirs_")]]
        for table, frame in model_rows(trained.model, summary, target).items():
            models[table].append(frame)
    return {table: pd.DataFrame(own) for table, own in scores.items()} | {
        table: pd.concat(frames, ignore_index=True) for table, frames in models.items()
    }


@table_asset(
    NIRS_PREDICTIONS,
    NIRS_CLONES,
    reads=[SPECTRA, SPECTRAL_GRIDS, *MODEL_TABLES, NIRS_VALIDATION],
    per=PER_INSTRUMENT,
    checks={"grids_cover_models": "Every scan has the bands and the unit that its instrument's models need."},
)
def predict_nirs(work: Work) -> Rows:
    """Applies the stored models to every scanned plot. Predictions never enter `observations`."""
    models = work.read(NIRS_MODELS, **work.part)
    if models.empty:
        return {}
    limit = work.options(NirsOptions, "outside_limit").outside_limit
    scanned, uncovered = scans_of(work, onto=work.matrix(NIRS_MODELS, "nm", **work.part)[0])
    for file, reason in uncovered.items():
        work.warn("grids_cover_models", file, f"Its scans are not predicted. {reason}")
    assert scanned is not None  # The models' own scans are among them.
    trained = work.read(NIRS_VALIDATION, "target", *SAMPLE, **work.part)
    rows = models.astype(object).where(models.notna(), None).to_dict("records")
    stored = {row["target"]: stored_model(work, row, scanned.nm) for row in rows}
    plots, clones = predict_plots(stored, scanned, {row["target"]: row["positive_class"] for row in rows}, limit)
    plots["is_training"] = is_among(plots, trained, ["target", *SAMPLE])
    return {NIRS_PREDICTIONS: plots, NIRS_CLONES: clones}


@table_asset(
    *(NIRS_TRAITS, NIRS_TRAIT_PLOTS),
    reads=[SPECTRA, SPECTRAL_GRIDS, DUPLICATES, TRIAL_MEANS, TRAITS],
    per=PER_INSTRUMENT,
)
def predict_traits_from_spectra(work: Work) -> Rows:
    """Tries the spectra on every modelled trait of the scanned trials, and predicts those that they help."""
    scanned, _ = scans_of(work)
    assert scanned is not None  # An instrument is a partition only while it has scans.
    field = FieldSpectra(replace(scanned, duplicates=work.distinct(DUPLICATES, "clone_a", "clone_b")))
    traits = work.distinct(TRAITS, "trait", role=list(MODELLED))["trait"].tolist()
    trials = {column: sorted(field.plots[column].unique()) for column in SAMPLE[:-1]}
    means = work.read(TRIAL_MEANS, *trials, "location", "clone", "trait", "mean", trait=traits, **trials)
    by_trait = dict(list(means.groupby("trait")))
    summaries, plots = [], []
    for trait, (_, found) in zip(by_trait, attempts(work.map, light(field.predict), by_trait.values()), strict=True):
        if isinstance(found, NotEnoughDataError):
            work.skip(f"{trait} from spectra", str(found))
            continue
        summary = {name: getattr(found, name) for name in ("n_trials", "n_clones", "correlation", "helps")}
        summaries.append(summary | {"trait": trait})
        if found.helps:
            plots.append(found.plots.assign(trait=trait))
    return {NIRS_TRAITS: pd.DataFrame(summaries), NIRS_TRAIT_PLOTS: plots}


@table_asset(
    *(SPECTRAL_BANDS, SPECTRAL_HERITABILITY, SPECTRAL_PCA),
    reads=[SPECTRA, SPECTRAL_GRIDS],
    per=PER_INSTRUMENT,
    checks={"instruments_are_named": "Scans of several institutes are pooled only under a name that the files give."},
)
def survey_spectra(work: Work) -> Rows:
    """Describes an instrument's plot means: their spread, their principal components and each band's heritability."""
    scanned, uncovered = scans_of(work)
    assert scanned is not None  # An instrument is a partition only while it has scans.
    for file, reason in uncovered.items():
        work.skip(file, reason)
    if work.key == grid_name(scanned.nm) and len(institutes := scanned.plots["institute"].unique()) > 1:
        pooled = f"The scans of {' and '.join(institutes)} have the same wavelengths, so they count as one instrument."
        work.warn("instruments_are_named", work.key, f"{pooled} If they are two, add an `instrument` column.")
    plots = scanned.plots[~scanned.plots["is_outlier"]]
    means, limits = scanned.means[plots.index], work.options(NirsOptions, "pca_limits").pca_limits
    plots = plots.reset_index(drop=True)
    heritabilities = []
    for (institute, season, trial), own in plots.dropna(subset="clone").groupby(SAMPLE[:3]):
        with work.skipping(f"{trial} ({institute}, {season})"):
            blocks = own.groupby(["rep", "block"], dropna=False).ngroup().to_numpy()
            h2 = band_heritability(means[own.index], own["clone"].to_numpy(), blocks)
            columns = {"institute": institute, "season": season, "trial": trial, "nm": scanned.nm, "h2": h2}
            heritabilities.append(pd.DataFrame(columns))
    return {
        SPECTRAL_BANDS: band_summary(scanned.means, scanned.nm),
        SPECTRAL_HERITABILITY: heritabilities,
        SPECTRAL_PCA: [scores.join(plots[SAMPLE]) for scores in pca_by_range(means, scanned.nm, limits)],
    }


@table_asset(NIRS_INSTRUMENTS, reads=[NIRS_VALIDATION])
def compare_nirs_instruments(work: Work) -> Rows:
    """Scores two instruments on the plots that both scanned."""
    return {NIRS_INSTRUMENTS: pd.DataFrame(compare_instruments(work.read(NIRS_VALIDATION)))}
