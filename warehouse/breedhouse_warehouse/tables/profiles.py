"""Clones against the product profiles, and against their best checks."""

from breedhouse_warehouse.declare import Table, flag, integer, real, text
from breedhouse_warehouse.tables.common import CLONE, INSTITUTE, TRAIT

PROFILE_SCORES = Table(
    "profile_scores",
    "One clone against one requirement of one product profile.",
    key=("profile", "clone", "trait"),
    columns=(
        text("profile", "Its name under `[profiles]`."),
        CLONE,
        TRAIT,
        real("target", "The value to reach, on the trait's scale; NULL if no check gives it.", nullable=True),
        real("predicted", "As in `merit`; NULL if there are no data on the clone.", nullable=True),
        real("percent_of_check", "`predicted` as a percentage of that of `best_check`.", nullable=True),
        real("p_meets", "The probability that it truly meets the target.", nullable=True),
        text(
            "verdict",
            "`meets` if `p_meets` is 0.8 or more, `fails` if it is 0.2 or less. `unknown` without plots of the trait.",
            values=("meets", "fails", "unsure", "unknown"),
        ),
        text("requirement", "The requirement as it is written in the settings, such as `>= 105 %`."),
        flag("is_essential", "False if the requirement is only desirable."),
        text("best_check", "The best of the profile's checks in this trait.", nullable=True),
    ),
)

DOSSIERS = Table(
    "dossiers",
    "One clone's results for one trait in one institute's trials, against its best check. Only plot data are used.",
    key=("institute", "clone", "trait"),
    columns=(
        INSTITUTE,
        CLONE,
        TRAIT,
        integer("n_trials", "Its trials with this trait."),
        integer("n_seasons", "Their seasons."),
        integer("n_locations", "Their locations."),
        real("mean", "The average of its adjusted means."),
        text(
            "best_check",
            "The usual check of its trials against which the clone does worst. NULL if there is no check or no "
            "direction.",
            nullable=True,
        ),
        integer("n_compared", "The trials that have both the clone and that check.", nullable=True),
        integer("n_won", "Those in which it was better than the check.", nullable=True),
        real("check_mean", "The check's average in those trials.", nullable=True),
        real("difference", "The clone's average in those trials, minus `check_mean`.", nullable=True),
        real("difference_se", "Its standard error, from the scatter between those trials.", nullable=True),
        real("percent_of_check", "The clone's average as a percentage of `check_mean`.", nullable=True),
    ),
)
