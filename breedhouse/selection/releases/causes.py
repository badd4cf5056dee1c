"""What has happened since a release that can change values and decisions: to the plots, other files and settings."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from breedhouse.trials.analysis.stage_one import TRIAL
from breedhouse.wording import JOINT, first_few

TRIAL_TRAIT = [*TRIAL, "trait"]
NOT_FOR_VALUES = (
    *("indices", "crosses", "advancement", "overrides", "genes", "profiles", "designs", "gain"),
    *("association", "synteny", "genome_windows", "diversity", "clusters", "ancestry", "groups", "ld_decay"),
    *("core_collection", "comparison", "sensor", "schedule", "compute", "report"),
)
"""The sections of the settings that no breeding value depends on."""


def changed_plots(now: pd.DataFrame, then: pd.DataFrame, later: pd.DataFrame, renamed: pd.DataFrame) -> pd.DataFrame:
    """The rows of `plot_changes`, from `plot_means` today and in the release.

    `later` are the trials that are new, and `renamed` those that have only got another name, under both their names.
    """
    if then.empty:  # Earlier versions froze no plots.
        return pd.DataFrame()
    both = now.merge(then.rename(columns={"mean": "released_mean", "n_plots": "released_n_plots"}), how="outer")
    others = pd.MultiIndex.from_frame(pd.concat([later[TRIAL_TRAIT], renamed[TRIAL_TRAIT]]))
    is_same = np.isclose(both["mean"], both["released_mean"], rtol=1e-9) & (both["n_plots"] == both["released_n_plots"])
    change = np.select([both["released_mean"].isna(), both["mean"].isna()], ["added", "removed"], "corrected")
    return both.assign(change=change)[~is_same & ~pd.MultiIndex.from_frame(both[TRIAL_TRAIT]).isin(others)]


def renamed_trials(now: pd.DataFrame, then: pd.DataFrame) -> pd.DataFrame:
    """Those whose name only one side has, and whose `values_digest` both have."""
    both = pd.concat([now.assign(is_now=True), then.assign(is_now=False)])
    has_one_side = ~both.duplicated(TRIAL_TRAIT, keep=False)
    return both[has_one_side & (both.groupby(["trait", "values_digest"])["is_now"].transform("nunique") == 2)]


@dataclass(frozen=True)
class News:
    """All that differs from the release's inputs. Its methods give causes, as whole sentences."""

    inputs: pd.DataFrame
    """The rows of `input_changes`."""
    plots: pd.DataFrame
    """The rows of `plot_changes`."""
    new_means: pd.DataFrame
    """`TRIAL`, trait and clone in the later trials."""

    def within(self, training: str) -> "News":
        if training == JOINT:
            return self
        plots, new_means = (rows[rows["institute"] == training] for rows in (self.plots, self.new_means))
        return replace(self, plots=plots, new_means=new_means)

    def of_values(self) -> Iterator[str]:
        """What can have moved any clone's values."""
        if len(self.new_means):
            yield f"New trials: {first_few(self.new_means['trial'].unique())}."
        if len(self.plots):
            yield f"Plots have changed in {first_few(self.plots['trial'].unique())}."
        files = self._names("file")
        if len(self.new_means) or len(self.plots):
            files = files[~files.str.match(r"(?i)landing/[^/]+/trials/")]
        yield from _listed("Files have changed", [file.rsplit("/", 1)[-1] for file in files])
        settings = self._names("setting")
        yield from _listed(
            "Settings have changed", [own for own in settings if own.split(".")[0] not in NOT_FOR_VALUES]
        )
        yield from _listed("The model has changed for", self._names("model"))
        if len(self._names("version")):
            yield "Breedhouse was upgraded."

    def of_settings(self, tables: Collection[str]) -> Iterator[str]:
        """What has changed in some tables of the settings, such as `indices.main`."""
        settings = self.inputs[self.inputs["kind"] == "setting"].fillna("unset")
        own = settings[settings["name"].str.startswith(tuple(f"{table}." for table in tables))]
        changes = [f"{row.name} from {row.released} to {row.current}"[:150] for row in own.itertuples()]
        if changes:
            yield f"Settings have changed: {'; '.join(changes[:5])}{'; and more' if changes[5:] else ''}."

    def of_clones(self, traits: Collection[str]) -> pd.Series:
        """By clone, what has happened to its own plots of these traits."""
        parts = [self.plots[["clone", "trait", "trial", "change"]], self.new_means.assign(change="new")]
        rows = pd.concat(parts).loc[lambda rows: rows["trait"].isin(traits)]
        trials: dict[tuple[str, str], dict[str, None]] = {}
        for clone, change, trial in rows[["clone", "change", "trial"]].to_numpy():
            trials.setdefault((clone, change), {})[trial] = None
        sentences: dict[str, list[str]] = {}
        for (clone, change), names in trials.items():
            what = f"{clone} grew in new trials:" if change == "new" else f"Plots of {clone} were {change} in"
            sentences.setdefault(clone, []).append(f"{what} {first_few(names, 3)}.")
        return pd.Series({clone: " ".join(own) for clone, own in sentences.items()}, dtype=object)

    def _names(self, kind: str) -> pd.Series:
        return self.inputs.loc[self.inputs["kind"] == kind, "name"]


def _listed(what: str, names: Collection[str]) -> Iterator[str]:
    if len(names):
        yield f"{what}: {first_few(dict.fromkeys(names))}."
