"""From breeding values to the crossing block: a ranking and a mating plan per index."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import pandas as pd

from breedhouse.selection.index import (
    SelectionError,
    growing_clones,
    index_terms,
    index_traits,
    require_known,
    selection_index,
)
from breedhouse.selection.mating import MatingPlan, is_planned, pair_table, plan_matings
from breedhouse.selection.options import CrossOptions, IndexOptions, SelectionOptions
from breedhouse.selection.relationship import relationship_among
from breedhouse.trials.options import TraitOptions
from breedhouse.wording import counted
from breedhouse_assets.framework.define import table_asset
from breedhouse_assets.framework.partitions import PER_TRAINING
from breedhouse_assets.framework.step import Rows
from breedhouse_assets.panels import IMPUTED_TABLES, imputed_panel, institute_panels
from breedhouse_resources.engine.work import Work
from breedhouse_resources.site import JOINT
from breedhouse_warehouse.declare import Table
from breedhouse_warehouse.tables.identity import CLONE_NAMES, GERMPLASM_RECORDS
from breedhouse_warehouse.tables.prediction import GEBV, MODELS
from breedhouse_warehouse.tables.selection import CROSSES, INDEX_TERMS, MATING_PLANS, PLAN_FRONTIER, SELECTION_INDEX
from breedhouse_warehouse.tables.trials import OBSERVATIONS

SOUND = "indices_are_sound"
POSSIBLE = "plans_are_possible"
SCORES = ("trait", "clone", "institute", "gebv", "predicted", "reliability")


@table_asset(
    SELECTION_INDEX,
    INDEX_TERMS,
    reads=[GEBV, MODELS, OBSERVATIONS, GERMPLASM_RECORDS, CLONE_NAMES],
    checks={SOUND: "Every index names traits, institutes and files that the site has, and keeps some clones."},
)
def rank_by_index(work: Work) -> Rows:
    """Weighs each clone's GEBVs into one value per index and training set, and applies the culling limits."""
    rows: dict[Table, list[pd.DataFrame]] = defaultdict(list)
    for name, index in work.named_options(IndexOptions).items():
        with _warning(work, SOUND, f"[indices.{name}]"):
            _check_names(work, name, index)
            in_field = _clones_in_field(work, name, index) if index.in_field else None
            preferred = work.options(SelectionOptions, "model").model
            for training, models in _models_on_offer(work).items():
                with work.skipping(f"[indices.{name}] on {training}"):
                    terms = index_terms(index, models, preferred=preferred)
                    used = terms[["trait", "model", "model_training"]].to_numpy()
                    gebv = pd.concat([work.read(GEBV, *SCORES, trait=t, model=m, training=s) for t, m, s in used])
                    clones = selection_index(index, terms, gebv, in_field=in_field)
                    if clones["rank"].isna().all():
                        advice = "`selection_index.left_out` says why. Ease its limits."
                        work.warn(SOUND, f"[indices.{name}] on {training}", f"It leaves out every clone. {advice}")
                    rows[INDEX_TERMS].append(terms.assign(index_name=name, training=training))
                    rows[SELECTION_INDEX].append(clones.assign(index_name=name, training=training))
    return rows


@table_asset(
    *(CROSSES, MATING_PLANS, PLAN_FRONTIER),
    reads=[SELECTION_INDEX, *IMPUTED_TABLES],
    per=PER_TRAINING,
    checks={POSSIBLE: "Every index has a plan within the limits of [crosses]."},
)
def plan_crosses(work: Work) -> Rows:
    """Pairs each index's best candidates, and picks the crosses with the highest mean within the coancestry limit."""
    ranked = work.read(SELECTION_INDEX, "index_name", "clone", "value", "rank", left_out=None, **work.part)
    if ranked.empty:
        return {}
    options, panel = work.options(CrossOptions), imputed_panel(work, work.key, common=True)
    rows: dict[Table, list[pd.DataFrame]] = defaultdict(list)
    for name, best in ranked[ranked["rank"] <= options.candidates].sort_values("rank").groupby("index_name"):
        clones, merit = best["clone"].tolist(), best["value"].to_numpy()
        elsewhere = [] if best["clone"].isin(panel.clones).all() else institute_panels(work)
        others = (imputed_panel(work, other, common=False) for other in elsewhere if other != work.key)
        g = relationship_among(clones, panel, others)
        tables = {CROSSES: pair_table(clones, merit, g, options).assign(is_planned=False)}
        with _warning(work, POSSIBLE, f"[indices.{name}] on {work.key}"):
            plan = plan_matings(merit, g, options)
            tables[CROSSES]["is_planned"] = is_planned(plan.chosen, len(clones))
            tables |= _described(plan, len(clones))
        for table, frame in tables.items():
            rows[table].append(frame.assign(index_name=name))
    return rows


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
        if options.direction == "lower" and index.weights.get(trait, 0) > 0:
            advice = "The weight is used as written; make it negative unless that is meant."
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
    if unscored := sorted(clones - set(work.distinct(GEBV, "clone")["clone"])):
        reason = f"Listed clones without a GEBV cannot be ranked: {counted(unscored)}."
        work.skip(f"[indices.{name}]", f"{reason} Check their spelling, or genotype them.")
    return clones


def _models_on_offer(work: Work) -> dict[str, pd.DataFrame]:
    """By training set. A trait that only one institute measures has no joint model, since that would be its own."""
    models = work.read(MODELS, "trait", "model", "training", "var_genetic", "converged")
    is_alone = models.groupby("trait")["training"].transform("nunique") == 1
    offers = {name: models["training"] == name for name in sorted(models["training"].unique())}
    return {name: models[(own | is_alone) if name == JOINT else own] for name, own in offers.items()}


def _described(plan: MatingPlan, n_candidates: int) -> dict[Table, pd.DataFrame]:
    points = [
        {"mean": one.mean, "coancestry": one.coancestry, "n_parents": len(np.unique(one.pairs))}
        for one in (plan.chosen, *plan.frontier)
    ]
    summary = points[0] | {"n_candidates": n_candidates, "n_crosses": len(plan.chosen.pairs)}
    for name, other in {"best": plan.best, "most_diverse": plan.most_diverse}.items():
        summary |= {f"{name}_mean": other.mean, f"{name}_coancestry": other.coancestry}
    return {
        MATING_PLANS: pd.DataFrame([summary | {"coancestry_limit": plan.limit}]),
        PLAN_FRONTIER: pd.DataFrame(points[1:]),
    }
