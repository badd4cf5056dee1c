"""Settings for LD blocks."""

from typing import ClassVar, Self

from pydantic import Field, model_validator

from breedhouse.options import Options, Share


class BlockOptions(Options):
    """LD blocks, from the confidence bounds of D′ between pairs of markers. Bounds are rounded to two decimals."""

    section: ClassVar[str] = "ld_blocks"

    strong_low: Share = 0.8
    """A pair is in strong LD if its lower bound is above this, and its upper bound reaches `strong_high`."""
    strong_high: Share = 0.98
    """A pair is in strong LD only if its upper bound is at least this."""
    recombination_high: Share = 0.9
    """A pair whose upper bound is below this shows recombination."""
    strong_share: Share = 0.95
    """In a block, more than this share of the informative pairs must be in strong LD. A pair is informative if it is in
    strong LD or shows recombination."""
    max_kb: float = Field(default=200, gt=0, le=1e6)
    """The greatest length of a block, in kilobases."""
    min_maf: float = Field(default=0.05, ge=0, le=0.5)
    """Markers with a lower minor allele frequency, once dosages are rounded, are ignored."""

    @model_validator(mode="after")
    def _differ(self) -> Self:
        if self.recombination_high > self.strong_high:
            raise ValueError("recombination_high may not be above strong_high")
        return self
