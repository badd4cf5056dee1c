"""Every trial, worst first, and how trials and clones interact."""

from collections.abc import Collection, Iterator

import numpy as np
import pandas as pd

from breedhouse.reports import charts, fields
from breedhouse.reports.chart import Chart
from breedhouse.reports.page import (
    Block,
    Choice,
    Heading,
    Listing,
    Page,
    Tables,
    Text,
    Tiles,
    ordered_traits,
)
from breedhouse.trials.analysis.stage_one import TRIAL

CHOOSE = ["institute", "trait"]
WORST_FIRST = ("suspect", "no signal", "weak", "not judged", "sound")
MAIN_TRAITS = 2
MAX_TRAITS = 8
MAX_LINKED = 40


def build(tables: Tables) -> Iterator[Block]:
    analyses = tables.read("trial_analysis")
    if analyses.empty:
        return
    yield Text(
        "Each trait is analysed separately in each trial. In a sound trial, the clones show real differences: the "
        "heritability is high enough to select on. Click a trial's name to see its field, entries and outliers."
    )
    health = set(tables.distinct("traits", "trait", is_health=True)["trait"])
    trials = worst_first(analyses, _by_quantity(tables), health)
    yield Tiles(
        {
            "trials": len(trials),
            "not sound": int((~trials["verdict"].isin(["sound", "not judged"])).sum()),
            "median heritability": f"{analyses['h2'].median():.2f}" if analyses["h2"].notna().any() else "none",
            "outliers": int(analyses["n_outliers"].sum()),
        }
    )
    caption = "The verdict is the worst among the trial's two main traits and any suspect trait."
    yield Listing("all_trials", trials, caption=caption, title="All trials, worst first")
    if len(apart := analyses[analyses["linked_group"] > 1]):
        yield Text(
            "These trials share no clone with the others, so their entries can be compared only through markers.",
            caution=True,
        )
        rows = apart[["trial", "trait", "institute", "season", "location", "n_clones"]]
        yield Listing("disconnected_trials", rows, title="Trials without shared clones")
    yield from _by_trait(tables, analyses)
    yield from _interaction(tables, analyses)
    yield from fields.trial_data(tables, analyses)


def _by_quantity(tables: Tables) -> list[str]:
    """The traits in order, but each beside the first of its quantity: one institute may have only the second yield."""
    traits = tables.read("traits", "trait", "quantity").set_index("trait").loc[ordered_traits(tables)].reset_index()
    places = traits["quantity"].fillna(traits["trait"]).factorize()[0]
    return traits["trait"].iloc[np.argsort(places, kind="stable")].tolist()


def worst_first(analyses: pd.DataFrame, order: list[str], health: Collection[str]) -> pd.DataFrame:
    """A row per trial, with the worst verdict of its main traits: the first in `order` that could be judged there.

    A disease counts only where nothing else does, and a suspect trait always.
    """
    is_judged = analyses["verdict"] != "not judged"
    rows = analyses.assign(
        place=analyses["trait"].map({trait: at for at, trait in enumerate(order)}),
        tier=np.select([~is_judged, analyses["trait"].isin(health)], [2, 1], 0),
        severity=analyses["verdict"].map(WORST_FIRST.index, na_action="ignore"),
        is_unsound=is_judged & (analyses["verdict"] != "sound"),
    ).sort_values(["tier", "place"])
    by_trial = rows.groupby(TRIAL)
    is_main = (by_trial.cumcount() < MAIN_TRAITS) & (rows["tier"] == by_trial["tier"].transform("min"))
    worst = rows[is_main | (rows["verdict"] == "suspect")].sort_values(["severity", "h2"]).drop_duplicates(TRIAL)
    totals = by_trial.agg(
        n_traits_not_sound=("is_unsound", "sum"), n_plots=("n_plots", "max"), n_outliers=("n_outliers", "sum")
    )
    shown = worst[["trial", "verdict", "trait", "h2", "institute", "season", "location", "stage"]]
    return shown.join(totals, on=TRIAL).assign(message=worst["message"])


def _by_trait(tables: Tables, analyses: pd.DataFrame) -> Iterator[Block]:
    yield Heading("By trait")
    shown = ["verdict", "h2", "mean", "cv_residual", "n_plots", "n_clones", "n_outliers", "design", "terms"]
    shown += ["n_linking_clones", *(["covariate"] if analyses["covariate"].notna().any() else [])]
    newest = analyses.sort_values([*CHOOSE, "season"], ascending=[True, True, False], kind="stable")
    with_surface = (newest["terms"] + " + surface").str.removeprefix(" + ")
    newest["terms"] = with_surface.where(newest["is_spatial"].eq(True), newest["terms"])
    rows = newest[[*CHOOSE, "trial", "season", "location", *shown]].rename(columns={"terms": "adjusted_for"})
    yield Listing("trials", rows, CHOOSE, title="Each trial's analysis")
    columns = ["clone", "trait", "value", "scaled_residual", "trial", "plot", "row", "col"]
    columns += ["institute", "season", "location", "file", "line"]
    if len(outliers := tables.read("trial_outliers", *columns)):
        caption = (
            "These plots are left out of the clones' values. Check each in the field book. To keep one that is "
            "correct, list it under `[trial_analysis.keep]`."
        )
        outliers = outliers.sort_values("scaled_residual", key=abs, ascending=False, kind="stable")
        yield Listing("outliers", outliers, caption=caption, title="Outliers of all trials and traits")


def _interaction(tables: Tables, analyses: pd.DataFrame) -> Iterator[Block]:
    variances = tables.read("gxe_variance")
    if variances.empty:
        return
    yield Heading("Clones across trials")
    caption = "The genetic correlation says how well two trials agree. If it is low, a clone needs more trials."
    variances = variances[list(dict.fromkeys(["trait", "institute", "genetic_correlation", *variances]))]
    yield Listing("gxe_variance", variances, caption=caption, title="Clone × trial variance of each trait")
    stability = tables.read("stability")
    most_tried = variances.sort_values("n_trials", ascending=False, kind="stable")["trait"].unique()
    options: dict[str, dict[str, list[Block]]] = {}
    for trait in ordered_traits(tables, most_tried)[:MAX_TRAITS]:
        for institute in variances.loc[variances["trait"] == trait, "institute"]:
            own = {"institute": institute, "trait": trait}
            trials, clones = (rows.merge(pd.DataFrame([own])) for rows in (analyses, stability))
            links = _links(trials, tables.read("trial_links", **own))
            options.setdefault(institute, {})[trait] = [links, *_stability(clones)]
    yield Choice("institute", {institute: [Choice("trait", own)] for institute, own in sorted(options.items())})
    caption = (
        "A response above 1 means that the clone gains more than others in a good field. An instability of 1 is "
        "average."
    )
    ordered = stability.sort_values([*CHOOSE, "n_trials"], ascending=[True, True, False], kind="stable")
    ordered = ordered.rename(columns={"effect": "difference_from_average", "slope": "response_to_good_fields"})
    yield Listing("stability", ordered, CHOOSE, caption, title="Stability of each clone")


def _links(trials: pd.DataFrame, links: pd.DataFrame) -> Chart:
    def label(rows: pd.DataFrame, side: str = "") -> pd.Series:
        return (rows[f"{side}season"] + " · " + rows[f"{side}trial"] + " · " + rows[f"{side}location"]).str.rstrip(" ·")

    names = label(trials.tail(MAX_LINKED))
    cells = pd.DataFrame({"one": label(links), "other": label(links, "other_"), "shared_clones": links["n_shared"]})
    cells = pd.concat([cells, cells.rename(columns={"one": "other", "other": "one"})]).drop_duplicates()
    cells = cells[cells["one"].isin(names) & cells["other"].isin(names)]
    return charts.heat_map(
        "Clones that two trials share",
        cells,
        charts.category("other", names, labels=False),
        charts.category("one", names),
        charts.shading("shared_clones", 0, max(cells["shared_clones"], default=1), "clones"),
        "Darker cells have more shared clones. The columns are the same trials as the rows, in the same order."
        + (f" These are the latest {MAX_LINKED} trials." if len(trials) > MAX_LINKED else ""),
        wide=len(names) > MAX_LINKED / 2,
        least_width=440,
    )


def _stability(clones: pd.DataFrame) -> Iterator[Chart]:
    if len(clones):
        yield charts.scatter(
            "Stability",
            clones[["clone", "effect", "instability", "n_trials"]],
            charts.number("effect", "difference from the average clone"),
            charts.number("instability", "instability"),
            caption="Each dot is a clone with enough trials. Lower is more stable.",
            under=[charts.rule("y", 1)],
            most=1000,
        )


TABLES = ("trial_analysis", "trial_outliers", "trial_links", "gxe_variance", "stability", "index_terms", *fields.TABLES)
PAGE = Page("trials", "Trials", 18, TABLES, build, section="trials")
