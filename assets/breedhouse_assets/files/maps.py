"""Genetic maps."""

from breedhouse.formats.genotypes.genetic_map import MAP_LAYOUT, read_genetic_map
from breedhouse_assets.files.landing import FILE_CHECKS, Ignored, Landed, Reading, read_landed
from breedhouse_assets.framework.define import table_asset
from breedhouse_assets.framework.step import Rows
from breedhouse_resources.engine.work import Work
from breedhouse_warehouse.tables.landing import LANDED_FILES
from breedhouse_warehouse.tables.maps import GENETIC_MAP, MAP_FILES


@table_asset(MAP_FILES, GENETIC_MAP, reads=[LANDED_FILES], checks=FILE_CHECKS)
def read_genetic_maps(work: Work) -> Rows:
    """Reads the tables under `reference/` that place markers in centimorgans."""

    def read(landed: Landed) -> Reading | Ignored:
        if (found := read_genetic_map(landed.path)) is None:
            return Ignored(f"It is no genetic map, which is {MAP_LAYOUT}.")
        places, rows_read, doubts = found
        return Reading({GENETIC_MAP: places}, rows_read, doubts)

    return read_landed(work, "reference", MAP_FILES, [GENETIC_MAP], read)
