"""The fitted models."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import pandas as pd

from breedhouse.prediction.protocol import MODEL
from breedhouse.reports.figures import GREY, colour, picture
from breedhouse.reports.page import Block, Choice, Heading, Listing, Page, Tables, Text, pictured_traits, plain_counts

COLOURS = {"genetic": colour(0), "environment": colour(1), "interaction": colour(2), "residual": GREY}


def build(tables: Tables) -> Iterator[Block]:
    models = tables.read("models")
    if models.empty:
        return
    yield Text("Each trait is fitted by REML on each institute's own plots, and on all of them together as `joint`.")
    shown = models[
        [*MODEL, "n_clones", "n_observations", "n_markers", "mean", "h2", "h2_phenotypic", "cv_residual", "converged"]
    ]
    yield Listing("models", plain_counts(shown))
    yield Text(
        "`gblup` has no clone × trial term. For a clone with many plots its reliability is therefore an upper bound.",
        caution=True,
    )
    yield Heading("Variances and breeding values")
    gebv = tables.read("gebv", *MODEL, "gebv", "reliability", "is_phenotyped", model=models["model"].min())
    components = tables.read("variance_components", model=sorted(set(models["model"])))
    options = {}
    for trait in pictured_traits(models):
        own = models[models["trait"] == trait]
        options[trait] = [
            picture(
                partial(_variances, components=components[components["trait"] == trait]),
                "Where the variation comes from.",
                size=(10.8, 1 + 0.3 * len(own)),
            ),
            picture(
                partial(_reliabilities, gebv=gebv[gebv["trait"] == trait]),
                f"Every clone's breeding value and its reliability, under `{models['model'].min()}`.",
                size=(10.8, 3.2),
                ncols=max(1, gebv.loc[gebv["trait"] == trait, "training"].nunique()),
                sharey=True,
                squeeze=False,
            ),
        ]
    yield Choice("trait", options)
    yield Listing(
        "variance_components",
        components,
        caption="A variance that is under twice its standard error (`se`) is not well established.",
    )
    yield Heading("Likelihood-ratio tests")
    yield Listing("model_tests", tables.read("model_tests", *MODEL, "term", "lrt", "p_value"))


def _variances(axes: Any, components: pd.DataFrame) -> None:
    named = components.assign(name=components["model"] + ", " + components["training"])
    parts = named.pivot(index="name", columns="term", values="variance").fillna(0)
    own_terms = [term for term in parts if term not in COLOURS]
    colours = {term: colour(3 + number) for number, term in enumerate(own_terms)} | COLOURS
    shares = parts.reindex(columns=list(colours), fill_value=0).div(parts.sum(axis=1), axis=0)
    lefts = shares.cumsum(axis=1) - shares
    for term, shade in colours.items():
        if shares[term].any():
            bars = axes.barh(shares.index, shares[term], left=lefts[term], color=shade, label=term)
            labels = [f"{share:.0%}" if share > 0.04 else "" for share in shares[term]]
            axes.bar_label(bars, labels, label_type="center", color="white")
    axes.set(xlim=(0, 1), xticks=[])
    axes.invert_yaxis()
    axes.spines["bottom"].set_visible(False)
    axes.figure.legend(loc="outside upper right", ncols=4)


def _reliabilities(grid: Any, gebv: pd.DataFrame) -> None:
    for axes, (training, own) in zip(grid[0], gebv.groupby("training"), strict=False):
        for index, (label, has_plots) in enumerate({"with plots": True, "from markers alone": False}.items()):
            some = own[own["is_phenotyped"] == has_plots]
            axes.plot(some["gebv"], some["reliability"], ".", ms=4, alpha=0.5, color=colour(index), label=label)
        axes.set(title=f"trained on {training}", xlabel="GEBV", ylim=(0, 1))
    grid[0, 0].set_ylabel("reliability")
    grid[0, 0].figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside upper right", ncols=2, markerscale=2)


PAGE = Page("models", "Models", 20, ("models", "variance_components", "model_tests", "gebv"), build)
