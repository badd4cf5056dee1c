"""The replay of past seasons, in sentences and a chart."""

from collections.abc import Iterator

import pandas as pd

from breedhouse.prediction.options import MERIT_MODEL
from breedhouse.prediction.validation.folds import in_time
from breedhouse.prediction.validation.replay import OWN_MEAN, lower_limit, over_seasons
from breedhouse.reports import charts
from breedhouse.reports.charts import category, colours, number
from breedhouse.reports.page import Block, Listing, Text, plain_counts

CLONES = {"retested": "Clones that had been grown before", "new": "New clones, without any earlier plot,"}
METHODS = {MERIT_MODEL: "`merit`", "gblup": "GBLUP", OWN_MEAN: "each clone's own earlier mean"}
HONEST_SLOPES = 0.7, 1.4


def replay_blocks(trait: str, rows: pd.DataFrame) -> Iterator[Block]:
    """From one trait's rows of `replay`, for the training set with most tested clones."""
    if rows.empty:
        return
    training = rows.groupby("training")["n_clones"].sum().idxmax()
    rows = rows[rows["training"] == training]
    yield Text(
        f"Each past season of {trait} was predicted from the seasons before it, and compared with what was then "
        f"harvested (training set: {training}). r is the correlation within trials: 0 is chance, and 1 is perfect."
    )
    for clones, own in ((name, rows[rows["clones"] == name]) for name in CLONES):
        if (own["method"] == MERIT_MODEL).any():
            yield Text(" ".join(_sentences(CLONES[clones], own)))
    for clones, own in list(rows.groupby("clones"))[::-1]:
        seasons = category("season", sorted(own["season"].unique(), key=in_time))
        x = number("ability", "r, prediction against result", nice=True)
        methods = colours("method", list(METHODS), on_top=True)
        dots = charts.points(own[["season", "method", "ability", "n_clones"]], x, seasons, methods, size=60, opacity=1)
        layers = [charts.rule("x", 0), dots.also(yOffset=charts.side_by_side(methods))]
        height = 30 + 24 * own["season"].nunique()
        yield charts.layered(f"Past seasons: {clones} clones", layers, "Further right is better.", height=height)


def replay_listing(rows: pd.DataFrame) -> Block:
    summary = rows.groupby(["trait", "training", "clones", "method"]).apply(over_seasons).reset_index()
    summary = summary.astype({"n_seasons": int, "n_clones": int})
    caption = "Means over the seasons. Compare two methods only where they were tested on about as many clones."
    return Listing("replay", plain_counts(summary), caption=caption, title="The replay of past seasons, by trait")


def _sentences(clones: str, rows: pd.DataFrame) -> Iterator[str]:
    ours = rows[rows["method"] == MERIT_MODEL]
    found = over_seasons(ours)
    seasons = "1 season" if len(ours) == 1 else f"{len(ours)} seasons"
    figure = f"r = {found['ability']:.2f} ± {found['ability_se']:.2f} in {seasons}"
    if lower_limit(found) <= 0:
        yield f"{clones} were predicted no better than chance ({figure})."
        return
    yield f"{clones} were predicted with {figure}."
    for method, own in rows[rows["method"] != MERIT_MODEL].groupby("method"):
        both = own.merge(ours[["season", "n_clones"]])
        if len(both) == len(ours):
            yield f"On the same clones, {METHODS[method]} gave {over_seasons(both)['ability']:.2f}."
    if pd.notna(gain := found["gain_of_best_fifth"]):
        yield f"The 20 % that `merit` ranked best then gave {gain:+.3g} against the trial's mean, in the trait's unit."
    if not HONEST_SLOPES[0] <= found["slope"] <= HONEST_SLOPES[1]:
        yield f"The real differences were {found['slope']:.1f} times the predicted ones."
