"""Genetic and physical maps."""

from breedhouse.formats.genotypes.genetic_map import MAP_LAYOUT, PHYSICAL_LAYOUT, read_genetic_map, read_physical_map
from breedhouse_assets.files.landing import FILE_CHECKS, Ignored, Landed, Reading, read_landed
from breedhouse_assets.framework.define import table_asset
from breedhouse_assets.framework.step import Rows
from breedhouse_resources.engine.work import Work
from breedhouse_warehouse.tables.landing import LANDED_FILES
from breedhouse_warehouse.tables.maps import GENETIC_MAP, MAP_FILES, PHYSICAL_MAP


@table_asset(MAP_FILES, GENETIC_MAP, PHYSICAL_MAP, reads=[LANDED_FILES], checks=FILE_CHECKS)
def read_genetic_maps(work: Work) -> Rows:
    """Reads the tables under `reference/` that place markers in centimorgans or in base pairs."""

    def read(landed: Landed) -> Reading | Ignored:
        for table, reader in ((GENETIC_MAP, read_genetic_map), (PHYSICAL_MAP, read_physical_map)):
            if found := reader(landed.path):
                places, rows_read, doubts = found
                return Reading({table: places}, rows_read, doubts)
        return Ignored(f"It is not a genetic map, which would be {MAP_LAYOUT}. Nor is it {PHYSICAL_LAYOUT}.")

    return read_landed(work, "reference", MAP_FILES, [GENETIC_MAP, PHYSICAL_MAP], read)
