"""Blocks of markers in strong linkage disequilibrium."""

from breedhouse_warehouse.declare import Table, integer, text
from breedhouse_warehouse.tables.common import MARKER, PANEL

BLOCK = integer("block", "The block's number in its panel, from 1 along the genome.")

LD_BLOCKS = Table(
    "ld_blocks",
    "One LD block of one panel, as Gabriel et al. define it.",
    key=("panel", "block"),
    columns=(
        PANEL,
        text("chrom", "The chromosome."),
        integer("start_bp", "The position of its first marker."),
        integer("end_bp", "The position of its last marker."),
        integer("n_markers", "Its markers."),
        BLOCK,
    ),
)

LD_BLOCK_MARKERS = Table(
    "ld_block_markers",
    "One marker that lies in an LD block.",
    key=("panel", "block", "marker"),
    columns=(PANEL, BLOCK, MARKER),
)
