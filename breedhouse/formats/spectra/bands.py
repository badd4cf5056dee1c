"""Which columns of a table of scans are bands, and at which wavelengths."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np
import pandas as pd

from breedhouse.errors import InputError
from breedhouse.formats.io.sheets import Sheet

MIN_BANDS = 8
MAX_BANDS = 20_000
LIMITS = (150, 70_000)
"""A band's header lies between these, in either unit."""
MAX_NM = 3300
"""Instruments that report in nm stop here, and those that report in cm⁻¹ go on to 4,000 or beyond."""
_UNITS = {"nm": "nm", "cm-1": "cm-1", "cm.1": "cm-1", "cm^-1": "cm-1", "1/cm": "cm-1"}
_UNIT = "|".join(map(re.escape, _UNITS))
_BAND = re.compile(rf"(?:x|wl?|wn|({_UNIT}))?[ _.]?([0-9][0-9., ]*?(?:e\+?[0-9]+)?)[ _.]*[(\[]?({_UNIT})?[)\].]?")


def _band(header: str) -> tuple[float, str | None] | None:
    """The number in a header such as `350`, `X350`, `1,000 nm` or `4000,5 cm⁻¹`, and its unit if it names one."""
    found = _BAND.fullmatch(unicodedata.normalize("NFKC", header).replace("\u2212", "-").lower())
    if not found:
        return None
    digits = found[2].replace(" ", "")
    if re.fullmatch(r"[1-9][0-9]?(,[0-9]{3}(\.[0-9]+)?|\.[0-9]{3}(,[0-9]+)?)", digits):
        digits = re.sub(r"[.,]", "", digits, count=1)  # No band is as low as 1.234, so this is a thousands separator.
    try:
        return float(digits.replace(",", ".")), _UNITS.get(found[1] or found[3])
    except ValueError:
        return None


def is_band_header(row: Sequence[str]) -> bool:
    """Bands run one way, but for a few jumps where they were sorted as text. A row of detector counts does not."""
    found = np.array([band[0] for band in map(_band, row) if band])
    inside = found[(found >= LIMITS[0]) & (found <= LIMITS[1])]
    if len(inside) < max(MIN_BANDS, len(found) / 2):
        return False
    return abs(np.sign(np.diff(inside)).sum()) >= min(0.7 * len(inside), len(inside) - 3)


def band_columns(sheet: Sheet, unit: str) -> tuple[pd.Series, str]:
    """The wavelength of each band's column, ascending, and the headers' unit."""
    bands = {column: band for column, header in enumerate(sheet.header) if (band := _band(header))}
    stated = pd.Series({column: band[0] for column, band in bands.items()})
    odd = stated.index[~stated.between(*LIMITS)]
    if odd_numbers := [column for column in odd if not sheet.header[column][0].isalpha()]:
        remedy = (
            "A band's header is its wavelength in nm or its wavenumber in cm-1. Give other columns a word as header"
        )
        raise InputError("this number cannot be a band", remedy, sheet.place(column=odd_numbers[0]))
    stated = stated.drop(odd)
    if len(stated) > MAX_BANDS:
        raise InputError(f"it has more than {MAX_BANDS:,} bands", "Export it at a lower resolution", sheet.place())
    if stated.duplicated().any():
        raise InputError("two columns have this band", "Remove one", sheet.place(column=stated.duplicated().idxmax()))
    for column in set(range(stated.index[0], stated.index[-1])) - set(stated.index):
        if {column - 1, column + 1} <= set(stated.index) and (sheet.cells[column] != "").any():
            remedy = "Correct the header, or move the column in front of the bands"
            raise InputError("this column is between the bands, but is not a band", remedy, sheet.place(column=column))
    named = {band[1] for band in bands.values() if band[1]}
    if len(named) > 1:
        raise InputError("some bands are in nm and some in cm-1", "Use one unit", sheet.place())
    unit = named.pop() if named else unit if unit != "auto" else "nm" if stated.max() <= MAX_NM else "cm-1"
    return (stated if unit == "nm" else 1e7 / stated).sort_values(), unit
