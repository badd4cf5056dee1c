"""Scans along the genome."""

from breedhouse_warehouse.declare import Table, integer, real, text
from breedhouse_warehouse.tables.common import PANEL

COMPARISON = text(
    "comparison",
    "What is scanned: `all` clones of an institute, its `early vs late` cohorts, or two institutes of the "
    "`joint` panel.",
)

GENOME_COMPARISONS = Table(
    "genome_comparisons",
    "One group of a panel's clones, or one pair of groups, that is scanned along the genome.",
    key=("panel", "comparison"),
    columns=(
        PANEL,
        COMPARISON,
        text("group_a", "The group of the columns that end in `_a`: `all`, the early cohorts, or an institute."),
        text("group_b", "The group of the columns that end in `_b`; NULL for `all`.", nullable=True),
        integer("n_clones_a", "The first group's clones. All count towards diversity, Tajima's D and F_ST."),
        integer("n_clones_b", "The second group's clones.", nullable=True),
        integer("n_phased_a", "The first group's clones in the haplotype scans; 0 if there are no such scans."),
        integer("n_phased_b", "The second group's clones in the haplotype scans.", nullable=True),
        integer("n_markers", "The markers in its windows."),
        integer("n_phased_markers", "The markers of the haplotype scans; 0 if there are no such scans."),
        integer("window_bp", "The width of a window in base pairs."),
    ),
)

GENOME_WINDOWS = Table(
    "genome_windows",
    "One window of the genome in one comparison. `genome_comparisons` names the groups a and b.",
    key=("panel", "comparison", "chrom", "start_bp"),
    columns=(
        PANEL,
        COMPARISON,
        text("chrom", "The chromosome, spelt as in `markers`."),
        integer("start_bp", "The window's first base, counted from 1."),
        integer("end_bp", "Its last base."),
        integer("n_markers", "Its markers that are called in two or more clones of each group."),
        real("pi_a", "Diversity in group a: the chance that two alleles differ, per marker and not per base."),
        real("pi_b", "The same in group b.", nullable=True),
        real("tajima_d_a", "Tajima's D in group a; NULL with under three markers that vary there.", nullable=True),
        real("tajima_d_b", "The same in group b.", nullable=True),
        real("fst", "Weir and Cockerham's F_ST between the groups, as a ratio of sums.", nullable=True),
        real("fst_hudson", "Hudson's F_ST, which the groups' sizes do not affect.", nullable=True),
        real(
            "ihs_a", "The mean absolute standardised iHS in group a. It is about 0.8 without selection.", nullable=True
        ),
        real("ihs_b", "The same in group b.", nullable=True),
        real("xpehh", "Mean standardised XP-EHH: above 0 where group a has the longer haplotypes.", nullable=True),
        real(
            "sweep_score",
            "The mean z-score of F_ST, loss of diversity and XP-EHH. It is not a significance test. NULL if the "
            "window has too few markers.",
            nullable=True,
        ),
        integer("sweep_rank", "1 for the comparison's highest `sweep_score`.", nullable=True),
        text("swept_in", "The group with less diversity and longer haplotypes here than elsewhere.", nullable=True),
    ),
)
