"""The order in which steps run."""

import math
from collections import defaultdict
from collections.abc import Iterable
from functools import cache

import dagster as dg

from breedhouse.discovery import modules_of
from breedhouse_assets.framework.define import ASSETS, STEPS
from breedhouse_assets.framework.step import Step
from breedhouse_resources.settings import Settings
from breedhouse_warehouse.declare import Table
from breedhouse_warehouse.tables.landing import REPORT_PAGES


@cache
def all_assets() -> dict[str, dg.AssetsDefinition]:
    """Every asset definition, by its step's name."""
    modules_of("breedhouse_assets")  # To import them is to define their assets.
    assets = list(ASSETS.values())
    partitions = {spec.key: spec.partitions_def for asset in assets for spec in asset.specs}

    def mapped(spec: dg.AssetSpec) -> dg.AssetSpec:
        """An input that is partitioned another way may be read whole."""
        deps = [
            dep if partitions.get(dep.asset_key) in (None, spec.partitions_def) else _whole(dep) for dep in spec.deps
        ]
        return spec.replace_attributes(deps=deps)

    return {asset.op.name: asset.map_asset_specs(mapped) for asset in assets}


def _whole(dep: dg.AssetDep) -> dg.AssetDep:
    return dg.AssetDep(dep.asset_key, partition_mapping=dg.AllPartitionMapping())


def generations(tables: Iterable[Table], settings: Settings) -> list[list[Step]]:
    """The steps that some tables need, in groups that need only earlier groups."""
    writers: dict[Table, list[Step]] = defaultdict(list)
    for name in all_assets():
        for table in STEPS[name].writes:
            writers[table].append(STEPS[name])

    needed: set[str] = set()
    waiting = [step for table in tables for step in writers[table]]
    while waiting:
        if (step := waiting.pop()).name not in needed:
            needed.add(step.name)
            waiting += [writer for t in step.upstream if t not in step.unused(settings) for writer in writers[t]]

    @cache
    def depth(name: str) -> float:
        """An unused input counts too if it is built anyway: in one run, its failure would stop the reader."""
        step = STEPS[name]
        if REPORT_PAGES in step.writes:  # The report shows every step's notes, so it comes last.
            return math.inf
        earlier = {writer.name for table in step.upstream for writer in writers[table]} & needed - {name}
        return 1 + max(map(depth, earlier), default=0)

    depths = sorted(set(map(depth, needed)))
    return [[STEPS[name] for name in sorted(needed) if depth(name) == own] for own in depths]
