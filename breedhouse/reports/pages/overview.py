"""The season on one page."""

from collections.abc import Iterator

import pandas as pd

from breedhouse.reports import season
from breedhouse.reports.indices import INDEX_TABLES, rankings
from breedhouse.reports.page import Block, Choice, Page, Tables, Text, Tiles, ordered_traits
from breedhouse.reports.pages import advancement, attention
from breedhouse.reports.season import Card, Cards
from breedhouse.selection.activity import harvested
from breedhouse.trials.analysis.stage_one import TRIAL
from breedhouse.trials.seasons import latest_first


def build(tables: Tables) -> Iterator[Block]:
    if tables.distinct("files", "status").empty:
        yield Text("There are no files yet. Put your files under `landing/<institute>/` and run `breedhouse refresh`.")
        return
    yield _counts(tables)
    groups = attention.groups_of(tables)
    needs = season.attention(groups)
    known = _known_traits(tables)
    if known.empty:
        advice = "No clone has a value yet. Add trial data to `landing/<institute>/trials/`."
        yield Cards([Card("Best clones", advice, is_wide=True), needs])
        return
    advancing = season.advancing(tables, advancement.ordered_rules(tables))
    last = [season.planting(tables), season.trust(tables, known), season.changes(tables)]
    traits = known["trait"].tolist()
    is_proposed = len(tables.distinct("index_rules", "index_name", is_proposal=True)) > 0
    first = [season.goals(tables, traits)] if is_proposed else []
    asked = season.directions(tables, traits)
    is_urgent = any(group.concern.is_urgent for group in groups)

    def cards(best: list[Card], crosses: Card) -> list[Block]:
        answers = [*best, crosses, advancing, *last]
        return [Cards([*first, needs, *asked, *answers] if is_urgent else [*first, *asked, *answers, needs])]

    ranked = rankings(tables)
    # A proposal that keeps to each institute's own clones has no ranking that stands for the others.
    is_by_institute = is_proposed and not ranked["is_joint"].any()
    indices = ranked.loc[ranked["is_first"] | is_by_institute, ["index_name", "training", "label"]].to_numpy()
    by_index = {
        label: cards(
            season.best_by_index(tables, name, training, label, traits), season.crosses(tables, name, training, label)
        )
        for name, training, label in indices
    }
    if len(by_index) > 1:
        yield Choice("index", by_index)
    elif by_index:
        yield from by_index[indices[0][2]]
    else:
        advice = (
            "No crosses are planned, because there is no index. To define one, add `[indices.NAME]` to the settings."
        )
        yield from cards(season.best_by_trait(tables, traits), Card("Crosses to make", advice))


def _counts(tables: Tables) -> Tiles:
    """Of each institute's latest harvested season, and what was decided from it."""
    measured = tables.distinct("trial_summary", "institute", "season", "trait")
    harvests = harvested(measured, tables.read("traits", "trait", "role", "quantity"))
    if measured.empty:
        return Tiles({"clones": len(tables.distinct("clones", "clone"))})
    by_institute = (harvests if len(harvests) else measured).groupby("institute", as_index=False)
    latest = by_institute.agg(season=("season", lambda own: latest_first(own)[0]))
    seasons = latest_first(latest["season"])
    span = seasons[0] if len(seasons) == 1 else f"{seasons[-1]}–{seasons[0]}"
    plots = tables.distinct("observations", *TRIAL, "plot_id", "clone", season=seasons).merge(latest)
    counts = {
        f"trials in {span}": len(plots[TRIAL].drop_duplicates()),
        f"plots in {span}": len(plots),
        f"clones in {span}": plots["clone"].nunique(),
    }
    decided = {
        "clones advance": len(tables.distinct("advancement", "clone", decision="advance")),
        "plots to plant": len(season.planned_plots(tables)),
    }
    return Tiles({"latest harvest": span} | counts | {label: count for label, count in decided.items() if count})


def _known_traits(tables: Tables) -> pd.DataFrame:
    """Each trait's recommended `training` and typical `reliability`: goals first."""
    merit = tables.read("merit", "trait", "training", "n_plots", "clone_reliability", is_recommended=True)
    by_trait = merit[merit["n_plots"] > 0].groupby(["trait", "training"], as_index=False)
    known = by_trait.agg(reliability=("clone_reliability", "median"), n_plots=("n_plots", "sum"))
    known = known.sort_values("n_plots", ascending=False, kind="stable").set_index("trait")
    return known.loc[ordered_traits(tables, known.index), ["training", "reliability"]].reset_index()


TABLES = (
    *("notes", "unmatched_names", "files", "clones", "observations", "trial_summary", "field_plans", "field_designs"),
    *("merit", "cv_summary", "cv_institutes", "replay", "advancement", "advancement_rules"),
    *("index_rules", "selection_index", "crossing_sheet", "releases", "input_changes", "decision_comparison"),
    *INDEX_TABLES,
)
PAGE = Page("overview", "The season", 0, TABLES, build, section="season")
