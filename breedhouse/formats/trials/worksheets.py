"""What a file of plots holds, and how the worksheets of one workbook add up to that."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class TrialFile:
    rows: pd.DataFrame
    """One per row of the file: its plot, or why it is none."""
    values: pd.DataFrame
    """One per filled cell of a trait. It refers to `rows` by sheet and line, so that wide sheets stay small."""
    traits: pd.DataFrame
    """Header, trait and ontology id."""
    synonyms: pd.DataFrame
    parents: pd.DataFrame
    roles: dict[str, str]
    """The header that was taken for each role."""
    doubts: list[str]
    unread: list[str]
    """The headers of the other columns that are no traits."""

    @property
    def rows_read(self) -> int:
        return len(self.rows)


def combine_sheets(parts: Sequence[TrialFile], doubts: Sequence[str]) -> TrialFile:
    """`parts` has one for each sheet, and `doubts` those about the file as a whole."""
    if len(parts) > 1:
        parts, about_means = _without_means(parts)
        parts, about_sites = _with_sheets_as_sites(parts)
        doubts = [*doubts, *about_means, *about_sites]
    return TrialFile(
        _stacked([part.rows for part in parts]),
        _stacked([part.values for part in parts]),
        _stacked([part.traits for part in parts]).drop_duplicates("header"),
        _stacked([part.synonyms for part in parts]).drop_duplicates(),
        _stacked([part.parents for part in parts]).drop_duplicates(),
        {role: header for part in parts for role, header in part.roles.items()},
        list(dict.fromkeys([*doubts, *(doubt for part in parts for doubt in part.doubts)])),
        list(dict.fromkeys(header for part in parts for header in part.unread)),
    )


def _stacked(frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
    return frames[0] if len(frames) == 1 else pd.concat(frames, ignore_index=True)


def _without_means(parts: Sequence[TrialFile]) -> tuple[list[TrialFile], list[str]]:
    """Leaves out worksheets that have no plots or reps, and repeat the clones and a trait of one that has."""
    is_placed = [bool(part.roles.keys() & {"rep", "block", "plot", "row", "col", "unit_id"}) for part in parts]
    kept, doubts = [], []
    for part, placed in zip(parts, is_placed, strict=True):
        traits = set(part.traits["trait"])
        sources = [p.rows for p in compress(parts, is_placed) if not placed and traits & set(p.traits["trait"])]
        if sources:
            own, plots = part.rows[part.rows["problem"].isna()], _stacked(sources)
            key = ["name", *(role for role in ("season", "trial", "location") if role in part.roles)]
            if len(own[key].merge(plots[key].drop_duplicates())) * 2 > len(own):
                doubts.append(
                    f"The sheet {own['sheet'].iloc[0]!r} looks like the means of another sheet's plots and was not "
                    "read. If its rows are plots, give it a `plot` column."
                )
                continue
        kept.append(part)
    return kept, doubts


def _with_sheets_as_sites(parts: Sequence[TrialFile]) -> tuple[list[TrialFile], list[str]]:
    """Worksheets with other values for the same entries of a trial are sites: none is newer than another."""
    trial, entry = ["season", "trial"], ["season", "trial", "location", "treatment", "rep", "name"]
    rows = _stacked([part.rows for part in parts])
    rows = rows[rows["is_trial_named"] & rows["problem"].isna() & rows["name"].notna()]
    rows = rows.assign(entry=rows.groupby(entry, dropna=False).ngroup())
    if rows.drop_duplicates(["entry", "sheet"])["entry"].is_unique:
        return list(parts), []
    values = _stacked([part.values[["sheet", "line", "trait", "value"]].dropna() for part in parts])
    values = rows[[*trial, "entry", "sheet", "line"]].merge(values).drop_duplicates(["entry", "trait", "sheet"])
    first = values.groupby(["entry", "trait"])[["sheet", "value"]].transform("first")
    values["shared"] = values["sheet"] != first["sheet"]
    values["differs"] = ~np.isclose(values["value"], first["value"])
    # A sheet that shares only its checks holds other entries of the same trial.
    shares = values.groupby([*trial, "sheet", "trait"])[["shared", "differs"]].mean()
    clashes = shares[(shares["shared"] > 0.5) & (shares["differs"] * 2 > shares["shared"])].reset_index()
    split = pd.MultiIndex.from_frame(clashes[trial].drop_duplicates())

    def located(rows: pd.DataFrame) -> pd.DataFrame:
        site = (rows["location"] + " " + rows["sheet"]).fillna(rows["sheet"])
        return rows.assign(location=rows["location"].mask(pd.MultiIndex.from_frame(rows[trial]).isin(split), site))

    doubts = [
        f"Several sheets have different values for the trial {name!r}, so each sheet's name is taken as a location. "
        "If one sheet corrects another, remove the old one."
        for _, name in split
    ]
    return [replace(part, rows=located(part.rows)) for part in parts], doubts
