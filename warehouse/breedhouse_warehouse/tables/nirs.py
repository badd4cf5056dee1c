"""Models that are trained on spectra, their scores and their predictions."""

from breedhouse_warehouse.declare import Table, array, flag, integer, real, text
from breedhouse_warehouse.tables.common import CLONE, TRAIT
from breedhouse_warehouse.tables.spectra import INSTRUMENT, MAYBE_CLONE, NM, PLOT, SAMPLE, SAMPLE_KEY, TARGET

_MODEL = (INSTRUMENT, TARGET)
_MODEL_KEY = ("instrument", "target")
_PROTOCOL = text(
    "protocol",
    "`grouped` tests on clones that the model has not seen. `published` has copies and repeat scans in "
    "both the training and the test set, so its scores are too high.",
    values=("grouped", "published"),
)
_ALGORITHM = text(
    "algorithm",
    "Partial least squares, nearest neighbours, ridge regression, or classes that follow from the predicted `time`.",
    values=("pls", "knn", "ridge", "time"),
)
_CANDIDATE = (
    text("pretreatment", "Its steps, joined by underscores."),
    _ALGORITHM,
    integer("tuning", "The number of PLS components or of neighbours, or the step of the ridge penalty."),
    text(
        "positive_class",
        "With two classes, the one that counts as positive: `uncooked`, or else the rarer class.",
        nullable=True,
    ),
)
_STAGE = text(
    "stage",
    "`cv` is the cross-validation that chooses the model. `holdout` is the test on clones that were kept "
    "out of it; with nested cross-validation, each clone is kept out in turn.",
    values=("cv", "holdout"),
)
_SCORES = (
    integer("n_tested", "The plots that were scored; under `published`, the scans and their copies."),
    *(
        real(name, comment, nullable=True)
        for name, comment in {
            "accuracy": "The share that was classified correctly.",
            "balanced_accuracy": "The mean of that share over the classes.",
            "kappa": "Cohen's kappa. A model that always predicts the most common class has 0.",
            "sensitivity": "The share of the positive class that was found; with more classes, their mean.",
            "specificity": "The share of negatives that was predicted as negative; with more classes, their mean.",
            "auc": "The area under the ROC curve; with more classes, their mean. A model without information has 0.5.",
            "baseline_accuracy": "The accuracy of a model that always predicts the most common class.",
            "baseline_balanced_accuracy": "The balanced accuracy if the most common class is always predicted.",
            "rmse": "The root mean squared error of a regression.",
            "r2": "The share of variance that it explains: 1 - rmse² / baseline_rmse².",
            "correlation": "The correlation of predicted and measured values.",
            "rpd": "The standard deviation of the measured values divided by the RMSE.",
            "bias": "The mean of predicted minus measured.",
            "baseline_rmse": "The RMSE of always predicting the mean.",
        }.items()
    ),
)
_PREDICTED = (
    text("predicted_class", "The predicted class. It is not a measurement.", nullable=True),
    real("predicted_value", "The predicted value. It is not a measurement.", nullable=True),
)
_PROBABILITIES = (
    real("probability", "The probability of `predicted_class`. For a rare class it can be under 0.5.", nullable=True),
    real("probability_positive", "With two classes, the probability of `nirs_models.positive_class`.", nullable=True),
)
_SCORE = "balanced accuracy, or R² of a regression"

NIRS_MODELS = Table(
    "nirs_models",
    "The model in use for one instrument and target, and its score on clones that were not used to choose it.",
    key=_MODEL_KEY,
    columns=(
        *_MODEL,
        *_CANDIDATE,
        integer("n_plots", "The plots that it was trained on."),
        integer("n_clones", "Their clones. Duplicates count once, and a sample without a clone counts as one."),
        text(
            "validation",
            "Scored on one `holdout`, or on every clone by `nested` cross-validation.",
            nullable=True,
            values=("holdout", "nested"),
        ),
        real("score", f"Its {_SCORE}.", nullable=True),
        real("score_low", "The lower end of its 90 % interval."),
        real("score_high", "The upper end."),
        real("chance", "The score that is expected by chance."),
        flag(
            "beats_chance",
            "True if `score_low` is above `chance`. For the algorithm `time`, this must also hold for "
            "`cooking_time`. If it is false, do not use the model for selection.",
        ),
        integer("derivative_window", "Bands in the window of `sg1`."),
        integer("smoothing_window", "Bands in the window of the smoothing."),
        array("joints", "DOUBLE", "The detector joints, in nm."),
        array("nm", "DOUBLE", "The wavelengths of its bands, in nm."),
    ),
)

NIRS_CLASSES = Table(
    "nirs_classes",
    "One class of one classifier.",
    key=(*_MODEL_KEY, "position"),
    columns=(*_MODEL, integer("position", "Its place in `nirs_model_parts`, from 0."), text("class", "The class.")),
)

NIRS_MODEL_PARTS = Table(
    "nirs_model_parts",
    "One row of one matrix of a model.",
    key=(*_MODEL_KEY, "part", "position"),
    columns=(
        *_MODEL,
        text(
            "part",
            "Which matrix this is. A pretreated spectrum is scaled against `msc_reference`, and `centre` is "
            "subtracted. PLS and ridge then apply `coefficients` and `intercepts`. KNN searches `neighbours`, "
            "which have `neighbour_classes` and `neighbour_counts`. `calibration` gives the probabilities. "
            "`domain_axes`, `domain_spreads` and `domain_limits` give the distance. A cooking time is at least "
            "`shortest`; `cuts` divide it into classes, and `odds` give their cumulative log odds.",
        ),
        integer("position", "The row, from 0."),
        array("numbers", "FLOAT", "Its numbers."),
    ),
)

NIRS_METRICS = Table(
    "nirs_metrics",
    "The scores of one pretreatment and algorithm, at its best tuning, under one protocol at one stage.",
    key=(*_MODEL_KEY, "protocol", "stage", "pretreatment", "algorithm"),
    columns=(
        *_MODEL,
        _PROTOCOL,
        *_CANDIDATE,
        _STAGE,
        flag("is_chosen", "True for the model in use. The protocol `published` is never used to choose it."),
        *_SCORES,
    ),
)

NIRS_LEFT_OUT = Table(
    "nirs_left_out",
    "The chosen model's scores on one trial or season, when it is trained only on other clones in the "
    "other trials or seasons.",
    key=(*_MODEL_KEY, "left_out", "name"),
    columns=(
        *_MODEL,
        text("left_out", "What was left out.", values=("trial", "season")),
        text("name", "The season, or the trial with its institute and season."),
        *_SCORES,
    ),
)

NIRS_CONFUSION = Table(
    "nirs_confusion",
    "One cell of the holdout's confusion matrix under one protocol.",
    key=(*_MODEL_KEY, "protocol", "observed_class", "predicted_class"),
    columns=(
        *_MODEL,
        _PROTOCOL,
        _ALGORITHM,
        text("observed_class", "The measured class."),
        text("predicted_class", "The predicted class."),
        integer("n", "Plots; under `published`, scans and their copies."),
    ),
)

NIRS_ROC = Table(
    "nirs_roc",
    "One point of the holdout's ROC curve for one class against the rest.",
    key=(*_MODEL_KEY, "protocol", "class", "point"),
    columns=(
        *_MODEL,
        _PROTOCOL,
        _ALGORITHM,
        text("class", "The class that counts as positive."),
        integer("point", "Its place along the curve."),
        real("false_positive_rate", "1 - specificity."),
        real("true_positive_rate", "Sensitivity."),
    ),
)

NIRS_IMPORTANCE = Table(
    "nirs_importance",
    "How much one band matters to one model.",
    key=(*_MODEL_KEY, "nm"),
    columns=(
        *_MODEL,
        NM,
        real("importance", "0 to 100: coefficient × the band's SD. For KNN, its share of variance between classes."),
    ),
)

NIRS_VALIDATION = Table(
    "nirs_validation",
    "One training plot, as measured and as predicted by a model that had not seen its clone.",
    key=(*_MODEL_KEY, *SAMPLE_KEY),
    columns=(
        *_MODEL,
        *SAMPLE,
        MAYBE_CLONE,
        _STAGE,
        text("observed_class", "The measured class.", nullable=True),
        real(
            "observed_value",
            "The measured value. For `uncooked`, the number of minutes that is used in its place.",
            nullable=True,
        ),
        *_PREDICTED,
    ),
)

NIRS_PREDICTIONS = Table(
    "nirs_predictions",
    "One model's prediction for one scanned plot.",
    key=(*_MODEL_KEY, *SAMPLE_KEY),
    columns=(
        *_MODEL,
        *SAMPLE,
        PLOT,
        MAYBE_CLONE,
        integer("n_scans", "The scans that were averaged."),
        *_PREDICTED,
        *_PROBABILITIES,
        real("distance", "How far the spectrum is from the training spectra. 99 % of those are within about 1."),
        flag("is_outside", "True if the spectrum is unlike those that the model was trained on. Do not trust it."),
        flag(
            "is_training",
            "True if the model was trained on this plot. `nirs_validation` has a prediction that was made without it.",
        ),
    ),
)

NIRS_CLONES = Table(
    "nirs_clones",
    "One model's predictions for one clone: the mean of its plots, or their commonest class.",
    key=(*_MODEL_KEY, "clone"),
    columns=(
        *_MODEL,
        CLONE,
        integer("n_plots", "Its scanned plots."),
        integer("n_outside", "Those that are flagged `is_outside`. They are used only if the clone has no other plot."),
        *_PREDICTED,
        *_PROBABILITIES,
    ),
)

NIRS_INSTRUMENTS = Table(
    "nirs_instruments",
    "Two instruments' scores for one target on the plots that both scanned, from `nirs_validation`.",
    key=("target", "instrument_a", "instrument_b"),
    columns=(
        TARGET,
        text("instrument_a", "One instrument."),
        text("instrument_b", "The other."),
        integer("n_plots", "The plots that both were trained on."),
        real("score_a", f"The first one's {_SCORE}.", nullable=True),
        real("score_b", "The same score for the second instrument.", nullable=True),
        real("agreement", "The share of plots given the same class, or the predictions' correlation.", nullable=True),
    ),
)

NIRS_TRAITS = Table(
    "nirs_traits",
    "How well one instrument's spectra predict one trait of the trials, for other clones in other trials.",
    key=("instrument", "trait"),
    columns=(
        INSTRUMENT,
        TRAIT,
        integer("n_trials", "The trials with both scans and the trait."),
        integer("n_clones", "Their clones."),
        real("correlation", "The correlation of predictions and adjusted means, within trials."),
        flag("helps", "True if `correlation` is three standard errors above 0. `merit` may then use the predictions."),
    ),
)

NIRS_TRAIT_PLOTS = Table(
    "nirs_trait_plots",
    "One scanned plot's prediction of a trait that the spectra can predict. The calibration leaves out "
    "the plot's trial and its clone.",
    key=("instrument", "trait", *SAMPLE_KEY),
    columns=(
        INSTRUMENT,
        TRAIT,
        *SAMPLE,
        CLONE,
        real("predicted_value", "Its difference from the trial's mean, in SDs of the trial's adjusted means."),
    ),
)
