"""What a trial sheet says of its plots beside their places: checks, treatments and dates."""

import pandas as pd

from breedhouse.formats.io.cells import present
from breedhouse.formats.io.sheets import Sheet
from breedhouse.formats.trials.plot_columns import FACTOR, Roles
from breedhouse.wording import YES

UNTREATED = "untreated"
_CHECK = "|".join(YES) + r"|1\.0|c|.*(check|control|testemunha|testigo|t[eé]moin).*"
_NO_CHECK = r"(no|non|not)[ _-]?(a )?(check|control).*"
_YEAR_FIRST = ("%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%Y-%B-%d", "%Y-%b-%d")
_MONTH_IN_WORDS = ("%d-%b-%Y", "%d-%B-%Y", "%d-%b-%y")


def checks(marks: pd.Series, clones: pd.Series) -> pd.Series:
    """From `check`, `1`, `yes` and the like, or the check's own name. Unknown throughout if no cell is filled."""
    if marks.isna().all():
        return pd.Series(index=marks.index, dtype="boolean")
    words = marks.str.lower()
    says_check = words.str.fullmatch(_CHECK) & ~words.str.fullmatch(_NO_CHECK)
    if words.dropna().str.fullmatch("[0-9]+").all() and (words == "0").any():  # FielDHub numbers its checks.
        says_check = words.notna() & (words != "0")
    return (says_check | (words == clones.str.lower())).astype("boolean")


def factor_treatments(sheet: Sheet, roles: Roles) -> pd.Series:
    """Breedbase gives each treatment a column."""
    found = pd.Series("", sheet.cells.index, dtype="str")
    for column in roles["factors"]:
        name = FACTOR.sub(r"\1\2", sheet.header[column]).strip()
        cells = present(sheet.cells[column])
        level = (f"{name} " + cells).mask(cells == "1", name).mask(cells == "0")
        found += ("+" + level).fillna("")
    return found.str.removeprefix("+").mask(found == "")


def with_untreated(treatments: pd.Series, trials: pd.Series) -> pd.Series:
    """A plot without a treatment is `untreated` if others of its trial have one."""
    return treatments.mask(treatments.isna() & treatments.notna().groupby(trials).transform("any"), UNTREATED)


def days(cells: pd.Series) -> pd.Series:
    """The date that each cell starts with. `01/02/2024` gives one only if the other cells show which is the day."""
    codes, spellings = cells.str.replace(r"[ T_]+[0-9]{1,2}:[0-9]{2}.*", "", regex=True).factorize()
    text = pd.Series(spellings).str.replace(r"[ .]", "-", regex=True)
    found = pd.Series(index=text.index, dtype="datetime64[us]")
    for form in (*_YEAR_FIRST, *_MONTH_IN_WORDS):
        found = found.fillna(pd.to_datetime(text.where(text.str.len() >= 8), format=form, errors="coerce"))
    text = text.str.replace("/", "-")
    day_first, month_first = (pd.to_datetime(text, format=form, errors="coerce") for form in ("%d-%m-%Y", "%m-%d-%Y"))
    if day_first.count() != month_first.count():
        found = found.fillna(max(day_first, month_first, key=pd.Series.count))
    return found.reindex(codes).set_axis(cells.index)


def iso_dates(cells: pd.Series) -> pd.Series:
    """As YYYY-MM-DD; a cell that gives no certain date stays as it is."""
    codes, spellings = cells.factorize()
    if spellings.empty:
        return cells
    text = pd.Series(spellings)
    return days(text).dt.strftime("%Y-%m-%d").astype("str").fillna(text).reindex(codes).set_axis(cells.index)
