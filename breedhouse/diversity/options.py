"""Settings for population structure and diversity."""

from typing import ClassVar, Literal

from pydantic import Field

from breedhouse.options import Count, Names, Options, Share


class DiversityOptions(Options):
    """The markers and clones for the analyses of structure and diversity. These use the calls without imputation."""

    section: ClassVar[str] = "diversity"

    max_missing: Share = 0.8
    """A marker with a larger share of missing calls is not used."""
    min_maf: float = Field(default=0.05, ge=0, le=0.5)
    """The minimum minor allele frequency for PCA, DAPC, ancestry, the tree, duplicates and LD decay."""
    min_markers: int = Field(default=50, ge=2)
    """A result is skipped where fewer markers remain."""
    max_clones: int = Field(default=2500, ge=10, le=10000)
    """With more clones, the tree and kinship show a random sample of this size. PCA, DAPC and ancestry are fitted on a
    sample, and the other clones are projected."""
    seed: int = Field(default=1, ge=0, lt=2**31)
    """The seed for all random samples, random starts and bootstraps."""


class ClusterOptions(Options):
    """LD pruning, PCA and DAPC."""

    section: ClassVar[str] = "clusters"

    prune_r: float = Field(default=0.5, gt=0, le=1)
    """A marker is pruned if its |r| with a kept neighbour is above this. 1 keeps every marker."""
    prune_bp: Count = 500_000
    """For pruning, neighbours are within this many base pairs, if positions are known."""
    prune_markers: Count = 100
    """For pruning, a marker is compared with at most this many of the markers that were kept before it."""
    pca_of: Literal["markers", "kinship"] = "markers"
    """`kinship` is the PCA of Torres et al. It squares the eigenvalues, which inflates the first axes' share."""
    variance: float = Field(default=0.9, gt=0, le=1)
    """DAPC keeps the principal components that hold this share of the variance."""
    max_k: int = Field(default=20, ge=1, le=100)
    """The largest number of clusters that is tried."""
    k: int | None = Field(default=None, ge=1, le=100, examples=[12])
    """The number of clusters. Without it, the one with the lowest BIC."""


class AncestryOptions(Options):
    """Ancestry proportions by the admixture likelihood."""

    section: ClassVar[str] = "ancestry"

    max_k: int = Field(default=10, ge=1, le=30)
    """Every number of components from 1 to this is fitted."""
    max_markers: int = Field(default=2000, ge=50)
    """The pruned markers are thinned to this many. Torres et al. used 300."""
    runs: int = Field(default=3, ge=1, le=50)
    """Runs per K. Each has its own start and its own masked calls. ΔK needs two."""
    masked: float = Field(default=0.1, ge=0.01, le=0.5)
    """The share of calls that each run hides to measure the cross-validation error."""
    choose_by: Literal["cv_error", "delta_k"] = "cv_error"
    """What picks K: the lowest `cv_error` (Hu et al.) or the highest `delta_k` (Torres et al.)."""
    second_pass: bool = False
    """Group the clones by their largest component at the chosen K, and analyse each group again."""


class GroupOptions(Options):
    """F_ST and diversity of institutes, clusters and passport groups."""

    section: ClassVar[str] = "groups"

    columns: Names | None = Field(default=None, examples=[["country", "region"]])
    """The passport columns to group by. If unset, all columns except those about flowering, coordinates and stock."""
    min_clones: int = Field(default=2, ge=2)
    """A group with fewer clones is left out."""
    max_groups: int = Field(default=60, ge=2, le=200)
    """A passport column with more values counts as free text, and is skipped."""
    bootstrap_blocks: int = Field(default=100, ge=10, le=10000)
    """The genome is divided into this many blocks of markers, which are resampled for the interval of F_ST."""
    network_fst: Share = 0.05
    """The F_ST network joins the pairs of groups with an F_ST below this. It also joins the closest pairs that are
    needed to connect all groups."""


class DecayOptions(Options):
    """The decay of linkage disequilibrium with distance."""

    section: ClassVar[str] = "ld_decay"

    max_bp: int = Field(default=10_000_000, ge=1000, le=10**10)
    """The largest distance in base pairs."""
    max_cm: float = Field(default=50, ge=0.1, le=1000)
    """The largest distance in centimorgans, where there is a genetic map."""
    min_clones: int = Field(default=20, ge=10)
    """A group with fewer clones gets no curve, because chance alone gives an r² of 1 / the number of clones."""


class CoreOptions(Options):
    """The core collection."""

    section: ClassVar[str] = "core_collection"

    size: Count | None = Field(default=None, examples=[50])
    """The number of clones. Without it, a tenth of the panel, from 10 to 300."""
