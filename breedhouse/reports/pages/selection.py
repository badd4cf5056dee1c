"""The crosses to make, why, and what has changed since the last release."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import pandas as pd

from breedhouse.reports.crossing_sheet import INDEX, Sheet, crossing_sheets
from breedhouse.reports.figures import GREY, colour, picture
from breedhouse.reports.page import Block, Choice, Heading, Listing, Page, Tables, Text, Tiles
from breedhouse.reports.pages import since_release
from breedhouse.reports.phase import PHASE_TABLES, phase_blocks

MAX_CLONES = 2500
STEPS = ["rank_by_index", "plan_crosses", "compare_with_releases"]


def build(tables: Tables) -> Iterator[Block]:
    traits = [*tables.distinct("merit", "trait")["trait"], *tables.distinct("models", "trait")["trait"]]
    notes = tables.read("notes", "level", "subject", "message", step=STEPS).drop_duplicates()
    for level, subject, message in notes.sort_values("level", ascending=False, kind="stable").to_numpy():
        yield Text(f"{subject}: {message}", caution=level == "warning")
    if not traits:
        return
    terms = tables.read("index_terms")
    if len(terms):
        yield Choice("index", dict(_indices(tables, terms)))
    elif notes.empty:
        yield Text(
            "No index is defined. To get a ranking and a list of crosses, add a section such as `[indices.main]` to "
            f"breedhouse.toml, with a line such as `weights = {{ {traits[0]} = 1 }}`, and refresh."
        )
    yield from since_release.build(tables)


def _indices(tables: Tables, terms: pd.DataFrame) -> Iterator[tuple[str, list[Block]]]:
    """Each index's recommended plan comes first."""
    sheets = crossing_sheets(tables.read("crossing_sheet"), tables.read("cross_traits"))
    choices = tables.read("plan_choice", *INDEX, "is_recommended")
    order = terms[INDEX].drop_duplicates().merge(choices, how="left")
    order["is_recommended"] = order["is_recommended"].eq(True)
    for name, training, is_recommended in order.sort_values(
        ["is_recommended", *INDEX], ascending=[False, True, True]
    ).to_numpy():
        where = {"index_name": name, "training": training}
        clones = tables.read("selection_index", **where).sort_values(["rank", "value"], ascending=[True, False])
        blocks: list[Block] = []
        if (name, training) in sheets:
            blocks += _plan(tables, where, sheets[name, training], int(clones["rank"].count()))
        blocks += _response(tables, where)
        blocks += _ranking(tables, where, clones)
        blocks += phase_blocks(tables, training)
        yield f"{name} · trained on {training}" + (" · recommended" if is_recommended else ""), blocks


def _plan(tables: Tables, where: dict[str, str], sheet: Sheet, n_ranked: int) -> Iterator[Block]:
    plan = tables.read("mating_plans", **where).iloc[0]
    counts = {"clones ranked": n_ranked, "crosses": int(plan["n_crosses"]), "parents": int(plan["n_parents"])}
    yield Tiles(counts | {"mean index": f"{plan['mean']:.2f}", "coancestry": f"{plan['coancestry']:.3f}"})
    yield Text(sheet.advice, caution=bool(plan["n_cautioned"] > 0))
    caption = (
        "`sd` is the spread of the progeny's index that markers can foretell. `expected` is the progeny's mean. "
        "A reliability counts a trait that fails validation as unknown."
    )
    yield Listing("_".join(["crossing_sheet", *where.values()]), sheet.crosses, caption=caption)
    aim = f"The plan's average `{plan['criterion']}` is {plan['objective']:.3f}."
    proof = f"is more than {plan['gap']:.2g} better" if plan["gap"] else "is better"
    caption = (
        f"{aim} No plan within the limits {proof}. `coancestry_share` under `[crosses]` moves the plan along this "
        "curve of gain against diversity."
    )
    yield picture(partial(_frontier, plan=plan, frontier=tables.read("plan_frontier", **where)), caption, size=(8, 3.4))


def _response(tables: Tables, where: dict[str, str]) -> Iterator[Block]:
    best = tables.read("index_response", "trait", "weight", "response", "response_in_sds", **where)
    if best.empty:
        return
    planned = tables.read("plan_response", "trait", "response", "predicted", **where)
    rows = best.rename(columns={"response": "best_tenth", "response_in_sds": "best_tenth_in_sds"})
    if len(planned):
        named = planned.rename(columns={"response": "planned_progeny", "predicted": "progeny_predicted"})
        rows = rows.merge(named, how="left")
    yield Heading("What it does to each trait")
    caption = (
        "The expected change of breeding value from the mean of the clones on offer, in each trait's unit: in the "
        "best tenth by the index, and in the progeny of the plan. A trait of weight 0 is not selected for."
    )
    yield Listing("_".join(["response", *where.values()]), rows, caption=caption)


def _ranking(tables: Tables, where: dict[str, str], clones: pd.DataFrame) -> Iterator[Block]:
    yield Heading("The index")
    yield Listing("index_terms", tables.read("index_terms", **where).drop(columns=INDEX))
    scores = tables.read("index_gebv", "clone", "trait", "predicted", **where)
    predicted = scores.pivot(index="clone", columns="trait", values="predicted").add_prefix("predicted ")
    shown = clones.head(MAX_CLONES).astype({"rank": "Int64"})
    ranking = shown[["rank", "clone", "institute", "value", "reliability"]].join(predicted, on="clone")
    notes = shown[["left_out", "same_as", "caution"]].dropna(axis="columns", how="all")
    caption = f"The first {MAX_CLONES:,} of `selection_index`." if len(clones) > MAX_CLONES else ""
    yield Listing("_".join(["index", *where.values()]), ranking.join(notes), caption=caption)


def _frontier(axes: Any, plan: pd.Series, frontier: pd.DataFrame) -> None:
    axes.plot(frontier["coancestry"], frontier["objective"], ".-", color=GREY, lw=1, label="other plans")
    axes.axvline(plan["coancestry_limit"], color=GREY, ls=":", label="the limit")
    diverse = plan[["most_diverse_coancestry", "most_diverse_objective"]]
    axes.plot(*diverse, "D", color=colour(2), label="most diverse")
    axes.plot(plan["best_coancestry"], plan["best_objective"], "s", color=colour(1), label="crossing the best")
    axes.plot(plan["coancestry"], plan["objective"], "o", ms=9, color=colour(0), label="the plan")
    axes.set_xlabel("the parents' group coancestry (lower keeps more diversity)")
    axes.set_ylabel("mean index" if plan["criterion"] == "mean" else plan["criterion"].replace("_", " "))
    axes.legend(loc="lower right")


TABLES = (
    *("merit", "models", "notes"),
    *("cross_traits", "index_response", "plan_response", "plan_choice"),
    *("index_terms", "index_gebv", "selection_index", "crossing_sheet", "mating_plans", "plan_frontier"),
)
PAGE = Page("selection", "Selection", 12, (*TABLES, *PHASE_TABLES, *since_release.TABLES), build, section="cross")
