"""Scorecards for the advancement meeting, and dossiers for a release committee."""

import pandas as pd

from breedhouse.identity.lookup import find_clones
from breedhouse.models.merit.lists import is_informed
from breedhouse.selection.advancement.chances import check_shares
from breedhouse.selection.index import SelectionError, require_known
from breedhouse.selection.profiles.dossier import against_best_check
from breedhouse.selection.profiles.options import ProfileOptions, Target
from breedhouse.selection.profiles.scores import best_check, line_scores
from breedhouse.trials.analysis.stage_one import TRIAL
from breedhouse.trials.options import SIGNS
from breedhouse.wording import counted
from breedhouse_assets.breeding_values.merit_inputs import ERROR_COVARIANCE_TABLES, CloneErrors
from breedhouse_assets.decisions.index import warning_of_faults
from breedhouse_assets.framework.define import table_asset
from breedhouse_assets.framework.step import Rows
from breedhouse_resources.engine.work import Work
from breedhouse_warehouse.tables.clone_status import TRIAL_CHECKS
from breedhouse_warehouse.tables.field import TRIAL_MEANS
from breedhouse_warehouse.tables.identity import CLONE_NAMES
from breedhouse_warehouse.tables.merit import MERIT
from breedhouse_warehouse.tables.profiles import DOSSIERS, PROFILE_SCORES
from breedhouse_warehouse.tables.traits import TRAITS

SOUND = "profiles_are_sound"
VALUES = ("trait", "training", "clone", "predicted", "clone_pev", "n_plots", "variety_rank", "caution")


@table_asset(
    PROFILE_SCORES,
    reads=[MERIT, TRAITS, CLONE_NAMES, *ERROR_COVARIANCE_TABLES],
    checks={SOUND: "Every profile names traits that the site has, and checks that have plots of them."},
)
def score_profiles(work: Work) -> Rows:
    """Gives each clone its probability of meeting each line of each product profile."""
    rows = []
    errors = CloneErrors(work)
    for name, profile in work.named_options(ProfileOptions).items():
        with warning_of_faults(work, SOUND, subject := f"[profiles.{name}]"):
            checks = _checks(work, profile)
            for trait, target in profile.targets.items():
                scores = _line(work, subject, trait, target, checks, errors).reset_index()
                rows.append(scores.assign(profile=name, trait=trait, is_essential=trait in profile.essential))
    return {PROFILE_SCORES: rows}


@table_asset(DOSSIERS, reads=[TRIAL_MEANS, TRIAL_CHECKS, TRAITS])
def compile_dossiers(work: Work) -> Rows:
    """Compares each clone with its best check, over the trials that they shared."""
    checks = work.read(TRIAL_CHECKS)
    traits = work.read(TRAITS, "trait", "direction", "unit").set_index("trait")
    traits["sign"] = traits["direction"].map(SIGNS).fillna(0)
    traits["has_zero"] = ~traits["unit"].astype("str").str.contains("^log|–", na=False)
    means = work.read(TRIAL_MEANS, *TRIAL, "trait", "clone", "mean")
    return {DOSSIERS: against_best_check(means, checks, traits)} if len(means) else {}


def _logarithms(work: Work) -> set[str]:
    traits = work.read(TRAITS, "trait", "unit")
    return set(traits.loc[traits["unit"].astype("str").str.startswith("log", na=False), "trait"])


def _checks(work: Work, profile: ProfileOptions) -> list[str]:
    found = find_clones(profile.checks, work.distinct(CLONE_NAMES, "institute", "name", "clone"), ())
    if unknown := [name for name, clone in found.items() if clone is None]:
        raise SelectionError(f"No file knows these checks: {counted(unknown)}. Correct the spelling, or add an alias.")
    return [str(clone) for clone in found.values()]


def _line(work: Work, subject: str, trait: str, target: Target, checks: list[str], errors: CloneErrors) -> pd.DataFrame:
    """A line that cannot be judged stays in the profile as `unknown`, so that no clone passes without it."""
    merit = work.read(MERIT, *VALUES, trait=trait, is_recommended=True)
    merit["predicted"] = merit["predicted"].where(is_informed(merit, "variety_rank") | (merit["n_plots"] > 0))
    values = merit.set_index("clone").reindex(work.distinct(MERIT, "clone")["clone"]).fillna({"n_plots": 0})
    check = None if trait in _logarithms(work) else best_check(values, checks, target)
    with warning_of_faults(work, SOUND, subject):
        require_known("trait", [trait], set(work.read(TRAITS, "trait")["trait"]))
        _require_scale(work, trait, target, values, check)
    covariance = pd.Series(dtype=float)
    if target.is_percent and check is not None and pd.notna(values.at[check, "clone_pev"]):
        pev = values.loc[values["n_plots"] > 0, "clone_pev"].dropna()
        joint = errors.of_trait(merit["training"].iloc[0], trait).among(
            pev, check_shares(pev.index == check), n_draws=0
        )
        covariance = pd.Series(joint.with_checks, pev.index)
    return line_scores(values, target, check, covariance).assign(requirement=str(target), best_check=check)


def _require_scale(work: Work, trait: str, target: Target, values: pd.DataFrame, check: str | None) -> None:
    if not values["n_plots"].any():
        cause = f"`merit` has no values of {trait}; `breedhouse status --all` says why."
    elif not target.is_percent:
        return
    elif trait in _logarithms(work):
        cause = f"{trait} is a logarithm, so its target cannot be a percentage. Give it a number."
    elif check is None or values.at[check, "predicted"] <= 0:
        cause = f"None of its checks has plots of {trait} with a value above 0. Add a check, or give it a number."
    elif target.number < 50 and target.sign > 0 and work.read(TRAITS, "unit", trait=trait)["unit"].eq("%").any():
        raise SelectionError(
            f"`{target}` is read as percent of the check. If you mean the unit of {trait}, remove the %."
        )
    else:
        return
    raise SelectionError(f"{cause} Until then, that line is `unknown` for every clone.")
