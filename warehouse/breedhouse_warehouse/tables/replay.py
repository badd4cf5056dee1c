"""The replay: every past season, predicted from those before it."""

from dataclasses import replace

from breedhouse_warehouse.declare import Table, integer, real, text
from breedhouse_warehouse.tables.common import CLONE, TRAINING, TRAIT

_SEASON = text("season", "The season that is predicted.")

REPLAY = Table(
    "replay",
    "How well one method, fitted on the earlier seasons alone, predicted one season's adjusted means within trials.",
    key=("trait", "training", "season", "clones", "method"),
    columns=(
        *(TRAIT, TRAINING, _SEASON),
        text(
            "clones",
            "Which clones are tested: `new` ones, which had no plots in earlier seasons, or `retested` ones.",
            values=("new", "retested"),
        ),
        text(
            "method",
            "The method of prediction. `own_mean` is the clone's average difference from the trial mean in its "
            "earlier trials.",
        ),
        integer("n_clones", "The clones that were tested. `gblup` has fewer where most clones lack DNA."),
        real("ability", "The correlation of prediction and result."),
        real("slope", "The regression of result on prediction. Below 1, the predictions overstated the differences."),
        real(
            "gain_of_best_fifth",
            "The mean result of the best 20 % by this method, minus the mean of all clones. NULL if the trait has "
            "no direction.",
            nullable=True,
        ),
    ),
)

MERIT_REPLAY = replace(
    REPLAY,
    name="merit_replay",
    row="The rows of `replay` for `merit`, on all clones. The cautions in `merit` use them.",
)

MERIT_REPLAYED = Table(
    "merit_replayed",
    "One clone's value in `merit`, from the seasons before this one.",
    key=("trait", "training", "season", "clone"),
    columns=(TRAIT, TRAINING, _SEASON, CLONE, real("value", "Its predicted value.")),
)
GBLUP_REPLAYED = replace(MERIT_REPLAYED, name="gblup_replayed", row="The same under `gblup`.")
