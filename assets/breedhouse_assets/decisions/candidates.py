"""The candidates of each advancement rule, and their values."""

import math
from collections import defaultdict

import numpy as np
import pandas as pd

from breedhouse.errors import NotEnoughDataError
from breedhouse.identity.duplicates import genotypes_of
from breedhouse.identity.lookup import find_clones
from breedhouse.models.merit.lists import is_informed
from breedhouse.prediction.options import MERIT_MODEL
from breedhouse.selection.activity import harvested
from breedhouse.selection.advancement.candidates import TRIAL, RuleError, chosen_trials, entries_of
from breedhouse.selection.advancement.chances import error_scales
from breedhouse.selection.advancement.criterion import criterion_values, with_genes
from breedhouse.selection.advancement.decisions import USUAL_SHARE
from breedhouse.selection.advancement.options import AdvancementOptions
from breedhouse.selection.culling import PLOT_MEAN
from breedhouse.selection.index import coefficients
from breedhouse.selection.options import IndexOptions
from breedhouse.wording import JOINT, counted, first_few
from breedhouse_assets.breeding_values.training import own_rows
from breedhouse_assets.checked_data.traits import trait_options
from breedhouse_assets.decisions.advancement_rules import Rule, default_rules
from breedhouse_assets.decisions.values import read_scores
from breedhouse_assets.framework.define import table_asset
from breedhouse_assets.framework.step import Rows
from breedhouse_resources.engine.digests import digest_of
from breedhouse_resources.engine.work import Work
from breedhouse_warehouse.declare import Table
from breedhouse_warehouse.tables.advancement import ADVANCEMENT_RULES, CANDIDATE_VALUES, CRITERION_TERMS
from breedhouse_warehouse.tables.clone_status import CLONE_STATUS, TRIAL_CHECKS
from breedhouse_warehouse.tables.diversity import DUPLICATES
from breedhouse_warehouse.tables.field import TRIAL_ANALYSIS, TRIAL_KEY, TRIAL_MEANS
from breedhouse_warehouse.tables.genes import GENE_CALLS
from breedhouse_warehouse.tables.identity import CLONE_NAMES
from breedhouse_warehouse.tables.merit import MERIT, MERIT_VARIANCES, TRAIT_CORRELATIONS
from breedhouse_warehouse.tables.selection import INDEX_TERMS
from breedhouse_warehouse.tables.traits import TRAITS
from breedhouse_warehouse.tables.trials import OBSERVATIONS

SOUND = "rules_are_sound"
SCORES = ("trait", "clone", "clone_value", "clone_pev", "clone_reliability", "predicted", "variety_rank", "has_dna")


@table_asset(
    *(ADVANCEMENT_RULES, CANDIDATE_VALUES, CRITERION_TERMS),
    reads=[
        *(MERIT, TRAITS, TRAIT_CORRELATIONS, INDEX_TERMS, OBSERVATIONS, TRIAL_ANALYSIS, TRIAL_CHECKS),
        *(CLONE_NAMES, CLONE_STATUS, DUPLICATES, GENE_CALLS, TRIAL_MEANS, MERIT_VARIANCES),
    ],
    checks={SOUND: "Every rule names trials, clones and a trait or an index that the site has."},
)
def value_candidates(work: Work) -> Rows:
    """Finds each rule's candidates and checks, and values them by its trait or index."""
    measured = work.distinct(OBSERVATIONS, *TRIAL, "trait")
    harvests = harvested(measured, work.read(TRAITS, "trait", "role", "quantity"))
    rows: dict[Table, list[pd.DataFrame]] = defaultdict(list)

    def apply(rule: Rule) -> None:
        for table, frame in _applied(work, rule).items():
            rows[table].append(frame.assign(rule=rule.name))

    named = work.named_options(AdvancementOptions)
    for name, options in sorted(named.items()):
        try:
            apply(Rule(name, options, chosen_trials(measured[TRIAL].drop_duplicates(), options, harvests)))
        except (RuleError, NotEnoughDataError) as error:
            work.warn(SOUND, f"[advancement.{name}]", str(error))
    if not named:
        for rule in default_rules(work, harvests):
            with work.skipping(rule.name):
                apply(rule)
    return rows


def _applied(work: Work, rule: Rule) -> dict[Table, pd.DataFrame]:
    options = rule.options
    if rule.trials.empty:
        raise NotEnoughDataError("The site has no trials yet.")
    where = {column: sorted(set(rule.trials[column])) for column in TRIAL}
    plots = work.distinct(OBSERVATIONS, *TRIAL, "plot_id", "clone", **where).merge(rule.trials)
    stages = work.distinct(TRIAL_ANALYSIS, *TRIAL, "stage", **where)
    entries = entries_of(plots, work.distinct(TRIAL_CHECKS, *TRIAL, "clone", **where), stages)
    checks = _named_checks(work, rule) if options.checks else entries.index[entries["is_check"]]
    candidates = entries.index[~entries["is_check"]].difference([*checks, *rule.further_on])
    if candidates.empty:
        raise NotEnoughDataError("Every entry of its trials is a check, or is decided at a later stage.")

    training, terms = _terms(work, rule, where["institute"])
    clones = candidates.union(checks).sort_values()
    terms["model"], parts = zip(*(_merit(work, term, clones) for _, term in terms.iterrows()), strict=True)
    merit = pd.concat(parts, ignore_index=True)
    values = criterion_values(terms, merit, clones, _evidence(work, terms, clones))
    index = work.named_options(IndexOptions, "genes").get(options.index or "")
    genes = index.genes if index else {}
    values = with_genes(values, genes, work.read(GENE_CALLS, "gene", "clone", "copies", gene=sorted(genes)))
    genotypes = genotypes_of(clones.to_series(), work.distinct(DUPLICATES, "clone_a", "clone_b"))
    values = values.assign(is_check=clones.isin(checks), genotype=genotypes)
    valued = values.index[values["value"].notna()]
    if valued.intersection(candidates).empty:
        raise NotEnoughDataError(f"`merit` gives none of its candidates a value for {values['lacks'].mode()[0]}.")
    compared = valued.intersection(checks)
    _note_lacking_checks(work, rule, checks.difference(compared), has_others=len(compared) > 0)

    direction = trait_options(work)[options.trait].direction if options.trait else "higher"
    if direction is None:
        raise RuleError(
            f"It is not known which end of {options.trait} is better. Give it a `direction` under [traits]."
        )
    n = options.n or math.ceil(USUAL_SHARE * genotypes[candidates].nunique())
    scales = error_scales(terms, merit[merit["clone"].isin(valued)], work.read(TRAIT_CORRELATIONS, training=training))
    if scales.empty:
        work.skip(rule.subject, "The errors of the values are unknown, so there are no probabilities and no retests.")
    pool = digest_of([valued.tolist(), compared.tolist()])[:16]
    drawn = terms[["trait"]].assign(training=terms["model_training"], pool=pool)
    summary = {
        "index_name": options.index,
        "trait": options.trait,
        "direction": direction,
        "training": training,
        "trials": ", ".join(where["trial"]),
        "checks": ", ".join(compared) or None,
        "checks_value": values.loc[compared, "value"].mean(),
        "n_candidates": len(candidates),
        "n": n,
        "traits": ", ".join(terms["trait"]),
        "seasons": ", ".join(where["season"]),
    }
    same_as = work.read(CLONE_STATUS, "clone", "same_as").set_index("clone")
    values = values.join(entries[["institute", "n_plots", "stage"]].join(same_as))
    values["pool"] = pd.Series(pool, valued)
    return {
        CANDIDATE_VALUES: values.rename_axis("clone").reset_index(),
        CRITERION_TERMS: drawn.join(scales.rename("scale"), on="trait", how="inner"),
        ADVANCEMENT_RULES: pd.DataFrame([summary]),
    }


def _named_checks(work: Work, rule: Rule) -> pd.Index:
    names = work.distinct(CLONE_NAMES, "institute", "name", "clone")
    found = find_clones(rule.options.checks, names, set(rule.trials["institute"]))
    if unknown := [name for name, clone in found.items() if clone is None]:
        raise RuleError(f"No file knows these checks: {counted(unknown)}. Correct the spelling, or add an alias.")
    return pd.Index(sorted(set(map(str, found.values()))), dtype="str")


def _evidence(work: Work, terms: pd.DataFrame, clones: pd.Index) -> pd.DataFrame:
    """Each trial that the clones' values rest on, with its verdict."""
    parts = []
    for training, traits in terms.groupby("model_training")["trait"]:
        where = {"trait": traits.tolist(), **own_rows(str(training))}
        means = work.read(TRIAL_MEANS, *TRIAL_KEY, "clone", **where)
        parts.append(
            means[means["clone"].isin(clones)].merge(work.read(TRIAL_ANALYSIS, *TRIAL_KEY, "verdict", **where))
        )
    return pd.concat(parts, ignore_index=True)


def _note_lacking_checks(work: Work, rule: Rule, unvalued: pd.Index, *, has_others: bool) -> None:
    if len(unvalued):
        message = f"These checks have no value, and are left out of the checks' mean: {counted(unvalued)}."
    elif not has_others:
        message = "Its trials have no checks, so candidates are only ranked. Name some under `checks` in a rule."
    else:
        return
    if rule.options.checks:
        work.warn(SOUND, rule.subject, message)
    else:
        work.skip(rule.subject, message)


def _terms(work: Work, rule: Rule, institutes: list[str]) -> tuple[str, pd.DataFrame]:
    """The training set, and a row for each trait that counts. One institute's trials are judged by its own plots."""
    if rule.terms is not None:
        return institutes[0], _with_coefficients(rule.terms)
    options = rule.options
    preferred = [*institutes, JOINT] if len(institutes) == 1 else [JOINT, *institutes]
    source, column = (INDEX_TERMS, "index_name") if options.index else (MERIT, "trait")
    offers = work.distinct(source, column, "training")
    asked = options.index or options.trait
    trainings = set(offers.loc[offers[column] == asked, "training"])
    training = next((name for name in preferred if name in trainings), None)
    if training is None:
        known = first_few(offers.loc[offers["training"].isin(preferred), column].unique(), 30) or "none"
        kind = "index" if options.index else "trait"
        raise RuleError(f"The {kind} `{asked}` has no values for {' or '.join(institutes)}. These have: {known}.")
    if options.trait:
        term = {"trait": asked, "weight": 1.0, "coefficient": 1.0, "model_training": training}
        return training, pd.DataFrame([term]).assign(at_least=np.nan, at_most=np.nan)
    columns = ("trait", "weight", "sd_genetic", "at_least", "at_most", "model_training")
    return training, _with_coefficients(work.read(INDEX_TERMS, *columns, index_name=asked, training=training))


def _with_coefficients(terms: pd.DataFrame) -> pd.DataFrame:
    return terms.assign(coefficient=coefficients(terms).reindex(terms.index, fill_value=0.0))


def _merit(work: Work, term: pd.Series, clones: pd.Index) -> tuple[str, pd.DataFrame]:
    """The model and its rows. A trait that only sets a limit and has no model goes by the clones' plot means."""
    rows = work.read(MERIT, *SCORES, "caution", trait=term["trait"], training=term["model_training"])
    if term["coefficient"] == 0 and not is_informed(rows, "variety_rank").any():
        source = pd.DataFrame({"model": PLOT_MEAN, "model_training": term["model_training"]}, [term["trait"]])
        means = read_scores(work, source).reindex(columns=rows.columns)
        return PLOT_MEAN, means[means["clone"].isin(clones)]
    return MERIT_MODEL, rows[rows["clone"].isin(clones)]
