"""`breedhouse score` of 1,000 seedlings at 15,000 SNPs, against a site of the size of Torres.

python -m benchmarks.score [DIR]

DIR keeps the site from one run to the next.
"""

import sys
import tempfile
from pathlib import Path

from benchmarks.harness import BREEDHOUSE, Row, measure, show, torres_sized
from breedhouse.formats.genotypes.vcf_writer import write_vcf
from breedhouse.simulate.seedlings import simulate_seedlings
from breedhouse_orchestration.demo.site import TRAITS, write_programme
from breedhouse_warehouse.published import open_published

INDEX = "[indices.table]\nweights = { root_yield = 2, dry_matter = 1, hcn = -1.5 }\n"
QUICK = '[model]\nkinds = ["gblup"]\n[validation]\nschemes = ["kfold"]\nfolds = 2\n'
"""Scoring takes as long with these as with the defaults."""
EVERY_TRAINING = ["--training", "joint", "--training", "coast", "--training", "highland"]


def rows_of(site: Path) -> list[Row]:
    plate = site / "seedlings.vcf.gz"
    if not plate.exists():
        programme = torres_sized()
        write_programme(site, programme)
        (site / "breedhouse.toml").write_text(TRAITS + INDEX + QUICK, encoding="utf-8")
        write_vcf(plate, simulate_seedlings(programme.genotypes["coast"], n_families=40, family_size=25))
    measure([*BREEDHOUSE, "refresh", "--site", site, "--select", "selection_index"])
    rows: list[Row] = []
    for work, options in (("by the recommended training set", []), ("by all three", EVERY_TRAINING)):
        command = [*BREEDHOUSE, "score", str(plate), "--site", str(site), "--format", "csv", *options]
        cost = min((measure(command) for _ in range(3)), key=lambda cost: cost.seconds)
        rows.append((f"score, {work}", f"{cost.seconds:.1f} s, {cost.gib:.1f} GiB", "5 s", cost.seconds < 5))
    with open_published(site / "warehouse.duckdb") as warehouse:
        [(n_fits, size)] = warehouse.query("SELECT count(*), sum(octet_length(content)) FROM merit_fits")[1]
    return [*rows, (f"the {n_fits} stored fits", f"{size / 1e6:.1f} MB", "", None)]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        show(rows_of(Path(sys.argv[1] if sys.argv[1:] else scratch)))
