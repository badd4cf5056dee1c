"""Indices and plans on a site, under `merit`."""

import shutil

import numpy as np
import pandas as pd
import pytest

from breedhouse_orchestration.demo.site import TRAITS
from breedhouse_resources.site import Site
from tests.selection.test_releases import freeze
from tests.sites import GBLUP_ONLY, page_of, query, refreshed, simulated_site, value, write

pytestmark = pytest.mark.slow

SETTINGS = """
[validation]
schemes = []
[indices.main]
weights = { root_yield = 2, hcn = -1 }
at_most = { mosaic = 3 }
institutes = "coast"
[crosses]
n = 12
criterion = "clone_usefulness"
required = [["sim-coa-0012", "SIM-COA-0003"]]
forbidden = [["SIM-COA-0001", "SIM-COA-0002"]]
"""
WITHOUT_DNA = """
[validation]
schemes = []
[indices.main]
desired_gains = { root_yield = 1, dry_matter = 0 }
[crosses]
criterion = "usefulness"
"""


@pytest.fixture(scope="module")
def planned(tmp_path_factory, programme):
    """One institute. The DNA of its last clones is lost, and mosaic was scored once on a few."""
    site = simulated_site(tmp_path_factory.mktemp("planned"), programme, TRAITS + GBLUP_ONLY + SETTINGS)
    for path in sorted((site.root / "landing/highland").rglob("*.*")):
        path.unlink()
    for path in site.root.glob("landing/coast/trials/*/plots.csv"):
        plots = pd.read_csv(path)
        plots["clone"] = plots["clone"].str.replace("SIM-COA-002", "FIELD-")
        plots.to_csv(path, index=False)
    write(site, "landing/coast/trials/2022/mosaic.csv", "clone,mosaic\nSIM-COA-0004,5\nSIM-COA-0005,1\n")
    sibs = "".join(f"FIELD-{number},SIM-COA-0001,SIM-COA-0002\n" for number in range(10))
    write(site, "landing/coast/germplasm/sibs.csv", f"clone,female_parent,male_parent\n{sibs}")
    rows = [f"SIM-COA-{n:04},{'no' if n == 6 else 'yes'},{'female' if n % 2 == 0 else 'both'}" for n in range(1, 61)]
    write(site, "landing/coast/germplasm/flowering.csv", "\n".join(["Clone,Flowers,Sex", *rows]))
    return refreshed(site, "crosses")


def test_the_index_is_on_merit_and_a_trait_without_a_model_culls(planned):
    terms = query(planned, "select trait, model from index_terms order by trait")
    assert dict(terms.to_numpy()) == {"hcn": "merit", "mosaic": "plot_mean", "root_yield": "merit"}
    both = """
        select value, sum(weight * breeding_value / sd_genetic) expected
        from selection_index join index_terms using (index_name, training) join merit using (trait, training, clone)
        where weight != 0 group by clone, value having value is not null
    """
    np.testing.assert_allclose(*query(planned, both).to_numpy().T, atol=1e-12)
    assert value(planned, "select left_out from selection_index where clone = 'SIM-COA-0004'") == "mosaic above 3"
    assert value(planned, "select predicted from index_gebv where clone = 'SIM-COA-0004' and trait = 'mosaic'") == 5


def test_the_plan_obeys_flowering_and_the_settings(planned):
    crosses = query(planned, "from crosses").set_index(["female", "male"])
    plan = crosses[crosses["is_planned"]]
    assert len(plan) == 12
    assert plan["barred"].isna().all()
    assert plan.loc[("SIM-COA-0012", "SIM-COA-0003"), "reason"].startswith("Required")
    assert crosses.loc[("SIM-COA-0002", "SIM-COA-0001"), "barred"] == "forbidden"
    assert not any(male.startswith("SIM") and int(male[-4:]) % 2 == 0 for _, male in plan.index)
    assert not any("SIM-COA-0006" in pair for pair in crosses.index)
    assert plan["seeds"].sum() == 1200
    assert value(planned, "select objective from mating_plans") == pytest.approx(plan["clone_usefulness"].mean())


def test_sibs_without_dna_are_candidates_and_close_kin(planned):
    sibs = query(planned, "select is_close_kin, sd from crosses where female like 'FIELD%' and male like 'FIELD%'")
    assert len(sibs) == 45
    assert sibs["is_close_kin"].all()
    assert (sibs["sd"] > 0).all()


def test_the_traits_of_a_cross_add_up_to_its_index_and_all_have_a_response(planned):
    sums = """
        select c.mean, c.clone_mean, sum(weight * t.mean / sd_genetic), sum(weight * t.clone_mean / sd_genetic)
        from crosses c join cross_traits t using (training, female, male) join index_terms using (training, trait)
        where is_planned and weight != 0 group by female, male, c.mean, c.clone_mean
    """
    found = query(planned, sums).to_numpy()
    assert len(found) == 12
    np.testing.assert_allclose(found[:, :2], found[:, 2:], atol=1e-6)
    response = query(planned, "from plan_response").set_index("trait")
    assert response.loc["root_yield", "response"] > 0
    assert response.loc["dry_matter", "weight"] == 0


def test_the_page_has_the_sheet_and_says_how_near_the_best_it_is(planned):
    page = page_of(planned, "selection")
    assert all(part in page for part in ("seeds_to_aim_for", "No plan within the limits", "limit was not applied"))


def test_the_crosses_of_a_release_are_avoided_unless_they_are_required(planned, tmp_path):
    site = Site.at(shutil.copytree(planned.root, tmp_path / "copy", symlinks=True))
    write(site, "breedhouse.toml", TRAITS + GBLUP_ONLY + SETTINGS + 'avoid_releases = "*"')
    freeze(site, "first")
    again = query(site, "from crosses semi join cross_history using (female, male)")
    assert again["barred"].value_counts().to_dict() == {"released": 11}
    assert again.loc[again["is_planned"], "female"].tolist() == ["SIM-COA-0012"]
    assert value(site, "select count(*) from crossing_sheet") == 12


def test_a_site_without_genotypes_gets_a_plan_by_its_pedigree(tmp_path, programme):
    plots = programme.plots.query("institute == 'coast'").drop(columns=["institute", "hcn"])
    write(tmp_path, "landing/a/trials/plots.csv", plots.to_csv(index=False))
    clones = sorted(plots["clone"].unique())
    families = {clone: number % 4 for number, clone in enumerate(clones)}
    rows = [f"{clone},F{family},M{family}" for clone, family in families.items()]
    write(tmp_path, "landing/a/germplasm/pedigree.csv", "\n".join(["clone,female_parent,male_parent", *rows]))
    write(tmp_path, "breedhouse.toml", WITHOUT_DNA)
    site = refreshed(Site.at(tmp_path), "crosses")
    sheet = query(site, "from crossing_sheet")
    assert len(sheet) == 20
    assert not (sheet["female"].map(families) == sheet["male"].map(families)).any()
    assert "uses `mean` instead" in value(site, "select message from notes where step = 'plan_crosses'")
