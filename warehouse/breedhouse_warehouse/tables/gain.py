"""Checks, and the gain that they measure."""

from breedhouse.trials.analysis.options import MIN_COHORT, MIN_YEARS
from breedhouse_warehouse.declare import Table, integer, real, text
from breedhouse_warehouse.tables.common import CLONE, INSTITUTE, MODEL, TRAINING, TRAIT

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
    "How one year's new clones compared with the checks in their first season.",
    key=("institute", "trait", "year"),
    columns=(
        *(INSTITUTE, TRAIT),
        integer("year", "The year in their cohort's name."),
        integer("n_clones", "Its clones, genotyped or not, in trials that checks link."),
        integer("n_trials", "Those trials."),
        real("over_checks", "Their mean less the average check's, in the trait's unit."),
        real("standard_error", "From the number of its clones, and the errors of the checks in its trials."),
    ),
)

REALISED_GAIN = Table(
    "realised_gain",
    "The regression of `realised_trend` on the year: gain as the plots show it, through the checks.",
    key=("institute", "trait"),
    columns=(
        *(INSTITUTE, TRAIT),
        integer("n_years", "Years with five clones or more. Others do not count."),
        integer("n_clones", "The clones of those years."),
        real("gain_per_year", "The slope, in the trait's unit; NULL with fewer than three years.", nullable=True),
        real("standard_error", "From the years' scatter, or from their own errors if that gives more.", nullable=True),
        text("message", "Why there is no slope.", nullable=True),
    ),
)

GENETIC_GAIN = Table(
    "genetic_gain",
    "The regression of an institute's GEBVs on the year in its cohorts' names, without checks. "
    f"There is a row only where {MIN_YEARS} years have {MIN_COHORT} clones each; smaller years do not count.",
    key=("trait", "model", "training", "institute"),
    columns=(
        *(TRAIT, MODEL, TRAINING, INSTITUTE),
        integer("n_clones", "The clones of those years."),
        integer("first_year", "The earliest."),
        integer("last_year", "The latest."),
        real("gain_per_year", "The slope, in the trait's unit."),
        real("standard_error", "Its standard error, taking the clones as independent.", nullable=True),
    ),
)
