"""The speed of mating plans, and on simulated truth, how good they are.

python -m benchmarks.selection [speed] [cycles] [criteria]
"""

import sys
from collections.abc import Iterator

import numpy as np
import pandas as pd

from benchmarks.harness import Row, best_of, show
from breedhouse.relationships.across_panels import relationship_among
from breedhouse.selection.crosses.mating import plan_matings
from breedhouse.selection.options import CrossOptions
from breedhouse.simulate.programme import simulate_programme
from breedhouse.simulate.selection import recurrent_selection

PROGRAMMES = 16
CRITERION_PROGRAMMES = 24
SHARES = (1, 0.75, 0.5)


def speed() -> Iterator[Row]:
    made = simulate_programme(seed=1, institutes=["a"], n_clones=1500, n_markers=15000, n_chromosomes=18, missing=0)
    best = made.truth["root_yield"].nlargest(500)
    for n in (20, 100):
        options, panel = CrossOptions(n=n, candidates=500), made.genotypes["a"]
        seconds = best_of(
            2, lambda o=options, p=panel: plan_matings(best.to_numpy(), relationship_among(best.index, p), o)
        )
        yield f"G and {n} crosses from 500 candidates", f"{seconds:.2f} s", "10 s", seconds <= 10


def cycles() -> Iterator[Row]:
    """Crossing the best is given two more cycles, in case it needs them to reach the plan's gain."""
    runs = {
        share: np.array(
            [
                recurrent_selection(seed, CrossOptions(coancestry_share=share), cycles=7 if share == 1 else 5)[
                    ["gain", "heterozygosity"]
                ]
                for seed in range(PROGRAMMES)
            ]
        )
        for share in SHARES
    }
    top = runs[1].mean(axis=0)
    for share, run in runs.items():
        (gain, kept), errors = run[:, 4].mean(axis=0), (run[:, 4] - runs[1][:, 4]).std(axis=0, ddof=1) / PROGRAMMES**0.5
        measured = f"{gain:.2f} ± {errors[0]:.2f} SD, {kept:.1%} ± {errors[1]:.1%}"
        yield f"five cycles at coancestry_share {share}: gain, heterozygosity", measured, "", None
        if share < 1:
            ratio = kept / np.interp(gain, *top.T)
            yield "  heterozygosity over crossing the best's at that gain", f"{ratio:.2f} ×", "> 1", bool(ratio > 1)


def criteria() -> Iterator[Row]:
    """The same founders under each criterion. A difference is from `mean`, with its standard error over programmes."""
    for dominance, names in {0.0: ("mean", "usefulness"), 0.5: ("mean", "usefulness", "clone_usefulness")}.items():
        last = {
            name: pd.DataFrame(
                recurrent_selection(seed, CrossOptions(criterion=name), dominance=dominance).iloc[-1]
                for seed in range(CRITERION_PROGRAMMES)
            )
            for name in names
        }
        for name, own in last.items():
            lead = own - last["mean"]
            for column in own:
                measured = f"{own[column].mean():.2f} ± {own[column].sem():.2f}"
                if name != "mean":
                    measured += f"; difference {lead[column].mean():+.2f} ± {lead[column].sem():.2f}"
                yield f"five cycles, dominance {dominance:g}, {name}: {column}", measured, "", None


if __name__ == "__main__":
    parts = [part for part in (speed, cycles, criteria) if part.__name__ in sys.argv[1:] or not sys.argv[1:]]
    show([row for part in parts for row in part()])
