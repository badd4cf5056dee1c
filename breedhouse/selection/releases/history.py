"""Today's results against a release's: what moved, and how well the release predicted."""

import numpy as np
import pandas as pd

from breedhouse.prediction.options import MERIT_MODEL
from breedhouse.prediction.protocol import MODEL
from breedhouse.prediction.validation.ability import correlation
from breedhouse.trials.analysis.stage_one import TRIAL

TOP = 20
MIN_CLONES = 10
"""A correlation over fewer clones is not given."""


def as_gebv(merit: pd.DataFrame, value: str = "breeding_value") -> pd.DataFrame:
    """Rows of `merit` under the names that `gebv` has, so that it is compared as the other models are."""
    return merit.rename(columns={value: "gebv", "parent_rank": "rank"}).assign(model=MERIT_MODEL)


def compare_gebv(now: pd.DataFrame, then: pd.DataFrame) -> pd.DataFrame:
    """A row per model that both have. `then` says in `released_model` where its values came from."""
    both, rows = now.merge(then, on=[*MODEL, "clone"], how="left", suffixes=("", "_then")), []
    for key, clones in both.groupby(MODEL):
        if len(shared := clones.dropna(subset="gebv_then")):
            row = {
                "n_clones": len(shared),
                "n_new_clones": len(clones) - len(shared),
                "correlation": correlation(shared["gebv"], shared["gebv_then"], least=MIN_CLONES),
                "mean_change": (shared["gebv"] - shared["gebv_then"]).abs().mean(),
                "top_20_kept": int(((shared["rank"] <= TOP) & (shared["rank_then"] <= TOP)).sum()),
                "released_model": shared["released_model"].iloc[0],
            }
            rows.append(dict(zip(MODEL, key, strict=True)) | row)
    return pd.DataFrame(rows)


def forward_accuracy(then: pd.DataFrame, later: pd.DataFrame) -> pd.DataFrame:
    """How released GEBVs predicted the adjusted means of `later` trials, per model and institute.

    Both are taken as differences from their trial's mean, so knowing a good field or country earns nothing. Clones
    that had no plots at the release are also scored on their own, since predicting them is the harder test.
    """
    rows, later = [], later.dropna(subset="weight")
    for key, released in then.groupby(MODEL):
        joined = later[later["trait"] == key[0]].merge(released[["clone", "gebv", "is_phenotyped"]], on="clone")
        for institute, own in joined.groupby("institute"):
            for which, means in {"all": own, "untested": own[~own["is_phenotyped"].astype(bool)]}.items():
                means = means[means.groupby(TRIAL)["clone"].transform("size") > 1]
                apart = means[["gebv", "mean"]] - means.groupby(TRIAL)[["gebv", "mean"]].transform("mean")
                clones = apart.groupby(means["clone"]).mean()
                if not np.isnan(r := correlation(clones["gebv"], clones["mean"], least=MIN_CLONES)):
                    row = {"institute": institute, "clones": which, "n_clones": len(clones), "predictive_ability": r}
                    row |= {"n_trials": means.groupby(TRIAL).ngroups}
                    row |= {"slope": r * clones["mean"].std() / clones["gebv"].std()}
                    rows.append(dict(zip(MODEL, key, strict=True)) | row)
    return pd.DataFrame(rows)
