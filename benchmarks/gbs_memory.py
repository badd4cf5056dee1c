"""The peak memory of calling and storing SNPs, against `memory_mib`.

    python -m benchmarks.gbs_memory [--snps 30000] [--lanes 8] [--mib 256 1024] [--keep FOLDER]

The memory goes to a matrix of pairs of tags × samples, whatever its depths. So the lanes have many wells and few
reads, and no pair is left out for that.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import Row, measure, show
from breedhouse.simulate.reads import BASES, REMNANT, simulate_barcodes

N_WELLS = 384
READS_PER_TAG = 8
SETTINGS = "[gbs]\nmin_call_reads = 1\nmin_call_rate = 0\nmemory_mib = {}\n"
REFRESH = (
    "import sys; from breedhouse_orchestration.refresh import refresh; from breedhouse_resources.site import Site; "
    "assert not refresh(Site.at(sys.argv[1]), None, select=sys.argv[2:]).failed"
)


def make_site(folder: Path, n_snps: int, n_lanes: int) -> None:
    rng = np.random.default_rng(0)
    reads = folder / "landing/bank/reads"
    reads.mkdir(parents=True)
    # Without a C, no tag holds a cut site.
    first = BASES[rng.choice([0, 2, 3], (n_snps, 64))]
    first[:, 30] = ord("A")
    second = first.copy()
    second[:, 30] = ord("T")
    tags = np.repeat([REMNANT + row.tobytes().decode() for row in np.vstack([first, second])], READS_PER_TAG)
    barcodes = np.array(simulate_barcodes(rng, N_WELLS))
    keys = []
    for lane, own in enumerate(np.array_split(rng.permutation(tags), n_lanes), 1):
        texts = np.char.add(rng.choice(barcodes, len(own)), own)
        (reads / f"FC_{lane}.fastq").write_text("".join(f"@r\n{text}\n+\n{'I' * len(text)}\n" for text in texts))
        samples = [f"S{lane}-{well}" for well in range(N_WELLS)]
        keys.append(pd.DataFrame({"Flowcell": "FC", "Lane": lane, "Barcode": barcodes, "Sample": samples}))
    pd.concat(keys).to_csv(reads / "key.txt", sep="\t", index=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--snps", type=int, default=30_000)
    parser.add_argument("--lanes", type=int, default=8)
    parser.add_argument("--mib", type=int, nargs="+", default=[256, 1024])
    parser.add_argument("--keep", type=Path, help="keep the site in this folder, or use the one that it has")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.keep or Path(scratch)
        if not (folder / "landing").exists():
            make_site(folder, arguments.snps, arguments.lanes)
        rows: list[Row] = []
        for mib in arguments.mib:
            (folder / "breedhouse.toml").write_text(SETTINGS.format(mib))
            measure([sys.executable, "-c", REFRESH, folder, "gbs_wells"])
            cost = measure([sys.executable, "-c", REFRESH, folder, "gbs_markers"])
            work = f"{arguments.snps:,} SNPs × {N_WELLS * arguments.lanes:,} samples in {mib} MiB"
            rows.append((work, f"peak {1024 * cost.gib:,.0f} MiB, {cost.seconds:.0f} s", "", None))
    show(rows)


if __name__ == "__main__":
    main()
