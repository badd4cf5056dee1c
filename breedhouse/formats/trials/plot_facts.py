"""What a trial sheet says of its plots beside their places: checks, treatments and dates."""

import pandas as pd

from breedhouse.formats.io.cells import present
from breedhouse.formats.io.sheets import Sheet
from breedhouse.formats.trials.plot_columns import FACTOR, Roles
from breedhouse.trials.cleaning.dates import days
from breedhouse.wording import YES

UNTREATED = "untreated"
_CHECK = "|".join(YES) + r"|1\.0|c|.*(check|control|testemunha|testigo|t[eé]moin).*"
_NO_CHECK = r"(no|non|not)[ _-]?(a )?(check|control).*"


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


def iso_dates(cells: pd.Series) -> pd.Series:
    """As YYYY-MM-DD; a cell that gives no certain date stays as it is."""
    codes, spellings = cells.factorize()
    if spellings.empty:
        return cells
    text = pd.Series(spellings)
    return days(text).dt.strftime("%Y-%m-%d").astype("str").fillna(text).reindex(codes).set_axis(cells.index)
