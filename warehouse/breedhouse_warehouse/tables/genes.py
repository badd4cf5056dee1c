"""Known genes."""

from breedhouse_warehouse.declare import Table, flag, integer, real, text
from breedhouse_warehouse.tables.common import CLONE

GENE = text("gene", "Its name under `[genes]`.")

GENE_CALLS = Table(
    "gene_calls",
    "One clone's call for one known gene. A clone without a call has no row.",
    key=("gene", "clone"),
    columns=(
        GENE,
        CLONE,
        integer("copies", "Its copies of the favourable allele."),
        flag("is_imputed", "True if the call was inferred from the flanking markers, and not observed."),
        integer("ploidy", "The most copies that it could have."),
    ),
)

CROSS_GENES = Table(
    "cross_genes",
    "One known gene in the progeny of one planned cross.",
    key=("female", "male", "gene"),
    columns=(
        text("female", "The seed parent, as in `crosses`."),
        text("male", "The other parent."),
        GENE,
        integer("female_copies", "The female's copies; NULL without a call.", nullable=True),
        integer("male_copies", "The male's copies; NULL without a call.", nullable=True),
        real("carriers", "The expected share with at least one copy; NULL if a needed call is lacking.", nullable=True),
        real("homozygous", "The expected share that has only the favourable allele; NULL likewise.", nullable=True),
    ),
)
