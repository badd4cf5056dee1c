"""A plate of seedlings to try `breedhouse score` on. It lies beside `landing/`, so no refresh reads it."""

from pathlib import Path

from breedhouse.formats.genotypes.vcf_writer import write_vcf
from breedhouse.simulate.programme import Programme
from breedhouse.simulate.seedlings import simulate_seedlings
from breedhouse_orchestration.demo.site import DemoPart

FILE = "seedlings.vcf.gz"


def _write(folder: Path, programme: Programme) -> str:
    coast = programme.genotypes["coast"]
    is_sweet = programme.truth.loc[coast.clones, "hcn"].to_numpy() < 0
    write_vcf(folder / FILE, simulate_seedlings(coast.take(clones=is_sweet), n_families=4, family_size=6))
    return ""


SEEDLINGS = DemoPart(_write)
