"""What is printed for a planting: the map of each field, and a label for each plot."""

from typing import Any

import pandas as pd
from markupsafe import Markup

from breedhouse.reports.html import templates

COLS_PER_SHEET = 10
"""A wider field goes on several sheets, so that names stay readable."""
LABELS_PER_SHEET = 24


def field_map_html(design: dict[str, Any], plots: pd.DataFrame) -> bytes:
    """A table per trial, with row 1 and column 1 at the top left, as in Breedbase."""
    sheets = []
    for trial, own in plots.groupby("trial", sort=False):
        for _, strip in own.groupby((own["col"] - 1) // COLS_PER_SHEET):
            sheet = {
                "trial": trial,
                "location": own["location"].dropna().unique().tolist(),
                "n_plots": len(own),
                "n_cols": own["col"].max(),
                "rows": range(1, own["row"].max() + 1),
                "cols": range(strip["col"].min(), strip["col"].max() + 1),
                "plots": {(plot["row"], plot["col"]): plot for plot in strip.to_dict("records")},
            }
            sheets.append(sheet)
    return templates().get_template("field_map.html").render(design=design, sheets=sheets).encode()


def labels_html(design: dict[str, Any], plots: pd.DataFrame) -> bytes:
    """A4 sheets of 3 × 8 labels of 70 × 37 mm. Each trial begins a sheet. A code holds the plot's name."""
    sheets = []
    for _, own in plots.groupby("trial", sort=False):
        labels = [plot | {"code": _qr_code(plot["plot_name"])} for plot in own.to_dict("records")]
        sheets += [labels[at : at + LABELS_PER_SHEET] for at in range(0, len(labels), LABELS_PER_SHEET)]
    return templates().get_template("labels.html").render(design=design, sheets=sheets).encode()


def _qr_code(text: str) -> Markup:
    """Level Q still reads with a quarter of the code under mud."""
    import segno

    code = segno.make_qr(text, error="Q", encoding="utf-8")
    return Markup(code.svg_inline(omitsize=True, svgclass=None, lineclass=None))
