"""Settings for validating and comparing models."""

from typing import Annotated, ClassVar, Literal, get_args

from pydantic import Field

from breedhouse.options import Count, OneOrMore, Options

Scheme = Literal["kfold", "leave_institute_out", "leave_cluster_out", "forward", "forward_new"]


class ValidationOptions(Options):
    """Cross-validation."""

    section: ClassVar[str] = "validation"

    schemes: Annotated[tuple[Scheme, ...], OneOrMore] = get_args(Scheme)
    """The schemes to run. `[]` turns cross-validation off."""
    folds: int = Field(default=10, ge=2, le=100)
    """The number of folds of `kfold`. Each needs three distinct genotypes."""
    seed: int = Field(default=0, ge=0)
    """Another seed gives other folds."""
    keep_duplicates_together: bool = True
    """False lets a clone be predicted from its likely duplicates, which overstates the accuracy."""
    refit_variances: bool | None = Field(default=None, examples=[True])
    """True makes each fold of `kfold` and `leave_cluster_out` estimate the variances again. False uses those of the
    full fit. If unset, they are estimated again for a trait with up to 2,500 genotyped clones and 100,000 plots of
    those clones. The setting also decides whether the folds of `two_stage` analyse each trial again; if unset, they do
    for up to 1,000 plots."""
    min_test_clones: int = Field(default=10, ge=4)
    """An institute, cluster or season is tested only if it has this many distinct genotypes with values."""


class ComparisonOptions(Options):
    """Comparisons between models, and the exchange list."""

    section: ClassVar[str] = "comparison"

    top: Count = 100
    """How many of two models' best clones are compared; at most half of the clones."""
    exchange_clones: Count = 20
    """How many clones of each other institute are on an institute's exchange list."""
