"""Which of another institute's clones to ask for, and how well one's own model predicts them."""

from typing import Any

import numpy as np
import pandas as pd

from breedhouse.identity.duplicates import genotypes_of
from breedhouse.prediction.validation.ability import ability, over_folds

PAIR = ["model", "training", "institute"]
MEASURED = ["n_clones", "n_distinct", "predictive_ability", "ci_low", "ci_high", "accuracy", "bias"]


def cross_institute_abilities(
    gebv: pd.DataFrame, means: pd.DataFrame, duplicates: pd.DataFrame, min_clones: int
) -> pd.DataFrame:
    """One trait's institutes' models against the other institutes' `clone_means`, which may have a `family`.

    A clone that trained the model does not count, nor does its duplicate under another name.
    """
    rows = []
    gebv = gebv.assign(genotype=genotypes_of(gebv["clone"], duplicates))
    for (model, training), scores in gebv.groupby(["model", "training"]):
        unseen = scores[~scores["genotype"].isin(scores["genotype"][scores["is_phenotyped"]])]
        foreign = means[means["institute"] != training].merge(unseen[["clone", "genotype", "gebv"]])
        for institute, tested in foreign.groupby("institute"):
            if tested["genotype"].nunique() >= min_clones:
                key = {"model": model, "training": training, "institute": institute}
                rows.append(key | over_folds([ability(tested)]))
    return pd.DataFrame(rows, columns=[*PAIR, *MEASURED])


def exchange_list(
    gebv: pd.DataFrame, abilities: pd.DataFrame, duplicates: pd.DataFrame, held: pd.DataFrame, size: int
) -> pd.DataFrame:
    """Per model, the best `size` distinct genotypes of each other institute that its own institute lacks.

    `held` has a row (institute, clone) for each clone that an institute has genotyped or grown.
    """
    owned = pd.MultiIndex.from_arrays([held["institute"], genotypes_of(held["clone"], duplicates)])
    offered = gebv[gebv["rank"].notna()].assign(genotype=genotypes_of(gebv["clone"], duplicates))
    offered = offered[~pd.MultiIndex.from_frame(offered[["training", "genotype"]]).isin(owned)]
    best = offered.sort_values("rank").drop_duplicates([*PAIR, "genotype"]).groupby(PAIR).head(size)
    best = best.assign(rank=best.groupby(PAIR).cumcount() + 1)[[*PAIR, "rank", "clone", "gebv", "reliability"]]
    best = best.merge(abilities[[*PAIR, "predictive_ability", "ci_low"]], how="left", on=PAIR)
    best["warning"] = [_warning(row) for row in best.itertuples()]
    return best.drop(columns="ci_low").rename(columns={"predictive_ability": "cross_ability"})


def _warning(row: Any) -> str | None:
    if np.isnan(row.predictive_ability):
        return f"Untested: {row.institute} has too few other clones with values of this trait to check this order."
    if row.ci_low <= 0:
        return f"No better than chance: {row.training}'s model does not predict {row.institute}'s own trials."
    return None
