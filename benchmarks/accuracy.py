"""Merit's predictive ability on every real set, beside five other methods on the same ten folds.

python -m benchmarks.accuracy FOLDER [METHOD ...]

The peers take about half an hour. Every method's predictions are kept in FOLDER: delete a file to compute it again.
With METHODs, only those are computed. It needs ../shared, LightGBM, and R with BGLR.
"""

import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import Row, show
from breedhouse import api
from breedhouse.genotypes.matrix import Genotypes, is_common
from breedhouse.mixed import Model, Term, reml
from breedhouse.models import predictor
from breedhouse.prediction.training import TrainingSet
from breedhouse.prediction.validation.ability import correlation
from breedhouse.prediction.validation.cross_validation import Split, cross_validate
from breedhouse.prediction.validation.folds import Splitter
from breedhouse.prediction.validation.options import ValidationOptions
from breedhouse_resources.site import Site
from tests.sites import copy_of_shared, imputed_calls, query, refreshed, shared

SETTINGS = '\n[model]\nkinds = ["gblup", "two_stage"]\n[validation]\nschemes = ["kfold"]\n'
BAYES_B = """
folder <- commandArgs(TRUE)[1]; y <- scan(file.path(folder, "y"), quiet = TRUE); set.seed(1)
x <- matrix(readBin(file.path(folder, "x"), "double", file.size(file.path(folder, "x")) / 8), length(y), byrow = TRUE)
fit <- BGLR::BGLR(y, ETA = list(list(X = x, model = "BayesB")), nIter = 1200, burnIn = 200, verbose = FALSE,
                  saveAt = file.path(folder, "chain"))
write(fit$yHat, file.path(folder, "predicted"), 1)
"""


@dataclass(frozen=True)
class Case:
    """One trait of one set."""

    name: str
    dosages: pd.DataFrame
    tested: pd.DataFrame
    """By clone: `fold`, `phenotype`, and a column of held-out predictions for each of breedhouse's own models."""


def gaussian_kernel(x: np.ndarray, y: np.ndarray, train: np.ndarray) -> np.ndarray:
    """exp(−d² / median d²), with its variance by REML."""
    products = x @ x.T
    distances = products.diagonal()[:, None] + products.diagonal() - 2 * products
    term = Term("kernel", np.flatnonzero(train), np.exp(-distances / np.median(distances)))
    return reml(Model(y[train], terms=[term])).blup("kernel")[~train]


def random_forest(x: np.ndarray, y: np.ndarray, train: np.ndarray) -> np.ndarray:
    from sklearn.ensemble import RandomForestRegressor

    forest = RandomForestRegressor(200, max_features=0.1, min_samples_leaf=3, random_state=0)
    return forest.fit(x[train], y[train]).predict(x[~train])


def lightgbm(x: np.ndarray, y: np.ndarray, train: np.ndarray) -> np.ndarray:
    import lightgbm as lgb

    settings = {"learning_rate": 0.03, "num_leaves": 8, "min_data_in_leaf": 10, "feature_fraction": 0.1}
    settings |= {"bagging_fraction": 0.8, "bagging_freq": 1, "num_threads": 1, "verbose": -1, "seed": 0}
    return np.asarray(lgb.train(settings, lgb.Dataset(x[train], y[train]), 200).predict(x[~train]))


def bayes_b(x: np.ndarray, y: np.ndarray, train: np.ndarray) -> np.ndarray:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (x - x.mean(axis=0)).tofile(folder / "x")
        (folder / "y").write_text(" ".join(np.where(train, y.astype(str), "NA")))
        (folder / "run.R").write_text(BAYES_B)
        subprocess.run(["Rscript", folder / "run.R", folder], check=True)
        return np.loadtxt(folder / "predicted")[~train]


PEERS = {peer.__name__: peer for peer in (gaussian_kernel, random_forest, lightgbm, bayes_b)}


def kept(path: Path, compute: Callable[[], pd.DataFrame]) -> pd.DataFrame:
    if not path.exists():
        compute().to_csv(path, index=False)
    return pd.read_csv(path, dtype={"clone": str})


def cassava(folder: Path) -> Iterator[Case]:
    """Each institute on its own plots, through a site's refresh."""

    def held_out() -> pd.DataFrame:
        site = copy_of_shared("cassava-site", folder / "cassava")
        with (site.root / "breedhouse.toml").open("a") as settings:
            settings.write(SETTINGS)
        return query(refreshed(site, "cv_summary"), "from cv_predictions where training <> 'joint'")

    predictions, site = kept(folder / "cassava.csv", held_out), Site.at(folder / "cassava")
    for panel, own in predictions.groupby("training"):
        clones = query(
            site, "select clone from panel_clones where panel = ? and left_out is null order by position", panel
        )
        dosages = imputed_calls(site, panel).T / 100
        yield from _cases(panel, pd.DataFrame(dosages, clones["clone"]), own)


def maize(folder: Path) -> Iterator[Case]:
    genotypes = api.prepare(api.load_genotypes(shared("maize", "mdp_genotype.hmp.txt")))
    traits = pd.read_csv(shared("maize", "mdp_traits.txt"), sep="\t", na_values="-999", index_col=False)
    names = {clone.upper(): clone for clone in genotypes.clones}
    values = traits[["EarHT", "dpoll", "EarDia"]].assign(clone=traits["<Trait>"].str.upper().map(names))
    yield from _one_value_a_clone(folder, "maize", genotypes, values.dropna(subset="clone"))


def read_wheat() -> tuple[Genotypes, pd.DataFrame]:
    markers = pd.read_csv(shared("wheat", "markers.csv.gz"))
    values = pd.read_csv(shared("wheat", "yield.csv"), dtype={"line": str}).rename(columns={"line": "clone"})
    genotypes = Genotypes.from_dosages(2.0 * markers.to_numpy()[:, 1:], values["clone"], list(markers.columns[1:]))
    return genotypes.take(markers=is_common(genotypes.maf(), 0.05)), values.drop(columns="fold")


def wheat(folder: Path) -> Iterator[Case]:
    yield from _one_value_a_clone(folder, "wheat", *read_wheat())


def _one_value_a_clone(folder: Path, name: str, genotypes: Genotypes, values: pd.DataFrame) -> Iterator[Case]:
    def held_out() -> pd.DataFrame:
        traits = list(values.columns.drop("clone"))
        layout = values.assign(institute=name, season="", trial="", location="")
        layout["clone_index"] = genotypes.index.get_indexer(layout["clone"])
        plots = {t: layout.assign(value=layout[t]).dropna(subset="value").reset_index(drop=True) for t in traits}
        pairs = api.duplicates(genotypes).assign(panel=name)
        splitters = {t: Splitter(plots[t], pairs, pd.Series(), (), ValidationOptions()) for t in traits}
        folds = {trait: splitter.folds("kfold") for trait, splitter in splitters.items()}
        training = TrainingSet(genotypes, plots, (), duplicates=pairs)
        splits = {trait: Split(plots[trait], folds[trait]) for trait in traits}
        models = ("gblup", "merit")
        return pd.concat(cross_validate(predictor(m).fit(training), splits)[0].assign(model=m) for m in models)

    dosages = pd.DataFrame(genotypes.dosages(), genotypes.clones)
    yield from _cases(name, dosages, kept(folder / f"{name}.csv", held_out))


def _cases(name: str, dosages: pd.DataFrame, predictions: pd.DataFrame) -> Iterator[Case]:
    for trait, own in predictions.groupby("trait"):
        tested = own.pivot(index=["clone", "fold"], columns="model", values="gebv").reset_index("fold")
        tested["phenotype"] = own.groupby("clone")["phenotype"].first()
        yield Case(f"{name} {trait}", dosages.loc[tested.index], tested)


def peer_predictions(case: Case, peer: str) -> pd.DataFrame:
    """A peer is trained on the other folds' clone means."""
    x, y = case.dosages.to_numpy(), case.tested["phenotype"].to_numpy()
    predicted = np.zeros(len(y))
    for fold in case.tested["fold"].unique():
        train = (case.tested["fold"] != fold).to_numpy()
        predicted[~train] = PEERS[peer](x, y, train)
    return pd.DataFrame({"clone": case.tested.index, "predicted": predicted})


def abilities(case: Case, folder: Path, peers: list[str]) -> pd.Series:
    """The mean over the folds, of each method that is asked for or was computed before."""
    tested = case.tested.copy()
    for peer in PEERS:
        if (path := folder / f"{case.name} {peer}.csv").exists() or peer in peers:
            tested[peer] = kept(path, partial(peer_predictions, case, peer)).set_index("clone")["predicted"]
    methods = tested.columns.drop(["fold", "phenotype"])
    by_fold = [[correlation(rows[m], rows["phenotype"]) for m in methods] for _, rows in tested.groupby("fold")]
    return pd.Series(np.nan_to_num(by_fold).mean(axis=0), methods)


def main() -> None:
    folder, peers = Path(sys.argv[1]), sys.argv[2:] or list(PEERS)
    folder.mkdir(parents=True, exist_ok=True)
    cases = (case for source in (wheat, maize, cassava) for case in source(folder))
    table = pd.DataFrame({case.name: abilities(case, folder, peers) for case in cases}).T
    print(pd.concat([table, table.mean(skipna=False).to_frame("mean").T]).round(3).to_string())
    gains = (table["merit"] - table["two_stage"]).filter(like="embrapa")
    rows: list[Row] = [
        ("Embrapa: mean gain over two_stage", f"{gains.mean():+.3f}", "≥ 0.04", gains.mean() >= 0.04),
        ("Embrapa: least gain", f"{gains.min():+.3f}", "≥ 0", gains.min() >= 0),
    ]
    for method in table.dropna(axis=1).columns.drop("merit"):
        gain, goal = (table["merit"] - table[method]).mean(), 0.02 if method == "gblup" else 0
        rows.append((f"all sets: mean gain over {method}", f"{gain:+.3f}", f"> {goal}", gain > goal))
    show(rows)


if __name__ == "__main__":
    main()
