"""The candidates' relationship by pedigree, and what it says of the markers of those without DNA."""

from collections.abc import Callable, Collection, Mapping
from functools import cache

import numpy as np
import pandas as pd

from breedhouse.relationships.pedigree import ancestry_of, sound_links
from breedhouse.relationships.single_step import single_step_relationship


def pooled_links(links: pd.DataFrame, genotypes: Mapping[str, str], clones: Collection[str]) -> pd.DataFrame:
    """The pedigree with one name for each genotype: that among `clones`, whose own record of its parents then wins."""
    chosen = {genotypes[clone]: clone for clone in clones if clone in genotypes}
    names = {clone: chosen.get(genotype, genotype) for clone, genotype in genotypes.items()}
    renamed = links.assign(
        **{column: links[column].map(lambda name: names.get(name, name)) for column in ("clone", "parent")}
    )
    own_first = np.argsort((renamed["clone"] != links["clone"]).to_numpy(), kind="stable")
    return sound_links(renamed.iloc[own_first].drop_duplicates(["clone", "role"]))[0]


def candidate_relationships(
    clones: list[str],
    links: pd.DataFrame,
    typed: Collection[str],
    genomic: Callable[[list[str]], pd.DataFrame],
    ploidy: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A, H, and what unknown ancestors are expected to add to H. `genomic` gives the G of some `typed` clones."""
    ancestors = ancestry_of(links, [clone for clone in clones if clone not in typed])["parent"]
    g = genomic([clone for clone in dict.fromkeys([*clones, *ancestors]) if clone in typed])
    links = ancestry_of(links, clones)
    h = single_step_relationship(links, clones, g, ploidy)
    hidden = hidden_relationship(h, known_shares(clones, links, set(g.index)))
    return single_step_relationship(links, clones, None, ploidy), h, hidden


def known_shares(clones: list[str], links: pd.DataFrame, typed: Collection[str]) -> np.ndarray:
    """The share of each clone's genome that comes from clones with DNA, itself included.

    Where that covers less than half as much as the pedigree does, it is the share of its parents that are recorded.
    """
    parents = links.groupby("clone")["parent"].agg(list).to_dict()

    @cache
    def from_typed(clone: str) -> float:
        return 1.0 if clone in typed else sum(map(from_typed, parents.get(clone, ()))) / 2

    by_dna = np.array([from_typed(clone) for clone in clones])
    by_pedigree = np.array([1.0 if clone in typed else len(parents.get(clone, ())) / 2 for clone in clones])
    return by_dna if 2 * by_dna.sum() >= by_pedigree.sum() else by_pedigree


def hidden_relationship(h: np.ndarray, known: np.ndarray) -> np.ndarray:
    """H takes an unknown ancestor as unrelated to everyone, and a plan would choose its offspring for that.

    But nothing says that it is less related than the others. So all unknown ancestors share one common source, as with
    a metafounder (Legarra et al. 2015, Genetics 200:455). The source is the mean of the `known` candidates, scaled so
    that its relationship with them, and with itself, is their average relationship m with each other. A clone of
    unknown origin is also as inbred as they are. The result is added to H, which stays positive semidefinite.
    """
    if np.count_nonzero(known) < 2:
        return np.zeros(h.shape)
    weights, unknown = known / known.sum(), 1 - known
    with_mean = h @ weights
    whole = weights @ with_mean
    between = (whole - weights**2 @ h.diagonal()) / (1 - weights @ weights)
    between = float(np.clip(between, 0, max(whole, 0)))
    shared = np.outer(unknown, with_mean * (between / whole if between else 0))
    hidden = shared + shared.T + between * np.outer(unknown, unknown)
    return hidden + np.diag(unknown * np.maximum(weights @ h.diagonal() - (h + hidden).diagonal(), 0))
