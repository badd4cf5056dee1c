"""Rows that seem to be about one plot. They are repeats only if nothing else tells them apart."""

from collections.abc import Collection, Iterable, Sequence

import numpy as np
import pandas as pd

from breedhouse.errors import SettingNeededError
from breedhouse.formats.io.cells import EITHER_MARK, numbers, present, without_percent
from breedhouse.formats.io.headers import header_key, keys_of
from breedhouse.formats.io.sheets import Sheet
from breedhouse.formats.trials.plot_columns import WHERE, Roles, field_book_columns
from breedhouse.formats.trials.plots import PLACE, role_cells
from breedhouse.trials.cleaning.dates import days
from breedhouse.trials.cleaning.reasons import EXPORTED_TWICE

_OF_THE_ROW = keys_of(
    "notes note comments comment remarks obs observacao observacoes observaciones remarques person operator "
    "evaluator collector id attached_photo device_name geo_coordinates observation_db_id timestamp"
)
"""These differ between repeats of one measure."""
_EXPLAINS = ("time", "subsample", "repeat", "level")
_SETTINGS = "Under [institutes.<name>.columns], write"


def mark_second_exports(sheet: Sheet, roles: Roles, rows: pd.DataFrame, values: Sequence[int]) -> None:
    """In place: a row with the plot, trait, moment and values of an earlier one is that row again."""
    if "time" not in roles or rows["first_line"].is_unique:
        return
    moment = role_cells(sheet, roles, "time")
    own = [rows["first_line"], rows["trait"], moment, role_cells(sheet, roles, "subsample")]
    is_again = pd.concat([*own, sheet.cells[list(values)]], axis=1, ignore_index=True).duplicated()
    rows.loc[is_again & moment.str.contains(":") & rows["problem"].isna(), "problem"] = EXPORTED_TWICE


def check_repeats(sheet: Sheet, roles: Roles, rows: pd.DataFrame, values: Sequence[int]) -> None:
    """Refuses a sheet in which a column of unknown meaning tells apart rows that would be averaged."""
    rows = rows[rows["problem"].isna() & rows["level"].isna()]
    rows = rows[rows.duplicated(["first_line", "trait"], keep=False)]
    if rows.empty:
        return
    cells = sheet.cells.loc[rows.index]
    keys = [rows["first_line"], rows["trait"], *(role_cells(sheet, roles, role)[rows.index] for role in _EXPLAINS)]
    if "time" in roles:
        keys[2] = _day_or_age(keys[2])
    groups = rows.groupby(keys, dropna=False).ngroup()
    measures = [column for column in values if "value" in roles or _is_numeric(cells[column])] or list(values)
    differ = pd.Series(False, rows.index)
    for column in measures:
        differ |= present(cells[column]).groupby(groups).transform("nunique") > 1
    others = _unexplained(sheet, roles, ["planting_date", "harvest_date", "trial_type"])
    # In a sheet whose only column of numbers is this one, it is the trait.
    others = [column for column in others if [column] != measures]
    if found := _telling_column(cells[differ], groups[differ], others, values):
        column, line = found
        header = sheet.header[column]
        plot = rows.loc[line, ["plot", "unit_id"]].dropna().iloc[0]
        cause = f"the plot {plot!r} has several rows with different values, and {header!r} tells them apart"
        remedy = (
            f'{_SETTINGS} treatment = "{header}" if they are different plots, time = "{header}" if one plot was '
            f'measured at several times, or subsample = "{header}" to average them'
        )
        choices = [
            ("They are different plots, under different treatments", ("columns", "treatment"), header),
            ("They are one plot, measured at several times", ("columns", "time"), header),
            ("They are samples of one plot, to be averaged", ("columns", "subsample"), header),
        ]
        raise SettingNeededError(cause, remedy, sheet.place(line, column), choices)


def doubt_shared_places(sheet: Sheet, roles: Roles, rows: pd.DataFrame) -> list[str]:
    """Signs that one trial holds several fields: a plot with two clones, or each clone twice in a replicate."""
    rows = rows[rows["problem"].isna() & (rows["first_line"] == rows.index) & rows["name"].notna()]
    place = [column for column in PLACE if column != "unit_id"]
    entry = [*WHERE, "treatment", "rep", "name"]
    shared = rows[rows["plot"].notna() & rows.duplicated(place, keep=False)]
    if shares_numbers := len(shared) > 0:
        groups = shared.groupby(place, dropna=False).ngroup()
        example = shared["plot"].iloc[0]
        doubt = f"{groups.nunique():,} plot numbers stand for several plots of one trial, such as {example!r}"
    else:
        shared = rows[rows["rep"].notna() & rows.duplicated(entry, keep=False)]
        if len(shared) * 2 <= len(rows):
            return []
        groups = shared.groupby(entry, dropna=False).ngroup()
        doubt = "Most clones appear several times in one replicate"
    doubt += f" ({sheet.place(shared.index[0])})."
    cells = sheet.cells.loc[shared.index]
    factors = [column for column in _unexplained(sheet, roles, ["planting_date"]) if _is_factor(cells[column], groups)]
    if factors:
        header = sheet.header[factors[0]]
        return [f'{doubt} {header!r} tells them apart. {_SETTINGS} treatment = "{header}" to analyse them separately.']
    return [f"{doubt} Each is kept as a plot."] if shares_numbers else []


def _day_or_age(times: pd.Series) -> pd.Series:
    """Two fields scored on one day have different moments, so the hour explains nothing."""
    return days(times).dt.strftime("%Y-%m-%d").astype("str").fillna(times)


def _unexplained(sheet: Sheet, roles: Roles, also: Collection[str]) -> list[int]:
    """The columns that have no role, or one of `also`."""
    known = {column for role, found in roles.items() if role not in also for column in found}
    known |= set(field_book_columns(sheet).values())
    headers = enumerate(map(header_key, sheet.header))
    return [column for column, key in headers if key and column not in known and key not in _OF_THE_ROW]


def _telling_column(
    cells: pd.DataFrame, groups: pd.Series, columns: Iterable[int], values: Collection[int]
) -> tuple[int, int] | None:
    """A column that differs within groups of rows as no measure would, and the first line at which it does."""
    for column in columns:
        own = cells[column]
        varies = own.str.casefold().groupby(groups).transform("nunique") > 1
        if not varies.any():
            continue
        is_measure = column in values and _is_numeric(own)
        differs = present(own).str.casefold().groupby(groups).transform("nunique") > 1
        if _is_factor(own, groups) or (not is_measure and differs.any()):
            return column, varies.idxmax()
    return None


def _is_factor(cells: pd.Series, groups: pd.Series) -> bool:
    """Whether most groups have a level of their own in each row, from a few levels that come back in the others."""
    by_group = cells.groupby(groups)
    sizes = by_group.size()
    is_apart = by_group.nunique() == sizes
    if is_apart.mean() <= 0.8 or cells.nunique() > 2 * sizes.max():
        return False
    if not _is_numeric(cells):
        return True
    # A score could do as much by chance, in a few plots. A blank beside a number is a gap.
    return len(sizes) >= 2 and cells.nunique() == sizes.max() and bool(present(cells).notna().all())


def _is_numeric(cells: pd.Series) -> bool:
    filled = present(cells).dropna().str.replace(r",\s*[0-9]{4}-.*|\|.*", "", regex=True)
    return len(filled) > 0 and bool(np.isfinite(numbers(without_percent(filled), EITHER_MARK)).mean() >= 0.5)
