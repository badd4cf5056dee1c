"""The demo's genetic map, and its settings for population structure."""

from pathlib import Path

from breedhouse.simulate.population import CHROMOSOME_BP, MORGANS
from breedhouse.simulate.programme import Programme
from breedhouse_orchestration.demo.site import DemoPart

SETTINGS = """
[groups]
columns = ["country", "region", "cohort"]

# The panels are mostly families, and each family would get a cluster and an ancestral component of its own.
[clusters]
k = 4
max_k = 10

[ancestry]
max_k = 6
choose_by = "delta_k"
"""


def _write(folder: Path, programme: Programme) -> str:
    mapped = programme.genome.markers[::2]
    places = mapped[["marker"]].assign(linkage_group=mapped["chrom"], cM=mapped["pos"] * 100 * MORGANS / CHROMOSOME_BP)
    (folder / "reference").mkdir(exist_ok=True)
    places.to_csv(folder / "reference" / "genetic_map.csv", index=False, float_format="%.2f")
    return SETTINGS


DIVERSITY = DemoPart(_write)
