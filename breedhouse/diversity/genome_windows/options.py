"""Settings for the scans along the genome."""

from typing import ClassVar

from pydantic import Field

from breedhouse.options import Count, Options


class WindowOptions(Options):
    """Diversity, F_ST and haplotype scans in windows along the genome."""

    section: ClassVar[str] = "genome_windows"

    window_bp: int = Field(default=1_000_000, ge=1000)
    """The width of a window in base pairs. Choose a width that contains ten markers or more."""
    min_markers: Count = 5
    """A window with fewer markers is listed, but not ranked."""
    min_clones: int = Field(default=10, ge=5)
    """An institute or cohort with fewer clones is not compared."""
    late_from: int | None = Field(default=None, ge=1900, le=2099, examples=[2020])
    """The first year of the late cohorts. Without it, the year that divides an institute's clones most evenly."""
    haplotypes: bool = True
    """Phase a sample of each group, and scan it with iHS and XP-EHH."""
    haplotype_clones: int = Field(default=30, ge=10, le=500)
    """The number of clones in that sample. Twice as many take four times as long."""
    haplotype_markers: int = Field(default=3000, ge=100)
    """The common markers are thinned to this many for the haplotype scans."""
