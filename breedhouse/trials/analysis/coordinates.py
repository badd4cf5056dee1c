"""Where plots lie in the field, and whether their rows and columns can be believed."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

MAX_GAPS = 3
"""A field spans at most this many times the rows, or columns, that have plots."""
MAX_UNSOUND = 0.1
"""Rows and columns are used if at most this share of the plots lack them or share a place."""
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


@dataclass(frozen=True)
class Field:
    """The rows and then the columns of a trial's plots, as far as they can be believed."""

    lines: np.ndarray
    """Codes for the row and column effects, or −1 throughout. A plot whose line is not known has a code of its own."""
    places: np.ndarray
    """Positions for the surface, with NaN where one is not known. All are NaN if no surface can be fitted."""
    is_unsound: np.ndarray
    """Per plot, true if its coordinates are doubted while the others' are used."""
    doubt: str | None = None


def read_field(codes: np.ndarray, places: np.ndarray) -> Field:
    """`codes` is as for `detect_design`, and `places` has the `positions` of the rows and the columns."""
    labels, n_plots = codes[3:], codes.shape[1]
    unused = Field(np.full_like(labels, -1), np.full_like(places, np.nan), np.zeros(n_plots, bool))
    is_blank = (labels < 0).any(axis=0)
    allowed = min(max(2, MAX_UNSOUND * n_plots), n_plots / 4)
    if (labels < 0).all(axis=1).any():
        return unused
    if is_blank.sum() > allowed:
        cause = f"{is_blank.sum():,} of {n_plots:,} plots lack one or both"
        return replace(unused, doubt=f"Rows and columns are not used: {cause}.")
    for within, outer in (("", codes[:0]), ("replicate", codes[1:2]), ("block", codes[1:3])):
        lines = np.array([np.where(own < 0, -1, _combined(*outer, own)) for own in labels])
        is_unknown = (lines < 0) | _mistyped(lines)
        if not within:
            is_unknown |= np.array([_strays(own) for own in places])
        if is_unknown.any(axis=0).sum() <= allowed:
            break
    else:
        cause = f"{n_plots:,} plots lie on {_combined(*labels).max() + 1:,} distinct pairs of them"
        return replace(unused, doubt=f"Rows and columns are not used: {cause}. Number them across the whole field.")
    is_unsound = is_unknown.any(axis=0)
    lines = np.where(is_unknown, lines.max() + 1 + np.arange(n_plots), lines).astype(labels.dtype)
    restart = f"Its rows and columns start again in each {within}, so they count within it and no surface is fitted."
    doubt = restart if within else _why_no_surface(labels[:, ~is_unsound], places[:, ~is_unsound])
    return Field(lines, unused.places if doubt else np.where(is_unknown, np.nan, places), is_unsound, doubt)


def _combined(*codes: np.ndarray) -> np.ndarray:
    """A code from 0 for each combination."""
    key = np.zeros(len(codes[0]), np.int64)
    for own in codes:
        key = key * (int(own.max()) + 2) + own + 1
    return np.unique(key, return_inverse=True)[1]


def _mistyped(lines: np.ndarray) -> np.ndarray:
    """The doubtful coordinates of plots that share a place.

    A plot with a wrong column leaves its row complete and makes that column one plot too long, so its row still serves.
    """
    pair = _combined(*lines)
    is_shared = (np.bincount(pair)[pair] > 1) & (lines >= 0).all(axis=0)
    if not is_shared.any():
        return np.zeros(lines.shape, bool)
    sizes = np.array([np.bincount(own + 1)[own + 1] for own in lines])
    is_long = sizes > np.median(sizes, axis=1, keepdims=True)
    return is_shared & (is_long | ~is_long[::-1])


def _strays(places: np.ndarray) -> np.ndarray:
    """Plots that are alone in a row, or a column, far outside the field: 55 for 5."""
    distinct, counts = np.unique(places[~np.isnan(places)], return_counts=True)
    full = distinct[counts > 1]
    if len(full) < 2 or np.median(counts) < 3:
        return np.zeros(len(places), bool)
    reach = (MAX_GAPS + len(distinct) - len(full)) * np.median(np.diff(full))
    return (places < full[0] - reach) | (places > full[-1] + reach)


def _why_no_surface(labels: np.ndarray, places: np.ndarray) -> str | None:
    n_plots = labels.shape[1]
    counts = [len(np.unique(own)) for own in labels]
    for name, own, count in zip(("rows", "columns"), places, counts, strict=True):
        if np.isnan(own).any() or len(np.unique(own)) < count:
            return f"No surface is fitted: the names of the {name} give no order. Number them."
        if in_steps(own).max() > MAX_GAPS * count:
            return f"No surface is fitted: {count:,} {name} are numbered from {own.min():g} to {own.max():g}."
    if n_plots < MIN_FILLED * counts[0] * counts[1]:
        return f"No surface is fitted: {n_plots:,} plots are scattered over {counts[0]:,} rows × {counts[1]:,} columns."
    return None
