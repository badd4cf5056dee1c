"""The recommended model: a breeding value and a clone value for every clone, from plots, pedigree and DNA."""

from breedhouse.models.merit.analysis import MeritPredictor

PREDICTOR = MeritPredictor()
