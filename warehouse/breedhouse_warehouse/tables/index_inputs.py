"""What any index is made from, so that other weights can be tried without a refresh."""

from breedhouse_warehouse.declare import Table, flag, real, text
from breedhouse_warehouse.tables.common import CLONE, MODEL, TRAINING, TRAIT
from breedhouse_warehouse.tables.selection import INDEX_NAME

TRAIT_SOURCES = Table(
    "trait_sources",
    "One trait that an index can weigh in one training set, and the model that it would take its values from.",
    key=("training", "trait"),
    columns=(
        *(TRAINING, TRAIT, MODEL),
        text(
            "model_training",
            "The training set of that model. Under `joint` it is an institute, if only that institute has the trait.",
        ),
        real("sd_genetic", "The square root of that model's additive variance."),
        text(
            "direction",
            "Whether a higher or a lower value is better; NULL if unknown.",
            nullable=True,
            values=("higher", "lower"),
        ),
    ),
)

INDEX_RULES = Table(
    "index_rules",
    "One index's settings, other than those in `index_terms`.",
    key=("index_name",),
    columns=(
        INDEX_NAME,
        real("min_reliability", "A clone whose index has a lower reliability than this is left out."),
        text("desired_gains", "The desired gains, as a JSON object; empty if the index has weights."),
        text("in_field", "The files that list the clones in the field, as a JSON list."),
        text("institutes", "The institutes to whose clones the index is limited, as a JSON list."),
        text("genes", "The minimum copies of each known gene, as a JSON object.", nullable=True),
        flag("active_only", "False if clones that are no longer grown are ranked too.", nullable=True),
        flag(
            "is_proposal",
            "True if the settings have no index, and breedhouse proposes this one as a starting point.",
            nullable=True,
        ),
    ),
)

INDEX_POOLS = Table(
    "index_pools",
    "One clone that an index's `in_field` or `institutes` allows. If the setting is not given, it has no "
    "rows and allows every clone.",
    key=("index_name", "setting", "clone"),
    columns=(INDEX_NAME, text("setting", "The setting.", values=("in_field", "institutes")), CLONE),
)
