"""Which traits can be modelled on a panel, and the clones that they are trained on."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from breedhouse.errors import NotEnoughDataError
from breedhouse.genotypes.matrix import Genotypes
from breedhouse.prediction.kinship import Kinship
from breedhouse.prediction.model import Fit, Fitter, Recipe

_FOR_MESSAGES = ["trait", "label", "file", "line"]
"""Columns that no fit needs, and that every fold would copy."""


def trait_plots(
    observations: pd.DataFrame, panel: Genotypes, min_clones: int, *, pooled: bool = False
) -> tuple[dict[str, pd.DataFrame], dict[str, str]]:
    """Each usable trait's observations with `clone_index`, and each other trait's reason.

    A `pooled` training set needs plots from two institutes; otherwise it would only repeat one's own model.
    """
    usable, unusable = {}, {}
    indexed = observations.assign(clone_index=panel.index.get_indexer(observations["clone"]))
    for trait, plots in indexed.groupby("trait"):
        typed = plots[plots["clone_index"] >= 0]
        labels = typed[typed["value"].isna()]
        if plots["value"].isna().all():
            unusable[trait] = "Its values are text, not numbers."
        elif len(labels):
            first = labels.iloc[0]
            unusable[trait] = (
                f"It mixes numbers with text, such as {first['label']!r} in {first['file']}, line {first['line']}. "
                f'Correct the file, or give that text a number or "missing" in `labels` under [traits.{trait}].'
            )
        elif (count := typed["clone"].nunique()) < min_clones:
            unusable[trait] = f"Only {count} genotyped clones have values; {min_clones} are needed."
        elif typed["value"].nunique() == 1:
            unusable[trait] = "Every plot has the same value."
        elif pooled and typed["institute"].nunique() == 1:
            unusable[trait] = f"Only {typed['institute'].iloc[0]} has values on genotyped clones."
        else:
            usable[trait] = (
                plots[plots["value"].notna()].drop(columns=_FOR_MESSAGES, errors="ignore").reset_index(drop=True)
            )
    return usable, unusable


class TrainingSet:
    """A panel coded as a whole, as for the full model, and then cut down to the clones that have plots."""

    def __init__(self, recipe: Recipe, panel: Genotypes, plots: Mapping[str, pd.DataFrame]) -> None:
        grown, coded = grown_clones(plots), recipe.code(panel)
        if len(grown) < panel.n_clones:
            coded = replace(coded, calls=coded.calls.take(grown, axis=1))
        self._recipe, self.clones, self.kinship = recipe, panel.index[grown], Kinship(coded, np.arange(len(grown)))
        self.plots = {t: rows.assign(clone_index=self.clones.get_indexer(rows["clone"])) for t, rows in plots.items()}

    def fit(self, plots: pd.DataFrame, fitter: Fitter | None = None) -> Fit:
        """Fit some of `self.plots`, by default as the recipe does. Raises `NotEnoughDataError` unless it converges."""
        if not (fit := (fitter or self._recipe.fit)(self.kinship, plots)).converged:
            raise NotEnoughDataError("REML found no maximum.")
        return fit


def grown_clones(plots: Mapping[str, pd.DataFrame]) -> np.ndarray:
    """The positions in the panel of the clones that have plots of any trait."""
    positions = np.unique(np.concatenate([rows["clone_index"].to_numpy() for rows in plots.values()]))
    return positions[positions >= 0]
