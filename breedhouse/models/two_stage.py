"""Weighted GBLUP on each trial's adjusted means (Smith, Cullis and Gilmour 2001).

mean = trial + g + clone × trial + e,    g ~ N(0, G·σ²g),    Var(e) known from stage one

With more clones than markers, each clone also has an independent effect.
"""

from breedhouse.prediction.genomic import GenomicModel
from breedhouse.prediction.records import adjusted_means
from breedhouse.relationships.genomic import additive

PREDICTOR = GenomicModel(adjusted_means, {"genetic": additive}, completes_g=True)
