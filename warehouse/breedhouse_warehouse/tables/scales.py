"""What a BrAPI server says of its variables."""

from breedhouse_warehouse.declare import Table, integer, real, text
from breedhouse_warehouse.tables.common import FILE, INSTITUTE

TRAIT_SCALES = Table(
    "trait_scales",
    "One variable of an institute's BrAPI server. Its limits serve for a trait that has no `range` in the settings.",
    key=("file", "line"),
    columns=(
        INSTITUTE,
        FILE,
        integer("line", "The line of the file."),
        text("header", "The variable's name, as it heads a column of a trial."),
        text("variable_id", "Its id on the server.", nullable=True),
        text("data_type", "The kind of scale, such as `Numerical` or `Ordinal`.", nullable=True),
        text("units", "The units.", nullable=True),
        real("least", "The minimum possible value.", nullable=True),
        real("greatest", "The maximum possible value.", nullable=True),
        text("categories", "The possible values, with slashes between.", nullable=True),
    ),
)
