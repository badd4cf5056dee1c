"""Imputation by the Beagle program (Browning et al. 2018), as Torres et al. use it."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from breedhouse.errors import BreedhouseError
from breedhouse.formats.genotypes.vcf import read_vcf
from breedhouse.formats.genotypes.vcf_writer import write_vcf
from breedhouse.genotypes.impute import Imputer, fill_by_mean
from breedhouse.genotypes.matrix import FULL, Genotypes
from breedhouse.genotypes.options import ImputationOptions
from breedhouse_resources.programs import run_program

MAX_GAP = 10_000_000
"""Beagle takes a million bases for a centimorgan, and stops at a window of 40 cM that has only one position."""


def beagle_imputer(program: str, folder: Path, options: ImputationOptions) -> Imputer:
    def fill(genotypes: Genotypes) -> Genotypes:
        usable = genotypes.markers["pos"].notna().to_numpy() & (genotypes.maf() >= options.beagle_min_maf)
        if not usable.any():
            raise BreedhouseError('Beagle needs markers with positions, and there are none. Set `method = "ld_knn"`.')
        genotypes = genotypes.take(markers=usable)
        # Beagle is given plain names and numbered chromosomes: the user's own never reach a command or its parser.
        plain = genotypes.markers.assign(
            marker=np.arange(genotypes.n_markers).astype(str), chrom=genotypes.markers["chrom"].factorize()[0] + 1
        ).assign(ref="A", alt="C")
        steps = plain.groupby("chrom")["pos"].diff().fillna(plain["pos"])
        plain["pos"] = steps.clip(1, MAX_GAP).groupby(plain["chrom"]).cumsum()  # It stops at a repeated position too.
        phased = plain.duplicated("chrom", keep=False).to_numpy()
        if not phased.any():
            return fill_by_mean(genotypes)
        samples = np.array([f"s{i}" for i in range(genotypes.n_clones)], object)
        write_vcf(folder / "in.vcf.gz", Genotypes(samples, plain, genotypes.calls).take(markers=phased), dosages=False)
        run_program([program, "gt=in.vcf.gz", "out=out", "seed=1", "nthreads=2"], folder=folder)
        result, _ = read_vcf(folder / "out.vcf.gz")
        rows = result.markers["marker"].astype(int).to_numpy()
        calls = genotypes.calls.copy()
        calls[rows] = np.where(calls[rows] > FULL, result.calls, calls[rows])
        return fill_by_mean(replace(genotypes, calls=calls))

    return fill
