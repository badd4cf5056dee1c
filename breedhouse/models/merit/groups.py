"""Genetic groups: the mean of the clones that entered an institute's trials together (Quaas 1988; Westell et al. 1988).

A clone without DNA has its cohort's mean in place of each unknown parent. The means are random, so a cohort that no
check links to the others stays near its neighbours in time:

    group = institute + trend × season + Σ steps up to its season + cohort

Clones that first stand in replicated trials have been selected before, so they are a cohort apart from that season's
single plots.
"""

import numpy as np
import pandas as pd
from scipy import sparse

from breedhouse.prediction.validation.folds import season_numbers
from breedhouse.relationships.population import Population

GROUP_TERMS = ("institute", "cohort_trend", "cohort_step", "cohort")
COHORT = ["time", "institute", "is_replicated"]


def group_columns(population: Population, entries: pd.DataFrame) -> dict[str, sparse.csr_array]:
    """For each term that tells some clones apart, clones × its effects.

    `entries` has a row per clone and trial, with `clone`, `institute`, `season` and `is_replicated`.
    """
    first = entries.assign(time=season_numbers(entries["season"])).sort_values(COHORT)
    first = first.drop_duplicates("clone")
    cohort = np.full(population.size, -1)
    cohort[population.clones.get_indexer(first["clone"])] = first.groupby(COHORT).ngroup()
    cohorts = first[COHORT].drop_duplicates(ignore_index=True)
    members = _members(population, population.pedigree.filled_from_relatives(cohort), len(cohorts))
    is_used = members.sum(axis=0) > 1e-9
    if is_used.sum() < 2:
        return {}
    members, cohorts = members[:, np.flatnonzero(is_used)], cohorts[is_used]
    of_institute = pd.get_dummies(cohorts["institute"]).to_numpy(float)
    time = cohorts.groupby("institute")["time"].rank(method="dense").to_numpy()
    steps = [own * (time >= start) for own in of_institute.T for start in np.unique(time[own > 0])[1:]]
    designs = {"cohort": np.eye(len(cohorts))}
    if of_institute.shape[1] > 1:
        designs["institute"] = of_institute
    if steps:
        centred = time - of_institute @ (time @ of_institute / of_institute.sum(axis=0))
        designs |= {"cohort_trend": of_institute * centred[:, None], "cohort_step": np.column_stack(steps)}
    return {term: members @ sparse.csr_array(design) for term, design in designs.items()}


def _members(population: Population, cohort: np.ndarray, n_cohorts: int) -> sparse.csr_array:
    """Clones × cohorts: each one's share in the clone's expected value. It is 0 for a clone with DNA."""
    members = np.equal.outer(cohort, np.arange(n_cohorts)).astype(float)
    if len(untyped := population.untyped):
        members[untyped] = population.single_step.residual_times(population.pedigree.group_sides(members)[untyped])
    members[population.typed] = 0
    return sparse.csr_array(np.where(np.abs(members) > 1e-6, members, 0))
