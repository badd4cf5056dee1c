"""Settings for spectra and the models that are trained on them."""

from typing import Annotated, ClassVar, Literal, get_args

from pydantic import Field, PositiveFloat, PositiveInt, field_validator

from breedhouse.options import Count, Names, OneOrMore, Options, Share

PretreatmentName = Literal["none", "d1", "detrend", "msc", "d1_detrend", "d1_msc", "detrend_msc", "sg1_detrend", "snv"]
Algorithm = Literal["time", "pls", "knn"]
Steps = Annotated[tuple[PositiveInt, ...], Field(min_length=1)]


class NirsOptions(Options):
    """Spectra, and the classifiers and regressions that are trained on them."""

    section: ClassVar[str] = "nirs"

    targets: Names = Field(default=(), examples=[("dry_matter", "pulp_colour")])
    """Traits to predict besides cooking time. Numbers get a regression, and text a classifier."""
    categorical: Names = Field(default=(), examples=[("pulp_colour",)])
    """Targets whose numbers are codes for classes."""
    cooking_minutes: Steps = (15, 20, 25, 30, 40)
    """Each time gives a target such as `cooked_15`. Together they give `cooking_6_classes`."""
    coarse_minutes: Steps = (20, 30, 40)
    """The limits of `cooking_4_classes`."""

    unit: Literal["auto", "nm", "cm-1"] = "auto"
    """The unit of the band headers, if they name none. With `auto` it is cm-1 if a header is above 3,300, and otherwise
    nm."""
    joints: tuple[PositiveFloat, ...] = (1000, 1785)
    """The last wavelength of each detector, in nm. Derivatives and smoothing do not cross them."""
    max_saturated: Share = 0.05
    """A scan that is clipped at more than this share of its bands is set aside."""
    outlier_limit: float = Field(default=6, gt=1)
    """A scan is an outlier if its distance from the other scans of its file, or of its plot, is this many times the
    median distance."""
    outside_limit: float = Field(default=2, gt=0)
    """A prediction is flagged `is_outside` if its `distance` from the training spectra is above this."""

    pretreatments: Annotated[tuple[PretreatmentName, ...], OneOrMore, Field(min_length=1)] = get_args(PretreatmentName)
    """The pretreatments to try. `d1` is the first derivative, and `sg1` that of Savitzky and Golay."""
    derivative_window: int = Field(default=11, ge=3)
    """Bands in the window of `sg1`; an odd number."""
    smoothing_window: Count = 11
    """Bands in the smoothing that follows every pretreatment; an odd number. 1 turns it off."""
    algorithms: Annotated[tuple[Algorithm, ...], OneOrMore, Field(min_length=1)] = get_args(Algorithm)
    """The classifiers to try: cooking classes that follow from the predicted `time`, PLS-DA, and nearest neighbours. A
    regression always tries PLS and ridge."""
    max_components: int = Field(default=20, ge=1, le=100)
    """PLS is tuned from 1 to this many components."""
    neighbours: Steps = (1, 3, 5, 7, 9, 15, 21, 31, 51)
    """The values of k to try."""

    holdout: float = Field(default=0.2, ge=0.05, le=0.5)
    """The share of clones that is not used to choose the model. The chosen model is tested on them once."""
    min_holdout_clones: int = Field(default=25, ge=2)
    """Where the holdout would have fewer clones, every clone is scored by nested cross-validation instead."""
    folds: int = Field(default=5, ge=2, le=20)
    """Folds of the cross-validation."""
    repeats: int = Field(default=10, ge=1, le=100)
    """Repeats of the cross-validation."""
    oversample: bool = True
    """Copy plots of the smaller classes at random until all classes are equally large."""
    published: Literal["chosen", "all", "none"] = "chosen"
    """Which pretreatments are also scored with the published protocol, whose scores are too high."""
    min_clones: int = Field(default=20, ge=10)
    """A target needs reference values on this many clones."""
    min_class_clones: int = Field(default=6, ge=3)
    """A class with fewer clones is too small to split, and is set aside."""
    seed: int = Field(default=1, ge=0)
    """The seed of the splits and the oversampling."""

    pca_limits: tuple[PositiveFloat, ...] = (700, 1000, 1750)
    """The wavelengths, in nm, that divide the ranges of the principal component analysis."""

    @field_validator("derivative_window", "smoothing_window")
    @classmethod
    def _is_odd(cls, value: int) -> int:
        if value % 2 == 0:
            raise ValueError("write an odd number")
        return value

    @field_validator("cooking_minutes", "coarse_minutes", "joints", "neighbours", "pca_limits")
    @classmethod
    def _ascending(cls, value: tuple[float, ...]) -> tuple[float, ...]:
        return tuple(sorted(set(value)))

    @field_validator("targets", "pretreatments", "algorithms")
    @classmethod
    def _each_once(cls, value: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(value))


TRAINING_OPTIONS = (
    *("joints", "pretreatments", "derivative_window", "smoothing_window", "algorithms", "max_components", "neighbours"),
    *("holdout", "folds", "repeats", "oversample", "published", "min_clones", "min_class_clones", "seed"),
    *("min_holdout_clones", "cooking_minutes", "coarse_minutes"),
)
"""The settings that decide which model comes out of given spectra and reference values."""
