"""GBLUP on plot values (Torres et al. 2021).

y = institute + g + environment + e,    g ~ N(0, G·σ²g)
"""

from breedhouse.prediction.genomic import GenomicModel
from breedhouse.prediction.records import plot_values
from breedhouse.relationships.genomic import additive

PREDICTOR = GenomicModel(plot_values, {"genetic": additive})
