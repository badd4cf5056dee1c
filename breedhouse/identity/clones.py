"""The list of clones, and the names that institutes share."""

from collections.abc import Mapping
from itertools import combinations

import pandas as pd

from breedhouse.genotypes.match import match_markers
from breedhouse.genotypes.matrix import Genotypes
from breedhouse.genotypes.namesakes import compare_samples


def list_clones(plots: pd.DataFrame, genotyped: pd.DataFrame) -> pd.DataFrame:
    """`plots` has a row per plot; `genotyped` has clone, institute and `left_out`."""
    counts = plots.groupby(["clone", "institute"]).size().reset_index(name="n_plots")
    both = pd.concat([counts, genotyped[["clone", "institute"]].assign(n_plots=0)])
    clones = both.sort_values(["n_plots", "institute"], ascending=[False, True]).groupby("clone", as_index=False)
    clones = clones.agg({"institute": "first", "n_plots": "sum"})
    passed = genotyped.loc[genotyped["left_out"].isna(), "clone"]
    return clones.assign(is_genotyped=clones["clone"].isin(passed), is_phenotyped=clones["n_plots"] > 0)


def compare_namesakes(users: pd.DataFrame, panels: Mapping[str, Genotypes], *, min_ibs: float) -> pd.DataFrame:
    """For each clone and pair of institutes that use its name (`users`), whether their calls agree."""
    rows = []
    by_institute = {institute: set(own["clone"]) for institute, own in users.groupby("institute")}
    for a, b in combinations(sorted(by_institute), 2):
        shared = sorted(by_institute[a] & by_institute[b])
        compared = {}
        if shared and a in panels and b in panels:
            match = match_markers(panels[a], panels[b])
            first = panels[a].take(markers=match.in_a).calls
            second = match.oriented(panels[b])
            found = compare_samples(
                first, panels[a].index, second, panels[b].index, min_ibs=min_ibs, ploidy=panels[a].ploidy
            )
            compared = {row.Index: (row.status, row.n_calls, row.ibs) for row in found.itertuples()}
        rows += [(clone, a, b, *compared.get(clone, ("name_only", 0, float("nan")))) for clone in shared]
    return pd.DataFrame(rows, columns=["clone", "institute_a", "institute_b", "status", "n_calls", "ibs"])
