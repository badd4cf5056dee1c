"""Where seedlings would stand in the stored lists of `merit` and of the indices."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from breedhouse.errors import NotEnoughDataError
from breedhouse.models.merit.lists import NO_VARIANCE, UNINFORMED, Evidence, joined
from breedhouse.prediction.options import MERIT_MODEL
from breedhouse.prediction.ranking import classes
from breedhouse.seedlings.results import Results
from breedhouse.selection.correlations import correlations_for
from breedhouse.selection.culling import PLOT_MEAN
from breedhouse.selection.index import selection_index
from breedhouse.selection.options import IndexOptions
from breedhouse.trials.options import TraitOptions
from breedhouse.wording import JOINT

STRANGERS = "another institute"
"""Whose the seedlings are, unless the user says."""
MERIT_COLUMNS = (
    *("trait", "training", "clone", "institute", "parent_rank", "variety_rank"),
    *("breeding_value", "breeding_pev", "breeding_reliability", "clone_value", "clone_pev", "clone_reliability"),
    *("predicted", "has_dna", "n_plots", "n_trials", "class", "same_as", "caution"),
    *("fails_validation", "is_recommended", "last_season", "is_active"),
)
INDEX_COLUMNS = (
    *("index_name", "training", "clone", "institute", "value", "rank", "reliability", "left_out", "clone_value"),
    *("trusted_reliability", "caution", "same_as", "variety_rank"),
)


def places(values: pd.Series, stored: pd.Series) -> pd.Series:
    """1 + the number of stored values that are higher: each one's rank if it alone joined the list."""
    ordered = np.sort(stored.to_numpy(float))
    found = 1 + len(ordered) - np.searchsorted(ordered, values.to_numpy(float), side="right")
    return pd.Series(found, values.index, dtype="Int64").mask(values.isna())


def merit_rows(
    results: Results, training: str, trait: str, values: pd.DataFrame, institute: str | None, *, is_trained_on: bool
) -> pd.DataFrame:
    """A fit's `values` with the ranks, classes and cautions of `merit`."""
    options = results.options(TraitOptions, trait)
    merit, held_out = results.table("merit"), results.table("merit_held_out")
    stored = merit[(merit["trait"] == trait) & (merit["training"] == training)]
    ranked = stored[stored["parent_rank"].notna()]
    rows = values.assign(trait=trait, training=training, has_dna=True, n_plots=0, n_trials=0, is_active=True)
    rows["institute"] = pd.Series(institute, rows.index, dtype="str")
    rows["is_recommended"] = bool(stored["is_recommended"].any())
    known = rows[~rows["doubt"].isin([UNINFORMED, NO_VARIANCE])]
    # The stored list shows the direction that it was ranked in. Without one, nothing has a place.
    best_first = ranked.sort_values("parent_rank")["breeding_value"]
    sign = np.nan if ranked.empty else -1 if best_first.iloc[0] < best_first.iloc[-1] else 1
    for rank, value in (("parent_rank", "breeding_value"), ("variety_rank", "clone_value")):
        rows[rank] = places(sign * known[value], sign * ranked[value])
    named = classes(known["predicted"], options.classes) if options.classes else None
    rows["class"] = pd.Series(named, known.index, dtype="str")
    caution: str | None = None
    fails = False
    if results.store.is_validated:
        replay = results.table("merit_replay")
        evidence = Evidence(held_out[held_out["trait"] == trait], JOINT, replay[replay["trait"] == trait])
        caution, fails = evidence.judge(training, institute or STRANGERS, is_trained_on=is_trained_on)
    is_informed = rows["doubt"] != UNINFORMED
    rows["fails_validation"] = is_informed & fails
    rows["caution"] = joined(pd.Series(caution, rows.index, dtype="str").where(is_informed), rows.pop("doubt"))
    return rows


def stored_indices(results: Results) -> Iterator[tuple[str, str, pd.DataFrame]]:
    """Each index's name, training set and terms."""
    for (name, training), terms in results.table("index_terms").groupby(["index_name", "training"]):
        numbers = dict.fromkeys(["weight", "at_least", "at_most", "sd_genetic"], float)
        yield name, training, terms.set_index("trait").astype(numbers)


def index_rows(
    results: Results, name: str, training: str, terms: pd.DataFrame, merit: pd.DataFrame, genes: pd.DataFrame
) -> pd.DataFrame:
    """By the stored weights, limits and genes. `in_field` and `institutes` leave no seedling out."""
    modelled = terms[terms["model"] != PLOT_MEAN]
    if len(others := modelled[modelled["model"] != MERIT_MODEL]):
        raise NotEnoughDataError(f"It takes {others.index[0]} from `{others['model'].iloc[0]}`, and not from `merit`.")
    scores = merit[merit["training"] == merit["trait"].map(modelled["model_training"])]
    if len(lacking := modelled.index.difference(scores["trait"].unique())):
        raise NotEnoughDataError(f"The seedlings have no values of {', '.join(lacking)}.")
    index = IndexOptions.model_construct(
        at_least=terms["at_least"].dropna().to_dict(),
        at_most=terms["at_most"].dropna().to_dict(),
        min_reliability=results.options(IndexOptions, name).min_reliability,
        genes=results.options(IndexOptions, name).genes,
    )
    correlations = correlations_for(results.table("trait_correlations"), training)
    rows = selection_index(
        index, terms, scores, correlations, pd.Series("", scores["clone"].unique()), gene_calls=genes
    )
    every = results.table("selection_index")
    stored = every[(every["index_name"] == name) & (every["training"] == training) & every["rank"].notna()]
    rows["rank"] = places(rows["value"].where(rows["left_out"].isna()), stored["value"])
    rows["variety_rank"] = places(rows["clone_value"].where(rows["left_out"].isna()), stored["clone_value"])
    return rows.reset_index().assign(index_name=name, training=training)
