"""The fitted models."""

from collections.abc import Iterator

import pandas as pd

from breedhouse.prediction.protocol import MODEL
from breedhouse.reports import charts
from breedhouse.reports.charts import colours, number
from breedhouse.reports.page import Block, Choice, Heading, Listing, Page, Tables, Text

TERMS = ["genetic", "environment", "interaction", "residual"]
BASES = {True: "with plots", False: "from markers alone"}


def build(tables: Tables) -> Iterator[Block]:
    models = tables.read("models")
    if models.empty:
        return
    yield Text(
        "These are the simpler models of published papers, for comparison with `merit`. Each is fitted by REML to one "
        "institute's plots, and to the plots of all institutes together (`joint`)."
    )
    shown = models[
        [*MODEL, "n_clones", "n_observations", "n_markers", "mean", "h2", "h2_phenotypic", "cv_residual", "converged"]
    ]
    yield Listing("models", shown, ["trait"], title="The models")
    yield Heading("Variances and breeding values")
    kind = models["model"].min()
    components = tables.read("variance_components", model=sorted(set(models["model"])))
    options = {}
    for trait, own in components.groupby("trait"):
        columns = ("training", "clone", "gebv", "adjusted_reliability", "is_phenotyped")
        gebv = tables.read("gebv", *columns, model=kind, trait=trait).rename(columns={columns[3]: "reliability"})
        options[trait] = [_variances(own), *_reliabilities(gebv, kind)]
    yield Choice("trait", options)
    yield Listing(
        "variance_components",
        components,
        ["trait"],
        caption="A variance is uncertain if it is less than twice its standard error.",
        title="Variances",
    )
    yield Heading("Likelihood-ratio tests")
    tests = tables.read("model_tests", *MODEL, "term", "lrt", "p_value")
    yield Listing(
        "model_tests", tests, ["trait"], "A small p value means that the term is needed.", "Does each term matter?"
    )


def _variances(components: pd.DataFrame) -> Block:
    names = components["model"] + ", " + components["training"]
    rows = pd.DataFrame({"fit": names, "term": components["term"], "variance": components["variance"]})
    rows["percent"] = 100 * rows["variance"] / rows.groupby("fit")["variance"].transform("sum")
    found = set(rows["term"])
    terms = [*sorted(found - set(TERMS)), *(term for term in TERMS if term in found)]
    rows = rows.sort_values("fit", kind="stable")
    return charts.shares("Where the variation comes from", rows, "fit", colours("term", terms, on_top=True))


def _reliabilities(gebv: pd.DataFrame, kind: str) -> Iterator[Block]:
    gebv = gebv.dropna(subset=["gebv", "reliability"]).drop_duplicates(["training", "clone"])
    for training, own in gebv.groupby("training"):
        yield charts.scatter(
            f"Breeding values when trained on {training}",
            own[["clone", "gebv", "reliability"]].assign(known=own["is_phenotyped"].map(BASES)),
            number("gebv", "GEBV"),
            number("reliability", "reliability", domain=[0, 1]),
            colours("known", BASES.values(), on_top=True),
            f"Each clone's breeding value and its reliability, under `{kind}`.",
        )


PAGE = Page("models", "Models", 20, ("models", "variance_components", "model_tests", "gebv"), build)
