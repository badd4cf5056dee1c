"""Association scans."""

from breedhouse_warehouse.declare import Table, flag, integer, real
from breedhouse_warehouse.tables.common import CHROM, MARKER, POS, TRAINING, TRAIT

ASSOCIATION_SCANS = Table(
    "association_scans",
    "One scan of one trait's markers in one training set.",
    key=("trait", "training"),
    columns=(
        TRAIT,
        TRAINING,
        integer("n_clones", "Genotyped clones with values."),
        integer("n_markers", "The markers that were tested."),
        real("var_genetic", "Genomic variance in the scan's model."),
        real("var_clone", "The variance between clones that the markers do not explain; 0 without replication."),
        real("var_environment", "Variance between environments; 0 where there is no such term."),
        real("var_residual", "Residual variance."),
        real("inflation", "λ: the median χ² divided by its expected value. Well above 1, the p-values are too small."),
        real("threshold", "Bonferroni's threshold for a p-value."),
        integer("n_significant", "The number of markers with a p-value below `threshold`."),
    ),
)

ASSOCIATIONS = Table(
    "associations",
    "One marker's test as a fixed effect in the mixed model of one trait.",
    key=("trait", "training", "marker"),
    columns=(
        *(TRAIT, TRAINING, MARKER, CHROM, POS),
        real("effect", "The effect of one more copy of the counted allele, in the trait's unit; not shrunk."),
        real("standard_error", "Its standard error."),
        real("p_value", "The p-value of Wald's test."),
        real("q_value", "The lowest false discovery rate at which the marker is significant (Benjamini and Hochberg)."),
        flag("is_significant", "True if `p_value` is below the scan's `threshold`."),
    ),
)
