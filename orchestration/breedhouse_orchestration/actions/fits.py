"""A published warehouse as a store of fits, for scoring seedlings and for freezing what that needs."""

import numpy as np
import pandas as pd

from breedhouse.genotypes.matrix import MARKER_TYPES, Genotypes
from breedhouse.models.merit.format_1.reference import Reference
from breedhouse.seedlings.results import COLUMNS, PANEL_COLUMNS
from breedhouse_orchestration.queries import has_table
from breedhouse_resources.settings import Settings, sections
from breedhouse_warehouse.declare import all_tables
from breedhouse_warehouse.layout import rows_sql
from breedhouse_warehouse.published import Published
from breedhouse_warehouse.tables.genotypes import IMPUTED_CALLS

CLONES = "SELECT clone FROM panel_clones WHERE panel = ? AND left_out IS NULL ORDER BY position"
MARKERS = f"""
    SELECT {", ".join(PANEL_COLUMNS)} FROM markers
    JOIN (SELECT panel, position FROM imputed_calls WHERE is_common) USING (panel, position)
    WHERE panel = ? ORDER BY position
"""


class WarehouseStore:
    name = "The warehouse"
    is_validated = True

    def __init__(self, warehouse: Published, settings: Settings) -> None:
        self._warehouse = warehouse
        self.settings = {section: settings.plain(section) for section in sections()}

    def doubts(self) -> list[str]:
        """In the middle of a refresh, or after a failure, the fits and the lists can be of different ages."""
        rows = self._warehouse.query("SELECT table_name FROM table_status WHERE state != 'fresh' ORDER BY 1")[1]
        if not (behind := [name for (name,) in rows if name in COLUMNS]):
            return []
        cause = (
            f"Not up to date: {', '.join(behind)}. Values, ranks or indices may be based on earlier data or settings"
        )
        return [f"{cause}. Score again once a refresh has ended, or see `breedhouse status`."]

    def table(self, name: str) -> pd.DataFrame:
        table = all_tables()[name]
        select = f"SELECT {', '.join(COLUMNS[name])} FROM {rows_sql(table)} ORDER BY {', '.join(table.key)}"
        rows = self._warehouse.query(select)[1] if has_table(self._warehouse, name) else []
        return pd.DataFrame(rows, columns=list(COLUMNS[name]))

    def panel(self, number: int, name: str, reference: Reference) -> Genotypes | None:
        clones = np.array([clone for (clone,) in self._warehouse.query(CLONES, name)[1]], object)
        markers = pd.DataFrame(self._warehouse.query(MARKERS, name)[1], columns=list(PANEL_COLUMNS))
        calls = self._warehouse.matrix(IMPUTED_CALLS, "calls", panel=name, is_common=True)
        whole = Genotypes(clones, markers.astype(MARKER_TYPES), calls, reference.ploidy)
        columns = whole.index.get_indexer(reference.of_panel)
        if calls.shape != (whole.n_markers, whole.n_clones) or (columns < 0).any():
            return None
        return whole.take(clones=columns)
