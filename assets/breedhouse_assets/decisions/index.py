"""From breeding values to a ranking for each index."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

import pandas as pd

from breedhouse.selection.activity import files_named
from breedhouse.selection.correlations import COLUMNS as CORRELATIONS
from breedhouse.selection.correlations import correlations_for
from breedhouse.selection.culling import PLOT_MEAN
from breedhouse.selection.genes.options import GeneOptions
from breedhouse.selection.index import (
    SelectionError,
    by_trait,
    desired_weights,
    growing_clones,
    index_terms,
    index_traits,
    not_on_offer,
    require_known,
    responses,
    selection_index,
    weighted_traits,
    without_traits,
)
from breedhouse.selection.options import IndexOptions
from breedhouse.selection.starting_index import PROPOSED, starting_index
from breedhouse.wording import JOINT, counted
from breedhouse_assets.checked_data.traits import trait_options
from breedhouse_assets.decisions.index_inputs import pool_rows, rule_row, source_rows
from breedhouse_assets.decisions.values import (
    VALUE_TABLES,
    read_fits,
    read_scores,
    scored_clones,
    sources_by_training,
    unused_models,
)
from breedhouse_assets.framework.define import table_asset
from breedhouse_assets.framework.step import Rows
from breedhouse_assets.trials_and_dna.clone_status import germplasm_lists
from breedhouse_resources.engine.work import Work
from breedhouse_warehouse.declare import Table
from breedhouse_warehouse.tables.clone_status import CLONE_STATUS
from breedhouse_warehouse.tables.genes import GENE_CALLS
from breedhouse_warehouse.tables.identity import CLONE_NAMES, GERMPLASM_RECORDS
from breedhouse_warehouse.tables.index_inputs import INDEX_POOLS, INDEX_RULES, TRAIT_SOURCES
from breedhouse_warehouse.tables.merit import CLONE_INSTITUTES, TRAIT_CORRELATIONS
from breedhouse_warehouse.tables.selection import (
    INDEX_RESPONSE,
    INDEX_TERMS,
    SELECTION_INDEX,
)
from breedhouse_warehouse.tables.traits import TRAITS
from breedhouse_warehouse.tables.trials import OBSERVATIONS

SOUND = "indices_are_sound"


@table_asset(
    *(SELECTION_INDEX, INDEX_TERMS, INDEX_RESPONSE, TRAIT_SOURCES, INDEX_RULES, INDEX_POOLS),
    reads=[
        *(*VALUE_TABLES, TRAIT_CORRELATIONS, TRAITS, OBSERVATIONS),
        *(CLONE_INSTITUTES, CLONE_STATUS, CLONE_NAMES, GERMPLASM_RECORDS, GENE_CALLS),
    ],
    checks={SOUND: "Every index names traits, institutes and files that the site has, and keeps some clones."},
    unused=unused_models,
)
def rank_by_index(work: Work) -> Rows:
    """Weighs each clone's breeding values into one per index and training set, and applies the culling limits."""
    rows: dict[Table, list[pd.DataFrame]] = defaultdict(list)
    by_training = sources_by_training(work)
    rows[TRAIT_SOURCES] = source_rows(work, by_training)

    def rank(name: str, index: IndexOptions, training: str, in_field: set[str] | None = None) -> None:
        with work.skipping(subject := f"[indices.{name}] on {training}"):
            for table, frame in _ranking(work, subject, index, training, by_training[training], in_field).items():
                rows[table].append(frame.reset_index().assign(index_name=name, training=training))

    indices = work.named_options(IndexOptions)
    for name, index in indices.items():
        with warning_of_faults(work, SOUND, f"[indices.{name}]"):
            _check_names(work, name, index)
            in_field = _clones_in_field(work, name, index) if index.in_field else None
            rows[INDEX_RULES].append(rule_row(name, index))
            rows[INDEX_POOLS].append(pool_rows(name, _members(work, index), in_field))
            for training in by_training:
                rank(name, index, training, in_field)
    for training, sources in () if indices else by_training.items():
        if proposal := starting_index(work.read(TRAITS), sources.index[sources["model_training"] == training]):
            rows[INDEX_RULES] = [rule_row(PROPOSED, proposal, is_proposal=True)]
            # Another institute's clones may be neither at hand nor adapted.
            own = (training,) if training != JOINT and len(by_training) > 1 else ()
            rank(PROPOSED, proposal.model_copy(update={"institutes": own}), training)
    return rows


@contextmanager
def warning_of_faults(work: Work, check: str, subject: str) -> Iterator[None]:
    try:
        yield
    except SelectionError as error:
        work.warn(check, subject, str(error))


def _check_names(work: Work, name: str, index: IndexOptions) -> None:
    require_known("trait", index_traits(index), set(work.distinct(OBSERVATIONS, "trait")["trait"]))
    require_known("institute", index.institutes, set(work.distinct(CLONE_NAMES, "institute")["institute"]))
    require_known("gene", index.genes, work.named_options(GeneOptions))
    for trait, options in trait_options(work).items():
        if options.direction == "lower" and (index.weights | index.desired_gains).get(trait, 0) > 0:
            advice = "The number is used as written; make it negative unless that is meant."
            work.warn(SOUND, f"[indices.{name}]", f"It favours high {trait}, for which lower is better. {advice}")


def _clones_in_field(work: Work, name: str, index: IndexOptions) -> set[str]:
    records = germplasm_lists(work)
    unknown = [end for end in index.in_field if not files_named([end], records["file"].unique())]
    require_known("germplasm file", unknown, {file.rsplit("/", 1)[-1] for file in records["file"].unique()})
    clones = growing_clones(records[records["file"].isin(files_named(index.in_field, records["file"].unique()))])
    if unscored := sorted(clones - scored_clones(work)):
        reason = f"Listed clones without a value cannot be ranked: {counted(unscored)}."
        work.skip(f"[indices.{name}]", f"{reason} Check their spelling, or give their plots, DNA or parents.")
    return clones


def _ranking(
    work: Work, subject: str, index: IndexOptions, training: str, sources: pd.DataFrame, in_field: set[str] | None
) -> dict[Table, pd.DataFrame]:
    index = _without_flat_traits(work, subject, index, training, sources)
    terms = index_terms(index, sources, training)
    unmodelled = terms[terms["model"] == PLOT_MEAN]
    scores = read_scores(work, pd.concat([sources, unmodelled]))
    values = by_trait(scores, "breeding_value").reindex(columns=sources.index)
    members = _members(work, index)
    status = work.read(CLONE_STATUS, "clone", "is_active", "is_in_trials", "same_as").set_index("clone")
    active = status.index[status["is_active"]]
    varieties = {*active, *status.index[status["is_in_trials"]], *(in_field or ())}
    unavailable = not_on_offer(index, values.index, members=members, in_field=in_field, active=active)
    no_variety = not_on_offer(index, values.index, members=members, active=varieties)
    on_offer = values.index[unavailable == ""]
    if index.desired_gains:
        weights = desired_weights(pd.Series(index.desired_gains), values.loc[on_offer], sources["sd_genetic"])
        terms["weight"] = weights.reindex(terms.index, fill_value=0)
    correlations = correlations_for(work.read(TRAIT_CORRELATIONS, *CORRELATIONS), training)
    calls = work.read(GENE_CALLS, "gene", "clone", "copies", gene=sorted(index.genes))
    clones = selection_index(index, terms, scores, correlations, unavailable, no_variety=no_variety, gene_calls=calls)
    clones["same_as"] = status["same_as"]
    if len(unmodelled):
        traits = ", ".join(unmodelled.index)
        work.skip(
            subject, f"No model of this training set ranks {traits}, so its limits apply to each clone's plot mean."
        )
    if clones["rank"].isna().all():
        work.warn(SOUND, subject, "It leaves out every clone. `selection_index.left_out` says why. Relax its limits.")
    response = responses(clones[clones.index.isin(on_offer)], values, sources["sd_genetic"])
    response["weight"] = terms["weight"].reindex(response.index, fill_value=0)
    return {SELECTION_INDEX: clones, INDEX_TERMS: terms, INDEX_RESPONSE: response}


def _without_flat_traits(
    work: Work, subject: str, index: IndexOptions, training: str, sources: pd.DataFrame
) -> IndexOptions:
    """Where the clones' breeding values for a trait do not differ, the index's other traits still rank them."""
    fits = read_fits(work)
    flat = set(fits.loc[fits["training"] == training, "trait"]).difference(sources.index)
    rest = without_traits(index, flat)
    left_out = [trait for trait in weighted_traits(index) if trait in flat]
    if not left_out or not any((rest.weights | rest.desired_gains).values()):
        return index
    cause = f"The data show no heritable differences in {', '.join(left_out)}."
    work.warn(SOUND, subject, f"{cause} The ranking uses only the other traits of the index.")
    return rest


def _members(work: Work, index: IndexOptions) -> set[str]:
    """A clone belongs to every institute that grew or genotyped it."""
    if not index.institutes:
        return set()
    return set(work.read(CLONE_INSTITUTES, "clone", institute=list(index.institutes))["clone"])
