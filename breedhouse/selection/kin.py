"""The candidates' relationship by pedigree, and what it says of the markers of those without DNA."""

from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd

from breedhouse.merit.pedigree import sound_links


def pooled_links(links: pd.DataFrame, genotypes: Mapping[str, str], clones: Collection[str]) -> pd.DataFrame:
    """The pedigree with one name for each genotype: that among `clones`, whose own record of its parents then wins."""
    chosen = {genotypes[clone]: clone for clone in clones if clone in genotypes}
    names = {clone: chosen.get(genotype, genotype) for clone, genotype in genotypes.items()}
    renamed = links.assign(
        **{column: links[column].map(lambda name: names.get(name, name)) for column in ("clone", "parent")}
    )
    own_first = np.argsort((renamed["clone"] != links["clone"]).to_numpy(), kind="stable")
    return sound_links(renamed.iloc[own_first].drop_duplicates(["clone", "role"]))[0]


def ancestry(links: pd.DataFrame, clones: Collection[str]) -> pd.DataFrame:
    """The links of the clones and of all their ancestors."""
    is_kept = links["clone"].isin(clones)
    while (is_new := links["clone"].isin(links.loc[is_kept, "parent"]) & ~is_kept).any():
        is_kept |= is_new
    return links[is_kept]


def joined_relationship(a: pd.DataFrame, g: pd.DataFrame) -> pd.DataFrame:
    """H = A + B (G − A₂₂) B′ with B = A.₂ A₂₂⁻¹, where 2 stands for the clones of `g` (Legarra et al. 2009)."""
    if g.empty:
        return a
    typed = a.loc[g.index, g.index].to_numpy()
    regression = np.linalg.solve(typed, a.loc[g.index].to_numpy()).T
    h = a + regression @ (g.to_numpy() - typed) @ regression.T
    h.loc[g.index, g.index] = g
    return (h + h.T) / 2
