"""Files to `gebv` at ten times the size of Torres, then a new season and new seedlings.

python -m benchmarks.scale
"""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.harness import BREEDHOUSE, Row, measure, show, torres_sized
from benchmarks.refreshes import to_gebv, warm_up
from breedhouse.formats.genotypes.vcf_writer import write_vcf
from breedhouse_orchestration.demo.site import landing

N_SEEDLINGS = 1000


def main() -> None:
    programme = torres_sized(n_clones=18200, n_phenotyped=4000)
    with tempfile.TemporaryDirectory() as scratch:
        warm_up(BREEDHOUSE, Path(scratch, "warm"))
        site = Path(scratch, "site")
        base = measure(to_gebv(BREEDHOUSE, torres_sized(), Path(scratch, "torres")))
        cost = measure(to_gebv(BREEDHOUSE, programme, site))
        print(cost.output)
        ratio = cost.seconds / base.seconds
        rows: list[Row] = [
            ("1,820 × 14,900", f"{base.seconds:.0f} s", "", None),
            ("18,200 × 14,900", f"{cost.seconds:.0f} s = {ratio:.1f} ×", "≤ 12 ×", ratio <= 12),
            ("its peak memory", f"{cost.gib:.1f} GiB", "≤ 4 GiB", cost.gib <= 4),
        ]

        def refresh(work: str) -> None:
            update = measure([*BREEDHOUSE, "refresh", "--site", site, "--select", "gebv"], aloud=True)
            rows.append((work, f"{update.seconds:.0f} s, {update.gib:.1f} GiB", "", None))

        season = programme.plots.query("institute == 'coast' and season == '2021'")
        sheet = landing(site, "coast", "trials", "2022", "plots.csv")
        season.drop(columns=["institute", "season"]).to_csv(sheet, index=False)
        refresh("one institute's new season")
        batch = programme.genotypes["coast"].take(clones=-1 - np.arange(N_SEEDLINGS))
        write_vcf(landing(site, "coast", "genotypes", "new.vcf.gz"), replace(batch, clones="NEW-" + batch.clones))
        refresh(f"its {N_SEEDLINGS:,} new seedlings")
    show(rows)


if __name__ == "__main__":
    main()
