"""Selection indices and mating plans."""

from breedhouse_warehouse.declare import Table, flag, integer, real, text
from breedhouse_warehouse.tables.common import CLONE, MODEL, TRAINING, TRAIT

INDEX_NAME = text("index_name", "The index: its name under `[indices]` in the settings.")
INDEX_KEY = ("index_name", "training")

SELECTION_INDEX = Table(
    "selection_index",
    "One clone's value under one index.",
    key=(*INDEX_KEY, "clone"),
    columns=(
        INDEX_NAME,
        TRAINING,
        CLONE,
        text("institute", "The clone's institute, as in `clones`."),
        real("value", "Σ weight × GEBV / genetic SD; higher is better. NULL if it lacks a GEBV.", nullable=True),
        integer("rank", "1 is the best; NULL if the clone is left out.", nullable=True),
        real("reliability", "The traits' reliabilities, averaged by their squared weights.", nullable=True),
        text("left_out", "Every reason why the clone is not ranked; NULL if it is.", nullable=True),
    ),
)

INDEX_TERMS = Table(
    "index_terms",
    "One trait of one index, and the model that it takes its GEBVs from.",
    key=(*INDEX_KEY, "trait"),
    columns=(
        INDEX_NAME,
        TRAINING,
        TRAIT,
        real("weight", "Its weight; 0 if it only has a limit."),
        real("at_least", "The lowest `predicted` value that is kept.", nullable=True),
        real("at_most", "The highest `predicted` value that is kept.", nullable=True),
        MODEL,
        text("model_training", "That model's training set: under `joint`, an institute if no other has the trait."),
        real("sd_genetic", "The square root of that model's `var_genetic`."),
    ),
)

CROSSES = Table(
    "crosses",
    "One pair of an index's best candidates.",
    key=(*INDEX_KEY, "female", "male"),
    columns=(
        INDEX_NAME,
        TRAINING,
        text("female", "The better-ranked parent. The cross may be made in either direction."),
        text("male", "The other parent."),
        real("mean", "The parents' average index: what the progeny is expected to have."),
        real("coancestry", "G / 2: the progeny's expected inbreeding. Below 0 is less related than average."),
        flag("is_close_kin", "True if the pair is too closely related to be planned."),
        flag("is_planned", "True if it is in the mating plan."),
    ),
)

MATING_PLANS = Table(
    "mating_plans",
    "One index's mating plan, beside the two extremes that it lies between.",
    key=INDEX_KEY,
    columns=(
        INDEX_NAME,
        TRAINING,
        integer("n_candidates", "The clones that parents were chosen from."),
        integer("n_crosses", "The crosses."),
        integer("n_parents", "The different parents."),
        real("mean", "The crosses' mean index."),
        real("coancestry", "The parents' group coancestry, c′Gc / 2, where c is their shares of all uses."),
        real("coancestry_limit", "The most that the settings allow."),
        real("best_mean", "The mean of simply crossing the best, under the same rules for uses and kin."),
        real("best_coancestry", "Its group coancestry."),
        real("most_diverse_mean", "The mean of the plan with the lowest group coancestry."),
        real("most_diverse_coancestry", "That lowest group coancestry."),
    ),
)

PLAN_FRONTIER = Table(
    "plan_frontier",
    "One other plan that was weighed: the highest mean found at its group coancestry.",
    key=(*INDEX_KEY, "coancestry"),
    columns=(
        INDEX_NAME,
        TRAINING,
        real("coancestry", "The parents' group coancestry."),
        real("mean", "The crosses' mean index."),
        integer("n_parents", "The different parents."),
    ),
)
