"""The ways in which a table is partitioned. The keys come from the data, never from a list."""

from collections.abc import Callable
from dataclasses import dataclass

from breedhouse.wording import JOINT
from breedhouse_resources.engine.ledger import Part
from breedhouse_resources.engine.work import Work
from breedhouse_warehouse.declare import Table
from breedhouse_warehouse.tables.genotypes import PANELS
from breedhouse_warehouse.tables.landing import LANDED_FILES

INSTITUTES = ("institute",)
INSTITUTE_SEASONS = ("institute", "season")
TRAINING_SETS = ("training_set",)


@dataclass(frozen=True)
class Partitions:
    dimensions: tuple[str, ...]
    """Dagster's name for each column; none if it sees one whole table."""
    columns: tuple[str, ...]
    """The columns that hold a row's partition. They are filled in when rows are stored."""
    reads: tuple[Table, ...]
    find: Callable[[Work], list[tuple[str, ...]]]
    """The partitions that have data, in the order in which they are built."""

    def parts(self, work: Work) -> list[Part]:
        return [dict(zip(self.columns, values, strict=True)) for values in self.find(work)]


def _distinct(table: Table, *columns: str, **where: str | None) -> Callable[[Work], list[tuple[str, ...]]]:
    return lambda work: list(work.distinct(table, *columns, **where).itertuples(index=False, name=None))


def per_institute(kind: str) -> Partitions:
    """The institutes that have files of one kind."""
    keys = _distinct(LANDED_FILES, "institute", kind=kind, ignored=None)
    return Partitions(INSTITUTES, ("institute",), (LANDED_FILES,), keys)


def per_season(table: Table) -> Partitions:
    """The institute × season pairs that a table has rows for."""
    return Partitions(INSTITUTE_SEASONS, ("institute", "season"), (table,), _distinct(table, "institute", "season"))


def only(column: str, value: str) -> Partitions:
    """One part of a table, as an asset of its own."""
    return Partitions((), (column,), (), lambda work: [(value,)])


def _joint_last(work: Work) -> list[tuple[str, ...]]:
    return sorted(_distinct(PANELS, "panel")(work), key=lambda key: key == (JOINT,))


WHOLE = Partitions((), (), (), lambda work: [()])
PER_PANEL = Partitions(TRAINING_SETS, ("panel",), (PANELS,), _joint_last)
PER_TRAINING = Partitions(TRAINING_SETS, ("training",), (PANELS,), _joint_last)
