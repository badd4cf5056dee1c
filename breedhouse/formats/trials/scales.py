"""The table of a server's variables and their scales, which a pull lands beside the trials."""

from pathlib import Path

import numpy as np
import pandas as pd

from breedhouse.errors import InputError
from breedhouse.formats.io.cells import numbers
from breedhouse.formats.io.sheets import read_sheets

SCALE_HEADER = (
    "observationVariableName",
    "observationVariableDbId",
    "dataType",
    "units",
    "minimumValue",
    "maximumValue",
    "categories",
)
_COLUMNS = ("header", "variable_id", "data_type", "units", "least", "greatest", "categories")


def is_scale_table(path: Path) -> bool:
    with path.open("rb") as stream:
        return ",".join(SCALE_HEADER).encode() in stream.readline(200).replace(b'"', b"")


def read_scales(path: Path) -> pd.DataFrame:
    """A row per variable: line, header, variable_id, data_type, units, least, greatest and categories."""
    [whole] = read_sheets(path)
    remedy = "Delete the file and pull again. To change a range, give the trait a `range` in the settings"
    sheet = whole.below_header(lambda row: tuple(row) == SCALE_HEADER)
    if sheet is None:
        raise InputError("a row or the header has more cells than a table of scales has", remedy)
    scales = sheet.cells.set_axis(_COLUMNS, axis=1)
    scales = scales.mask(scales == "")
    for name in ("least", "greatest"):
        column = _COLUMNS.index(name)
        scales[name] = numbers(sheet.cells[column])
        if (is_text := np.isnan(scales[name]) & (sheet.cells[column] != "")).any():
            raise InputError("the limit is not a number", remedy, sheet.place(is_text.idxmax(), column))
    if (is_reversed := scales["least"] >= scales["greatest"]).any():
        raise InputError("the minimum is not below the maximum", remedy, sheet.place(is_reversed.idxmax()))
    return scales.dropna(subset="header").rename_axis("line").reset_index()
