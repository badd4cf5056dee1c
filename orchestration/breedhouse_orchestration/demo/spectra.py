"""The demo's scans from two instruments, and the cooking times of some of the scanned plots."""

from pathlib import Path

import numpy as np
import pandas as pd

from breedhouse.simulate.programme import Programme
from breedhouse.simulate.spectra import cooking_times, simulate_hardness, simulate_roots, simulate_scans
from breedhouse_orchestration.demo.site import DemoPart, landing

SETTINGS = """
[traits.cooking_time]
unit = "minutes"

[nirs]
targets = ["dry_matter"]
# A short search, to keep the demo quick. Remove these two lines for the full one.
pretreatments = ["none", "msc", "sg1_detrend"]
repeats = 1
"""
WAVELENGTHS = np.arange(350, 2501, 10)
WAVENUMBERS = np.arange(10_000, 3999, -40)


def _write(folder: Path, programme: Programme) -> str:
    rng = np.random.default_rng(5)
    institute = "highland"
    plots = programme.plots[programme.plots["institute"] == institute]
    plots = plots[plots["trial"].str.endswith(("CET", "PYT"))]
    earlier, latest = plots["season"].unique()[-2:]
    plots = plots[plots["season"].isin([earlier, latest])].reset_index(drop=True)
    hardness = simulate_hardness(rng, plots["clone"])
    usual = plots.groupby("trial")["dry_matter"].transform("median")
    dry_matter = plots["dry_matter"].mask(plots["dry_matter"] > 2 * usual, usual)  # A typing error is in no root.
    roots = simulate_roots(rng, plots, hardness, dry_matter.to_numpy())
    cooked = plots.assign(cooking_time=cooking_times(hardness))[plots["trial"] != plots["trial"].iloc[-1]]
    for season, own in cooked.groupby("season"):
        sheet = own[["trial", "rep", "plot", "clone", "cooking_time"]]
        sheet.to_csv(landing(folder, institute, "trials", season, "cooking.csv"), index=False)

    def scan(season: str, instrument: str, headers: np.ndarray, nm: np.ndarray, noise: float) -> None:
        rows = np.repeat(plots.index[plots["season"] == season], 2)
        spectra = pd.DataFrame(simulate_scans(rng, roots[rows], nm, noise=noise), rows, headers)
        spectra.iloc[7] = spectra.iloc[7].to_numpy()[::-1]  # A scan that went wrong, to be flagged.
        sheet = pd.concat([plots.loc[rows, ["trial", "plot"]].assign(instrument=instrument), spectra.round(4)], axis=1)
        sheet.to_csv(landing(folder, institute, "spectra", season, f"{instrument}.csv"), index=False)

    scan(earlier, "portable", WAVELENGTHS, WAVELENGTHS, 0.012)
    scan(latest, "portable", WAVELENGTHS, WAVELENGTHS, 0.012)
    scan(earlier, "benchtop", WAVENUMBERS, 1e7 / WAVENUMBERS, 0.002)
    return SETTINGS


SPECTRA = DemoPart(_write)
