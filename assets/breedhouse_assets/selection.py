"""From breeding values to the crossing block: a ranking and a mating plan per index."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np
import pandas as pd

from breedhouse.selection.block import Block
from breedhouse.selection.correlations import COLUMNS as CORRELATIONS
from breedhouse.selection.correlations import correlations_for
from breedhouse.selection.criteria import SPREADS, is_planned, worth_of
from breedhouse.selection.families import Families
from breedhouse.selection.index import (
    PLOT_MEAN,
    SelectionError,
    by_trait,
    coefficients,
    desired_weights,
    growing_clones,
    index_terms,
    index_traits,
    not_on_offer,
    require_known,
    responses,
    selection_index,
)
from breedhouse.selection.limits import ways_out
from breedhouse.selection.mating import MatingPlan, TooFewCrossesError, plan_matings
from breedhouse.selection.options import MAX_CANDIDATES, Criterion, CrossOptions, IndexOptions
from breedhouse.selection.reasons import seeds_per_cross, why_planned
from breedhouse.trials.options import TraitOptions
from breedhouse.wording import counted
from breedhouse_assets.framework.define import table_asset
from breedhouse_assets.framework.partitions import TRAINING_SETS, Partitions
from breedhouse_assets.framework.step import Rows
from breedhouse_assets.progeny import PARENT_PHASE
from breedhouse_assets.selection_block import BLOCK_TABLES, BlockReader
from breedhouse_assets.selection_inputs import pool_rows, rule_row, source_rows
from breedhouse_assets.selection_progeny import PROGENY_TABLES, read_families
from breedhouse_assets.selection_values import VALUE_TABLES, read_scores, sources_by_training
from breedhouse_resources.engine.work import Work
from breedhouse_warehouse.declare import Table
from breedhouse_warehouse.tables.identity import CLONE_NAMES, GERMPLASM_RECORDS
from breedhouse_warehouse.tables.index_inputs import INDEX_POOLS, INDEX_RULES, TRAIT_SOURCES
from breedhouse_warehouse.tables.merit import CLONE_INSTITUTES, MERIT, TRAIT_CORRELATIONS
from breedhouse_warehouse.tables.prediction import GEBV
from breedhouse_warehouse.tables.selection import (
    CROSS_TRAITS,
    CROSSES,
    INDEX_RESPONSE,
    INDEX_TERMS,
    MATING_PLANS,
    PLAN_FRONTIER,
    SELECTION_INDEX,
)
from breedhouse_warehouse.tables.trials import OBSERVATIONS

SOUND = "indices_are_sound"
POSSIBLE = "plans_are_possible"
FLOWERING = "flowering_is_readable"
PER_INDEXED_TRAINING = Partitions(
    TRAINING_SETS,
    ("training",),
    (INDEX_TERMS,),
    lambda work: [(training,) for training in work.distinct(INDEX_TERMS, "training")["training"]],
)


@table_asset(
    *(SELECTION_INDEX, INDEX_TERMS, INDEX_RESPONSE, TRAIT_SOURCES, INDEX_RULES, INDEX_POOLS),
    reads=[*VALUE_TABLES, TRAIT_CORRELATIONS, CLONE_INSTITUTES, OBSERVATIONS, GERMPLASM_RECORDS, CLONE_NAMES],
    checks={SOUND: "Every index names traits, institutes and files that the site has, and keeps some clones."},
)
def rank_by_index(work: Work) -> Rows:
    """Weighs each clone's breeding values into one per index and training set, and applies the culling limits."""
    rows: dict[Table, list[pd.DataFrame]] = defaultdict(list)
    by_training = sources_by_training(work)
    rows[TRAIT_SOURCES] = source_rows(work, by_training)
    for name, index in work.named_options(IndexOptions).items():
        with _warning(work, SOUND, f"[indices.{name}]"):
            _check_names(work, name, index)
            in_field = _clones_in_field(work, name, index) if index.in_field else None
            rows[INDEX_RULES].append(rule_row(name, index))
            rows[INDEX_POOLS].append(pool_rows(name, _members(work, index), in_field))
            for training, sources in by_training.items():
                with work.skipping(subject := f"[indices.{name}] on {training}"):
                    tables = _ranking(work, subject, index, training, sources, in_field)
                    for table, frame in tables.items():
                        rows[table].append(frame.reset_index().assign(index_name=name, training=training))
    return rows


@table_asset(
    *(CROSSES, MATING_PLANS, PLAN_FRONTIER, CROSS_TRAITS, PARENT_PHASE),
    reads=[SELECTION_INDEX, INDEX_TERMS, *VALUE_TABLES, *BLOCK_TABLES, *PROGENY_TABLES],
    per=PER_INDEXED_TRAINING,
    checks={
        POSSIBLE: "Every index has a plan that obeys [crosses].",
        FLOWERING: "All that the tables under germplasm/ say of flowering can be read.",
    },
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
        with _warning(work, POSSIBLE, subject := f"[indices.{name}] on {work.key}"):
            criterion = _criterion(work, subject, options, crosses)
            worth = worth_of(criterion, parents["value"].to_numpy(), crosses)
            plan = _plan(worth, block, options, reader, ranking)
            merits = in_sds.loc[block.clones, factors.index] * np.sign(factors)
            tables = _described(plan, parents, criterion)
            tables[CROSSES] = _marked(crosses, block, plan, merits, criterion, options)
        for table, frame in tables.items():
            rows[table].append(frame.assign(index_name=name))
    if len(planned := pd.concat(rows[CROSSES]).query("is_planned").drop_duplicates(["female", "male"])):
        rows[CROSS_TRAITS].append(families.of_traits(planned))
    return {**rows, PARENT_PHASE: phase}


def _progeny(families: Families, index: tuple[pd.Series, pd.Series]) -> pd.DataFrame:
    """Of every pair of candidates, from an index's coefficients and the candidates' values."""
    factors, values = index
    return families.of_index(factors, values, np.column_stack(np.triu_indices(len(values), 1)))


@contextmanager
def _warning(work: Work, check: str, subject: str) -> Iterator[None]:
    try:
        yield
    except SelectionError as error:
        work.warn(check, subject, str(error))


def _check_names(work: Work, name: str, index: IndexOptions) -> None:
    require_known("trait", index_traits(index), set(work.distinct(OBSERVATIONS, "trait")["trait"]))
    require_known("institute", index.institutes, set(work.distinct(CLONE_NAMES, "institute")["institute"]))
    for trait, options in work.named_options(TraitOptions, "direction").items():
        if options.direction == "lower" and (index.weights | index.desired_gains).get(trait, 0) > 0:
            advice = "The number is used as written; make it negative unless that is meant."
            work.warn(SOUND, f"[indices.{name}]", f"It favours high {trait}, for which lower is better. {advice}")


def _clones_in_field(work: Work, name: str, index: IndexOptions) -> set[str]:
    """A file may be named by any end of its path, so one name can stand for every institute's list."""
    records = work.distinct(GERMPLASM_RECORDS, "institute", "file", "name", "attribute", "value")
    paths = {file: file.split("/") for file in records["file"].unique()}
    ends = {file: {"/".join(parts[i:]) for i in range(len(parts))} for file, parts in paths.items()}
    unknown = [end for end in index.in_field if not any(end in own for own in ends.values())]
    require_known("germplasm file", unknown, {parts[-1] for parts in paths.values()})
    listed = records[records["file"].isin([file for file, own in ends.items() if own & set(index.in_field)])]
    names = work.read(CLONE_NAMES, "institute", "name", "clone", source="germplasm")
    clones = growing_clones(listed.merge(names))
    if unscored := sorted(clones - {*work.distinct(GEBV, "clone")["clone"], *work.distinct(MERIT, "clone")["clone"]}):
        reason = f"Listed clones without a value cannot be ranked: {counted(unscored)}."
        work.skip(f"[indices.{name}]", f"{reason} Check their spelling, or give their plots, DNA or parents.")
    return clones


def _ranking(
    work: Work, subject: str, index: IndexOptions, training: str, sources: pd.DataFrame, in_field: set[str] | None
) -> dict[Table, pd.DataFrame]:
    terms = index_terms(index, sources, training)
    unmodelled = terms[terms["model"] == PLOT_MEAN]
    scores = read_scores(work, pd.concat([sources, unmodelled]))
    values = by_trait(scores, "breeding_value").reindex(columns=sources.index)
    members = _members(work, index)
    unavailable = not_on_offer(index, values.index, members=members, in_field=in_field)
    on_offer = values.index[unavailable == ""]
    if index.desired_gains:
        weights = desired_weights(pd.Series(index.desired_gains), values.loc[on_offer], sources["sd_genetic"])
        terms["weight"] = weights.reindex(terms.index, fill_value=0)
    correlations = correlations_for(work.read(TRAIT_CORRELATIONS, *CORRELATIONS), training)
    clones = selection_index(index, terms, scores, correlations, unavailable)
    clones["same_as"] = work.distinct(MERIT, "clone", "same_as").groupby("clone")["same_as"].first()
    if len(unmodelled):
        traits = ", ".join(unmodelled.index)
        work.skip(subject, f"No model of this training set ranks {traits}, so its limits go by each clone's plot mean.")
    if clones["rank"].isna().all():
        work.warn(SOUND, subject, "It leaves out every clone. `selection_index.left_out` says why. Ease its limits.")
    response = responses(clones[clones.index.isin(on_offer)], values, sources["sd_genetic"])
    response["weight"] = terms["weight"].reindex(response.index, fill_value=0)
    return {SELECTION_INDEX: clones, INDEX_TERMS: terms, INDEX_RESPONSE: response}


def _members(work: Work, index: IndexOptions) -> set[str]:
    """A clone belongs to every institute that grew or genotyped it."""
    if not index.institutes:
        return set()
    return set(work.read(CLONE_INSTITUTES, "clone", institute=list(index.institutes))["clone"])


def _blocks(
    work: Work, reader: BlockReader, rankings: dict[str, pd.DataFrame], options: CrossOptions
) -> Iterator[tuple[str, Block]]:
    for name, ranking in rankings.items():
        if ranking["rank"].isna().all():
            continue
        valued = set(ranking.index[ranking["value"].notna()])
        with _warning(work, POSSIBLE, subject := f"[indices.{name}] on {work.key}"):
            if unvalued := [parent for pair in reader.required for parent in pair if parent not in valued]:
                advice = "This plan lacks their crosses. Give their plots, DNA or parents."
                work.warn(POSSIBLE, subject, f"Required parents with no index here: {counted(unvalued)}. {advice}")
            block = reader.block(ranking, options.candidates)
            if len(block.clones) < 2:
                raise SelectionError(
                    f"No plan has {options.n} crosses: fewer than two of the ranked genotypes flower. "
                    "Ease the index's limits, or mend `flowers` under germplasm/."
                )
            yield name, block


def _criterion(work: Work, subject: str, options: CrossOptions, crosses: pd.DataFrame) -> Criterion:
    if crosses[options.criterion].notna().all():
        return options.criterion
    cause = "needs the spread of each family, and so diploid genotypes with places on a chromosome or a map"
    work.warn(POSSIBLE, subject, f"`{options.criterion}` {cause}. This plan goes by `mean` instead.")
    return "mean"


def _plan(
    worth: np.ndarray, block: Block, options: CrossOptions, reader: BlockReader, ranking: pd.DataFrame
) -> MatingPlan:
    try:
        return plan_matings(
            worth, 2 * block.coancestry, options, allowed=block.allowed(options), required=block.required
        )
    except TooFewCrossesError as error:
        raise SelectionError(f"{error} {ways_out(reader.block(ranking, MAX_CANDIDATES), options)}") from error


def _marked(
    crosses: pd.DataFrame,
    block: Block,
    plan: MatingPlan,
    merits: pd.DataFrame,
    criterion: Criterion,
    options: CrossOptions,
) -> pd.DataFrame:
    planned = is_planned(plan.chosen.pairs, len(block.clones))
    crosses = crosses.assign(is_planned=planned)
    sd = crosses.loc[planned, SPREADS.get(criterion, "sd")].to_numpy()
    notes = {
        "seeds": seeds_per_cross(sd, options.seeds),
        "reason": why_planned(crosses, block, plan, merits, SPREADS.get(criterion)),
    }
    return crosses.join(pd.DataFrame(notes, crosses.index[planned]))


def _described(plan: MatingPlan, candidates: pd.DataFrame, criterion: Criterion) -> dict[Table, pd.DataFrame]:
    points = [
        {
            "mean": candidates["value"].to_numpy()[one.pairs].mean(),
            "objective": one.worth,
            "coancestry": one.coancestry,
            "n_parents": len(np.unique(one.pairs)),
        }
        for one in (plan.chosen, plan.best, plan.most_diverse, *plan.frontier)
    ]
    chosen, best, most_diverse, *frontier = points
    uses = candidates.iloc[plan.chosen.pairs.ravel()]
    summary = chosen | {
        "n_candidates": len(candidates),
        "n_crosses": len(plan.chosen.pairs),
        "coancestry_limit": plan.limit,
        "criterion": criterion,
        "gap": plan.gap,
        "reliability": uses["trusted_reliability"].mean(),
        "n_cautioned": uses["caution"].dropna().index.nunique(),
    }
    for name, other in {"best": best, "most_diverse": most_diverse}.items():
        summary |= {f"{name}_{column}": other[column] for column in ("mean", "objective", "coancestry")}
    return {MATING_PLANS: pd.DataFrame([summary]), PLAN_FRONTIER: pd.DataFrame(frontier)}
