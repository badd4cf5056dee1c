"""The data behind the index's sliders, to the last digit, so that `static/index/` ranks as the warehouse does."""

import json
from collections.abc import Iterator

import numpy as np
import pandas as pd

from breedhouse.models.merit.lists import is_informed
from breedhouse.prediction.options import MERIT_MODEL
from breedhouse.reports.page import Block, Data, Page, Tables, Text, most_measured
from breedhouse.selection.correlations import COLUMNS, correlations_for
from breedhouse.selection.culling import PLOT_MEAN

SOURCE = ["trait", "model", "model_training"]
MAX_VALUES = 1_000_000
"""Of traits that no index has. Those of the recommended training sets come first."""


def build(tables: Tables) -> Iterator[Block]:
    sources = tables.read("trait_sources")
    if sources.empty:
        return
    yield Text(
        "Move a weight or type a limit, and the clones are ranked again. Nothing is saved here: to use an index for "
        "crosses and advancement, paste its lines into `breedhouse.toml` and refresh."
    )
    terms = tables.read("index_terms")
    by_plots = terms.loc[terms["model"] == PLOT_MEAN, ["training", *SOURCE]].drop_duplicates()
    sources = pd.concat([sources, by_plots], ignore_index=True)
    places = {trait: place for place, trait in enumerate(most_measured(tables))}
    sources = sources.sort_values("trait", key=lambda traits: traits.map(places), kind="stable", ignore_index=True)
    known = pd.concat([tables.distinct("merit", "clone"), tables.distinct("gebv", "clone")])
    clones = pd.Index(known["clone"].unique(), name="clone").sort_values()
    chunks = _chunks(tables, sources, terms, len(clones))
    for (trait, model, training), chunk in zip(chunks[SOURCE].to_numpy(), chunks["chunk"], strict=True):
        values = _values(tables, trait, model, training).set_index("clone").reindex(clones)
        codes, cautions = values["caution"].factorize()
        yield Data(
            chunk, {"values": values.assign(caution=codes).reset_index(drop=True), "cautions": list(cautions)}, None
        )

    correlations = tables.read("trait_correlations", *COLUMNS)
    rules = tables.read("index_rules").fillna({"genes": "{}"}).to_dict("records")
    pools = tables.read("index_pools")
    pools["at"] = clones.get_indexer(pools.pop("clone"))
    status = tables.read("clone_status", "clone", "same_as", "is_active").set_index("clone")
    copies = tables.read("gene_calls", "gene", "clone", "copies").pivot(index="clone", columns="gene", values="copies")
    inputs = {
        "clones": status.reindex(clones).astype({"is_active": "boolean"}).reset_index(),
        "copies": [(gene, own.reindex(clones).to_frame("copies")) for gene, own in copies.items()],
        "sources": sources.merge(chunks, how="left"),
        "terms": terms,
        "rules": [_parsed(rule) for rule in rules],
        "members": [
            (institute, np.flatnonzero(clones.isin(own)).tolist())
            for institute, own in tables.read("clone_institutes").groupby("institute")["clone"]
        ],
        "pools": pools[pools["at"] >= 0],
        "recommended": tables.read("plan_choice", "index_name", "training", is_recommended=True),
        "correlations": pd.concat(
            correlations_for(correlations, training).assign(training=training)
            for training in sources["training"].unique()
        ),
    }
    yield Data("index_inputs", inputs, None)


def _chunks(tables: Tables, sources: pd.DataFrame, terms: pd.DataFrame, n_clones: int) -> pd.DataFrame:
    """The sources whose values the report carries, each with the name of its `chunk`."""
    recommended = tables.distinct("merit", "trait", "training", is_recommended=True)
    needed = terms[SOURCE].drop_duplicates()
    chunks = pd.concat([needed, sources.merge(recommended)[SOURCE], sources[SOURCE]]).drop_duplicates()
    chunks = chunks.head(len(needed) + max(1, MAX_VALUES // n_clones))
    return chunks.assign(chunk=[f"index/{number}" for number in range(len(chunks))])


def _values(tables: Tables, trait: str, model: str, training: str) -> pd.DataFrame:
    if model == PLOT_MEAN:
        plots = tables.read("observations", "clone", "value", trait=trait)
        return plots.groupby("clone", as_index=False).agg(predicted=("value", "mean")).assign(caution=None)
    if model == MERIT_MODEL:
        names = {"breeding_value": "value", "breeding_reliability": "reliability", "parent_rank": "rank"}
        others = ("predicted", "fails_validation", "caution")
        rows = tables.read("merit", "clone", *names, *others, trait=trait, training=training).rename(columns=names)
    else:
        columns = ("clone", "gebv", "adjusted_reliability", "rank", "predicted")
        rows = tables.read("gebv", *columns, trait=trait, model=model, training=training)
        rows = rows.rename(columns={"gebv": "value", "adjusted_reliability": "reliability"})
        rows = rows.assign(fails_validation=False, caution=None)
    rows["is_ranked"] = is_informed(rows.assign(trait=trait), "rank")
    del rows["rank"]
    return rows.astype({"is_ranked": "boolean", "fails_validation": "boolean"})


def _parsed(rule: dict) -> dict:
    lists = {key: json.loads(rule[key]) for key in ("in_field", "institutes")}
    pairs = {key: list(json.loads(rule[key]).items()) for key in ("desired_gains", "genes")}
    return rule | lists | pairs


TABLES = (
    *("trait_sources", "index_terms", "index_rules", "index_pools", "plan_choice", "trait_correlations"),
    *("merit", "gebv", "observations", "clone_status", "clone_institutes", "gene_calls"),
)
PAGE = Page("index", "Try an index", 11, TABLES, build, section="cross")
