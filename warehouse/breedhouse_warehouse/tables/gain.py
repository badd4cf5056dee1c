"""Checks, and the gain that they measure."""

from breedhouse.trials.analysis.options import STAGES
from breedhouse_warehouse.declare import Table, integer, real, text
from breedhouse_warehouse.tables.common import CLONE, INSTITUTE, TRAINING, TRAIT

CHECK_CLONES = Table(
    "check_clones",
    "One clone that an institute grows as a check. The genetic trend leaves it out.",
    key=("institute", "clone"),
    columns=(
        INSTITUTE,
        CLONE,
        text(
            "reason",
            "A sheet marks it or `[gain]` names it; where none is marked or named, the trials' layout shows it.",
            values=("marked", "settings", "in most blocks", "in most trials"),
        ),
    ),
)

REALISED_TREND = Table(
    "realised_trend",
    "How one year's new clones compared with the checks, at the stage that `realised_gain` names.",
    key=("institute", "trait", "year"),
    columns=(
        *(INSTITUTE, TRAIT),
        integer("year", "Their year of crossing, or of entry at that stage."),
        integer("n_clones", "Its clones, genotyped or not, in trials that checks link."),
        integer("n_trials", "Those trials."),
        real("over_checks", "Their mean minus the average check's, in the trait's unit."),
        real("standard_error", "Of its difference from the average year: from its clones, and from the checks."),
    ),
)

REALISED_GAIN = Table(
    "realised_gain",
    "One trait's genetic gain per year in one institute, or the reason why the data cannot give it.",
    key=("institute", "trait"),
    columns=(
        *(INSTITUTE, TRAIT),
        integer("n_years", "The years of `realised_trend`; 0 if there is no figure."),
        integer("n_clones", "The clones of those years."),
        real("gain_per_year", "The slope of `realised_trend` on the year, in the trait's unit.", nullable=True),
        real("standard_error", "From the clones, the checks that link the years, and the scatter.", nullable=True),
        text("message", "Why there is no figure.", nullable=True),
        real("percent_per_year", "`gain_per_year` as a percentage of those clones' mean.", nullable=True),
        real("percent_error", "Its standard error.", nullable=True),
        text("stage", "The stage at which the clones are compared.", nullable=True, values=STAGES),
        text("dated_by", "What a clone's year is.", nullable=True, values=("crossing", "entry")),
        integer("first_year", "The earliest year.", nullable=True),
        integer("last_year", "The latest year.", nullable=True),
    ),
)

GENETIC_GAIN = Table(
    "genetic_gain",
    "One figure of `realised_gain`, with the columns that earlier versions had here.",
    key=("trait", "model", "training", "institute"),
    columns=(
        TRAIT,
        text("model", "Always `merit`, though the figure rests on no prediction model."),
        *(TRAINING, INSTITUTE),
        integer("n_clones", "The clones that were compared."),
        integer("first_year", "The earliest year."),
        integer("last_year", "The latest year."),
        real("gain_per_year", "The gain, in the trait's unit."),
        real("standard_error", "Its standard error.", nullable=True),
    ),
)
