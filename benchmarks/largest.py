"""A large programme from files to the report: 23,000 clones, 61,000 SNPs, and 500,000 plots of 20,000 clones.

python -m benchmarks.largest FOLDER

The site stays in FOLDER, which needs 10 GB. Files that are there already are used.
"""

import sys
from pathlib import Path

import numpy as np

from benchmarks.harness import BREEDHOUSE, Row, best_of, measure, show
from benchmarks.publications import watching
from breedhouse.simulate.programme import simulate_programme
from breedhouse_orchestration.demo.accuracy import accuracies
from breedhouse_orchestration.demo.germplasm import GERMPLASM
from breedhouse_orchestration.demo.selection import SELECTION
from breedhouse_orchestration.demo.site import TRAITS, TRUTH, write_programme
from breedhouse_resources.site import Site
from breedhouse_warehouse.published import open_published


def write_site(folder: Path) -> None:
    """Two institutes with 10,000 clones each in 2,500 trials of 100 entries and two replicates."""
    programme = simulate_programme(
        seed=7,
        n_clones=11_500,
        n_phenotyped=10_000,
        n_markers=61_000,
        n_chromosomes=18,
        seasons=[str(year) for year in range(2012, 2022)],
        n_locations=125,
        share_in_trial=0.0097,
    )
    write_programme(folder, programme)
    programme.truth.to_csv(folder / TRUTH)
    settings = TRAITS + GERMPLASM.write(folder, programme) + SELECTION.write(folder, programme)
    (folder / "breedhouse.toml").write_text(settings)


def floor() -> float:
    """One MM′ of all clones, in single precision."""
    m = np.random.default_rng(0).random((23_000, 61_000), np.float32)
    return best_of(1, lambda: m @ m.T)


def main() -> None:
    folder = Path(sys.argv[1])
    if not folder.exists():
        folder.mkdir(parents=True)
        write_site(folder)
    least = floor()
    with watching(folder) as published:
        cost = measure([*BREEDHOUSE, "refresh", "--site", folder], aloud=True)
    times = cost.seconds / least
    rows: list[Row] = [
        ("until merit is published", published.until("merit"), "", None),
        ("until the crosses are", published.until("crosses"), "", None),
        ("everything", f"{cost.seconds:.0f} s = {times:.1f} × {least:.0f} s", "≤ 10 ×", times <= 10),
        ("memory", f"{cost.gib:.1f} GiB", "≤ 12 GiB", cost.gib <= 12),
    ]
    site = Site.at(folder)
    with open_published(site.warehouse) as warehouse:
        for trait, *found in accuracies(site, warehouse):
            rows.append((f"{trait} against the truth, with and without plots", ", ".join(found), "", None))
    sizes = (f"{path.stat().st_size / 1e6:,.0f} MB" for path in (site.warehouse, site.report))
    on_disk = sum(path.lstat().st_size for path in folder.rglob("*"))
    rows.append(("the warehouse and the report", ", ".join(sizes), "", None))
    show([*rows, ("the site on disk, with its files", f"{on_disk / 1e9:.1f} GB", "", None)])


if __name__ == "__main__":
    main()
