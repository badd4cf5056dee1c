"""The demo's selection index, and its list of the clones in the field."""

from pathlib import Path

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
    for institute, clones in programme.clones.groupby("institute"):
        growing = clones[["clone"]].sample(frac=0.9, random_state=0).sort_index()
        growing.to_csv(landing(folder, institute, "germplasm", "in_field.csv"), index=False)
    return SETTINGS


SELECTION = DemoPart(_write)
