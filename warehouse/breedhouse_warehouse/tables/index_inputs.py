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
        text("model_training", "That model's training set: under `joint`, an institute if no other has the trait."),
        real("sd_genetic", "The square root of that model's additive variance."),
        text(
            "direction",
            "Which end of the trait is better, if that is known.",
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
        real("min_reliability", "A clone whose index is less reliable is left out."),
        text("desired_gains", "As a JSON object; empty where the index has weights."),
        text("in_field", "The files that list the clones in the field, as a JSON list."),
        text("institutes", "The institutes whose clones it keeps to, as a JSON list."),
        text("genes", "The minimum copies of each known gene, as a JSON object.", nullable=True),
        flag("active_only", "False if clones that are no longer grown are ranked too.", nullable=True),
        flag("is_proposal", "True if the settings have no index, and this one is offered as a start.", nullable=True),
    ),
)

INDEX_POOLS = Table(
    "index_pools",
    "One clone that one of an index's settings lets in. A setting that is not given has no rows, and lets in all.",
    key=("index_name", "setting", "clone"),
    columns=(INDEX_NAME, text("setting", "The setting.", values=("in_field", "institutes")), CLONE),
)
