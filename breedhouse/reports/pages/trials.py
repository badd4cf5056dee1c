"""Each trial's quality, its field, and how trials and clones interact."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from breedhouse.reports.field_map import LEGEND, field_map
from breedhouse.reports.figures import GREY, colour, picture
from breedhouse.reports.page import Block, Choice, Heading, Listing, Page, Tables, Text, Tiles, plain_counts
from breedhouse.trials.analysis.stage_one import TRIAL

CHOOSE = ["institute", "trait"]
MAX_MAPS = 300
MAX_TRAITS = 8


def build(tables: Tables) -> Iterator[Block]:
    trials = tables.read("trial_analysis")
    if trials.empty:
        return
    yield Text(
        "Each trait is analysed in each trial on its own. `h2` is the share of the differences between clone means "
        "that is genetic. The models use the adjusted means, and trust each as far as its trial's error allows."
    )
    yield Tiles(
        {
            "trials": trials.groupby(TRIAL).ngroups,
            "median heritability": f"{trials['h2'].median():.2f}" if trials["h2"].notna().any() else "none",
            "outliers": int(trials["n_outliers"].sum()),
            "analyses": len(trials),
            "not sound": int((trials["verdict"] != "sound").sum()),
            "with a surface": int(trials["is_spatial"].sum()),
        }
    )
    shown = ["verdict", "design", "terms", "n_plots", "n_clones", "n_outliers", "mean", "h2", "cv_residual"]
    shown += ["n_linking_clones", *(["covariate"] if trials["covariate"].notna().any() else [])]
    newest = trials.sort_values([*CHOOSE, "season"], ascending=[True, True, False], kind="stable")
    with_surface = (newest["terms"] + " + surface").str.removeprefix(" + ")
    newest["terms"] = with_surface.where(newest["is_spatial"].eq(True), newest["terms"])
    yield Listing("trials", plain_counts(newest[[*TRIAL, "trait", *shown]]), CHOOSE)
    if len(weak := newest.dropna(subset="message")):
        yield Heading("Trials to look at")
        yield Listing("weak_trials", plain_counts(weak[[*TRIAL[:3], "trait", "n_plots", "verdict", "message"]]), CHOOSE)
    if len(apart := newest[newest["linked_group"] > 1]):
        yield Text("No clone links these trials to the rest, so only markers compare their entries.", caution=True)
        yield Listing("disconnected_trials", plain_counts(apart[[*TRIAL, "trait", "n_clones", "linked_group"]]))
    yield from _fields(tables, trials)
    yield from _interaction(tables, trials)


def _fields(tables: Tables, trials: pd.DataFrame) -> Iterator[Block]:
    fitted = trials.dropna(subset="var_residual").sort_values("season", ascending=False, kind="stable").head(MAX_MAPS)
    plots = tables.read("plot_residuals", season=fitted["season"].unique().tolist() or [""])
    by_trial, maps = plots.groupby([*TRIAL, "trait"]), dict[str, list[Block]]()
    for *key, trait, variance in fitted[[*TRIAL, "trait", "var_residual"]].to_numpy():
        if drawn := field_map(by_trial.get_group((*key, trait)), trait, np.sqrt(variance)):
            maps.setdefault(" · ".join(filter(None, key)), []).append(drawn)
    if maps:
        yield Heading("The field")
        yield Text(LEGEND + (f" Only the latest {MAX_MAPS} analyses are drawn." if len(fitted) == MAX_MAPS else ""))
        yield Choice("trial", maps)
    columns = ["institute", "season", "trial", "trait", "clone", "rep", "value", "scaled_residual", "file", "line"]
    if len(outliers := tables.read("trial_outliers", *columns)):
        yield Heading("Outliers")
        caption = (
            "Left out of the trial's analysis, `merit` and `two_stage`. Check each against the field book, and name "
            "those that are right under `[trial_analysis.keep]`."
        )
        yield Listing("outliers", outliers.sort_values("scaled_residual", key=abs, ascending=False), caption=caption)


def _interaction(tables: Tables, trials: pd.DataFrame) -> Iterator[Block]:
    variances, stability = tables.read("gxe_variance"), tables.read("stability")
    if variances.empty:
        return
    yield Heading("Clones across trials")
    caption = "`genetic_correlation` is between two trials: the lower it is, the more trials a clone needs."
    yield Listing("gxe_variance", plain_counts(variances), caption=caption)
    links, options = tables.read("trial_links"), {}
    for institute, trait in variances.nlargest(MAX_TRAITS, "n_trials").sort_index()[CHOOSE].to_numpy():
        own, linked, clones = (
            rows[(rows["institute"] == institute) & (rows["trait"] == trait)] for rows in (trials, links, stability)
        )
        caption = "Left: the clones that each two trials share. Right: each clone in enough trials; low is steady."
        draw = partial(_links_and_stability, own, linked, clones, trait)
        options[f"{institute} · {trait}"] = [picture(draw, caption, size=(10.8, 4.2), ncols=2)]
    yield Choice("institute and trait", options)
    caption = "A `slope` above 1 gains more than others in a good field. An `instability` of 1 is ordinary."
    ordered = stability.sort_values([*CHOOSE, "n_trials"], ascending=[True, True, False], kind="stable")
    yield Listing("stability", plain_counts(ordered), CHOOSE, caption)


def _links_and_stability(
    trials: pd.DataFrame, links: pd.DataFrame, clones: pd.DataFrame, trait: str, axes: Any
) -> None:
    names = pd.MultiIndex.from_frame(trials[TRIAL[1:]])
    ends = (pd.MultiIndex.from_frame(links[[side + name for name in TRIAL[1:]]]) for side in ("", "other_"))
    shared = np.full((len(names), len(names)), np.nan)
    shared[tuple(names.get_indexer(end) for end in ends)] = links["n_shared"]
    shown = axes[0].imshow(np.fmax(shared, shared.T), cmap="YlGn", vmin=0, interpolation="nearest")
    axes[0].figure.colorbar(shown, ax=axes[0], label="shared clones", shrink=0.8)
    seasons, first = np.unique(trials["season"].to_numpy(str), return_index=True)
    is_apart = np.diff(first, prepend=-len(names)) >= len(names) / 25
    axes[0].set_xticks(first[is_apart], seasons[is_apart], rotation=90)
    axes[0].set_yticks(first[is_apart], seasons[is_apart])
    axes[0].set_title("trials, by season")
    axes[1].axhline(1, color=GREY, lw=0.8)
    axes[1].scatter(clones["effect"], clones["instability"], 12, color=colour(0), alpha=0.5, linewidths=0)
    axes[1].set(title="stability", xlabel=f"{trait}, as a difference from the average clone", ylabel="instability")


TABLES = ("trial_analysis", "plot_residuals", "trial_outliers", "trial_links", "gxe_variance", "stability")
PAGE = Page("trials", "Trials", 18, TABLES, build)
