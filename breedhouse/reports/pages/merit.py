"""Why merit says what it says."""

from collections.abc import Iterator

import pandas as pd

from breedhouse.prediction.options import MERIT_MODEL
from breedhouse.reports.page import Block, Heading, Listing, Page, Tables, Text, plain_counts

TRAIT = ["trait", "training"]
TERMS = ["additive", "large_loci", "dominance", "rest", "interaction", "residual"]


def build(tables: Tables) -> Iterator[Block]:
    variances = tables.read("variance_components", *TRAIT, "term", "variance", model=MERIT_MODEL)
    if variances.empty:
        return
    yield Heading("Where the variation comes from")
    yield Text(
        "Each term's percentage of the variance between plots of a trial. A parent passes on `additive` and "
        "`large_loci`. A variety also keeps its `dominance` and its `rest`. `interaction` changes from trial to "
        "trial, and `residual` from plot to plot."
    )
    yield Listing(
        "variance_shares", _percentages(variances, "term", "variance", TERMS), title="Shares of the variance, by trait"
    )
    if len(correlations := tables.read("trait_correlations")):
        yield Heading("How the traits go together")
        caption = "A trait helps to predict another if `genetic` is more than twice `genetic_se`."
        yield Listing("trait_correlations", plain_counts(correlations), caption=caption, title="Pairs of traits")
    yield Heading("The weight of each predictor")
    predictors = tables.read("merit_predictors")
    weights = _percentages(predictors, "predictor", "weight", ["mixed_model", "gaussian_kernel", "random_forest"])
    yield Listing(
        "merit_predictors",
        weights.merge(predictors.dropna(subset="detail")[[*TRAIT, "detail"]], how="left"),
        caption="In percent. They bear on the clone value; the breeding value is the mixed model's alone.",
        title="Weights of the predictors, by trait",
    )
    if len(gains := tables.read("merit_gains")):
        yield Heading("Against the other models")
        yield Listing(
            "merit_gains",
            gains.sort_values([*TRAIT, "model"]).rename(columns=lambda name: name.replace("predictive_ability", "r")),
            caption="Predictive ability on the same random folds. A `gain` under twice `gain_se` may be chance.",
            title="What merit gains over each model, by trait",
        )


def _percentages(rows: pd.DataFrame, part: str, size: str, order: list[str]) -> pd.DataFrame:
    sizes = rows.pivot(index=TRAIT, columns=part, values=size).filter(order)
    return (100 * sizes.div(sizes.sum(axis=1), axis=0)).round().astype("Int64").reset_index()


TABLES = ("variance_components", "trait_correlations", "merit_predictors", "merit_gains")
PAGE = Page("merit", "Why these values", 19, TABLES, build, section="clones")
