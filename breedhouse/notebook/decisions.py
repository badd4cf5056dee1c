"""Which clones advance, and the plan of their next trials."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

import pandas as pd
from pydantic import ValidationError

from breedhouse.errors import BreedhouseError, NotEnoughDataError
from breedhouse.identity.duplicates import genotypes_of
from breedhouse.identity.names import name_key
from breedhouse.models.merit.errors import ErrorCorrelations, TraitErrors
from breedhouse.models.merit.public import Merit, require_columns
from breedhouse.options import Options
from breedhouse.prediction.options import MERIT_MODEL
from breedhouse.prediction.records import stage_one_of
from breedhouse.selection.advancement.chances import criterion_errors
from breedhouse.selection.advancement.criterion import criterion_values
from breedhouse.selection.advancement.decisions import USUAL_SHARE, decide
from breedhouse.selection.advancement.options import AdvancementOptions
from breedhouse.selection.index import coefficients, index_terms, index_traits, merit_fits, trait_sources
from breedhouse.selection.options import IndexOptions
from breedhouse.trials.analysis.stage_one import TRIAL, analyse_trials
from breedhouse.trials.design.options import DesignOptions
from breedhouse.trials.design.plan import FieldPlan, field_plan
from breedhouse.trials.options import SIGNS
from breedhouse.wording import counted, first_few

OptionsT = TypeVar("OptionsT", bound=Options)


def advance(
    merit: Merit,
    candidates: Iterable[str],
    by: str | Mapping[str, float],
    *,
    checks: Iterable[str] = (),
    n: int | None = None,
    at_least: Mapping[str, float] | None = None,
    at_most: Mapping[str, float] | None = None,
) -> pd.DataFrame:
    """Advance, retest or drop each candidate, as in the table `advancement`. The best come first.

    `by` is one trait, or the weights of an index. `at_least` and `at_most` are limits on predicted values. By default
    a fifth of the candidates advance.
    """
    rule = _options(AdvancementOptions, index="any", n=n)
    weights = {by: 1.0} if isinstance(by, str) else dict(by)
    index = _options(IndexOptions, weights=weights, at_least=dict(at_least or {}), at_most=dict(at_most or {}))
    terms = _terms(merit, index)
    terms["coefficient"] = terms["weight"] if isinstance(by, str) else coefficients(terms)
    terms = terms.fillna({"coefficient": 0.0})
    standards = _known(merit, checks, "checks")
    entries = _known(merit, candidates, "candidates").difference(standards)
    if entries.empty:
        raise NotEnoughDataError("There is no candidate besides the checks.")
    clones = entries.union(standards).sort_values()
    rows = merit.values[merit.values["clone"].isin(clones) & merit.values["trait"].isin(terms["trait"])]
    genotypes = genotypes_of(clones.to_series(), merit.training.duplicates)
    values = criterion_values(terms, rows, clones, _evidence(merit, terms["trait"]))
    values = values.assign(is_check=clones.isin(standards), genotype=genotypes)
    valued = values.index[values["value"].notna()]
    if valued.intersection(entries).empty:
        raise NotEnoughDataError(f"No candidate has a value for {values['lacks'].mode()[0]}.")
    decided = decide(
        values,
        criterion_errors(terms, rows[rows["clone"].isin(valued)], standards, merit.correlations, errors_of(merit)),
        n=rule.n or math.ceil(USUAL_SHARE * genotypes[entries].nunique()),
        sign=SIGNS[merit.directions.get(by, "higher") if isinstance(by, str) else "higher"],
        retest_above=rule.retest_above,
    )
    ranks = dict.fromkeys(["rank", "rank_from", "rank_to"], "Int64")
    return decided.astype(ranks).sort_values(["rank", "clone"], ignore_index=True)


def design(
    name: str,
    entries: Iterable[str],
    *,
    checks: Iterable[str] = (),
    pedigree: pd.DataFrame | None = None,
    **layout: Any,
) -> FieldPlan:
    """A randomised field plan. `layout` takes the settings of `[designs.NAME]`, such as `kind`, `reps` and `locations`.

    With `max_plots`, the families in `pedigree` are spread over the locations.
    """
    if "material" in layout and not isinstance(layout["material"], Mapping):
        raise BreedhouseError("`material` must give each clone's number of plots, as a dictionary.")
    material = layout.pop("material", None)
    options = _options(DesignOptions, entries=name, **layout)
    families = None
    if pedigree is not None:
        require_columns(pedigree, "pedigree", columns := ["clone", "female_parent", "male_parent"])
        families = {clone: frozenset(parents) for clone, *parents in pedigree[columns].fillna("").to_numpy()}
    return field_plan(name, _names(entries), _names(checks), options, material=material, families=families)


def _options(kind: type[OptionsT], **given: Any) -> OptionsT:
    try:
        return kind(**given)
    except ValidationError as error:
        first = error.errors()[0]
        place = "".join(f"`{part}`: " for part in first["loc"][:1])
        raise BreedhouseError(f"{place}{first['msg']}.") from error


def _names(names: Iterable[str]) -> list[str]:
    """One name is not a list of its letters."""
    return [names] if isinstance(names, str) else [str(name) for name in names if pd.notna(name)]


def _known(merit: Merit, names: Iterable[str], what: str) -> pd.Index:
    """As `merit` spells them. A misspelt name would lose a clone without a word."""
    spellings = {name_key(clone): clone for clone in merit.values["clone"].unique()}
    given = sorted(set(_names(names)))
    unknown = [name for name in given if name_key(name) not in spellings]
    if unknown and (what == "checks" or len(unknown) == len(given)):
        raise BreedhouseError(f"`merit` has no value for these {what}: {counted(unknown)}. Check their spelling.")
    return pd.Index(sorted({spellings.get(name_key(name), name) for name in given}), dtype="str")


def _terms(merit: Merit, index: IndexOptions) -> pd.DataFrame:
    sources = trait_sources(merit_fits(merit.variances.assign(training="")), MERIT_MODEL)
    if absent := [trait for trait in index_traits(index) if trait not in sources.index]:
        has = first_few(sources.index, 30) or "none"
        raise BreedhouseError(f"`merit` does not rank clones for {absent[0]}. Its traits are: {has}.")
    return index_terms(index, sources, "").reset_index()


def _evidence(merit: Merit, traits: Sequence[str] | pd.Series) -> pd.DataFrame:
    """Each trial that a clone's values rest on, with its verdict."""
    training, analyses = merit.training, {}
    for trait in traits:
        known = stage_one_of(training, trait).by_digest
        analyses[trait] = analyse_trials(training.plots[trait], training.stage_one, known)
    return pd.concat(
        (found.means.merge(found.trials[[*TRIAL, "verdict"]]).assign(trait=trait) for trait, found in analyses.items()),
        ignore_index=True,
    )


def errors_of(merit: Merit) -> Callable[[str], TraitErrors]:
    errors = ErrorCorrelations(merit.training)

    def of_trait(trait: str) -> TraitErrors:
        variances, weights = (own[own["trait"] == trait] for own in (merit.variances, merit.trial_weights))
        by_term = variances.set_index("term")["variance"]
        return errors.of_trait(trait, by_term, weights[[*TRIAL, "scale", "var_interaction"]])

    return of_trait
