"""The cassava-like example: five seasons of two institutes. Every `DemoPart` adds its files to it."""

from pathlib import Path

import numpy as np
import pandas as pd

from breedhouse.discovery import declared_in
from breedhouse.simulate.programme import Programme
from breedhouse.simulate.records import as_recorded
from breedhouse.simulate.recurrent import Stage, simulate_history
from breedhouse_orchestration.demo.site import MARK, NOTICE, TRAITS, TRUTH, DemoPart, write_programme

VALIDATION = """
# Fewer folds, to keep the demo quick.
[validation]
folds = 3
"""
SEED = 2022
MISLABELLED = "2022-highland-PYT"
STAGES = (
    Stage("CET", 1, n_locations=1, n_reps=1, error=1.3, block_size=7),
    Stage("PYT", 0.6, n_locations=1, n_reps=2, error=1.1),
    Stage("AYT", 0.6, n_locations=2, n_reps=2, error=1),
    Stage("UYT", 0.6, n_locations=2, n_reps=3, error=1),
)
"""The cohorts are small, to keep the demo quick. So more of each goes on than in a real programme."""


def demo_programme() -> Programme:
    """Five seasons, 2019 to 2023, and the seedlings of 2024."""
    history = simulate_history(
        SEED,
        first_year=2019,
        n_years=5,
        cohort_size=42,
        family_size=6,
        stages=STAGES,
        has_seedlings=True,
        share_typed=0.9,
        share_with_pedigree=0.85,
        n_markers=1500,
        has_mislabelled_trial=False,
    )
    _slip_labels(history.plots)
    return as_recorded(history, seed=SEED)


def _slip_labels(plots: pd.DataFrame) -> None:
    """In one replicate of one trial, the entries' names have slipped by seven lines."""
    lines = plots.index[(plots["trial"] == MISLABELLED) & (plots["rep"] == 2) & (plots["check"] == 0)]
    plots.loc[lines, "clone"] = np.roll(plots.loc[lines, "clone"].to_numpy(), 7)


def write_cassava(folder: Path) -> None:
    programme = demo_programme()
    write_programme(folder, programme)
    programme.truth[["hcn", "dry_matter", "root_yield"]].to_csv(folder / TRUTH)
    settings = [part.write(folder, programme) for part in declared_in("breedhouse_orchestration.demo", DemoPart)]
    (folder / "breedhouse.toml").write_text("".join([MARK, NOTICE, TRAITS, VALIDATION, *settings]), encoding="utf-8")
