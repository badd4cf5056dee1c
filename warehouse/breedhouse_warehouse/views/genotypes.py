"""The genotype matrices, one call to a row."""

from breedhouse_warehouse.declare import Table, View, real
from breedhouse_warehouse.layout import stored_name
from breedhouse_warehouse.tables.common import CLONE, MARKER, PANEL
from breedhouse_warehouse.tables.genotypes import MARKERS, OBSERVED_CALLS, PANEL_CLONES
from breedhouse_warehouse.unpacking_sql import unpacking_sql


def with_bits(table: Table) -> str:
    """SQL for a table with its `calls` as `bits`. DuckDB 1.x can index a bit string, but not a BLOB.

    A packed marker whose other bytes are all gaps is not unpacked: its codes say all.
    """
    [calls] = [column for column in table.columns if column.name == "calls"]
    has_codes = "calls_codes IS NOT NULL AND regexp_full_match(hex(calls), '(FE|FF)*')"
    bits = f"(CASE WHEN has_codes THEN calls_codes ELSE {unpacking_sql(calls)} END)::BIT"
    return f"(SELECT *, {bits} AS bits FROM (SELECT *, {has_codes} AS has_codes FROM {stored_name(table)}))"


def dosage_at(position: str, ploidy: str = "2") -> str:
    """SQL for one sample's dosage among `bits`; NULL for a gap."""

    def number(width: int) -> str:
        bits = (f"get_bit(bits, ({width} * {position} + {width - 1 - i})::INTEGER)" for i in range(width))
        return " + ".join(f"{1 << i} * {bit}" for i, bit in enumerate(bits))

    call = f"CASE WHEN has_codes THEN 100 * nullif({number(2)}, 3) ELSE nullif(least({number(8)}, 201), 201) END"
    return f"{call} / (200 // coalesce({ploidy}, 2))"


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
        FROM {with_bits(OBSERVED_CALLS)} JOIN markers USING (panel, position) JOIN panel_clones c USING (panel)
    """,
)
