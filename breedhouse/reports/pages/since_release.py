"""What moved since the last release, and why."""

from collections.abc import Iterator

import pandas as pd

from breedhouse.prediction.protocol import MODEL
from breedhouse.reports import rank_history
from breedhouse.reports.indices import INDEX, rankings
from breedhouse.reports.page import Block, Choice, Heading, Listing, Page, Tables, Text
from breedhouse.reports.season import NO_EARLIER_RELEASE, decision_lists
from breedhouse.trials.analysis.stage_one import TRIAL

MOVERS = 30
COUNTS = {"released_n_plots": "Int64", "n_plots": "Int64"}
PLOT_DETAILS = [*COUNTS, "institute", "season", "location"]


def build(tables: Tables) -> Iterator[Block]:
    releases = tables.read("releases", "release", "created_at").sort_values(["created_at", "release"])
    if releases.empty:
        yield Text(NO_EARLIER_RELEASE)
        return
    last, created = releases.iloc[-1]
    yield Text(f"This page compares today's results with the release “{last}” of {created[:10]}.")
    inputs = tables.read("input_changes", "kind", "name", "change", "released", "current")
    if inputs.empty:
        yield Text("No file or setting has changed.")
    else:
        yield from _moves(tables, last, inputs)
    if len(accuracy := tables.read("release_accuracy")):
        yield Heading("How releases predicted later trials")
        accuracy = releases[["release"]][::-1].merge(accuracy)
        caption = (
            "Clones are compared within trials. Untested clones had no plots in the release. A slope of 1 is correct."
        )
        yield Listing("release_accuracy", accuracy, ["release", "trait"], caption, title="Forecasts against trials")
    yield from rank_history.rank_history(tables, releases)


def _moves(tables: Tables, last: str, inputs: pd.DataFrame) -> Iterator[Block]:
    comparison = tables.read("release_comparison", release=last).drop(columns="release")
    yield from _model_changes(tables, comparison)
    yield from _decisions(tables)
    yield Heading("Ranks and values")
    if len(best := _best_of_indices(tables)):
        caption = (
            f"The best {MOVERS} of each index, today or in the release. “Mostly by” is the trait that changed the "
            "clone's index most. The clone's own page shows the effect of each trait and each new trial."
        )
        yield Listing("index_changes", best, INDEX, caption, title="Ranks in the index, then and now")
    yield _movers(tables, "merit_changes", ["trait", "training"], "breeding values of `merit`", "Largest moves")
    yield Heading("What has changed in the data")
    inputs.loc[inputs["kind"] == "file", ["released", "current"]] = None
    yield Listing("input_changes", inputs.dropna(axis=1, how="all"), title="Files and settings that differ")
    if len(plots := tables.read("plot_changes").drop(columns="release")):
        plots = plots[["clone", "trait", "trial", "change", "released_mean", "mean", *PLOT_DETAILS]]
        caption = (
            "These trials were already in the release. A mean is the plain mean of the clone's plots in that trial."
        )
        yield Listing("plot_changes", plots.astype(COUNTS), caption=caption, title="Plots that have changed")
    if len(trials := _new_trials(tables)):
        caption = "The mean effect is how much the trial changed the breeding value of its average clone, up or down."
        yield Listing("new_trials", trials, ["trait", "training"], caption, title="New trials")
    yield Heading("Every model")
    yield Listing("release_comparison", comparison, title="Each trait's breeding values against the release's")
    yield _movers(tables, "gebv_changes", MODEL, "GEBVs of each other model", "Largest moves in other models")


def _decisions(tables: Tables) -> Iterator[Block]:
    lists = decision_lists(tables)
    if lists.empty:
        return
    yield Heading("Decisions")
    changes = dict(list(tables.read("decision_changes").groupby(["kind", "name", "training"])))
    options: dict[str, list[Block]] = {}
    for row in lists.itertuples():
        label = f"{row.list} ({row.training})"
        if (own := changes.get((row.kind, row.name, row.training))) is not None:
            own = own.rename(columns={"released": "in_the_release", "current": "today", "other_parent": "crossed_with"})
            shown = ["clone", *["crossed_with"] * (row.kind == "crosses"), "in_the_release", "today", "cause"]
            kept = f"{label}: {row.kept} of the release's {row.released} are kept, and {row.new} are new."
            summary = Text(f"{kept} {row.cause if pd.notna(row.cause) else ''}".strip())
            listing = Listing("decision_changes", own[shown], title="Decisions that have changed")
            options[label] = [listing] if row.is_first else [summary, listing]
            if row.is_first:
                yield summary
    if n_same := len(lists) - len(options):
        yield Text(f"Nothing has changed in {n_same} of the {len(lists)} lists of decisions.")
    if options:
        yield Choice("list", options)


def _model_changes(tables: Tables, comparison: pd.DataFrame) -> Iterator[Block]:
    if others := sorted(set(comparison.loc[comparison["model"] != comparison["released_model"], "released_model"])):
        yield Text(f"The release has no `merit`, so today's `merit` is compared with its `{'` or `'.join(others)}`.")
    for index, change in tables.distinct("index_changes", "index_name", "model_change").dropna().to_numpy():
        yield Text(
            f"The model of the index {index} has changed, from {change}. This can change ranks, even without new data.",
            caution=True,
        )


def _best_of_indices(tables: Tables) -> pd.DataFrame:
    shown = ["clone", "rank", "released_rank", "value", "released_value", "left_out", "released_left_out"]
    index = tables.read("index_changes", *INDEX, *shown)
    best = index[(index["rank"] <= MOVERS) | (index["released_rank"] <= MOVERS)]
    parts = tables.read("moves_by_trait", *INDEX, "clone", "trait", "change").merge(best[[*INDEX, "clone"]])
    largest = _largest_first(parts).drop_duplicates([*INDEX, "clone"])
    best = best.merge(largest.rename(columns={"trait": "mostly_by", "change": "its_part"}), how="left")
    best = rankings(tables)[INDEX].merge(best.sort_values("rank", kind="stable"))
    return _whole_ranks(best[[*INDEX, *shown[:3], "mostly_by", "its_part", *shown[3:]]])


def _new_trials(tables: Tables) -> pd.DataFrame:
    moves = tables.read("moves_by_trial", "trait", "training", *TRIAL, "effect")
    sizes = moves.assign(effect=moves["effect"].abs()).groupby(["trait", "training", *TRIAL], as_index=False)
    return sizes.agg(n_clones=("effect", "size"), mean_effect=("effect", "mean"))


def _movers(tables: Tables, view: str, lists: list[str], what: str, title: str) -> Listing:
    movers = _largest_first(tables.read(view).drop(columns="release"))
    movers = movers.groupby(lists).head(MOVERS).sort_values(lists, kind="stable")
    caption = f"The {MOVERS} {what} that moved most. A clone's own page says why."
    return Listing(view, _whole_ranks(movers), lists, caption, title=title)


def _largest_first(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[rows["change"].abs() > 1e-9].sort_values("change", key=abs, ascending=False, kind="stable")


def _whole_ranks(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.astype({"rank": "Int64", "released_rank": "Int64"})


TABLES = (
    *("releases", "input_changes", "release_comparison", "release_accuracy", "merit_changes", "gebv_changes"),
    *("decision_comparison", "decision_changes", "plan_choice", *rank_history.TABLES),
)
PAGE = Page("since_release", "Since the last release", 14, TABLES, build, section="clones")
