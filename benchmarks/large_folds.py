"""What a large training set loses when its folds take the whole fit's variances: python -m benchmarks.large_folds"""

import time

import pandas as pd

from benchmarks.harness import Row, show
from breedhouse.models import predictor
from breedhouse.prediction.training import TrainingSet, trait_plots
from breedhouse.prediction.validation.cross_validation import Split, cross_validate, summarise
from breedhouse.prediction.validation.folds import Splitter
from breedhouse.prediction.validation.options import ValidationOptions
from breedhouse.simulate.programme import simulate_programme


def main() -> None:
    """Just above the limit on plots, where the difference is greatest."""
    sizes = {"n_clones": 1000, "n_phenotyped": 1000, "n_markers": 5000, "n_locations": 170, "share_in_trial": 0.1}
    programme = simulate_programme(seed=7, institutes=["a"], missing=0, **sizes)
    panel, plots = programme.genotypes["a"], programme.plots.assign(trait="y", value=programme.plots["root_yield"])
    usable, _ = trait_plots(plots, panel, 30)
    no_duplicates = pd.DataFrame(columns=["panel", "clone_a", "clone_b"], dtype="str")
    rows: list[Row] = []
    for kind in ("gblup", "two_stage"):
        whole = predictor(kind).fit_trait(TrainingSet(panel, usable), "y").describe().variances
        held = {"y": whole.set_index("term")["variance"].to_dict()}
        for refit in (True, False):
            options = ValidationOptions(refit_variances=refit)
            folds = Splitter(usable["y"], no_duplicates, pd.Series(), ("trial", "rep"), options).folds("kfold")
            started = time.perf_counter()
            fitted = predictor(kind).fit(TrainingSet(panel, usable), held)
            predictions, _ = cross_validate(fitted, {"y": Split(usable["y"], folds)})
            seconds, ability = time.perf_counter() - started, summarise(predictions, {"y": 1})[1]["predictive_ability"]
            work = f"{kind}, {len(plots):,} plots, variances {'refitted' if refit else 'held'}"
            rows.append((work, f"r = {ability.item():.4f}, {seconds:.1f} s", "", None))
    show(rows)


if __name__ == "__main__":
    main()
