"""SoyNAM's families, as predicted from their two parents and as they grew. It needs ../shared.

python -m benchmarks.inbred_crosses
"""

import numpy as np
import pandas as pd

from breedhouse import api
from tests.sites import shared

TRAITS = ("yield", "height", "protein")
COMMON_PARENT = "IA3023"
N_FOLDS = 3


def table(name: str) -> pd.DataFrame:
    return pd.read_csv(shared("programmes", "soynam", f"{name}.qa.csv.gz")).rename(columns={"strain": "clone"})


def with_common_parent(families: pd.Series, founders: pd.Series) -> api.Genotypes:
    """The file counts the common parent's allele, and leaves a marker blank in a family whose parents both have it."""
    calls = table("gen").set_index("id")
    members = pd.concat([families, pd.Series(founders.index, founders)])
    calls = calls.loc[calls.index.intersection(members.index)]
    calls = calls.mask(calls.isna().groupby(members).transform("mean") > 0.9, 2).T.assign(**{COMMON_PARENT: 2}).T
    places = calls.columns.str.extract(r"Gm(?P<chrom>\d+)_(?P<pos>\d+)").astype({"pos": int})
    markers = places.assign(marker=calls.columns, ref=None, alt=None)
    return api.prepare(api.Genotypes.from_dosages(calls.to_numpy(), calls.index, markers))


def as_grown(plots: pd.DataFrame, trait: str) -> pd.DataFrame:
    """By family: its mean, and its genetic SD from the covariance of its lines in two halves of the environments."""
    within = plots[trait] - plots.groupby(["environ", "family", "set"])[trait].transform("mean")
    half = plots.groupby("family")["environ"].rank(method="dense") % 2
    halves = within.groupby([plots["family"], plots["clone"], half]).mean().unstack()
    variances = halves.groupby("family").apply(lambda own: own.cov().iloc[0, 1])
    return pd.DataFrame({"real_mean": plots.groupby("family")[trait].mean(), "real_sd": np.sqrt(variances.clip(0))})


def main() -> None:
    plots, checks = table("data.line"), table("data.check")
    families = plots.groupby("clone")["family"].first()
    typed = checks[checks["clone"].isin(table("gen")["id"])].groupby("clone")["family"].agg(lambda own: own.mode()[0])
    founders = pd.Series(typed.index, typed)
    founders = founders[founders.index.isin(families)]
    genotypes = with_common_parent(families, founders)
    founders = founders[founders.isin(genotypes.clones)].sort_index()
    parents = genotypes.take(clones=genotypes.index.get_indexer([COMMON_PARENT, *founders]))
    print(f"{len(founders)} families, {genotypes.n_markers} markers")
    for trait in TRAITS:
        own = plots.dropna(subset=trait)
        own = own.assign(**{trait: own[trait] - own.groupby("environ")[trait].transform("mean")})
        means, found = own.groupby(["clone", "family"], as_index=False)[trait].mean(), []
        for hidden in (founders[fold::N_FOLDS] for fold in range(N_FOLDS)):
            training = means[~means["family"].isin(hidden.index)]
            effects = api.gblup(genotypes, training, trait).effects
            crosses = api.crosses(parents, effects, [(COMMON_PARENT, male) for male in hidden])
            found.append(crosses.set_index(hidden.index))
        both = pd.concat(found).join(as_grown(own, trait), how="inner")
        print(
            f"{trait}: {len(both)} families; means r = {both['mean'].corr(both['real_mean']):.2f}; "
            f"SDs r = {both['sd'].corr(both['real_sd']):.2f}, "
            f"{both['sd'].mean():.3g} against {both['real_sd'].mean():.3g}"
        )


if __name__ == "__main__":
    main()
