"""Asks a published warehouse that an earlier version may have made."""

from breedhouse_warehouse.published import Published


def has_table(warehouse: Published, name: str) -> bool:
    """Until its first refresh, an old warehouse lacks the newer tables."""
    return bool(warehouse.query("SELECT 1 FROM information_schema.tables WHERE table_name = ?", name)[1])
