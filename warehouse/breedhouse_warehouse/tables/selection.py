"""Selection indices and mating plans."""

from breedhouse_warehouse.declare import Table, flag, integer, real, text
from breedhouse_warehouse.tables.common import CLONE, MODEL, TRAINING, TRAIT

INDEX_NAME = text("index_name", "The index: its name under `[indices]` in the settings.")
INDEX_KEY = ("index_name", "training")
INDEX_MODEL = text(
    "model",
    "The kind of model. It is `plot_mean` if no model ranks the trait; the limits then apply to the mean "
    "of each clone's plots.",
    values=(*MODEL.values, "plot_mean"),
)
_NO_SPREAD = "For inbred parents, it is the SD of lines made from the F1. NULL without marker effects or a map."
_OBJECTIVE = real("objective", "The crosses' average of the plan's `criterion`.")

SELECTION_INDEX = Table(
    "selection_index",
    "One clone's value under one index.",
    key=(*INDEX_KEY, "clone"),
    columns=(
        INDEX_NAME,
        TRAINING,
        CLONE,
        text("institute", "The clone's institute, as in `clones`."),
        real(
            "value",
            "Σ weight × breeding value / genetic SD. Higher is better. NULL if one of the breeding values is missing.",
            nullable=True,
        ),
        integer("rank", "1 is the best; NULL if the clone is left out.", nullable=True),
        real(
            "reliability",
            "The reliability of `value`, from the traits' reliabilities and correlations. See also `caution`.",
            nullable=True,
        ),
        text("left_out", "Every reason why the clone is not ranked; NULL if it is.", nullable=True),
        real(
            "clone_value",
            "The same index, calculated from its clone values. It shows how good the clone is as a variety.",
            nullable=True,
        ),
        real(
            "trusted_reliability",
            "`reliability` without the traits that fail validation for such clones. `min_reliability` uses it.",
            nullable=True,
        ),
        text("caution", "The cautions of its traits, as in `merit`; NULL if there are none.", nullable=True),
        text("same_as", "Its likely duplicates, as in `merit`.", nullable=True),
        integer("variety_rank", "1 is the best `clone_value`. A clone need not be `in_field` for it.", nullable=True),
    ),
)

INDEX_TERMS = Table(
    "index_terms",
    "One trait of one index, and the model that it takes its values from.",
    key=(*INDEX_KEY, "trait"),
    columns=(
        INDEX_NAME,
        TRAINING,
        TRAIT,
        real("weight", "Its weight, as given or from `desired_gains`; 0 if it only has a limit."),
        real("at_least", "The lowest `predicted` value that is kept.", nullable=True),
        real("at_most", "The highest `predicted` value that is kept.", nullable=True),
        INDEX_MODEL,
        text(
            "model_training",
            "The training set of that model. Under `joint` it is an institute, if only that institute has the trait.",
        ),
        real("sd_genetic", "The square root of that model's additive variance; NULL for `plot_mean`.", nullable=True),
    ),
)

INDEX_RESPONSE = Table(
    "index_response",
    "What selecting on one index is expected to do to one trait, in the index or not.",
    key=(*INDEX_KEY, "trait"),
    columns=(
        INDEX_NAME,
        TRAINING,
        TRAIT,
        real("weight", "Its weight in the index; 0 if it has none."),
        real(
            "baseline",
            "The mean breeding value of the candidates, which are the active clones of the index's institutes.",
        ),
        integer("n_selected", "The number of clones in the best tenth of the candidates that have this trait."),
        real("response", "Their mean breeding value minus `baseline`, in the trait's unit."),
        real("response_in_sds", "`response` in genetic SDs."),
    ),
)

CROSSES = Table(
    "crosses",
    "One pair of an index's best candidates.",
    key=(*INDEX_KEY, "female", "male"),
    columns=(
        INDEX_NAME,
        TRAINING,
        text(
            "female",
            "The seed parent. It is the parent with the better rank, unless their sexes or `required` decide "
            "otherwise.",
        ),
        text("male", "The other parent."),
        real("mean", "The parents' average index, which is the expected mean of the progeny."),
        real("coancestry", "The parents' relationship / ploidy. In diploids, it is the inbreeding of the progeny."),
        flag("is_close_kin", "True if the pair is too closely related to be planned, by markers or by pedigree."),
        flag("is_planned", "True if it is in the mating plan."),
        real("sd", f"The SD of the progeny's index, as far as markers predict it. {_NO_SPREAD}", nullable=True),
        real(
            "usefulness",
            "`mean` + 2.06 × `sd`: the expected index of the best 5 % of the progeny, as parents.",
            nullable=True,
        ),
        real("clone_mean", "The progeny's mean index of clone values: `mean` with dominance and inbreeding."),
        real("clone_sd", f"The SD of that index. {_NO_SPREAD}", nullable=True),
        real(
            "clone_usefulness",
            "`clone_mean` + 2.06 × `clone_sd`: the expected index of the best 5 % of the progeny, as varieties.",
            nullable=True,
        ),
        flag("is_reversible", "True if the tables under `germplasm/` allow it in either direction."),
        flag("is_required", "True if the settings require it."),
        text(
            "barred",
            "The first rule that keeps it out of the plan; NULL if it could be planned.",
            nullable=True,
            values=("forbidden", "flowering", "close_kin", "released"),
        ),
        integer("seeds", "For a planned cross: the seeds to aim for.", nullable=True),
        text("reason", "For a planned cross: why it is there.", nullable=True),
    ),
)

CROSS_TRAITS = Table(
    "cross_traits",
    "One trait of the progeny of one planned cross, in the trait's unit.",
    key=("training", "female", "male", "trait"),
    columns=(
        TRAINING,
        text("female", "The seed parent, as in `crosses`."),
        text("male", "The other parent."),
        TRAIT,
        real("mean", "The progeny's mean breeding value: their parents' average."),
        real("sd", f"The SD of their breeding values, as far as markers predict it. {_NO_SPREAD}", nullable=True),
        real("clone_mean", "Their mean clone value: `mean` with dominance and inbreeding."),
        real("clone_sd", f"The SD of their clone values. {_NO_SPREAD}", nullable=True),
        real("predicted", "`clone_mean` on the trait's scale."),
    ),
)

MATING_PLANS = Table(
    "mating_plans",
    "One index's mating plan, compared with two extremes: crossing only the best clones, and the most diverse plan.",
    key=INDEX_KEY,
    columns=(
        INDEX_NAME,
        TRAINING,
        integer("n_candidates", "The clones that parents were chosen from."),
        integer("n_crosses", "The crosses."),
        integer("n_parents", "The different parents."),
        real("mean", "The crosses' mean index."),
        real("coancestry", "The parents' group coancestry, c′Gc / ploidy, where c is their shares of all uses."),
        real("coancestry_limit", "The highest group coancestry that the settings allow."),
        real(
            "best_mean",
            "The mean index if only the best clones are crossed, with the same limits on uses and close relatives.",
        ),
        real("best_coancestry", "The group coancestry if only the best clones are crossed."),
        real("most_diverse_mean", "The mean of the plan with the lowest group coancestry."),
        real("most_diverse_coancestry", "That lowest group coancestry."),
        text("criterion", "What the plan maximises: a column of `crosses`."),
        _OBJECTIVE,
        real("gap", "No plan within the limits can be better by more than this. 0 if this one is the best."),
        real("best_objective", "The `objective` if only the best clones are crossed."),
        real("most_diverse_objective", "The `objective` of the most diverse plan."),
        real("reliability", "The parents' mean `trusted_reliability`, weighted by their crosses.", nullable=True),
        integer("n_cautioned", "The parents with a `caution`."),
    ),
)

PLAN_FRONTIER = Table(
    "plan_frontier",
    "One alternative plan: the highest `objective` found at its group coancestry.",
    key=(*INDEX_KEY, "coancestry"),
    columns=(
        INDEX_NAME,
        TRAINING,
        real("coancestry", "The parents' group coancestry."),
        real("mean", "The crosses' mean index."),
        integer("n_parents", "The different parents."),
        _OBJECTIVE,
    ),
)

PLAN_CHOICE = Table(
    "plan_choice",
    "One mating plan, and whether it is the one to use.",
    key=INDEX_KEY,
    columns=(
        *(column for column in MATING_PLANS.columns if column.name in (*INDEX_KEY, "reliability")),
        flag(
            "is_recommended",
            "True for one plan of each index. It is the `joint` plan, unless another plan's `reliability` is 0.1 "
            "higher.",
        ),
        text("advice", "Which of the index's plans to use, and why."),
    ),
)
