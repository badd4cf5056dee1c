"""What each trait means, and the one way in which other assets learn it."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import pandas as pd

from breedhouse.prediction.options import ModelOptions
from breedhouse.selection.advancement.options import AdvancementOptions
from breedhouse.selection.options import IndexOptions
from breedhouse.selection.profiles.options import ProfileOptions
from breedhouse.spectra.options import NirsOptions
from breedhouse.traits.mergers import MERGED, mixed_units, propose_mergers
from breedhouse.traits.table import MODELLED, Traits, TraitSettings, describe_traits
from breedhouse.trials.analysis.options import TrialAnalysisOptions
from breedhouse.trials.analysis.trait_rules import PLOT
from breedhouse.trials.options import ExclusionOptions, TraitOptions
from breedhouse_assets.framework.define import table_asset
from breedhouse_assets.framework.step import Rows
from breedhouse_resources.engine.work import Work
from breedhouse_warehouse.tables.traits import TRAIT_DICTIONARY, TRAIT_MERGERS, TRAIT_NAMES, TRAITS
from breedhouse_warehouse.tables.trials import OBSERVATIONS, TRAIT_HEADERS, TRIAL_DIGESTS, TRIAL_SUMMARY

_SOURCES = (TRAIT_HEADERS, TRIAL_DIGESTS, TRAIT_DICTIONARY)


@table_asset(
    *(TRAITS, TRAIT_NAMES),
    reads=_SOURCES,
    checks={"traits_have_one_unit": "The headers of one trait do not state different units."},
)
def list_traits(work: Work) -> Rows:
    """Gives each trait its role, direction, unit and range, and one name to a quantity with several headers."""
    traits = _described(work)
    for trait, units in mixed_units(traits).items():
        remedy = "Keep one unit under its `columns`, and bring in the other with a `formula`."
        work.warn("traits_have_one_unit", trait, f"Its headers state different units: {', '.join(units)}. {remedy}")
    return {TRAITS: traits.table, TRAIT_NAMES: pd.DataFrame(traits.renamed.items(), columns=["name", "trait"])}


@table_asset(
    TRAIT_MERGERS,
    reads=[*_SOURCES, OBSERVATIONS, TRIAL_SUMMARY],
    checks={
        "traits_have_directions": "Every modelled trait has a direction.",
        "traits_are_distinct": "No two traits look like one quantity.",
    },
)
def compare_traits(work: Work) -> Rows:
    """Proposes to join traits that look like one quantity, with the evidence, and asks for directions."""
    traits = _described(work)
    pairs = propose_mergers(traits)
    if len(pairs):
        names = sorted(traits.table.loc[traits.table["quantity"].isin(MERGED), "trait"])
        pairs = propose_mergers(traits, work.read(OBSERVATIONS, *PLOT, "trait", "value", trait=names))
    for pair in pairs.itertuples():
        setting = f"To join them, write `{pair.setting} = {pair.value}` under [traits.{pair.trait}]."
        work.warn("traits_are_distinct", pair.trait, f"{pair.evidence} {setting}")
    table, chosen = traits.table, work.options(ModelOptions, "traits").traits
    asked = table.loc[table["role"] == "unknown", "trait"]
    asked = asked[asked.isin(work.distinct(TRIAL_SUMMARY, "trait")["trait"]) & asked.isin(chosen or asked)]
    for trait in asked:
        message = "It has values, but no ranks. Is higher or lower better? Set `direction` under [traits.NAME]."
        work.warn("traits_have_directions", trait, message)
    return {TRAIT_MERGERS: pairs}


def trait_options(work: Work, *fields: str) -> defaultdict[str, TraitOptions]:
    """By trait: its `direction` as `traits` has it, which may be None, and other `fields` of its settings."""
    options = defaultdict(TraitOptions, work.named_options(TraitOptions, *fields) if fields else {})
    for trait, direction in work.read(TRAITS, "trait", "direction", direction=["higher", "lower"]).to_numpy():
        options[trait] = options[trait].model_copy(update={"direction": direction})
    return options


def modelled_traits(work: Work, **where: Any) -> list[str]:
    """The goals and unknown traits of some `observations`."""
    names = work.distinct(OBSERVATIONS, "trait", **where)["trait"]
    return work.distinct(TRAITS, "trait", trait=sorted(names), role=list(MODELLED))["trait"].tolist()


def _described(work: Work) -> Traits:
    headers = work.read(TRAIT_HEADERS, "institute", "file", "header", "trait", "ontology_id")
    digests = work.read(
        TRIAL_DIGESTS, "file", "season", "trial", "trait", "n_values", "n_distinct", "median", "upper", "with_yield"
    )
    return describe_traits(
        headers, digests, trait_settings(work.options, work.named_options), work.read(TRAIT_DICTIONARY)
    )


def trait_settings(options: Callable[..., Any], named_options: Callable[..., dict[str, Any]]) -> TraitSettings:
    """Both arguments are called as the methods of a `Work` with their names."""
    traits = named_options(TraitOptions, "role", "direction", "unit", "range", "classes", "columns", "formula")
    indices = named_options(IndexOptions, "weights", "desired_gains", "at_least", "at_most").values()
    analysis = options(TrialAnalysisOptions, "drop_outliers", "keep", "covariates")
    to_model = {
        *(options(ModelOptions, "traits").traits or ()),
        *(rule.trait for rule in named_options(AdvancementOptions, "trait").values() if rule.trait),
        *(
            trait
            for one in indices
            for own in (one.weights, one.desired_gains, one.at_least, one.at_most)
            for trait in own
        ),
        *(trait for one in named_options(ProfileOptions, "essential", "desirable").values() for trait in one.targets),
        *(*analysis.drop_outliers, *analysis.keep, *analysis.covariates),
    }
    nirs = options(NirsOptions, "targets", "categorical")
    mentioned = {
        *(*analysis.covariates.values(), *nirs.targets, *nirs.categorical),
        *(trait for one in named_options(ExclusionOptions, "trait").values() for trait in one.trait),
    }
    return TraitSettings(traits, [index.weights | index.desired_gains for index in indices], to_model, mentioned)
