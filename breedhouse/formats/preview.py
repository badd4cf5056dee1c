"""What a refresh would make of a file of plots or scans, beside the institute's trial sheets. Nothing is stored."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import pandas as pd

from breedhouse.errors import InputError
from breedhouse.formats.spectra.reader import SpectraFile
from breedhouse.formats.trials.digests import digest_trials
from breedhouse.formats.trials.reader import read_trials, trial_name_of
from breedhouse.formats.trials.worksheets import TrialFile
from breedhouse.identity.names import name_key
from breedhouse.spectra.options import NirsOptions
from breedhouse.spectra.placing import DESIGN, field_of, measured_plots, place_scans, to_clones
from breedhouse.spectra.screen import screen_scans
from breedhouse.spectra.targets import needed_traits, traits_with_text
from breedhouse.traits.table import TraitSettings, describe_traits
from breedhouse.trials.cleaning.observations import ROW, Season, to_observations
from breedhouse.trials.cleaning.sound_copy import keep_sound_copies
from breedhouse.trials.cleaning.twins import find_twins
from breedhouse.trials.options import ExclusionOptions, InstituteOptions, TraitOptions


@dataclass(frozen=True)
class Sheets:
    """An institute's trial sheets, and the settings with which they are read."""

    paths: Mapping[str, Path] = field(default_factory=dict)
    """By their paths from the site, `landing/<institute>/trials/…`."""
    institute: InstituteOptions = field(default_factory=InstituteOptions)
    traits: Mapping[str, TraitOptions] = field(default_factory=dict)
    exclusions: Mapping[str, ExclusionOptions] = field(default_factory=dict)
    nirs: NirsOptions = field(default_factory=NirsOptions)

    @property
    def headers(self) -> dict[str, tuple[str, ...]]:
        return {name: trait.columns for name, trait in self.traits.items()}

    def read(self, path: Path, season: str | None, trial: str | None = None) -> TrialFile:
        return read_trials(
            path,
            season=season,
            trial=trial,
            columns=self.institute.columns,
            traits=self.headers,
            exclusions=self.exclusions,
            encoding=self.institute.encoding,
        )

    def read_landed(self, name: str) -> TrialFile:
        folders = name.split("/")[3:-1]
        return self.read(self.paths[name], folders[0] if folders else None, trial_name_of(name))

    @cached_property
    def readable(self) -> dict[str, TrialFile]:
        found = {}
        for name in self.paths:
            with suppress(InputError, OSError):
                found[name] = self.read_landed(name)
        return found


@dataclass(frozen=True)
class Plots:
    """Trial files after the checks of `check_plots`. Aliases of clones are not known here."""

    rows: pd.DataFrame
    twins: pd.DataFrame
    renamed: Mapping[str, str]
    seasons: Mapping[str, Season]
    traits: pd.DataFrame

    def stacked(self, table: str) -> pd.DataFrame:
        frames = [getattr(found, table).assign(season=season) for season, found in self.seasons.items()]
        plain = [frame.astype(dict.fromkeys(frame.select_dtypes("category"), "str")) for frame in frames]
        return pd.concat(plain, ignore_index=True)


def checked_plots(files: Mapping[str, TrialFile], sheets: Sheets, *, only: str | None = None) -> Plots:
    """With `only`, just the seasons that this file's rows end up in."""
    names = sorted(files)
    rows = pd.concat((files[name].rows.assign(file=name) for name in names), ignore_index=True)
    digests = pd.concat(digest_trials(files[name].rows, files[name].values).assign(file=name) for name in names)
    digests = digests.assign(institute="").reset_index(drop=True)

    def plots(_: str, traits: list[str]) -> pd.DataFrame:
        values = (own.values[own.values["trait"].isin(traits)].assign(file=name) for name, own in files.items())
        numbers = pd.concat(values)[[*ROW, "trait", "value"]].astype({"sheet": "str", "trait": "str"})
        return rows.loc[rows["problem"].isna(), [*ROW, "season", "trial", "location", "name"]].merge(numbers)

    anywhere = {name: own.model_copy(update={"institute": ()}) for name, own in sheets.exclusions.items()}
    twins = keep_sound_copies(find_twins(digests, plots), digests, plots, anywhere)
    headers = pd.concat(files[name].traits.assign(file=name, institute="") for name in names)
    traits = describe_traits(headers, digests, TraitSettings(sheets.traits))
    renamed = traits.renamed
    spelt = pd.Series(rows["name"].dropna().unique())
    wanted = set(files[only].rows["season"] if only else rows["season"])
    seasons = {}
    for season in sorted(wanted | set(twins.loc[twins["season"].isin(wanted), "same_season"])):
        sources = {season, *twins.loc[twins["same_season"] == season, "season"]}
        values = [own.values[own.values["season"].isin(sources)].assign(file=name) for name, own in files.items()]
        seasons[season] = to_observations(
            rows[rows["season"].isin(sources)],
            pd.concat(values),
            clones=to_clones(spelt, {}).set_axis(spelt),
            traits=sheets.traits,
            known=traits.table,
            renamed=renamed,
            exclusions=sheets.exclusions,
            keeps_text=traits_with_text(sheets.nirs),
            twins=(season, twins),
        )
    return Plots(rows, twins, renamed, seasons, traits.table)


def scan_problems(found: SpectraFile, name: str, sheets: Sheets) -> pd.Series:
    """Why each scan would be set aside, if it would, as `match_scans` and `check_scans` decide."""
    scans = pd.concat((own.scans.assign(file=name, sheet=own.sheet) for own in found.tables), ignore_index=True)
    observed = pd.DataFrame(columns=[*DESIGN, "plot_name", "plot_id"], dtype="str")
    listed = pd.DataFrame(columns=[*DESIGN[:-1], "plot_name", "treatment", "name"], dtype="str")
    twins = pd.DataFrame()
    if sheets.readable:
        plots = checked_plots(sheets.readable, sheets)
        observed = plots.stacked("observations")[observed.columns].drop_duplicates()
        listed = plots.rows.loc[plots.rows["problem"].isna(), listed.columns].drop_duplicates()
        twins = plots.twins
    clones = {name_key(clone): clone for clone in observed["clone"].unique()}
    has_references = any(own.values["trait"].isin(needed_traits(sheets.nirs)).any() for own in found.tables)
    placed = place_scans(
        scans.assign(clone=to_clones(scans["name"], clones)),
        field_of(measured_plots(observed), listed, twins, clones),
        {name} if has_references else set(),
    )
    screened = []
    for table in found.tables:
        own = table.scans[["line", "instrument"]].assign(file=name, sheet=table.sheet).merge(placed, on=ROW)
        for at in own.groupby(["season", "instrument"]).indices.values():
            screened.append(screen_scans(own.take(at).reset_index(drop=True), table.spectra[at], sheets.nirs))
    return pd.concat(screened).sort_values(["line", "sheet"]).set_index("line")["problem"].dropna()
