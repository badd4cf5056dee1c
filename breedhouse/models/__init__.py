"""The registry of predictors. Each module here declares a `PREDICTOR`, and its name is that model's name everywhere."""

import importlib

from breedhouse.prediction.protocol import Predictor


def predictor(name: str) -> Predictor:
    return importlib.import_module(f"{__name__}.{name}").PREDICTOR
