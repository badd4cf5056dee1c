"""What the prediction of crosses rests on: the files' phase, the markers' places, and the parents' haplotypes."""

import hashlib
import tempfile
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from breedhouse.errors import BreedhouseError
from breedhouse.formats.genotypes.reader import recognise_genotypes
from breedhouse.formats.genotypes.vcf_phase import read_phase
from breedhouse.genotypes.impute import mean_calls
from breedhouse.genotypes.match import Match, match_markers
from breedhouse.genotypes.matrix import MARKER_COLUMNS, Genotypes
from breedhouse.genotypes.ploidy import ploidy_name, require_diploid
from breedhouse.progeny.cohort import MIN_COHORT, cohort_of, phase_from_parents
from breedhouse.progeny.known_phase import PhasedFile, oriented_phase, phase_cohort, phase_from_files
from breedhouse.progeny.map_positions import linkage_order, map_notes, place_markers
from breedhouse.progeny.options import PhasingOptions
from breedhouse.progeny.packing import unpack_phase
from breedhouse.progeny.parents import Parents
from breedhouse.progeny.phasing import FROM_FILE, FROM_PARENT, phase_clones
from breedhouse.wording import JOINT
from breedhouse_assets.checked_data.panels import IMPUTED_TABLES, imputed_panel, panel_ploidy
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
PARENT_TABLES = (*IMPUTED_TABLES, MARKER_PLACES, FILE_PHASE, FILE_SAMPLES, FILE_MARKERS, CLONE_NAMES, PEDIGREE_CHECKS)
"""What `phased_parents` reads."""
_LAST_PHASED: dict[str, tuple[list[str | bytes | None], np.ndarray]] = {}
"""By institute, the phaser's inputs and its result. Every training set asks for the same, unless the panel is large."""


@table_asset(
    PHASE_FILES, FILE_PHASE, reads=[GENOTYPE_FILES, FILE_SAMPLES], per=per_institute("genotypes"), checks=FILE_CHECKS
)
def read_file_phase(work: Work) -> Rows:
    """Keeps the phase of an institute's VCF files. Only the crosses need it, so the GEBVs do not wait for it."""
    loaded = work.read(GENOTYPE_FILES, "file", "rows_read", status="loaded", **work.part)
    ploidies = work.distinct(FILE_SAMPLES, "file", "ploidy", **work.part).dropna()
    with_calls = set(loaded.loc[loaded["rows_read"] > 0, "file"]) - set(ploidies.loc[ploidies["ploidy"] > 2, "file"])

    def read(landed: Landed) -> Reading | Ignored:
        if landed.file not in with_calls or recognise_genotypes(landed.path)[0] != "VCF":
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
    cm_per_mb = work.options(PhasingOptions, "cm_per_mb").cm_per_mb
    positions = place_markers(markers, maps, cm_per_mb)
    if panel_ploidy(work, work.key) == 2:  # The notes are about the spread of crosses.
        for note in map_notes(positions, cm_per_mb):
            work.skip(f"{work.key}, genetic map", note)
    return {MARKER_PLACES: positions}


def phased_parents(
    work: Work, panel: Genotypes, clones: Sequence[str], *, name: str | None = None
) -> tuple[Parents, pd.DataFrame]:
    """Some clones at the markers of an imputed `panel`, and rows of `parent_phase`. `name` is by default `work.key`.

    Each is phased in its own institute's panel, which has its relatives and all of its markers. Where a clone lacks a
    marker, it has the panel's mean and does not segregate. Polyploids are not phased.
    """
    name = name or work.key
    wanted = pd.Index(clones)
    calls = np.repeat(mean_calls(panel)[:, None], len(wanted), axis=1)
    phase = np.zeros(calls.shape, np.int8)
    known = np.zeros(calls.shape, np.int8)
    homes = np.full(len(wanted), None)
    for institute, home, match, served in _home_panels(work, name, panel, wanted):
        cells = np.ix_(match.in_a, wanted.get_indexer(served))
        calls[cells] = match.oriented(home.take(clones=home.index.get_indexer(served)))
        homes[cells[1].ravel()] = institute
        if panel.ploidy == 2:
            _, own_phase, own_known = phased_clones(
                work, institute, home, served, map_positions_of(work, institute, home)
            )
            phase[cells] = oriented_phase(own_phase, match)
            known[cells] = own_known[match.in_b]
    parents = Parents(
        wanted.to_numpy(object), map_positions_of(work, name, panel), calls, phase, pd.notna(homes), panel.ploidy
    )
    if panel.ploidy != 2:
        _note_polyploid_crosses(work, name, panel.ploidy)
        return parents, pd.DataFrame()
    rows = {
        "clone": wanted,
        "panel": homes,
        "n_heterozygous": np.count_nonzero(phase, axis=0),
        "n_from_file": (np.abs(known) == FROM_FILE).sum(axis=0),
        "n_from_parents": (np.abs(known) == FROM_PARENT).sum(axis=0),
        "method": work.options(PhasingOptions, "method").method,
    }
    return parents, pd.DataFrame(rows)[parents.has_dna]


def _note_polyploid_crosses(work: Work, name: str, ploidy: int) -> None:
    with work.skipping(f"{name}, spread of crosses"):
        require_diploid(ploidy, "The spread of a family, which needs its parents' phase,")
    if ploidy % 2:
        cause = f"The candidates are {ploidy_name(ploidy)}, so their gametes are unbalanced and many may set no seed"
        work.skip(f"{name}, crosses", f"{cause}. The means assume that each parent gives half of its chromosomes.")


def _home_panels(
    work: Work, name: str, panel: Genotypes, wanted: pd.Index
) -> Iterator[tuple[str, Genotypes, Match, pd.Index]]:
    """Each institute whose calls are used, its panel, how that matches the training set's, and the clones it serves.

    A clone outside the training set's panel is taken from the institute that shares most markers with it.
    """
    members = work.read(PANEL_CLONES, "panel", "clone", "institute", left_out=None)
    members = members[members["clone"].isin(wanted)]
    inside = members[members["panel"] == name]
    outside = members[(members["panel"] != JOINT) & ~members["clone"].isin(inside["clone"])]
    offers = pd.concat([inside, outside])
    homes = {}
    for institute in sorted(offers["institute"].unique()):
        if institute == name and panel.n_clones > MIN_COHORT:  # Too large to load twice.
            every = np.arange(panel.n_markers)
            homes[institute] = panel, Match(every, every, np.zeros(len(every), bool), every[:0], every[:0])
        elif (home := imputed_panel(work, institute, common=False)).n_markers:
            homes[institute] = home, match_markers(panel, home)
    shared = offers["institute"].map({institute: len(match.in_a) for institute, (_, match) in homes.items()})
    offers = offers.assign(shared=shared)[shared > 0].sort_values("shared", kind="stable")
    for institute, own in offers.drop_duplicates("clone", keep="last").groupby("institute"):
        yield institute, *homes[institute], pd.Index(own["clone"])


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
    phase, known = phase_cohort(cohort, own, from_files, from_parents, partial(_phase, work, institute, positions))
    return cohort.take(clones=own), phase, known


def _phase(work: Work, institute: str, positions: pd.DataFrame, calls: np.ndarray, known: np.ndarray) -> np.ndarray:
    uses_beagle = work.options(PhasingOptions, "method").method == "beagle"
    program = work.program("beagle") if uses_beagle else None
    if uses_beagle and not program:
        remedy = 'Install it, or set `method = "embedded"` under [phasing]'
        raise BreedhouseError(f"The settings ask for Beagle, but no `beagle` is on the PATH. {remedy}.")
    arrays = (calls, known, *linkage_order(positions))
    inputs = [program, *(hashlib.sha256(array.tobytes()).digest() for array in arrays)]
    if institute not in _LAST_PHASED or _LAST_PHASED[institute][0] != inputs:
        with tempfile.TemporaryDirectory(dir=work.site.scratch()) as scratch:
            phaser = beagle_phaser(program, Path(scratch)) if program else phase_clones
            _LAST_PHASED[institute] = inputs, phaser(calls, positions, known)
    return _LAST_PHASED[institute][1]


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
