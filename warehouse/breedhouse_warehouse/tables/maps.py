"""Genetic maps."""

from breedhouse_warehouse.declare import Table, integer, real, text
from breedhouse_warehouse.tables.common import MARKER, file_table


def map_table(name: str, row: str) -> Table:
    """Markers' places on genetic maps. LD decay reads every table of this shape."""
    return Table(
        name,
        row,
        key=("institute", "file", "marker"),
        columns=(
            text("institute", "The institute whose marker this is; NULL if it holds for all.", nullable=True),
            text("file", "The file under `reference/` that gives the place. Each file is one map."),
            MARKER,
            text("linkage_group", "The linkage group."),
            real("cm", "The position in centimorgans."),
            text("chrom", "The chromosome, spelt as in `markers`, where the map or the name gives it.", nullable=True),
            integer("pos", "The position in base pairs, where the map or the name gives it.", nullable=True),
        ),
    )


MAP_FILES = file_table("map_files", "file under `reference/`, offered as a genetic map")
GENETIC_MAP = map_table("genetic_map", "One marker of one genetic map under `reference/`.")
PHYSICAL_MAP = Table(
    "physical_map",
    "One marker of one physical map under `reference/`. It is used for markers that have no position in "
    "their genotype file.",
    key=("file", "marker"),
    columns=(
        text("file", "The file under `reference/` that gives the place."),
        MARKER,
        text("chrom", "The chromosome, spelt as in `markers`."),
        integer("pos", "The position in base pairs."),
    ),
)
