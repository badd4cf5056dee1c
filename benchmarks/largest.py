"""A large programme from files to the report: 23,000 clones, 61,000 SNPs and 500,000 plots. It takes over an hour.

python -m benchmarks.largest FOLDER

The site stays in FOLDER, which needs 40 GB.
"""

import sys
from pathlib import Path

from benchmarks.files_to_gebv import GBLUP_ONLY
from benchmarks.harness import BREEDHOUSE, Row, measure, show
from breedhouse.simulate.programme import simulate_programme
from breedhouse_orchestration.demo.germplasm import GERMPLASM
from breedhouse_orchestration.demo.selection import SELECTION
from breedhouse_orchestration.demo.site import TRAITS, TRUTH, accuracies, write_programme
from breedhouse_resources.site import Site
from breedhouse_warehouse.published import open_published


def write_site(folder: Path) -> str:
    """Two institutes with 2,000 clones each in 2,500 trials of 100 entries and two replicates. Returns the settings."""
    programme = simulate_programme(
        seed=7,
        n_clones=11_500,
        n_phenotyped=2000,
        n_markers=61_000,
        n_chromosomes=18,
        seasons=[str(year) for year in range(2012, 2022)],
        n_locations=125,
        share_in_trial=0.0486,
    )
    write_programme(folder, programme)
    programme.truth.to_csv(folder / TRUTH)
    return TRAITS + GERMPLASM.write(folder, programme) + SELECTION.write(folder, programme)


def main() -> None:
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True)
    settings, rows = write_site(folder), list[Row]()
    for work, more, select in (
        ("files to gebv, gblup alone", GBLUP_ONLY, ["--select", "gebv"]),
        ("then every kind, table and page", "", []),
    ):
        (folder / "breedhouse.toml").write_text(settings + more)
        cost = measure([*BREEDHOUSE, "refresh", "--site", folder, *select], aloud=True)
        rows.append((work, f"{cost.seconds / 60:.1f} min, {cost.gib:.1f} GiB", "≤ 12 GiB", cost.gib <= 12))
    site = Site.at(folder)
    with open_published(site.warehouse) as warehouse:
        for trait, *found in accuracies(site, warehouse):
            rows.append((f"{trait} against the truth, with and without plots", ", ".join(found), "", None))
    sizes = (f"{path.stat().st_size / 1e6:,.0f} MB" for path in (site.warehouse, site.report))
    show([*rows, ("the warehouse and the report", ", ".join(sizes), "", None)])


if __name__ == "__main__":
    main()
