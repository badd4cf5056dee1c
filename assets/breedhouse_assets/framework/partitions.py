"""The ways in which a table is partitioned. The keys come from the data, never from a list."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import product
from urllib.parse import quote, unquote

import dagster as dg

from breedhouse.wording import JOINT
from breedhouse_resources.engine.ledger import Part
from breedhouse_resources.engine.work import Work
from breedhouse_warehouse.declare import Table
from breedhouse_warehouse.tables.genotypes import PANELS
from breedhouse_warehouse.tables.landing import LANDED_FILES

INSTITUTES = dg.DynamicPartitionsDefinition(name="institute")
SEASONS = dg.DynamicPartitionsDefinition(name="season")
TRAINING_SETS = dg.DynamicPartitionsDefinition(name="training_set")
INSTITUTE_SEASONS = dg.MultiPartitionsDefinition({"institute": INSTITUTES, "season": SEASONS})


@dataclass(frozen=True)
class Partitions:
    definition: dg.PartitionsDefinition | None
    columns: tuple[str, ...]
    """The columns that hold a row's partition. They are filled in when rows are stored."""
    reads: tuple[Table, ...]
    find: Callable[[Work], list[tuple[str, ...]]]
    """The partitions that have data, in the order in which they are built."""

    def parts(self, work: Work) -> list[Part]:
        return [dict(zip(self.columns, values, strict=True)) for values in self.find(work)]

    def dagster_key(self, part: Part) -> str | None:
        if self.definition is None:
            return None
        keys = {column: _escaped(value) for column, value in part.items()}
        return dg.MultiPartitionKey(keys) if len(keys) > 1 else next(iter(keys.values()), None)

    def part_of(self, key: str) -> Part:
        return dict(zip(self.columns, map(unquote, key.split("|")), strict=True))

    def combinations(self, keys_of: Callable[[str], Iterable[str]]) -> list[Part]:
        """Every partition that Dagster expects, with data or without. It expects one of a step that has none."""
        if not self.columns:
            return [{}]
        dimensions = [map(unquote, sorted(keys_of(name))) for name in self.dynamic_names]
        return [dict(zip(self.columns, keys, strict=True)) for keys in product(*dimensions)] if dimensions else []

    @property
    def dynamic_names(self) -> list[str]:
        """Dagster's name for each dimension, where its keys are dynamic."""
        dimensions = [INSTITUTES, SEASONS] if self.definition is INSTITUTE_SEASONS else [self.definition]
        return [str(d.name) for d in dimensions if isinstance(d, dg.DynamicPartitionsDefinition)]

    def dynamic_keys(self, part: Part) -> list[tuple[str, str]]:
        """The (dimension, key) pairs that Dagster must know before it can run this partition."""
        return list(zip(self.dynamic_names, map(_escaped, part.values()), strict=False))


def _escaped(value: str) -> str:
    """Dagster gives `|`, `,`, brackets and `...` a meaning in a key."""
    kept = "".join(quote(c) if c in "|,[]%" or not c.isprintable() else c for c in value)
    return kept.replace("...", "%2E%2E%2E")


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
    return Partitions(None, (column,), (), lambda work: [(value,)])


def _joint_last(work: Work) -> list[tuple[str, ...]]:
    return sorted(_distinct(PANELS, "panel")(work), key=lambda key: key == (JOINT,))


WHOLE = Partitions(None, (), (), lambda work: [()])
PER_PANEL = Partitions(TRAINING_SETS, ("panel",), (PANELS,), _joint_last)
PER_TRAINING = Partitions(TRAINING_SETS, ("training",), (PANELS,), _joint_last)
