"""Settings for the analysis of each trial."""

from typing import ClassVar

from pydantic import Field

from breedhouse.options import Options

DESIGNS = ("complete blocks", "incomplete blocks", "augmented", "no blocks", "unreplicated")


class TrialAnalysisOptions(Options):
    """The analysis of each trial on its own, which `two_stage` builds on."""

    section: ClassVar[str] = "trial_analysis"

    outlier_limit: float = Field(default=3.3, ge=2)
    """A plot whose residual is beyond this many residual SDs is listed and left out. A large number keeps all."""
    min_residual_df: int = Field(default=4, ge=1)
    """A trial needs this many residual degrees of freedom, and a design term is fitted only if it leaves as many."""
    min_trials_for_stability: int = Field(default=4, ge=3)
    """A clone's stability is given if it grew in this many trials."""
