"""Reads the releases back, and compares today's results with them."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC
from importlib import metadata
from pathlib import PurePosixPath
from typing import Any

import pandas as pd

from breedhouse.formats.frozen.integrity import RELEASES
from breedhouse.formats.frozen.release import read_manifest, read_table
from breedhouse.options import Options
from breedhouse.prediction.protocol import MODEL
from breedhouse.selection.options import SelectionOptions
from breedhouse.selection.releases.history import as_gebv, compare_gebv, forward_accuracy
from breedhouse.selection.releases.inputs import changed_inputs, changed_models, input_table
from breedhouse.selection.releases.moves import moves_by_trait, moves_by_trial
from breedhouse.wording import JOINT
from breedhouse_assets.decisions.frozen import FROZEN_CHECKS, read_frozen
from breedhouse_assets.files.landing import Landed, Reading
from breedhouse_assets.framework.define import table_asset
from breedhouse_assets.framework.step import Rows
from breedhouse_resources.engine.work import Work
from breedhouse_resources.settings import sections
from breedhouse_warehouse.declare import Table
from breedhouse_warehouse.tables import releases as tables
from breedhouse_warehouse.tables.field import GXE_VARIANCE, TRIAL_MEANS
from breedhouse_warehouse.tables.landing import LANDED_FILES
from breedhouse_warehouse.tables.merit import MERIT
from breedhouse_warehouse.tables.prediction import GEBV
from breedhouse_warehouse.tables.selection import INDEX_KEY, INDEX_TERMS, SELECTION_INDEX
from breedhouse_warehouse.views.models import MODEL_VALUES
from breedhouse_warehouse.views.releases import LAST_RELEASE, LATER_TRIALS, PLOT_MEANS, RELEASED_VALUES

AGREE = "gebv_agree_with_last_release"
SCORES = (*MODEL, "clone", "gebv", "rank")
HISTORIES = {source.name: history for source, history in tables.HISTORIES.items()}
HISTORIES[PLOT_MEANS.name] = tables.PLOT_MEAN_HISTORY
FROZEN = (tables.RELEASES, tables.RELEASE_INPUTS, *HISTORIES.values())


@table_asset(tables.RELEASE_FILES, *FROZEN, reads=[LANDED_FILES], checks=FROZEN_CHECKS)
def read_releases(work: Work) -> Rows:
    """Reads each release through its manifest, so that history outlives the warehouse, and checks all of its files."""
    hashes: dict[PurePosixPath, dict[str, str]] = defaultdict(dict)
    for file, sha256 in work.read(LANDED_FILES, "file", "sha256", kind=RELEASES).to_numpy():
        hashes[PurePosixPath(file).parent][PurePosixPath(file).name] = sha256

    def beside(landed: Landed) -> dict[str, str]:
        return hashes[PurePosixPath(landed.file).parent]

    return read_frozen(work, RELEASES, tables.RELEASE_FILES, FROZEN, _read_release, depends_on=beside)


@table_asset(
    *(tables.RELEASE_COMPARISON, tables.RELEASE_ACCURACY, tables.INPUT_CHANGES),
    *(tables.MOVES_BY_TRAIT, tables.MOVES_BY_TRIAL),
    reads=[MODEL_VALUES, INDEX_TERMS, SELECTION_INDEX, TRIAL_MEANS, GXE_VARIANCE, LANDED_FILES, LATER_TRIALS, *FROZEN],
    checks={AGREE: "Every model's breeding values correlate well with the last release's."},
)
def compare_with_releases(work: Work) -> Rows:
    """Says how far breeding values have moved from each release's and why, and how well each predicted later trials."""
    rows: dict[Table, list[pd.DataFrame]] = defaultdict(list)
    for last in work.read(LAST_RELEASE)["release"]:
        now = work.read(MODEL_VALUES, *MODEL, "clone", "breeding_value", "parent_rank").set_axis(SCORES, axis=1)
        means = work.read(TRIAL_MEANS)
        for release in work.read(tables.RELEASES, "release")["release"]:
            gebv = work.read(tables.GEBV_HISTORY, *SCORES, "is_phenotyped", release=release)
            later = means.merge(work.read(LATER_TRIALS, release=release))
            forecasts = pd.concat([_released_clone_values(work, release), gebv])
            rows[tables.RELEASE_ACCURACY].append(forward_accuracy(forecasts, later).assign(release=release))
            recommended = as_gebv(work.read(RELEASED_VALUES, release=release))
            comparison = compare_gebv(now, pd.concat([recommended, gebv.assign(released_model=gebv["model"])]))
            rows[tables.RELEASE_COMPARISON].append(comparison.assign(release=release))
            if release == last:
                _warn_of_large_moves(work, release, comparison)
                rows[tables.MOVES_BY_TRAIT] = list(_moves_by_trait(work, last, now, pd.concat([recommended, gebv])))
                rows[tables.MOVES_BY_TRIAL] = list(_moves_by_trial(work, last, later))
        rows[tables.INPUT_CHANGES] = [changes.assign(release=last) for changes in _causes(work, last)]
    return rows


def input_files(work: Work) -> dict[str, str | None]:
    """The hash of every file that a reader is given, but for those that breedhouse wrote itself."""
    files = work.read(LANDED_FILES, "file", "sha256", "kind", ignored=None)
    files = files[~files["kind"].isin(["releases", "designs"])]
    return {file: digest if pd.notna(digest) else None for file, digest, _ in files.to_numpy()}


def all_settings(work: Work, *, with_defaults: bool = True) -> dict[str, Any]:
    """Every setting, by section."""

    def plain(options: Options) -> dict[str, Any]:
        return options.model_dump(mode="json", exclude_defaults=not with_defaults)

    return {
        section: {name: plain(own) for name, own in work.named_options(kind).items()}
        if kind.example_name
        else plain(work.options(kind))
        for section, kind in sections().items()
    }


def _released_clone_values(work: Work, release: str) -> pd.DataFrame:
    """A later trial measures what a clone yields itself, so that is what `merit` is held to."""
    rows = work.read(tables.MERIT_HISTORY, *MERIT.key, "clone_value", "variety_rank", "n_plots", release=release)
    return as_gebv(rows.dropna(subset="variety_rank"), "clone_value").assign(
        is_phenotyped=lambda own: own["n_plots"] > 0
    )


def _moves_by_trait(work: Work, release: str, now: pd.DataFrame, then: pd.DataFrame) -> Iterator[pd.DataFrame]:
    released = dict(list(work.read(tables.INDEX_TERM_HISTORY, release=release).groupby(list(INDEX_KEY))))
    for key, terms in work.read(INDEX_TERMS).groupby(list(INDEX_KEY)):
        if key in released:
            index = dict(zip(INDEX_KEY, key, strict=True))
            ranking = work.read(SELECTION_INDEX, "clone", "value", "rank", **index)
            yield moves_by_trait(terms, released[key], now, then, ranking).assign(release=release, **index)


def _moves_by_trial(work: Work, release: str, later: pd.DataFrame) -> Iterator[pd.DataFrame]:
    interaction = later.merge(work.read(GXE_VARIANCE, "institute", "trait", "var_interaction"), how="left")
    later = interaction.assign(variance=interaction["variance"] + interaction["var_interaction"].fillna(0))
    released = work.read(tables.MERIT_HISTORY, *MERIT.key, "clone_value", "clone_pev", "breeding_pev", release=release)
    if released.empty:  # It went by a model of `gebv`, whose one value serves as both.
        chosen = work.distinct(RELEASED_VALUES, "trait", "training", "released_model", release=release)
        gebv = work.read(tables.GEBV_HISTORY, *GEBV.key, "gebv", "pev", release=release)
        gebv = gebv.merge(chosen.rename(columns={"released_model": "model"}))
        released = gebv.assign(clone_value=gebv["gebv"], clone_pev=gebv["pev"], breeding_pev=gebv["pev"])
    for training, values in released.groupby("training"):
        own = later if training == JOINT else later[later["institute"] == training]
        yield moves_by_trial(own, values).assign(release=release, training=training)


def _causes(work: Work, release: str) -> list[pd.DataFrame]:
    """The files, settings, version and models that differ from a release's."""
    inputs = input_table(
        input_files(work), all_settings(work), metadata.version("breedhouse"), work.whole_code_version()
    )
    released = work.read(tables.RELEASE_INPUTS, *inputs.columns, release=release)
    terms = work.read(INDEX_TERMS, *INDEX_TERMS.key, "model")
    return [
        changed_inputs(inputs, released, all_settings(work, with_defaults=False)),
        changed_models(terms, work.read(tables.INDEX_TERM_HISTORY, *terms.columns, release=release)),
    ]


def _read_release(landed: Landed) -> Reading:
    manifest = read_manifest(landed.path)
    created = manifest.created_at.astimezone(UTC).isoformat(timespec="microseconds")
    rows = {
        tables.RELEASES: pd.DataFrame([{"created_at": created, "version": manifest.version}]),
        tables.RELEASE_INPUTS: input_table(manifest.inputs, manifest.settings, manifest.version, manifest.code),
    }
    for source, history in HISTORIES.items():
        frozen = read_table(landed.path.parent, manifest, source)
        frozen = frozen[frozen["is_planned"]] if "is_planned" in frozen else frozen
        rows[history] = frozen.filter([column.name for column in history.columns])
    name = str(PurePosixPath(landed.file).parent.relative_to("releases"))
    n_values = len(rows[tables.MERIT_HISTORY]) + len(rows[tables.GEBV_HISTORY])
    return Reading({table: frame.assign(release=name) for table, frame in rows.items()}, n_values)


def _warn_of_large_moves(work: Work, release: str, comparison: pd.DataFrame) -> None:
    """Two different models may well disagree, which is no sign of a bad file."""
    least = work.options(SelectionOptions, "min_release_correlation").min_release_correlation
    for row in comparison.itertuples():
        if row.correlation < least and row.model == row.released_model:
            advice = "Look in `input_changes` for a file with wrong units, names or columns before you select on them."
            moved = f"Its values correlate at only {row.correlation:.2f} with those of release {release}."
            work.warn(AGREE, f"{row.trait} ({row.model}, {row.training})", f"{moved} {advice}")
