"""From genotype files to checked, imputed panels."""

import tempfile
from collections.abc import Iterator
from dataclasses import asdict
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from breedhouse.errors import BreedhouseError, NotEnoughDataError
from breedhouse.formats.genotypes.plink import COMPANIONS, check_companion
from breedhouse.formats.genotypes.reader import SIDE_FILES, read_genotypes
from breedhouse.genotypes.impute import Imputer, fill_by_mean, impute
from breedhouse.genotypes.joint import join_panels, pool
from breedhouse.genotypes.ld_knn import fill_by_ld_knn
from breedhouse.genotypes.matrix import MARKER_COLUMNS, Genotypes, is_common, stored_ploidy
from breedhouse.genotypes.merge import merge_files
from breedhouse.genotypes.options import ImputationOptions, QcOptions
from breedhouse.genotypes.physical_map import placed_by_maps
from breedhouse.genotypes.qc import quality_control
from breedhouse.trials.options import InstituteOptions
from breedhouse.wording import JOINT
from breedhouse_assets.checked_data.panels import (
    CALL_SOURCES,
    PANEL_TABLES,
    imputed_panel,
    institute_panels,
    observed_panel,
)
from breedhouse_assets.files.landing import FILE_CHECKS, Ignored, Landed, Reading, read_landed
from breedhouse_assets.framework.define import table_asset
from breedhouse_assets.framework.partitions import PER_PANEL, per_institute
from breedhouse_assets.framework.step import Rows
from breedhouse_resources.beagle import beagle_imputer
from breedhouse_resources.engine.work import Work
from breedhouse_warehouse.declare import Table
from breedhouse_warehouse.tables import genotypes as t
from breedhouse_warehouse.tables.identity import CLONE_NAMES
from breedhouse_warehouse.tables.landing import LANDED_FILES
from breedhouse_warehouse.tables.maps import PHYSICAL_MAP
from breedhouse_warehouse.validate import matrix_column

_ABOUT_CALLS = [column.name for column in t.QUALITY]


def call_rows(genotypes: Genotypes, samples: Table, markers: Table) -> dict[Table, pd.DataFrame]:
    """A matrix as rows of a pair of `call_tables`."""
    described = genotypes.markers.reindex(columns=[*MARKER_COLUMNS, *_ABOUT_CALLS])
    return {
        samples: _numbered(pd.DataFrame({"name": genotypes.clones, "ploidy": genotypes.ploidy})),
        markers: _numbered(described).assign(calls=matrix_column(genotypes.calls)),
    }


@table_asset(t.GENOTYPE_FILES, t.FILE_SAMPLES, t.FILE_MARKERS, per=per_institute("genotypes"), checks=FILE_CHECKS)
def read_genotype_files(work: Work) -> Rows:
    """Reads an institute's genotype files, and keeps every call as observed."""
    keep_filtered = work.options(QcOptions, "keep_filtered").keep_filtered
    own = work.options_for(InstituteOptions, work.key, "encoding", "ploidy")

    def read(landed: Landed) -> Reading | Ignored:
        if landed.path.suffix in SIDE_FILES:
            return Ignored("It is an index or a log, not data.")
        if landed.path.suffix in COMPANIONS:
            check_companion(landed.path)
            return Reading({}, 0)
        genotypes, doubts = read_genotypes(
            landed.path, keep_filtered=keep_filtered, encoding=own.encoding, ploidy=own.ploidy
        )
        return Reading(call_rows(genotypes, t.FILE_SAMPLES, t.FILE_MARKERS), genotypes.n_markers, doubts)

    listed = work.read(LANDED_FILES, "file", "sha256", kind="genotypes", **work.part).set_index("file")["sha256"]

    def plink_set(landed: Landed) -> list[str | None]:
        return [listed.get(landed.file.removesuffix(landed.path.suffix) + end) for end in (".bed", *COMPANIONS)]

    tables = [t.FILE_SAMPLES, t.FILE_MARKERS]
    return read_landed(
        work,
        "genotypes",
        t.GENOTYPE_FILES,
        tables,
        read,
        depends_on=lambda landed: (plink_set(landed), keep_filtered, own.encoding, own.ploidy),
    )


@table_asset(t.PANELS, reads=[CLONE_NAMES])
def list_panels(work: Work) -> Rows:
    """Each institute with genotypes has a panel. `joint` exists where two institutes have data on genotyped clones."""
    genotyped = work.distinct(CLONE_NAMES, "institute", "clone", source="genotypes")
    grown = work.distinct(CLONE_NAMES, "institute", "clone", source="trials")
    contributing = {*genotyped["institute"], *grown.loc[grown["clone"].isin(genotyped["clone"]), "institute"]}
    return {t.PANELS: pd.DataFrame({"panel": [*genotyped["institute"].unique(), *[JOINT] * (len(contributing) > 1)]})}


@table_asset(
    *(t.MARKERS, t.PANEL_CLONES, t.OBSERVED_CALLS, t.QC_STEPS, t.JOINT_MARKERS),
    reads=[CLONE_NAMES, PHYSICAL_MAP, *PANEL_TABLES, *(table for pair in CALL_SOURCES for table in pair)],
    per=PER_PANEL,
    checks={
        "sources_agree": "Files and institutes that are merged agree on ploidy, on alleles and on repeated samples."
    },
)
def build_panel(work: Work) -> Rows:
    """Merges an institute's files, or the institutes into `joint`, with alleles reconciled; then quality control."""
    options = work.options(QcOptions)
    if work.key == JOINT:
        merged = join_panels({name: observed_panel(work, name) for name in institute_panels(work)}, options)
    else:
        merged = merge_files(dict(_files_of(work, work.key)), options)
    for subject, message in merged.warnings:
        work.warn("sources_agree", subject, message)
    clones, markers, steps = quality_control(merged.genotypes, options, judge_clones=work.key != JOINT)
    clones["ploidy"] = merged.genotypes.ploidy
    return {
        t.PANEL_CLONES: _numbered(clones.assign(institute=merged.origins if work.key == JOINT else work.key)),
        t.MARKERS: _numbered(markers),
        t.OBSERVED_CALLS: _numbered(pd.DataFrame({"calls": matrix_column(merged.genotypes.calls)})),
        t.QC_STEPS: _numbered(
            pd.DataFrame([*merged.steps, *steps], columns=["unit", "reason", "n_left_out"]), "number"
        ),
        t.JOINT_MARKERS: merged.sources if work.key == JOINT else [],
    }


@table_asset(t.IMPUTED_CALLS, t.IMPUTATION, reads=[*PANEL_TABLES, t.JOINT_MARKERS, t.IMPUTED_CALLS], per=PER_PANEL)
def impute_panel(work: Work) -> Rows:
    """Fills the gaps and measures how well on masked calls. `joint` takes its values from the institutes' panels."""
    min_maf = work.options(QcOptions, "min_maf").min_maf
    summary = []
    if work.key == JOINT:
        sources = work.read(t.JOINT_MARKERS)
        if sources.empty:
            raise NotEnoughDataError("There is no joint panel.")
        panels = {name: imputed_panel(work, name, common=False) for name in sources["institute"].unique()}
        markers = work.read(t.MARKERS, *MARKER_COLUMNS, "position", panel=JOINT, left_out=None)
        filled = pool(panels, sources, work.read(t.PANEL_CLONES, "clone", "institute", panel=JOINT), markers)
    else:
        options = work.options(ImputationOptions)
        observed = observed_panel(work, work.key)
        observed = observed.take(markers=observed.markers["left_out"].isna().to_numpy())
        if options.method == "beagle" and observed.ploidy != 2:
            work.skip(f"{work.key}, Beagle", "Beagle imputes only diploids, so LD-kNN has filled the gaps.")
            options = options.model_copy(update={"method": "ld_knn"})
        with tempfile.TemporaryDirectory(dir=work.site.scratch()) as scratch:
            filled, accuracy = impute(observed, _imputer(work, options, Path(scratch)), n_masked=options.masked_calls)
        summary = [{"method": options.method, **asdict(accuracy)}]
    maf = filled.maf()
    rows = {"position": filled.markers["position"], "maf": maf, "is_common": is_common(maf, min_maf)}
    return {
        t.IMPUTED_CALLS: pd.DataFrame(rows | {"calls": matrix_column(filled.calls)}),
        t.IMPUTATION: pd.DataFrame(summary),
    }


def _imputer(work: Work, options: ImputationOptions, scratch: Path) -> Imputer:
    if options.method == "mean":
        return fill_by_mean
    if options.method == "beagle":
        if not (program := work.program("beagle")):
            raise BreedhouseError(
                'The settings ask for Beagle, but no `beagle` is on the PATH. Install it, or set `method = "ld_knn"`.'
            )
        return beagle_imputer(program, scratch, options)
    return partial(fill_by_ld_knn, neighbours=options.neighbours, linked_markers=options.linked_markers)


def _files_of(work: Work, institute: str) -> Iterator[tuple[str, Genotypes]]:
    names = work.read(CLONE_NAMES, "name", "clone", institute=institute, source="genotypes").set_index("name")["clone"]
    for samples, markers in CALL_SOURCES:
        for file, own in work.read(samples, "file", "name", "ploidy", institute=institute).groupby("file"):
            described = work.read(markers, *MARKER_COLUMNS, *_ABOUT_CALLS, file=file)
            if described["pos"].hasnans:
                described = placed_by_maps(described, work.read(PHYSICAL_MAP))
            calls = work.matrix(markers, "calls", file=file)
            yield file, Genotypes(own["name"].map(names).to_numpy(object), described, calls, stored_ploidy(own))


def _numbered(rows: pd.DataFrame, column: str = "position") -> pd.DataFrame:
    return rows.reset_index(drop=True).assign(**{column: np.arange(len(rows))})
