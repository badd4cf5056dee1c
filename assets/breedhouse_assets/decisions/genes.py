"""Who carries each known gene, and which share of each planned cross will."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from breedhouse.genotypes.matrix import MARKER_COLUMNS, Genotypes
from breedhouse.genotypes.options import QcOptions
from breedhouse.selection.genes.calls import GeneError, find_marker, flanking_rows, gene_calls, one_call_each
from breedhouse.selection.genes.options import COUNTED, OTHER, GeneOptions
from breedhouse.selection.genes.progeny import carrier_shares
from breedhouse.wording import counted
from breedhouse_assets.checked_data.panels import PANEL_TABLES, institute_panels, panel_ploidy
from breedhouse_assets.framework.define import table_asset
from breedhouse_assets.framework.step import Rows
from breedhouse_resources.engine.work import Work
from breedhouse_warehouse.tables.genes import CROSS_GENES, GENE_CALLS
from breedhouse_warehouse.tables.genotypes import IMPUTATION, IMPUTED_CALLS, MARKERS, OBSERVED_CALLS, PANEL_CLONES
from breedhouse_warehouse.tables.selection import CROSSES

CALLED = "genes_are_called"


@table_asset(
    GENE_CALLS,
    reads=[*PANEL_TABLES, IMPUTED_CALLS, IMPUTATION],
    checks={CALLED: "Every gene names a marker that the site has, and one of its alleles."},
)
def call_genes(work: Work) -> Rows:
    """Counts each clone's copies of each gene's favourable allele, however rare or incomplete the marker is."""
    genes = work.named_options(GeneOptions)
    if not genes:
        return {}
    columns = (*MARKER_COLUMNS, "position", "depth", "score", "filter")
    panels = {panel: work.read(MARKERS, *columns, panel=panel) for panel in institute_panels(work)}
    rows = []
    for name, gene in genes.items():
        if parts := list(_calls_by_panel(work, f"[genes.{name}]", gene, panels)):
            calls, disputed = one_call_each(pd.concat(parts, ignore_index=True))
            rows.append(calls.assign(gene=name))
            if disputed:
                message = f"The institutes' calls disagree for these clones, so they have none: {counted(disputed)}."
                work.warn(CALLED, f"[genes.{name}]", f"{message} Check the strand, or genotype them again.")
    return {GENE_CALLS: rows}


@table_asset(CROSS_GENES, reads=[CROSSES, GENE_CALLS])
def count_carriers(work: Work) -> Rows:
    """Gives each planned cross its expected share of carriers of each gene."""
    calls = work.read(GENE_CALLS)
    if calls.empty:
        return {}
    return {CROSS_GENES: carrier_shares(work.distinct(CROSSES, "female", "male", is_planned=True), calls)}


def _calls_by_panel(
    work: Work, subject: str, gene: GeneOptions, panels: dict[str, pd.DataFrame]
) -> Iterator[pd.DataFrame]:
    found = {panel: find_marker(markers, gene.marker) for panel, markers in panels.items()}
    rows = {panel: row for panel, row in found.items() if row is not None}
    if not rows:
        remedy = "Correct its name (the table `markers` lists them), or add a file that has it under genotypes/."
        work.warn(CALLED, subject, f"No genotype file has the marker {gene.marker}. {remedy}")
    elif len(rows) > 1 and gene.allele in (COUNTED, OTHER):
        cause = f"{' and '.join(rows)} each have {gene.marker}, and may count different alleles."
        work.warn(CALLED, subject, f"{cause} Use files that name the bases, and give the base as `allele`.")
        return
    for panel, row in rows.items():
        try:
            _require_quality(work, panels[panel].iloc[row])
            yield _calls(work, panel, panels[panel], row, gene)
        except GeneError as error:
            work.warn(CALLED, subject, f"There are no calls from {panel}. {error}")


def _require_quality(work: Work, marker: pd.Series) -> None:
    """Shallow reads show many heterozygotes as homozygotes, so carriers would be culled."""
    qc = work.options(QcOptions, "min_depth", "min_score", "keep_filtered")
    has_failed = pd.notna(marker["filter"]) and not qc.keep_filtered
    depth, score = marker[["depth", "score"]].astype(float)
    if has_failed or depth <= qc.min_depth or score < qc.min_score:
        cause = f"The depth, score or filter of {marker['marker']} fails the limits under [qc]."
        raise GeneError(f"{cause} Genotype it again, or name a neighbouring marker.")


def _calls(work: Work, panel: str, markers: pd.DataFrame, row: int, gene: GeneOptions) -> pd.DataFrame:
    clones = work.read(PANEL_CLONES, "clone", "left_out", panel=panel)
    near = flanking_rows(markers, row)
    calls = work.matrix(OBSERVED_CALLS, "calls", panel=panel, position=markers["position"].iloc[near].tolist())
    whole = Genotypes(clones["clone"].to_numpy(object), markers.iloc[near], calls, panel_ploidy(work, panel))
    observed = whole.take(clones=clones["left_out"].isna().to_numpy())
    imputed = None
    if work.read(IMPUTATION, "method", panel=panel)["method"].ne("mean").any():
        filled = work.matrix(IMPUTED_CALLS, "calls", panel=panel, position=int(markers["position"].iloc[row]))
        imputed = filled[0] / observed.unit if filled.size else None
    return gene_calls(observed, int(np.searchsorted(near, row)), gene, imputed)
