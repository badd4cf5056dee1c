"""Why merit says what it says."""

from collections.abc import Iterator

import pandas as pd

from breedhouse.prediction.options import MERIT_MODEL
from breedhouse.reports.page import Block, Heading, Listing, Page, Tables, Text, plain_counts

TRAIT = ["trait", "training"]
TERMS = [
    "additive",
    "large_loci",
    "segregation",
    "locus_dominance",
    "dominance",
    "epistasis",
    "rest",
    "clone_location",
    "clone_season",
]
TERMS += ["interaction", "residual"]


def build(tables: Tables) -> Iterator[Block]:
    variances = tables.read("variance_components", *TRAIT, "term", "variance", model=MERIT_MODEL)
    if variances.empty:
        return
    yield Heading("Where the variation comes from")
    yield Text(
        "Each term's percentage of the variance between plots of a trial. A parent passes on `additive` and "
        "`large_loci`. A variety also keeps its `dominance`, `epistasis` and `rest`. The other terms change with the "
        "location, the season, the trial (`interaction`) and the plot (`residual`)."
    )
    yield Listing(
        "variance_shares", _percentages(variances, "term", "variance", TERMS), title="Shares of the variance, by trait"
    )
    if len(correlations := tables.read("trait_correlations")):
        yield Heading("How the traits go together")
        caption = (
            "Where a trait was not measured, another helps to predict it if `genetic` is more than twice `genetic_se`."
        )
        yield Listing("trait_correlations", plain_counts(correlations), caption=caption, title="Pairs of traits")
    yield Heading("How far each trial counts")
    yield Listing(
        "trial_weights",
        tables.read("trial_weights").drop(columns="var_interaction").sort_values([*TRAIT, "weight"], kind="stable"),
        choose=TRAIT,
        caption="The weakest first. `weight` is the reliability that a clone would have from that trial alone. "
        "Differences between clones show `scale` times as large there as in the usual trial.",
        title="The weight of each trial",
    )
    if len(details := tables.read("merit_predictors", *TRAIT, "detail").dropna()):
        yield Heading("Large loci, secondary traits and inbreeding")
        yield Listing("merit_predictors", details, title="What each trait's model uses")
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


TABLES = ("variance_components", "trait_correlations", "trial_weights", "merit_predictors", "merit_gains")
PAGE = Page("merit", "Why these values", 19, TABLES, build, section="clones")
