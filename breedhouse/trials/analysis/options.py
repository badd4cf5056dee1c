"""Settings for the analysis of each trial, and for genetic gain."""

from typing import ClassVar

from pydantic import Field

from breedhouse.options import Names, Options

DESIGNS = ("complete blocks", "incomplete blocks", "augmented", "no blocks", "unreplicated")
STAGES = ("seedling nursery", "CET", "PYT", "AYT", "UYT")
"""In order. The last four are the clonal evaluation, and the preliminary, advanced and uniform yield trials."""
VERDICTS = ("sound", "weak", "no signal", "suspect", "not judged")
MIN_YEARS = 3
MIN_COHORT = 5
"""A slope needs so many years with so many clones. A few old clones would otherwise decide it."""


class TrialAnalysisOptions(Options):
    """The analysis of each trial on its own, which `merit` and `two_stage` build on."""

    section: ClassVar[str] = "trial_analysis"

    spatial: bool = True
    """Fit a smooth surface where plots have rows and columns, and keep it where it clearly fits better."""
    outlier_limit: float = Field(default=3.3, ge=2)
    """A plot whose residual is beyond this many residual SDs is listed as an outlier and left out. A large number keeps
    all plots."""
    drop_outliers: dict[str, bool] = Field(default={}, examples=[{"hcn": True, "root_yield": False}])
    """By trait: whether outliers are left out. By default they are left out, except for scores and skewed counts."""
    keep: dict[str, dict[str, Names]] = Field(default={}, examples=[{"root_yield": {"AYT-2023": ["TMEB419"]}}])
    """By trait and trial: the clones whose values have been checked, and are never outliers."""
    covariates: dict[str, str] = Field(default={}, examples=[{"root_yield": "plants_harvested"}])
    """By trait: another trait of the same plots, for which it is adjusted within each trial."""
    min_residual_df: int = Field(default=4, ge=1)
    """A trial needs this many residual degrees of freedom. A design term is fitted only if at least this many
    remain."""
    min_trials_for_stability: int = Field(default=4, ge=3)
    """A clone's stability is given if it grew in this many trials."""


class GainOptions(Options):
    """Genetic gain."""

    section: ClassVar[str] = "gain"

    checks: Names = Field(default=(), examples=[("TMEB419", "TMS30572")])
    """Check clones, in addition to those that the sheets mark. If none is marked or named, the checks are found from
    the layout of the trials."""
