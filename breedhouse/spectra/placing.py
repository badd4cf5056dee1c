"""Finds the plot that each scan was taken from."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from breedhouse.identity.names import name_key
from breedhouse.trials.cleaning.observations import ROW

SAMPLE = ["institute", "season", "trial", "sample"]
"""What is scanned, scored and predicted. Mostly it is a plot."""
DESIGN = ["season", "trial", "location", "rep", "block", "plot", "clone"]
NO_SEASON = "unknown"
_TISSUE = re.compile(r"(_subplot_\d+)?_plant_\d+.*")


class Place(NamedTuple):
    season: str | None
    trial: str | None
    location: str | None
    rep: str | None
    block: str | None
    plot: str | None
    clone: str | None


def measured_plots(observed: pd.DataFrame) -> pd.DataFrame:
    """A row per season and `plot_id`. Several sheets may describe one plot, each with some of the columns."""
    numbers_first = observed.iloc[np.argsort((observed["plot"] == observed["plot_name"]).to_numpy(), kind="stable")]
    return numbers_first.groupby(["season", "plot_id"], as_index=False).first()


class Field:
    """An institute's plots, to be looked up by whatever a scan says of itself."""

    def __init__(self, measured: pd.DataFrame, listed: pd.DataFrame, renamed: pd.DataFrame | None = None) -> None:
        """`listed` holds every row of the trial sheets. It adds the plots on which nothing was measured.

        `renamed` has the `sheet_season` and `sheet_trial` of trials that have another season or name in the warehouse.
        """
        self._renamed = [] if renamed is None else list(renamed.itertuples())
        trial, entry = ["season", "trial"], ["season", "trial", "clone"]
        named = measured.dropna(subset="plot_name")
        is_new = ~(is_among(listed, measured, [*trial, "plot"]) | is_among(listed, named, [*trial, "plot_name"]))
        plots = pd.concat([measured, listed[is_new]], ignore_index=True)
        numbered = plots.dropna(subset="plot").groupby([*entry, "plot"], as_index=False).first()
        others = plots[plots["plot"].isna() & ~is_among(plots, numbered, entry)].drop_duplicates([*entry, "rep"])
        self._plots = pd.concat([numbered, others], ignore_index=True)
        self._cells = self._plots[DESIGN].to_numpy(object, na_value=None)
        self._indexes: dict[tuple[str, ...], dict[Any, np.ndarray]] = {}
        self._trials = self._plots.groupby("season")["trial"].unique().to_dict()

    def find(self, scan: Place, sample: str | None) -> tuple[Place | None, str | None]:
        """The plot, or the clone's entry in the trial; else why there is none."""
        names = {
            (row.season, row.trial)
            for row in self._renamed
            if scan.season in (None, row.sheet_season) and name_key(scan.trial or "") == name_key(row.sheet_trial)
        }
        if not names:
            return self._find(scan, sample)
        answers = [self._find(scan._replace(season=season, trial=trial), sample) for season, trial in sorted(names)]
        found = [answer for answer in answers if answer[0]]
        if len(found) > 1:
            return None, f"its trial has several treatments with such a plot: name one, such as {min(names)[1]!r}"
        return (found or answers)[0]

    def _find(self, scan: Place, sample: str | None) -> tuple[Place | None, str | None]:
        trials = self._trials.get(scan.season, ())
        known = {"season": scan.season, "trial": scan.trial, "location": None if scan.trial else scan.location}
        if scan.plot and (found := self._called(scan.plot, known)):
            own = [plot for plot in found if scan.clone in (None, plot.clone)]
            if not own:
                return None, f"the trial sheets have {found[0].clone!r} on plot {scan.plot!r}, not {scan.clone!r}"
            own = own if len(own) == 1 else [plot for plot in own if scan.rep and plot.rep == scan.rep] or own
            if len(own) > 1:
                return None, f"{len(own)} plots are called {scan.plot!r}: add a `season`, `trial` or `clone` column"
            return own[0], None
        if sample and not scan.plot and not sample.isdigit():
            found = self._called(sample, known | {"clone": scan.clone})
            if len(found) == 1:
                return found[0], None
        if scan.clone and (scan.trial or scan.location or len(trials) == 1):
            found = [plot for plot in self._where(**known, clone=scan.clone) if not (scan.plot and plot.plot)]
            found = [plot for plot in found if None in (scan.rep, plot.rep) or scan.rep == plot.rep]
            if len(found) == 1:
                return found[0]._replace(plot=found[0].plot or scan.plot, rep=found[0].rep or scan.rep), None
            if len({(plot.season, plot.trial) for plot in found}) == 1:
                return found[0]._replace(plot=scan.plot, rep=scan.rep, block=scan.block), None
        return None, None

    def _called(self, name: str, known: Mapping[str, str | None]) -> list[Place]:
        """Breedbase names a tissue sample after its plot."""
        names = dict.fromkeys([name, _TISSUE.sub("", name) or name])
        found = (self._where(**known, **{column: each}) for each in names for column in ("plot", "plot_name"))
        return next(filter(None, found), [])

    def _where(self, **wanted: str | None) -> list[Place]:
        given = {column: name_key(value) for column, value in wanted.items() if value}
        if (columns := tuple(given)) not in self._indexes:
            keys = [self._plots[column].map(name_key, na_action="ignore") for column in columns]
            self._indexes[columns] = self._plots.groupby(keys).indices if len(self._plots) else {}
        key = tuple(given.values()) if len(given) > 1 else given[columns[0]]
        return [Place(*self._cells[row]) for row in self._indexes[columns].get(key, ())]


def field_of(measured: pd.DataFrame, listed: pd.DataFrame, twins: pd.DataFrame, clones: Mapping[str, str]) -> Field:
    """From an institute's `measured_plots`, the rows of its sheets, and its trials that count as another."""
    listed = listed.assign(clone=to_clones(listed["name"], clones)).dropna(subset="clone")
    listed = listed.assign(sheet_season=listed["season"], sheet_trial=listed["trial"])
    for twin in twins.itertuples():
        is_twin = (listed["sheet_season"] == twin.season) & (listed["sheet_trial"] == twin.trial)
        is_twin &= twin.has_same_plots
        is_twin &= (listed["location"] == twin.location) | pd.isna(twin.location)
        listed.loc[is_twin, ["season", "trial"]] = [twin.same_season, twin.same_trial]
    treated = listed.assign(trial=listed["trial"] + "-" + listed["treatment"].astype("str"))
    listed["trial"] = listed["trial"].mask(is_among(treated, measured, ["season", "trial"]), treated["trial"])
    names = listed[["sheet_season", "sheet_trial", "season", "trial"]].drop_duplicates()
    is_renamed = (names["sheet_season"] != names["season"]) | (names["sheet_trial"] != names["trial"])
    return Field(measured, listed, names[is_among(names, names[is_renamed], ["sheet_season", "sheet_trial"])])


def is_among(rows: pd.DataFrame, others: pd.DataFrame, columns: list[str]) -> np.ndarray:
    return pd.MultiIndex.from_frame(rows[columns]).isin(pd.MultiIndex.from_frame(others[columns]))


def place_scans(scans: pd.DataFrame, field: Field, calibrations: set[str]) -> pd.DataFrame:
    """Give each scan its design, its `sample` and `is_matched`, or a `problem`.

    A scan that matches no plot stands on its own if it names its clone, if it names a sample and no plot, or if its
    file is one of `calibrations`, which carry their own reference values.
    """
    rows = []
    for file, sheet, line, sample, problem, *design in scans[[*ROW, "sample", "problem", *DESIGN]].to_numpy(
        object, na_value=None
    ):
        stated = Place(*design)
        found, conflict = field.find(stated, sample)
        place = found or stated._replace(
            season=stated.season or NO_SEASON,
            trial=stated.trial or stated.location or _batch(file, sheet),
        )
        if not (found or stated.clone or file in calibrations or (sample and not stated.plot)):
            conflict = conflict or _no_plot(stated)
        entry = place.clone and (f"{place.clone}, rep {place.rep}" if place.rep else place.clone)
        name = place.plot or (entry if found else sample or entry) or f"line {line}"
        rows.append((file, sheet, line, *place, name, found is not None, problem or conflict))
    placed = pd.DataFrame(rows, columns=[*ROW, *DESIGN, "sample", "is_matched", "problem"])
    placed = placed.astype(dict.fromkeys([*DESIGN, "sample", "problem"], "str"))
    clones = placed["clone"].where(placed["problem"].isna())
    is_shared = clones.groupby([placed[column] for column in SAMPLE[1:]]).transform("nunique") > 1
    placed["sample"] = placed["sample"].mask(is_shared & clones.notna(), placed["sample"] + " (" + clones + ")")
    return placed.drop(columns="location")


def _batch(file: str, sheet: str) -> str:
    """A name for the trial of scans that have none. Sample 1 of two files or sheets must not become one sample."""
    stem = re.sub(r"(\.[A-Za-z]{2,4})?(\.gz)?$", "", file.rpartition("/")[2], count=1)
    return f"{stem}, {sheet}" if sheet else stem


def _no_plot(scan: Place) -> str:
    if not scan.plot:
        return "it names no plot, clone or sample"
    within = "".join(f" of {role} {name!r}" for role, name in (("trial", scan.trial), ("season", scan.season)) if name)
    return f"no trial sheet has plot {scan.plot!r}{within}: add that sheet, or add a `clone` column"


def to_clones(names: pd.Series, known: Mapping[str, str]) -> pd.Series:
    """The clone of each name. `known` is by `name_key`; any other name is a clone under its first spelling."""
    keys = names.map(name_key, na_action="ignore")
    return keys.map(known).astype("str").fillna(names.str.strip().groupby(keys).transform("min")).astype("str")
