"""The crosses to make, why, and what has changed since the last release."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import pandas as pd

from breedhouse.reports.crossing_sheet import INDEX, crossing_sheets
from breedhouse.reports.figures import GREY, colour, picture
from breedhouse.reports.page import Block, Choice, Heading, Listing, Page, Tables, Text, Tiles
from breedhouse.reports.pages import since_release

MAX_CLONES = 2500
MAX_TRAITS = 6
STEPS = ["rank_by_index", "plan_crosses", "compare_with_releases"]


def build(tables: Tables) -> Iterator[Block]:
    models = tables.read("models", "trait", "model", "training", "n_observations")
    notes = tables.read("notes", "level", "subject", "message", step=STEPS)
    for level, subject, message in notes.sort_values("level", ascending=False, kind="stable").to_numpy():
        yield Text(f"{subject}: {message}", caution=level == "warning")
    if models.empty:
        return
    terms = tables.read("index_terms")
    if len(terms):
        yield Choice("index", dict(_indices(tables, terms)))
    elif notes.empty:
        yield Text(
            "No index is defined. To get a ranking and a list of crosses, add a section such as `[indices.main]` to "
            f"breedhouse.toml, with a line such as `weights = {{ {models['trait'].iloc[0]} = 1 }}`, and refresh."
        )
    yield from _which_model(tables)
    yield from since_release.build(tables)


def _indices(tables: Tables, terms: pd.DataFrame) -> Iterator[tuple[str, list[Block]]]:
    gebv = tables.read("index_gebv", *INDEX, "clone", "trait", "predicted")
    sheets = crossing_sheets(tables.read("crossing_sheet"), gebv)
    for (name, training), own in terms.sort_values("training", key=lambda s: s != "joint").groupby(INDEX, sort=False):
        where, blocks = {"index_name": name, "training": training}, list[Block]()
        clones = tables.read("selection_index", **where).sort_values(["rank", "value"], ascending=[True, False])
        for plan in tables.read("mating_plans", **where).itertuples():
            counts = {
                "clones ranked": int(clones["rank"].count()),
                "crosses": plan.n_crosses,
                "parents": plan.n_parents,
            }
            blocks.append(Tiles(counts | {"mean index": f"{plan.mean:.2f}", "coancestry": f"{plan.coancestry:.3f}"}))
            caption = "`expected` is the parents' mean predicted value. A cross may be made in either direction."
            blocks.append(Listing(f"crossing_sheet_{name}_{training}", sheets[name, training], caption=caption))
            draw = partial(_frontier, plan=plan, frontier=tables.read("plan_frontier", **where))
            caption = "Gain against diversity. `coancestry_share` under `[crosses]` moves the plan along this curve."
            blocks.append(picture(draw, caption, size=(8, 3.4)))
        blocks += [Heading("The index"), Listing("index_terms", own.drop(columns=INDEX).sort_values("trait"))]
        scores = gebv[(gebv["index_name"] == name) & (gebv["training"] == training)]
        predicted = scores.pivot(index="clone", columns="trait", values="predicted").add_prefix("predicted ")
        ranking = clones[["rank", "clone", "institute", "value", "reliability"]].join(predicted, on="clone")
        ranking = ranking.astype({"rank": "Int64"}).assign(left_out=clones["left_out"]).head(MAX_CLONES)
        caption = f"The first {MAX_CLONES:,} of `selection_index`." if len(clones) > MAX_CLONES else ""
        yield (
            f"{name} · trained on {training}",
            [*blocks, Listing(f"index_{name}_{training}", ranking, caption=caption)],
        )


def _frontier(axes: Any, plan: Any, frontier: pd.DataFrame) -> None:
    axes.plot(frontier["coancestry"], frontier["mean"], ".-", color=GREY, lw=1, label="other plans")
    axes.axvline(plan.coancestry_limit, color=GREY, ls=":", label="the limit")
    axes.plot(plan.most_diverse_coancestry, plan.most_diverse_mean, "D", color=colour(2), label="most diverse")
    axes.plot(plan.best_coancestry, plan.best_mean, "s", color=colour(1), label="crossing the best")
    axes.plot(plan.coancestry, plan.mean, "o", ms=9, color=colour(0), label="the plan")
    axes.set(xlabel="the parents' group coancestry (lower keeps more diversity)", ylabel="mean index")
    axes.legend(loc="lower right")


def _which_model(tables: Tables) -> Iterator[Block]:
    kinds = ["gblup", "two_stage"]
    scores = tables.read("cv_folds", "trait", "training", "fold", "model", "predictive_ability", scheme="kfold")
    folds = scores.pivot(index=["trait", "training", "fold"], columns="model", values="predictive_ability")
    if len(folds := folds.reindex(columns=kinds).dropna()):
        groups = folds.assign(difference=folds["two_stage"] - folds["gblup"]).groupby(["trait", "training"])
        rows = groups.mean().assign(standard_error=groups["difference"].sem())
        ahead = (rows["difference"] > 0).map({True: "two_stage", False: "gblup"})
        rows["predicts_better"] = ahead.where(
            rows["difference"].abs() > 2 * rows["standard_error"], ahead + ", not clearly"
        )
        yield Heading("Which model predicts better")
        caption = (
            "Predictive ability on the same folds and phenotypes. A clear lead is twice its standard error over folds. "
            "`model` under `[selection]` says which one the indices use."
        )
        yield Listing("model_choice", rows.reset_index(), caption=caption)


TABLES = (
    *("models", "notes", "cv_folds"),
    *("index_terms", "index_gebv", "selection_index", "crossing_sheet", "mating_plans", "plan_frontier"),
)
PAGE = Page("selection", "Selection", 12, (*TABLES, *since_release.TABLES), build)
