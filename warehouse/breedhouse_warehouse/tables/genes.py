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
        integer("ploidy", "The clone's ploidy, which is the highest possible number of copies."),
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
        real(
            "carriers",
            "The expected share of the progeny with at least one copy; NULL if a needed call is missing.",
            nullable=True,
        ),
        real(
            "homozygous",
            "The expected share of the progeny with only the favourable allele; NULL if a needed call is missing.",
            nullable=True,
        ),
    ),
)
