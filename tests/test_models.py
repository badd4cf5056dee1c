"""The registry and the protocol: a new model is one file, and need not be a mixed model."""

import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from breedhouse.errors import NotEnoughDataError
from breedhouse.models import predictor
from breedhouse.prediction.options import MODEL_NAMES
from breedhouse.prediction.training import TrainingSet
from breedhouse_orchestration.demo.site import TRAITS
from tests.manual import blocks
from tests.prediction.data import panel_of, trials
from tests.sites import copy_code, query, refreshed, simulated_site, value, write

pytestmark = pytest.mark.slow

FOREST = """
import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestRegressor

from breedhouse.prediction.protocol import Description
from breedhouse.prediction.single_trait import SingleTraitPredictor


class Forest(SingleTraitPredictor):
    converged = True

    def fit_trait(self, training, trait, plots=None, variances=None):
        fitted = Forest()
        rows = training.plots[trait][slice(None) if plots is None else plots].query("clone_index >= 0")
        fitted.intercepts = rows.groupby("institute")["value"].mean()
        fitted.means = (rows["value"] - rows["institute"].map(fitted.intercepts)).groupby(rows["clone_index"]).mean()
        fitted.trees = RandomForestRegressor(10, random_state=0)
        fitted.trees.fit(training.panel.calls.T[fitted.means.index], fitted.means)
        return fitted

    def coverage(self, training, candidates):
        return float(len(candidates.markers) == training.panel.n_markers)

    def predict(self, candidates):
        return self.trees.predict(candidates.calls.T[candidates.columns])

    def score(self, candidates):
        return pd.DataFrame({"gebv": self.predict(candidates), "n_markers": len(candidates.markers)})

    def describe(self):
        counts = dict.fromkeys(["n_clones", "n_observations"], len(self.means))
        counts |= {"n_markers": self.trees.n_features_in_}
        return Description(counts | {"mean": 0, "var_genetic": self.means.var(), "converged": True}, self.intercepts)


PREDICTOR = Forest()
"""


def test_the_manuals_model_and_a_forest_each_need_one_file(site, tmp_path):
    [example] = [block for page, block in blocks("python") if page == "architecture.md"]
    assert len(example.splitlines()) < 30
    copy_code("breedhouse", tmp_path)
    write(tmp_path, "breedhouse/models/dominance.py", example)
    write(tmp_path, "breedhouse/models/forest.py", FOREST)
    kinds = '[model]\nkinds = ["dominance", "forest"]\n[validation]\nschemes = ["kfold"]\nfolds = 3\n'
    write(site, "breedhouse.toml", TRAITS + kinds)
    script = "import sys; from tests.sites import *; refreshed(Site.at(sys.argv[1]), 'gebv', 'cv_summary')"
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    subprocess.run([sys.executable, "-c", script, site.root], cwd=tmp_path, env=environment, check=True)

    terms = query(site, "select distinct model, term from gebv_variances order by all").to_numpy().tolist()
    assert terms == [["dominance", term] for term in ("additive", "clone", "dominance", "interaction", "residual")]
    scored = query(site, "select model, count(rank) n, count(pev) n_pev from gebv group by all order by all")
    assert scored.to_numpy().tolist() == [["dominance", scored["n"][0], 9 * 120], ["forest", 9 * 120, 0]]
    assert scored["n"][0] >= 6 * 120
    abilities = query(site, "select count(*) n, avg(predictive_ability) r from cv_summary group by model")
    assert (abilities["n"].tolist(), abilities["r"].min() > 0.1) == ([9, 9, 9], True)


@pytest.mark.parametrize("name", ["gblup", "two_stage"])
@pytest.mark.parametrize("n_identical", [60, 120], ids=["in a varied panel", "the whole panel"])
def test_identical_clones_have_no_breeding_values(name, n_identical):
    panel = panel_of(1)
    plots, _ = trials(panel, 1)
    calls = panel.calls.copy()
    calls[:, :n_identical] = calls[:, :1]
    training = TrainingSet(replace(panel, calls=calls), {"y": plots[plots["institute"] == "a"]})
    with pytest.raises(NotEnoughDataError, match="duplicates of each other"):
        predictor(name).fit_trait(training, "y")


def test_a_site_of_identical_clones_gets_reasons_and_no_plan(tmp_path, programme):
    coast = programme.genotypes["coast"]
    genotypes = {"coast": replace(coast, calls=np.repeat(coast.calls[:, :1], coast.n_clones, axis=1))}
    identical = replace(programme, genotypes=genotypes, plots=programme.plots.query("institute == 'coast'"))
    site = refreshed(
        simulated_site(tmp_path, identical, "[indices.all]\nweights = { hcn = -1 }\n"), "crosses", "cv_summary"
    )
    assert [value(site, f"select count(*) from {table}") for table in ("models", "gebv", "crosses")] == [0, 0, 0]
    assert value(site, "select count(*) from notes where step = 'fit_models'") >= 3 * len(MODEL_NAMES)
    assert "duplicates of each other" in value(site, "select message from notes where subject = 'hcn (two_stage)'")


def test_variance_components_are_those_of_the_models(site):
    write(site, "breedhouse.toml", TRAITS + '[model]\nkinds = ["gblup"]\n[validation]\nschemes = []\n')
    components = query(
        refreshed(site, "gebv", "variance_components"),
        "from variance_components join models using (trait, model, training)",
    )
    assert len(components) == 9 * 3
    assert components["variance"].tolist() == [row[f"var_{row['term']}"] for _, row in components.iterrows()]
    assert ((components["se"] > 0) == (components["variance"] > 0)).all()
