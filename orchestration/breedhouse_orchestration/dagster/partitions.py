"""A step's partitions as Dagster names them."""

from collections.abc import Callable, Iterable
from functools import cache
from itertools import product
from urllib.parse import quote, unquote

import dagster as dg

from breedhouse_assets.framework.partitions import Partitions
from breedhouse_resources.engine.ledger import Part


@cache
def partitions_definition(dimensions: tuple[str, ...]) -> dg.PartitionsDefinition | None:
    each: dict[str, dg.PartitionsDefinition] = {name: dg.DynamicPartitionsDefinition(name=name) for name in dimensions}
    return dg.MultiPartitionsDefinition(each) if len(each) > 1 else next(iter(each.values()), None)


def partition_key(per: Partitions, part: Part) -> str | None:
    keys = dict(dynamic_keys(per, part))
    return dg.MultiPartitionKey(keys) if len(keys) > 1 else next(iter(keys.values()), None)


def part_of(per: Partitions, key: str) -> Part:
    return dict(zip(per.columns, map(unquote, key.split("|")), strict=True))


def expected_parts(per: Partitions, keys_of: Callable[[str], Iterable[str]]) -> list[Part]:
    """Every partition that Dagster expects, with data or without. It expects one of a step that has none."""
    if not per.columns:
        return [{}]
    dimensions = [map(unquote, sorted(keys_of(name))) for name in per.dimensions]
    return [dict(zip(per.columns, keys, strict=True)) for keys in product(*dimensions)] if dimensions else []


def dynamic_keys(per: Partitions, part: Part) -> list[tuple[str, str]]:
    """The (dimension, key) pairs that Dagster must know before it can run this partition."""
    return list(zip(per.dimensions, map(_escaped, part.values()), strict=False))


def _escaped(value: str) -> str:
    """Dagster gives `|`, `,`, brackets and `...` a meaning in a key."""
    kept = "".join(quote(c) if c in "|,[]%" or not c.isprintable() else c for c in value)
    return kept.replace("...", "%2E%2E%2E")
