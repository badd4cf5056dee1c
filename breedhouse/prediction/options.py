"""Settings for genomic prediction."""

from typing import Annotated, ClassVar, Literal, Self, get_args

from pydantic import Field, model_validator

from breedhouse.options import Count, OneOrMore, Options, Share

ModelKind = Literal["gblup", "haplotype", "two_stage"]
EnvironmentPart = Literal["season", "trial", "location", "rep", "block"]
Scheme = Literal["kfold", "leave_institute_out", "leave_cluster_out", "forward", "forward_new"]


class ModelOptions(Options):
    """The genomic models."""

    section: ClassVar[str] = "model"

    kinds: Annotated[tuple[ModelKind, ...], OneOrMore, Field(min_length=1)] | None = Field(
        default=None, examples=[("gblup",)]
    )
    """The kinds to fit, of `gblup`, `haplotype` and `two_stage`. Without this, every kind."""
    environment: Annotated[tuple[EnvironmentPart, ...], OneOrMore] = ("trial", "rep")
    """What makes a level of the random environment term, within institute and season. `trial` includes its
    location. `[]` leaves the term out."""
    min_clones: int = Field(default=30, ge=5)
    """A trait needs this many genotyped clones with values."""
    refit_below: Share = 0.5
    """Where a panel has less than this share of a model's markers, the model is fitted again on the shared ones."""
    min_shared_markers: Count = 200
    """A panel that shares fewer markers with a model is not scored by it."""


class BlockOptions(Options):
    """LD blocks, by the confidence bounds of D′ between pairs of markers. The bounds count in hundredths."""

    section: ClassVar[str] = "ld_blocks"

    strong_low: Share = 0.8
    """A pair is in strong LD if its lower bound is above this, and its upper bound reaches `strong_high`."""
    strong_high: Share = 0.98
    """The upper bound that a pair in strong LD reaches."""
    recombination_high: Share = 0.9
    """A pair whose upper bound is below this shows recombination."""
    strong_share: Share = 0.95
    """Of a block's pairs that are strong or show recombination, more than this share are strong."""
    max_kb: float = Field(default=200, gt=0, le=1e6)
    """The greatest length of a block, in kilobases."""
    min_maf: float = Field(default=0.05, ge=0, le=0.5)
    """Markers with a lower minor allele frequency, once dosages are rounded, are passed over."""

    @model_validator(mode="after")
    def _differ(self) -> Self:
        if self.recombination_high > self.strong_high:
            raise ValueError("recombination_high may not be above strong_high")
        return self


class ValidationOptions(Options):
    """Cross-validation."""

    section: ClassVar[str] = "validation"

    schemes: Annotated[tuple[Scheme, ...], OneOrMore] = get_args(Scheme)
    """The schemes to run. `[]` turns cross-validation off."""
    folds: int = Field(default=10, ge=2, le=100)
    """The number of folds of `kfold`. Each needs three distinct genotypes."""
    seed: int = Field(default=0, ge=0)
    """Another seed deals the clones into other folds."""
    keep_duplicates_together: bool = True
    """False lets a clone be predicted from its likely duplicates, which flatters the model."""
    refit_variances: bool | None = Field(default=None, examples=[True])
    """Whether each fold of `kfold` and `leave_cluster_out` estimates the variances again, or takes those of the whole
    fit. Without this it does, for a trait with up to 2,500 genotyped clones and 100,000 plots of them."""
    min_test_clones: int = Field(default=10, ge=4)
    """An institute, cluster or season is tested only if it has this many distinct genotypes with values."""


class ComparisonOptions(Options):
    """Comparisons between models, and the exchange list."""

    section: ClassVar[str] = "comparison"

    top: Count = 100
    """How many of two models' best clones are compared; at most half of the clones."""
    exchange_clones: Count = 20
    """How many clones of each other institute are on an institute's exchange list."""


class AssociationOptions(Options):
    """The association scan."""

    section: ClassVar[str] = "association"

    alpha: float = Field(default=0.05, gt=0, lt=1)
    """The accepted chance of any false association in one scan. The threshold is this over the number of markers."""
