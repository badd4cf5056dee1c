"""The genotype matrices, one call to a row."""

from breedhouse_warehouse.declare import View, real
from breedhouse_warehouse.tables.common import CLONE, MARKER, PANEL
from breedhouse_warehouse.tables.genotypes import MARKERS, OBSERVED_CALLS, PANEL_CLONES


def with_bits(table: str) -> str:
    """SQL for a table with its `calls` as `bits`. DuckDB 1.x can index a bit string, but not a BLOB."""
    return f"(SELECT *, calls::BIT AS bits FROM {table})"


def dosage_at(position: str, ploidy: str = "2") -> str:
    """SQL for one sample's dosage among `bits`; NULL for a gap."""
    code = " + ".join(f"{128 >> i} * get_bit(bits, (8 * {position} + {i})::INTEGER)" for i in range(8))
    return f"nullif(least({code}, 201), 201) / (200 // coalesce({ploidy}, 2))"


GENOTYPE_CALLS = View(
    "genotype_calls",
    "One clone's call at one marker, as observed.",
    sources=(OBSERVED_CALLS, MARKERS, PANEL_CLONES),
    columns=(
        PANEL,
        CLONE,
        MARKER,
        real("dosage", "Copies of `markers.alt`, 0 to the ploidy; NULL if missing.", nullable=True),
    ),
    sql=f"""
        SELECT panel, clone, marker, {dosage_at("c.position", "c.ploidy")} AS dosage
        FROM {with_bits("observed_calls")} JOIN markers USING (panel, position) JOIN panel_clones c USING (panel)
    """,
)
