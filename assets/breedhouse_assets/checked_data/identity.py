"""Which names are which clones."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator

import pandas as pd

from breedhouse.formats.germplasm import read_germplasm
from breedhouse.genotypes.matrix import Genotypes
from breedhouse.genotypes.options import QcOptions
from breedhouse.genotypes.ploidy import require_diploid
from breedhouse.genotypes.sample_names import propose_pattern
from breedhouse.identity.clones import compare_namesakes, list_clones
from breedhouse.identity.germplasm import ALIAS, names_in_germplasm, passport_and_pedigree
from breedhouse.identity.names import name_key, resolve_names
from breedhouse.identity.options import PedigreeOptions
from breedhouse.identity.pedigree import check_pedigree
from breedhouse.identity.suggest import unmatched_names
from breedhouse.prediction.options import ModelOptions
from breedhouse.trials.options import InstituteOptions
from breedhouse.wording import JOINT
from breedhouse_assets.checked_data.panels import (
    CALL_SOURCES,
    PANEL_TABLES,
    institute_panels,
    observed_panel,
    panel_ploidy,
)
from breedhouse_assets.files.landing import FILE_CHECKS, Landed, Reading, read_landed
from breedhouse_assets.framework.define import table_asset
from breedhouse_assets.framework.partitions import per_institute
from breedhouse_assets.framework.step import Rows
from breedhouse_resources.engine.work import Work
from breedhouse_warehouse.tables.genotypes import PANEL_CLONES, PANELS
from breedhouse_warehouse.tables.identity import (
    CLONE_MATCHES,
    CLONE_NAMES,
    CLONES,
    GERMPLASM_FILES,
    GERMPLASM_RECORDS,
    PASSPORT,
    PEDIGREE,
    PEDIGREE_CHECKS,
    UNMATCHED_NAMES,
)
from breedhouse_warehouse.tables.trials import OBSERVATIONS, PLOT_RECORDS, TRIAL_PARENTS, TRIAL_SYNONYMS

SAMPLE_TABLES = [samples for samples, _ in CALL_SOURCES]


@table_asset(GERMPLASM_FILES, GERMPLASM_RECORDS, per=per_institute("germplasm"), checks=FILE_CHECKS)
def read_germplasm_files(work: Work) -> Rows:
    """Reads passport data, pedigrees, aliases and lists of clones."""
    own = work.options_for(InstituteOptions, work.key, "columns", "encoding")

    def read(landed: Landed) -> Reading:
        records, rows_read, doubts = read_germplasm(landed.path, columns=own.columns, encoding=own.encoding)
        return Reading({GERMPLASM_RECORDS: records}, rows_read, doubts)

    return read_landed(
        work, "germplasm", GERMPLASM_FILES, [GERMPLASM_RECORDS], read, depends_on=lambda _: (own.columns, own.encoding)
    )


@table_asset(
    *(CLONE_NAMES, PASSPORT, PEDIGREE),
    reads=[PLOT_RECORDS, TRIAL_SYNONYMS, TRIAL_PARENTS, GERMPLASM_RECORDS, *SAMPLE_TABLES],
    checks={"germplasm_is_consistent": "Each alias leads to one clone, and each clone has one pair of parents."},
)
def name_clones(work: Work) -> Rows:
    """Gives every spelling its clone, through aliases and synonyms. Letter case and outer spaces do not count."""
    records = work.read(GERMPLASM_RECORDS, "institute", "name", "attribute", "value")
    found = [work.distinct(table, "institute", "name").assign(source="genotypes", season="") for table in SAMPLE_TABLES]
    found.append(work.distinct(PLOT_RECORDS, "institute", "season", "name", problem=None).assign(source="trials"))
    found.append(names_in_germplasm(records).assign(source="germplasm", season=""))
    in_trials = work.distinct(TRIAL_PARENTS, *records.columns)
    found.append(in_trials[["institute"]].assign(name=in_trials["value"], source="parents", season=""))
    resolved = resolve_names(
        pd.concat(found).dropna().drop_duplicates(),
        local_institutes=[
            n for n, own in work.named_options(InstituteOptions, "local_names").items() if own.local_names
        ],
        aliases=records.loc[records["attribute"] == ALIAS, ["institute", "name", "value"]].to_numpy(),
        synonyms=work.distinct(TRIAL_SYNONYMS, "institute", "name", "synonym").to_numpy(),
        sample_patterns=_sample_patterns(work),
    )
    # The last record wins, so germplasm/ overrules the trial sheets.
    passport, pedigree, conflicts = passport_and_pedigree(pd.concat([in_trials, records]), resolved.names)
    for subject, message in [*resolved.warnings, *conflicts]:
        work.warn("germplasm_is_consistent", subject, message)
    return {CLONE_NAMES: resolved.names, PASSPORT: passport, PEDIGREE: pedigree}


@table_asset(CLONES, reads=[OBSERVATIONS, PANEL_CLONES])
def gather_clones(work: Work) -> Rows:
    """Lists every clone once, under the institute with most of its plots."""
    plots = work.distinct(OBSERVATIONS, "clone", "institute", "season", "plot_id")
    return {CLONES: list_clones(plots, work.distinct(PANEL_CLONES, "clone", "institute", "left_out"))}


@table_asset(
    UNMATCHED_NAMES,
    reads=[CLONES, CLONE_NAMES, TRIAL_SYNONYMS, OBSERVATIONS],
    checks={
        "samples_are_named": "No DNA sample misses its plots because of a pattern in its name.",
        "dna_has_plots": "An institute with genotypes and trials has enough clones with both.",
    },
)
def suggest_aliases(work: Work) -> Rows:
    """Lists field names without DNA and DNA without plots, with the names that they may stand for."""
    names = work.distinct(CLONE_NAMES, "institute", "name", "clone", source="trials")
    sampled = work.distinct(CLONE_NAMES, "clone", source="genotypes")["clone"]
    _warn_of_unused_dna(work, names)
    listed = work.distinct(TRIAL_SYNONYMS, "institute", "name", "synonym").merge(names)
    by_key = dict(zip(listed["synonym"].map(name_key), listed["clone"], strict=True))
    synonyms = {clone: by_key[name_key(clone)] for clone in sampled if by_key.get(name_key(clone), clone) != clone}
    clones = work.read(CLONES, "clone", "institute", "n_plots")
    trials = defaultdict(set)
    for clone, *trial in work.distinct(OBSERVATIONS, "clone", "institute", "season", "trial").to_numpy():
        trials[clone].add(tuple(trial))
    by_pattern = _propose_patterns(work, set(clones.loc[clones["n_plots"] > 0, "clone"]))
    return {UNMATCHED_NAMES: unmatched_names(clones, sampled, synonyms, by_pattern=by_pattern, trials=trials)}


def _sample_patterns(work: Work) -> dict[str, tuple[str, ...]]:
    institutes = work.named_options(InstituteOptions, "sample_pattern")
    return {name: own.sample_pattern for name, own in institutes.items() if own.sample_pattern}


def _propose_patterns(work: Work, grown: set[str]) -> dict[str, str]:
    """Warns of each institute's missing `sample_pattern`. Returns the field name that it finds in each sample's."""
    joined: dict[str, str] = {}
    patterns = _sample_patterns(work)
    samples = work.distinct(CLONE_NAMES, "institute", "name", "clone", source="genotypes")
    samples = samples[samples["name"].map(name_key) == samples["clone"].map(name_key)]  # No alias or pattern applies.
    for institute, own in samples.groupby("institute"):
        has_plots = own["clone"].isin(grown)
        unmatched = own.loc[~has_plots, "clone"].unique().tolist()
        if found := propose_pattern(unmatched, own.loc[has_plots, "clone"], grown):
            sample, clone = next(iter(found.joined.items()))
            setting = json.dumps([*patterns.get(institute, ()), found.pattern], ensure_ascii=False)
            table = (
                institute if re.fullmatch(r"[A-Za-z0-9_-]+", institute) else json.dumps(institute, ensure_ascii=False)
            )
            message = (
                f"Of {len(unmatched):,} samples without plots, {found.n_fitting:,} are named like {sample}, which "
                f"holds the clone {clone}. Set `sample_pattern = {setting}` under [institutes.{table}] to give them "
                f"their clones' names. That joins {len(found.joined):,} to their plots."
            )
            work.warn("samples_are_named", institute, message)
            joined |= found.joined
    return joined


def _warn_of_unused_dna(work: Work, grown: pd.DataFrame) -> None:
    least = work.options(ModelOptions, "min_clones").min_clones
    for institute, own in work.distinct(CLONE_NAMES, "institute", "clone", source="genotypes").groupby("institute"):
        tested = grown.loc[grown["institute"] == institute, "clone"].unique()
        if (n_both := int(own["clone"].isin(tested).sum())) < least <= min(len(own), len(tested)) / 2:
            counts = (
                f"It has {len(own):,} genotyped samples and {len(tested):,} tested clones, with {n_both} in common."
            )
            work.warn("dna_has_plots", str(institute), f"{counts} A model of markers needs {least}.")


@table_asset(
    PEDIGREE_CHECKS,
    reads=[PEDIGREE, *PANEL_TABLES],
    checks={"parents_fit": "No recorded parent is rejected by the DNA."},
)
def check_parents(work: Work) -> Rows:
    """Tests each recorded parent by opposing homozygotes, and looks for a likelier one where it is rejected."""
    pedigree = work.read(PEDIGREE)

    def panels() -> Iterator[tuple[str, Genotypes]]:
        for name in (
            sorted(work.distinct(PANELS, "panel")["panel"], key=lambda name: name == JOINT) if len(pedigree) else ()
        ):
            with work.skipping(f"{name}, recorded parents"):
                require_diploid(panel_ploidy(work, name), "The test by opposing homozygotes")
                panel = observed_panel(work, name)
                yield name, panel.take(markers=panel.markers["left_out"].isna().to_numpy())

    duplicate_ibs = work.options(QcOptions, "duplicate_ibs").duplicate_ibs
    checks = check_pedigree(pedigree, panels(), options=work.options(PedigreeOptions), duplicate_ibs=duplicate_ibs)
    if rejected := int((checks["status"] == "rejected").sum()):
        tested = int((checks["status"] != "untested").sum())
        work.warn(
            "parents_fit", "pedigree", f"{rejected:,} of {tested:,} tested parents are rejected: see `pedigree_checks`."
        )
    return {PEDIGREE_CHECKS: checks}


@table_asset(
    CLONE_MATCHES,
    reads=[CLONE_NAMES, *PANEL_TABLES],
    checks={"namesakes_agree": "A name that two institutes genotyped has the same DNA in both."},
)
def match_institutes(work: Work) -> Rows:
    """One name in two institutes is one clone. This says whether the DNA bears that out."""
    users = work.distinct(CLONE_NAMES, "clone", "institute", source=["trials", "genotypes"])
    shared = users[users.duplicated("clone", keep=False)]
    involved = [name for name in institute_panels(work) if name in set(shared["institute"])]
    panels = {name: observed_panel(work, name) for name in involved}
    matches = compare_namesakes(shared, panels, min_ibs=work.options(QcOptions, "duplicate_ibs").duplicate_ibs)
    for row in matches[matches["status"] == "conflict"].itertuples():
        advice = "One sample is mislabelled, or two clones share a name: rename one, or set `local_names`."
        pair = f"{row.institute_a} and {row.institute_b}"
        work.warn("namesakes_agree", row.clone, f"Its calls in {pair} differ (IBS {row.ibs:.2f}). {advice}")
    return {CLONE_MATCHES: matches}
