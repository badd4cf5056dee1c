import numpy as np
import pandas as pd
import pytest

from breedhouse.prediction.validation.comparison import compare_effects, compare_gebvs
from breedhouse.prediction.validation.exchange import cross_institute_abilities, exchange_list
from tests.prediction.data import pairs

CLONES = [f"c{i:02d}" for i in range(40)]
HOME = ["a"] * 10 + ["b"] * 30


def model(values, training="a", best="higher"):
    rows = pd.DataFrame({"model": "gblup", "training": training, "clone": CLONES, "institute": HOME, "gebv": values})
    ranks = rows["gebv"].rank(ascending=best == "lower")
    return rows.assign(rank=ranks, reliability=0.4, is_phenotyped=rows["institute"] == training)


def test_models_are_compared_on_the_clones_that_both_rank():
    x, y = np.random.default_rng(0).multivariate_normal([0, 0], [[1, 0.7], [0.7, 1]], 40).T
    gebv = pd.concat([model(x, best="lower"), model(y, "b", best="lower")[:34], model(x * 0, "c").assign(rank=np.nan)])
    found = compare_gebvs(gebv, 8, "joint").set_index("institute")
    x, y, row = x[10:34], y[10:34], found.loc["b"]
    assert found["n_top"].to_dict() == {"a": 5, "b": 8, "joint": 8}
    assert row["pearson"] == pytest.approx(np.corrcoef(x, y)[0, 1])
    assert row["kendall"] == pytest.approx(np.sign((x - x[:, None]) * (y - y[:, None])).sum() / (24 * 23))
    assert row["top_overlap"] == len(set(np.argsort(x)[:8]) & set(np.argsort(y)[:8]))
    assert row["top_overlap_by_chance"] == pytest.approx(64 / 24)


def test_effects_are_compared_for_the_same_allele_under_any_name():
    shared = pd.DataFrame({"training": list("aaaabbbb"), "marker": list("pqrswxyz"), "position": [0, 1, 2, 3] * 2})
    shared["is_flipped"] = shared["marker"] == "x"
    effects = shared[["training", "marker"]].assign(model="gblup", effect=[1, 5, -2, 3, 1, -5, -2, 3])
    assert compare_effects(effects, shared)[["n_markers", "pearson"]].to_numpy() == pytest.approx(np.array([[4, 1]]))


@pytest.mark.parametrize(("sign", "n_grown", "warning"), [(1, 30, None), (-1, 30, "No better"), (1, 5, "Untested")])
def test_the_exchange_list_offers_new_genotypes_and_warns(sign, n_grown, warning):
    gebv = model(np.arange(40.0))
    duplicates = pairs(("joint", "c00", "c39"), ("b", "c36", "c37"))
    held = pd.DataFrame({"institute": [*HOME, "a"], "clone": [*CLONES, "c38"]})
    means = gebv[-n_grown:].assign(phenotype=sign * gebv["gebv"], h2_mean=1.0)[
        ["institute", "clone", "phenotype", "h2_mean"]
    ]
    abilities = cross_institute_abilities(gebv, means, duplicates, 10)
    assert abilities[["n_clones", "n_distinct"]].to_numpy().tolist() == [[29, 28]] * (n_grown == 30)
    offered = exchange_list(gebv, abilities, duplicates, held, 3)
    assert offered[["rank", "clone"]].to_numpy().tolist() == [[1, "c37"], [2, "c35"], [3, "c34"]]
    assert offered["warning"].str.startswith(warning).all() if warning else offered["warning"].isna().all()
