"""What the `labels` of a trait's settings make of its values, in trial sheets and in files of scans alike."""

from collections.abc import Mapping
from contextlib import suppress

import numpy as np
import pandas as pd


def labelled(values: pd.DataFrame, trait: str, label: str) -> np.ndarray:
    """Which rows of trait, value and label hold this label. A number can be one too, such as -9 for a dead plot."""
    spellings = [text for text in values["label"].dropna().unique() if text.casefold() == label.casefold()]
    found = values["label"].isin(spellings)
    with suppress(ValueError):
        found |= values["value"] == float(label)
    return (found & (values["trait"] == trait)).to_numpy()


def give_numbers(values: pd.DataFrame, trait: str, labels: Mapping[str, float | str]) -> None:
    """In place. All are found before any is changed: one label's meaning may be another label."""
    changes = [(labelled(values, trait, label), meaning) for label, meaning in labels.items() if meaning != "missing"]
    for found, meaning in changes:
        values.loc[found, "value"] = meaning


def missing_labels(labels: Mapping[str, float | str]) -> list[str]:
    return [label for label, meaning in labels.items() if meaning == "missing"]
