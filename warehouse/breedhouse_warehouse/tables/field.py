"""The analysis of field trials."""

from breedhouse.trials.analysis.options import DESIGNS, STAGES, VERDICTS
from breedhouse_warehouse.declare import Table, array, flag, integer, real, text
from breedhouse_warehouse.tables.common import CLONE, INSTITUTE, SEASON, TRAIT
from breedhouse_warehouse.tables.trials import SOURCE

TRIAL_COLUMNS = (
    INSTITUTE,
    SEASON,
    text("trial", "The trial."),
    text("location", "Where it grew; empty if unknown. One name at two locations is two trials."),
    TRAIT,
)
TRIAL_KEY = tuple(column.name for column in TRIAL_COLUMNS)
VALUES_DIGEST = text(
    "values_digest", "A digest of the trial's values. With it, a release recognises the trial even if its name changes."
)

TRIAL_ANALYSIS = Table(
    "trial_analysis",
    "One trait in one trial, analysed on its own without its outliers.",
    key=TRIAL_KEY,
    columns=(
        *TRIAL_COLUMNS,
        text("design", "The design, as it was detected from the plots.", values=DESIGNS),
        text("terms", "The random design terms that were fitted: any of `rep + block + row + col`."),
        integer("n_plots", "Plots with a value, outliers included."),
        integer("n_clones", "Clones with an adjusted mean."),
        integer("n_outliers", "Plots that were left out; `trial_outliers` lists them."),
        real("mean", "The mean of the kept plots."),
        real("var_clone", "Variance between clones, taken as random and unrelated.", nullable=True),
        real("var_rep", "Variance between replicates in that fit; NULL if not fitted.", nullable=True),
        real("var_block", "Variance between blocks within replicates; NULL if not fitted.", nullable=True),
        real("var_row", "Variance between rows; NULL if not fitted.", nullable=True),
        real("var_col", "Variance between columns; NULL if not fitted.", nullable=True),
        real("var_residual", "Residual variance in that fit.", nullable=True),
        real("h2", "Broad-sense heritability of a clone's mean in this trial (Cullis).", nullable=True),
        real("h2_plot", "`var_clone` / (`var_clone` + `var_residual`).", nullable=True),
        real("cv_residual", "100 × residual SD / mean.", nullable=True),
        real(
            "var_error",
            "The residual variance that is used for the weights: the trial's own, or one pooled from other trials.",
            nullable=True,
        ),
        integer("n_linking_clones", "Its clones that have this trait in another trial of the institute."),
        integer(
            "linked_group", "Trials that are connected by shared clones have the same number. 1 is the largest group."
        ),
        text(
            "message",
            "Why the verdict is not `sound`, what was done instead, and any problem with the rows and columns.",
            nullable=True,
        ),
        VALUES_DIGEST,
        flag("is_spatial", "True if a smooth surface over its rows and columns was fitted and kept.", nullable=True),
        text(
            "verdict",
            "The quality of the trial. It is `weak` if `h2` is under 0.3, and has `no signal` under 0.1. See "
            "`message`.",
            nullable=True,
            values=VERDICTS,
        ),
        flag(
            "drops_outliers",
            "False if extreme values are kept, as they are for scores and skewed counts.",
            nullable=True,
        ),
        text("covariate", "The trait that its means are adjusted for; else NULL.", nullable=True),
        real("covariate_slope", "The change in this trait for one unit of `covariate`, within clones.", nullable=True),
        text(
            "stage",
            "The stage of testing. It comes from the trial's type, or else from its name, or else from its size.",
            nullable=True,
            values=STAGES,
        ),
    ),
)

TRIAL_MEANS = Table(
    "trial_means",
    "One clone's mean in one trial, adjusted for the field.",
    key=(*TRIAL_KEY, "clone"),
    columns=(
        *TRIAL_COLUMNS,
        CLONE,
        integer("n_plots", "Its plots, without outliers."),
        real("mean", "The adjusted mean (BLUE, with clones as fixed effects), in the trait's unit."),
        real("variance", "1 / `weight`.", nullable=True),
        real("weight", "Its diagonal element of the means' inverse covariance; NULL if unknown.", nullable=True),
        real(
            "blup",
            "Its difference from the trial's mean, shrunk towards 0 (BLUP, with clones as random effects).",
            nullable=True,
        ),
    ),
)

TRIAL_PLOTS = Table(
    "trial_plots",
    "One value of one plot in the analysis of its trial. It is a number, or a bound such as `>40`.",
    key=("file", "sheet", "line", "trait"),
    columns=(
        INSTITUTE,
        *SOURCE,
        TRAIT,
        real(
            "expected_value",
            "For a bound such as `uncooked`: the expected true value, which is beyond the bound.",
            nullable=True,
        ),
        real("field_effect", "The sum of its replicate, block, row and column effects and the surface.", nullable=True),
        real("scaled_residual", "Its residual, in residual SDs, before outliers are left out.", nullable=True),
        flag(
            "is_outlier", "True if it is left out of the trial's analysis, `merit` and `two_stage`. `gblup` keeps it."
        ),
    ),
)

TRIAL_FITS = Table(
    "trial_fits",
    "One trial's fit of one trait, kept so that it is not made again. Read `trial_analysis` and `trial_means`.",
    key=("institute", "digest"),
    columns=(
        INSTITUTE,
        text("digest", "A digest of the plots and the settings that it was made from."),
        text("code_version", "A digest of the code that made it."),
        text("summary", "Its design, terms and variances, as JSON."),
        array("kept", "DOUBLE", "Per plot: 1, or 0 for an outlier."),
        array("scaled_residuals", "DOUBLE", "Per plot, as in `trial_plots`."),
        array("field_effects", "DOUBLE", "Per plot, as in `trial_plots`."),
        array("means", "DOUBLE", "Per clone, as in `trial_means`."),
        array(
            "variances",
            "DOUBLE",
            "The variance of each clone's mean. If the trial uses a pooled residual variance, it is a multiple of "
            "that.",
        ),
        array("blups", "DOUBLE", "Per clone; empty if it has none."),
    ),
)

TRIAL_LINKS = Table(
    "trial_links",
    "One trial and another of its institute that shares clones with it; at most 100 others per trial.",
    key=(*TRIAL_KEY, "other_season", "other_trial", "other_location"),
    columns=(
        *TRIAL_COLUMNS,
        text("other_season", "The other trial's season."),
        text("other_trial", "The other trial."),
        text("other_location", "The other trial's location."),
        integer("n_shared", "Clones with this trait in both."),
        real("correlation", "The correlation of their adjusted means; NULL with fewer than 5 clones.", nullable=True),
    ),
)

GXE_VARIANCE = Table(
    "gxe_variance",
    "One trait's clone × trial variance over an institute's trials, from all clones, genotyped or not.",
    key=("institute", "trait"),
    columns=(
        INSTITUTE,
        TRAIT,
        integer("n_trials", "Trials with weighted means."),
        integer("n_clones", "Clones in them."),
        real("var_clone", "Variance between clones, taken as unrelated."),
        real("var_interaction", "Clone × trial variance."),
        real("var_error", "The mean error variance of an adjusted mean."),
        real(
            "genetic_correlation",
            "The genetic correlation between two trials: `var_clone` / (`var_clone` + `var_interaction`).",
            nullable=True,
        ),
    ),
)

STABILITY = Table(
    "stability",
    "How stable one clone is over an institute's trials.",
    key=("institute", "trait", "clone"),
    columns=(
        INSTITUTE,
        TRAIT,
        CLONE,
        integer("n_trials", "Its trials."),
        real("effect", "Its difference from the average clone, from its plots alone and shrunk (BLUP)."),
        real(
            "slope",
            "The regression of its means on the trials' means. Above 1, it gains more than other clones in good "
            "fields.",
            nullable=True,
        ),
        real("slope_se", "The slope's standard error.", nullable=True),
        real(
            "instability",
            "Its squared clone × trial deviations divided by those expected: 1 is usual, less is more stable.",
        ),
    ),
)
