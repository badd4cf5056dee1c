"""The speed of stage one, and on simulated truth, what the surface and the model of locations gain.

python -m benchmarks.fields [speed] [trends] [places]
"""

import sys
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from benchmarks.harness import Row, best_of, show
from breedhouse.simulate.fields import error_of_means, simulate_field, simulate_locations
from breedhouse.trials.analysis.locations import analyse_places
from breedhouse.trials.analysis.options import TrialAnalysisOptions
from breedhouse.trials.analysis.stage_one import analyse_trials
from tests.sites import SHARED

SEEDS = 60
LAYOUTS = {
    "500 plots, 2 replicates": {},
    "36 plots, 2 replicates": {"n_rows": 3, "n_cols": 12},
    "120 plots, 3 replicates": {"n_rows": 12, "n_cols": 10, "n_reps": 3},
    "500 plots, 5 checks in 10 blocks": {"n_rows": 20, "n_cols": 25, "n_reps": 10, "n_checks": 5},
}


def _analyse_afresh(*traits: pd.DataFrame) -> None:
    for plots in traits:
        analyse_trials(plots)


def speed() -> Iterator[Row]:
    for n_rows, n_cols, goal in [(25, 20, 0.15), (100, 50, 5)]:
        seconds = max(
            best_of(2, partial(_analyse_afresh, simulate_field(seed, n_rows=n_rows, n_cols=n_cols)))
            for seed in range(3)
        )
        yield f"a field of {n_rows * n_cols:,} plots, the slowest of 3", f"{seconds:.2f} s", f"{goal} s", seconds < goal
    if files := sorted(SHARED.glob("cassava-site/landing/*/trials/*/plots.csv")):
        plots = pd.concat(pd.read_csv(f).assign(institute=f.parts[-4], season=f.parts[-2]) for f in files)
        traits = [plots.rename(columns={trait: "value"}) for trait in ("hcn", "dry_matter", "root_yield")]
        seconds = best_of(2, partial(_analyse_afresh, *traits))
        yield f"stage one, {len(plots):,} real plots × 3 traits", f"{seconds:.1f} s", "15 s", seconds < 15
    means, _ = simulate_locations(0, 0.5 + 0.5 * np.eye(20), n_clones=10_000, share_grown=0.2)
    seconds = best_of(1, partial(analyse_places, means))
    yield "10,000 clones, each at 4 of 20 locations", f"{seconds:.1f} s", "", None


def trends() -> Iterator[Row]:
    """The squared error of adjusted means with the surface allowed, over that without."""
    for name, layout in LAYOUTS.items():
        for sd_trend, goal in [(1, 1), (0, 1.01)]:
            errors, n_spatial = np.zeros(2), 0
            for seed in range(SEEDS):
                plots = simulate_field(seed, sd_trend=sd_trend, **layout)
                found = [analyse_trials(plots, TrialAnalysisOptions(spatial=spatial)) for spatial in (True, False)]
                errors += [error_of_means(plots, one.means) for one in found]
                n_spatial += found[0].trials["is_spatial"].sum()
            ratio = errors[0] / errors[1]
            measured = f"{ratio:.3f}; {n_spatial} of {SEEDS} with a surface"
            yield f"{name}, trend SD {sd_trend}", measured, f"under {goal}", ratio < goal


def places() -> Iterator[Row]:
    """Two groups of four locations, with a genetic correlation of 0.85 within a group and 0.2 between."""
    covariance = 0.2 + 0.65 * np.kron(np.eye(2), np.ones((4, 4))) + 0.15 * np.eye(8)
    parts = []
    for seed in range(20):
        means, truth = simulate_locations(seed, covariance)
        values = analyse_places(means).values.join(truth.stack().rename("truth"), on=["clone", "location"])
        parts.append(values.assign(overall=values.groupby("clone")["value"].transform("mean")))
    values = pd.concat(parts)
    for is_tested, own in values.groupby(values["n_trials"] > 0):
        which = "tested there" if is_tested else "not tested there"
        accuracy, overall = own[["value", "overall"]].corrwith(own["truth"])
        yield f"accuracy, {which}", f"{accuracy:.2f}", f"above {overall:.2f}, of one value a clone", accuracy > overall
        honesty = ((own["value"] - own["truth"]) ** 2).mean() / own["pev"].mean()
        yield f"squared error / PEV, {which}", f"{honesty:.2f}", "0.8 to 1.2", 0.8 < honesty < 1.2
    few = pd.concat(_at_a_small_location(seed, covariance) for seed in range(20))
    honesty = ((few["value"] - few["truth"]) ** 2).mean() / few["pev"].mean()
    yield "squared error / PEV, at a location with 14 clones", f"{honesty:.2f}", "0.8 to 1.2", 0.8 < honesty < 1.2


def _at_a_small_location(seed: int, covariance: np.ndarray) -> pd.DataFrame:
    means, truth = simulate_locations(seed, covariance)
    is_there = means["location"] == "L00"
    values = analyse_places(means[~is_there | means["clone"].isin(means["clone"][is_there].unique()[:14])]).values
    return values.join(truth.stack().rename("truth"), on=["clone", "location"]).query("location == 'L00'")


if __name__ == "__main__":
    parts = {"speed": speed, "trends": trends, "places": places}
    show([row for name in sys.argv[1:] or parts for row in parts[name]()])
