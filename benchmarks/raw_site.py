"""IITA's and NRCRI's files as they were published, with every trait and no settings.

python -m benchmarks.raw_site DATA FOLDER [--command PATH]... [--land-only]

DATA is the folder that holds `raw/`. Each `--command` is another installation's `breedhouse`, timed on its own copy.
"""

import argparse
import shutil
from pathlib import Path

from benchmarks.harness import BREEDHOUSE, Row, measure, show

FILES = {
    "iita/trials": ["iita/combined_trial.csv", "breedbase-iita/phenotype.csv"],
    "iita/genotypes": ["iita/snpsMarkerData.dosage.tsv.gz"],
    "iita/germplasm": ["iita/pedigreData.csv", "breedbase-iita/pedigree.txt"],
    "nrcri/trials": ["nrcri/NRCRI_CleanedTrialData_2021May03.csv.gz"],
    "nrcri/genotypes": [
        "nrcri/DCas20_5440_WA_REFimputedAndFiltered.vcf.gz",
        *(f"nrcri/DCas20_5510_WA_REFimputedAndFiltered.{ending}" for ending in ("bed", "bim", "fam")),
    ],
}
"""By folder of `landing/`, the files of `raw/`."""


def land(data: Path, site: Path) -> None:
    for folder, names in FILES.items():
        target = site / "landing" / folder
        target.mkdir(parents=True)
        for name in names:
            shutil.copyfile(data / "raw" / name, target / Path(name).name)
    (site / "breedhouse.toml").touch()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--command", action="append", default=[])
    parser.add_argument("--land-only", action="store_true")
    arguments = parser.parse_args()
    if arguments.land_only:
        land(arguments.data, arguments.folder)
        return
    commands = {"this checkout": BREEDHOUSE} | {path: [path] for path in arguments.command}
    rows: list[Row] = []
    for number, (name, command) in enumerate(commands.items()):
        site = arguments.folder / str(number)
        land(arguments.data, site)
        cost = measure([*command, "refresh", "--site", site], aloud=True)
        rows.append((f"everything, {name}", f"{cost.seconds:.0f} s, {cost.gib:.1f} GiB", "3 min", cost.seconds <= 180))
    show(rows)


if __name__ == "__main__":
    main()
