"""From an index's best parents to a mating plan."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from breedhouse.selection.crosses.block import Block
from breedhouse.selection.crosses.choice import choose_plan
from breedhouse.selection.crosses.criteria import worth_of
from breedhouse.selection.crosses.families import Families
from breedhouse.selection.crosses.mating import MatingPlan, TooFewCrossesError, plan_matings
from breedhouse.selection.crosses.plan_rows import plan_summary, planned_crosses
from breedhouse.selection.crosses.relaxations import relaxations
from breedhouse.selection.index import (
    SelectionError,
    by_trait,
    coefficients,
)
from breedhouse.selection.options import MAX_CANDIDATES, Criterion, CrossOptions
from breedhouse.wording import counted
from breedhouse_assets.decisions.crossing_block import BLOCK_TABLES, BlockReader
from breedhouse_assets.decisions.index import warning_of_faults
from breedhouse_assets.decisions.progeny import PROGENY_TABLES, read_families
from breedhouse_assets.decisions.values import VALUE_TABLES, read_scores, sources_by_training, unused_models
from breedhouse_assets.framework.define import table_asset
from breedhouse_assets.framework.partitions import TRAINING_SETS, Partitions
from breedhouse_assets.framework.step import Rows
from breedhouse_resources.engine.work import Work
from breedhouse_warehouse.declare import Table
from breedhouse_warehouse.tables.progeny import PARENT_PHASE
from breedhouse_warehouse.tables.selection import (
    CROSS_TRAITS,
    CROSSES,
    INDEX_TERMS,
    MATING_PLANS,
    PLAN_CHOICE,
    PLAN_FRONTIER,
    SELECTION_INDEX,
)

POSSIBLE = "plans_are_possible"
FLOWERING = "flowering_is_readable"
PER_INDEXED_TRAINING = Partitions(
    TRAINING_SETS,
    ("training",),
    (INDEX_TERMS,),
    lambda work: [(training,) for training in work.distinct(INDEX_TERMS, "training")["training"]],
)


@table_asset(
    *(CROSSES, MATING_PLANS, PLAN_FRONTIER, CROSS_TRAITS, PARENT_PHASE),
    reads=[SELECTION_INDEX, INDEX_TERMS, *VALUE_TABLES, *BLOCK_TABLES, *PROGENY_TABLES],
    per=PER_INDEXED_TRAINING,
    checks={
        POSSIBLE: "Every index has a plan that obeys [crosses].",
        FLOWERING: "All that the tables under germplasm/ say of flowering can be read.",
    },
    unused=unused_models,
)
def plan_crosses(work: Work) -> Rows:
    """Predicts the progeny of each index's best candidates, and plans the best crosses that the rules allow."""
    options = work.options(CrossOptions)
    rankings = {
        name: own.set_index("clone") for name, own in work.read(SELECTION_INDEX, **work.part).groupby("index_name")
    }
    try:
        reader = BlockReader(work, options)
    except SelectionError as error:
        work.warn(POSSIBLE, f"[crosses] on {work.key}", str(error))
        return {}
    for file, message in reader.warnings:
        work.warn(FLOWERING, file, message)
    blocks = dict(_blocks(work, reader, rankings, options))
    if not blocks:
        return {}
    sources = sources_by_training(work)[work.key]
    scores = read_scores(work, sources)
    candidates = sorted({clone for block in blocks.values() for clone in block.clones})
    families, phase = read_families(work, sources, scores, reader.panel, reader.panel_name, candidates)
    in_sds = by_trait(scores, "breeding_value") / sources["sd_genetic"]
    rows: dict[Table, list[pd.DataFrame]] = defaultdict(list)
    weighing = {
        name: coefficients(work.read(INDEX_TERMS, index_name=name, **work.part).set_index("trait")) for name in blocks
    }
    asked = [(weighing[name], rankings[name].loc[block.clones, "value"]) for name, block in blocks.items()]
    for (name, block), progeny in zip(blocks.items(), work.map(partial(_progeny, families), asked), strict=True):
        ranking, factors = rankings[name], weighing[name]
        parents = ranking.loc[block.clones]
        crosses = block.pair_table(options).join(progeny)
        tables = {CROSSES: crosses.assign(is_planned=False)}
        with warning_of_faults(work, POSSIBLE, subject := f"[indices.{name}] on {work.key}"):
            criterion = _criterion(work, subject, options, crosses)
            worth = worth_of(criterion, parents["value"].to_numpy(), crosses)
            plan = _plan(worth, block, options, reader, ranking)
            merits = in_sds.loc[block.clones, factors.index] * np.sign(factors)
            tables = dict(zip((MATING_PLANS, PLAN_FRONTIER), plan_summary(plan, parents, criterion), strict=True))
            tables[CROSSES] = planned_crosses(crosses, block, plan, merits, criterion, options)
        for table, frame in tables.items():
            rows[table].append(frame.assign(index_name=name))
    if len(planned := pd.concat(rows[CROSSES]).query("is_planned").drop_duplicates(["female", "male"])):
        rows[CROSS_TRAITS].append(families.of_traits(planned))
    return {**rows, PARENT_PHASE: phase}


@table_asset(PLAN_CHOICE, reads=[MATING_PLANS])
def choose_plans(work: Work) -> Rows:
    """Recommends one mating plan for each index."""
    return {PLAN_CHOICE: [choose_plan(plans) for _, plans in work.read(MATING_PLANS).groupby("index_name")]}


def _progeny(families: Families, index: tuple[pd.Series, pd.Series]) -> pd.DataFrame:
    """Of every pair of candidates, from an index's coefficients and the candidates' values."""
    factors, values = index
    return families.of_index(factors, values, np.column_stack(np.triu_indices(len(values), 1)))


def _blocks(
    work: Work, reader: BlockReader, rankings: dict[str, pd.DataFrame], options: CrossOptions
) -> Iterator[tuple[str, Block]]:
    for name, ranking in rankings.items():
        if ranking["rank"].isna().all():
            continue
        valued = set(ranking.index[ranking["value"].notna()])
        with warning_of_faults(work, POSSIBLE, subject := f"[indices.{name}] on {work.key}"):
            if unvalued := [parent for pair in reader.required for parent in pair if parent not in valued]:
                advice = "This plan lacks their crosses. Give their plots, DNA or parents."
                work.warn(POSSIBLE, subject, f"Required parents with no index here: {counted(unvalued)}. {advice}")
            block = reader.block(ranking, options.candidates)
            if len(block.clones) < 2:
                raise SelectionError(
                    f"No plan has {options.n} crosses: fewer than two of the ranked genotypes flower. "
                    "Relax the index's limits, or correct `flowers` under germplasm/."
                )
            yield name, block


def _criterion(work: Work, subject: str, options: CrossOptions, crosses: pd.DataFrame) -> Criterion:
    if crosses[options.criterion].notna().all():
        return options.criterion
    cause = "needs the spread of each family, and so diploid genotypes with places on a chromosome or a map"
    work.warn(POSSIBLE, subject, f"`{options.criterion}` {cause}. This plan uses `mean` instead.")
    return "mean"


def _plan(
    worth: np.ndarray, block: Block, options: CrossOptions, reader: BlockReader, ranking: pd.DataFrame
) -> MatingPlan:
    try:
        return plan_matings(
            worth, 2 * block.coancestry, options, allowed=block.allowed(options), required=block.required
        )
    except TooFewCrossesError as error:
        raise SelectionError(f"{error} {relaxations(reader.block(ranking, MAX_CANDIDATES), options)}") from error
