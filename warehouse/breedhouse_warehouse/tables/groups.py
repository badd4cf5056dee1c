"""Groups of clones: how diverse each is, and how much they differ."""

from breedhouse_warehouse.declare import Column, Table, flag, integer, real, text
from breedhouse_warehouse.tables.common import CLONE, MARKER, PANEL
from breedhouse_warehouse.tables.diversity import MARKER_POSITION

GROUPED_BY = text("grouped_by", "`institute`, `cluster` or a passport column; `panel` for the whole panel.")
GROUP = (PANEL, GROUPED_BY, text("group_name", "The group; `all` for the whole panel."))
GROUP_KEY = ("panel", "grouped_by", "group_name")
PAIR = (PANEL, GROUPED_BY, text("group_a", "The group that sorts first."), text("group_b", "The other."))
PAIR_KEY = ("panel", "grouped_by", "group_a", "group_b")
UNIT = text("unit", "The unit of distance.", values=("bp", "cM"))


def _estimate(*, nullable: bool) -> tuple[Column, ...]:
    return (
        real("fst", "Weir and Cockerham's F_ST, as a ratio of sums. It may be negative.", nullable=nullable),
        real("ci_low", "The lower end of its 95 % block-bootstrap interval.", nullable=nullable),
        real("ci_high", "The upper end.", nullable=nullable),
        integer("n_markers", "The markers that vary and have calls in two groups.", nullable=nullable),
    )


def _diversity(*, nullable: bool) -> tuple[Column, ...]:
    return (
        real("call_rate", "The share of calls that are present."),
        real("maf", "Minor allele frequency.", nullable=nullable),
        real("pi", "π per SNP: the chance that two sampled alleles differ.", nullable=nullable),
        real("het_observed", "The share of calls that are heterozygous.", nullable=nullable),
        real("het_expected", "2pq.", nullable=nullable),
    )


GROUPINGS = Table(
    "groupings",
    "One way of dividing one panel, with the F_ST over all of its groups and what was left out.",
    key=("panel", "grouped_by"),
    columns=(
        PANEL,
        GROUPED_BY,
        integer("n_groups", "The groups that are compared."),
        integer("n_clones", "Their clones."),
        *_estimate(nullable=True),
        integer("n_values", "The distinct labels among the panel's clones."),
        integer("n_too_small", "Groups left out for having too few clones."),
        integer("n_not_genotyped", "Names that have a label but are not in the panel."),
        text("skipped", "Why there is no F_ST; else NULL.", nullable=True),
    ),
)

GROUP_MEMBERS = Table(
    "group_members", "One clone of one group that is compared.", (*GROUP_KEY, "clone"), (*GROUP, CLONE)
)

FST = Table(
    "fst",
    "The differentiation of one pair of groups.",
    key=PAIR_KEY,
    columns=(
        *PAIR,
        *_estimate(nullable=False),
        real("fst_hudson", "Hudson's F_ST, which does not depend on the groups' sizes.", nullable=True),
        flag("is_network_edge", "True if the F_ST network joins the two."),
    ),
)

FST_MARKERS = Table(
    "fst_markers",
    "One marker's F_ST over all groups of one grouping. Markers that do not vary there have no row.",
    key=("panel", "grouped_by", "position"),
    columns=(PANEL, GROUPED_BY, MARKER, real("fst", "Weir and Cockerham's F_ST."), MARKER_POSITION),
)

MARKER_DIVERSITY = Table(
    "marker_diversity",
    "The diversity of one marker that has enough calls in one panel. Dosages are rounded.",
    key=("panel", "position"),
    columns=(PANEL, MARKER, *_diversity(nullable=False), MARKER_POSITION),
)

CLONE_DIVERSITY = Table(
    "clone_diversity",
    "One clone of one panel, over the markers of `marker_diversity`.",
    key=("panel", "clone"),
    columns=(
        PANEL,
        CLONE,
        real("call_rate", "The share of those markers at which it has a call."),
        real("het_observed", "The share of its calls that are heterozygous.", nullable=True),
        real("het_expected", "The share that is expected from the panel's allele frequencies.", nullable=True),
        real("inbreeding", "F = 1 − observed / expected.", nullable=True),
    ),
)

GROUP_DIVERSITY = Table(
    "group_diversity",
    "One group, with means over the markers at which it has a call.",
    key=GROUP_KEY,
    columns=(
        *GROUP,
        integer("n_clones", "Its clones."),
        integer("n_markers", "The markers at which it has a call."),
        integer("n_markers_missing", "The markers left out because it has none."),
        integer("n_polymorphic", "The markers that vary within it."),
        *_diversity(nullable=True),
        real("inbreeding", "The mean of its clones' F, which is relative to the whole panel.", nullable=True),
        real("ts_tv", "Transitions per transversion among the markers that vary within it.", nullable=True),
    ),
)

GROUP_TESTS = Table(
    "group_tests",
    "Whether two groups differ in one measure.",
    key=(*PAIR_KEY, "measure"),
    columns=(
        *PAIR,
        text("measure", "What is compared.", values=("pi", "het_observed", "inbreeding")),
        real("mean_a", "The mean in `group_a`."),
        real("mean_b", "The mean in `group_b`."),
        real("t", "Welch's statistic: over markers for π, and over clones for the others."),
        real("p_value", "The two-sided p-value. It allows for linked markers and related clones."),
        real("p_adjusted", "The p-value adjusted for all pairs of this grouping and measure (Benjamini and Hochberg)."),
        real(
            "p_value_published",
            "The p-value of Welch's test alone, as in Hu et al. It assumes that markers and clones are independent.",
            nullable=True,
        ),
    ),
)

MAF_SPECTRUM = Table(
    "maf_spectrum",
    "One bin of one group's folded frequency spectrum.",
    key=(*GROUP_KEY, "maf_above"),
    columns=(
        *GROUP,
        real("maf_above", "The bin's lower limit, which it excludes."),
        real("maf_up_to", "Its upper limit, which it includes."),
        integer("n_markers", "The markers in it."),
        real("n_neutral", "The number expected in a neutral population of constant size."),
    ),
)

LD_DECAY = Table(
    "ld_decay",
    "The pairs of markers at about one distance, in one group.",
    key=(*GROUP_KEY, "unit", "distance"),
    columns=(
        *GROUP,
        UNIT,
        real("distance", "Their mean distance."),
        real("r2", "Their mean squared correlation of dosages."),
        integer("n_pairs", "The pairs measured: a sample, where there are many."),
    ),
)

LD_DECAY_CURVES = Table(
    "ld_decay_curves",
    "Hill and Weir's curve through one group's `ld_decay`.",
    key=(*GROUP_KEY, "unit"),
    columns=(
        *GROUP,
        UNIT,
        real("rho", "The population recombination rate per unit."),
        real("sample_size", "The harmonic mean of the number of clones with calls at both markers of a pair."),
        integer("n_pairs", "The pairs measured."),
        real(
            "distance_r2_01",
            "The distance at which r² falls to 0.1; NULL if that is beyond the distances measured.",
            nullable=True,
        ),
        real("distance_r2_02", "The same for 0.2.", nullable=True),
    ),
)

ORIGINS = Table(
    "origins",
    "The geographic origin of one clone of one panel, from its passport data.",
    key=("panel", "clone"),
    columns=(
        PANEL,
        CLONE,
        real("latitude", "Degrees north."),
        real("longitude", "Degrees east."),
        text("placed_by", "Its own coordinates, or the centre of its country.", values=("coordinates", "country")),
    ),
)
