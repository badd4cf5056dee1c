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
from breedhouse.reports.page import Block, Choice, Heading, Listing, Page, Tables, Text
from breedhouse.reports.replay import replay_blocks, replay_listing
from breedhouse.wording import first_few

SCHEMES = {
    "kfold": "random folds",
    "leave_cluster_out": "an unseen cluster",
    "leave_institute_out": "an unseen institute",
    "forward": "the latest season",
    "forward_new": "its new clones",
}


def build(tables: Tables) -> Iterator[Block]:
    summary, institutes = tables.read("cv_summary"), tables.read("cv_institutes")
    of_merit = summary[summary["model"] == MERIT_MODEL].rename(columns={"n_clones": "n_observations"})
    models = pd.concat([of_merit, tables.read("models", *MODEL, "n_observations").sort_values("model")], join="inner")
    if models.empty:
        return
    kfold, tested = institutes[institutes["scheme"] == "kfold"], tables.read("cv_predictions", scheme="kfold")
    kinds = models.groupby("trait")["model"].first()
    replay = tables.read("replay")
    options = {}
    for trait, kind in kinds.items():
        held_out = _of(tested, trait, kind)
        options[trait] = [
            *replay_blocks(trait, replay[replay["trait"] == trait]),
            Text(
                "In random folds, the plots of some clones are hidden from the model. Their predictive ability r is "
                "the correlation between the predictions and those plots. It is as a rule higher than in a new season."
            ),
            Text(verdict(trait, _of(kfold, trait, kind), held_out)),
            *_by_scheme(summary[summary["trait"] == trait]),
            *_distribution(trait, tables.read("observations", "institute", "value", trait=trait).dropna()),
            *_held_out(held_out),
        ]
    yield Choice("trait", options)
    if len(replay):
        yield Heading("The replay of past seasons")
        yield replay_listing(replay)
    chosen = summary[(summary["scheme"] == "kfold") & (summary["model"] == summary["trait"].map(kinds))]
    if len(summary):
        yield Heading("Cross-validation")
        if chosen["trait"].nunique() > 1:
            yield _all_traits(chosen)
        shown = ["n_folds", "n_distinct", "predictive_ability", "predictive_ability_sd", "predictive_ability_pooled"]
        rows = summary[["scheme", *MODEL, *shown, "accuracy", "bias"]].sort_values("scheme", key=_place, kind="stable")
        names = {name: name.replace("predictive_ability", "r").removeprefix("n_") for name in shown}
        yield Listing("cv_summary", rows.rename(columns=names), choose=["scheme"], title="Predictive ability, by trait")
        if len(held := summary[summary["refits_variances"].eq(False) & (summary["model"] != MERIT_MODEL)]):
            large = first_few(sorted(set(held["trait"] + " in " + held["training"])))
            yield Text(
                f"For {large}, random folds and clusters take the variances of the whole fit. "
                "`refit_variances = true` under `[validation]` estimates them in every fold."
            )
    if len(pooling := _own_and_joint(kfold)):
        yield Heading("Own data against joint data")
        caption = "r on the same clones, phenotypes and random folds."
        yield Listing("own_against_joint", pooling, caption=caption, title="What pooling gains, by trait")
    if len(recovered := tables.read("accuracy_recovered")):
        yield Heading("Other models against gblup")
        caption = "`recovered` is the share of `gblup`'s accuracy, and `model_size` the share of its predictors."
        rows = recovered.rename(columns=lambda name: name.replace("predictive_ability", "r"))
        yield Listing("accuracy_recovered", rows, caption=caption, title="Accuracy recovered, by trait")
    if len(blocks := tables.read("ld_block_summary")):
        yield Heading("LD blocks")
        yield Listing("ld_block_summary", blocks, title="LD blocks of each panel")


def _of(rows: pd.DataFrame, trait: str, kind: str) -> pd.DataFrame:
    return rows[(rows["trait"] == trait) & (rows["model"] == kind)]


def _place(schemes: pd.Series) -> pd.Series:
    return schemes.map(list(SCHEMES).index)


def _own_and_joint(kfold: pd.DataFrame) -> pd.DataFrame:
    key, is_own = ["trait", "model", "institute"], kfold["training"] == kfold["institute"]
    own, joint = (kfold.loc[rows, [*key, "predictive_ability"]] for rows in (is_own, ~is_own))
    both = own.merge(joint, on=key).set_axis([*key, "own_data", "joint_data"], axis=1)
    return both.assign(gain=both["joint_data"] - both["own_data"])


def _all_traits(summary: pd.DataFrame) -> Block:
    best_first = summary.sort_values("predictive_ability", ascending=False, kind="stable")
    y = category("trait", best_first["trait"], grid=True, tickBand="extent")
    trainings = colours("training", sorted(summary["training"]), "trained on", on_top=True)
    caption = "On random folds, with its 95 % interval. The further right, the more a trait's GEBVs can be trusted."
    return _abilities("Predictive ability of each trait", summary, y, trainings, caption, wide=True)


def _by_scheme(summary: pd.DataFrame) -> Iterator[Block]:
    summary = summary.sort_values("scheme", key=_place, kind="stable")
    summary = summary.assign(hidden=summary["scheme"].map(SCHEMES))
    models = colours("model", sorted(summary["model"]), on_top=True)
    reach = summary[["ci_low", "predictive_ability", "ci_high"]]
    domain = [min(0, reach.min().min()), max(0.1, reach.max().max())]
    caption = (
        "With its 95 % interval, by what was hidden from the model. In the latest season, clones that were grown "
        "before are predicted with the help of their earlier plots."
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
    height = len(y["scale"]["domain"]) * (14 + 8 * len(colour["scale"]["domain"]))
    return charts.layered(title, layers, caption, wide=wide, height=height)


def _distribution(trait: str, plots: pd.DataFrame) -> Iterator[Block]:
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
        "x": number("from", trait, axis={"grid": False}, nice=False),
        "x2": {"field": "to"},
        "y": number("percent", "% of plots"),
        "y2": {"datum": 0},
        "color": colours("institute", rows["institute"], on_top=True),
    }
    bars = Layer(rows, {"type": "rect", "opacity": 0.55}, encoding)
    yield charts.layered("The plot values", [bars], "Of all clones, genotyped or not.", height=235)


def _held_out(tested: pd.DataFrame) -> Iterator[Block]:
    if tested.empty:
        return
    training = tested["training"].value_counts().sort_index().idxmax()
    rows = tested.loc[tested["training"] == training, ["clone", "institute", "gebv", "phenotype"]]
    yield charts.scatter(
        "Predicted against observed",
        rows,
        number("gebv", "GEBV without the clone's plots"),
        number("phenotype", "adjusted mean of its plots"),
        colours("institute", sorted(rows["institute"].unique())),
        f"Each clone when its random fold was hidden from `{tested['model'].iloc[0]}` on {training}. "
        "Unbiased GEBVs follow the line.",
        under=[charts.diagonal(rows["gebv"])],
    )


TABLES = ("models", "observations", "cv_summary", "cv_institutes", "cv_predictions", "accuracy_recovered")
PAGE = Page("trust", "How far to trust", 22, (*TABLES, "replay", "ld_block_summary"), build, section="trust")
