"""How far the breeding values can be trusted."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from breedhouse.prediction.options import MERIT_MODEL
from breedhouse.prediction.protocol import MODEL
from breedhouse.prediction.validation.verdict import verdict
from breedhouse.reports import charts
from breedhouse.reports.charts import Encoding, Layer, category, colours, number
from breedhouse.reports.page import Block, Choice, Heading, Listing, Page, Tables, Text, ordered_traits
from breedhouse.reports.quantities import trait_units
from breedhouse.reports.replay import replay_blocks

SCHEMES = {
    "kfold": "random clones",
    "leave_cluster_out": "a genetic cluster",
    "leave_institute_out": "an institute",
    "forward": "the last season",
    "forward_new": "its new clones",
}
"""What each scheme hides from the model."""
MOST_CHARTED_TRAITS = 12


def build(tables: Tables) -> Iterator[Block]:
    summary = tables.read("cv_summary").sort_values("scheme", key=_place, kind="stable")
    summary["hidden"] = summary["scheme"].map(SCHEMES)
    of_merit = summary[summary["model"] == MERIT_MODEL]
    models = pd.concat([of_merit[MODEL], tables.read("models", *MODEL).sort_values("model")])
    if models.empty:
        return
    yield Text(
        "To test a model, some plots are hidden from it. The model predicts them, and the predictions are compared "
        "with the real results. `merit` is the model behind the ranks of this report."
    )
    kinds = models.groupby("trait")["model"].first()
    kfold = tables.read("cv_institutes", scheme="kfold")
    tested = tables.read("cv_predictions", scheme="kfold")
    replay, units = tables.read("replay"), trait_units(tables)
    options = {}
    for trait, kind in kinds.items():
        options[trait] = [
            *replay_blocks(replay[replay["trait"] == trait], units.get(trait)),
            *_cross_validation(summary[summary["trait"] == trait], _of(kfold, trait, kind), _of(tested, trait, kind)),
            *_distribution(tables.read("observations", "institute", "value", trait=trait).dropna(), units.get(trait)),
            *_every_test(summary[summary["trait"] == trait]),
        ]
    yield Choice("trait", options)
    chosen = summary[(summary["scheme"] == "kfold") & (summary["model"] == summary["trait"].map(kinds))]
    if chosen["trait"].nunique() > 1:
        yield Heading("The traits side by side")
        yield _all_traits(chosen, ordered_traits(tables, chosen["trait"]))
    if len(pooling := _own_and_joint(kfold)):
        yield Heading("Do the other institutes' data help?")
        caption = (
            "The predictive ability for the same hidden clones: with the institute's own data only, and with the data "
            "of all institutes."
        )
        yield Listing("own_against_joint", pooling, ["trait"], caption, title="Own data and joint data")
    if len(recovered := tables.read("accuracy_recovered")):
        yield Heading("Other models compared with GBLUP")
        caption = "On the same hidden clones. A relative accuracy or size of 1 is equal to that of GBLUP."
        names = {"predictive_ability_gblup": "GBLUP's predictive ability", "recovered": "relative_accuracy"}
        rows = recovered.rename(columns=names | {"model_size": "relative_size"})
        yield Listing("accuracy_recovered", rows, ["trait"], caption, title="Each model and GBLUP")
    if len(blocks := tables.read("ld_block_summary")):
        caption = "The model `haplotype` uses these blocks of linked markers instead of single markers."
        names = {"mean_markers": "markers_per_block", "mean_kb": "mean length (kb)", "max_kb": "longest (kb)"}
        yield Listing("ld_block_summary", blocks.rename(columns=names), caption=caption, title="LD blocks")


def _cross_validation(summary: pd.DataFrame, kfold: pd.DataFrame, held_out: pd.DataFrame) -> Iterator[Block]:
    yield Heading("Test on hidden clones")
    yield Text(
        "In this cross-validation, all plots of some random clones are hidden. Their relatives in the same trials "
        "are not hidden, so the predictive ability r is usually higher here than in a new season."
    )
    yield Text(verdict(kfold, held_out))
    yield from _by_scheme(summary)
    yield from _held_out(held_out)


def _every_test(summary: pd.DataFrame) -> Iterator[Block]:
    if summary.empty:
        return
    shown = ["model", "training", "predictive_ability", "ci_low", "ci_high", "accuracy", "bias", "n_distinct"]
    caption = ""
    if (summary["refits_variances"].eq(False) & (summary["model"] != MERIT_MODEL)).any():
        caption = (
            "To save time, some tests use the variances of the whole fit. To estimate them again in every test, set "
            "`refit_variances = true` under `[validation]`."
        )
    rows = summary[["hidden", *shown]].rename(columns={"n_distinct": "clones_tested"})
    yield Listing("cv_summary", rows, ["hidden"], caption, title="Each model on hidden plots")


def _of(rows: pd.DataFrame, trait: str, kind: str) -> pd.DataFrame:
    return rows[(rows["trait"] == trait) & (rows["model"] == kind)]


def _place(schemes: pd.Series) -> pd.Series:
    return schemes.map(list(SCHEMES).index)


def _own_and_joint(kfold: pd.DataFrame) -> pd.DataFrame:
    key, is_own = ["trait", "model", "institute"], kfold["training"] == kfold["institute"]
    own, joint = (kfold.loc[rows, [*key, "predictive_ability"]] for rows in (is_own, ~is_own))
    both = own.merge(joint, on=key).set_axis([*key, "own_data", "joint_data"], axis=1)
    return both.assign(gain=both["joint_data"] - both["own_data"])


def _all_traits(summary: pd.DataFrame, traits: list[str]) -> Block:
    summary = summary[summary["trait"].isin(traits[:MOST_CHARTED_TRAITS])]
    y = category("trait", traits[:MOST_CHARTED_TRAITS], grid=True, tickBand="extent", style="wrapped")
    trainings = colours("training", sorted(summary["training"]), "training set", on_top=True)
    caption = "For random hidden clones, with 95 % intervals. Further right is better."
    if len(traits) > MOST_CHARTED_TRAITS:
        caption += f" These are the first {MOST_CHARTED_TRAITS} of {len(traits)} traits. The menu above has all."
    return _abilities("Predictive ability of each trait", summary, y, trainings, caption, wide=True)


def _by_scheme(summary: pd.DataFrame) -> Iterator[Block]:
    models = colours("model", sorted(summary["model"]), on_top=True)
    reach = summary[["ci_low", "predictive_ability", "ci_high"]]
    domain = [min(0, reach.min().min()), max(0.1, reach.max().max())]
    caption = (
        "Each row names what was hidden, and each line is a 95 % interval. When the last season is hidden, the model "
        "still knows the earlier plots of its clones."
    )
    for training, own in summary.groupby("training"):
        y = category("hidden", own["hidden"], grid=True, tickBand="extent")
        yield _abilities(f"Predictive ability when trained on {training}", own, y, models, caption, domain=domain)
        caption = ""


def _abilities(
    title: str, summary: pd.DataFrame, y: Encoding, colour: Encoding, caption: str, wide: bool = False, **scale: Any
) -> Block:
    rows = summary[[y["field"], "model", "training", "predictive_ability", "ci_low", "ci_high"]]
    x = number("predictive_ability", "predictive ability", nice=True, **scale)
    dots = charts.points(rows.dropna(subset="predictive_ability"), x, y, colour, size=45, opacity=1)
    layers = [
        charts.rule("x", 0),
        *charts.intervals(dots.also(yOffset=charts.side_by_side(colour)), "x", "ci_low", "ci_high"),
    ]
    height = len(y["scale"]["domain"]) * max(34, 14 + 8 * len(colour["scale"]["domain"]))
    return charts.layered(title, layers, caption, wide=wide, height=height)


def _distribution(plots: pd.DataFrame, unit: str | None) -> Iterator[Block]:
    if plots.empty:
        return
    low, high = plots["value"].min(), plots["value"].max()
    is_score = high - low <= 30 and (plots["value"] % 1 == 0).mean() > 0.3
    edges = np.arange(np.floor(low) - 0.5, np.ceil(high) + 1) if is_score else np.linspace(low, high, 41)
    parts = []
    for institute, own in plots.groupby("institute"):
        bins = charts.binned(own["value"], edges)
        parts.append(bins.assign(percent=100 * bins["count"] / len(own), institute=f"{institute}, {len(own):,} plots"))
    rows = pd.concat(parts)
    encoding = {
        "x": number("from", f"plot value ({unit})" if unit else "plot value", axis={"grid": False}, nice=False),
        "x2": {"field": "to"},
        "y": number("percent", "% of plots"),
        "y2": {"datum": 0},
        "color": colours("institute", rows["institute"], on_top=True),
    }
    bars = Layer(rows, {"type": "rect", "opacity": 0.55}, encoding)
    yield charts.layered("The plot values", [bars], "All plots of this trait, in all seasons.", height=235)


def _held_out(tested: pd.DataFrame) -> Iterator[Block]:
    if tested.empty:
        return
    training = tested["training"].value_counts().sort_index().idxmax()
    rows = tested.loc[tested["training"] == training, ["clone", "institute", "gebv", "phenotype"]]
    values = ["gebv", "phenotype"]
    rows[values] -= rows.groupby("institute")[values].transform("mean")
    rows = rows.rename(columns={"gebv": "prediction", "phenotype": "result"})
    yield charts.scatter(
        "Predictions and results",
        rows,
        number("prediction", "prediction while hidden"),
        number("result", "result in its plots"),
        colours("institute", sorted(rows["institute"].unique())),
        f"Each dot is a clone, as a difference from its institute's mean. The model is `{tested['model'].iloc[0]}`, "
        f"trained on "
        f"{training}. If the predictions have the right size, the dots scatter around the line.",
        under=[charts.diagonal(rows["prediction"])],
    )


TABLES = ("models", "observations", "cv_summary", "cv_institutes", "cv_predictions", "accuracy_recovered")
PAGE = Page(
    "trust", "How far to trust", 22, (*TABLES, "replay", "ld_block_summary", "index_terms"), build, section="trust"
)
