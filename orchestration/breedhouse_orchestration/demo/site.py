"""Writes a simulated programme as a site."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from breedhouse.discovery import declared_in
from breedhouse.formats.genotypes.vcf_writer import write_vcf
from breedhouse.simulate.programme import Programme
from breedhouse.simulate.records import as_recorded
from breedhouse.simulate.recurrent import Stage, simulate_history
from breedhouse_resources.site import Site
from breedhouse_warehouse.published import Published

MARK = "# A breedhouse demo. All of its data is simulated.\n"
NOTICE = """
[report]
notice = "A demo: all of this data is simulated."
"""
TRAITS = """
[traits.root_yield]
unit = "t/ha"

[traits.hcn]
unit = "score 1–9"
direction = "lower"
range = [1, 9]
classes = { sweet = 4, intermediate = 5, bitter = 9 }
"""
VALIDATION = """
# Fewer folds, to keep the demo quick.
[validation]
folds = 3
"""
TRUTH = "simulated_truth.csv"
MISLABELLED = "2022-highland-PYT"
STAGES = (
    Stage("CET", 1, n_locations=1, n_reps=1, error=1.3, block_size=7),
    Stage("PYT", 0.6, n_locations=1, n_reps=2, error=1.1),
    Stage("AYT", 0.6, n_locations=2, n_reps=2, error=1),
    Stage("UYT", 0.6, n_locations=2, n_reps=3, error=1),
)
"""The cohorts are small, to keep the demo quick. So more of each goes on than in a real programme."""


@dataclass(frozen=True)
class DemoPart:
    write: Callable[[Path, Programme], str]
    """Writes files into the site's folder and returns the settings that go with them."""


def write_programme(folder: Path, programme: Programme) -> None:
    """Land a programme's genotypes and plots."""
    for institute, genotypes in programme.genotypes.items():
        write_vcf(landing(folder, institute, "genotypes", "gbs.vcf.gz"), genotypes)
    for (institute, season), plots in programme.plots.groupby(["institute", "season"]):
        sheet = plots.drop(columns=["institute", "season"])
        sheet.to_csv(landing(folder, institute, "trials", season, "plots.csv"), index=False)


def landing(folder: Path, *parts: str) -> Path:
    """A path under `landing/`, with its folders made."""
    path = folder.joinpath("landing", *parts)
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def demo_programme(seed: int = 2022) -> Programme:
    """Five seasons, 2019 to 2023, and the seedlings of 2024."""
    history = simulate_history(
        seed,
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
    return as_recorded(history, seed=seed)


def _slip_labels(plots: pd.DataFrame) -> None:
    """In one replicate of one trial, the entries' names have slipped by seven lines."""
    lines = plots.index[(plots["trial"] == MISLABELLED) & (plots["rep"] == 2) & (plots["check"] == 0)]
    plots.loc[lines, "clone"] = np.roll(plots.loc[lines, "clone"].to_numpy(), 7)


def write_demo(folder: Path) -> None:
    programme = demo_programme()
    write_programme(folder, programme)
    programme.truth[["hcn", "dry_matter", "root_yield"]].to_csv(folder / TRUTH)
    settings = [part.write(folder, programme) for part in declared_in("breedhouse_orchestration.demo", DemoPart)]
    (folder / "breedhouse.toml").write_text("".join([MARK, NOTICE, TRAITS, VALIDATION, *settings]), encoding="utf-8")


def accuracies(site: Site, warehouse: Published) -> list[tuple[str, str, str]]:
    """Per trait, the correlation with the truth among clones with plots and among those without."""
    truth = pd.read_csv(site.root / TRUTH).melt("clone", var_name="trait", value_name="truth")
    query = "SELECT trait, clone, breeding_value, n_plots > 0 AS is_phenotyped FROM merit WHERE is_recommended"
    both = pd.DataFrame(warehouse.records(query)).merge(truth)
    r = both.groupby(["trait", "is_phenotyped"]).apply(lambda rows: rows["breeding_value"].corr(rows["truth"]))
    return [(trait, f"r = {r[trait, True]:.2f}", f"r = {r[trait, False]:.2f}") for trait in both["trait"].unique()]
