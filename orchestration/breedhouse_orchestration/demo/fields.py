"""The demo's checks, and a patch of good soil in each institute's latest preliminary trial."""

from pathlib import Path

import numpy as np
import pandas as pd

from breedhouse.simulate.programme import Programme
from breedhouse.simulate.recurrent import TRAITS
from breedhouse_orchestration.demo.site import DemoPart, checks_setting, landing


def _write(folder: Path, programme: Programme) -> str:
    rng = np.random.default_rng(0)
    for institute, season in programme.plots.groupby("institute")["season"].max().items():
        path = landing(folder, institute, "trials", season, "plots.csv")
        sheet = pd.read_csv(path, dtype=str)
        for _, plots in sheet[sheet["trial"].str.endswith("PYT")].groupby("rep"):
            grown = plots["root_yield"].astype(float)
            expected = TRAITS["root_yield"].mean + plots["clone"].map(programme.truth["root_yield"])
            luck = grown / grown.median() - expected / expected.median()
            sheet.loc[luck.sort_values(kind="stable").index, ["row", "col"]] = _poorest_first(rng, plots)
        sheet.to_csv(path, index=False)
    return f"\n[gain]\nchecks = {checks_setting(programme)}\n"


def _poorest_first(rng: np.random.Generator, plots: pd.DataFrame) -> np.ndarray:
    """The plots' places. The lucky plots are then moved to the good ones, so no value changes."""
    row, col = plots["row"].astype(int), plots["col"].astype(int)
    soil = np.cos(np.hypot(row - 2, col - 4) / 2.5) + rng.normal(0, 0.3, len(plots))
    return plots.loc[soil.sort_values().index, ["row", "col"]].to_numpy()


FIELDS = DemoPart(_write)
