"""The real SolCAP potatoes from their two files to a mating plan, and the simulated example."""

import shutil

import numpy as np
import pandas as pd
import pytest
import tomlkit

from breedhouse.formats.genotypes.reader import read_genotypes
from breedhouse.formats.genotypes.vcf_writer import write_vcf
from breedhouse.mixed import Model, Term, reml
from breedhouse.mixed.solvers.dense import DenseSolver
from breedhouse_orchestration.actions import exports
from breedhouse_orchestration.demo.potato import write_potato
from breedhouse_resources.site import Site
from breedhouse_warehouse.published import open_published
from tests.polyploids import twins
from tests.sites import imputed_calls, query, refreshed, shared, write

pytestmark = pytest.mark.slow

SETTINGS = """
[institutes.solcap.columns]
clone = "Name"
[model]
traits = ["total_yield", "tuber_shape"]
kinds = ["gblup", "haplotype"]
[validation]
schemes = ["kfold"]
folds = 3
[clusters]
max_k = 4
[indices.round]
weights = { total_yield = 2, tuber_shape = -1 }
[crosses]
n = 8
candidates = 40
"""


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    folder = tmp_path_factory.mktemp("potato")
    write(folder, "landing/solcap/genotypes/calls.csv.gz", shared("potato", "calls.csv.gz").read_bytes())
    write(folder, "landing/solcap/trials/2012/traits.csv", shared("potato", "traits.csv").read_bytes())
    write(folder, "breedhouse.toml", SETTINGS)
    return refreshed(Site.at(folder), "gebv", "crosses", "fst", "associations", "cv_summary", "ancestry")


@pytest.fixture(scope="module")
def counted(real):
    """Clones × markers, straight from the file's letters."""
    letters = pd.read_csv(shared("potato", "calls.csv.gz"), index_col=0).iloc[:, 2:]
    alt = query(real, "select marker, coalesce(alt, 'N') as alt from markers").set_index("marker")["alt"]
    rows = {m: [c.count(alt[m]) if isinstance(c, str) else np.nan for c in row] for m, row in letters.iterrows()}
    return pd.DataFrame(rows, letters.columns)


@pytest.fixture(scope="module")
def imputed(real):
    """Clones × common markers."""
    markers = query(real, "from imputed_calls join markers using (panel, position) where is_common order by position")
    clones = query(real, "select clone from panel_clones where left_out is null order by position")["clone"]
    return pd.DataFrame(imputed_calls(real, markers["panel"][0]).T / 50, clones, markers["marker"].tolist())


def test_the_view_has_true_dosages(real, counted):
    found = query(real, "from genotype_calls where marker like 'c1_10%'").pivot_table("dosage", "clone", "marker")
    assert found.max(axis=None) == 4
    np.testing.assert_array_equal(found, counted.loc[found.index, found.columns])


def test_gblup_is_the_dense_solvers(real, imputed):
    y = pd.read_csv(shared("potato", "traits.csv"), index_col=0)["total_yield"].dropna()
    y = y[y.index.isin(imputed.index)]
    g = twins.relationship(imputed.to_numpy(), 4)
    fit = reml(Model(y.to_numpy(), terms=[Term("genetic", imputed.index.get_indexer(y.index), g)]), solver=DenseSolver)
    ours = "where trait = 'total_yield' and model = 'gblup'"
    gebv = query(real, f"from gebv {ours}").set_index("clone")["gebv"][imputed.index]
    assert gebv.to_numpy() == pytest.approx(fit.blup("genetic"), abs=1e-4 * y.std())
    effects = query(real, f"from marker_effects {ours}").set_index("marker").loc[imputed.columns]
    assert ((imputed - effects["mean_dosage"]) @ effects["effect"]).to_numpy() == pytest.approx(gebv, abs=1e-6)


def test_fst_is_a_naive_twins(real, counted):
    clusters = query(real, "from group_members where grouped_by = 'cluster'").set_index("clone")["group_name"]
    markers = query(real, "select marker from marker_diversity")["marker"]
    [pair] = query(real, "from fst where grouped_by = 'cluster' order by fst limit 1").itertuples()
    both = clusters[clusters.isin([pair.group_a, pair.group_b])]
    assert pair.fst == pytest.approx(twins.fst(counted.loc[both.index, markers].to_numpy(), both.to_numpy(), 4))


def test_there_is_a_mating_plan_with_means_and_no_spreads(real, imputed):
    planned = query(real, "from crosses where is_planned")
    index = query(real, "from selection_index").set_index("clone")["value"]
    assert len(planned) == 8
    assert planned["mean"].tolist() == pytest.approx((planned["female"].map(index) + planned["male"].map(index)) / 2)
    assert planned["clone_mean"].notna().all()
    assert planned["sd"].isna().all()
    g = pd.DataFrame(twins.relationship(imputed.to_numpy(), 4), imputed.index, imputed.index)
    assert planned["coancestry"].tolist() == pytest.approx([g.loc[c.female, c.male] / 4 for c in planned.itertuples()])
    parents = [*planned["female"], *planned["male"]]
    assert query(real, "from mating_plans")["coancestry"][0] == pytest.approx(
        g.loc[parents, parents].mean(axis=None) / 4
    )


def test_validation_and_the_scan_work(real):
    abilities = query(real, "from cv_summary where trait = 'tuber_shape'").set_index("model")["predictive_ability"]
    assert abilities[["gblup", "merit"]].min() > 0.6
    assert query(real, "from association_scans")["inflation"].between(0.8, 1.2).all()


def test_the_rest_is_skipped_with_the_reason(real):
    steps = query(real, "select step from notes where message like '%only for diploids%tetraploid%'")["step"]
    assert set(steps) >= {"find_ld_blocks", "fit_models", "fit_ancestry", "plan_crosses"}


def test_the_example_beside_a_diploid_institute(tmp_path):
    write_potato(folder := tmp_path / "site")
    (wild := folder / "landing/wild/genotypes").mkdir(parents=True)
    write_vcf(wild / "calls.vcf", twins.random_panel(0, 2)[0])
    site = refreshed(Site.at(folder), "pedigree_checks")
    assert query(site, "select distinct panel, ploidy from panel_clones order by 1").to_numpy().tolist() == [
        ["highland", 4],
        ["wild", 2],
    ]
    notes = " ".join(query(site, "from notes")["message"])
    assert "highland is tetraploid, wild is diploid" in notes
    assert "opposing homozygotes is defined only for diploids" in notes
    assert set(query(site, "from pedigree_checks")["status"]) == {"untested"}
    with open_published(site.warehouse) as warehouse:
        exports.to_vcf(warehouse, "highland", tmp_path / "out.vcf")
    exported = read_genotypes(tmp_path / "out.vcf")[0]
    landed = pd.read_csv(folder / "landing/highland/genotypes/dosages.csv", index_col=0)
    np.testing.assert_array_equal(exported.dosages().T, landed.loc[exported.markers["marker"], exported.clones])


def test_a_site_without_dna_has_the_ploidy_of_its_settings(tmp_path):
    write_potato(folder := tmp_path / "site")
    shutil.rmtree(folder / "landing/highland/genotypes")
    settings = tomlkit.parse((folder / "breedhouse.toml").read_text())
    # Half are selfed, since A depends on the ploidy only where there is inbreeding.
    pedigree = pd.read_csv(path := folder / "landing/highland/germplasm/pedigree.csv")
    pedigree.assign(
        male_parent=pedigree["female_parent"].where(pedigree.index % 2 == 0, pedigree["male_parent"])
    ).to_csv(path, index=False)
    found, values = {}, {}
    for ploidy in (2, 4):
        settings["institutes"] = {"highland": {"ploidy": ploidy}}
        write(folder, "breedhouse.toml", tomlkit.dumps(settings))
        found[ploidy] = query(refreshed(Site.at(folder), "mating_plans"), "from mating_plans")
        values[ploidy] = query(Site.at(folder), "from merit order by trait, training, clone")["breeding_value"]
    assert found[4]["coancestry"].item() < 0.7 * found[2]["coancestry"].item()
    assert (values[4] - values[2]).abs().max() > 1e-3
