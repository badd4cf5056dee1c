"""Merit from data frames, for `breedhouse.api`."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import pandas as pd

from breedhouse.errors import BreedhouseError, NotEnoughDataError
from breedhouse.genotypes.matrix import FULL, Genotypes
from breedhouse.identity.germplasm import PARENTS
from breedhouse.identity.names import name_key
from breedhouse.merit.analysis import Analysis
from breedhouse.merit.lists import ranked
from breedhouse.merit.markers import pool_markers
from breedhouse.merit.pedigree import NO_LINKS, sound_links
from breedhouse.merit.reference import Reference, reference_of
from breedhouse.merit.stored import StoredFit
from breedhouse.trials.analysis.design import FACTORS
from breedhouse.trials.analysis.options import TrialAnalysisOptions
from breedhouse.trials.analysis.stage_one import TRIAL, StageOne
from breedhouse.trials.options import TraitOptions


@dataclass(frozen=True)
class Fitted:
    """What `score` needs."""

    genotypes: Genotypes
    reference: Reference
    fits: Mapping[str, StoredFit | None]
    directions: Mapping[str, str]


@dataclass(frozen=True)
class Merit:
    values: pd.DataFrame
    """As the table `merit`, each trait's best variety first."""
    variances: pd.DataFrame
    correlations: pd.DataFrame
    predictors: pd.DataFrame
    fitted: Fitted | None = field(default=None, repr=False)


def merit(
    genotypes: Genotypes | None,
    plots: pd.DataFrame,
    traits: str | Sequence[str],
    *,
    pedigree: pd.DataFrame | None = None,
    directions: Mapping[str, Literal["higher", "lower"]] | None = None,
) -> Merit:
    """A breeding value and a clone value for every clone with plots, DNA or a pedigree link to either.

    `plots` has a row per plot or per clone, with `clone`, a column per trait, and any of `institute`, `season`,
    `trial`, `location`, `rep`, `block`, `row` and `col`. `genotypes` come from `prepare`, or are None. `pedigree` has
    `clone`, `female_parent` and `male_parent`. Nothing is cross-validated. Notes become Python warnings.
    """
    traits = [traits] if isinstance(traits, str) else list(traits)
    _require(plots, "plots", ["clone", *traits])
    if genotypes is not None and genotypes.calls.max(initial=0) > FULL:
        raise BreedhouseError("The genotypes have gaps. Pass them through `prepare` first.")
    spellings = {} if genotypes is None else {name_key(clone): clone for clone in genotypes.clones}

    def spelt(names: pd.Series) -> pd.Series:
        """Letter case and outer spaces do not count."""
        return names.astype(str).map(lambda name: spellings.setdefault(name_key(name), name)).astype("str")

    plots = plots.dropna(subset="clone")
    means = trial_means(plots.assign(clone=spelt(plots["clone"])), traits)
    links = NO_LINKS
    notes: list[tuple[str, str]] = []
    if pedigree is not None:
        _require(pedigree, "pedigree", ["clone", *PARENTS])
        named = pedigree.melt("clone", list(PARENTS), "role", "parent").dropna()
        named = named.assign(clone=spelt(named["clone"]), parent=spelt(named["parent"])).drop_duplicates()
        links, notes = sound_links(named)
    analysis = Analysis(means, None if genotypes is None else pool_markers(genotypes, {}, 0)[0], links)
    if not analysis.traits:
        raise NotEnoughDataError(" ".join(f"{trait}: {reason}" for trait, reason in analysis.notes))
    results = {trait: analysis.result(trait) for trait in analysis.traits}
    notes += [*analysis.notes, *((trait, note) for trait, result in results.items() for note in result.notes)]
    for subject, message in notes:
        warnings.warn(f"{subject}: {message}", stacklevel=2)
    lists = {
        trait: ranked(result.values, TraitOptions(direction=(directions or {}).get(trait, "higher")))
        for trait, result in results.items()
    }
    values = _stacked(lists).rename(columns={"doubt": "caution"})
    values = values.astype({"parent_rank": "Int64", "variety_rank": "Int64"})
    reference = reference_of(analysis.population)
    fits = {trait: result.fit for trait, result in results.items()}
    return Merit(
        values.sort_values(["trait", "variety_rank"], ignore_index=True),
        _stacked({trait: result.variances for trait, result in results.items()}),
        analysis.correlations(),
        _stacked({trait: result.predictors for trait, result in results.items()}),
        Fitted(genotypes, reference, fits, directions or {}) if genotypes and reference else None,
    )


def trial_means(plots: pd.DataFrame, traits: Sequence[str]) -> pd.DataFrame:
    """Stage one of each trait's column, as a table of means."""
    layout = plots.filter([*TRIAL, *FACTORS]).astype("str")
    parts = []
    for trait in traits:
        try:
            values = plots[trait].astype(float)
        except ValueError as error:
            raise BreedhouseError(f"`{trait}` must hold numbers: {error}.") from error
        if values.isna().all():
            raise NotEnoughDataError(f"No plot has a value of {trait}.")
        stage = StageOne(layout.assign(value=values), TrialAnalysisOptions())
        parts.append(stage.means().join(stage.trials, on="number").assign(trait=trait))
    return pd.concat(parts, ignore_index=True)


def _require(table: pd.DataFrame, name: str, columns: Sequence[str]) -> None:
    if absent := [column for column in columns if column not in table]:
        raise BreedhouseError(f"`{name}` has no column `{absent[0]}`. It has {', '.join(map(str, table.columns))}.")


def _stacked(by_trait: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(by_trait, names=["trait"]).reset_index("trait").reset_index(drop=True)
