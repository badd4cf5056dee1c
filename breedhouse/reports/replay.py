"""The replay of past seasons, in sentences and a chart."""

from collections.abc import Iterator

import pandas as pd

from breedhouse.prediction.options import MERIT_MODEL
from breedhouse.prediction.validation.replay import OWN_MEAN, lower_limit, over_seasons
from breedhouse.reports import charts
from breedhouse.reports.charts import category, colours, number
from breedhouse.reports.page import Block, Heading, Listing, Text
from breedhouse.reports.quantities import quantity
from breedhouse.trials.seasons import season_order

CLONES = {"retested": "Clones with earlier plots", "new": "New clones without earlier plots"}
METHODS = {MERIT_MODEL: "`merit`", "gblup": "GBLUP", OWN_MEAN: "the clone's own earlier mean"}
USUAL_SLOPES = 0.7, 1.4


def replay_blocks(rows: pd.DataFrame, unit: str | None) -> Iterator[Block]:
    """From one trait's rows of `replay`. The sentences and charts are of the training set with most tested clones."""
    if rows.empty:
        return
    groups = rows.groupby(["training", "clones", "method"])
    summary = pd.DataFrame({key: over_seasons(own) for key, own in groups}).T.rename_axis(groups.keys)
    training = rows.groupby("training")["n_clones"].sum().idxmax()
    rows = rows[rows["training"] == training]
    yield Heading("Test on past seasons")
    yield Text(
        f"In this replay, each past season was predicted from the seasons before it (training set: {training}). The "
        "predictive ability r is the correlation between the predictions and the results of that season. 0 is no "
        "better than chance, and 1 is perfect."
    )
    kinds = {name: own for name in CLONES if len(own := rows[rows["clones"] == name])}
    for name, own in kinds.items():
        if (own["method"] == MERIT_MODEL).any():
            yield Text(" ".join(_sentences(CLONES[name], own, summary.loc[training].loc[name], unit)))
    for name, own in kinds.items():
        yield _chart(CLONES[name], own)
    yield _listing(summary.reset_index())


def _chart(title: str, rows: pd.DataFrame) -> Block:
    seasons = category("season", sorted(rows["season"].unique(), key=season_order), grid=True, tickBand="extent")
    x = number("ability", "predictive ability", nice=True)
    methods = colours("method", list(METHODS), on_top=True)
    dots = charts.points(rows[["season", "method", "ability", "n_clones"]], x, seasons, methods, size=60, opacity=1)
    layers = [charts.rule("x", 0), dots.also(yOffset=charts.side_by_side(methods))]
    return charts.layered(title, layers, "Further right is better.", height=30 + 24 * rows["season"].nunique())


def _listing(summary: pd.DataFrame) -> Block:
    names = {"clones": "kind_of_clone", "ability": "predictive_ability", "gain_of_best_fifth": "gain of the best 20 %"}
    shown = ["training", "clones", "method", "ability", "ability_se", "gain_of_best_fifth", "slope"]
    rows = summary[shown].join(summary[["n_seasons", "n_clones"]].astype(int)).rename(columns=names)
    caption = "Means over the seasons. Compare two methods only if they were tested on a similar number of clones."
    return Listing("replay", rows, caption=caption, title="Each method in past seasons")


def _sentences(clones: str, rows: pd.DataFrame, summary: pd.DataFrame, unit: str | None) -> Iterator[str]:
    """`summary` has `over_seasons` of the rows, by method."""
    found = summary.loc[MERIT_MODEL]
    seasons = "1 season" if found["n_seasons"] == 1 else f"{found['n_seasons']:.0f} seasons"
    figure = f"r = {found['ability']:.2f} ± {found['ability_se']:.2f}, in {seasons}"
    if lower_limit(found) <= 0:
        yield f"{clones} were predicted no better than chance ({figure})."
        return
    yield f"{clones} were predicted with {figure}."
    sizes = rows.pivot(index="season", columns="method", values="n_clones")
    others = [method for method in sizes if method != MERIT_MODEL and (sizes[method] == sizes[MERIT_MODEL]).all()]
    if others:
        gave = " and ".join(f"{METHODS[method]} gave {summary.at[method, 'ability']:.2f}" for method in others)
        yield f"On the same clones, {gave}."
    if pd.notna(gain := found["gain_of_best_fifth"]):
        side = "above" if gain >= 0 else "below"
        yield f"The 20 % with the best predictions were then {quantity(abs(gain), unit)} {side} their trial's mean."
    if not USUAL_SLOPES[0] <= found["slope"] <= USUAL_SLOPES[1]:
        yield f"The real differences between clones were {found['slope']:.1f} times as large as the predicted ones."
