"""The share of a cross's progeny that carries a gene."""

from math import comb

import numpy as np
import pandas as pd


def gamete_chances(copies: float, ploidy: float) -> tuple[float, float]:
    """The chances that a gamete has no copy, and that it has only copies. NaN for an unknown or odd parent.

    A gamete draws half of the parent's k chromosomes at random, so with c copies the chance of none is
    C(k − c, k/2) / C(k, k/2). Double reduction is left out.
    """
    if pd.isna(copies) or ploidy % 2:
        return np.nan, np.nan
    c, k = int(copies), int(ploidy)
    return comb(k - c, k // 2) / comb(k, k // 2), comb(c, k // 2) / comb(k, k // 2)


def carrier_shares(crosses: pd.DataFrame, calls: pd.DataFrame) -> pd.DataFrame:
    """For each cross (female, male) and each gene of `gene_calls`: the shares of `carriers` and of `homozygous` ones.

    One parent may settle a share alone: all progeny of a homozygous carrier are carriers.
    """
    rows = crosses[["female", "male"]].merge(calls[["gene"]].drop_duplicates(), how="cross")
    chances = []
    for side in ("female", "male"):
        own = rows.merge(calls.rename(columns={"clone": side}), "left", ["gene", side])
        rows[f"{side}_copies"] = own["copies"]
        chances.append(np.array(list(map(gamete_chances, own["copies"], own["ploidy"]))).reshape(-1, 2))
    both = np.where((chances[0] == 0) | (chances[1] == 0), 0, chances[0] * chances[1])
    return rows.assign(carriers=1 - both[:, 0], homozygous=both[:, 1])
