"""The candidates' relationship by pedigree, and what it says of the markers of those without DNA."""

from collections.abc import Collection, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter

import numpy as np
import pandas as pd


def pooled_links(links: pd.DataFrame, genotypes: Mapping[str, str], clones: Collection[str]) -> pd.DataFrame:
    """The pedigree with one name for each genotype: that among `clones`, whose own record of its parents then wins."""
    chosen = {genotypes[clone]: clone for clone in clones if clone in genotypes}
    names = {clone: chosen.get(genotype, genotype) for clone, genotype in genotypes.items()}
    renamed = links.assign(
        **{column: links[column].map(lambda name: names.get(name, name)) for column in ("clone", "parent")}
    )
    own_first = np.argsort((renamed["clone"] != links["clone"]).to_numpy(), kind="stable")
    return renamed.iloc[own_first].drop_duplicates(["clone", "role"])


def ancestry(links: pd.DataFrame, clones: Collection[str]) -> dict[str, list[str]]:
    """The clones and all their ancestors, each with its parents, and parents first. `links` has clone and parent.

    The links of a loop are dropped, as nothing says which of them is wrong.
    """
    recorded: dict[str, list[str]] = {}
    for clone, parent in links[["clone", "parent"]].to_numpy():
        recorded.setdefault(clone, []).append(parent)
    parents: dict[str, list[str]] = {}
    waiting = sorted(clones)
    while waiting:
        if (clone := waiting.pop()) not in parents:
            parents[clone] = recorded.get(clone, [])
            waiting += parents[clone]
    while True:
        try:
            return {clone: parents[clone] for clone in TopologicalSorter(parents).static_order()}
        except CycleError as error:
            loop = error.args[1]
            for clone in loop:
                parents[clone] = [parent for parent in parents[clone] if parent not in loop]


def pedigree_relationship(parents: Mapping[str, Sequence[str]], clones: Sequence[str]) -> pd.DataFrame:
    """A among `clones`, by the tabular method, from their `ancestry`."""
    names = pd.Index(list(parents))
    a = np.eye(len(names))
    for row, own in enumerate(parents.values()):
        known = [names.get_loc(parent) for parent in own]
        a[row, :row] = a[:row, row] = a[known, :row].sum(axis=0) / 2
        if len(known) == 2:
            a[row, row] += a[known[0], known[1]] / 2
    return pd.DataFrame(a, names, names).loc[clones, clones]


def joined_relationship(a: pd.DataFrame, g: pd.DataFrame) -> pd.DataFrame:
    """H = A + B (G − A₂₂) B′ with B = A.₂ A₂₂⁻¹, where 2 stands for the clones of `g` (Legarra et al. 2009)."""
    if g.empty:
        return a
    typed = a.loc[g.index, g.index].to_numpy()
    regression = np.linalg.solve(typed, a.loc[g.index].to_numpy()).T
    h = a + regression @ (g.to_numpy() - typed) @ regression.T
    h.loc[g.index, g.index] = g
    return (h + h.T) / 2
