"""Settings for genotypes."""

from typing import ClassVar, Literal

from pydantic import Field

from breedhouse.options import Count, Options, Share


class QcOptions(Options):
    """Quality control of genotypes. All calls are stored as observed; these settings select the ones to use."""

    section: ClassVar[str] = "qc"

    min_depth: float = Field(default=5, ge=0)
    """A marker's mean depth must be above this, where the file has depths."""
    min_score: Share = 0.8
    """The minimum imputation score (AR2, DR2, R2, INFO), where the file has one."""
    keep_filtered: bool = False
    """True keeps the markers (FILTER) and calls (FT) of a VCF that failed their caller's filter."""
    max_clone_missing: Share = 0.8
    """A clone with a larger share of missing calls, overall or on one chromosome, is dropped."""
    min_chromosome_markers: Count = 50
    """`max_clone_missing` is not applied to a chromosome with fewer markers."""
    max_marker_missing: Share = 0.2
    """A marker with a larger share of missing calls is dropped. Calls that are missing for a whole family or batch do
    not count."""
    min_maf: float = Field(default=0.05, ge=0, le=0.5)
    """The minimum minor allele frequency for models, kinship and LD blocks."""
    duplicate_ibs: Share = 0.95
    """Two samples with this identity by state or more count as the same genotype."""
    min_joint_markers: int = Field(default=2000, ge=0)
    """An institute is left out of `joint` if adding it would leave fewer markers than this, and also fewer than half of
    the markers that the other institutes share."""


class ImputationOptions(Options):
    """How missing calls are filled in. Observed calls are never changed."""

    section: ClassVar[str] = "imputation"

    method: Literal["ld_knn", "mean", "beagle"] = "ld_knn"
    """`ld_knn`, `mean`, or `beagle` where that program is installed."""
    neighbours: Count = 5
    """LD-kNN: the number of nearest clones."""
    linked_markers: int = Field(default=20, ge=1, le=200)
    """LD-kNN: the number of markers in strongest LD on which clones are compared."""
    masked_calls: int = Field(default=10000, ge=0)
    """The number of observed calls that are hidden to measure accuracy. It is never more than 1 % of them."""
    beagle_min_maf: float = Field(default=0.01, ge=0, le=0.5)
    """Rarer markers are dropped before Beagle runs."""
