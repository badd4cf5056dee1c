"""What the `labels` of a trait's settings make of its values, in trial sheets and in files of scans alike."""

from collections.abc import Mapping
from contextlib import suppress

import numpy as np
import pandas as pd

from breedhouse.trials.options import BOUND
from breedhouse.wording import slug

NEVER_COOKED = ("uncooked", "not_cooked", "nc", "nao_cozido", "nao_cozinhou")


def labelled(values: pd.DataFrame, trait: str, label: str) -> np.ndarray:
    """Which rows of trait, value and label hold this label. A number can be one too, such as -9 for a dead plot."""
    spellings = [text for text in values["label"].dropna().unique() if text.casefold() == label.casefold()]
    found = values["label"].isin(spellings)
    with suppress(ValueError):
        found |= values["value"] == float(label)
    return (found & (values["trait"] == trait)).to_numpy()


def give_numbers(values: pd.DataFrame, trait: str, labels: Mapping[str, float | str]) -> None:
    """In place. A label that means a bound becomes that bound's text.

    All are found before any is changed: one label's meaning may be another label.
    """
    changes = [(labelled(values, trait, label), meaning) for label, meaning in labels.items() if meaning != "missing"]
    for found, meaning in changes:
        if isinstance(meaning, str):
            values["label"] = values["label"].astype("str").mask(found, meaning).astype(values["label"].dtype.name)
        values.loc[found, "value"] = np.nan if isinstance(meaning, str) else meaning


def bounds_of(traits: pd.Series, labels: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Per value, +1 if its label means "at least", −1 if "at most", and else 0; and the bound, or NaN without one.

    In a trait of cooking, `uncooked` is a bound too, though it does not say which.
    """
    codes, spellings = pd.factorize(labels)
    parts = pd.Series([*spellings, ""], dtype="str").str.extract(BOUND).iloc[codes]
    side = parts[0].map({">": 1, "≥": 1, "<": -1, "≤": -1}).fillna(0).to_numpy(int)
    is_never = np.isin([*map(slug, spellings), ""], NEVER_COOKED)[codes]
    is_never[is_never] = traits[is_never].astype("str").str.contains("cook|boil|cozi|cocc|cuisson")
    return side + is_never, pd.to_numeric(parts[1].str.replace(",", ".")).to_numpy(float)


def missing_labels(labels: Mapping[str, float | str]) -> list[str]:
    return [label for label, meaning in labels.items() if meaning == "missing"]
