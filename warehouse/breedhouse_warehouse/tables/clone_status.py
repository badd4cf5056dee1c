"""What holds for a clone whatever the trait: whether it is still grown, and where it is a check."""

from breedhouse_warehouse.declare import Table, flag, text
from breedhouse_warehouse.tables.common import CLONE
from breedhouse_warehouse.tables.field import TRIAL_COLUMNS

LAST_SEASON = text("last_season", "The last season in which it was in a trial; NULL if it never was.", nullable=True)

CLONE_STATUS = Table(
    "clone_status",
    "One clone: whether it is still in the programme, and any doubt about its name.",
    key=("clone",),
    columns=(
        CLONE,
        LAST_SEASON,
        flag(
            "is_active",
            "True if it grew in an institute's last two harvested seasons or later, or is a seedling that has not "
            "been in a trial. If there is a list of the clones in the field, that list decides instead.",
        ),
        flag(
            "is_in_trials",
            "True if it grew in those seasons, whether or not it is on such a list. It then counts as a variety.",
        ),
        text("same_as", "Its likely duplicates, joined by `, `.", nullable=True),
        text("caution", "Why its name may be wrong.", nullable=True),
    ),
)

TRIAL_CHECKS = Table(
    "trial_checks",
    "One check of one trial. A clone may be a check in one trial and an entry in another.",
    key=("institute", "season", "trial", "location", "clone"),
    columns=(
        *TRIAL_COLUMNS[:4],
        CLONE,
        flag(
            "is_marked",
            "True if the trial's sheet marks it. False if the sheet marks no check, and the clone is one of the "
            "institute's usual checks.",
        ),
    ),
)
