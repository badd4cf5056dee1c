"""Fitted models and breeding values."""

from dataclasses import replace

from breedhouse_warehouse.declare import Table, flag, integer, real, text
from breedhouse_warehouse.tables.common import CLONE, INSTITUTE, MARKER, MODEL, TRAINING, TRAIT

MODEL_KEY = ("trait", "model", "training")

MODELS = Table(
    "models",
    "One model of one trait, fitted by REML on one training set.",
    key=MODEL_KEY,
    columns=(
        TRAIT,
        MODEL,
        TRAINING,
        integer("n_clones", "Genotyped clones with records."),
        integer("n_observations", "Records: plots, or adjusted means for `two_stage`."),
        integer("n_markers", "Markers, or blocks for `haplotype`."),
        integer("n_environments", "Levels of the environment term.", nullable=True),
        real("mean", "The mean of the records."),
        real("var_genetic", "Genomic variance."),
        real("var_environment", "Variance between environments; NULL where there is no such term.", nullable=True),
        real("var_interaction", "Clone × trial variance; `two_stage` only.", nullable=True),
        real("var_residual", "Residual variance.", nullable=True),
        real("h2", "Genomic variance divided by the sum of the variances.", nullable=True),
        real(
            "h2_phenotypic",
            "The heritability if the clones are taken as unrelated; NULL without replication.",
            nullable=True,
        ),
        real("cv_residual", "100 × residual SD / mean.", nullable=True),
        real("log_likelihood", "The restricted log-likelihood.", nullable=True),
        flag("converged", "False if REML found no maximum; its clones are then not ranked."),
    ),
)

VARIANCE_COMPONENTS = Table(
    "variance_components",
    "The variance of one random term of one model.",
    key=(*MODEL_KEY, "term"),
    columns=(
        TRAIT,
        MODEL,
        TRAINING,
        text(
            "term",
            "Such as `genetic`, `environment`, `interaction` (clone × trial) or `residual`. The manual's page on "
            "`merit` lists its terms.",
        ),
        real("variance", "The REML estimate, in the trait's unit squared. It may be exactly 0."),
        real(
            "se",
            "Its standard error. NULL if the variance is at its bound, or is a residual variance from the first stage.",
            nullable=True,
        ),
    ),
)

GEBV_VARIANCES = replace(
    VARIANCE_COMPONENTS,
    name="gebv_variances",
    row="The rows of `variance_components` for the models of `gebv`.",
)

MODEL_TESTS = Table(
    "model_tests",
    "The likelihood-ratio test of one random term of one model.",
    key=(*MODEL_KEY, "term"),
    columns=(
        TRAIT,
        MODEL,
        TRAINING,
        text("term", "The term that is left out, as in `variance_components`."),
        real("lrt", "Twice the loss of restricted log-likelihood."),
        real("p_value", "Half the χ² p-value with one degree of freedom, because a variance of 0 is on the boundary."),
        real("p_value_published", "The full χ² p-value, as Torres et al. give it."),
    ),
)

MODEL_INTERCEPTS = Table(
    "model_intercepts",
    "One institute's intercept in one model.",
    key=(*MODEL_KEY, "institute"),
    columns=(TRAIT, MODEL, TRAINING, INSTITUTE, real("intercept", "What `predicted` adds to `gebv`.")),
)

MARKER_EFFECTS = Table(
    "marker_effects",
    "One marker's effect in one model. A GEBV is the sum of (dosage − `mean_dosage`) × `effect`.",
    key=(*MODEL_KEY, "marker"),
    columns=(
        TRAIT,
        MODEL,
        TRAINING,
        MARKER,
        real("effect", "The effect of one more copy of the counted allele, in the trait's unit."),
        real("mean_dosage", "The mean dosage in the training panel."),
    ),
)

GEBV = Table(
    "gebv",
    "One clone's genomic breeding value under one model.",
    key=(*MODEL_KEY, "clone"),
    columns=(
        TRAIT,
        MODEL,
        TRAINING,
        CLONE,
        text("institute", "The clone's institute, as in `clones`."),
        real("gebv", "The breeding value, as a difference from the training panel's mean, in the trait's unit."),
        real("predicted", "`gebv` plus the intercept of the clone's institute, or else the mean intercept."),
        real("pev", "The prediction error variance under the model; NULL if the model has none.", nullable=True),
        real("reliability", "1 − `pev` / the clone's genomic variance, as in Torres et al.", nullable=True),
        integer("rank", "1 is the best `gebv` in the trait's direction; NULL if the model ranks none.", nullable=True),
        text("class", "The trait's class for `predicted`, where the settings give classes.", nullable=True),
        flag("is_phenotyped", "True if the clone's own records are in this model."),
        integer("n_markers", "The model's markers that this clone was scored on."),
        flag("is_refitted", "True if the model was fitted again on the few markers that the clone's panel shares."),
        real(
            "adjusted_reliability",
            "The expected r² of `gebv` with the true value. It allows for interactions that the model lacks. "
            "The report and the decisions use this one.",
            nullable=True,
        ),
    ),
)
