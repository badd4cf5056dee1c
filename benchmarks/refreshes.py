"""Whole refreshes, beside the last release.

python -m benchmarks.refreshes [--released] [--data FOLDER] WORK...

torres      files to `gebv` at the size of Torres, against NumPy's floor; also with one trait, and before any compiling
demo        `breedhouse demo`
real        the cassava of Embrapa and IITA; then one more season, and an edited index
raw         IITA's and NRCRI's files as they were published, with every trait and no settings
programmes  Wisconsin's potatoes and CIAT's cassava, with no settings
soynam      SoyNAM's files with no settings, against one MM′ and eigh of all its lines

`--data` is the folder that holds `cassava-site/`, `raw/` and `programmes/`.
`--released` also times the release, from git's history.
"""

import argparse
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.harness import BREEDHOUSE, Row, best_of, measure, released_command, show, torres_sized
from benchmarks.publications import watching
from breedhouse.simulate.programme import Programme, simulate_programme
from breedhouse_orchestration.demo.site import write_programme

GBLUP_ONLY = '[model]\nkinds = ["gblup"]\n'
INDEX = "\n[indices.table]\nweights = { root_yield = 2, dry_matter = 1, hcn = -1.5 }\nat_most = { hcn = 5 }\n"
LAST_SEASON = "landing/embrapa/trials/2022"
RAW_FILES = {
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
PROGRAMMES = {
    "potato-wisconsin": {"own/trials": ["pheno1?.csv"], "own/genotypes": ["GS_geno*"], "own/germplasm": ["ped.csv"]},
    "cassava-ciat": {"own/trials": ["phenotype*"], "own/germplasm": ["crossing*"], "own/spectra": ["Data_raw*"]},
}
SOYNAM_FILES = {"soynam/trials": ["data.*"], "soynam/genotypes": ["gen.*"]}
SOYNAM_SHAPE = (5180, 4312)
Measured = Iterator[tuple[str, str]]


def floor(programme: Programme) -> float:
    """MM′ and eigh for each institute and for both."""
    panels = [np.nan_to_num(genotypes.dosages(), nan=1.0) for genotypes in programme.genotypes.values()]
    centred = [np.ascontiguousarray(m - m.mean(axis=0)) for m in [*panels, np.vstack(panels)]]
    return best_of(3, lambda: [np.linalg.eigh(m @ m.T) for m in centred])


def to_gebv(command: list[str], programme: Programme, site: Path) -> list[str | Path]:
    """Lands a programme, and gives the command that takes it to `gebv`."""
    write_programme(site, programme)
    (site / "breedhouse.toml").write_text(GBLUP_ONLY)
    return [*command, "refresh", "--site", site, "--select", "gebv"]


def warm_up(command: list[str], site: Path) -> None:
    """Compiled code is cached on first use, once per installation."""
    small = simulate_programme(seed=0, n_clones=40, n_phenotyped=40, n_markers=200, seasons=["2020"])
    measure(to_gebv(command, small, site))


def torres(command: list[str], site: Path, data: Path) -> Measured:
    programme = torres_sized()
    least = floor(programme)
    one_trait = torres_sized(missing=0)
    one_trait = replace(one_trait, plots=one_trait.plots.drop(columns=["hcn", "dry_matter"]))
    uncompiled = ["env", f"NUMBA_CACHE_DIR={site / 'compiled'}", *command]
    works = {
        "files to gebv": to_gebv(command, programme, site / "whole"),
        "one trait without gaps": to_gebv(command, one_trait, site / "one"),
        "one trait, first after an install": to_gebv(uncompiled, one_trait, site / "first"),
    }
    for work, refresh in works.items():
        cost = measure(refresh, aloud=True)
        yield work, f"{cost.seconds:.1f} s = {cost.seconds / least:.1f} × {least:.2f} s, {cost.gib:.1f} GiB"
    yield "again, with nothing new", f"{min(measure(works['files to gebv']).seconds for _ in range(3)):.2f} s"


def demo(command: list[str], site: Path, data: Path) -> Measured:
    yield "the demo", f"{measure([*command, 'demo', site], aloud=True).seconds:.0f} s"


def real(command: list[str], site: Path, data: Path) -> Measured:
    source = data / "cassava-site"
    for folder in (site, later := site.with_name(site.name + "-later")):
        _copy(source, folder)
        with (folder / "breedhouse.toml").open("a") as settings:
            settings.write(INDEX)
    with watching(site) as published:
        cost = measure([*command, "refresh", "--site", site], aloud=True)
    yield "real site, until merit and the crosses", published.until("merit", "crosses")
    yield "real site, everything", f"{cost.seconds:.0f} s, {cost.gib:.1f} GiB"

    shutil.rmtree(later / LAST_SEASON)
    to_decisions = [*command, "refresh", "--site", later, "--select", "crosses", "--select", "advancement"]
    measure(to_decisions)
    _copy(source / LAST_SEASON, later / LAST_SEASON)
    yield "one more season, to the decisions", f"{measure(to_decisions, aloud=True).seconds:.1f} s"
    settings_file = later / "breedhouse.toml"
    settings_file.write_text(settings_file.read_text().replace("root_yield = 2", "root_yield = 3"))
    yield "an edited index, to the decisions", f"{measure(to_decisions, aloud=True).seconds:.1f} s"


def raw(command: list[str], site: Path, data: Path) -> Measured:
    _land(data / "raw", RAW_FILES, site)
    cost = measure([*command, "refresh", "--site", site], aloud=True)
    yield "raw files, everything", f"{cost.seconds:.0f} s, {cost.gib:.1f} GiB"


def programmes(command: list[str], site: Path, data: Path) -> Measured:
    for name, files in PROGRAMMES.items():
        _land(data / "programmes" / name, files, site / name)
        cost = measure([*command, "refresh", "--site", site / name], aloud=True)
        yield f"{name}, everything", f"{cost.seconds:.0f} s, {cost.gib:.1f} GiB"


def soynam(command: list[str], site: Path, data: Path) -> Measured:
    _land(data / "programmes/soynam", SOYNAM_FILES, site)
    m = np.random.default_rng(0).normal(size=SOYNAM_SHAPE)
    least = best_of(1, lambda: np.linalg.eigh(m @ m.T))
    cost = measure([*command, "refresh", "--site", site], aloud=True)
    yield "SoyNAM, everything", f"{cost.seconds:.0f} s = {cost.seconds / least:.0f} × {least:.1f} s, {cost.gib:.1f} GiB"


def _land(source: Path, files: dict[str, list[str]], site: Path) -> None:
    for folder, patterns in files.items():
        (site / "landing" / folder).mkdir(parents=True)
        for path in (path for pattern in patterns for path in source.glob(pattern)):
            shutil.copyfile(path, site / "landing" / folder / path.name)


def _copy(source: Path, target: Path) -> None:
    """Without permissions: the source may be read-only."""
    for path in filter(Path.is_file, source.rglob("*")):
        copy = target / path.relative_to(source)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, copy)


def main() -> None:
    works = {work.__name__: work for work in (torres, demo, real, raw, programmes, soynam)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("works", nargs="+", choices=works)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--released", action="store_true")
    parser.add_argument("--keep", type=Path, help="A new folder for the sites.")
    arguments = parser.parse_args()
    rows: list[Row] = []
    with tempfile.TemporaryDirectory() as scratch:
        folder = (arguments.keep or Path(scratch)).absolute()
        commands = {"now": BREEDHOUSE} | ({"released": released_command()} if arguments.released else {})
        for version, command in commands.items():
            warm_up(command, folder / f"warm-{version}")
        for name in arguments.works:
            for version, command in commands.items():
                for work, measured in works[name](command, folder / f"{name}-{version}", arguments.data):
                    rows.append((f"{work} ({version})", measured, "", None))
    show(rows)


if __name__ == "__main__":
    main()
