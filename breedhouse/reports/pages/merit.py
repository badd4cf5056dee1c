"""What the model `merit` found for each trait."""

from collections.abc import Iterator

import pandas as pd

from breedhouse.prediction.options import MERIT_MODEL
from breedhouse.reports import charts
from breedhouse.reports.page import Block, Choice, Heading, Listing, Page, Tables, Text

TRAIT = ["trait", "training"]
SOURCES = {
    "additive": "passed on",
    "large_loci": "passed on",
    "segregation": "passed on",
    "locus_dominance": "only in the clone",
    "dominance": "only in the clone",
    "epistasis": "only in the clone",
    "rest": "only in the clone",
    "clone_location": "location or season",
    "clone_season": "location or season",
    "interaction": "one trial only",
    "residual": "error",
}
"""What each term of the model means to a breeder."""


def build(tables: Tables) -> Iterator[Block]:
    variances = tables.read("variance_components", *TRAIT, "term", "variance", model=MERIT_MODEL)
    if variances.empty:
        return
    yield Text("The values and ranks of this report come from the model `merit`. This page shows what it found.")
    correlations = _from_both_sides(tables.read("trait_correlations"))
    weights = tables.read("trial_weights").sort_values("weight", kind="stable")
    details, gains = tables.read("merit_predictors", *TRAIT, "detail").dropna(), tables.read("merit_gains")
    parts = {_variation: variances, _trials: weights, _other_traits: correlations, _extras: details, _models: gains}
    options: dict[str, dict[str, list[Block]]] = {}
    for trait, training in variances[TRAIT].to_numpy():
        options.setdefault(trait, {})[training] = []
    for section, rows in parts.items():
        for (trait, training), own in rows.groupby(TRAIT):
            options.get(trait, {}).get(training, []).extend(section(own))
    yield Choice("trait", {trait: [Choice("training", own)] for trait, own in options.items()})


def _variation(variances: pd.DataFrame) -> Iterator[Block]:
    sizes = variances.set_index("term")["variance"].filter(list(SOURCES))
    rows = pd.DataFrame({"term": sizes.index, "variance": sizes.to_numpy()})
    rows.insert(0, "source", rows["term"].map(SOURCES))
    rows["percent"] = 100 * rows["variance"] / rows["variance"].sum()
    yield Heading("Why do plots differ?")
    yield Text(
        "A parent passes on only the first part. A variety also keeps the part that is only in the clone. The other "
        "parts change with the location, the season, the trial and the plot, so they do not help selection."
    )
    sources = rows.groupby("source", as_index=False, sort=False)["percent"].sum().assign(_bar="all plots")
    colour = charts.colours("source", SOURCES.values(), on_top=True)
    yield charts.shares("Shares of the variance within a trial", sources, "_bar", colour)
    yield Listing("variance_shares", rows.round({"percent": 0}), title="The terms of the model")


def _trials(weights: pd.DataFrame) -> Iterator[Block]:
    names = {"weight": "trial_weight", "genetic_correlation": "agreement", "n_outlying": "outlying_clones"}
    rows = weights[["trial", "weight", "scale", "genetic_correlation", "n_outlying", "institute", "season", "location"]]
    caption = (
        "The weakest trials come first. The trial weight is the reliability that a clone would get from this trial "
        "alone. The agreement is the genetic correlation between this trial and the clone values."
    )
    yield Heading("How much does each trial count?")
    yield Listing("trial_weights", rows.rename(columns=names), caption=caption, title="The weight of each trial")


def _from_both_sides(pairs: pd.DataFrame) -> pd.DataFrame:
    """Each pair under both of its traits, the closest first."""
    sides = [{"trait_a": "trait", "trait_b": "other_trait"}, {"trait_b": "trait", "trait_a": "other_trait"}]
    rows = pd.concat([pairs.rename(columns=names) for names in sides])
    return rows.sort_values("genetic", key=abs, ascending=False, kind="stable")


def _other_traits(pairs: pd.DataFrame) -> Iterator[Block]:
    rows = pairs[["other_trait", "genetic", "genetic_se", "residual", "n_clones"]]
    rows = rows.rename(columns={"genetic": "genetic_correlation", "residual": "error_correlation"})
    caption = (
        "Where this trait was not measured, another trait can help to predict it. Their genetic correlation must be "
        "more than twice its standard error. An empty cell could not be estimated."
    )
    yield Heading("Which traits are related to it?")
    yield Listing("trait_correlations", rows, caption=caption, title="Correlations with other traits")


def _extras(details: pd.DataFrame) -> Iterator[Block]:
    yield Heading("What else does the model use?")
    yield from map(Text, details["detail"])
    yield Text(
        "Large loci are markers with a large effect. A trait is helped by the traits that are correlated with it. The "
        "effect of inbreeding is in the trait's unit."
    )


def _models(gains: pd.DataFrame) -> Iterator[Block]:
    names = {"predictive_ability": "its_predictive_ability", "predictive_ability_merit": "merit's predictive ability"}
    rows = gains.drop(columns=TRAIT).rename(columns=names | {"model": "other_model", "gain": "advantage_of_merit"})
    caption = (
        "Both models predicted the same hidden clones. An advantage smaller than twice its standard error may be due "
        "to chance."
    )
    yield Heading("Is it better than other models?")
    yield Listing("merit_gains", rows, caption=caption, title="Merit and each other model")


TABLES = ("variance_components", "trait_correlations", "trial_weights", "merit_predictors", "merit_gains")
PAGE = Page("merit", "Why these values", 19, TABLES, build, section="clones")
