"""What holds for a clone whatever the trait."""

import pandas as pd

from breedhouse.identity.duplicates import same_as
from breedhouse.selection.activity import clone_activity, field_lists, files_named, harvested
from breedhouse.selection.options import IndexOptions
from breedhouse.trials.analysis.stage_one import TRIAL
from breedhouse.trials.analysis.trial_checks import trial_checks
from breedhouse_assets.framework.define import table_asset
from breedhouse_assets.framework.partitions import per_institute
from breedhouse_assets.framework.step import Rows
from breedhouse_resources.engine.work import Work
from breedhouse_warehouse.tables.clone_status import CLONE_STATUS, TRIAL_CHECKS
from breedhouse_warehouse.tables.diversity import DUPLICATES
from breedhouse_warehouse.tables.gain import CHECK_CLONES
from breedhouse_warehouse.tables.identity import CLONE_MATCHES, CLONE_NAMES, GERMPLASM_RECORDS, PEDIGREE_CHECKS
from breedhouse_warehouse.tables.traits import TRAITS
from breedhouse_warehouse.tables.trials import OBSERVATIONS


@table_asset(
    CLONE_STATUS,
    reads=[OBSERVATIONS, TRAITS, CLONE_NAMES, GERMPLASM_RECORDS, DUPLICATES, CLONE_MATCHES, PEDIGREE_CHECKS],
)
def describe_clones(work: Work) -> Rows:
    """Says which clones are still in the programme, which are duplicates, and whose names are in doubt."""
    names = work.distinct(CLONE_NAMES, "clone", "source")
    clones = pd.Index(names["clone"].unique(), name="clone")
    ancestors = set(work.distinct(PEDIGREE_CHECKS, "parent")["parent"])
    ancestors -= set(names.loc[names["source"] == "genotypes", "clone"])
    measured = work.distinct(OBSERVATIONS, "institute", "season", "trait")
    harvests = harvested(measured, work.read(TRAITS, "trait", "role", "quantity"))
    records = germplasm_lists(work)
    named = [end for index in work.named_options(IndexOptions, "in_field").values() for end in index.in_field]
    listed = field_lists(records, files_named([*named, "in_field.csv"], records["file"].unique()))
    rows = clone_activity(
        clones, work.distinct(OBSERVATIONS, "institute", "season", "clone"), harvests, ancestors, listed
    )
    rows["same_as"] = same_as(work.distinct(DUPLICATES, "clone_a", "clone_b"))
    rows["caution"] = _doubts_of_identity(work)
    return {CLONE_STATUS: rows.reset_index()}


@table_asset(TRIAL_CHECKS, reads=[OBSERVATIONS, CHECK_CLONES], per=per_institute("trials"))
def find_trial_checks(work: Work) -> Rows:
    """Says which entries of each trial are its checks."""
    known = work.read(CHECK_CLONES, "clone", "reason", **work.part).query("reason != 'marked'")["clone"]
    plots = work.distinct(OBSERVATIONS, *TRIAL, "plot_id", "clone", "is_check", **work.part)
    return {TRIAL_CHECKS: trial_checks(plots, known)}


def germplasm_lists(work: Work) -> pd.DataFrame:
    """`germplasm_records`, each with its clone. It also reads `clone_names`."""
    records = work.distinct(GERMPLASM_RECORDS, "institute", "file", "name", "attribute", "value")
    return records.merge(work.read(CLONE_NAMES, "institute", "name", "clone", source="germplasm"))


def _doubts_of_identity(work: Work) -> pd.Series:
    """By clone."""
    rejected = work.distinct(PEDIGREE_CHECKS, "clone", status="rejected")["clone"]
    conflicts = work.distinct(CLONE_MATCHES, "clone", status="conflict")["clone"]
    doubts = dict.fromkeys(rejected, "Its DNA rejects a recorded parent, so it may be mislabelled.")
    doubts |= dict.fromkeys(conflicts, "Two institutes' DNA of this name differs, so it may be two clones.")
    return pd.Series(doubts, dtype="str")
