"""The relationship matrix, a pair to a row."""

from breedhouse_warehouse.declare import View, real, text
from breedhouse_warehouse.tables.common import PANEL
from breedhouse_warehouse.tables.diversity import KINSHIP_ROWS

KINSHIP = View(
    "kinship",
    "One ordered pair of clones of one panel, or of a random sample of a large panel.",
    sources=(KINSHIP_ROWS,),
    columns=(
        PANEL,
        text("clone_a", "One clone."),
        text("clone_b", "The other, or the same."),
        real("kinship", "The genomic relationship G that the models use. In diploids, it is twice the coancestry."),
    ),
    sql="""
        SELECT panel, clone AS clone_a, unnest(names) AS clone_b, unnest(kinship)::DOUBLE AS kinship
        FROM kinship_rows
        JOIN (SELECT panel, list(clone ORDER BY position) AS names FROM kinship_rows GROUP BY panel) USING (panel)
    """,
)
