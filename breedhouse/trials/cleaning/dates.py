"""Dates as sheets write them, and dates among a trait's values as days after planting."""

import numpy as np
import pandas as pd

_YEAR_FIRST = ("%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%Y-%B-%d", "%Y-%b-%d")
_MONTH_IN_WORDS = ("%d-%b-%Y", "%d-%B-%Y", "%d-%b-%y")
MAX_DAYS = 1500
"""No annual or root crop stands longer."""
_EXCEL_START = pd.Timestamp("1899-12-30")


def days(cells: pd.Series) -> pd.Series:
    """The date that each cell starts with. `01/02/2024` gives one only if the other cells show which is the day."""
    codes, spellings = cells.factorize()
    if spellings.empty:
        return pd.Series(index=cells.index, dtype="datetime64[us]")
    text = pd.Series(spellings).str.replace(r"[ T_]+[0-9]{1,2}:[0-9]{2}.*", "", regex=True)
    text = text[text.str.match(r"\s*[0-9]")].str.replace(r"[ .]", "-", regex=True)
    found = pd.Series(index=text.index, dtype="datetime64[us]")
    for form in (*_YEAR_FIRST, *_MONTH_IN_WORDS):
        if not found.hasnans:
            return found.reindex(codes).set_axis(cells.index)
        found = found.fillna(pd.to_datetime(text.where(text.str.len() >= 8), format=form, errors="coerce"))
    text = text.str.replace("/", "-")
    day_first, month_first = (pd.to_datetime(text, format=form, errors="coerce") for form in ("%d-%m-%Y", "%m-%d-%Y"))
    if day_first.count() != month_first.count():
        found = found.fillna(max(day_first, month_first, key=pd.Series.count))
    return found.reindex(codes).set_axis(cells.index)


def dates_among(values: pd.DataFrame, file: np.ndarray, planted: pd.Series, quantities: pd.Series) -> pd.Series:
    """The date that each row of trait, value and label gives, if most values of its trait in its file are dates.

    `planted` has each row's date of planting. A number such as 20230131 is a date if it follows soon after that, or if
    the trait's quantity is `date`. Only then is a spreadsheet's serial number one.
    """
    value, labels = values["value"], values["label"].cat
    is_dated = values["trait"].isin(quantities.index[quantities == "date"])
    written = days(pd.Series(labels.categories, dtype="str")).reindex(labels.codes).set_axis(values.index)
    found = written.where(value.isna() & (written.dt.year >= 1950))
    if (is_compact := value.between(19500101, 21001231) & (value % 1 == 0)).any():
        compact = days(value[is_compact].astype(int).astype("str"))
        is_soon = (compact - planted[is_compact]).dt.days.between(0, MAX_DAYS)
        found = found.fillna(compact[is_soon | is_dated[is_compact]])
    if (is_serial := is_dated & value.between(20_000, 70_000)).any():
        found = found.fillna(_EXCEL_START + pd.to_timedelta(value[is_serial].round(), unit="D"))
    if found.isna().all():
        return found
    is_usual = found.notna().groupby([values["trait"].cat.codes, file]).transform("mean") > 0.5
    return found.where((is_usual | is_dated) & ~values["trait"].isin(quantities.index[quantities == "date of work"]))
