"""The pedigree's relationship A, kept as its sparse inverse (Henderson 1976, Biometrics 32:69).

A pedigree comes as *links*: a row of `clone` and `parent` for each known parent, and two alike for a selfing.

At ploidy k the diagonal is 1 + (k − 1)F. Chromosomes are taken to pair at random, without double reduction, and each
parent to give half of them. A⁻¹ then has the diploid's form, and only F differs.
"""

from collections.abc import Iterable
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from breedhouse.graphs import cycles, linked_groups
from breedhouse.wording import first_few

NO_LINKS = pd.DataFrame({"clone": [], "parent": []}, dtype="str")
LEAST_MENDELIAN = 1e-6
"""After many selfings a clone is a copy of its parent, and A would be singular."""


def sound_links(links: pd.DataFrame) -> tuple[pd.DataFrame, list[tuple[str, str]]]:
    """Without the links that cannot be true, and (clone, note) for each fault."""
    is_own = links["clone"] == links["parent"]
    notes = [
        (clone, "It is recorded as its own parent, which is ignored.") for clone in links["clone"][is_own].unique()
    ]
    links = links[~is_own]
    has_too_many = links.groupby("clone")["parent"].transform("size") > 2
    for clone, parents in links[has_too_many].groupby("clone")["parent"]:
        notes.append((clone, f"It has {len(parents)} parents ({first_few(parents)}), so none is used. Keep two."))
    links = links[~has_too_many]
    if links.empty:
        return links, notes
    names, child, parent = _numbered(links)
    loop = cycles(len(names), child, parent)
    is_in_loop = loop[child] == loop[parent]
    for number in np.unique(loop[child[is_in_loop]]):
        members = names[loop == number]
        cause = f"The pedigree has a loop: {first_few(members)} are each their own ancestor"
        notes.append((members[0], f"{cause}. The links between them are ignored. Correct the one that is wrong."))
    return links[~is_in_loop], notes


def families_of(links: pd.DataFrame, clones: Iterable[str]) -> pd.DataFrame:
    """The links that a chain of links joins to any of some clones."""
    if links.empty:
        return links
    names, child, parent = _numbered(links)
    family = linked_groups(len(names), child, parent)
    return links[np.isin(family[child], family[names.isin(list(clones))])]


def ancestry_of(links: pd.DataFrame, clones: Iterable[str]) -> pd.DataFrame:
    """The links from some clones back to their founders."""
    if links.empty:
        return links
    names, child, parent = _numbered(links)
    is_reached = names.isin(list(clones))
    while not is_reached[parent[is_reached[child]]].all():
        is_reached[parent[is_reached[child]]] = True
    return links[is_reached[child]]


class Pedigree:
    """Of `clones`, among which are all that the sound `links` name."""

    def __init__(self, clones: pd.Index, links: pd.DataFrame, ploidy: int = 2) -> None:
        self._ploidy = ploidy
        self._child = clones.get_indexer(links["clone"])
        self._parent = clones.get_indexer(links["parent"])
        self._parents = np.full((len(clones), 2), -1)
        self._parents[self._child, links.groupby("clone").cumcount().to_numpy()] = self._parent
        self.has_relatives = np.isin(np.arange(len(clones)), [self._child, self._parent])

    @property
    def inbreeding(self) -> np.ndarray:
        return self._inbreeding_and_mendelian[0]

    @cached_property
    def precision(self) -> sparse.csr_array:
        """A⁻¹ = (I − P)′·D⁻¹·(I − P), where P has ½ for each parent."""
        return (self._sampling.T @ sparse.diags_array(1 / self._mendelian) @ self._sampling).tocsr()

    def group_sides(self, groups: np.ndarray) -> np.ndarray:
        """A⁻¹ times each clone's expected value, where its unknown parents have the values `groups` (Quaas 1988)."""
        unknown = (self._parents < 0).mean(axis=1)
        return self._sampling.T @ (groups * (unknown / self._mendelian)[:, None])

    def filled_from_relatives(self, labels: np.ndarray) -> np.ndarray:
        """A clone without a label (−1) takes the least of its descendants', or else the greatest of its ancestors'."""
        labels = np.where(labels < 0, np.inf, labels)
        for source, target, choose in (
            (self._child, self._parent, np.minimum),
            (self._parent, self._child, np.maximum),
        ):
            lacks = np.isinf(labels[target])
            labels[np.isinf(labels)] = np.inf if choose is np.minimum else -np.inf
            before = np.empty(0)
            while not np.array_equal(before, labels):
                before = labels.copy()
                choose.at(labels, target[lacks], labels[source[lacks]])
        return np.where(np.isinf(labels), -1, labels).astype(int)

    @cached_property
    def _sampling(self) -> sparse.csr_array:
        """I − P."""
        size = len(self._parents)
        halves = sparse.csr_array((np.full(len(self._child), 0.5), (self._child, self._parent)), (size, size))
        return sparse.eye_array(size) - halves

    @property
    def _mendelian(self) -> np.ndarray:
        return np.maximum(self._inbreeding_and_mendelian[1], LEAST_MENDELIAN)

    @cached_property
    def _inbreeding_and_mendelian(self) -> tuple[np.ndarray, np.ndarray]:
        size = len(self._parents)
        if not len(self._child):
            return np.zeros(size), np.ones(size)
        from breedhouse.relationships.pedigree_kernel import inbreeding  # Late: it loads the compiler.

        generation = np.zeros(size, int)
        while (is_early := generation[self._child] <= generation[self._parent]).any():
            np.maximum.at(generation, self._child[is_early], generation[self._parent[is_early]] + 1)
        return inbreeding(self._parents, np.argsort(generation, kind="stable"), self._ploidy)


def _numbered(links: pd.DataFrame) -> tuple[pd.Index, np.ndarray, np.ndarray]:
    numbers, names = pd.concat([links["clone"], links["parent"]]).factorize(sort=True)
    return names, numbers[: len(links)], numbers[len(links) :]
