"""The clones of other panels, at the markers that they share with a training set's panel."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from breedhouse.errors import NotEnoughDataError
from breedhouse.genotypes.match import Match, match_markers
from breedhouse.genotypes.matrix import MISSING, Genotypes
from breedhouse.genotypes.ploidy import ploidy_name


@dataclass(frozen=True, eq=False)
class ExternalPanel:
    """The clones that the training panel lacks and this panel has."""

    name: str
    clones: np.ndarray
    shared: np.ndarray
    """The rows of the training panel's markers that they have."""
    calls: np.ndarray
    """At the `shared` markers, counting the training panel's alleles."""

    def at_all_markers(self, n_markers: int) -> np.ndarray:
        calls = np.full((n_markers, len(self.clones)), MISSING, np.uint8)
        calls[self.shared] = self.calls
        return calls


def shared_markers(panel: Genotypes, other: Genotypes, needed: int) -> Match:
    """Pass `other` whole: the clones that both have orient a panel without alleles."""
    if other.ploidy != panel.ploidy:
        raise NotEnoughDataError(
            f"They are {ploidy_name(other.ploidy)}, and the model's clones are {ploidy_name(panel.ploidy)}."
        )
    match = match_markers(panel, other)
    if len(match.in_a) < min(needed, panel.n_markers):
        raise NotEnoughDataError(f"They share {len(match.in_a)} of the model's markers, and {needed} are needed.")
    return match


def external_panels(
    panel: Genotypes, others: Mapping[str, Genotypes], needed: int, wanted: np.ndarray | None = None
) -> tuple[list[ExternalPanel], dict[str, str]]:
    """The panels that share the `needed` markers, and by name why each other one cannot be used.

    A clone that two of them hold is taken from the one that shares more markers. `wanted` limits the clones.
    """
    matched, unusable = [], {}
    for name, other in others.items():
        try:
            matched.append((name, other, shared_markers(panel, other, needed)))
        except NotEnoughDataError as reason:
            unusable[name] = str(reason)
    known, found = panel.clones, []
    for name, other, match in sorted(matched, key=lambda each: -len(each[2].in_a)):
        new = other.take(clones=~other.index.isin(known) & (wanted is None or other.index.isin(wanted)))
        known = np.append(known, new.clones)
        found.append(ExternalPanel(name, new.clones, match.in_a, match.oriented(new)))
    return found, unusable


def shared_by_all(panel: Genotypes, others: Iterable[Genotypes], needed: int) -> Genotypes:
    """The panel at the markers that the others have too. One that would leave fewer than `needed` does not count."""
    rows = np.arange(panel.n_markers)
    for other in others:
        with suppress(NotEnoughDataError):
            shared = np.intersect1d(rows, shared_markers(panel, other, needed).in_a)
            rows = shared if len(shared) >= min(needed, len(rows)) else rows
    return panel.take(markers=rows)
