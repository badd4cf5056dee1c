"""Frozen results, read back from `releases/`, and how today's differ from them."""

from dataclasses import replace

from breedhouse_warehouse.declare import Column, Table, integer, real, text
from breedhouse_warehouse.tables.advancement import ADVANCEMENT
from breedhouse_warehouse.tables.common import CLONE, INSTITUTE, TRAINING, TRAIT, file_table
from breedhouse_warehouse.tables.field import TRIAL_ANALYSIS, TRIAL_COLUMNS, TRIAL_KEY, VALUES_DIGEST
from breedhouse_warehouse.tables.merit import MERIT
from breedhouse_warehouse.tables.prediction import GEBV, MODEL_KEY
from breedhouse_warehouse.tables.selection import CROSSES, INDEX_KEY, INDEX_NAME, INDEX_TERMS, SELECTION_INDEX

RELEASE = text("release", "The release: its folder under `releases/`.")
MANIFEST = text("file", "The release's `release.json`, as a path from the site.")
INPUT = (
    text("kind", "What sort of input it is.", values=("file", "setting", "version", "model")),
    text("name", "The file's path, the setting as `section.key`, `breedhouse`, or an index's trait."),
)
MODEL = text("model", "The kind of model, or `merit`.")
RELEASED_MODEL = text(
    "released_model",
    "The model that the release used. It differs from `merit` only if the release had no `merit`.",
    nullable=True,
)


def _history(name: str, row: str, key: tuple[str, ...], columns: tuple[Column, ...]) -> Table:
    """An old release may lack a column that was added later, or hold a value that was dropped."""
    lenient = (replace(column, nullable=column.name not in key, values=()) for column in columns)
    return Table(name, row, ("release", *key), (RELEASE, *lenient, MANIFEST))


RELEASE_FILES = file_table("release_files", "file under `releases/`")

RELEASES = Table(
    "releases",
    "One release.",
    key=("release",),
    columns=(
        RELEASE,
        text("created_at", "When it was made, in UTC, as ISO 8601."),
        text("version", "The version of breedhouse that made it."),
        MANIFEST,
    ),
)

RELEASE_INPUTS = Table(
    "release_inputs",
    "One thing that a release was made from.",
    key=("release", "kind", "name"),
    columns=(RELEASE, *INPUT, text("value", "The file's SHA-256, the setting's value, or the version."), MANIFEST),
)

GEBV_HISTORY = _history("gebv_history", "One row of `gebv`, as a release froze it.", GEBV.key, GEBV.columns)
INDEX_HISTORY = _history(
    "index_history",
    "One row of `selection_index`, as a release froze it.",
    SELECTION_INDEX.key,
    SELECTION_INDEX.columns,
)
MERIT_HISTORY = _history("merit_history", "One row of `merit`, as a release froze it.", MERIT.key, MERIT.columns)
ADVANCEMENT_HISTORY = _history(
    "advancement_history", "One row of `advancement`, as a release froze it.", ADVANCEMENT.key, ADVANCEMENT.columns
)
INDEX_TERM_HISTORY = _history(
    "index_term_history", "One row of `index_terms`, as a release froze it.", INDEX_TERMS.key, INDEX_TERMS.columns
)
CROSS_HISTORY = _history(
    "cross_history",
    "One cross that a release planned.",
    CROSSES.key,
    tuple(column for column in CROSSES.columns if column.name not in ("is_close_kin", "is_planned")),
)
TRIAL_HISTORY = _history(
    "trial_history", "One trait in one trial that was in a release.", TRIAL_KEY, (*TRIAL_COLUMNS, VALUES_DIGEST)
)
PLOT_MEAN_COLUMNS = (
    *(*TRIAL_COLUMNS, CLONE),
    integer("n_plots", "Its plots with a number, outliers included."),
    real("mean", "Their plain mean."),
)
PLOT_MEAN_HISTORY = _history(
    "plot_mean_history", "One row of `plot_means`, as a release froze it.", (*TRIAL_KEY, "clone"), PLOT_MEAN_COLUMNS
)
HISTORIES = {
    MERIT: MERIT_HISTORY,
    GEBV: GEBV_HISTORY,
    SELECTION_INDEX: INDEX_HISTORY,
    INDEX_TERMS: INDEX_TERM_HISTORY,
    ADVANCEMENT: ADVANCEMENT_HISTORY,
    CROSSES: CROSS_HISTORY,
    TRIAL_ANALYSIS: TRIAL_HISTORY,
}
"""Each table that is read back from a release, and where it goes."""

RELEASE_COMPARISON = Table(
    "release_comparison",
    "One model's breeding values today against one release's.",
    key=("release", *MODEL_KEY),
    columns=(
        *(RELEASE, TRAIT, MODEL, TRAINING),
        integer("n_clones", "Clones in both."),
        integer("n_new_clones", "Clones that the release did not score."),
        real(
            "correlation",
            "Pearson's correlation of today's and the released values, over the clones in both.",
            nullable=True,
        ),
        real("mean_change", "Their mean absolute change, in the trait's unit."),
        integer("top_20_kept", "Clones that are among the best 20 in both."),
        RELEASED_MODEL,
    ),
)

RELEASE_ACCURACY = Table(
    "release_accuracy",
    "How well one model of one release predicted an institute's trials that were added after it.",
    key=("release", *MODEL_KEY, "institute", "clones"),
    columns=(
        *(RELEASE, TRAIT, MODEL, TRAINING, INSTITUTE),
        text(
            "clones",
            "Which clones are compared: `all`, or only the `untested` ones, which had no plots in that model.",
            values=("all", "untested"),
        ),
        integer("n_trials", "The later trials."),
        integer("n_clones", "The clones that were compared; at least 10."),
        real(
            "predictive_ability",
            "The correlation of released GEBVs (for `merit`, clone values) with later adjusted means, within trials.",
        ),
        real(
            "slope",
            "The regression of those means on the GEBVs. It is 1 if the differences were as large as predicted.",
        ),
    ),
)

INPUT_CHANGES = Table(
    "input_changes",
    "One input that differs between today and the last release.",
    key=("kind", "name"),
    columns=(
        RELEASE,
        *INPUT,
        text("change", "What happened to it.", values=("added", "changed", "removed")),
        text("released", "Its SHA-256, value or model in the release.", nullable=True),
        text("current", "Its SHA-256, value or model today.", nullable=True),
    ),
)

MOVES_BY_TRAIT = Table(
    "moves_by_trait",
    "One trait's part in the change of one clone's index since the last release.",
    key=(*INDEX_KEY, "clone", "trait"),
    columns=(
        *(RELEASE, INDEX_NAME, TRAINING, CLONE, TRAIT),
        real("breeding_value", "Its breeding value today; NULL if the trait has no weight today.", nullable=True),
        real(
            "released_value", "Its breeding value in the release; NULL if the trait had no weight there.", nullable=True
        ),
        real("change", "What the trait added to its index, minus what it added to the average clone's."),
        real(
            "from_weight",
            "The part of `change` that comes from a change in the trait's weight or genetic SD, and not from the "
            "clone.",
        ),
        integer(
            "places",
            "The number of ranks that the clone would fall today without `change`; negative if it would rise. "
            "NULL if it has no rank.",
            nullable=True,
        ),
    ),
)

MOVES_BY_TRIAL = Table(
    "moves_by_trial",
    "One clone in one trial that came after the last release, against what the release expected of it.",
    key=("training", *TRIAL_KEY, "clone"),
    columns=(
        *(RELEASE, TRAINING, *TRIAL_COLUMNS, CLONE),
        integer("n_plots", "Its plots, without outliers."),
        real("mean", "Its adjusted mean."),
        real("expected", "Its clone value in the release, plus the trial's level."),
        real(
            "effect",
            "Approximately how much this trial has changed its breeding value, in the trait's unit. NULL if the "
            "release has no PEV.",
            nullable=True,
        ),
    ),
)

PLOT_CHANGES = Table(
    "plot_changes",
    "One clone's values of one trait in one trial of the last release, if they are different today.",
    key=(*TRIAL_KEY, "clone"),
    columns=(
        *(RELEASE, *TRIAL_COLUMNS, CLONE),
        text("change", "What happened to its values.", values=("corrected", "added", "removed")),
        real("released_mean", "The plain mean of its plots in the release.", nullable=True),
        real("mean", "That today.", nullable=True),
        integer("released_n_plots", "Its plots in the release.", nullable=True),
        integer("n_plots", "Its plots today.", nullable=True),
    ),
)

_LIST = (
    text(
        "kind",
        "An index's best 20 parents, its planned crosses, or the clones that a rule advances.",
        values=("parents", "crosses", "advancement"),
    ),
    text("name", "The index or the advancement rule."),
    TRAINING,
)

DECISION_COMPARISON = Table(
    "decision_comparison",
    "One list of decisions today against the last release's.",
    key=("kind", "name", "training"),
    columns=(
        *(RELEASE, *_LIST),
        integer("n_released", "The clones or crosses that the release chose."),
        integer("n_today", "Those that are chosen today."),
        integer("n_kept", "Those in both."),
        text("cause", "What has changed that this list depends on; NULL if the list is the same.", nullable=True),
    ),
)

DECISION_CHANGES = Table(
    "decision_changes",
    "One clone or cross whose decision differs from the last release's.",
    key=("kind", "name", "training", "clone", "other_parent"),
    columns=(
        *(RELEASE, *_LIST, CLONE),
        text("other_parent", "For a cross, its other parent; else empty."),
        text("released", "The decision or rank in the release; NULL if the index did not know it.", nullable=True),
        text("current", "That today.", nullable=True),
        text(
            "cause",
            "Why the decision changed: an override, the index's settings or the clone's own plots. Otherwise it "
            "lists everything that changed.",
            nullable=True,
        ),
    ),
)
