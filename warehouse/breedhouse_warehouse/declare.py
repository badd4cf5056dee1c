"""What a table is. The schema, the checks, Dagster's metadata and the data dictionary all derive from this."""

from dataclasses import dataclass
from functools import cache

from breedhouse.discovery import declared_in


@dataclass(frozen=True)
class Column:
    name: str
    type: str
    comment: str
    nullable: bool = False
    values: tuple[str, ...] = ()
    element: str = ""
    """The type of an array's elements."""

    @property
    def is_array(self) -> bool:
        return bool(self.element)

    @property
    def codes(self) -> str:
        """The name of the column in which an array of bytes is packed."""
        return f"{self.name}_codes"


def text(name: str, comment: str, *, nullable: bool = False, values: tuple[str, ...] = ()) -> Column:
    return Column(name, "VARCHAR", comment, nullable, values)


def integer(name: str, comment: str, *, nullable: bool = False) -> Column:
    return Column(name, "BIGINT", comment, nullable)


def real(name: str, comment: str, *, nullable: bool = False) -> Column:
    return Column(name, "DOUBLE", comment, nullable)


def flag(name: str, comment: str, *, nullable: bool = False) -> Column:
    return Column(name, "BOOLEAN", comment, nullable)


def array(name: str, element: str, comment: str) -> Column:
    """One row of a matrix. `element` is UTINYINT, USMALLINT, UINTEGER, UBIGINT, BIGINT, FLOAT or DOUBLE.

    Bytes are stored as a BLOB, which DuckDB writes five times as fast as a list of them. See `packing`.
    """
    return Column(name, "BLOB" if element == "UTINYINT" else f"{element}[]", comment, element=element)


@dataclass(frozen=True)
class Table:
    name: str
    row: str
    """What one row is, as a sentence."""
    key: tuple[str, ...]
    """Unique, and the order in which rows are read."""
    columns: tuple[Column, ...]

    @property
    def shown_columns(self) -> tuple[Column, ...]:
        """An array has a checksum beside it, so that a change is seen without reading the matrix."""
        checksums = (integer(f"{c.name}_crc", f"CRC-32 of `{c.name}`.") for c in self.columns if c.is_array)
        return (*self.columns, *checksums)

    @property
    def stored_columns(self) -> tuple[Column, ...]:
        about = "If not NULL, two bits for each byte of `{0}`, and `{0}` holds just the rare ones."
        codes = (Column(c.codes, "BLOB", about.format(c.name), True) for c in self.columns if c.type == "BLOB")
        return (*self.shown_columns, *codes)


@dataclass(frozen=True)
class View:
    name: str
    row: str
    sources: tuple[Table, ...]
    columns: tuple[Column, ...]
    sql: str


@cache
def all_tables() -> dict[str, Table]:
    return {table.name: table for table in declared_in("breedhouse_warehouse.tables", Table)}


@cache
def all_views() -> dict[str, View]:
    return {view.name: view for view in declared_in("breedhouse_warehouse.views", View)}


def relation(name: str) -> Table | View:
    return all_tables().get(name) or all_views()[name]


def tables_behind(source: Table | View) -> tuple[Table, ...]:
    return source.sources if isinstance(source, View) else (source,)
