"""Traits that may be one quantity, though no id or synonym proves it. The user decides."""

import json
from collections.abc import Iterator
from itertools import combinations
from keyword import iskeyword

import numpy as np
import pandas as pd

from breedhouse.traits.names import are_alike, median_of, stated_units
from breedhouse.traits.table import Traits
from breedhouse.trials.cleaning.formula import evaluate

COLUMNS = ("trait", "other", "setting", "value", "evidence")
MERGED = ("yield", "dry yield", "dry matter", "starch", "protein", "oil", "harvest index", "cyanide", "height")
"""Quantities that are the same whichever way they were measured. A disease at two ages is not."""
MIN_PAIRS = 10
MIN_CORRELATION = 0.5
MAX_OFFSET = 0.15
_FACTORS = {("t/ha", "kg/ha"): 0.001, ("t/ha", "q/ha"): 0.1, ("cm", "m"): 100, ("cm", "mm"): 0.1, ("%", "ratio"): 100}
_FACTORS |= {("%", "g/kg"): 0.1}
_FACTORS |= {(other, one): 1 / factor for (one, other), factor in _FACTORS.items()}
_METHODS = {"specific", "gravity", "nirs", "nir", "table", "top", "picrate", "mean", "fresh", "root"}


def propose_mergers(traits: Traits, plots: pd.DataFrame | None = None) -> pd.DataFrame:
    """A row of `COLUMNS` for each: `[traits.<trait>] <setting> = <value>` would bring in `other`. `value` is TOML.

    `plots` has `trait`, `value` and the columns that name a plot. It adds the correlation on the plots that have both.
    """
    headers = dict(list(traits.headers[traits.headers["n_values"] > 0].groupby("trait")))
    table = traits.table[traits.table["quantity"].isin(MERGED) & traits.table["trait"].isin(list(headers))]
    rows, taken = list(_numbered_series(table, plots)), set(traits.derived)
    for quantity, own in table.groupby("quantity", sort=False):
        units = own.set_index("trait")["unit"].astype("str").fillna("")
        for trait, other in combinations(own["trait"], 2):
            words = [set(headers[name]["meaning"].iloc[0].words.split()) for name in (trait, other)]
            if taken & {trait, other} or not (words[0] ^ words[1]) <= _METHODS:
                continue
            medians = median_of(headers[trait]), median_of(headers[other])
            if not (found := _conversion(other, (units[trait], units[other]), medians)):
                continue
            formula, median = found
            evidence = (
                f"Both are {quantity}. The median of {trait} is {medians[0]:.3g}, and that of {formula} {median:.3g}."
            )
            both = _on_same_plots(plots, trait, other)
            both[other] = evaluate(formula, both)
            if _disagree(both):
                continue
            evidence += _in_words(both)
            # A formula fills only the plots without a value, so no two methods are averaged.
            rows.append((trait, other, "formula", json.dumps(formula), evidence))
            taken.add(other)
    found = pd.DataFrame(rows, columns=list(COLUMNS), dtype="str")
    return found.drop_duplicates("trait")


def mixed_units(traits: Traits) -> dict[str, list[str]]:
    """The traits whose headers state different units, with those units."""
    units = {str(trait): sorted(stated_units(own)) for trait, own in traits.headers.groupby("trait")}
    return {trait: own for trait, own in units.items() if len(own) > 1}


def _conversion(other: str, units: tuple[str, str], medians: tuple[float, float]) -> tuple[str, float] | None:
    """The formula that gives `other` in the first unit, and its median then."""
    if not other.isidentifier() or iskeyword(other) or units[0].startswith("log"):
        return None
    with np.errstate(over="ignore"):
        if units[1].startswith("log"):
            ways = [(f"exp({other})", np.exp(medians[1])), (f"10 ^ {other}", np.power(10, medians[1]))]
        elif factor := _FACTORS.get(units):
            ways = [(f"{other} * {factor:g}", medians[1] * factor)]
        else:
            ways = [(other, medians[1])] if units[0] == units[1] or "" in units else []
    return next((way for way in ways if are_alike(medians[0], way[1], has_units=all(units))), None)


def _numbered_series(table: pd.DataFrame, plots: pd.DataFrame | None) -> Iterator[tuple[str, ...]]:
    """`HCN-1`, `HCN-2` and so on are as a rule samples of one plot, to be averaged."""
    stems = table["trait"].str.extract(r"^(.*[^0-9_])_?[1-9]$")[0]
    for stem, own in table.groupby(stems):
        names = sorted(own["trait"])
        if len(names) < 2 or _disagree(both := _on_same_plots(plots, *names[:2])):
            continue
        evidence = f"{', '.join(names)} look like samples of one plot.{_in_words(both)}"
        yield str(stem), names[1], "columns", json.dumps(names), evidence


def _in_words(both: pd.DataFrame) -> str:
    said = f" On the {len(both):,} plots with both, their correlation is {_correlation(both):.2f}."
    return said if len(both) >= MIN_PAIRS else ""


def _disagree(both: pd.DataFrame) -> bool:
    """Two methods at different levels would add noise to a trial that had some plots of each."""
    if len(both) < MIN_PAIRS:
        return False
    one, other = both.median()
    return _correlation(both) < MIN_CORRELATION or abs(one - other) > MAX_OFFSET * abs(one)


def _correlation(both: pd.DataFrame) -> float:
    return float(both.corr(method="spearman").iloc[0, 1])


def _on_same_plots(plots: pd.DataFrame | None, trait: str, other: str) -> pd.DataFrame:
    if plots is None:
        return pd.DataFrame(columns=[trait, other], dtype=float)
    plot = [column for column in plots if column not in ("trait", "value")]
    sides = {name: plots[plots["trait"] == name].groupby(plot)["value"].mean() for name in (trait, other)}
    return pd.concat(sides, axis=1, join="inner").dropna()
