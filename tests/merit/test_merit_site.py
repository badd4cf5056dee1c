"""Merit through a site: an institute with DNA, and one that has only plots, some of the first one's clones."""

import numpy as np
import pandas as pd
import pytest

from breedhouse.identity.duplicates import same_as
from breedhouse.models.merit.lists import Evidence
from breedhouse.simulate.programme import simulate_programme
from tests.sites import GBLUP_ONLY, SMALL, TRAITS, page_of, query, refreshed, simulated_site, value, write

pytestmark = pytest.mark.slow

SETTINGS = TRAITS + GBLUP_ONLY + '[validation]\nschemes = ["kfold"]\nfolds = 3\n'
SHARED = [f"SIM-COA-{number:04}" for number in range(1, 5)]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = simulated_site(tmp_path_factory.mktemp("merit"), simulate_programme(seed=1, **SMALL), SETTINGS)
    random = np.random.default_rng(0)
    clones = [*SHARED, *(f"LOCAL-{number}" for number in range(12))]
    own = random.normal(25, 3, len(clones))
    plots = [
        pd.DataFrame({"clone": clones, "trial": trial, "rep": rep, "dry_matter": own + random.normal(size=len(own))})
        for trial in ("east", "west")
        for rep in (1, 2)
    ]
    write(site, "landing/island/trials/2022/plots.csv", pd.concat(plots).to_csv(index=False))
    loop = "clone,female_parent,male_parent\nNEW,LOCAL-1,LOCAL-2\nLOCAL-3,LOCAL-4,\nLOCAL-4,LOCAL-3,\n"
    write(site, "landing/island/germplasm/pedigree.csv", loop)
    return refreshed(site, "merit", "cv_summary", "variance_components")


def test_every_clone_is_on_one_scale(site):
    joint = query(site, "from merit where trait = 'dry_matter' and is_recommended")
    assert set(joint["training"]) == {"joint"}
    assert set(joint["clone"]) == {*query(site, "from clones")["clone"], "NEW"}
    assert np.ptp(joint["predicted"] - joint["clone_value"]) < 1e-9
    assert joint.sort_values("variety_rank")["clone_value"].round(3).is_monotonic_decreasing


def test_a_shared_clone_belongs_to_each_institute_and_its_dna_serves_both(site):
    row = query(site, "from merit where training = 'island' and clone = ?", SHARED[0]).iloc[0]
    assert (row["institute"], row["has_dna"], row["n_plots"]) == ("island", True, 4)
    assert list(query(site, "from clone_institutes where clone = ? order by all", SHARED[0])["institute"]) == [
        "coast",
        "island",
    ]


def test_merit_is_validated_on_the_same_folds(site):
    folds = "select trait, training, fold, clone, phenotype from cv_predictions where model = ? order by all"
    ours = query(site, folds, "merit").query("training != 'island'").reset_index(drop=True)
    pd.testing.assert_frame_equal(ours, query(site, folds, "gblup"))
    assert value(site, "select count(gain_se) from merit_gains") == 9
    assert value(site, "select count(*) from variance_components where model = 'merit' and term = 'additive'") == 10


def test_the_report_says_why(site):
    page = page_of(site, "merit")
    for words in ("dominance", "genetic_se", "scale", "gain_se", "passed on"):
        assert words in page


def test_a_loop_is_noted(site):
    assert "a loop" in value(site, "select message from notes where subject = 'LOCAL-3'")


def test_failed_validation_is_held_against_the_clones_that_it_speaks_of():
    random = np.random.default_rng(0)
    names = np.arange(100).astype(str)
    good = pd.DataFrame({"clone": names, "genotype": names, "institute": "a", "fold": "1", "h2_mean": 0.5})
    good = good.assign(phenotype=random.normal(size=100), gebv=lambda rows: rows["phenotype"], scheme="kfold")
    bad = good.assign(gebv=-good["gebv"], scheme="leave_institute_out")
    evidence = Evidence(pd.concat([good, bad]).assign(training="joint"), "joint")
    assert evidence.judge("joint", "a", is_trained_on=True) == (None, False)
    caution, fails = evidence.judge("joint", "nursery", is_trained_on=False)
    assert fails
    assert "no better than chance" in caution


def test_duplicates_name_each_other():
    found = same_as(pd.DataFrame({"clone_a": ["a", "b", "x"], "clone_b": ["b", "c", "y"]}))
    assert found.to_dict() == {"a": "b, c", "b": "a, c", "c": "a, b", "x": "y", "y": "x"}
