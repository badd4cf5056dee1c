"""The candidates' relationship by pedigree, and what it says of the markers of those without DNA."""

from collections.abc import Callable, Collection, Mapping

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
) -> tuple[np.ndarray, np.ndarray]:
    """A and H. `genomic` gives the G of some of the `typed` clones, by name."""
    ancestors = ancestry_of(links, [clone for clone in clones if clone not in typed])["parent"]
    g = genomic([clone for clone in dict.fromkeys([*clones, *ancestors]) if clone in typed])
    links = ancestry_of(links, clones)
    return single_step_relationship(links, clones, None, ploidy), single_step_relationship(links, clones, g, ploidy)
