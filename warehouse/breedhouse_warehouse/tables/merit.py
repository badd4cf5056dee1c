"""The recommended value of every clone, and what it rests on."""

from dataclasses import replace

from breedhouse_warehouse.declare import Table, flag, integer, real, text
from breedhouse_warehouse.tables.clone_status import LAST_SEASON
from breedhouse_warehouse.tables.common import CLONE, MARKER, TRAINING, TRAIT
from breedhouse_warehouse.tables.field import TRIAL_COLUMNS
from breedhouse_warehouse.tables.prediction import VARIANCE_COMPONENTS

_KEY = ("trait", "training", "clone")
_UNKNOWN = "NULL if genetic and error variance cannot be separated."
_VALUES = (
    real(
        "breeding_value",
        "Its value as a parent, as a difference from the mean of the tested clones, in the trait's unit.",
    ),
    real("breeding_pev", f"The prediction error variance of `breeding_value`. {_UNKNOWN}", nullable=True),
    real(
        "breeding_reliability",
        "1 − `breeding_pev` / the prior variance of the clone's breeding value. See also `caution`.",
        nullable=True,
    ),
    real(
        "clone_value",
        "Its value as a variety: `breeding_value` plus dominance, inbreeding depression and other "
        "non-additive effects.",
    ),
    real("clone_pev", f"The prediction error variance of `clone_value`. {_UNKNOWN}", nullable=True),
    real(
        "clone_reliability",
        "1 − `clone_pev` / the prior variance of its clone value. See also `caution`.",
        nullable=True,
    ),
    real("predicted", "`clone_value` on the trait's scale. The same mean is added for every clone of the list."),
    flag("has_dna", "True if its markers were used, from any institute."),
    integer("n_plots", "Its plots of this trait in this training set, without outliers."),
    integer("n_trials", "The trials that they are in."),
)

MERIT = Table(
    "merit",
    "How good one clone is for one trait, as a parent and as a variety: the recommended answer.",
    key=_KEY,
    columns=(
        TRAIT,
        TRAINING,
        CLONE,
        text(
            "institute",
            "The institute of the training set, if the clone belongs to it. Otherwise, the clone's main institute.",
        ),
        integer("parent_rank", "1 is the best `breeding_value`; NULL without data or a direction.", nullable=True),
        integer("variety_rank", "1 is the best `clone_value`; NULL without data or a direction.", nullable=True),
        *_VALUES,
        text("class", "The trait's class for `predicted`, where the settings give classes.", nullable=True),
        text("same_as", "Its likely duplicates, joined by `, `; NULL if it has none.", nullable=True),
        text(
            "caution", "Why these values are less reliable than their reliability suggests; else NULL.", nullable=True
        ),
        flag("fails_validation", "True if clones like this one are predicted no better than chance."),
        flag("is_recommended", "True for one training set of each trait: `joint`, or else the one with most plots."),
        LAST_SEASON,
        flag(
            "is_active",
            "True if it is still in the programme; see `clone_status`. The ranks include clones that are not active.",
            nullable=True,
        ),
    ),
)

CLONE_INSTITUTES = Table(
    "clone_institutes",
    "One clone, and one of the institutes that it belongs to.",
    key=("clone", "institute"),
    columns=(
        CLONE,
        text(
            "institute", "An institute that grew or genotyped the clone. If none did, an institute whose files name it."
        ),
    ),
)

MERIT_ESTIMATES = Table(
    "merit_estimates",
    "One clone's values as the model gives them. Query `merit` instead: it adds ranks, classes and cautions.",
    key=_KEY,
    columns=(
        *(TRAIT, TRAINING, CLONE, *_VALUES),
        text("doubt", "A caution from the fit itself; else NULL.", nullable=True),
    ),
)

MERIT_VARIANCES = replace(
    VARIANCE_COMPONENTS, name="merit_variances", row="The rows of `variance_components` for `merit`."
)

TRAIT_CORRELATIONS = Table(
    "trait_correlations",
    "Two traits that were measured on the same clones. Each pair is listed once, in alphabetical order.",
    key=("training", "trait_a", "trait_b"),
    columns=(
        TRAINING,
        text("trait_a", "One trait. `dry_matter (NIRS)` is what a calibration predicts of `dry_matter`."),
        text("trait_b", "The other."),
        real(
            "genetic",
            "The correlation of breeding values. It is that of clone values if no relationships are known, and "
            "for the weaker pairs if there are more than five traits. NULL if either trait has no genetic "
            "variance.",
            nullable=True,
        ),
        real("genetic_se", "Its standard error.", nullable=True),
        real("residual", "The correlation of one clone's errors in one trial.", nullable=True),
        integer("n_clones", "The clones that were used for the estimate."),
    ),
)

MERIT_PREDICTORS = Table(
    "merit_predictors",
    "What `merit`'s model of one trait uses.",
    key=("trait", "training", "predictor"),
    columns=(
        TRAIT,
        TRAINING,
        text("predictor", "`mixed_model`, which is the only one."),
        real("weight", "Always 1."),
        text("detail", "Its large loci, secondary traits and inbreeding depression.", nullable=True),
    ),
)

MERIT_EFFECTS = Table(
    "merit_effects",
    "One marker's effects in `merit`'s mixed model. Let x be the dosage and h = 1 − |x − 1|. Apart from a "
    "constant, a breeding value is Σ `additive` × (x − `mean_dosage`), and the markers' part of a clone "
    "value is Σ `clone_additive` × (x − `mean_dosage`) + `dominance` × (h − `mean_heterozygosity`).",
    key=("trait", "training", "marker"),
    columns=(
        TRAIT,
        TRAINING,
        MARKER,
        text(
            "panel",
            "The panel that gives the marker's name and its counted allele. It is an institute's panel, even for "
            "`joint`.",
        ),
        real("additive", "The effect on the breeding value of one more copy of the counted allele."),
        real("clone_additive", "Half the difference between the two homozygotes' clone values."),
        real("dominance", "The heterozygote minus the mean of the homozygotes, with inbreeding depression."),
        real("mean_dosage", "The mean dosage in the reference population."),
        real("mean_heterozygosity", "2pq in the reference population."),
    ),
)

TRIAL_WEIGHTS = Table(
    "trial_weights",
    "How much weight one trial has in `merit`, for one trait.",
    key=("trait", "training", "institute", "season", "trial", "location"),
    columns=(
        TRAINING,
        *TRIAL_COLUMNS,
        real("scale", "The size of the differences between clones in this trial, relative to a typical trial."),
        real(
            "genetic_correlation",
            "The correlation between the clones' true values in this trial and their `clone_value`.",
        ),
        real("var_interaction", "The variance of clone × this trial, in the trial's own unit."),
        real("weight", "The reliability that a clone would have from this trial alone. Near 0, the trial failed."),
        integer(
            "n_outlying",
            "The clones whose mean in this trial is so far from all their other data that it gets much less weight.",
        ),
    ),
)
