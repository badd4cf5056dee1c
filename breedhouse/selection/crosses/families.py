"""The progeny of crosses among scored clones. Means come from the parents' values, and all else from their markers."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from breedhouse.genotypes.matrix import Genotypes, heterozygosity, row_blocks
from breedhouse.progeny.crosses import predict_crosses
from breedhouse.progeny.effects import Effects
from breedhouse.progeny.parents import Parents
from breedhouse.relationships.products import marker_products
from breedhouse.selection.crosses.criteria import cross_values
from breedhouse.selection.index import by_trait

MAX_CLONES = 3000
"""Effects are solved back from the values of at most this many clones."""
RIDGE = 1e-3


class TraitEffects(NamedTuple):
    """By marker, as in `merit_effects`."""

    additive: np.ndarray
    clone_additive: np.ndarray
    dominance: np.ndarray


@dataclass(frozen=True)
class Families:
    scores: pd.DataFrame
    """A row per trait and clone, with breeding_value, clone_value and predicted."""
    traits: tuple[str, ...] = ()
    """Those with marker effects."""
    parents: Parents | None = None
    effects: Effects | None = None

    @classmethod
    def with_markers(
        cls, scores: pd.DataFrame, panel: Genotypes, parents: Parents, effects: Mapping[str, TraitEffects]
    ) -> "Families":
        """Dominance is centred so that the panel's clones get, on average, the clone values that they were given."""
        if not effects:
            return cls(scores)
        additive, clone_additive, dominance = (
            np.column_stack(columns) for columns in zip(*effects.values(), strict=True)
        )
        slope = clone_additive - additive
        centre = panel.ploidy * panel.frequencies()
        blocks = (panel.calls[rows] for rows in row_blocks(panel.calls))
        mixed = np.concatenate([heterozygosity(calls, panel.ploidy).mean(axis=1, dtype=float) for calls in blocks])
        own = scores[scores["clone"].isin(panel.clones)]
        beyond = (own["clone_value"] - own["breeding_value"]).groupby(own["trait"]).mean()
        offset = beyond.reindex(list(effects), fill_value=0).to_numpy() - mixed @ dominance - centre @ slope
        return cls(scores, tuple(effects), parents, Effects(additive, dominance, slope, centre @ additive, offset))

    def of_index(self, factors: pd.Series, merit: pd.Series, pairs: np.ndarray) -> pd.DataFrame:
        """The columns of `crosses`. `factors` is by trait, `merit` by candidate, and `pairs` are places in `merit`."""
        mean = merit.to_numpy()[pairs].mean(axis=1)
        if not factors.index.isin(self.traits).all():
            unknown = np.full(len(mean), np.nan)
            return cross_values(mean, unknown, mean, unknown)
        weights = factors.reindex(self.traits, fill_value=0).to_numpy()[:, None]
        sd, heterosis, clone_sd = self._from_markers(merit.index.to_numpy()[pairs], weights)
        return cross_values(mean, sd[:, 0], mean + heterosis[:, 0], clone_sd[:, 0])

    def of_traits(self, crosses: pd.DataFrame) -> pd.DataFrame:
        """The rows of `cross_traits`, for each female and male, and each trait that both have a value for."""
        names = crosses[["female", "male"]].to_numpy()
        scores = self.scores[self.scores["clone"].isin(names.ravel())]
        scores = scores.assign(level=scores["predicted"] - scores["clone_value"])

        def average(column: str) -> pd.DataFrame:
            values = by_trait(scores, column)
            return sum(values.reindex(parents).reset_index(drop=True) for parents in names.T) / 2

        mean = average("breeding_value")
        found = self._from_markers(names, np.eye(len(self.traits))) if self.traits else np.empty((3, len(names), 0))
        sd, heterosis, clone_sd = (
            pd.DataFrame(one, columns=self.traits).reindex(columns=mean.columns) for one in found
        )
        clone_mean = mean + heterosis.fillna(0)
        tables = {"mean": mean, "sd": sd, "clone_mean": clone_mean, "clone_sd": clone_sd}
        tables["predicted"] = clone_mean + average("level")
        rows = crosses[["female", "male"]].merge(pd.DataFrame({"trait": mean.columns}), how="cross")
        return rows.assign(**{name: table.to_numpy(float).ravel() for name, table in tables.items()}).dropna(
            subset="mean"
        )

    def _from_markers(self, names: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The SD of breeding values, what dominance adds to the mean, and the SD of clone values."""
        assert self.parents is not None
        assert self.effects is not None
        pairs = pd.Index(self.parents.clones).get_indexer(names.ravel()).reshape(-1, 2)
        found = predict_crosses(self.parents, self.effects.weighted(weights), pairs)
        return found.sd, found.clone_mean - found.mean, found.clone_sd


def effects_from_values(panel: Genotypes, values: pd.DataFrame) -> dict[str, TraitEffects]:
    """The smallest additive effects that give the panel's clones their breeding `values`: Z′(ZZ′)⁻¹â (VanRaden 2008).

    This serves a model that has no effects on these markers. `values` has a row per clone of the panel.
    """
    effects: dict[str, TraitEffects] = {}
    alike: dict[bytes, list[str]] = defaultdict(list)
    for trait, own in values.items():
        if own.count() >= 3:
            alike[own.notna().to_numpy().tobytes()].append(str(trait))
    for traits in alike.values():  # Traits with values for the same clones share ZZ′.
        scored = np.flatnonzero(values[traits[0]].notna())
        scored = scored[:: -(-len(scored) // MAX_CLONES)]
        calls, given = panel.calls.take(scored, axis=1), values[traits].to_numpy(float)[scored]
        products = marker_products(len(calls), partial(_centred, calls, panel.unit))
        ridge = (RIDGE * np.diag(products).mean() or 1) * np.eye(len(scored))
        loads = np.linalg.solve(products + ridge, given - given.mean(axis=0))
        additive = np.concatenate([_centred(calls, panel.unit, rows) @ loads for rows in row_blocks(calls)])
        effects |= {
            trait: TraitEffects(own, own, np.zeros(len(own))) for trait, own in zip(traits, additive.T, strict=True)
        }
    return effects


def _centred(calls: np.ndarray, unit: int, rows: slice) -> np.ndarray:
    return (calls[rows] - calls[rows].mean(axis=1, keepdims=True)) / unit
