"""Phasing by the Beagle program (Browning et al. 2021)."""

from pathlib import Path

import numpy as np
import pandas as pd

from breedhouse.formats.genotypes.vcf_phase import read_phase
from breedhouse.formats.genotypes.vcf_writer import write_vcf
from breedhouse.genotypes.matrix import MARKER_TYPES, Genotypes
from breedhouse.progeny.packing import unpack_phase
from breedhouse.progeny.phasing import Phaser, follow_known, linked_groups, random_phase
from breedhouse_resources.programs import run_program

BP_PER_MORGAN = 100_000_000
"""Without a map, Beagle takes a Mb for a centimorgan."""
MAX_GAP = 0.1
"""In Morgans. Beagle stops at a window that holds one marker."""


def beagle_phaser(program: str, folder: Path) -> Phaser:
    def phase(calls: np.ndarray, positions: pd.DataFrame, known: np.ndarray) -> np.ndarray:
        signs = random_phase(calls)
        groups = linked_groups(positions)
        if groups and calls.shape[1] > 1:
            rows = np.concatenate([own for own, _ in groups])
            samples = np.array([f"s{i}" for i in range(calls.shape[1])], object)
            write_vcf(folder / "in.vcf.gz", Genotypes(samples, _plain_markers(groups), calls[rows]))
            run_program([program, "gt=in.vcf.gz", "out=out", "seed=1", "nthreads=2"], folder=folder)
            phased, packed, _ = read_phase(folder / "out.vcf.gz")
            if len(phased):
                signs[rows[phased]] = unpack_phase(packed, np.arange(len(samples)))
        return follow_known(signs, positions, known)

    return phase


def _plain_markers(groups: list[tuple[np.ndarray, np.ndarray]]) -> pd.DataFrame:
    """Numbered markers on numbered chromosomes, at distinct positions that stand for their places on the map."""
    chromosomes = []
    for number, (_, morgans) in enumerate(groups, 1):
        gaps = np.diff(morgans, prepend=0).clip(max=MAX_GAP) * BP_PER_MORGAN
        chromosomes.append(pd.DataFrame({"chrom": number, "pos": np.cumsum(gaps.astype(int) + 1)}))
    markers = pd.concat(chromosomes, ignore_index=True).reset_index(names="marker")
    return markers.assign(ref="A", alt="C").astype(MARKER_TYPES)
