"""Merit from data frames, for `breedhouse.api`."""

import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal

import pandas as pd

from breedhouse.diversity.ibs import likely_duplicates
from breedhouse.diversity.options import DiversityOptions
from breedhouse.diversity.usable import usable_markers
from breedhouse.errors import BreedhouseError, NotEnoughDataError
from breedhouse.genotypes.matrix import FULL, Genotypes
from breedhouse.genotypes.options import QcOptions
from breedhouse.identity.duplicates import NO_DUPLICATES, same_as
from breedhouse.identity.germplasm import PARENTS
from breedhouse.identity.names import name_key
from breedhouse.models.merit.analysis import Analysis
from breedhouse.models.merit.lists import ranked_merit
from breedhouse.prediction.training import NO_PANEL, TrainingSet, trait_plots
from breedhouse.relationships.pedigree import NO_LINKS, sound_links
from breedhouse.trials.analysis.design import FACTORS
from breedhouse.trials.analysis.options import TrialAnalysisOptions
from breedhouse.trials.analysis.stage_one import TRIAL, with_trial_columns
from breedhouse.trials.analysis.trait_rules import with_trait_rules
from breedhouse.trials.cleaning.labels import bounds_of
from breedhouse.trials.options import TraitOptions

MIN_IBS = QcOptions().duplicate_ibs


@dataclass(frozen=True)
class Fitted:
    """What `score` needs."""

    reference: bytes
    fits: Mapping[str, bytes | None]
    directions: Mapping[str, str]


@dataclass(frozen=True)
class Merit:
    values: pd.DataFrame
    """As the table `merit`, each trait's best variety first."""
    variances: pd.DataFrame
    correlations: pd.DataFrame
    predictors: pd.DataFrame
    fitted: Fitted | None = field(default=None, repr=False)
    trial_weights: pd.DataFrame = field(default_factory=pd.DataFrame)
    training: TrainingSet = field(default_factory=lambda: TrainingSet(NO_PANEL, {}), repr=False)
    """What `replay` and `advance` need, with `directions`."""
    directions: Mapping[str, str] = field(default_factory=dict, repr=False)


def merit(
    genotypes: Genotypes | None,
    plots: pd.DataFrame,
    traits: str | Sequence[str],
    *,
    pedigree: pd.DataFrame | None = None,
    directions: Mapping[str, Literal["higher", "lower"]] | None = None,
    duplicates: pd.DataFrame | None = None,
) -> Merit:
    """A breeding value and a clone value for every clone with plots, DNA or a pedigree link to either.

    `plots` has a row per plot or per clone, with `clone`, a column per trait, and any of `institute`, `season`,
    `trial`, `location`, `rep`, `block`, `row` and `col`. `genotypes` come from `prepare`, or are None. `pedigree` has
    `clone`, `female_parent` and `male_parent`. `duplicates` has clone_a and clone_b; by default they are found in
    `genotypes`. Nothing is cross-validated. Notes become Python warnings.
    """
    traits = [traits] if isinstance(traits, str) else list(traits)
    training, notes = training_set(genotypes, plots, traits, pedigree, duplicates)
    analysis = Analysis(training)
    if not analysis.traits:
        raise NotEnoughDataError(" ".join(f"{trait}: {reason}" for trait, reason in analysis.notes))
    described, lists = {}, {}
    for trait in analysis.traits:
        described[trait] = analysis.describe(trait)
        options = TraitOptions(direction=(directions or {}).get(trait, "higher"))
        lists[trait] = ranked_merit(analysis.values(trait).rows, options)
    notes += [*analysis.notes, *((trait, note) for trait, own in described.items() for note in own.notes)]
    for subject, message in notes:
        warnings.warn(f"{subject}: {message}", stacklevel=2)
    values = _stacked(lists).rename(columns={"doubt": "caution"})
    values = values.astype({"parent_rank": "Int64", "variety_rank": "Int64"})
    values["same_as"] = values["clone"].map(same_as(training.duplicates))
    reference = analysis.stored_reference()
    fits = {trait: own.stored for trait, own in described.items()}
    return Merit(
        values.sort_values(["trait", "variety_rank"], ignore_index=True),
        _stacked({trait: own.variances for trait, own in described.items()}),
        analysis.correlations(),
        _stacked({trait: own.predictors for trait, own in described.items()}),
        Fitted(reference, fits, directions or {}) if reference else None,
        trial_weights=_stacked({trait: own.trials for trait, own in described.items()}),
        training=training,
        directions=directions or {},
    )


def training_set(
    genotypes: Genotypes | None,
    plots: pd.DataFrame,
    traits: Sequence[str],
    pedigree: pd.DataFrame | None = None,
    duplicates: pd.DataFrame | None = None,
) -> tuple[TrainingSet, list[tuple[str, str]]]:
    """From the arguments of `merit`, with the notes on the pedigree."""
    require_columns(plots, "plots", ["clone", *traits])
    panel = NO_PANEL if genotypes is None else genotypes
    if panel.calls.max(initial=0) > FULL:
        raise BreedhouseError("The genotypes have gaps. Pass them through `prepare` first.")
    spellings = {name_key(clone): clone for clone in panel.clones}

    def spelt(names: pd.Series) -> pd.Series:
        """Letter case and outer spaces do not count."""
        return names.astype(str).map(lambda name: spellings.setdefault(name_key(name), name)).astype("str")

    plots = plots.dropna(subset="clone")
    observations = observations_of(plots.assign(clone=spelt(plots["clone"])), traits)
    links = NO_LINKS
    notes: list[tuple[str, str]] = []
    if pedigree is not None:
        require_columns(pedigree, "pedigree", ["clone", *PARENTS])
        named = pedigree.melt("clone", list(PARENTS), "role", "parent").dropna()
        named = named.assign(clone=spelt(named["clone"]), parent=spelt(named["parent"])).drop_duplicates()
        links, notes = sound_links(named)
    if duplicates is None:
        duplicates = NO_DUPLICATES
        with suppress(NotEnoughDataError):
            duplicates = likely_duplicates(usable_markers(panel, DiversityOptions(), common=True), min_ibs=MIN_IBS)
    require_columns(duplicates, "duplicates", ["clone_a", "clone_b"])
    pairs = duplicates.assign(clone_a=spelt(duplicates["clone_a"]), clone_b=spelt(duplicates["clone_b"]))
    return TrainingSet(panel, trait_plots(observations, panel, None)[0], pedigree=links, duplicates=pairs), notes


def observations_of(plots: pd.DataFrame, traits: Sequence[str]) -> pd.DataFrame:
    """A row per plot and trait that has a value."""
    layout = with_trial_columns(plots.filter([*TRIAL, *FACTORS, "plot"]).astype("str"))
    layout["trial_type"] = plots.get("trial_type", "")
    parts = []
    for trait in traits:
        values = pd.to_numeric(plots[trait], errors="coerce").astype(float)
        labels = plots[trait].where(values.isna()).astype("str")
        if len(text := labels[bounds_of(pd.Series(trait, labels.index), labels)[0] == 0].dropna()):
            raise BreedhouseError(f"`{trait}` must hold numbers, or bounds such as `>40`. It has {text.iloc[0]!r}.")
        if values.isna().all():
            raise NotEnoughDataError(f"No plot has a value of {trait}.")
        parts.append(layout.assign(trait=trait, value=values.array, label=labels.array)[plots[trait].notna().array])
    return with_trait_rules(pd.concat(parts, ignore_index=True), TrialAnalysisOptions()).dropna(subset="value")


def require_columns(table: pd.DataFrame, name: str, columns: Sequence[str]) -> None:
    if absent := [column for column in columns if column not in table]:
        raise BreedhouseError(f"`{name}` has no column `{absent[0]}`. It has {', '.join(map(str, table.columns))}.")


def _stacked(by_trait: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(by_trait, names=["trait"]).reset_index("trait").reset_index(drop=True)
