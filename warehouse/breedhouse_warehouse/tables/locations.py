"""Clones at locations, and how locations relate."""

from breedhouse_warehouse.declare import Table, integer, real, text
from breedhouse_warehouse.tables.common import CLONE, INSTITUTE, TRAIT

_LOCATION = text("location", "The location, as the institute's sheets name it.")

LOCATION_VALUES = Table(
    "location_values",
    "What one clone is expected to give at one location, whether it grew there or not.",
    key=("trait", "institute", "location", "clone"),
    columns=(
        *(TRAIT, INSTITUTE, _LOCATION, CLONE),
        real(
            "value", "Its difference from the average clone there, in the trait's unit, with what `merit` knows of it."
        ),
        real("pev", "The prediction error variance of `value`."),
        real("reliability", "1 − `pev` / the location's genetic variance."),
        integer("rank", "1 is the best at this location, in the trait's direction; NULL without one.", nullable=True),
        integer("n_trials", "Its trials there. With 0, the value comes from the other locations."),
    ),
)

LOCATION_CORRELATIONS = Table(
    "location_correlations",
    "How alike two locations rank clones. Each pair that clones link, even through others, is listed in both orders.",
    key=("trait", "institute", "location_a", "location_b"),
    columns=(
        *(TRAIT, INSTITUTE),
        text("location_a", "One location."),
        text("location_b", "The other."),
        real("correlation", "Of the clones' true values; NULL if they do not differ at one of them.", nullable=True),
        integer("n_shared", "Clones that grew at both. With few, the correlation rests on the other locations."),
    ),
)

LOCATION_GROUPS = Table(
    "location_groups",
    "One location, and its group of locations that rank clones alike.",
    key=("trait", "institute", "location"),
    columns=(
        *(TRAIT, INSTITUTE, _LOCATION),
        integer("location_group", "Within a group every genetic correlation is 0.7 or more."),
        integer("n_clones", "The clones that grew there."),
        integer("n_seasons", "Its seasons. With one, location and season effects cannot be separated."),
        real("sd_genetic", "The SD of the clones' true values there: the larger, the better it tells them apart."),
        integer("n_factors", "The order of the factor-analytic covariance, by AIC; one for all linked locations."),
        real("var_season", "Clone × season variance within locations; NULL if too few repeat.", nullable=True),
    ),
)
