"""What the prediction of crosses rests on: the files' phase, the markers' places, and phasing."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from breedhouse.errors import BreedhouseError
from breedhouse.formats.genotypes.reader import VCF, format_by_start
from breedhouse.formats.genotypes.vcf_phase import read_phase
from breedhouse.genotypes.matrix import MARKER_COLUMNS, Genotypes
from breedhouse.progeny.cohort import cohort_of, phase_from_parents
from breedhouse.progeny.known_phase import PhasedFile, phase_cohort, phase_from_files
from breedhouse.progeny.map_positions import map_notes, place_markers, usual_rate
from breedhouse.progeny.options import PhasingOptions
from breedhouse.progeny.packing import unpack_phase
from breedhouse.progeny.phasing import phase_clones
from breedhouse.wording import JOINT
from breedhouse_assets.checked_data.panels import IMPUTED_TABLES, panel_ploidy
from breedhouse_assets.files.landing import FILE_CHECKS, Ignored, Landed, Reading, read_landed
from breedhouse_assets.framework.define import table_asset
from breedhouse_assets.framework.partitions import PER_PANEL, per_institute
from breedhouse_assets.framework.step import Rows, frames_of
from breedhouse_resources.beagle_phase import beagle_phaser
from breedhouse_resources.engine.work import Work
from breedhouse_warehouse.declare import all_tables
from breedhouse_warehouse.tables.genotypes import (
    FILE_MARKERS,
    FILE_SAMPLES,
    GENOTYPE_FILES,
    IMPUTED_CALLS,
    MARKERS,
    PANEL_CLONES,
)
from breedhouse_warehouse.tables.identity import CLONE_NAMES, PEDIGREE_CHECKS
from breedhouse_warehouse.tables.maps import GENETIC_MAP
from breedhouse_warehouse.tables.progeny import FILE_PHASE, MARKER_PLACES, PHASE_FILES
from breedhouse_warehouse.validate import matrix_column

MAP_SOURCES = [table for table in all_tables().values() if table.columns == GENETIC_MAP.columns]
PHASING_TABLES = (*IMPUTED_TABLES, MARKER_PLACES, FILE_PHASE, FILE_SAMPLES, FILE_MARKERS, CLONE_NAMES, PEDIGREE_CHECKS)
"""What `phased_clones` reads."""


@table_asset(
    PHASE_FILES, FILE_PHASE, reads=[GENOTYPE_FILES, FILE_SAMPLES], per=per_institute("genotypes"), checks=FILE_CHECKS
)
def read_file_phase(work: Work) -> Rows:
    """Keeps the phase of an institute's VCF files. Only the crosses need it, so the GEBVs do not wait for it."""
    loaded = work.read(GENOTYPE_FILES, "file", "rows_read", status="loaded", **work.part)
    ploidies = work.distinct(FILE_SAMPLES, "file", "ploidy", **work.part).dropna()
    with_calls = set(loaded.loc[loaded["rows_read"] > 0, "file"]) - set(ploidies.loc[ploidies["ploidy"] > 2, "file"])

    def read(landed: Landed) -> Reading | Ignored:
        if landed.file not in with_calls or format_by_start(landed.path) != VCF:
            return Ignored("It is not a diploid VCF that has been loaded.")
        rows, packed, doubts = read_phase(landed.path)
        if not len(rows):
            return Reading({}, 0, doubts) if doubts else Ignored("It has no phased heterozygous call.")
        return Reading(
            {FILE_PHASE: pd.DataFrame({"position": rows, "phase": matrix_column(packed)})}, len(rows), doubts
        )

    found = read_landed(
        work, "genotypes", PHASE_FILES, [FILE_PHASE], read, depends_on=lambda landed: landed.file in with_calls
    )
    for files in frames_of(found[PHASE_FILES]):
        for file in files.to_dict("records"):
            if file["status"] == "loaded" and pd.notna(file["message"]):
                work.skip(f"{file['file']}, phase", file["message"])
    return found


@table_asset(MARKER_PLACES, reads=[MARKERS, IMPUTED_CALLS, PANEL_CLONES, *MAP_SOURCES], per=PER_PANEL)
def place_on_map(work: Work) -> Rows:
    """Gives a panel's markers their places in cM: from a map by name or by position, or else at a set rate per Mb."""
    kept = work.read(IMPUTED_CALLS, "position", **work.part)
    if kept.empty:
        return {}
    markers = work.read(MARKERS, "marker", "chrom", "pos", "position", **work.part).merge(kept)
    maps = pd.concat([work.read(table) for table in MAP_SOURCES])
    if work.key != JOINT:
        maps = maps[maps["institute"].isna() | (maps["institute"] == work.key)]
    cm_per_mb = work.options(PhasingOptions, "cm_per_mb").cm_per_mb or usual_rate(markers)
    positions = place_markers(markers, maps, cm_per_mb)
    if panel_ploidy(work, work.key) == 2:  # The notes are about the spread of crosses.
        for note in map_notes(positions, cm_per_mb):
            work.skip(f"{work.key}, genetic map", note)
    return {MARKER_PLACES: positions}


def phased_clones(
    work: Work,
    institute: str,
    home: Genotypes,
    clones: pd.Index,
    positions: pd.DataFrame,
    *,
    with_relatives: bool = True,
) -> tuple[Genotypes, np.ndarray, np.ndarray]:
    """Some clones of an institute's diploid panel, their phase, and the part of it that was known."""
    parentage = work.read(PEDIGREE_CHECKS, "clone", "role", "parent", status="confirmed")
    columns = cohort_of(home, list(clones), parentage) if with_relatives else home.index.get_indexer(clones)
    cohort = home.take(clones=columns)
    own = cohort.index.get_indexer(clones)
    from_files = phase_from_files(cohort, _phased_files(work, institute, cohort), positions)
    from_parents = phase_from_parents(home, columns, parentage)
    phase, known = phase_cohort(cohort, own, from_files, from_parents, partial(_phase, work, positions))
    return cohort.take(clones=own), phase, known


def _phase(work: Work, positions: pd.DataFrame, calls: np.ndarray, known: np.ndarray) -> np.ndarray:
    uses_beagle = work.options(PhasingOptions, "method").method == "beagle"
    program = work.program("beagle") if uses_beagle else None
    if uses_beagle and not program:
        remedy = 'Install it, or set `method = "embedded"` under [phasing]'
        raise BreedhouseError(f"The settings ask for Beagle, but no `beagle` is on the PATH. {remedy}.")
    if not program:
        [phase] = work.map(partial(phase_clones, calls, positions), [known])
        return phase
    with tempfile.TemporaryDirectory(dir=work.site.scratch()) as scratch:
        return beagle_phaser(program, Path(scratch))(calls, positions, known)


def _phased_files(work: Work, institute: str, cohort: Genotypes) -> Iterator[PhasedFile]:
    for file, phased in work.read(FILE_PHASE, "file", "position", institute=institute).groupby("file"):
        names = work.read(CLONE_NAMES, "name", "clone", institute=institute, source="genotypes")
        samples = work.read(FILE_SAMPLES, "position", "name", file=file).merge(names)
        samples = samples[samples["clone"].isin(cohort.clones)]
        markers = work.read(FILE_MARKERS, *MARKER_COLUMNS, file=file).iloc[phased["position"]].reset_index(drop=True)
        signs = unpack_phase(work.matrix(FILE_PHASE, "phase", file=file), samples["position"].to_numpy())
        yield PhasedFile(markers, samples["clone"], signs)


def map_positions_of(work: Work, name: str, panel: Genotypes) -> pd.DataFrame:
    positions = work.read(MARKER_PLACES, "marker", "file", "linkage_group", "cm", "placed_by", panel=name)
    return panel.markers[["marker"]].merge(positions, how="left")
