"""Whether the genetic gain and its standard error are honest, in simulated programmes with selection.

python -m benchmarks.gain
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from benchmarks.harness import Row, show
from breedhouse.simulate.recurrent import TRAITS, simulate_history
from breedhouse.trials.analysis.gain import realised_gain
from breedhouse.trials.analysis.stage_one import TRIAL, analyse_trials
from breedhouse.trials.analysis.stages import stage_in

SEEDS = 40


def outcomes(seed: int) -> Iterator[dict[str, object]]:
    """The truth is the slope of the cohorts' true clone values. To change checks, one gets a new name each year."""
    history = simulate_history(seed, institutes=["coast"], cohort_size=100, n_markers=300)
    entries = history.clones[history.clones.index.isin(history.plots["clone"]) & ~history.clones["is_check"]]
    for trait in TRAITS:
        cohorts = history.clone_values[trait].groupby(entries["cohort"]).mean()
        truth = np.polyfit(cohorts.index, cohorts, 1)[0]
        analysis = analyse_trials(history.plots.assign(value=history.plots[trait]))
        means = analysis.means.merge(analysis.trials[[*TRIAL, "verdict", "drops_outliers"]])
        means = means.assign(stage=means["trial"].map(stage_in), is_check=means["clone"].str.contains("CHECK"))
        term = (means["season"].astype(int) + means["clone"].str[-1].astype(int)) // 3
        renamed = means["clone"].mask(means["is_check"], means["clone"] + term.astype(str))
        for checks, clones in {"the same checks": means["clone"], "changing checks": renamed}.items():
            gain = realised_gain(means.assign(clone=clones), pd.Series(dtype=float)).summary
            yield {"checks": checks, "trait": trait, "truth": truth} | gain


def honesty() -> Iterator[Row]:
    rows = pd.DataFrame([row for seed in range(SEEDS) for row in outcomes(seed)])
    rows["miss"] = rows["gain_per_year"] - rows["truth"]
    for (checks, trait), own in rows.groupby(["checks", "trait"], sort=False):
        covered = (own["miss"].abs() <= 2 * own["standard_error"]).mean()
        measured = (
            f"true {own['truth'].mean():.3f}, bias {own['miss'].mean():+.3f} ± {own['miss'].sem():.3f}, "
            f"real error {own['miss'].pow(2).mean() ** 0.5:.3f}, stated {own['standard_error'].mean():.3f}, "
            f"within 2 SE {covered:.0%}"
        )
        yield f"{trait}, {checks}", measured, "90 % within 2 SE", covered >= 0.9


if __name__ == "__main__":
    show(list(honesty()))
