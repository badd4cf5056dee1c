"""The potato-like example: tetraploid dosages, a pedigree, and two seasons of trials."""

from pathlib import Path

import numpy as np
import pandas as pd

from breedhouse.genotypes.matrix import Genotypes
from breedhouse.simulate.polyploid import simulate_polyploids
from breedhouse_orchestration.demo.site import NOTICE, TRUTH, landing

MARK = "# The potato-like breedhouse demo. All of its data is simulated.\n"
INSTITUTE = "highland"
SETTINGS = f"""
[institutes.{INSTITUTE}]
ploidy = 4  # A table of dosages does not show it.

[traits.fry_colour]
direction = "lower"

[indices.crisping]
weights = {{ tuber_yield = 2, dry_matter = 1, fry_colour = -1.5 }}
"""
TRAITS = pd.DataFrame(
    [(38, 5, 0.6, 1.2), (21, 1.4, 0, 0.7), (5, 0.8, 0.2, 1)],
    ["tuber_yield", "dry_matter", "fry_colour"],
    ["mean", "sd", "dominance", "error"],
)
"""`sd` is of the additive part; the last two are in that unit."""
N_SEEDLINGS = 70
"""They have DNA and no plots."""


def write_potato(folder: Path) -> None:
    rng = np.random.default_rng(2018)
    population = simulate_polyploids(2018)
    write_dosages(landing(folder, INSTITUTE, "genotypes", "dosages.csv"), population.genotypes, rng)
    population.pedigree.to_csv(landing(folder, INSTITUTE, "germplasm", "pedigree.csv"), index=False)
    truth = pd.concat(
        {trait: population.trait(rng, dominance=own) for trait, own in TRAITS["dominance"].items()}, axis=1
    )
    truth.xs("breeding_value", axis=1, level=1).mul(TRAITS["sd"]).rename_axis("clone").to_csv(folder / TRUTH)
    grown = truth.xs("clone_value", axis=1, level=1).drop(rng.choice(population.pedigree["clone"], N_SEEDLINGS, False))
    for season in ("2023", "2024"):
        trial(grown, season, rng).to_csv(landing(folder, INSTITUTE, "trials", season, "plots.csv"), index=False)
    (folder / "breedhouse.toml").write_text(MARK + SETTINGS + NOTICE, encoding="utf-8")


def write_dosages(path: Path, genotypes: Genotypes, rng: np.random.Generator) -> None:
    """A row per marker, with a few calls missing."""
    dosages = pd.DataFrame(genotypes.dosages().T, columns=genotypes.clones).astype("Int8")
    dosages = dosages.mask(rng.random(dosages.shape) < 0.02)
    genotypes.markers.join(dosages).to_csv(path, index=False, na_rep="NA")


def trial(values: pd.DataFrame, season: str, rng: np.random.Generator) -> pd.DataFrame:
    """Two complete blocks."""
    in_season = values + rng.normal(0, 0.4, values.shape) + rng.normal(0, 0.7, values.shape[1])
    reps = {rep: in_season.sample(frac=1, random_state=rng) + rng.normal(0, 0.3, values.shape[1]) for rep in (1, 2)}
    plots = pd.concat(reps, names=["rep", "clone"])
    plots += rng.normal(size=plots.shape) * TRAITS["error"].to_numpy()
    plots = (TRAITS["mean"] + TRAITS["sd"] * plots).round(1).reset_index()
    return plots.assign(trial=f"{season}-yield", plot=np.arange(len(plots)) + 1)
