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
            "Why it counts as a check: a sheet marks it, or `[gain]` names it. If no check is marked or named, "
            "the checks are found from the layout of the trials.",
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
        integer("year", "The year in which the clones were crossed, or in which they entered that stage."),
        integer("n_clones", "The clones of that year, genotyped or not, in trials that are connected by checks."),
        integer("n_trials", "Those trials."),
        real("over_checks", "Their mean minus the average check's, in the trait's unit."),
        real(
            "standard_error",
            "The standard error of this year's difference from the average year. It includes the error of the "
            "clones and of the checks.",
        ),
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
        real(
            "standard_error",
            "The standard error of the gain. It includes the error of the clones, the error of the checks that "
            "connect the years, and the scatter around the line.",
            nullable=True,
        ),
        text("message", "Why there is no figure.", nullable=True),
        real("percent_per_year", "`gain_per_year` as a percentage of those clones' mean.", nullable=True),
        real("percent_error", "Its standard error.", nullable=True),
        text("stage", "The stage at which the clones are compared.", nullable=True, values=STAGES),
        text(
            "dated_by",
            "Whether a clone's year is the year of its crossing, or of its entry into the stage.",
            nullable=True,
            values=("crossing", "entry"),
        ),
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
        text("model", "Always `merit`, although no prediction model is used for this figure."),
        *(TRAINING, INSTITUTE),
        integer("n_clones", "The clones that were compared."),
        integer("first_year", "The earliest year."),
        integer("last_year", "The latest year."),
        real("gain_per_year", "The gain, in the trait's unit."),
        real("standard_error", "Its standard error.", nullable=True),
    ),
)
