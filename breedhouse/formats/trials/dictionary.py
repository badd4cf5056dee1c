"""A Crop Ontology trait dictionary, in the ontology's own template."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from breedhouse.errors import InputError
from breedhouse.formats.io.cells import numbers
from breedhouse.formats.io.headers import header_key, usual_columns
from breedhouse.formats.io.sheets import read_sheets
from breedhouse.formats.sequences.fasta import is_fasta

MAX_BYTES = 1 << 24
"""A larger file is taken for something else, unread."""
_USUAL = {
    "ontology_id": "variable_id",
    "trait_name": "trait_name trait",
    "variable_name": "variable_name",
    "synonyms": "variable_synonyms",
    "trait_class": "trait_class",
    "scale_name": "scale_name",
    "scale_class": "scale_class",
    "low": "lower_limit",
    "high": "upper_limit",
}
_ID = r"CO_[0-9]{3}:[0-9]{7}"
_CATEGORY = re.compile(r"\s*([0-9]+)\s*[=:]\s*(\S.*)", re.DOTALL)


def read_dictionary(path: Path) -> tuple[pd.DataFrame, int] | None:
    """The rows of `trait_dictionary` and the number of rows read; None if the file is something else."""
    if is_fasta(path) or path.stat().st_size > MAX_BYTES:
        return None
    try:
        sheets = read_sheets(path)
    except InputError:  # The folder also holds genomes, and the reader of maps reports a broken table.
        return None
    for whole in sheets:
        if sheet := whole.below_header(lambda row: {"ontology_id", "trait_name"} <= usual_columns(row, _USUAL).keys()):
            break
    else:
        return None
    columns = usual_columns(sheet.header, _USUAL)
    rows = pd.DataFrame({name: sheet.cells[columns[name]] if name in columns else "" for name in _USUAL})
    rows = rows[rows["ontology_id"].str.fullmatch(_ID)].drop_duplicates("ontology_id")
    if rows.empty:
        raise InputError("no row has a `Variable ID` such as CO_334:0000092", "Download the dictionary again")
    rows["names"] = rows.pop("variable_name") + "," + rows.pop("synonyms")
    for limit in ("low", "high"):
        rows[limit] = numbers(rows[limit])
    at = [column for column, header in enumerate(sheet.header) if header_key(header).startswith("category")]
    ends = [_ends(cells) for cells in sheet.cells.loc[rows.index, at].to_numpy().tolist()]
    found = pd.DataFrame(ends, rows.index, ["low", "first_category", "high", "last_category"])
    return rows.combine_first(found).rename_axis("line").reset_index(), len(sheet.cells)


def _ends(cells: list[str]) -> tuple[float, str, float, str]:
    """The lowest score with its text, and the highest."""
    scores = sorted((float(found[1]), found[2]) for cell in cells if (found := _CATEGORY.match(cell)))
    return (*scores[0], *scores[-1]) if len(scores) > 1 else (np.nan, "", np.nan, "")
