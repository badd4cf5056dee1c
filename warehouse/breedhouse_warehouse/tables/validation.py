"""How far the models can be trusted: cross-validation, comparisons, and the exchange list that rests on them."""

from breedhouse_warehouse.declare import Table, flag, integer, real, text
from breedhouse_warehouse.tables.common import CLONE, MODEL, TRAINING, TRAIT
from breedhouse_warehouse.tables.prediction import MODEL_KEY

SCHEME = text(
    "scheme",
    "What is held out: random folds of clones; an institute; a cluster; each institute's latest season (`forward`), "
    "or that season with only its new clones tested (`forward_new`).",
    values=("kfold", "leave_institute_out", "leave_cluster_out", "forward", "forward_new"),
)
FOLD = text("fold", "The fold's number, or the institute or cluster that is held out, or `latest`.")
TESTED_AT = text("institute", "The institute whose plots the predictions are tested on.")
COUNTS = (
    integer("n_clones", "The clones that were tested."),
    integer("n_distinct", "The same, with likely duplicates counted once."),
)
ABILITY = real(
    "predictive_ability",
    "The correlation of GEBV and phenotype within institutes; 0 if all GEBVs are equal.",
    nullable=True,
)
POOLED = real(
    "predictive_ability_pooled",
    "The same correlation across institutes, without removing their intercepts. Differences between "
    "institutes make it too high.",
    nullable=True,
)
ACCURACY = real(
    "accuracy", "Predictive ability / the square root of the heritability of a clone's mean.", nullable=True
)
BIAS = real("bias", "1 − the slope of phenotype on GEBV. Above 0, the GEBVs overstate differences.", nullable=True)
INTERVAL = (
    real("ci_low", "The lower end of the ability's 95 % interval. At 0 or less: no better than chance.", nullable=True),
    real("ci_high", "The upper end of that interval.", nullable=True),
)
OVER_FOLDS = (
    integer("n_folds", "The folds that have a predictive ability."),
    *COUNTS,
    ABILITY,
    real("predictive_ability_sd", "Its SD over folds.", nullable=True),
    *INTERVAL,
    ACCURACY,
    real("accuracy_sd", "Its SD over folds.", nullable=True),
    real("accuracy_published", "Predictive ability / the square root of one plot's heritability.", nullable=True),
    BIAS,
    real("bias_sd", "Its SD over folds.", nullable=True),
)

KEEPS_TRIAL_MEANS = flag(
    "keeps_trial_means",
    "True if the folds used the training clones' rows of `trial_means`, and did not analyse the trials again.",
    nullable=True,
)

CV_SUMMARY = Table(
    "cv_summary",
    "One model under one scheme of cross-validation: the means over its folds.",
    key=(*MODEL_KEY, "scheme"),
    columns=(
        *(TRAIT, MODEL, TRAINING, SCHEME, *OVER_FOLDS, POOLED),
        flag(
            "refits_variances",
            "False if the folds used the variances of the full fit, as they do for large training sets.",
        ),
        KEEPS_TRIAL_MEANS,
    ),
)

CV_INSTITUTES = Table(
    "cv_institutes",
    "One row of `cv_summary`, for the clones of one institute only. Their phenotypes are the same in "
    "every training set.",
    key=(*MODEL_KEY, "scheme", "institute"),
    columns=(TRAIT, MODEL, TRAINING, SCHEME, TESTED_AT, *OVER_FOLDS),
)

CV_FOLDS = Table(
    "cv_folds",
    "One fold of cross-validation. Every kind of model has the same folds.",
    key=(*MODEL_KEY, "scheme", "fold"),
    columns=(TRAIT, MODEL, TRAINING, SCHEME, FOLD, *COUNTS, ABILITY, POOLED, ACCURACY, BIAS),
)

HELD_OUT_VALUE = real("gebv", "Its breeding value from a fit without the tested plots; for `merit`, its clone value.")
PHENOTYPE = real("phenotype", "The mean of the tested plots, minus the intercept and the environment effects.")

CV_PREDICTIONS = Table(
    "cv_predictions",
    "One clone's prediction in the fold that tests it.",
    key=(*MODEL_KEY, "scheme", "institute", "clone"),
    columns=(
        *(TRAIT, MODEL, TRAINING, SCHEME, FOLD, TESTED_AT, CLONE),
        HELD_OUT_VALUE,
        PHENOTYPE,
    ),
)


def _held_out_table(name: str, models: str) -> Table:
    return Table(
        name,
        f"A row of `cv_predictions` of {models}, with all that the summaries need.",
        key=CV_PREDICTIONS.key,
        columns=(
            *CV_PREDICTIONS.columns,
            text("genotype", "The first name among the clone and its likely duplicates."),
            real("predicted", "`gebv` plus the level of the institute's training plots."),
            real("intercept", "The intercept that was subtracted from `phenotype`."),
            real("h2_mean", "The heritability of `phenotype`.", nullable=True),
            real("h2_plot", "The heritability of one plot in the institute.", nullable=True),
            real("h2_phenotypic", "The heritability of one plot in the training set.", nullable=True),
            flag("refits_variances", "False if the fold used the variances of the full fit."),
            KEEPS_TRIAL_MEANS,
            text("family", "Its cluster, or else its parents. The interval allows for these groups.", nullable=True),
        ),
    )


GEBV_HELD_OUT = _held_out_table("gebv_held_out", "the models of `gebv`")
MERIT_HELD_OUT = _held_out_table("merit_held_out", "`merit`")

PAIR_KEY = ("trait", "model_a", "training_a", "model_b", "training_b")
PAIR = (
    TRAIT,
    text("model_a", "The first kind of model. Each pair is listed once, in alphabetical order."),
    text("training_a", "Its training set."),
    text("model_b", "The second kind of model."),
    text("training_b", "Its training set."),
)

MODEL_COMPARISONS = Table(
    "model_comparisons",
    "How far two models of one trait agree on the clones that both rank.",
    key=(*PAIR_KEY, "institute"),
    columns=(
        *PAIR,
        text("institute", "Whose clones are compared; `joint` for all of them."),
        integer("n_clones", "The clones that both models rank."),
        real("pearson", "Pearson's correlation of the GEBVs.", nullable=True),
        real("kendall", "Kendall's τ-b of the GEBVs.", nullable=True),
        integer("n_top", "How many of each model's best are compared."),
        integer("top_overlap", "The clones that are among the best of both."),
        real("top_overlap_by_chance", "The overlap that is expected by chance."),
    ),
)

EFFECT_COMPARISONS = Table(
    "effect_comparisons",
    "How far two models of one trait agree on their markers' effects.",
    key=PAIR_KEY,
    columns=(
        *PAIR,
        integer("n_markers", "The markers in both; between training sets, those of the joint panel."),
        real("pearson", "The correlation of the effects, for the same allele.", nullable=True),
    ),
)

CROSS_ABILITY = Table(
    "cross_ability",
    "One institute's model against another institute's trials, on genotypes that the model was not trained on.",
    key=(*MODEL_KEY, "institute"),
    columns=(TRAIT, MODEL, TRAINING, TESTED_AT, *COUNTS, ABILITY, *INTERVAL, ACCURACY, BIAS),
)

EXCHANGE_LIST = Table(
    "exchange_list",
    "One clone that an institute could request from another institute. It does not yet have this clone or "
    "a likely duplicate.",
    key=(*MODEL_KEY, "institute", "rank"),
    columns=(
        TRAIT,
        MODEL,
        text("training", "The institute that would ask, and whose model ranks the clones."),
        text("institute", "The institute that has the clone."),
        integer("rank", "Its place on this list, from 1."),
        CLONE,
        real("gebv", "Its breeding value under the asking institute's model."),
        real("reliability", "The reliability of that value, if the model holds in both institutes."),
        real("cross_ability", "The measured predictive ability, from the table `cross_ability`.", nullable=True),
        text(
            "warning", "Why this ranking should not be trusted; NULL if it predicts better than chance.", nullable=True
        ),
    ),
)
