"""A field plan as the workbook that Breedbase imports."""

import re
from typing import Any

import pandas as pd

from breedhouse.formats.frozen.field_plan import PLACES, UPLOAD
from breedhouse.formats.io.uploads import upload_workbook
from breedhouse.wording import YEAR

BREEDBASE_KINDS = {"rcbd": "RCBD", "alpha": "Alpha", "augmented": "Augmented", "prep": "p-rep"}
REQUIRED = {"breeding_program": "program", "location": "locations", "year": "season"}
"""The columns that Breedbase requires and a design may leave empty, and the setting that fills each."""


def breedbase_workbook(design: dict[str, Any], plots: pd.DataFrame) -> bytes:
    """For Breedbase's upload of multiple trial designs."""
    return upload_workbook(_upload_rows(design, plots), "trials")


def upload_warnings(design: dict[str, Any], plots: pd.DataFrame) -> list[str]:
    """A warning for each column that Breedbase requires and the upload lacks."""
    rows = _upload_rows(design, plots)
    return [
        f"Breedbase requires the column `{column}`, which is empty in {UPLOAD} because the design's `{setting}` "
        "does not give it. Fill it in on a copy of the file before the upload."
        for column, setting in REQUIRED.items()
        if rows[column].fillna("").eq("").any()
    ]


def _upload_rows(design: dict[str, Any], plots: pd.DataFrame) -> pd.DataFrame:
    about = {
        "trial_name": plots["trial"],
        "breeding_program": design["program"],
        "location": plots["location"],
        "year": _year_of(design["season"]),
        "design_type": BREEDBASE_KINDS[design["kind"]],
        "description": f"Design {design['design']}, laid out by breedhouse.",
        "plot_name": plots["plot_name"],
    }
    return pd.DataFrame(about).join(plots.astype({"is_check": int})[list(PLACES)].rename(columns=PLACES))


def _year_of(season: str | None) -> str | None:
    """The first year in a label such as `2025/2026` or `2025A`."""
    found = re.search(f"(?<![0-9]){YEAR}(?![0-9])", season or "")
    return found.group() if found else None
