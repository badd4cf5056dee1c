"""Traits that a formula in the settings computes from other traits."""

from collections.abc import Mapping
from graphlib import CycleError, TopologicalSorter

import numpy as np
import pandas as pd

from breedhouse.errors import BreedhouseError
from breedhouse.trials.cleaning import suspects
from breedhouse.trials.cleaning.dates import days
from breedhouse.trials.cleaning.formula import evaluate, names_in
from breedhouse.trials.cleaning.sieve import Sieve
from breedhouse.trials.options import TraitOptions

PLOT_INPUTS = ("plot_width", "plot_length", "planting_date", "harvest_date")
"""A formula may use these beside the traits."""


def formula_order(traits: Mapping[str, TraitOptions]) -> list[str]:
    """The derived traits, each after those that it uses."""
    uses = {trait: names_in(options.formula) for trait, options in traits.items() if options.formula}
    try:
        return [trait for trait in TopologicalSorter(uses).static_order() if trait in uses]
    except CycleError as error:
        loop = " → ".join(error.args[1])
        raise BreedhouseError(
            f"The formulas in the settings depend on each other in a loop ({loop}). Remove one."
        ) from None


def derive(sieve: Sieve, rows: pd.DataFrame, trait: str, formula: str) -> list[pd.DataFrame]:
    """Fills the plots that have all of a formula's inputs and no value of their own, and compares the others."""
    plot_id, values = rows["plot_id"].to_numpy(), sieve.values
    held = {name: values[sieve.of(name)] for name in names_in(formula)}
    held = {name: own.set_axis(plot_id[own["at"]]) for name, own in held.items()}
    of_plot = [name for name in PLOT_INPUTS if name in held and held[name].empty]
    source = next((own for name, own in held.items() if name not in of_plot), None)
    if source is None:
        return []
    inputs = {name: _plot_input(rows, name, source) if name in of_plot else own["value"] for name, own in held.items()}
    known = pd.DataFrame(inputs).dropna()
    recorded = values[sieve.of(trait)].set_axis(plot_id[sieve.at[sieve.of(trait)]])
    both = rows[["file", "trial"]].take(recorded["at"]).set_axis(recorded.index)
    both = both.assign(
        trait=trait,
        recorded=recorded["value"],
        formula=pd.Series(evaluate(formula, known), known.index).reindex(both.index),
    )
    known = known.drop(recorded.index, errors="ignore")
    result = evaluate(formula, known)
    derived = source.loc[known.index].assign(value=result, column_number=0, is_derived=True)
    derived["trait"] = pd.Categorical([trait] * len(derived), dtype=values["trait"].dtype)
    derived["label"] = pd.Categorical([None] * len(derived), dtype=values["label"].dtype)
    is_finite = np.isfinite(result)
    sieve.aside.append(derived[~is_finite].assign(value=np.nan, reason=f"the formula of {trait} has no finite value"))
    sieve.values = pd.concat([values, derived[is_finite]], ignore_index=True)
    return [suspects.disagreements(both)]


def _plot_input(rows: pd.DataFrame, column: str, source: pd.DataFrame) -> pd.Series:
    """Per plot, from the row that gave the value in `source`, else from the newest download that has it."""
    if column.endswith("_date"):
        elapsed = (days(rows[column]) - days(rows["planting_date"])).dt.days
        return elapsed.take(source["at"]).set_axis(source.index).astype(float)
    known = rows[["plot_id", "downloaded", column]].sort_values("downloaded", na_position="first", kind="stable")
    own = rows[column].take(source["at"]).set_axis(source.index).astype(float)
    return own.fillna(known.groupby("plot_id")[column].last().astype(float))
