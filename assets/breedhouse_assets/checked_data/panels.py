"""Reads stored panels back as matrices."""

from collections.abc import Iterable
from statistics import mode

import numpy as np

from breedhouse.genotypes.matrix import MARKER_COLUMNS, Genotypes, stored_ploidy
from breedhouse.trials.options import InstituteOptions
from breedhouse.wording import JOINT
from breedhouse_resources.engine.work import Work
from breedhouse_warehouse.declare import all_tables
from breedhouse_warehouse.tables.genotypes import (
    FILE_SAMPLES,
    IMPUTED_CALLS,
    MARKERS,
    OBSERVED_CALLS,
    PANEL_CLONES,
    PANELS,
)

CALL_SOURCES = [
    (table, all_tables()[name.removesuffix("samples") + "markers"])
    for name, table in all_tables().items()
    if table.columns == FILE_SAMPLES.columns
]
"""The (samples, markers) tables of every origin of calls."""
PANEL_TABLES = (PANELS, PANEL_CLONES, MARKERS, OBSERVED_CALLS)
IMPUTED_TABLES = (PANELS, PANEL_CLONES, MARKERS, IMPUTED_CALLS)


def institute_panels(work: Work) -> list[str]:
    return [name for name in work.distinct(PANELS, "panel")["panel"] if name != JOINT]


def panel_ploidy(work: Work, panel: str) -> int:
    """It reads `panel_clones`."""
    return stored_ploidy(work.distinct(PANEL_CLONES, "ploidy", panel=panel))


def stated_ploidy(work: Work, institutes: Iterable[str]) -> int:
    """For clones without DNA: the ploidy that the settings give most of these institutes, or the lowest of a tie."""
    stated = [work.options_for(InstituteOptions, name, "ploidy").ploidy or 2 for name in institutes]
    return mode(sorted(stated) or [2])


def observed_panel(work: Work, panel: str) -> Genotypes:
    """The calls as observed, at every biallelic SNP, of the clones that passed quality control."""
    clones = work.read(PANEL_CLONES, "clone", "left_out", panel=panel)
    markers = work.read(MARKERS, *MARKER_COLUMNS, "position", "is_tag_place", "is_snp", "left_out", panel=panel)
    calls = work.matrix(OBSERVED_CALLS, "calls", panel=panel).reshape(len(markers), len(clones))
    whole = Genotypes(clones["clone"].to_numpy(object), markers, calls, panel_ploidy(work, panel))
    return whole.take(markers=markers["is_snp"].to_numpy(bool), clones=clones["left_out"].isna().to_numpy())


def imputed_panel(work: Work, panel: str, *, common: bool) -> Genotypes:
    """A panel without gaps: every marker that passed quality control, or just the `common` ones that models use."""
    where = {"panel": panel} | ({"is_common": True} if common else {})
    clones = work.read(PANEL_CLONES, "clone", panel=panel, left_out=None)["clone"].to_numpy(object)
    kept = work.read(IMPUTED_CALLS, "position", "is_common", **where)
    markers = work.read(MARKERS, *MARKER_COLUMNS, "position", "is_tag_place", panel=panel).merge(kept, on="position")
    calls = work.matrix(IMPUTED_CALLS, "calls", **where)
    calls = calls.reshape(len(markers), len(clones)).astype(np.uint8, copy=False)
    return Genotypes(clones, markers, calls, panel_ploidy(work, panel))
