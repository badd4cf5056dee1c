"""F_ST, ancestry and the whole default set at 1,820 × 14,900, and a panel shaped like Hu's.

    python -m benchmarks.diversity [fst] [ancestry] [panel] [hu] [--fastmixture PROGRAM]

The peers are vcftools, scikit-allel and fastmixture (`pip install fastmixture`, in an environment of its own).
"""

import argparse
import shutil
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import BREEDHOUSE, Row, best_of, measure, show, torres_sized
from breedhouse.diversity.admixture import Admixture, Likelihood
from breedhouse.diversity.comparison import Comparison
from breedhouse.diversity.groups import group_clones
from breedhouse.diversity.options import DiversityOptions, GroupOptions
from breedhouse.diversity.usable import usable_markers
from breedhouse.formats.genotypes.reader import read_genotypes
from breedhouse.formats.genotypes.vcf_writer import write_vcf
from breedhouse.genotypes.matrix import Genotypes, flip, hard_calls
from breedhouse.parallel import cores
from breedhouse.simulate.admixed import simulate_admixed
from breedhouse_orchestration.demo.site import landing
from breedhouse_warehouse.published import open_published

OURS = """
import sys, numpy as np
from bed_reader import open_bed
from benchmarks.admixture import fit_admixture
from breedhouse.genotypes.matrix import Genotypes
fit = fit_admixture(Genotypes.from_dosages(open_bed(sys.argv[1] + ".bed").read()), int(sys.argv[2]))
np.savetxt(sys.argv[1] + ".ours.Q", fit.proportions)
np.savetxt(sys.argv[1] + ".ours.P", fit.frequencies)
"""


def pooled() -> tuple[Genotypes, pd.DataFrame]:
    """Both simulated institutes as one panel, and its passport."""
    programme = torres_sized()
    first, second = programme.genotypes.values()
    flip(second.calls, (first.markers["ref"] != second.markers["ref"]).to_numpy())
    both = replace(
        first, clones=programme.clones["clone"].to_numpy(object), calls=np.hstack([first.calls, second.calls])
    )
    return both, programme.clones[["clone", "country", "region", "latitude", "longitude"]]


def fst(folder: Path, arguments: argparse.Namespace) -> Iterator[Row]:
    import allel

    panel, passport = pooled()
    labels = passport.set_index("clone")["country"]
    found = {}

    def ours(genotypes: Genotypes) -> None:
        genotypes = usable_markers(genotypes, DiversityOptions(), common=False)
        comparison = Comparison(genotypes, DiversityOptions(), GroupOptions())
        grouping = group_clones("country", labels, genotypes.clones, GroupOptions())
        found["ours"] = comparison.differentiation(comparison.counts(grouping)).overall["fst"]

    calls = np.array([[0, 0], [0, 1], [1, 1], [-1, -1]], np.int8)[hard_calls(panel.calls)]
    members = [np.flatnonzero(labels == name) for name in labels.unique()]

    def scikit_allel() -> None:
        a, b, c = allel.weir_cockerham_fst(calls, members)
        found["allel"] = np.nansum(a) / np.nansum(a + b + c)

    own, peer = best_of(5, lambda: ours(panel)), best_of(3, scikit_allel)
    yield (
        "F_ST in memory, against scikit-allel",
        f"{peer / own:.1f} × ({own:.3f} s, {peer:.2f} s)",
        "≥ 5 ×",
        peer >= 5 * own,
    )
    gap = abs(found["ours"] - found["allel"])
    yield "  difference", f"{gap:.0e}", "≤ 1e-4", gap <= 1e-4
    if shutil.which("vcftools"):
        write_vcf(vcf := folder / "panel.vcf", panel)
        command = ["vcftools", "--vcf", str(vcf), "--out", str(folder / "out")]
        for number, positions in enumerate(members):
            (listing := folder / f"group{number}").write_text("\n".join(panel.clones[positions]))
            command += ["--weir-fst-pop", str(listing)]
        own, peer = best_of(3, lambda: ours(read_genotypes(vcf)[0])), measure(command).seconds
        yield (
            "F_ST from a VCF, against vcftools",
            f"{peer / own:.1f} × ({own:.2f} s, {peer:.1f} s)",
            "≥ 5 ×",
            peer >= 5 * own,
        )


def ancestry(folder: Path, arguments: argparse.Namespace) -> Iterator[Row]:
    """Each side is a process of its own, from a PLINK file to files of results. One function scores both."""
    from bed_reader import to_bed

    if not (program := shutil.which(arguments.fastmixture)):
        yield "ancestry", "fastmixture is not installed", "", None
        return
    panel, prefix, k = pooled()[0], folder / "panel", str(arguments.k)
    to_bed(prefix.with_suffix(".bed"), panel.dosages())
    likelihood = Likelihood(panel)

    def score(stem: str) -> float:
        q, f = (np.loadtxt(next(folder.glob(f"{stem}*.{suffix}"), "")) for suffix in ("[Qq]", "[Pp]"))
        f, q = np.clip(f, 1e-5, 1 - 1e-5), q / q.sum(axis=1, keepdims=True)
        return max(likelihood.at(Admixture(q, counted)) for counted in (f, 1 - f))  # Either allele may be counted.

    own = min(measure([sys.executable, "-c", OURS, prefix, k]).seconds for _ in range(2))
    peer = measure([program, "--bfile", prefix, "--K", k, "--threads", str(cores()), "--out", folder / "peer"]).seconds
    ahead = (score("panel.ours") - score("peer")) / abs(score("peer"))
    yield (
        f"ancestry at K = {k}, share of fastmixture's time",
        f"{own / peer:.2f} ({own:.1f} s, {peer:.1f} s)",
        "≤ 0.5",
        own <= peer / 2,
    )
    yield "  relative lead in log-likelihood", f"{ahead:+.1e}", "≥ -1e-4", ahead >= -1e-4


def panel(folder: Path, arguments: argparse.Namespace) -> Iterator[Row]:
    seconds, gib = _refresh(folder, *pooled())
    yield "1,820 × 14,900, from the VCF to every table and page", f"{seconds:.0f} s", "≈ 120 s", seconds <= 120
    yield "  peak memory", f"{gib:.2f} GiB", "≤ 2 GiB", gib <= 2


def hu(folder: Path, arguments: argparse.Namespace) -> Iterator[Row]:
    genotypes, truth = simulate_admixed(seed=1, k=4, n_clones=500, n_markers=84_000, missing=0.5)
    countries = np.array(["Senegal", "Niger", "India", "Zimbabwe"])[truth.argmax(axis=1)]
    seconds, gib = _refresh(folder, genotypes, pd.DataFrame({"clone": genotypes.clones, "country": countries}))
    with open_published(folder / "warehouse.duckdb") as warehouse:
        [(k,)] = warehouse.query("SELECT k FROM ancestry_fits WHERE is_chosen")[1]
    yield "500 × 84,000, half missing, no positions", f"{seconds:.0f} s, {gib:.2f} GiB", "", None
    yield "  K chosen", str(k), "4", k == 4


def _refresh(folder: Path, genotypes: Genotypes, passport: pd.DataFrame) -> tuple[float, float]:
    write_vcf(landing(folder, "genebank", "genotypes", "gbs.vcf.gz"), genotypes)
    passport.to_csv(landing(folder, "genebank", "germplasm", "passport.csv"), index=False)
    (folder / "breedhouse.toml").touch()
    cost = measure([*BREEDHOUSE, "refresh", "--site", folder])
    return cost.seconds, cost.gib


def main() -> None:
    parts = {part.__name__: part for part in (fst, ancestry, panel, hu)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--fastmixture", default="fastmixture")
    parser.add_argument("-k", type=int, default=4, help="the simulation has four founding populations")
    arguments, rows = parser.parse_args(), []
    for name in arguments.parts:
        with tempfile.TemporaryDirectory() as folder:
            rows += parts[name](Path(folder), arguments)
    show(rows)


if __name__ == "__main__":
    main()
