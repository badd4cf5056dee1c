"""Reading files: a large Breedbase download, and genotypes against bcftools.

python -m benchmarks.formats [trials] [genotypes]
"""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.harness import BREEDHOUSE, best_of, measure, show
from breedhouse.formats.genotypes.reader import read_genotypes
from breedhouse.formats.genotypes.vcf_writer import write_vcf
from breedhouse.genotypes.matrix import Genotypes

Result = tuple[str, str, str, bool | None]
N_PLOTS, N_TRAITS, TRAITS_PER_TRIAL, PLOTS_PER_TRIAL, N_SEASONS = 500_000, 100, 20, 250, 10
N_CLONES, N_MARKERS = 1820, 14_900
DESCRIPTION = (
    "studyYear programDbId programName programDescription studyDbId studyName studyDescription studyDesign plotWidth "
    "plotLength fieldSize fieldTrialIsPlannedToBeGenotyped fieldTrialIsPlannedToCross plantingDate harvestDate "
    "locationDbId locationName germplasmDbId germplasmName germplasmSynonyms observationLevel observationUnitDbId "
    "observationUnitName replicate blockNumber plotNumber rowNumber colNumber entryType plantNumber"
)
READ = (
    "import sys, pathlib; from breedhouse.formats.genotypes.reader import read_genotypes; "
    "read_genotypes(pathlib.Path(sys.argv[1]))"
)


def write_download(path: Path) -> None:
    """As Breedbase writes it: every cell quoted, and each trial with some of the traits."""
    rng = np.random.default_rng(1)
    traits = [f"simulated trait {i} measured|CO_334:{i * 7:07}" for i in range(N_TRAITS)]
    spellings = np.array([f"{i / 100:.2f}" for i in range(5000)], object)
    path.parent.mkdir(parents=True)
    with path.open("w") as out:
        out.write('"Date of Download: 2021-12-05_17:30:58"\n\n"' + '","'.join([*DESCRIPTION.split(), *traits]) + '"\n')
        for trial in range(N_PLOTS // PLOTS_PER_TRIAL):
            year, name = 2010 + trial % N_SEASONS, f"SIM.PYT.{trial}.UB"
            cells = np.full((PLOTS_PER_TRIAL, N_TRAITS), "", object)
            values = rng.integers(len(spellings), size=(PLOTS_PER_TRIAL, TRAITS_PER_TRIAL))
            cells[:, rng.choice(N_TRAITS, TRAITS_PER_TRIAL, replace=False)] = spellings[values]
            about = f"{year}|162|SIM|A simulated breeding programme|{trial}|{name}|A simulated preliminary yield trial"
            about += f"|Alpha|2|4|0.2|no|no|{year}-July-18|{year + 1}-July-22|5|Site {trial % 12}"
            for plot, (clone, own) in enumerate(
                zip(rng.integers(23_000, size=len(cells)), cells.tolist(), strict=True)
            ):
                row = f"{about}|{clone}|SIM-{clone}|OLD{clone}|plot|{trial * 1000 + plot}|{name}_SIM-{clone}_{plot}"
                row += f"|{plot // 125 + 1}|{plot // 10}|{plot}|{plot // 25}|{plot % 25}|test|"
                out.write('"' + '","'.join([*row.split("|"), *own]) + '"\n')


def trials(folder: Path) -> Iterator[Result]:
    write_download(path := folder / "landing" / "sim" / "trials" / "phenotype.csv")
    cost = measure([*BREEDHOUSE, "refresh", "--site", folder, "--select", "observations"])
    stored = measure([*BREEDHOUSE, "sql", "--site", folder, "--format", "csv", "SELECT count(*) FROM observations"])
    assert int(stored.output.split()[-1]) == N_PLOTS * TRAITS_PER_TRIAL
    work = f"{N_PLOTS:,} plots, {N_PLOTS * TRAITS_PER_TRIAL:,} values, {path.stat().st_size >> 20} MiB"
    yield work, f"{cost.seconds:.1f} s, {cost.gib:.1f} GiB", "60 s", cost.seconds <= 60


def genotypes(folder: Path) -> Iterator[Result]:
    """A refresh pays for Python's start and the compiled kernel's loading once, so they are shown apart."""
    rng = np.random.default_rng(1)
    dosages = rng.binomial(2, rng.uniform(0.05, 0.5, N_MARKERS), (N_CLONES, N_MARKERS)).astype(np.float32)
    calls = Genotypes.from_dosages(dosages)
    calls.markers[["chrom", "ref", "alt"]], calls.markers["pos"] = ["1", "A", "G"], np.arange(1, N_MARKERS + 1)
    write_vcf(small := folder / "small.vcf", calls.take(markers=np.arange(2)))
    measure([sys.executable, "-c", READ, small])  # Compiles.
    idle = measure([sys.executable, "-c", READ, small])
    yield "start-up, to read two markers", f"{idle.seconds:.2f} s, {idle.gib * 1024:.0f} MiB", "", None
    for name, with_dosages in (("GT.vcf.gz", False), ("GT+DS.vcf.gz", True)):
        write_vcf(path := folder / name, calls, dosages=with_dosages)
        ours = measure([sys.executable, "-c", READ, path])
        if bcftools := shutil.which("bcftools"):
            theirs = measure([bcftools, "view", "-o", folder / "rewritten.vcf", path])
            reading = best_of(3, partial(read_genotypes, path))
            for work, seconds, goal in (("read", reading, "1"), ("read with start-up", ours.seconds, "")):
                ratio = seconds / theirs.seconds
                measured = f"{seconds:.2f} s / {theirs.seconds:.2f} s = {ratio:.2f}"
                yield f"{name} {work}, against bcftools view", measured, goal, ratio <= 1 if goal else None
        text = calls.calls.size * (9 if with_dosages else 4) >> 20
        extra = f"{(ours.gib - idle.gib) * 1024:.0f} MiB for a matrix of {calls.calls.size >> 20} MiB"
        yield (
            f"{name}, memory above start-up",
            extra,
            f"under the text's {text} MiB",
            (ours.gib - idle.gib) * 1024 < text,
        )


if __name__ == "__main__":
    results: list[Result] = []
    for part in (trials, genotypes):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            with tempfile.TemporaryDirectory() as scratch:
                results += part(Path(scratch))
    show(results)
