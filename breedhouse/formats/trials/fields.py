"""Finds the trials whose plots lie in several fields, though no column of the design says so."""

import re
from collections.abc import Iterator
from itertools import islice

import numpy as np
import pandas as pd

from breedhouse.formats.io.cells import present
from breedhouse.formats.io.headers import header_key, keys_of
from breedhouse.formats.io.sheets import Sheet
from breedhouse.formats.trials.plot_columns import WHERE, Roles, text_columns
from breedhouse.wording import first_few

MIN_PLOTS = 6
"""A field has at least this many."""
_FIELDS = keys_of("field field_name field_no field_id set subtrial sub_trial nursery campo champ talhao lote")
_TRIAL = [*WHERE, "treatment"]


def separate_fields(sheet: Sheet, roles: Roles, rows: pd.DataFrame) -> tuple[list[str], set[int]]:
    """In place. Returns the doubts, and the columns that turned out to name fields.

    Fields with replicates of their own become trials. Others become blocks, so that the trial keeps its error variance.
    """
    plots = rows[rows["problem"].isna() & rows["level"].isna() & rows["clone"].notna()]
    taken = {column for found in roles.values() for column in found}
    named = {column for column, header in enumerate(sheet.header) if header_key(header) in _FIELDS}
    columns = sorted((named | text_columns(sheet)) - taken, key=lambda column: (column not in named, column))
    trial = plots.groupby(_TRIAL, dropna=False).ngroup()
    place = _places(plots, trial)
    is_shared = place.duplicated(keep=False) & (place >= 0)
    has_shared_places = is_shared.groupby(trial).transform("mean") > 0.5
    cells = {column: present(sheet.cells[column][plots.index]) for column in columns}
    divided = {column: _divided_trials(trial, own) for column, own in cells.items()}
    is_suspect = has_shared_places | trial.isin(set().union(*divided.values()))
    doubts, used = [], set()
    for number, own in plots.assign(place=place)[is_suspect].groupby(trial[is_suspect]):
        levels = {column: cells[column][own.index] for column in columns if number in divided[column]}
        if found := _by_shared_places(own, levels) or _by_entries(own, levels, named):
            source, fields = found
            if isinstance(source, int):
                used.add(source)
                source = f"the column {sheet.header[source]!r}"
            said = f"The trial {own['trial'].iloc[0]!r} seems to hold {fields.nunique()} fields, as {source} shows"
            doubts.append(f"{said}: {first_few(fields.unique())}. Each is analysed as a {_apart(rows, own, fields)}.")
    more = [f"{len(doubts) - 3:,} more trials were divided into fields."] * (len(doubts) > 3)
    return doubts[:3] + more, used


def _places(plots: pd.DataFrame, trial: pd.Series) -> pd.Series:
    """A number for each place that the sheet tells apart; −1 for a plot with neither a number nor coordinates."""
    has_number = plots["plot"].notna() & (plots["plot"] != plots["plot_name"])
    keys = [trial, plots["rep"], plots["block"], plots["plot"].where(has_number), plots["row"], plots["col"]]
    return plots.groupby(keys, dropna=False).ngroup().where(has_number | plots[["row", "col"]].notna().all(axis=1), -1)


def _by_shared_places(plots: pd.DataFrame, cells: dict[int, pd.Series]) -> tuple[int | str, pd.Series] | None:
    """Most places come several times, with other clones or under other names."""
    distinct = plots[plots["place"] >= 0].drop_duplicates(["place", "clone", "plot_name"])
    shared = distinct[distinct.duplicated("place", keep=False)]
    if 2 * len(shared) <= len(distinct):
        return None
    have_other_clones = shared.duplicated(["place", "clone"], keep=False).mean() < 0.5
    candidates: list[tuple[int | str, pd.Series]] = [*cells.items()] if have_other_clones else []
    candidates += [("the start of the plots' names", part) for part in _leading_parts(plots["plot_name"])]
    if have_other_clones and len(distinct) == len(plots):
        turn = plots.groupby("place").cumcount()
        if _are_contiguous(turn, plots["rep"]):
            candidates.append(("the repeat of its plots' numbers", "field " + (turn + 1).astype("str")))
    for source, fields in candidates:
        is_apart = ~pd.concat([shared["place"], fields[shared.index]], axis=1).duplicated(keep=False)
        is_divided = bool(_divided_trials(pd.Series(0, fields.index), fields))
        if is_divided and fields.nunique() <= shared["place"].value_counts().max() and is_apart.mean() > 0.9:
            return source, fields
    return None


def _leading_parts(names: pd.Series) -> Iterator[pd.Series]:
    """The first part of the plots' names that is not the same in all, unless it is their last."""
    if names.notna().all():
        parts = pd.DataFrame([re.split(r"[\s_.:/-]+", name)[:-1] for name in names], names.index, dtype="str")
        yield from islice((part for _, part in parts.items() if part.nunique() > 1), 1)


def _by_entries(plots: pd.DataFrame, cells: dict[int, pd.Series], named: set[int]) -> tuple[int, pd.Series] | None:
    """A column whose levels are stretches of plots, each with entries of its own and with the same checks."""
    numbers = pd.to_numeric(plots["plot"], errors="coerce")
    order = numbers.sort_values(kind="stable").index if numbers.notna().all() else plots.index
    for column, fields in cells.items():
        if _are_contiguous(fields[order], plots["rep"][order]):
            n_fields = fields.groupby(plots["clone"]).nunique()
            has_checks = n_fields.max() == fields.nunique()
            if (n_fields == 1).mean() > 0.5 and (has_checks or (column in named and numbers.notna().all())):
                return column, fields
    return None


def _divided_trials(trial: pd.Series, fields: pd.Series) -> set[int]:
    """The trials in which a column has no gap, and several levels with enough plots in each."""
    counts = pd.DataFrame({"trial": trial, "field": fields}).value_counts().groupby("trial").agg(["size", "min"])
    return set(counts.index[(counts["size"] > 1) & (counts["min"] >= MIN_PLOTS)]) - set(trial[fields.isna()])


def _are_contiguous(fields: pd.Series, reps: pd.Series) -> bool:
    """Whether each field's plots follow one another within each replicate."""
    rep, field = reps.factorize()[0], fields.factorize()[0]
    pairs = np.column_stack([rep, field])[np.argsort(rep, kind="stable")]
    return bool(1 + np.diff(pairs, axis=0).any(axis=1).sum() == len(np.unique(pairs, axis=0)))


def _apart(rows: pd.DataFrame, plots: pd.DataFrame, fields: pd.Series) -> str:
    """Renames the trials or the blocks in place, and says which."""
    if (plots["rep"].groupby(fields).nunique() > 1).any():
        rows.loc[plots.index, "trial"] = plots["trial"] + "-" + fields
        return "trial"
    rows.loc[plots.index, "block"] = (fields + "-" + plots["block"]).fillna(fields)
    return "block"
