"""The model of `gblup` with a covariate per LD block in place of one per marker: G = HH′ / Σpq (Torres et al. 2021)."""

from breedhouse.linkage.haplotypes import haplotypes
from breedhouse.prediction.genomic import GenomicModel
from breedhouse.prediction.records import plot_values

PREDICTOR = GenomicModel(plot_values, {"genetic": haplotypes}, uses_ld_blocks=True)
