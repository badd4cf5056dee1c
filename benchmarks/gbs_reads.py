"""Reads to tag counts against `zcat`, and the memory that it takes.

    python -m benchmarks.gbs_reads [--millions 2 20] [--keep FOLDER]

The lane is like one of Hu et al. 2015: 384 wells and 100-base reads. With 100,000 loci, most reads are the first of
their tag in their well, which is the hardest case for memory.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import best_of, measure, show

PAPER_MILLIONS = 425
SMALL_MIB = 64


def make_site(folder: Path, millions: float) -> None:
    from breedhouse.simulate.reads import simulate_barcodes, simulate_collection, simulate_reads
    from breedhouse_orchestration.demo.millet import lay_plate, write_key, write_lane

    rng = np.random.default_rng(0)
    collection = simulate_collection(n_each=128, n_snps=50_000, n_fixed=45_000, n_paralogues=1000)
    wells = lay_plate(collection, np.arange(383), simulate_barcodes(rng, 384), 1, rng)
    write_lane(folder, 1, simulate_reads(collection, wells, depth=0.9 * millions * 1e6 / (383 * len(collection.loci))))
    write_key(folder, wells)


def count(folder: Path, memory_mib: int) -> None:
    """What the asset does with a lane, short of storing the counts."""
    from breedhouse.formats.sequences.fastq import read_fastq
    from breedhouse.gbs.count import count_tags
    from breedhouse.gbs.options import GbsOptions
    from breedhouse_warehouse.spill import DuckSpill

    [lane], [key] = folder.rglob("*.gz"), folder.rglob("key.txt")
    barcodes = list(pd.read_csv(key, sep="\t")["Barcode"])
    list(count_tags([next(read_fastq(lane, size=1 << 16))], barcodes).buckets)  # Loads the compiled code.
    started = time.perf_counter()
    counted = count_tags(read_fastq(lane), barcodes, GbsOptions(memory_mib=memory_mib), spill=DuckSpill(folder))
    entries = sum(len(bucket.reads) for bucket in counted.buckets)
    print(json.dumps([time.perf_counter() - started, counted.n_reads, entries, counted.n_spills]))


def refresh(folder: Path) -> None:
    """The steps from the landed file to stored SNPs, on a warehouse of their own."""
    from breedhouse_orchestration.refresh import refresh as run
    from breedhouse_resources.site import Site

    with tempfile.TemporaryDirectory(dir=folder) as site:
        Path(site, "landing").symlink_to(folder.resolve() / "landing")
        done = []
        run(Site.at(site), None, select=["gbs_markers"], progress=done.append)
    print(json.dumps({entry.step: entry.seconds for entry in done}))


def in_child(call: str) -> tuple[list | dict, float]:
    cost = measure([sys.executable, "-c", f"from benchmarks.gbs_reads import *; {call}"])
    return json.loads(cost.output), cost.gib


def compare(folder: Path, millions: float) -> list[tuple[str, str, str, bool | None]]:
    if not any(folder.rglob("key.txt")):
        make_site(folder, millions)
    [lane], at = folder.rglob("*.gz"), f"Path({str(folder)!r})"
    zcat = best_of(1 + (millions < 5), lambda: subprocess.run(["zcat", lane], stdout=subprocess.DEVNULL, check=True))
    rows = [(f"{millions:g} million reads: zcat", f"{zcat:.1f} s", "", None)]
    for mib in (1024, SMALL_MIB):
        (seconds, n_reads, entries, spills), gib = in_child(f"count({at}, {mib})")
        work = f"  to {entries / 1e6:.1f} million counts in {mib} MiB, {spills} spills"
        rows.append(
            (work, f"{seconds:.1f} s = {seconds / zcat:.2f} ×, peak {gib:.2f} GiB", "≤ 2 ×", seconds <= 2 * zcat)
        )
    steps, gib = in_child(f"refresh({at})")
    stored, scale = steps["count_lane_tags"], PAPER_MILLIONS * 1e6 / n_reads / 60
    return [
        *rows,
        ("  the whole step, stored", f"{stored:.1f} s = {stored / zcat:.2f} ×", "≤ 2 ×", stored <= 2 * zcat),
        ("  SNPs from the counts", f"{steps['call_snps']:.1f} s, peak of both steps {gib:.2f} GiB", "", None),
        (
            f"  projected to {PAPER_MILLIONS} million",
            f"{stored * scale:.1f} min; zcat {zcat * scale:.1f} min",
            "",
            None,
        ),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--millions", type=float, nargs="+", default=[2, 20])
    parser.add_argument("--keep", type=Path, help="keep the simulated lanes in this folder, and use those that it has")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        top = arguments.keep or Path(scratch)
        show([row for millions in arguments.millions for row in compare(top / f"{millions:g}", millions)])


if __name__ == "__main__":
    main()
