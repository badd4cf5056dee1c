"""How often a simulated sweep is the top window, and what the scans cost on the largest panel.

python -m benchmarks.genome_windows [--seeds 20] [--clones 23000]
"""

import argparse
import time
from collections.abc import Iterator

import numpy as np

from benchmarks.harness import Row, show
from breedhouse.diversity.counts import count_group
from breedhouse.diversity.genome_windows.contrasts import Contrast, Group
from breedhouse.diversity.genome_windows.frequencies import frequency_scan
from breedhouse.diversity.genome_windows.grid import Grid
from breedhouse.diversity.genome_windows.haplotypes import haplotypes_of
from breedhouse.diversity.genome_windows.options import WindowOptions
from breedhouse.diversity.genome_windows.scan import Phased, contrast_windows, haplotype_means
from breedhouse.genotypes.bits import marker_planes
from breedhouse.genotypes.matrix import Genotypes
from breedhouse.progeny.map_positions import place_markers
from breedhouse.progeny.phasing import phase_clones
from breedhouse.simulate.population import simulate_genome
from breedhouse.simulate.sweep import simulate_sweep

WIDTH = 3_000_000
N_MARKERS = 61_000


def windows_off(seed: int) -> float:
    """How many windows lie between the top one and the sweep's, with the embedded phaser and the default sample."""
    options = WindowOptions()
    sweep = simulate_sweep(seed=seed, pos=16_500_000)
    panel = sweep.genotypes
    early, late = np.split(np.arange(panel.n_clones), 2)
    members = {Group(name, "lab", ()): own for name, own in (("early", early), ("late", late))}
    contrast = Contrast("", tuple(members))
    planes = marker_planes(panel.calls, panel.ploidy)
    counts = {group: count_group(planes, np.isin(np.arange(panel.n_clones), own)) for group, own in members.items()}
    places = place_markers(panel.markers)
    calls = panel.take(clones=np.concatenate([own[-options.haplotype_clones :] for own in members.values()])).calls
    samples = map(haplotypes_of, np.hsplit(calls, 2), np.hsplit(phase_clones(calls, places), 2))
    grid = Grid.over(panel.markers, WIDTH)
    means = haplotype_means(grid, Phased(panel.markers, places, dict(zip(members, samples, strict=True))), [contrast])
    windows = contrast_windows(grid, panel.markers, counts, means, options.min_markers, contrast)
    top = windows.loc[windows["sweep_rank"].idxmin()]
    return abs(top["start_bp"] // WIDTH - sweep.pos // WIDTH) if top["chrom"] == sweep.chrom else np.inf


def largest(n_clones: int) -> Iterator[Row]:
    """The part that grows with the panel. The haplotype scans have a fixed size."""
    rng = np.random.default_rng(0)
    markers = simulate_genome(rng, N_MARKERS, 18).markers
    calls = np.tile(100 * rng.integers(3, size=(N_MARKERS // 100, n_clones), dtype=np.uint8), (100, 1))
    panel = Genotypes(np.arange(n_clones).astype(object), markers, calls)
    is_early = np.arange(n_clones) < n_clones / 2
    started = time.process_time()
    planes = marker_planes(panel.calls, panel.ploidy)
    counts = [count_group(planes, members) for members in (is_early, ~is_early)]
    frequency_scan(Grid.over(markers, WindowOptions().window_bp), markers, counts)
    yield f"π, D and F_ST of {n_clones:,} × {N_MARKERS:,}", f"{time.process_time() - started:.1f} s of CPU", "", None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--clones", type=int, default=23_000)
    arguments = parser.parse_args()
    off = np.array([windows_off(seed) for seed in range(arguments.seeds)])
    rows: list[Row] = [
        ("the sweep is the top window", f"{np.sum(off == 0)} of {len(off)}", "", None),
        ("  or next to it", f"{np.sum(off <= 1)} of {len(off)}", "", None),
    ]
    show([*rows, *largest(arguments.clones)])


if __name__ == "__main__":
    main()
