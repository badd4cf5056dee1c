"""How far the breeding values can be trusted."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from breedhouse.prediction.options import MERIT_MODEL
from breedhouse.prediction.protocol import MODEL
from breedhouse.reports.figures import GREY, colour, picture
from breedhouse.reports.page import Block, Choice, Heading, Listing, Page, Tables, Text, pictured_traits
from breedhouse.validation.verdict import verdict
from breedhouse.wording import first_few

SCHEMES = {
    "kfold": "random folds",
    "leave_cluster_out": "an unseen cluster",
    "leave_institute_out": "an unseen institute",
    "forward": "the latest season",
    "forward_new": "its new clones",
}
MAX_PANELS = 4


def build(tables: Tables) -> Iterator[Block]:
    summary, institutes = tables.read("cv_summary"), tables.read("cv_institutes")
    of_merit = summary[summary["model"] == MERIT_MODEL].rename(columns={"n_clones": "n_observations"})
    models = pd.concat([of_merit, tables.read("models", *MODEL, "n_observations").sort_values("model")], join="inner")
    if models.empty:
        return
    kfold, tested = institutes[institutes["scheme"] == "kfold"], tables.read("cv_predictions", scheme="kfold")
    kinds = models.groupby("trait")["model"].first()
    for trait, kind in kinds.items():
        yield Text(verdict(trait, _of(kfold, trait, kind), _of(tested, trait, kind)))
    yield Text(
        "r is the predictive ability: the correlation between the GEBVs of clones whose plots were hidden from the "
        "model and the means of those plots. A clone with plots of its own is known better than that."
    )
    options = {
        trait: list(_pictures(tables, trait, summary[summary["trait"] == trait], _of(tested, trait, kinds[trait])))
        for trait in pictured_traits(models)
    }
    yield Choice("trait", options)
    if len(summary):
        yield Heading("Cross-validation")
        shown = ["n_folds", "n_distinct", "predictive_ability", "predictive_ability_sd", "predictive_ability_pooled"]
        rows = summary[["scheme", *MODEL, *shown, "accuracy", "bias"]].sort_values("scheme", key=_place, kind="stable")
        names = {name: name.replace("predictive_ability", "r").removeprefix("n_") for name in shown}
        yield Listing("cv_summary", rows.rename(columns=names), choose=["scheme"])
        if len(held := summary[summary["refits_variances"].eq(False)]):
            large = first_few(sorted(set(held["trait"] + " in " + held["training"])))
            yield Text(
                f"For {large}, random folds and clusters take the variances of the whole fit. "
                "`refit_variances = true` under `[validation]` estimates them in every fold."
            )
    if len(pooling := _own_and_joint(kfold)):
        yield Heading("Own data against joint data")
        yield Listing("own_against_joint", pooling, caption="r on the same clones, phenotypes and random folds.")
    if len(recovered := tables.read("accuracy_recovered")):
        yield Heading("Other models against gblup")
        caption = "`recovered` is the share of `gblup`'s accuracy, and `model_size` the share of its predictors."
        yield Listing(
            "accuracy_recovered", recovered.rename(columns=lambda n: n.replace("predictive_ability", "r")), (), caption
        )
    if len(blocks := tables.read("ld_block_summary")):
        yield Heading("LD blocks")
        yield Listing("ld_block_summary", blocks)


def _of(rows: pd.DataFrame, trait: str, kind: str) -> pd.DataFrame:
    return rows[(rows["trait"] == trait) & (rows["model"] == kind)]


def _place(schemes: pd.Series) -> pd.Series:
    return schemes.map(list(SCHEMES).index)


def _own_and_joint(kfold: pd.DataFrame) -> pd.DataFrame:
    key, is_own = ["trait", "model", "institute"], kfold["training"] == kfold["institute"]
    own, joint = (kfold.loc[rows, [*key, "predictive_ability"]] for rows in (is_own, ~is_own))
    both = own.merge(joint, on=key).set_axis([*key, "own_data", "joint_data"], axis=1)
    return both.assign(gain=both["joint_data"] - both["own_data"])


def _pictures(tables: Tables, trait: str, summary: pd.DataFrame, tested: pd.DataFrame) -> Iterator[Block]:
    if len(summary):
        n_trainings = summary["training"].nunique()
        yield picture(
            partial(_abilities, summary=summary),
            "Predictive ability with its 95 % interval, by what was hidden from the model. In the latest season, "
            "clones that were grown before are predicted with the help of their earlier plots.",
            size=(10.8, 2.9 * -(-n_trainings // MAX_PANELS)),
            nrows=-(-n_trainings // MAX_PANELS),
            ncols=min(n_trainings, MAX_PANELS),
            sharex=True,
            sharey=True,
            squeeze=False,
        )
    plots = tables.read("observations", "institute", "value", trait=trait).dropna()
    yield picture(partial(_distribution, plots=plots, trait=trait), "The plot values, of genotyped clones or not.")
    if len(tested):
        training = tested["training"].value_counts().sort_index().idxmax()
        yield picture(
            partial(_held_out, tested=tested[tested["training"] == training]),
            f"Each clone when its random fold was hidden from `{tested['model'].iloc[0]}` on {training}. "
            "Unbiased GEBVs follow the line.",
        )


def _abilities(grid: Any, summary: pd.DataFrame) -> None:
    schemes, kinds = [s for s in SCHEMES if s in set(summary["scheme"])], sorted(set(summary["model"]))
    handles = {}
    for axes, (training, own) in zip(grid.flat, summary.groupby("training"), strict=False):
        axes.axvline(0, color=GREY, lw=1)
        for kind, rows in own.groupby("model"):
            index = kinds.index(kind)
            y = rows["scheme"].map(schemes.index) + 0.7 / len(kinds) * (index - (len(kinds) - 1) / 2)
            axes.hlines(y, rows["ci_low"], rows["ci_high"], color=colour(index), lw=1.2)
            [handles[kind]] = axes.plot(rows["predictive_ability"], y, "o", ms=4.5, color=colour(index))
        axes.set(title=f"trained on {training}", xlabel="predictive ability", ylim=(len(schemes) - 0.5, -0.5))
        axes.set_yticks(range(len(schemes)), [SCHEMES[scheme] for scheme in schemes])
        axes.grid(axis="x")
    for axes in grid.flat[summary["training"].nunique() :]:
        axes.set_visible(False)
    grid[0, 0].figure.legend(handles.values(), handles, loc="outside upper right", ncols=len(kinds))


def _distribution(axes: Any, plots: pd.DataFrame, trait: str) -> None:
    low, high = plots["value"].min(), plots["value"].max()
    is_score = high - low <= 30 and (plots["value"] % 1 == 0).mean() > 0.3
    bins = np.arange(np.floor(low) - 0.5, np.ceil(high) + 1) if is_score else np.linspace(low, high, 41)
    for index, (institute, own) in enumerate(plots.groupby("institute")):
        shares = np.histogram(own["value"], bins)[0] / len(own)
        label = f"{institute}, {len(own):,} plots"
        axes.stairs(100 * shares, bins, fill=True, alpha=0.5, color=colour(index), label=label)
    axes.set(xlabel=trait, ylabel="% of plots", ylim=(0, 1.2 * axes.get_ylim()[1]))
    axes.legend()


def _held_out(axes: Any, tested: pd.DataFrame) -> None:
    for index, (institute, own) in enumerate(tested.groupby("institute")):
        axes.plot(own["gebv"], own["phenotype"], ".", ms=4, alpha=0.55, color=colour(index), label=institute)
    axes.axline((0, 0), slope=1, color=GREY, lw=1)
    axes.set(xlabel="GEBV without the clone's plots", ylabel="adjusted mean of its plots")
    axes.legend(markerscale=2)


TABLES = ("models", "observations", "cv_summary", "cv_institutes", "cv_predictions", "accuracy_recovered")
PAGE = Page("trust", "How far to trust", 22, (*TABLES, "ld_block_summary"), build)
