"""Clones that are likely one genotype under several names."""

import numpy as np
import pandas as pd

from breedhouse.graphs import linked_groups

NO_DUPLICATES = pd.DataFrame({"clone_a": [], "clone_b": []}, dtype="str")
MAX_NAMED = 20


def genotypes_of(clones: pd.Series, pairs: pd.DataFrame) -> pd.Series:
    """Per clone, the first name among all that a chain of duplicate `pairs` (clone_a, clone_b) links to it."""
    numbers, names = pd.concat([pairs["clone_a"], pairs["clone_b"], clones]).factorize(sort=True)
    a, b, own = np.split(numbers, [len(pairs), 2 * len(pairs)])
    group = linked_groups(len(names), a, b)
    return pd.Series(names[np.unique(group, return_index=True)[1][group[own]]], clones.index)


def same_as(duplicates: pd.DataFrame) -> pd.Series:
    """By clone, the others that a chain of duplicate pairs joins to it."""
    clones = pd.Series(sorted({*duplicates["clone_a"], *duplicates["clone_b"]}), dtype="str")
    names = {}
    for _, group in clones.groupby(genotypes_of(clones, duplicates)):
        first = list(group[: MAX_NAMED + 1])
        for clone in group:
            others = [other for other in first if other != clone][:MAX_NAMED]
            names[clone] = ", ".join(others if len(group) <= MAX_NAMED + 1 else [*others, "…"])
    return pd.Series(names, dtype="str")
