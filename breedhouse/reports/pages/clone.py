"""The data behind the page of each clone, the comparison of clones, and the search box. `static/clones/` draws them."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from breedhouse.models.merit.lists import is_informed
from breedhouse.reports import clone_relations, entries
from breedhouse.reports.indices import INDEX, INDEX_TABLES, rankings
from breedhouse.reports.nirs_words import clone_predictions
from breedhouse.reports.page import Block, Data, Page, Tables
from breedhouse.reports.shards import DIGITS, places_in, sharded
from breedhouse.selection.profiles.dossier import asked_of_a_variety
from breedhouse.trials.analysis.stage_one import TRIAL

MAX_BACKGROUND = 1600
"""Clones that are drawn behind one clone's place in the PCA."""
MERIT = (
    *("clone", "trait", "predicted", "class", "clone_value", "clone_pev", "clone_reliability", "variety_rank"),
    *("breeding_value", "breeding_pev", "breeding_reliability", "parent_rank", "n_plots", "n_trials", "caution"),
)


def build(tables: Tables) -> Iterator[Block]:
    # A clone that is only named beside its scans has a page too.
    names = pd.concat([tables.distinct(table, "clone", "institute") for table in ("clone_names", "nirs_predictions")])
    names = names.dropna(subset="clone")
    if names.empty:
        return
    about = names.drop_duplicates("clone").merge(tables.read("clones"), on="clone", how="left", suffixes=("_named", ""))
    about["institute"] = about["institute"].fillna(about.pop("institute_named"))
    checks = tables.read("trial_checks", *TRIAL, "clone")
    about["n_as_check"] = about["clone"].map(checks["clone"].value_counts()).fillna(0).astype(int)
    about = about.merge(tables.read("clone_status", "clone", "last_season", "is_active"), how="left")
    aliases = clone_relations.aliases(tables)
    merit = tables.read("merit", *MERIT, is_recommended=True)
    merit["is_informed"] = is_informed(merit, "variety_rank")
    means = entries.entries(tables)
    trials = means[TRIAL].drop_duplicates()
    dossiers = _dossiers(tables)
    means["of_best_check"] = _of_best_check(means, dossiers)
    means["trial"] = places_in(trials, means, TRIAL)
    checks["trial"] = places_in(trials, checks, TRIAL)
    places = _places(tables)
    indices = ("clone", "index_name", "training", "rank", "value", "reliability", "left_out", "variety_rank")
    frames = {
        "about": about,
        "aliases": aliases,
        "passport": tables.distinct("passport", "clone", "attribute", "value").query("attribute != 'listed'"),
        "merit": _with_errors(merit),
        "indices": tables.read("selection_index", *indices),
        "advancement": tables.read("advancement", "clone", "rule", "decision", "rank", "p_beats_checks", "reason"),
        "dossier": dossiers,
        "profiles": tables.read("profile_scores").round({"p_meets": 3}),
        "genes": tables.read("gene_calls", "clone", "gene", "copies", "is_imputed"),
        "means": _with_differences(means),
        "places": places,
        "outliers": _outliers(tables),
        "crosses": clone_relations.crosses(tables),
        "conflicts": tables.read("clone_matches", "clone", "institute_a", "institute_b", status="conflict"),
        "unmatched": tables.read("unmatched_names", "clone", "suggestion", "likely_sample").dropna(thresh=2),
        "nirs": clone_predictions(tables),
        **clone_relations.relatives(tables),
    }
    yield from sharded("clones", about[["clone"]], ["clone"], frames)
    yield Data("aliases", aliases)
    shared = {
        "traits": _traits(tables),
        "checks": _checks(merit, checks),
        "trial_checks": checks.loc[checks["trial"] >= 0, ["trial", "clone"]],
        "asked": list(asked_of_a_variety(tables.read("traits"), _ontology_ids(tables)).items()),
        "indices": _indices(tables),
        "trials": trials,
    }
    yield Data("clone_context", shared, DIGITS)
    shares = tables.read("pca_axes", axis=[1, 2])
    for panel, own in places.groupby("panel"):
        background = own.sample(min(len(own), MAX_BACKGROUND), random_state=0).drop(columns="panel")
        axes = shares.loc[shares["panel"] == panel, "share"].tolist()
        yield Data(f"pca/{panel}", {"clones": background, "shares": axes, "n_clones": len(own)}, DIGITS)


def _with_errors(merit: pd.DataFrame) -> pd.DataFrame:
    errors = {f"{kind}_se": np.sqrt(merit[f"{kind}_pev"].astype(float)) for kind in ("clone", "breeding")}
    return (
        merit.assign(**errors)
        .drop(columns=["clone_pev", "breeding_pev"])
        .round({"clone_reliability": 3, "breeding_reliability": 3})
    )


def _with_differences(means: pd.DataFrame) -> pd.DataFrame:
    """Each adjusted mean less that of its trial's checks, and less that of all the entries."""
    analysis = means.groupby(["trial", "trait"]).ngroup()
    levels = {"over_checks": means["mean"].where(means["is_check"]), "over_trial": means["mean"]}
    differences = {name: means["mean"] - level.groupby(analysis).transform("mean") for name, level in levels.items()}
    return means[["clone", "trial", "trait", "n_plots", "mean", "of_best_check"]].assign(**differences)


def _dossiers(tables: Tables) -> pd.DataFrame:
    stability = tables.read("stability", "institute", "clone", "trait", "slope", "instability")
    return tables.read("dossiers").merge(stability, how="left").round({"slope": 2, "instability": 2})


def _of_best_check(means: pd.DataFrame, dossiers: pd.DataFrame) -> np.ndarray:
    """For each row of `means`, the mean of that clone's best check in the same trial."""
    best = means.merge(dossiers[["institute", "clone", "trait", "best_check"]], how="left")
    checks = means.loc[means["is_check"], [*TRIAL, "trait", "clone", "mean"]].rename(columns={"clone": "best_check"})
    return best[[*TRIAL, "trait", "best_check"]].merge(checks, how="left")["mean"].to_numpy()


def _ontology_ids(tables: Tables) -> list[str]:
    return tables.distinct("trait_headers", "ontology_id", has_id=True)["ontology_id"].tolist()


def _outliers(tables: Tables) -> pd.DataFrame:
    """A clone has no mean in a trial where all of its plots are outliers, but its page must list that trial too."""
    key = ["clone", *TRIAL, "trait"]
    return (
        tables.read("trial_outliers", *key).groupby(key, as_index=False).size().rename(columns={"size": "n_outliers"})
    )


def _traits(tables: Tables) -> pd.DataFrame:
    """By trait: its recommended training set, and its genetic SD and direction there."""
    traits = tables.distinct("merit", "trait", "training", is_recommended=True)
    return traits.merge(tables.read("trait_sources", "trait", "training", "sd_genetic", "direction"), how="left")


def _checks(merit: pd.DataFrame, checks: pd.DataFrame) -> pd.DataFrame:
    """The checks' values, where the data say something of them."""
    known = merit.loc[merit["is_informed"], ["clone", "trait", "clone_value", "breeding_value"]]
    return known[known["clone"].isin(checks["clone"])]


def _indices(tables: Tables) -> pd.DataFrame:
    """Each ranking and its length, the first of each index first."""
    ranks = tables.read("selection_index", *INDEX, "rank")
    return rankings(tables)[INDEX].merge(ranks.groupby(INDEX, as_index=False).agg(n_ranked=("rank", "count")))


def _places(tables: Tables) -> pd.DataFrame:
    """By panel and clone: the first two principal components, and the cluster."""
    first, second = (
        tables.read("pca_scores", "panel", "clone", "score", axis=axis).rename(columns={"score": f"pc{axis}"})
        for axis in (1, 2)
    )
    return first.merge(second).merge(tables.read("clusters", "panel", "clone", "cluster"), how="left")


TABLES = (
    *("clones", "passport", "merit", "trait_sources", "selection_index", "advancement"),
    *("pca_scores", "pca_axes", "clusters", "clone_matches", "unmatched_names", "trial_outliers"),
    *("clone_status", "dossiers", "stability", "profile_scores", "gene_calls", "traits", "trait_headers"),
    *("nirs_models", "nirs_clones", "nirs_predictions"),
    *INDEX_TABLES,
    *entries.TABLES,
    *clone_relations.TABLES,
)
PAGE = Page("clone", "Clones", 11, TABLES, build, section=None)
