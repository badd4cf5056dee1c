"""What the files for other programs share: Field Book, Intercross and Breedbase."""

import csv
import io
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from breedhouse.formats.io.writing import inert
from breedhouse.wording import first_few


def upload_workbook(rows: pd.DataFrame, sheet_name: str) -> bytes:
    """One sheet, with its header in the first row. Names are always written as text."""
    import xlsxwriter

    with xlsxwriter.Workbook(content := io.BytesIO(), {"in_memory": True}) as book:
        sheet = book.add_worksheet(sheet_name)
        for column, (header, cells) in enumerate(rows.reset_index(drop=True).items()):
            sheet.write_string(0, column, header)
            for row, cell in cells.dropna().items():
                write = sheet.write_string if isinstance(cell, str) else sheet.write_number
                write(row + 1, column, cell)
        sheet.autofit()
    return content.getvalue()


def formula_warnings(paths: Iterable[Path]) -> list[str]:
    """A warning if these CSV files hold names that a spreadsheet would run.

    An app must get each name exactly, or its export would name another clone. So no apostrophe can protect them.
    """
    names: dict[str, None] = {}
    files = []
    for path in sorted(paths):
        with path.open(encoding="utf-8", errors="replace", newline="") as table:
            if found := [cell for row in csv.reader(table) for cell in row if inert(cell) != cell]:
                names |= dict.fromkeys(found)
                files.append(path.name)
    if not files:
        return []
    return [
        f"A spreadsheet would run these names as formulas: {first_few(names)}. "
        f"Import {first_few(files)} into the app directly, and do not open or save them in a spreadsheet."
    ]
