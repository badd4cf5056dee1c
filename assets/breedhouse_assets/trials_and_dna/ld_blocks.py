"""LD blocks, which the `haplotype` model is built on."""

from breedhouse.errors import NotEnoughDataError
from breedhouse.linkage.blocks import block_bounds, ld_blocks
from breedhouse.linkage.options import BlockOptions
from breedhouse_assets.checked_data.panels import IMPUTED_TABLES, imputed_panel
from breedhouse_assets.framework.define import table_asset
from breedhouse_assets.framework.partitions import PER_PANEL
from breedhouse_assets.framework.step import Rows
from breedhouse_resources.engine.work import Work
from breedhouse_warehouse.tables.ld_blocks import LD_BLOCK_MARKERS, LD_BLOCKS


@table_asset(LD_BLOCKS, LD_BLOCK_MARKERS, reads=IMPUTED_TABLES, per=PER_PANEL)
def find_ld_blocks(work: Work) -> Rows:
    """Finds the runs of a panel's common markers in which nearly every informative pair is in strong LD."""
    panel = imputed_panel(work, work.key, common=True)
    if not panel.n_markers:
        raise NotEnoughDataError("No common marker passed quality control, so there are no LD blocks.")
    members = ld_blocks(panel, work.options(BlockOptions))
    return {LD_BLOCKS: block_bounds(members), LD_BLOCK_MARKERS: members[["block", "marker"]]}
