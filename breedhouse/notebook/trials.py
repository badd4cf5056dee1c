"""From trial sheets to each trial's analysis."""

import warnings
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from breedhouse.errors import BreedhouseError, InputError
from breedhouse.formats.preview import Sheets, checked_plots
from breedhouse.formats.trials.worksheets import TrialFile
from breedhouse.models.merit.public import observations_of, require_columns
from breedhouse.trials.analysis import stage_one
from breedhouse.trials.analysis.links import connectivity
from breedhouse.trials.analysis.stage_one import TRIAL
from breedhouse.trials.analysis.stages import trial_stages
from breedhouse.trials.cleaning.observations import FACTS

PLOT = ["season", "plot_id"]
LAYOUT = ["trial", "location", "rep", "block", "plot", "row", "col", "plot_name", "clone", *FACTS]


@dataclass(frozen=True)
class TrialSheets:
    plots: pd.DataFrame
    """A row per plot and a column per trait: what `analyse_trials`, `merit`, `replay` and `advance` take."""
    traits: pd.DataFrame
    """As the table `traits`."""
    set_aside: pd.DataFrame
    """Each value that is not in `plots`, with the reason."""

    @property
    def directions(self) -> dict[str, str]:
        """Of the traits whose better end is known."""
        return self.traits.set_index("trait")["direction"].dropna().to_dict()


@dataclass(frozen=True)
class Trials:
    trials: pd.DataFrame
    """As the table `trial_analysis`."""
    means: pd.DataFrame
    """As the table `trial_means`."""
    plots: pd.DataFrame
    """As the view `plot_residuals`."""


def read_trials(*paths: str | Path, season: str | None = None) -> TrialSheets:
    """Read and check one institute's trial sheets, in any format that a site reads. Notes become Python warnings.

    `season` is for sheets without such a column. By default it is the folder's name, as in `trials/2023/plots.csv`.
    """
    if not paths:
        raise BreedhouseError("Give the path of at least one trial sheet.")
    sheets = Sheets()
    files = {str(path): _read(sheets, Path(path), season) for path in paths}
    checked = checked_plots(files, sheets)
    doubts = [(name, doubt) for name, found in files.items() for doubt in found.doubts]
    for name, message in [*doubts, *checked.stacked("notes")[["file", "message"]].to_numpy()]:
        warnings.warn(f"{name}: {message}", stacklevel=2)
    observations = checked.stacked("observations")
    plots = observations.groupby(PLOT)[LAYOUT].first().dropna(axis="columns", how="all")
    by_trait = observations.set_index(PLOT).groupby("trait")
    # Text among numbers stays, so that a model refuses the trait and does not lose those plots without a word.
    values = {
        trait: own["value"].astype(object).fillna(own["label"]) if own["value"].hasnans else own["value"]
        for trait, own in by_trait
    }
    plots = plots.join(pd.DataFrame(values)) if values else plots
    return TrialSheets(plots.reset_index(), checked.traits, checked.stacked("set_aside"))


def _read(sheets: Sheets, path: Path, season: str | None) -> TrialFile:
    folder = path.absolute().parent
    try:
        return sheets.read(path, str(season) if season else folder.name if folder.parent.name == "trials" else None)
    except InputError as error:
        raise BreedhouseError(f"{path}: {error}") from error


def analyse_trials(plots: pd.DataFrame, traits: str | Sequence[str]) -> Trials:
    """Fit each trait in each trial on its own: heritability, a verdict, adjusted means and outliers.

    `plots` is as for `merit`.
    """
    traits = [traits] if isinstance(traits, str) else list(traits)
    require_columns(plots, "plots", ["clone", *traits])
    observations = observations_of(plots.dropna(subset="clone"), traits)
    stages = trial_stages(observations)
    parts = defaultdict(list)
    for (_, trait), own in observations.groupby(["institute", "trait"]):
        found = stage_one.analyse_trials(own)
        trials = found.trials.join(connectivity(found.means)).join(stages, on=TRIAL)
        parts["trials"].append(trials.assign(trait=trait))
        parts["means"].append(found.means.drop(columns="number").assign(trait=trait))
        parts["plots"].append(found.plots.drop(columns=["may_drop", "covariate"]))
    stacked = {name: pd.concat(frames, ignore_index=True) for name, frames in parts.items()}
    first = [*TRIAL, "trait"]
    return Trials(**{name: rows[[*first, *rows.columns.drop(first)]] for name, rows in stacked.items()})
