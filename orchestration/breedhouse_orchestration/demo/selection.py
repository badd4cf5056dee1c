"""The demo's selection index, its list of the clones in the field, and what is known of their flowering."""

from pathlib import Path

import numpy as np
import pandas as pd

from breedhouse.simulate.programme import Programme
from breedhouse_orchestration.demo.site import DemoPart, landing

SETTINGS = """
[indices.table_cassava]
weights = { root_yield = 2, dry_matter = 1, hcn = -1.5 }
at_most = { hcn = 5 }
min_reliability = 0.2
in_field = "in_field.csv"
"""


def _write(folder: Path, programme: Programme) -> str:
    rng = np.random.default_rng(0)
    for institute, clones in programme.clones.groupby("institute"):
        growing = clones[["clone"]].sample(frac=0.9, random_state=0).sort_index()
        growing.to_csv(landing(folder, institute, "germplasm", "in_field.csv"), index=False)
        _flowering(rng, growing).to_csv(landing(folder, institute, "germplasm", "flowering.csv"), index=False)
    return SETTINGS


def _flowering(rng: np.random.Generator, clones: pd.DataFrame) -> pd.DataFrame:
    """Times are weeks after planting."""
    start = rng.integers(18, 32, len(clones))
    return clones.assign(
        flowers=rng.choice(["yes", "no"], len(clones), p=[0.95, 0.05]),
        sex=rng.choice(["both", "female"], len(clones), p=[0.85, 0.15]),
        flowering_start=start,
        flowering_end=start + rng.integers(6, 16, len(clones)),
    )


SELECTION = DemoPart(_write)
