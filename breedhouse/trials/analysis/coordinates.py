"""Where plots lie in the field, and whether their rows and columns can be believed."""

import re

import numpy as np
import pandas as pd

MAX_GAPS = 3
"""A field spans at most this many times the rows, or columns, that have plots."""
MIN_FILLED = 0.05
"""The plots fill at least this share of the pairs of their rows and columns."""
_NUMBERED = re.compile(r"[^\W\d]+[ _-]?([0-9]{1,9})|(-?[0-9]{1,9}(?:\.[0-9]*)?)")
_LETTERS = re.compile(r"[A-Za-z]{1,2}")


def positions(labels: pd.Series) -> np.ndarray:
    """A number for each row or column: 7, R7 and G are all 7. NaN for a blank, and for other text."""
    codes, distinct = labels.factorize()
    return np.array([*(_position(str(label)) for label in distinct), np.nan])[codes]


def _position(label: str) -> float:
    if found := _NUMBERED.fullmatch(label):
        return float(found[1] or found[2])
    if _LETTERS.fullmatch(label):
        return sum(26**power * (ord(letter) - 64) for power, letter in enumerate(reversed(label.upper())))
    return np.nan


def in_steps(places: np.ndarray) -> np.ndarray:
    """From 0, in units of the usual distance between neighbours, so that metres serve as well as row numbers."""
    gaps = np.diff(np.unique(places))
    return (places - places.min()) / (np.median(gaps) if len(gaps) else 1)


def doubt(labels: np.ndarray, places: np.ndarray) -> str | None:
    """Why no surface can be laid over these coordinates, if there is a reason.

    Both arguments have the plots' rows and then their columns: as codes with −1 for a blank, and as `positions`.
    """
    n_plots = labels.shape[1]
    if n_blank := int((labels < 0).any(axis=0).sum()):
        return f"Rows and columns are not used: {n_blank:,} of {n_plots:,} plots lack one or both."
    n_pairs = len(np.unique(labels[0].astype(np.int64) * (labels[1].max() + 1) + labels[1]))
    if n_pairs < n_plots:
        cause = f"{n_plots:,} plots lie on {n_pairs:,} distinct pairs of them"
        return f"Rows and columns are not used: {cause}. Number them across the whole field."
    counts = [len(np.unique(own)) for own in labels]
    for name, own, count in zip(("rows", "columns"), places, counts, strict=True):
        if np.isnan(own).any() or len(np.unique(own)) < count:
            return f"No surface is fitted: the names of the {name} give no order. Number them."
        if in_steps(own).max() > MAX_GAPS * count:
            return f"No surface is fitted: {count:,} {name} are numbered from {own.min():g} to {own.max():g}."
    if n_plots < MIN_FILLED * counts[0] * counts[1]:
        return f"No surface is fitted: {n_plots:,} plots are scattered over {counts[0]:,} rows × {counts[1]:,} columns."
    return None
