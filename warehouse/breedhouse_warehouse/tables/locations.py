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
            "value",
            "Its difference from the average clone at that location, in the trait's unit. It includes the "
            "information from `merit`.",
        ),
        real("pev", "The prediction error variance of `value`."),
        real("reliability", "1 − `pev` / the location's genetic variance."),
        integer("rank", "1 is the best at this location; NULL if the trait has no direction.", nullable=True),
        integer("n_trials", "Its trials there. With 0, the value comes from the other locations."),
    ),
)

LOCATION_CORRELATIONS = Table(
    "location_correlations",
    "How similarly two locations rank clones. A pair is listed, in both orders, if shared clones connect "
    "the two, directly or through other locations.",
    key=("trait", "institute", "location_a", "location_b"),
    columns=(
        *(TRAIT, INSTITUTE),
        text("location_a", "One location."),
        text("location_b", "The other."),
        real(
            "correlation",
            "The genetic correlation between the two locations; NULL if one of them has no genetic variance.",
            nullable=True,
        ),
        integer(
            "n_shared",
            "Clones that grew at both. If they are few, the correlation depends mostly on the other locations.",
        ),
    ),
)

LOCATION_GROUPS = Table(
    "location_groups",
    "One location, and its group of locations that rank clones alike.",
    key=("trait", "institute", "location"),
    columns=(
        *(TRAIT, INSTITUTE, _LOCATION),
        integer("location_group", "The group's number. Within a group, every genetic correlation is 0.7 or more."),
        integer("n_clones", "The clones that grew there."),
        integer("n_seasons", "Its seasons. With one, location and season effects cannot be separated."),
        real(
            "sd_genetic",
            "The genetic SD at this location. The larger it is, the better the location separates the clones.",
        ),
        integer(
            "n_factors",
            "The number of factors in the factor-analytic model, chosen by AIC. It is the same for all connected "
            "locations.",
        ),
        real(
            "var_season",
            "Clone × season variance within locations; NULL if there are too few repeated seasons to estimate it.",
            nullable=True,
        ),
    ),
)
