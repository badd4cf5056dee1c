"""From the candidates' values to next season's entries.

The errors are drawn in a step of their own, which reads no weight. An index can thus be edited without making the
relationships and the equations of `merit` again.
"""

from collections.abc import Hashable, Mapping
from functools import partial
from typing import Any

import pandas as pd

from breedhouse.identity.lookup import find_clones
from breedhouse.models.merit.errors import JointErrors
from breedhouse.selection.advancement.chances import check_shares, summed_errors
from breedhouse.selection.advancement.decisions import decide
from breedhouse.selection.advancement.options import AdvancementOptions, OverrideOptions
from breedhouse.selection.advancement.overrides import overridden
from breedhouse.trials.options import SIGNS
from breedhouse_assets.breeding_values.merit_inputs import ERROR_COVARIANCE_TABLES, CloneErrors
from breedhouse_assets.decisions.candidates import SOUND
from breedhouse_assets.framework.define import table_asset
from breedhouse_assets.framework.step import Rows
from breedhouse_resources.engine.work import Work
from breedhouse_warehouse.tables.advancement import (
    ADVANCEMENT,
    ADVANCEMENT_RULES,
    CANDIDATE_ERRORS,
    CANDIDATE_VALUES,
    CRITERION_TERMS,
)
from breedhouse_warehouse.tables.identity import CLONE_NAMES
from breedhouse_warehouse.tables.merit import MERIT
from breedhouse_warehouse.validate import matrix_column

DRAWN = ("training", "trait", "pool")
ABOUT = ["institute", "n_plots", "stage", "same_as"]


@table_asset(CANDIDATE_ERRORS, reads=[CANDIDATE_VALUES, CRITERION_TERMS, MERIT, *ERROR_COVARIANCE_TABLES])
def draw_errors(work: Work) -> Rows:
    """Draws the errors of the candidates' and the checks' clone values, for each trait that a rule weighs."""
    members, wanted = (
        work.distinct(CANDIDATE_VALUES, "pool", "clone", "is_check"),
        work.distinct(CRITERION_TERMS, *DRAWN),
    )
    errors, rows = CloneErrors(work, wanted.merge(members).groupby("training")["clone"].unique().to_dict()), []
    for (training, trait), pools in wanted.groupby(["training", "trait"])["pool"]:
        pev = work.read(MERIT, "clone", "clone_pev", training=training, trait=trait).set_index("clone")["clone_pev"]
        with work.skipping(f"{trait} on {training}, chances of advancing"):
            of_trait = errors.of_trait(training, trait)
            for pool in pools:
                own = members[members["pool"] == pool].reset_index(drop=True)
                joint = of_trait.among(pev[own["clone"]], check_shares(own["is_check"].to_numpy()))
                found = {
                    "pev": joint.variances,
                    "with_checks": joint.with_checks,
                    "draws": matrix_column(joint.packed()),
                }
                rows.append(own[["pool", "clone"]].assign(training=training, trait=trait, **found))
    return {CANDIDATE_ERRORS: rows}


@table_asset(
    ADVANCEMENT,
    reads=[ADVANCEMENT_RULES, CANDIDATE_VALUES, CRITERION_TERMS, CANDIDATE_ERRORS, CLONE_NAMES],
    checks={SOUND: "Every override names a rule and one of its candidates."},
)
def advance_clones(work: Work) -> Rows:
    """Compares each rule's candidates with the checks and with each other, and says which go on."""
    named = work.named_options(AdvancementOptions, "retest_above")
    candidates, terms = work.read(CANDIDATE_VALUES).set_index("clone"), work.read(CRITERION_TERMS)
    drawn = work.distinct(CANDIDATE_ERRORS, *DRAWN).assign(is_drawn=True)
    undrawn = set(terms.merge(drawn, how="left").query("is_drawn.isna()")["rule"])
    terms = terms[~terms["rule"].isin(undrawn)]
    proposals = []
    for rule, n, direction in work.read(ADVANCEMENT_RULES, "rule", "n", "direction").to_numpy():
        values = candidates[candidates["rule"] == rule]
        own = terms[terms["rule"] == rule].to_dict("records")
        joint = summed_errors(_stored_errors(work, term).times(term["scale"]) for term in own)
        retest_above = (named.get(rule) or AdvancementOptions.model_construct()).retest_above
        [decided] = work.map(partial(decide, values, n=n, sign=SIGNS[direction], retest_above=retest_above), [joint])
        proposals.append(decided.join(values[ABOUT], on="clone").assign(rule=rule))
    return {ADVANCEMENT: _with_overrides(work, proposals)}


def _stored_errors(work: Work, term: Mapping[Hashable, Any]) -> JointErrors:
    where = {column: term[column] for column in DRAWN}
    pev, with_checks = work.read(CANDIDATE_ERRORS, "pev", "with_checks", **where).to_numpy().T
    return JointErrors.unpacked(pev, with_checks, work.matrix(CANDIDATE_ERRORS, "draws", **where))


def _with_overrides(work: Work, proposals: list[pd.DataFrame]) -> pd.DataFrame:
    rows = pd.concat(proposals) if proposals else pd.DataFrame(columns=[column.name for column in ADVANCEMENT.columns])
    overrides = work.named_options(OverrideOptions)
    names = work.distinct(CLONE_NAMES, "institute", "name", "clone")
    clones: dict[tuple[str, str], str | None] = {}
    for rule in {override.rule for override in overrides.values()}:
        asked = [override.clone for override in overrides.values() if override.rule == rule]
        found = find_clones(asked, names, set(rows.loc[rows["rule"] == rule, "institute"]))
        clones |= {(rule, name): clone for name, clone in found.items()}
    rows, faults = overridden(rows, overrides, clones)
    for name, fault in faults.items():
        work.warn(SOUND, f"[overrides.{name}]", fault)
    return rows
