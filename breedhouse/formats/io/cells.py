"""What a cell's text means: missing, a number or a label."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from breedhouse.errors import InputError
from breedhouse.formats.io.sheets import Sheet

MISSING = (
    *("", "na", "n/a", "n.a.", "nan", "null", "<na>", ".", "-", "--", "\u2013", "\u2014", "?", "*"),
    *("#value!", "#valor!", "#valeur!", "#n/a", "#n/d", "#div/0!", "#num!", "#ref!", "#name?"),
    *("-999", "-999.0", "-999.00", "-9999"),  # TASSEL's.
)
EITHER_MARK = ".,"
"""Both are decimal marks, as in a workbook whose text cells have commas."""
_SPREADSHEET_ERROR = r"#[^ ]{2,20}[!?]|Err:5[0-9]{2}"
NUMBER = r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]{1,2})?"
"""The pattern of a number with a decimal point, or with no decimals."""
_COMMA = r"[+-]?[0-9]*,[0-9]+([eE][+-]?[0-9]{1,2})?"
_SPACE = "[ \u00a0\u202f\u2009]"
_THOUSANDS = {mark: rf"[+-]?[1-9][0-9]{{0,2}}(\{mark}[0-9]{{3}})+" for mark in ",."}


def present(cells: pd.Series) -> pd.Series:
    """The cells, with NaN for every spelling of "missing"."""
    return cells.mask(cells.str.lower().isin(MISSING) | cells.str.fullmatch(_SPREADSHEET_ERROR))


def without_percent(cells: pd.Series) -> pd.Series:
    """`35.5%` is 35.5."""
    return cells.str.replace(r"^([+-]?[0-9.,]*[0-9]) ?%$", r"\1", regex=True)


def joined(columns: Iterable[pd.Series]) -> pd.Series:
    """The cells of a role that the settings spread over several columns, with hyphens between; NaN if missing."""
    first, *others = columns
    return present(first.str.cat(others, sep="-") if others else first)


def decimal_mark(sheet: Sheet, columns: Sequence[int]) -> str:
    """`.`, `,` or both, from the cells that can be read only one way. A `1,234` that they leave open is refused."""
    if not len(columns):
        return "."
    cells = pd.concat([sheet.cells[column] for column in columns], ignore_index=True)
    if not cells.str.contains(",", regex=False).any():
        return "."
    n = len(sheet.cells)
    return mark_of(cells, sheet, lambda at: sheet.place(sheet.cells.index[at % n], columns[at // n]))


def mark_of(cells: pd.Series, sheet: Sheet, place: Callable[[int], str]) -> str:
    """The same for some cells of a sheet. `place` says where the cell with an index stands."""
    certain, doubtful, separates = {}, {}, {}
    for mark, other, pattern in ((",", ".", _COMMA), (".", ",", NUMBER)):
        marked = cells[cells.str.contains(mark, regex=False)]
        separates[mark] = marked.str.fullmatch(rf"{_THOUSANDS[mark]}(\{other}[0-9]+|\{mark}[0-9]{{3}})").any()
        marked = marked[marked.str.fullmatch(rf"{pattern}|{_THOUSANDS[other]}\{mark}[0-9]+")]
        either = marked.str.fullmatch(_THOUSANDS[mark])
        certain[mark], doubtful[mark] = int((~either).sum()), marked[either]
    if sheet.name:  # A workbook's numeric cells always arrive with a point, whatever its text cells use.
        if certain[","] and not separates[","]:
            return EITHER_MARK
        is_comma, is_english = False, False
    else:
        is_likely = sheet.delimiter == ";" and len(doubtful[","]) > 0 and not certain["."]
        is_comma = certain[","] > certain["."] or is_likely
        is_english = not is_comma and certain["."] > 0 and sheet.delimiter != ";"
    mark, other = (",", ".") if is_comma else (".", ",")
    if len(doubtful[other]) and (certain[other] or not (separates[other] or is_english)):
        word = "point" if is_comma else "comma"
        cause = f"{doubtful[other].iloc[0]!r} may have a decimal {word} or a thousands separator"
        remedy = "Save the numbers with a decimal point and no separators"
        raise InputError(cause, remedy, place(doubtful[other].index[0]))
    return mark


def numbers(cells: pd.Series, mark: str = ".") -> np.ndarray:
    """The cells as numbers; NaN where one is not. `mark` decides the likes of `1,234` and `1.234`."""
    plain = cells.str.replace("\u2212", "-", regex=False)
    if (spaced := plain.str.fullmatch(rf"[+-]?[1-9][0-9]{{0,2}}({_SPACE}[0-9]{{3}})+([.,][0-9]+)?")).any():
        plain = plain.mask(spaced, plain.str.replace(_SPACE, "", regex=True))
    for separator, decimal in (",.", ".,"):
        grouped = plain.str.fullmatch(rf"{_THOUSANDS[separator]}(\{decimal}[0-9]+){'' if separator in mark else '?'}")
        if grouped.any():
            plain = plain.mask(grouped, plain.str.replace(separator, "", regex=False))
    plain = plain.mask(plain.str.fullmatch(_COMMA), plain.str.replace(",", ".", regex=False))
    values = pc.cast(pa.array(plain.where(plain.str.fullmatch(NUMBER)).str.removeprefix("+")), pa.float64()).to_numpy(
        zero_copy_only=False
    )
    return np.where(np.isinf(values), np.nan, values)
