"""From files of scans to checked spectra, each with its plot and that plot's reference values."""

import hashlib
from collections import defaultdict

import numpy as np
import pandas as pd

from breedhouse.formats.spectra.reader import read_spectra
from breedhouse.identity.names import name_key
from breedhouse.spectra.options import NirsOptions
from breedhouse.spectra.placing import (
    DESIGN,
    SAMPLE,
    field_of,
    is_among,
    measured_plots,
    place_scans,
    to_clones,
)
from breedhouse.spectra.references import checked_values, reference_values
from breedhouse.spectra.screen import screen_scans
from breedhouse.spectra.targets import needed_traits, to_targets
from breedhouse.trials.cleaning.observations import ROW
from breedhouse.trials.options import InstituteOptions, TraitOptions
from breedhouse_assets.files.landing import FILE_CHECKS, Landed, Reading, read_landed
from breedhouse_assets.framework.define import table_asset
from breedhouse_assets.framework.partitions import per_institute, per_season
from breedhouse_assets.framework.step import Rows
from breedhouse_resources.engine.work import Work
from breedhouse_warehouse.declare import Table
from breedhouse_warehouse.tables.identity import CLONE_NAMES
from breedhouse_warehouse.tables.spectra import (
    NIRS_REFERENCES,
    SCAN_PLOTS,
    SCAN_RECORDS,
    SCAN_VALUES,
    SPECTRA,
    SPECTRA_FILES,
    SPECTRAL_GRIDS,
)
from breedhouse_warehouse.tables.trials import OBSERVATIONS, PLOT_RECORDS, REPEATED_TRIALS
from breedhouse_warehouse.validate import matrix_column

FILE_TABLES = (SCAN_RECORDS, SCAN_VALUES, SPECTRAL_GRIDS)
PER_INSTITUTE = per_institute("spectra")


@table_asset(SPECTRA_FILES, *FILE_TABLES, per=PER_INSTITUTE, checks=FILE_CHECKS)
def read_spectra_files(work: Work) -> Rows:
    """Reads an institute's scans, and the reference values that stand beside them."""
    own = work.options_for(InstituteOptions, work.key, "columns", "encoding")
    options = work.options(NirsOptions, "unit", "targets")
    headers = dict.fromkeys(options.targets, ()) | {
        name: trait.columns for name, trait in work.named_options(TraitOptions, "columns").items()
    }

    def read(landed: Landed) -> Reading:
        found = read_spectra(
            landed.path,
            season=landed.folder,
            columns=own.columns,
            traits=headers,
            unit=options.unit,
            encoding=own.encoding,
        )
        rows: dict[Table, list[pd.DataFrame]] = defaultdict(list)
        for table in found.tables:
            grid = {"sheet": table.sheet, "grid": hashlib.sha256(table.nm.tobytes()).hexdigest()[:12]}
            rows[SPECTRAL_GRIDS].append(pd.DataFrame({"nm": matrix_column(table.nm[None]), "unit": table.unit} | grid))
            rows[SCAN_RECORDS].append(table.scans.assign(readings=matrix_column(table.spectra), **grid))
            rows[SCAN_VALUES].append(table.values.assign(sheet=table.sheet))
        return Reading(rows, found.rows_read, found.doubts)

    depends_on = (own, headers, options.unit)
    return read_landed(work, "spectra", SPECTRA_FILES, FILE_TABLES, read, depends_on=lambda _: depends_on)


@table_asset(
    SCAN_PLOTS,
    NIRS_REFERENCES,
    reads=[SCAN_RECORDS, SCAN_VALUES, OBSERVATIONS, PLOT_RECORDS, REPEATED_TRIALS, CLONE_NAMES],
    per=PER_INSTITUTE,
    checks={
        "scans_match_plots": "Every scan has a plot in the trial sheets, or reference values in its own file.",
        "references_are_valid": "Every reference value of a scanned plot can be used.",
    },
)
def match_scans(work: Work) -> Rows:
    """Finds each scan's plot and clone, and turns what was measured there into the targets' classes and values."""
    options = work.options(NirsOptions, "targets", "categorical", "cooking_minutes", "coarse_minutes")
    scans, traits = work.read(SCAN_RECORDS, **work.part), needed_traits(options)
    if scans.empty:
        return {}
    clones = _clones_by_key(work)
    measured = measured_plots(work.distinct(OBSERVATIONS, *DESIGN, "plot_name", "plot_id", **work.part))
    listed = work.distinct(PLOT_RECORDS, *DESIGN[:-1], "plot_name", "treatment", "name", problem=None, **work.part)
    field = field_of(measured, listed, work.read(REPEATED_TRIALS, same_institute=work.key, **work.part), clones)
    calibrations = set(work.distinct(SCAN_VALUES, "file", trait=traits, **work.part)["file"])
    placed = place_scans(scans.assign(clone=to_clones(scans["name"], clones)), field, calibrations)
    alone = placed[~placed["is_matched"] & placed["problem"].isna() & ~placed["file"].isin(calibrations)]
    for file, own in alone.groupby("file"):
        first = f"such as {own['sample'].iloc[0]!r} on line {own['line'].iloc[0]}"
        outcome = "They are not used for training. Check their season, trial and plot, and `targets` in [nirs]."
        work.warn("scans_match_plots", file, f"{len(own)} scans match no plot in the trial sheets, {first}. {outcome}")

    carried = work.read(SCAN_VALUES, *ROW, "trait", "value", "label", trait=traits, **work.part)
    carried, doubts = checked_values(carried, work.named_options(TraitOptions, "range", "labels"))
    observed = work.read(OBSERVATIONS, "season", "plot_id", "trait", "value", "label", trait=traits, **work.part)
    references, more_doubts = to_targets(reference_values(placed, carried, observed.merge(measured)), options)
    for trait, doubt in (*doubts, *more_doubts):
        work.warn("references_are_valid", trait, f"{doubt} They train no model.")
    has_reference = is_among(placed, references, SAMPLE[1:])
    return {SCAN_PLOTS: placed.assign(has_reference=has_reference), NIRS_REFERENCES: references}


def _clones_by_key(work: Work) -> dict[str, str]:
    """The institute's own names, and those of others where one name is one clone everywhere."""
    names = work.distinct(CLONE_NAMES, "institute", "name", "clone")
    local = [name for name, own in work.named_options(InstituteOptions, "local_names").items() if own.local_names]
    is_own = names["institute"] == work.key
    is_shared = ~names["institute"].isin(local) & ~names["name"].str.strip().str.isdigit() & (work.key not in local)
    usable = pd.concat([names[is_shared], names[is_own]])
    return dict(zip(usable["name"].map(name_key), usable["clone"], strict=True))


@table_asset(
    SPECTRA,
    reads=[SCAN_PLOTS, SCAN_RECORDS],
    per=per_season(SCAN_PLOTS),
    checks={"scans_are_usable": "No scan is set aside as flat, saturated, incomplete or without a plot."},
)
def check_scans(work: Work) -> Rows:
    """Sets aside the scans that cannot be used, with the cause in `problem`, and flags the outliers."""
    options = work.options(NirsOptions, "max_saturated", "outlier_limit")
    placed = work.read(SCAN_PLOTS, **work.part)
    files = list(placed["file"].unique())
    checked = []
    for (instrument, grid), records in work.read(SCAN_RECORDS, *ROW, "instrument", "grid", file=files).groupby(
        ["instrument", "grid"]
    ):
        scans = records.assign(row=np.arange(len(records))).merge(placed, on=ROW)
        if len(scans):
            spectra = work.matrix(SCAN_RECORDS, "readings", file=files, instrument=instrument, grid=grid)
            spectra = spectra[scans.pop("row")]
            checked.append(screen_scans(scans, spectra, options).assign(readings=matrix_column(spectra)))
    aside = pd.concat([scans.loc[scans["problem"].notna(), [*ROW, "problem"]] for scans in checked]).sort_values(ROW)
    for file, own in aside.groupby("file"):
        first = f"The first is on line {own['line'].iloc[0]}: {own['problem'].iloc[0]}."
        work.warn("scans_are_usable", file, f"{len(own)} scans are set aside; `spectra.problem` says why. {first}")
    return {SPECTRA: checked}
