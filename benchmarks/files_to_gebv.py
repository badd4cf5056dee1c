"""Files to `gebv` at the size of Torres, against NumPy's floor. Run: python -m benchmarks.files_to_gebv"""

import tempfile
from pathlib import Path

import numpy as np

from benchmarks.harness import BREEDHOUSE, Cost, best_of, measure, show, torres_sized
from breedhouse.simulate.programme import Programme, simulate_programme
from breedhouse_orchestration.demo.site import write_programme

GBLUP_ONLY = '[model]\nkinds = ["gblup"]\n'


def floor(programme: Programme) -> float:
    """MM′ and eigh for each institute and for both."""
    panels = [np.nan_to_num(genotypes.dosages(), nan=1.0) for genotypes in programme.genotypes.values()]
    centred = [np.ascontiguousarray(m - m.mean(axis=0)) for m in [*panels, np.vstack(panels)]]
    return best_of(3, lambda: [np.linalg.eigh(m @ m.T) for m in centred])


def to_gebv(programme: Programme, folder: Path) -> Cost:
    write_programme(folder, programme)
    (folder / "breedhouse.toml").write_text(GBLUP_ONLY)
    return measure([*BREEDHOUSE, "refresh", "--site", folder, "--select", "gebv"])


def warm_up(folder: Path) -> None:
    """Compiled code is cached on first use, once per installation."""
    to_gebv(simulate_programme(seed=0, n_clones=40, n_phenotyped=40, n_markers=200, seasons=["2020"]), folder)


def main() -> None:
    programme = torres_sized()
    least = floor(programme)
    with tempfile.TemporaryDirectory() as scratch:
        warm_up(Path(scratch, "warm"))
        site = Path(scratch, "site")
        first = to_gebv(programme, site)
        rest = measure([*BREEDHOUSE, "refresh", "--site", site])
        idle = min(measure([*BREEDHOUSE, "refresh", "--site", site]).seconds for _ in range(3))
        query = [*BREEDHOUSE, "sql", "--site", site, "select * from gebv order by rank limit 10"]
        sql = min(measure(query).seconds for _ in range(5))
    print(first.output)
    ratio = first.seconds / least
    show(
        [
            (f"floor ({len(programme.plots):,} plots, 3 traits, 3 % gaps)", f"{least:.1f} s", "", None),
            ("files to gebv", f"{first.seconds:.1f} s = {ratio:.1f} × floor", "≤ 10 ×", ratio <= 10),
            ("its peak memory", f"{first.gib:.2f} GiB", "≤ 1.5 GiB", first.gib <= 1.5),
            ("every other table and the report", f"{rest.seconds:.0f} s, {rest.gib:.2f} GiB", "", None),
            ("refresh with nothing new", f"{idle:.2f} s", "< floor", idle < least),
            ("breedhouse sql", f"{sql:.2f} s", "about 0.5 s", sql < 0.65),
        ]
    )


if __name__ == "__main__":
    main()
