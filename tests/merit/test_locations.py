"""Values at locations in a sparse trial."""

import numpy as np
import pandas as pd
import pytest

from breedhouse.models.merit.public import merit
from breedhouse.simulate.families import simulate_families
from breedhouse.trials.analysis.locations import analyse_places
from tests.merit.data import trial_means


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_relatives_help_where_a_clone_never_grew_and_the_errors_are_honest():
    random, families = np.random.default_rng(0), simulate_families(1, n_founders=12, n_offspring=400, n_markers=300)
    general = families.truth["clone_value"] / families.truth["clone_value"].std()
    truth = pd.DataFrame({place: general + random.normal(0, 0.4, len(general)) for place in "abcdef"}).stack()
    grown = truth.groupby(level=0).sample(2, random_state=0).rename_axis(["clone", "location"]).reset_index(name="y")
    plots = pd.concat(grown.assign(rep=rep, y=grown["y"] + random.normal(0, 2.2, len(grown))) for rep in (1, 2))
    plots["trial"] = plots["location"]
    means = trial_means(plots, ["y"])
    values = merit(families.genotypes, plots, "y", pedigree=families.pedigree).values.set_index("clone")
    alone, related = (
        analyse_places(means, given).values.query("n_trials == 0").set_index(["clone", "location"])
        for given in (None, values)
    )
    assert related["value"].corr(truth) > alone["value"].corr(truth) + 0.05
    assert 0.75 < (related["value"] - truth).var() / related["pev"].mean() < 1.35
