"""The crossing block: its candidate parents, and the rules on which of their pairs can be planned."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from breedhouse.identity.duplicates import genotypes_of
from breedhouse.selection.crosses.mating import is_same_clone
from breedhouse.selection.index import SelectionError
from breedhouse.selection.options import CrossOptions

Pair = tuple[str, str]
BARS = ("forbidden", "flowering", "close_kin", "released")
LEAST_RELIABILITY = 0.05
ENOUGH_KNOWN = 20


def possible_parents(ranking: pd.DataFrame, likely_names: pd.Series) -> pd.Index:
    """The ranked clones, best first, without two kinds that a plan would choose only for their diversity.

    `likely_names` has the field name that each unmatched DNA sample probably belongs to. Such a sample is left out if
    that clone is ranked too. A clone about which the data say almost nothing is left out if enough others are known.
    """
    ranked = ranking.dropna(subset="rank").sort_values("rank")
    ranked = ranked[~likely_names.reindex(ranked.index).isin(ranked.index)]
    known = ranked[~(ranked["reliability"] < LEAST_RELIABILITY)]
    return (known if len(known) >= ENOUGH_KNOWN else ranked).index


def genotype_names(duplicates: pd.DataFrame) -> dict[str, str]:
    """For each clone with a likely duplicate, one name for all that share its genotype."""
    clones = pd.concat([duplicates["clone_a"], duplicates["clone_b"]])
    return dict(zip(clones, genotypes_of(clones, duplicates), strict=True))


def choose_candidates(
    ranked: Iterable[str], count: int, *, genotypes: Mapping[str, str], required: Collection[str]
) -> list[str]:
    """The best `count` genotypes, each under its best-ranked name; and the required parents, under their own."""
    named = {genotypes.get(clone, clone): clone for clone in reversed(list(required))}
    chosen: dict[str, str] = {}
    for clone in ranked:
        if len(chosen) == count:
            break
        genotype = genotypes.get(clone, clone)
        chosen.setdefault(genotype, named.get(genotype, clone))
    return list((chosen | named).values())


@dataclass(frozen=True)
class Block:
    """Squares have a row and a column per candidate, the best first."""

    clones: pd.Index
    g: np.ndarray
    """The relationship by markers, carried through the pedigree to clones without DNA."""
    kinship: np.ndarray
    """What `close_kin` is held against: the greater of `g` and the pedigree's relationship."""
    can_pollinate: np.ndarray
    """By female, then male."""
    is_forbidden: np.ndarray
    is_released: np.ndarray
    required: np.ndarray
    """A row of female and male per cross."""
    ploidy: int = 2
    hidden: np.ndarray | float = 0.0
    """What unknown ancestors are expected to add to `g`. It counts in the coancestry, but bars no cross."""

    @property
    def coancestry(self) -> np.ndarray:
        """The chance that a copy drawn from each of two clones is the same by descent."""
        return (self.g + self.hidden) / self.ploidy

    def is_close_kin(self, options: CrossOptions) -> np.ndarray:
        return (self.kinship >= options.close_kin) | is_same_clone(self.g)

    def bars(self, options: CrossOptions) -> dict[str, np.ndarray]:
        """The pairs that each rule keeps out of the plan."""
        apart = ~(self.can_pollinate | self.can_pollinate.T)
        return dict(zip(BARS, (self.is_forbidden, apart, self.is_close_kin(options), self.is_released), strict=True))

    def allowed(self, options: CrossOptions) -> np.ndarray:
        return ~np.any(list(self.bars(options).values()), axis=0)

    def pair_table(self, options: CrossOptions) -> pd.DataFrame:
        """Every pair once, in the order of `np.triu_indices`. The better-ranked is the female, if it can be."""
        first, second = np.triu_indices(len(self.clones), 1)
        is_required = np.zeros(self.g.shape, bool)
        is_required[tuple(self.required.T)] = True
        is_turned = (self.can_pollinate.T & ~self.can_pollinate | is_required.T)[first, second]
        is_required = (is_required | is_required.T)[first, second]
        bars = self.bars(options)
        barred = np.select([bar[first, second] for bar in bars.values()], list(bars), "")
        pairs = {
            "female": self.clones[np.where(is_turned, second, first)],
            "male": self.clones[np.where(is_turned, first, second)],
            "coancestry": self.coancestry[first, second],
            "is_close_kin": bars["close_kin"][first, second],
            "is_reversible": (self.can_pollinate & self.can_pollinate.T)[first, second],
            "is_required": is_required,
            "barred": pd.Series(barred).mask(is_required | (barred == "")),
        }
        return pd.DataFrame(pairs)


def crossing_block(
    clones: pd.Index,
    g: np.ndarray,
    pedigree: np.ndarray,
    can_pollinate: np.ndarray,
    *,
    genotypes: Mapping[str, str],
    required: Collection[Pair] = (),
    forbidden: Collection[Pair] = (),
    released: Collection[Pair] = (),
    ploidy: int = 2,
    hidden: np.ndarray | float = 0.0,
) -> Block:
    """A cross that is named stands for that of the two genotypes, under any of their names."""
    places = {genotypes.get(clone, clone): place for place, clone in enumerate(clones)}

    def place_of(clone: str) -> int:
        return places.get(genotypes.get(clone, clone), -1)

    def square(pairs: Collection[Pair]) -> np.ndarray:
        marked = np.zeros((len(clones) + 1,) * 2, bool)  # The last row and column take the clones that are not here.
        for one, other in pairs:
            marked[place_of(one), place_of(other)] = True
        return (marked | marked.T)[:-1, :-1]

    block = Block(clones, g, np.maximum(g, pedigree), can_pollinate, square(forbidden), square(released), np.empty(0))
    wanted: dict[frozenset[int], tuple[int, int]] = {}
    for female, male in required:
        pair = place_of(female), place_of(male)
        if fault := _fault(block, *pair):
            raise SelectionError(f"`required` has {female} × {male}, but {fault}")
        wanted.setdefault(frozenset(pair), pair)
    return replace(block, required=np.array(list(wanted.values()), int).reshape(-1, 2), ploidy=ploidy, hidden=hidden)


def _fault(block: Block, female: int, male: int) -> str | None:
    if female == male:
        return "these are one genotype, and selfs are not planned. Remove it."
    if block.is_forbidden[female, male]:
        return "`forbidden` has the same two genotypes. Remove the cross from one of the lists."
    if block.can_pollinate[female, male]:
        return None
    if block.can_pollinate[male, female]:
        return "their `sex` under germplasm/ allows only the other direction. Write the female first."
    return "their `flowers`, `sex` or flowering times under germplasm/ do not allow it. Remove it, or correct those."
